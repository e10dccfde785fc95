"""One folder per language, with a document in each file. Workers read the files."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from dtopics.errors import InputError, notice
from dtopics.readers.batch import Loaded, Loader, Origin, Reading, in_batches
from dtopics.readers.layouts import from_columns, text_key
from dtopics.readers.lines import MAX_CHARACTERS, read_lines, split_compression, too_long
from dtopics.storage import filesystem, locate

_TEXT_SUFFIXES = ("txt", "text", "md", "htm", "html", "wiki")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def list_files(folder: str) -> dict[str, int]:
    """The size of each file under a folder, by relative name, without hidden and system files."""
    fs, inner = filesystem(folder)
    found = {
        name[len(inner.rstrip("/")) + 1 :]: details["size"]
        for name, details in fs.find(inner, detail=True).items()
    }
    return {name: found[name] for name in sorted(found) if not _is_hidden(name)}


def read_folders(folders: Sequence[str], reading: Reading) -> Iterator[Loader]:
    """Files with the same name are a pair, whose id is that name."""
    sides = [_documents(*side) for side in zip(folders, reading.langs, strict=True)]
    names = sorted(set().union(*sides))
    alone = [name for name in names if not all(name in side for side in sides)]
    if alone and len(alone) == len(names):
        raise InputError(
            f"No file name occurs in each of {', '.join(folders)}. "
            "Give the documents of a pair the same name."
        )
    if alone:
        notice(f"{len(alone):,} pairs, such as {alone[0]!r}, lack a file. Those sides are empty.")
    reading.expect(len(names))
    for run in in_batches(names, lambda name: sum(side[name][1] for side in sides if name in side)):
        files = [[side[name][0] if name in side else None for name in run] for side in sides]
        numbers = range(reading.rows + 1, reading.rows + len(run) + 1)
        origin = reading.claim(folders[0], "file", numbers)
        yield partial(_load, run, files, reading.encoding, origin)


def _is_hidden(name: str) -> bool:
    return any(part[0] == "." or part.lower() in _SYSTEM_FILES for part in name.split("/"))


def _documents(folder: str, lang: str) -> dict[str, tuple[str, int]]:
    root = locate(folder)
    documents: dict[str, tuple[str, int]] = {}
    for file, size in list_files(folder).items():
        # macOS and Linux spell accents in file names differently.
        name = unicodedata.normalize("NFC", split_compression(file)[0])
        for suffixes in (_TEXT_SUFFIXES, (lang.lower(),)):
            stem, suffix = os.path.splitext(name)
            name = stem if suffix[1:].lower() in suffixes else name
        if name in documents:
            raise InputError(
                f"{documents[name][0]} and {root}/{file} would both be pair {name!r}. Rename one."
            )
        documents[name] = (f"{root}/{file}", size)
    return documents


def _load(names: list[str], files: list[list[Any]], encoding: str | None, origin: Origin) -> Loaded:
    texts = ([_read(url, encoding) for url in urls] for urls in files)
    return from_columns(
        [("id", names), *zip(map(text_key, origin.langs), texts, strict=True)], origin
    )


def _read(url: str | None, encoding: str | None) -> str:
    lines, size = [], 0
    for line in read_lines(url, encoding) if url else ():
        lines.append(line)
        size += len(line)
        if size > MAX_CHARACTERS:
            raise too_long(str(url))
    return "".join(lines)
