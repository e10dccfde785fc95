"""The one reader of tables that people save: CSV, TSV and Parquet.

A table's header is the first line that has the columns which the caller needs, and that line also
settles the separator. Sniffers often mistake the commas of long texts for it, so the standard
library's is asked only about word lists, which may have no header.

`read_table` and `read_list` read a small file whole, and `Delimited` streams a large one.
"""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from dtopics.errors import InputError
from dtopics.readers import cells, frames, metadata
from dtopics.readers.cells import column_key, require_columns
from dtopics.readers.files import (
    MAX_CHARACTERS,
    Watch,
    extension,
    open_bytes,
    read_lines,
    split_compression,
)
from dtopics.storage import Path

PARQUET = ("parquet", "pq", "parq")
EMPTY_ROWS = "empty rows"

#: The header must be within this many lines of the top.
HEADER_LINES = 50

#: Where several separators fit a word list, the first wins. A phrase may well hold a comma.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES, _SAMPLE_WIDTH = 200, 1000
# Quoted text and decimal commas separate nothing, and quotes make the sniffer take quadratic time.
_NOT_SNIFFED = re.compile(r""""[^"]*"|["']|\d,\d""")
# A table that was copied from a chat or a README keeps its code fence.
_FENCE = re.compile(r"```(csv|tsv|text)?\n?")


class Row(NamedTuple):
    """A row of a file, cut into cells."""

    line: int  #: where it starts, counted from 1
    cells: list[str]


class Table(NamedTuple):
    """A small table, with the place of each row for messages."""

    name: str
    given: pa.Table  #: the columns as the source has them, which in CSV is as text
    unit: str  #: "line" or "row"
    numbers: Sequence[int]

    def place(self, row: int) -> str:
        """Such as "line 7"."""
        return f"{self.unit} {self.numbers[row]}"

    def typed(self) -> pa.Table:
        """The columns, with the types that they would get as a corpus's metadata."""
        return metadata.conform(self.given, metadata.common_types([self.given.schema]))

    def text(self, name: str) -> list[str]:
        """A column's cells as they are written, whatever the letter case of its name.

        A missing cell is an empty string, and so is every cell of a missing column.
        """
        _refuse_twins(self.given.column_names, [name], self.name)
        for own, column in zip(self.given.column_names, self.given.columns, strict=True):
            if column_key(own) == column_key(name):
                return [(cells.label(cell) or "").strip() for cell in column.to_pylist()]
        return [""] * len(self.given)


def read_table(
    source: Any, *wanted: Sequence[str], encoding: str | None = None, advice: str = ""
) -> Table:
    """Read a small table from a path or a URL, or take one that is in memory.

    It must have all the columns of one of the `wanted` lists. If it does not, the error ends
    with the `advice`.
    """
    wanted = wanted or ([],)
    if frames.is_frame(source):
        name, first = "The table", 0
    elif extension(name := os.fspath(source)) in PARQUET:
        with open_parquet(name) as file:
            source, first = file.read(), 1
    else:
        text = Delimited(name, wanted, encoding)
        unique = _require_any(text.header.cells, wanted, text.place, advice)
        rows = dict(text.records(unique, Counter()))
        given = pa.Table.from_pylist(
            list(rows.values()), pa.schema(dict.fromkeys(text.names, pa.string()))
        )
        return Table(name, metadata.with_notations(given, is_text=True), "line", list(rows))
    columns = frames.columns_of(source)
    names = [own for own, _ in columns]
    _require_any(names, wanted, name, advice)
    arrays = [
        cells.metadata(cells.plain(values), own, lambda row: f"{name}, row {first + row}")
        for own, values in columns
    ]
    given = pa.table(arrays, names)
    return Table(name, given, "row", range(first, first + len(given)))


