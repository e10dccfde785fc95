"""Finding the files that a source names, and the reader for each."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from distributed import Client

from dtopics.cluster import check_readable
from dtopics.errors import InputError
from dtopics.readers.batch import Loader, Reading
from dtopics.readers.files import (
    extension,
    in_language_order,
    list_files,
    matches,
    open_bytes,
    split_compression,
)
from dtopics.readers.layouts import record_loaders
from dtopics.readers.linguatools import read_linguatools
from dtopics.readers.loaders import read_csv, read_jsonl, read_parquet
from dtopics.readers.parallel import read_folders, read_line_files, read_mallet
from dtopics.readers.tables import PARQUET
from dtopics.storage import Path, filesystem, is_folder, locate, names_in

#: The reader of each suffix or `format`. It is given a file, and yields its batches' loaders.
_TABLES: dict[str, Callable[[str, Reading], Iterator[Loader]]] = {
    **dict.fromkeys(["jsonl", "ndjson", "json"], read_jsonl),
    **dict.fromkeys(["csv", "tsv", "tab"], read_csv),
    **dict.fromkeys(PARQUET, read_parquet),
    "xml": read_linguatools,
}


def read_paths(given: Sequence[Path], reading: Reading, client: Client | None) -> Iterator[Loader]:
    langs, format, paths = reading.langs, reading.format, _expand(given)
    if folders := _language_folders(paths, langs, format):
        _check_shared(client, folders)
        yield from _by_language(read_folders, folders, reading)
        return
    files = [(file, path) for path in paths for file in _files(path)]
    readers = [_TABLES.get(format or _suffix(file)) for file, _ in files]
    if all(readers):
        if read_parquet in readers:
            _check_shared(client, [files[readers.index(read_parquet)][0]])
        own = {}
        if reading.unpaired and len(paths) == len(langs):
            own = dict(zip(in_language_order(paths, langs), langs, strict=True))
        reading.files = len(files)
        for number, ((file, path), reader) in enumerate(zip(files, readers, strict=True)):
            reading.files_done, reading.file_lang = number, own.get(path, reading.file_lang)
            yield from reader(file, reading)  # type: ignore[misc]
    elif len(files) == len(langs) and not any(readers):
        ordered = in_language_order([file for file, _ in files], langs)
        yield from _by_language(_read_lines, ordered, reading)
    else:
        raise InputError(
            f"Cannot tell how to read {files[readers.index(None)][0]}. Give tables (.jsonl, .csv, "
            f".tsv, .parquet, .xml), or one text file or folder for each of {', '.join(langs)}. "
            "If a table has another suffix, name its format with `format`."
        )


def _by_language(
    read: Callable[[list[str], Reading], Iterator[Loader]], paths: list[str], reading: Reading
) -> Iterator[Loader]:
    """Read a path for each language: in step, or if they are unpaired, one after another."""
    if not reading.unpaired:
        yield from read(paths, reading)
        return
    reading.files = len(paths)
    for number, (path, lang) in enumerate(zip(paths, reading.langs, strict=True)):
        # Its documents are numbered from 0 again.
        own, before = replace(reading, langs=[lang], rows=0), reading.rows
        for loader in read([path], own):
            reading.rows, reading.files_done = before + own.rows, number
            reading.watch(own.share_of_file)
            yield loader


def _read_lines(paths: list[str], reading: Reading) -> Iterator[Loader]:
    read = read_mallet if reading.format == "mallet" else read_line_files
    return record_loaders(read(paths, reading), paths[0], reading)


def _check_shared(client: Client | None, paths: Sequence[str]) -> None:
    """For the inputs that workers read themselves."""
    if client is not None:
        for path in paths:
            check_readable(client, locate(path))


def _suffix(path: str) -> str:
    """A file's suffix, or for a zip such as "pairs.zip", that of the file in it."""
    if split_compression(path)[1] != "zip" or extension(path) in _TABLES:
        return extension(path)
    with open_bytes(path) as member:
        return extension(member.name)


def _expand(given: Sequence[Path]) -> list[str]:
    """The paths with globs expanded."""
    paths: list[str] = []
    for path in (os.fspath(each) for each in given):
        fs, inner = filesystem(path)
        found = sorted(matches(fs, inner), key=_natural)
        if not found:
            raise InputError(f"{path} does not exist. Check the path.")
        named = [fs.unstrip_protocol(name) if "://" in path else name for name in found]
        paths += [path] if found == [inner] else named
    return paths


def _language_folders(paths: list[str], langs: list[str], format: str | None) -> list[str]:
    """The folder of each language's documents, if that is what the paths are."""
    if format is not None or not all(map(is_folder, paths)):
        return []
    if len(paths) == 1:
        names = {name.lower(): name for name in names_in(paths[0])}
        inside = [f"{paths[0].rstrip('/')}/{names.get(lang.lower(), lang)}" for lang in langs]
        if all(map(is_folder, inside)):
            return inside
    if len(paths) != len(langs):
        return []
    tables = [extension(name) in _TABLES for name in list_files(paths[0]) if _base(name)[0] != "_"]
    return [] if 2 * sum(tables) >= len(tables) else in_language_order(paths, langs)


def _files(path: str) -> list[str]:
    """A file, or the parts in a folder, without markers such as _SUCCESS."""
    if not is_folder(path):
        return [path]
    names = [name for name in list_files(path) if not _base(name).startswith("_")]
    if not names:
        raise InputError(f"{path} is an empty folder. Check the path.")
    return [f"{path.rstrip('/')}/{name}" for name in sorted(names, key=_natural)]


def _base(path: str) -> str:
    return os.path.basename(path.rstrip("/"))


def _natural(name: str) -> list[str]:
    """A sort key that puts part.2 before part.10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]
