"""CSV and TSV, as spreadsheets and scripts write them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, starmap

from dtopics.errors import InputError
from dtopics.readers import batch, layouts
from dtopics.readers.batch import Loader, Reading
from dtopics.readers.cells import column_key, require_columns
from dtopics.readers.files import MAX_CHARACTERS, read_lines
from dtopics.readers.headers import SEPARATORS, Row, find_start
from dtopics.readers.layouts import Record
from dtopics.text.languages import stop_list

#: The header must be within this many lines of the top.
HEADER_LINES = 50

_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}([-_][a-z]{2,4})?")


def read_delimited(path: str, reading: Reading) -> Iterator[Loader]:
    choices = [wanted for wanted, _ in layouts.wanted_columns(reading)]
    lines = _lines(path, reading)
    top = list(islice(lines, HEADER_LINES))
    header = _find_header(top, choices)
    if _is_data(header, top, reading.langs):
        header = _first_like(header, top)
    long = layouts.choose_layout(header.cells, f"{path}, line {header.line}", reading)
    wanted = [name for name in long[:3] if name] if long else reading.langs
    records = _records(chain(top[header.line :], lines), header, wanted, path, reading)
    return layouts.record_loaders(records, path, reading, long and long._replace(untyped=True))


def read_rows(
    path: str, wanted: Sequence[str], reading: Reading
) -> tuple[list[str], Iterator[Record]]:
    """The header, which is the first line with the wanted columns, and each row and its line."""
    lines = _lines(path, reading)
    top = list(islice(lines, HEADER_LINES))
    header = _find_header(top, [wanted])
    require_columns(header.cells, wanted, f"{path}, line {header.line}")
    return header.cells, _records(chain(top[header.line :], lines), header, wanted, path, reading)


def _lines(path: str, reading: Reading) -> Iterator[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))
    return read_lines(path, reading.encoding, reading.watch)


def _records(
    lines: Iterator[str], start: Row, wanted: Sequence[str], path: str, reading: Reading
) -> Iterator[Record]:
    (header_line, header, separator), skipped = start, reading.skipped
    if header_line > 1:
        skipped["lines above the header"] += header_line - 1
    names = _distinct_names(header, [*wanted, "id"], f"{path}, line {header_line}")
    for number, cells in _rows(lines, separator, len(names), path, header_line):
        # In a table of one column, "" is how an empty text differs from an empty line.
        if not any(cell.strip() for cell in cells) and not len(cells) == len(names) == 1:
            skipped[batch.EMPTY_ROWS] += 1
        elif cells == header:
            skipped["repeated headers"] += 1
        elif any(cells[len(names) :]) or any(header[len(cells) :]):
            raise InputError(
                f"{path}, line {number} has {len(cells)} cells, and the header has {len(names)}. "
                f"Mend the row: a text that holds {separator!r} or a line break needs quotes."
            )
        else:
            named = zip(names, cells, strict=False)
            yield number, {name: cell.lstrip(" ") for name, cell in named if cell}


def _find_header(top: list[str], choices: Sequence[Sequence[str]]) -> Row:
    """The first line with all the columns of some choice, or else the closest."""
    wanted = [set(map(column_key, choice)) for choice in choices]

    def fit(cells: list[str]) -> float:
        keys = set(map(column_key, cells))
        # Of two lines that lack a column, the one with several cells is more like a header.
        return max((len(keys & each) + (len(cells) > 1) / 2) / len(each) for each in wanted)

    def readings(number: int, line: str) -> list[Row]:
        rows = [Row(number, _cells(line, mark) or [], mark) for mark in SEPARATORS]
        return sorted(rows, key=lambda row: -len(row.cells))

    return find_start(chain.from_iterable(starmap(readings, enumerate(top, 1))), fit)


def _is_data(header: Row, top: list[str], langs: Sequence[str]) -> bool:
    """Whether a line that names a language is a row of a long table: codes stand below it too."""
    keys = list(map(column_key, header.cells))
    named = [keys.index(key) for key in map(column_key, langs) if key in keys and key != "id"]
    if not named or len(named) == len(keys):
        return False
    rows = (_cells(line, header.separator) or [] for line in top[header.line :])
    codes = [column_key(cells[named[0]]) for cells in rows if len(cells) == len(keys)]
    if not (codes := list(filter(None, codes))) or not all(map(_LANGUAGE_CODE.fullmatch, codes)):
        return False
    # A word of a few letters may be a text, and under a title.
    return keys[named[0]] in codes or (header.line > 1 and all(map(stop_list, set(codes))))


def _first_like(row: Row, top: list[str]) -> Row:
    """The first line above a row that has as many cells, or else a header with no columns."""
    for number, line in enumerate(top[: row.line - 1], 1):
        cells = _cells(line, row.separator) or []
        if len(cells) == len(row.cells) and sum(map(bool, cells)) > 1:
            return Row(number, cells, row.separator)
    return Row(row.line, [], row.separator)


def _distinct_names(header: list[str], wanted: list[str], place: str) -> list[str]:
    keys = Counter(map(column_key, header))
    if twice := [name for name in wanted if keys[column_key(name)] > 1]:
        raise InputError(f"{place} has two {twice[0]!r} columns. Remove or rename one.")
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip()
        names[name if name and name not in names else f"{name or 'column'}_{position}"] = None
    return list(names)


def _rows(
    lines: Iterator[str], separator: str, width: int, path: str, header_line: int
) -> Iterator[tuple[int, list[str]]]:
    ahead = enumerate(pairwise(chain(lines, [None])), header_line + 1)
    for number, (line, following) in ahead:
        assert line is not None
        cells = [] if line.isspace() else _cells(line, separator)
        if width == 1:
            # Nothing is separated, so only a quote left open makes a row of more than its line.
            if (line.count('"') % 2 == 0) if cells is None else len(cells) > 1:
                cells = [line.rstrip("\n")]
        # Many TSV files use no quoting, so a quote may be text. Full lines in a row show that.
        elif (
            separator == "\t"
            and (cells is None or 0 < len(cells) != width)
            and all(text is None or text.count("\t") == width - 1 for text in (line, following))
        ):
            cells = line.rstrip("\n").split("\t")
        if cells is None:
            rest = (text or "" for _, (text, _) in ahead)
            try:
                cells = next(_reader(chain([line], rest), separator))
            except csv.Error as error:
                raise InputError(
                    f"{path}, line {number}: a quoted cell is broken ({error}). "
                    "Close it, and write each quote within it twice."
                ) from None
        yield number, cells


def _cells(line: str, separator: str) -> list[str] | None:
    """The cells of a row that is whole on this line."""
    if '"' not in line:
        return line.rstrip("\n").split(separator)
    try:
        return next(_reader(iter([line]), separator))
    except csv.Error:
        return None


def _reader(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
