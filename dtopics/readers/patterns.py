"""What a user's path stands for: itself or the matches of a glob, and perhaps a language."""

import glob
import os
import posixpath
import re
from collections.abc import Sequence

from fsspec import AbstractFileSystem

from dtopics.readers.lines import split_compression


def matches(fs: AbstractFileSystem, path: str) -> list[str]:
    """The existing paths that `path` names.

    Brackets are common in names, such as "data [2024]". So as much of the path as exists is taken
    as it is, and in the rest, brackets are a pattern only if something matches them as one.
    """
    if fs.exists(path):
        return [path]
    folder = posixpath.dirname(path)
    while glob.has_magic(folder) and not fs.isdir(folder):
        folder = posixpath.dirname(folder)
    rest = path[len(folder) :]
    for pattern in dict.fromkeys([rest, rest.replace("[", "[[]")] if glob.has_magic(rest) else []):
        if found := fs.glob(glob.escape(folder) + pattern):
            return list(found)
    return []


def in_language_order(paths: list[str], langs: Sequence[str]) -> list[str]:
    """The paths as given, unless their names end in the language codes, in another order."""
    codes = [lang.lower().replace("_", "-") for lang in langs]
    code, named = "|".join(sorted(codes, key=len, reverse=True)), {}
    for path in paths:
        name = os.path.basename(split_compression(path)[0].rstrip("/")).lower().replace("_", "-")
        # In "news.en-es.es", the first two codes name the corpus and not the file's language.
        name = re.sub(rf"\b(?>{code})-({code})\b", "", name)
        found = re.findall(rf"(?<![^. -])(?:{code})(?![^. -])", name)
        named[found[-1] if found else None] = path
    return [named[each] for each in codes] if set(named) == set(codes) else paths
