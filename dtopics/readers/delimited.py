"""CSV and TSV files, and word lists.

A table's header is the first line that has the columns which the caller needs, and that line also
settles the separator. Sniffers often mistake the commas of long texts for it, so the standard
library's is asked only about word lists, which may have no header.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from dtopics.errors import InputError
from dtopics.readers.files import MAX_CHARACTERS, Watch, read_lines
from dtopics.readers.grids import HEADER_LINES, Grid, Row, Wanted, header_fit
from dtopics.storage import Path

#: Where several separators fit a word list, the first wins. A phrase may well hold a comma.
_SEPARATORS = "\t;|,"
_SAMPLE_LINES, _SAMPLE_WIDTH = 200, 1000
# Quoted text and decimal commas separate nothing, and quotes make the sniffer take quadratic time.
_NOT_SNIFFED = re.compile(r""""[^"]*"|["']|\d,\d""")
# A table that was copied from a chat or a README keeps its code fence.
_FENCE = re.compile(r"```(csv|tsv|text)?\n?")


def read_delimited(
    path: str, wanted: Wanted, encoding: str | None = None, watch: Watch | None = None
) -> Grid:
    rest = read_lines(path, encoding, watch)
    top = list(islice(rest, HEADER_LINES))
    header, separator = _find_header(top, wanted)
    return Grid(
        path,
        "line",
        header,
        [Row(number, _split(line, separator) or []) for number, line in enumerate(top, 1)],
        _rows(chain(top[header.line :], rest), header, separator, path),
        f"Mend the row: a text that holds {separator!r} or a line break needs quotes.",
    )


def list_rows(path: Path, encoding: str | None) -> list[Row]:
    """The rows of a word list, whose cells spaces may separate too."""
    lines = [each for each in list_lines(path, encoding) if each[1].strip(f"{_SEPARATORS} \n")]
    separator, rows = _sniff(line for _, line in lines), []
    for number, line in (rest := iter(lines)):
        # Lists with tabs or spaces are seldom quoted, so there a lone quote is part of a word.
        is_open = separator not in "\t " and line.count('"') % 2 and not _split(line, separator)
        more = (text for _, text in rest) if is_open else ()
        found = _parse(chain([line], more), separator, f"{path}, line {number}", bool(is_open))
        rows.append(Row(number, found))
    return rows


def list_lines(path: Path, encoding: str | None) -> list[tuple[int, str]]:
    """A word list's numbered lines, without comments or Excel's note of its separator."""
    return [
        (number, line)
        for number, line in enumerate(read_lines(path, encoding), 1)
        if not line.startswith(("# ", "sep=")) and not _FENCE.fullmatch(line)
    ]


def _rows(below: Iterable[str], header: Row, separator: str, path: str) -> Iterator[Row]:
    width = len(header.cells)
    lines = enumerate(pairwise(chain(below, [""])), header.line + 1)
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
            row = _parse(chain([line], more), separator, f"{path}, line {number}")
        yield Row(number, row)


def _find_header(top: list[str], wanted: Wanted) -> tuple[Row, str]:
    """The header and its separator."""
    closest, best = (Row(1, []), ","), 0.0
    for number, line in enumerate(top, 1):
        ways = {separator: _split(line, separator) or [] for separator in reversed(_SEPARATORS)}
        for separator, row in sorted(ways.items(), key=lambda way: -len(way[1])):
            if (fit := header_fit(row, wanted)) >= 1:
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
