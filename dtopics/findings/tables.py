"""Writing tables as Parquet, or as text that is safe to open in a spreadsheet."""

import codecs
import os
from collections.abc import Iterable
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from dtopics.errors import notice
from dtopics.readers import metadata
from dtopics.readers.cells import FORMULA
from dtopics.settings import TABLES
from dtopics.storage import Path, new_file, refuse_existing, write_parquet

# A spreadsheet runs a cell that starts with the sign of a formula. One that splits at semicolons or
# tabs starts a cell after each of them, whatever the quotes say.
_FORMULA = rf'((?:^|[;\t\r\n])[\pZ\pC"]*)({FORMULA})'
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


def write_table(out: Path, blocks: Iterable[pa.Table], overwrite: bool) -> None:
    """Write Parquet, or else CSV or TSV that is safe to open in a spreadsheet, as the name says."""
    refuse_existing(out, overwrite, *TABLES)
    if not is_csv(out):
        write_parquet(out, iter(blocks))
        return
    with new_file(out, overwrite) as file:
        rows, columns = write_csv(file, blocks, "\t" if _ends(out, ".tsv") else ",")
    if rows >= _SHEET_ROWS or columns > _SHEET_COLUMNS:
        notice(f"{out} has more rows or columns than a spreadsheet can show.")


def to_frame(table: pa.Table, date_as_object: bool = True) -> pd.DataFrame:
    """Whole numbers and truth values keep their types where some are missing."""
    frame = table.to_pandas(date_as_object=date_as_object)
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and pa.types.is_integer(column.type):
            frame[name] = pd.array(
                column.to_pylist(), "UInt64" if column.type == pa.uint64() else "Int64"
            )
        elif column.null_count and pa.types.is_boolean(column.type):
            frame[name] = frame[name].astype("boolean")
    return frame


def is_csv(out: Path) -> bool:
    return _ends(out, ".csv", ".tsv")


def _ends(out: Path, *suffixes: str) -> bool:
    return os.fspath(out).lower().endswith(suffixes)


def write_csv(file: IO[bytes], blocks: Iterable[pa.Table], mark: str = ",") -> tuple[int, int]:
    """Gives the numbers of rows and of columns."""
    # Without the mark, Excel reads the file in the machine's own encoding.
    file.write(codecs.BOM_UTF8)
    rows = 0
    for number, block in enumerate(blocks):
        names = _as_text(pa.array(block.column_names)).to_pylist()
        table = pa.table(list(map(_as_text, block.columns)), names)
        # Few readers of TSV know quotes, so it has them only where it must.
        quotes = "none" if mark == "\t" and not _needs_quotes(table) else "needed"
        how = {"delimiter": mark, "quoting_style": quotes, "quoting_header": quotes}
        options = csv.WriteOptions(include_header=number == 0, **how)
        csv.write_csv(table, file, options)
        rows += len(block)
    return rows, len(names)


def _needs_quotes(table: pa.Table) -> bool:
    texts = [pa.array(table.column_names), *(c for c in table if not pa.types.is_primitive(c.type))]
    return any(pc.any(pc.match_substring_regex(each, '["\t\r\n]')).as_py() for each in texts)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers and dates stay as they are."""
    if pa.types.is_primitive(column.type):
        return column
    if column.type not in (pa.string(), pa.large_string()):
        column = metadata.as_text(column)
    return pc.replace_substring_regex(column, _FORMULA, r"\1'\2")
