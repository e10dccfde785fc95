"""The sheets of Excel and OpenDocument workbooks, with each cell as a CSV file would have it."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from dtopics.errors import InputError, notice
from dtopics.readers.cells import find_column, label
from dtopics.readers.files import open_bytes
from dtopics.readers.grids import HEADER_LINES, Grid, Row, Wanted, header_fit
from dtopics.validation import suggest

WORKBOOKS = ("xlsx", "xlsm", "xlsb", "xls", "ods")
#: No sheet may have this name.
ALL_SHEETS = "*"
#: A workbook is read whole. This is its size when unpacked.
MAX_BYTES = 2**31


def read_sheets(path: str, wanted: Wanted, sheet: str | None, advice: str) -> dict[str, Grid]:
    """By name: the `sheet`, or else the one that has the wanted columns or comes closest.

    `advice` says how to choose, if several have them.
    """
    found = {
        name: _grid(f"{path}, sheet {name!r}", rows, wanted) for name, rows in _open(path, sheet)
    }
    if not found:
        raise InputError(f"{path} has no visible cell with a value. Check the file.")
    fits = {name: header_fit(grid.header.cells, wanted) for name, grid in found.items()}
    chosen = [name for name in found if fits[name] >= 1] or [max(fits, key=fits.__getitem__)]
    if len(chosen) > 1 and sheet != ALL_SHEETS:
        raise InputError(
            f"{path} has several sheets that could be meant: {_listed(chosen)}. {advice}"
        )
    if (others := [name for name in found if name not in chosen]) and fits[chosen[0]] >= 1:
        notice(f"{path}: read {_listed(chosen)}, and no other sheet, such as {others[0]!r}.")
    return {name: found[name] for name in chosen}


def _open(path: str, sheet: str | None) -> Iterator[tuple[str, list[Row]]]:
    """The rows of the sheet with this name, or of each visible one that has any."""
    import python_calamine as calamine

    with open_bytes(path) as file:
        content = io.BytesIO(file.read(MAX_BYTES + 1))
        parts = zipfile.ZipFile(content).infolist() if zipfile.is_zipfile(content) else []
    if max(len(content.getbuffer()), sum(part.file_size for part in parts)) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 30} GiB unpacked. Save it as CSV.")
    content.seek(0)
    has_merges = all(part.filename != "content.xml" for part in parts)  # not told of OpenDocument
    try:
        book = calamine.load_workbook(content)
        visible = calamine.SheetVisibleEnum.Visible
        names = [each.name for each in book.sheets_metadata if each.visible == visible]
        if sheet not in (None, ALL_SHEETS):
            if (named := find_column(str(sheet), book.sheet_names)) is None:
                raise InputError(f"{path} has no sheet {sheet!r}. {suggest(str(sheet), names)}")
            names = [named]
        for name in names:
            found = book.get_sheet_by_name(name, load_merged_cells=has_merges)
            if rows := _rows(found, has_merges):
                yield name, rows
    except calamine.PasswordError:
        raise InputError(f"{path} is protected by a password. Save a copy without one.") from None
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} is not a whole workbook: {error}. Open it and save it again. If it is really "
            "a text file, name its format with `format`."
        ) from None


def _rows(sheet: Any, has_merges: bool) -> list[Row]:
    if sheet.start is None:
        return []
    (top, left), rows = sheet.start, [[label(v) or "" for v in row] for row in sheet.to_python()]
    # A cell that is merged down several rows shows its value in all of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges if has_merges else ():
        if 0 <= first - top < len(rows) and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return [Row(number, row if any(row) else []) for number, row in enumerate(rows, top + 1)]


def _grid(name: str, rows: list[Row], wanted: Wanted) -> Grid:
    top = rows[:HEADER_LINES]
    fits = [min(header_fit([*filter(None, row.cells)], wanted), 1) for row in top]
    start = fits.index(max(fits))
    return Grid(name, "row", rows[start], top, iter(rows[start + 1 :]))


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:12]))
