"""The one reader of the small tables that people save, in any of the formats of tables."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from dtopics.errors import InputError
from dtopics.readers import cells, frames, metadata
from dtopics.readers.cells import column_key, require_columns
from dtopics.readers.delimited import list_rows, read_delimited
from dtopics.readers.files import extension, open_bytes, read_lines, split_compression
from dtopics.readers.grids import Grid, Row, Wanted, refuse_twins
from dtopics.readers.objects import JSON, objects, read_array
from dtopics.readers.workbooks import WORKBOOKS, read_sheets
from dtopics.storage import Path

PARQUET = ("parquet", "pq", "parq")
#: The formats in which a table is not lines of separated cells.
STRUCTURED = (*PARQUET, *WORKBOOKS, *JSON)


class Table(NamedTuple):
    """A small table, with the place of each row for messages."""

    name: str
    given: pa.Table  #: the columns as the source has them, which in CSV is as text
    unit: str  #: "line" or "row"
    numbers: Sequence[int]
    orders: frames.Orders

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
        refuse_twins(self.given.column_names, [name], self.name)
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
    elif (suffix := extension(name := os.fspath(source))) in PARQUET:
        with open_parquet(name) as file:
            source, first = file.read(), 1
    elif suffix in JSON:
        source, first = _json_columns(name, encoding), 1
    else:
        grid = (
            _sheet(name, wanted) if suffix in WORKBOOKS else read_delimited(name, wanted, encoding)
        )
        unique = _require_any(grid.header.cells, wanted, grid.place, advice)
        rows = dict(grid.records(unique, Counter()))
        given = pa.Table.from_pylist(
            list(rows.values()), pa.schema(dict.fromkeys(grid.names, pa.string()))
        )
        return Table(name, metadata.with_notations(given, is_text=True), grid.unit, list(rows), {})
    columns = frames.columns_of(source)
    names = [own for own, _ in columns]
    _require_any(names, wanted, name, advice)
    arrays = [
        cells.metadata(cells.plain(values), own, lambda row: f"{name}, row {first + row}")
        for own, values in columns
    ]
    given = pa.table(arrays, names)
    return Table(name, given, "row", range(first, first + len(given)), frames.orders_of(source))


def read_list(path: Any, encoding: str | None = None) -> list[Row]:
    """The rows of a word list, with any title and header, and without empty cells at their ends.

    Spaces may separate its cells too.
    """
    if frames.is_frame(path) or extension(path) in (*PARQUET, *JSON):
        table = read_table(path)
        values = zip(*map(table.text, table.given.column_names), strict=True)
        rows = [Row(n, list(row)) for n, row in enumerate([table.given.column_names, *values])]
    elif extension(path) in WORKBOOKS:
        sheet = _sheet(os.fspath(path), [[]])
        rows = [*sheet.top[: sheet.top.index(sheet.header) + 1], *sheet.below]
    else:
        rows = list_rows(path, encoding)
    trimmed = [Row(number, [cell.strip() for cell in row]) for number, row in rows]
    for _, row in trimmed:
        while row and not row[-1]:
            row.pop()
    return [row for row in trimmed if row.cells]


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


def _sheet(path: str, wanted: Wanted) -> Grid:
    [grid] = read_sheets(path, wanted, None, "Save the right one as a file of its own.").values()
    return grid


def _json_columns(path: str, encoding: str | None) -> dict[str, list[Any]]:
    if (rows := read_array(path, encoding)) is None:
        lines = enumerate(read_lines(path, encoding), 1)
        rows = list(objects((each for each in lines if each[1].strip()), path))
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _require_any(names: Sequence[str], wanted: Wanted, place: str, advice: str) -> Sequence[str]:
    """The first of the `wanted` lists whose columns are all there."""
    keys = set(map(column_key, names))
    closest = min(wanted, key=lambda choice: len(set(map(column_key, choice)) - keys))
    require_columns(names, closest, place, advice)
    return closest