def read_list(path: Path, encoding: str | None = None) -> list[Row]:
    """The rows of a word list, with any title and header, and without empty cells at their ends.

    Spaces may separate its cells too.
    """
    if extension(path) in PARQUET:
        table = read_table(path)
        values = zip(*map(table.text, table.given.column_names), strict=True)
        return [Row(n, list(row)) for n, row in enumerate([table.given.column_names, *values])]
    lines = [each for each in list_lines(path, encoding) if each[1].strip(f"{_SEPARATORS} \n")]
    separator, rows = _sniff(line for _, line in lines), []
    for number, line in (rest := iter(lines)):
        # Lists with tabs or spaces are seldom quoted, so there a lone quote is part of a word.
        is_open = separator not in "\t " and line.count('"') % 2 and not _split(line, separator)
        more = (text for _, text in rest) if is_open else ()
        found = _parse(chain([line], more), separator, f"{path}, line {number}", bool(is_open))
        while found and not found[-1].strip():
            found.pop()
        rows.append(Row(number, [cell.strip() for cell in found]))
    return rows


def list_lines(path: Path, encoding: str | None) -> list[tuple[int, str]]:
    """A word list's numbered lines, without comments or Excel's note of its separator."""
    return [
        (number, line)
        for number, line in enumerate(read_lines(path, encoding), 1)
        if not line.startswith(("# ", "sep=")) and not _FENCE.fullmatch(line)
    ]


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    # "x.parquet.gzip" usually names the codec inside the file, not a wrapper around it.
    with open_bytes(path, decompress=False) as file:
        wrapped = file.read(4) != b"PAR1" and split_compression(path)[1] is not None
    with open_bytes(path, decompress=wrapped) as file:
        try:
            seekable = pa.BufferReader(file.read()) if wrapped else file
            yield pq.ParquetFile(
                seekable, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
        except pa.ArrowException as error:
            raise InputError(f"{path} is not a whole Parquet file: {error}") from None


class Delimited:
    """A CSV or TSV file of any size.

    Its header is the first line with all the columns of one of the `wanted` lists. If there is
    none, it is the line that comes closest, and the caller says what is missing.
    """

    def __init__(
        self,
        path: str,
        wanted: Sequence[Sequence[str]],
        encoding: str | None = None,
        watch: Watch | None = None,
    ) -> None:
        self._path, self._rest = path, read_lines(path, encoding, watch)
        self._top = list(islice(self._rest, HEADER_LINES))
        self.header, self._separator = _find_header(self._top, wanted)
        self.place = f"{path}, line {self.header.line}"
        self.names = _distinct_names(self.header.cells)

    def top_rows(self) -> list[Row]:
        """The first lines of the file, cut as the header is."""
        return [Row(n, _split(line, self._separator) or []) for n, line in enumerate(self._top, 1)]

    def records(
        self, unique: Sequence[str], skipped: Counter[str]
    ) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line, and its filled cells by their `names`. Other lines count as `skipped`.

        Two columns with one of the `unique` names are an error.
        """
        (start, header), width = self.header, len(self.names)
        _refuse_twins(header, unique, self.place)
        if start > 1:
            skipped["lines above the header"] += start - 1
        for number, row in self._rows():
            # In a table of one column, "" is how an empty text differs from an empty line.
            if not any(cell.strip() for cell in row) and not len(row) == width == 1:
                skipped[EMPTY_ROWS] += 1
            elif row == header:
                skipped["repeated headers"] += 1
            elif any(row[width:]) or any(header[len(row) :]):
                raise InputError(
                    f"{self._path}, line {number} has {len(row)} cells, and the header has "
                    f"{width}. Mend the row: a text that holds {self._separator!r} or a line break "
                    "needs quotes."
                )
            else:
                named = zip(self.names, row, strict=False)
                yield number, {name: cell.strip(" ") for name, cell in named if cell}

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        separator, width, start = self._separator, len(self.names), self.header.line
        lines = enumerate(pairwise(chain(self._top[start:], self._rest, [""])), start + 1)
        for number, (line, following) in lines:
            row = [] if line.isspace() or _FENCE.fullmatch(line) else _split(line, separator)
            if width == 1:
                # Nothing is separated, so only a quote left open makes a row of more than its line.
                if (line.count('"') % 2 == 0) if row is None else len(row) > 1:
                    row = [line.rstrip("\n")]
            # Many TSV files use no quoting. Two full lines in a row show that a quote is only text.
            elif (
                separator == "\t"
                and (row is None or 0 < len(row) != width)
                and all(text.count("\t") == width - 1 for text in (line, following) if text)
            ):
                row = line.rstrip("\n").split("\t")
            if row is None:
                more = (text for _, (text, _) in lines)
                row = _parse(chain([line], more), separator, f"{self._path}, line {number}")
            yield number, row


def _find_header(top: list[str], wanted: Sequence[Sequence[str]]) -> tuple[Row, str]:
    """The header and its separator."""
    choices = [set(map(column_key, names)) for names in wanted]
    closest, best = (Row(1, []), ","), 0.0
    for number, line in enumerate(top, 1):
        ways = {separator: _split(line, separator) or [] for separator in reversed(_SEPARATORS)}
        for separator, row in sorted(ways.items(), key=lambda way: -len(way[1])):
            keys = set(map(column_key, row))
            # Of two lines that lack a column, the one with several cells is more like a header.
            fit = max(
                (len(keys & each) + (len(row) > 1) / 2) / (len(each) or 1) for each in choices
            )
            if fit >= 1:
                return Row(number, row), separator
            if fit > best or not closest[0].cells:
                closest, best = (Row(number, row), separator), fit
    return closest


def _sniff(lines: Iterable[str]) -> str:
    """The separator of a word list: one that is on half its lines, or else the space."""
    sample = [_NOT_SNIFFED.sub("", line)[:_SAMPLE_WIDTH] for line in islice(lines, _SAMPLE_LINES)]
    common = [mark for mark in _SEPARATORS if 2 * sum(mark in s for s in sample) >= len(sample)]
    sniffer = csv.Sniffer()
    sniffer.preferred = common
    try:
        # The first line may be a title.
        return sniffer.sniff("\n".join(sample[1:]), "".join(common)).delimiter
    except csv.Error:  # no separator is equally frequent on all lines
        return common[0] if common else " "


def _split(line: str, separator: str) -> list[str] | None:
    """A line's cells, or None if its quotes do not make a whole row."""
    if '"' not in line:
        return line.rstrip("\n").split(separator)
    try:
        return _parse([line], separator, "")
    except InputError:
        return None


def _parse(lines: Iterable[str], separator: str, place: str, strict: bool = True) -> list[str]:
    """The cells of one row. No more lines are taken than it needs."""
    if csv.field_size_limit() < MAX_CHARACTERS:
        csv.field_size_limit(MAX_CHARACTERS)
    try:
        return next(csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(
            f"{place}: a quoted cell is broken ({error}). "
            "Close it, and write each quote within it twice."
        ) from None


def _distinct_names(header: list[str]) -> list[str]:
    """A name that is empty or repeated gets its column's number."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip()
        while not name or name in names:
            name = f"{name or 'column'}_{position}"
        names[name] = None
    return list(names)


def _refuse_twins(names: Sequence[str], unique: Sequence[str], place: str) -> None:
    keys = Counter(map(column_key, names))
    if twice := [name for name in unique if keys[column_key(name)] > 1]:
        raise InputError(f"{place} has two {twice[0]!r} columns. Remove or rename one.")


def _require_any(
    names: Sequence[str], wanted: Sequence[Sequence[str]], place: str, advice: str
) -> Sequence[str]:
    """The first of the `wanted` lists whose columns are all there."""
    keys = set(map(column_key, names))
    closest = min(wanted, key=lambda choice: len(set(map(column_key, choice)) - keys))
    require_columns(names, closest, place, advice)
    return closest
