"""One file or folder per language: a document on each line, or a document in each file."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from dtopics.errors import InputError, notice
from dtopics.readers.batch import Loaded, Loader, Origin, Reading, in_batches
from dtopics.readers.files import (
    MAX_CHARACTERS,
    list_files,
    read_lines,
    split_compression,
    too_long,
)
from dtopics.readers.layouts import Record, from_columns, text_key
from dtopics.readers.tables import EMPTY_ROWS
from dtopics.storage import locate

_TEXT_SUFFIXES = ("txt", "text", "md", "htm", "html", "wiki")
_MALLET_LINE = re.compile(r"\s*([^\s,]+)[\s,]+([^\s,]+)[\s,]*(.*)", re.DOTALL)


def in_step(paths: Sequence[str], reading: Reading) -> Iterator[tuple[int, list[str]]]:
    """Each line number, and that line of every file. Only blank lines may follow a file's end."""
    for number, lines in enumerate(zip_longest(*(_lines(path, reading) for path in paths)), 1):
        if None not in lines:
            yield number, list(lines)
        elif not any(line and line.strip() for line in lines):
            reading.skipped[EMPTY_ROWS] += 1
        else:
            sizes = [f"{path} has {sum(1 for _ in _lines(path, reading)):,}" for path in paths]
            raise InputError(
                f"The files have different numbers of lines: {', '.join(sizes)}. Each pair needs "
                "the same line in every file: leave a line blank for a missing side, and allow no "
                "line feed within a text."
            )


def read_line_files(paths: Sequence[str], reading: Reading) -> Iterator[Record]:
    """Line n of each file is one pair. A blank line is an empty side, so ids stay line numbers."""
    # Blank lines are held back until text follows, since those at the end are not pairs.
    waiting = 0
    for number, lines in in_step(paths, reading):
        if any(map(str.strip, lines)):
            yield from ((blank, {}) for blank in range(number - waiting, number))
            yield number, dict(zip(reading.langs, lines, strict=True))
            waiting = 0
        else:
            waiting += 1
    if waiting:
        reading.skipped[EMPTY_ROWS] += waiting


def read_mallet(paths: Sequence[str], reading: Reading) -> Iterator[Record]:
    """Lines of name, label and text. As in MALLET, their order pairs them, and not their names."""
    told = False
    for number, lines in in_step(paths, reading):
        sides = {
            lang: _mallet_fields(line, path, number)
            for lang, path, line in zip(reading.langs, paths, lines, strict=True)
            if line.strip()
        }
        if not sides:
            reading.skipped[EMPTY_ROWS] += 1
            continue
        name, label, _ = next(iter(sides.values()))
        row = {"id": name, "label": label}
        for lang, (own_name, own_label, text) in sides.items():
            row[text_key(lang)] = text
            if own_label != label:
                row[f"label_{lang}"] = own_label
            if own_name != name:
                row[f"name_{lang}"] = own_name
                if not told:
                    told = True
                    notice(
                        f"Line {number} is named {name!r} in one file and {own_name!r} in another. "
                        "Documents are paired by line, and the first name is the id."
                    )
        yield number, row


def _mallet_fields(line: str, path: str, number: int) -> tuple[str, str, str]:
    if line.count("\t") >= 2:
        name, label, text = line.split("\t", 2)
        return name.strip(), label.strip(), text
    if match := _MALLET_LINE.fullmatch(line):
        return match[1], match[2], match[3]
    raise InputError(f"{path}, line {number} must hold a name, a label and then the text.")


def _lines(path: str, reading: Reading) -> Iterator[str]:
    """Lines as `wc -l` counts them: a stray carriage return must not shift the later documents."""
    for number, line in enumerate(read_lines(path, reading.encoding, reading.watch, "\n")):
        if number or line.endswith("\n"):
            yield line.rstrip("\r\n")
        else:
            yield from line.removesuffix("\r").split("\r")


def read_folders(folders: Sequence[str], reading: Reading) -> Iterator[Loader]:
    """Files with the same name are a pair, whose id is that name. Workers read the files."""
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
        yield partial(_load_files, run, files, reading.encoding, origin)


def _documents(folder: str, lang: str) -> dict[str, tuple[str, int]]:
    """The path and size of each file, by the id of its pair."""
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


def _load_files(
    names: list[str], files: list[list[Any]], encoding: str | None, origin: Origin
) -> Loaded:
    texts = ([_read_document(url, encoding) for url in urls] for urls in files)
    return from_columns(
        [("id", names), *zip(map(text_key, origin.langs), texts, strict=True)], origin
    )


def _read_document(url: str | None, encoding: str | None) -> str:
    lines, size = [], 0
    for line in read_lines(url, encoding) if url else ():
        lines.append(line)
        size += len(line)
        if size > MAX_CHARACTERS:
            raise too_long(str(url))
    return "".join(lines)
