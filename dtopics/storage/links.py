"""How one folder names another, so that the two can be moved or copied together."""

import os
import posixpath
from urllib.parse import urlsplit


def link_to(target: str, start: str) -> str:
    """The way to the folder at `target` from the one at `start`. Both are given by `locate`.

    It is a relative path if they share a file system, and else a URL without any login.
    """
    if _is_path(target) and _is_path(start):
        target, start = os.path.realpath(target), os.path.realpath(start)
        is_same_drive = os.path.splitdrive(target)[0] == os.path.splitdrive(start)[0]
        return (os.path.relpath(target, start) if is_same_drive else target).replace(os.sep, "/")
    if _is_path(target):
        return f"file://{target}"
    there, here = urlsplit(target), urlsplit(start)
    if (there.scheme, there.netloc) == (here.scheme, here.netloc):
        return posixpath.relpath(there.path or "/", here.path or "/")
    return f"{there.scheme}://{there.netloc.rpartition('@')[2]}{there.path}"


def follow_link(link: str, start: str) -> str:
    """Where the result of `link_to` leads from the folder at `start`."""
    if "://" in link:
        return link
    if _is_path(start):
        return os.path.normpath(os.path.join(os.path.realpath(start), link))
    here = urlsplit(start)
    return here._replace(path=posixpath.normpath(posixpath.join(here.path or "/", link))).geturl()


def _is_path(located: str) -> bool:
    """Told by its form, since asking a remote file system would log in to it."""
    return "://" not in located
