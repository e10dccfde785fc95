"""Paths and URLs: what they name, and reading what is there."""

import errno
import hashlib
import json
import os
import re
from contextlib import suppress
from functools import partial
from typing import IO, Any

import fsspec
import tenacity
from fsspec.implementations.local import LocalFileSystem, make_path_posix

from dtopics.errors import InputError

Path = str | os.PathLike[str]

_LOCAL_SCHEME = re.compile(r"^(?:file|local)://|^file:(?=/)")

# A network file system gives these while a server restarts, or when another machine has just
# replaced the file. Object stores' clients repeat their own requests.
_TRANSIENT = {errno.ESTALE, errno.EIO, errno.ETIMEDOUT}


def _is_transient(error: BaseException) -> bool:
    return getattr(error, "errno", None) in _TRANSIENT or _may_be_open(error)


def _may_be_open(error: BaseException) -> bool:
    """Windows refuses to replace or remove an open file, and to open one that is being replaced.

    Workers keep reading a lock's record, and virus scanners open every new file.
    """
    return os.name == "nt" and isinstance(error, PermissionError)


_retry = partial(
    tenacity.retry,
    wait=tenacity.wait_exponential(0.05),
    stop=tenacity.stop_after_attempt(8),
    reraise=True,
)
_retried = _retry(retry=tenacity.retry_if_exception(_is_transient))
#: For changes. After other failures they may have been made, and so are not repeated.
retried_while_open = _retry(retry=tenacity.retry_if_exception(_may_be_open))


def filesystem(path: Path) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a path or URL, and the path within it.

    A path is taken literally, though fsspec would read ``a::b`` or ``data:1`` as a URL.
    """
    text, schemes = _LOCAL_SCHEME.subn("", os.fspath(path))
    if not text:
        raise InputError("A path is empty. Name a file or a folder, or give . for this folder.")
    if schemes or "://" not in text:
        return LocalFileSystem(), make_path_posix(text).rstrip("/") or "/"
    # Other processes write here too. SFTP keeps no listings, and hands its options to the login.
    options = {} if text.startswith(("sftp:", "ssh:")) else {"use_listings_cache": False}
    try:
        return fsspec.core.url_to_fs(text, **options)
    except Exception as error:  # each file system has its own for a host or a login that fails
        raise InputError(f"Cannot open {path}: {error}") from None


def is_local(path: Path) -> bool:
    return isinstance(filesystem(path)[0], LocalFileSystem)


def locate(path: Path) -> str:
    """The absolute form of a path or URL, which means the same to every worker.

    Its separator is ``/`` on Windows too. So only split a path that has come through here.
    """
    return filesystem(path)[1] if is_local(path) else os.fspath(path).rstrip("/")


def real_place(path: Path) -> str:
    """As `locate`, with symbolic links followed."""
    return locate(os.path.realpath(locate(path)) if is_local(path) else path)


def _ask(method: str, path: Path, *arguments: Any, **options: Any) -> Any:
    fs, inner = filesystem(path)
    return getattr(fs, method)(inner, *arguments, **options)


def exists(path: Path) -> bool:
    return _ask("exists", path)


def is_file(path: Path) -> bool:
    return _ask("isfile", path)


def is_folder(path: Path) -> bool:
    return _ask("isdir", path)


@_retried
def names_in(path: Path) -> list[str]:
    """What a folder holds, one level down."""
    return sorted(name.rstrip("/").rpartition("/")[2] for name in _ask("ls", path, detail=False))


@_retried
def files_in(path: Path) -> list[str]:
    """The files of a folder and of its subfolders, as `name` and `subfolder/name`.

    fsspec's `find` passes over a folder that it fails to list, which a commit would then leave out.
    """
    fs, root = filesystem(path)

    def listing(folder: str) -> tuple[list[str], list[str]]:
        try:
            _, subfolders, names = next(fs.walk(folder, on_error="raise"))
        except FileNotFoundError:
            return [], []
        except PermissionError:
            if folder == root or fs.async_impl:  # an object store's login may have expired
                raise
            return [], []  # such as lost+found
        return subfolders, list(filter(None, names))

    subfolders, names = listing(root)
    inner = (f"{sub}/{name}" for sub in subfolders for name in listing(f"{root}/{sub}")[1])
    return sorted([*names, *inner])


def open_file(path: Path, **options: Any) -> IO[bytes]:
    return _ask("open", path, "rb", **options)


@_retried
def read_bytes(path: Path) -> bytes:
    return _ask("cat_file", path)


def read_json(path: Path) -> dict[str, Any] | None:
    """The object in one of our own files, or None if there is no such file."""
    try:
        return dict(json.loads(read_bytes(path)))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged, or is not from dtopics. Check the path.") from None


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@_retried
def file_hash(path: Path) -> str:
    """The `checksum` of a file of any size."""
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]  # type: ignore


@retried_while_open
def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        _ask("rm_file", path)


def remove_if_empty(folder: Path) -> None:
    fs, inner = filesystem(folder)
    if not fs.async_impl:  # an object store has no folders, and would remove its bucket
        with suppress(OSError):
            fs.rmdir(inner)
