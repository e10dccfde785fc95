"""The rows of a small table that people edit, in CSV, TSV or Parquet."""

from collections.abc import Iterator, Sequence
from typing import Any

from dtopics.readers.batch import Reading
from dtopics.readers.cells import require_columns
from dtopics.readers.delimited import read_rows
from dtopics.readers.files import extension
from dtopics.readers.parquet import SUFFIXES, open_parquet


def table_rows(path: str, wanted: Sequence[str]) -> tuple[list[str], Iterator[tuple[str, Any]]]:
    """The columns, which include the `wanted`, and each row's place and cells."""
    if extension(path) not in SUFFIXES:
        columns, records = read_rows(path, wanted, Reading([]))
        return columns, ((f"line {number}", row) for number, row in records)
    with open_parquet(path) as file:
        require_columns(file.schema_arrow.names, wanted, path)
        table = file.read()
    rows = (row for batch in table.to_batches(10_000) for row in batch.to_pylist())
    return table.column_names, ((f"row {number}", row) for number, row in enumerate(rows, 1))
