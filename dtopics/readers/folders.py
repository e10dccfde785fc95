"""A document in each file. The client lists the files, and workers read them."""

import os
import posixpath
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from dtopics.errors import InputError, notice
from dtopics.readers.batch import Loaded, Loader, Long, Origin, Reading, in_batches
from dtopics.readers.documents import DOCUMENTS, read_document
from dtopics.readers.files import list_files, split_compression
from dtopics.readers.layouts import from_columns, text_key
from dtopics.storage import locate

_SUFFIXES = ("txt", "text", "md", "wiki", *DOCUMENTS)

#: The URL and size of each file, by its document's id.
Files = dict[str, tuple[str, int]]


def read_folders(folders: Sequence[str], reading: Reading) -> Iterator[Loader]:
    """Files with the same name are a pair, whose id is that name."""
    sides = [by_id(f, list_files(f), lang) for f, lang in zip(folders, reading.langs, strict=True)]
    names = sorted(set().union(*sides))
    alone = [name for name in names if not all(name in side for side in sides)]
    if alone and len(alone) == len(names):
        raise InputError(
            f"No file name occurs in each of {', '.join(folders)}. "
            "Give the documents of a pair the same name."
        )
    if alone:
        notice(f"{len(alone):,} pairs, such as {alone[0]!r}, lack a file. Those sides are empty.")
    columns = dict(zip(map(text_key, reading.langs), sides, strict=True))
    return _loaders(names, columns, folders[0], reading, None)


def read_files(files: Files, name: str, reading: Reading) -> Iterator[Loader]:
    """Documents that stand alone, and whose languages are not given."""
    reading.is_long, long = True, Long("text", None, None, reading.must_detect)
    return _loaders(list(files), {long.text: files}, name, reading, long)


def by_id(folder: str, sizes: Mapping[str, int], lang: str = "") -> Files:
    """A file's id is its name in the folder, without its suffix or its language's code."""
    files: Files = {}
    for file, size in sizes.items():
        # macOS and Linux spell accents in file names differently.
        name = unicodedata.normalize("NFC", split_compression(file)[0])
        for suffixes in (_SUFFIXES, (lang.lower(),)):
            stem, suffix = os.path.splitext(name)
            name = stem if suffix[1:].lower() in suffixes else name
        url = locate(posixpath.join(folder, file) if folder else file)
        if name in files:
            raise InputError(
                f"{files[name][0]} and {url} would both have the id {name!r}. Rename one."
            )
        files[name] = url, size
    return files


def _loaders(
    names: list[str], columns: dict[str, Files], source: str, reading: Reading, long: Long | None
) -> Iterator[Loader]:
    def size(name: str) -> int:
        return sum(files[name][1] for files in columns.values() if name in files)

    reading.expect(len(names))
    for run in in_batches(names, size):
        urls = {
            column: [files[name][0] if name in files else None for name in run]
            for column, files in columns.items()
        }
        numbers = range(reading.rows + 1, reading.rows + len(run) + 1)
        origin = reading.claim(source, "file", numbers, long)
        yield partial(_load, run, urls, reading.encoding, origin)


def _load(
    names: list[str], urls: dict[str, list[str | None]], encoding: str | None, origin: Origin
) -> Loaded:
    texts = {k: [read_document(u, encoding) if u else "" for u in own] for k, own in urls.items()}
    return from_columns([("id", names), *texts.items()], origin)
