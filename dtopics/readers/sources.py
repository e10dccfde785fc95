"""Finding the files that a source names, and the reader for each."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from distributed import Client

from dtopics.cluster import check_readable
from dtopics.errors import InputError
from dtopics.readers.batch import Loader, Long, Reading
from dtopics.readers.documents import DOCUMENTS
from dtopics.readers.files import (
    extension,
    in_language_order,
    list_files,
    matches,
    open_bytes,
    read_text,
    split_compression,
)
from dtopics.readers.folders import by_id, read_files, read_folders
from dtopics.readers.layouts import record_loaders, text_key
from dtopics.readers.lines import read_line_files, read_mallet, refuse_wrapped
from dtopics.readers.linguatools import read_linguatools
from dtopics.readers.loaders import read_csv, read_json, read_parquet, read_workbook
from dtopics.readers.objects import JSON
from dtopics.readers.tables import PARQUET
from dtopics.readers.workbooks import WORKBOOKS
from dtopics.storage import Path, filesystem, is_folder, locate, names_in
from dtopics.text.languages import is_known

#: The reader of each suffix or `format`. It is given a file, and yields its batches' loaders.
_TABLES: dict[str, Callable[[str, Reading], Iterator[Loader]]] = {
    **dict.fromkeys(JSON, read_json),
    **dict.fromkeys(WORKBOOKS, read_workbook),
    **dict.fromkeys(["csv", "tsv", "tab"], read_csv),
    **dict.fromkeys(PARQUET, read_parquet),
    "xml": read_linguatools,
}


def read_paths(given: Sequence[Path], reading: Reading, client: Client | None) -> Iterator[Loader]:
    format, paths = reading.format, _expand(given)
    if reading.is_auto and format is None and (named := _languages_inside(paths)):
        reading.langs = named
    langs = reading.langs
    if not reading.is_auto and (folders := _language_folders(paths, langs, format)):
        _check_shared(client, folders)
        yield from _by_language(read_folders, folders, reading)
        return
    if format is None and (documents := _documents(paths, reading)):
        _check_shared(client, paths[:1])
        yield from read_files(by_id(*documents), paths[0], reading)
        return
    files = [(file, path) for path in paths for file in _files(path)]
    readers = [_TABLES.get(format or _suffix(file)) for file, _ in files]
    if reading.sheet and read_workbook not in readers:
        raise InputError(f"`sheet` names the sheet of a workbook, and {files[0][0]} is none.")
    if all(readers):
        if read_parquet in readers:
            _check_shared(client, [files[readers.index(read_parquet)][0]])
        own = {}
        if reading.unpaired and len(paths) == len(langs) > 1:
            own = dict(zip(in_language_order(paths, langs), langs, strict=True))
        reading.files = len(files)
        for number, ((file, path), reader) in enumerate(zip(files, readers, strict=True)):
            reading.files_done, reading.file_lang = number, own.get(path, reading.file_lang)
            yield from reader(file, reading)  # type: ignore[misc]
    elif len(files) == len(langs) and not any(readers):
        ordered = in_language_order([file for file, _ in files], langs)
        yield from _by_language(_read_lines, ordered, reading)
    else:
        unknown = files[readers.index(None)][0]
        read_text(unknown, reading.encoding, 1)  # which says what it is, if it is not text
        each = "each language in `langs`" if reading.is_auto else f"each of {', '.join(langs)}"
        raise InputError(
            f"Cannot tell how to read {unknown}. Give tables (.csv, .xlsx, .jsonl, .parquet), a "
            f"folder of documents, or one text file for {each}. If a table has another suffix, "
            "name its format with `format`."
        )


def _by_language(
    read: Callable[[list[str], Reading], Iterator[Loader]], paths: list[str], reading: Reading
) -> Iterator[Loader]:
    """Read a path for each language: in step, or if they are unpaired, one after another."""
    if not reading.unpaired or reading.is_auto:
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
    if reading.format is None and len(paths) == 1:  # files in step show by that what a line is
        refuse_wrapped(paths[0], reading)
    records = (read_mallet if reading.format == "mallet" else read_line_files)(paths, reading)
    if not reading.is_auto:
        return record_loaders(records, paths[0], reading)
    reading.is_long, [column] = True, reading.langs
    column = text_key(column) if reading.format == "mallet" else column
    return record_loaders(records, paths[0], reading, Long(column, None, None, detect=True))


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
    if len(paths) != len(langs) or _holds_tables(paths[0]):
        return []
    return in_language_order(paths, langs)


def _languages_inside(paths: list[str]) -> list[str]:
    """The languages of one folder that holds only a folder for each, such as en/ and es/."""
    if len(paths) > 1 or not is_folder(paths[0]):
        return []
    names = {name.rpartition("/")[0].partition("/")[0] for name in list_files(paths[0])}
    return sorted(names) if all(map(is_known, names)) else []


def _documents(paths: list[str], reading: Reading) -> tuple[str, dict[str, int]] | None:
    """A folder and the sizes of its files, if the paths are documents of no stated language."""
    if len(paths) == 1 and is_folder(paths[0]):
        sizes = list_files(paths[0])
        is_plain = all(extension(name) not in DOCUMENTS for name in sizes)
        by_line = is_plain and len(sizes) == len(reading.langs) > 1
        return None if _holds_tables(paths[0]) or by_line else (paths[0], sizes)
    if any(extension(path) not in DOCUMENTS or is_folder(path) for path in paths):
        return None
    urls = list(map(locate, paths))
    folder = "/".join(os.path.commonprefix([url.split("/")[:-1] for url in urls]))  # noqa: RUF071
    return folder, {url[len(folder) + bool(folder) :]: filesystem(url)[0].size(url) for url in urls}


def _holds_tables(folder: str) -> bool:
    tables = [extension(name) in _TABLES for name in list_files(folder) if _base(name)[0] != "_"]
    return 2 * sum(tables) >= len(tables)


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
