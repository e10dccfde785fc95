"""Rows of cells under a header, as a CSV file or the sheet of a workbook has them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from dtopics.errors import InputError
from dtopics.readers.cells import MISSING, column_key

EMPTY_ROWS, EXTRA_HEADERS = "empty rows", "further header rows"

#: The header must be within this many lines of the top.
HEADER_LINES = 50
#: This many rows under a header show whether the first of them belong to it.
ROWS_UNDER_HEADER = 20

#: Sets of columns, any one of which makes a header.
Wanted = Sequence[Sequence[str]]

_NUMBER_OR_DATE = re.compile(r"-?\d[-\d.,:/+ TZ]*(?:[AP]M)?")


class Row(NamedTuple):
    """A row of a file, cut into cells."""

    line: int  #: where it starts, counted from 1
    cells: list[str]


@dataclass
class Grid:
    """A table of any size, which can be read once.

    Its header is the first row with all the wanted columns. If there is none, it is the row that
    comes closest, and the caller says what is missing.
    """

    name: str
    unit: str  #: "line" or "row"
    header: Row
    top: list[Row]  #: the first rows, with the header
    below: Iterator[Row]  #: all the rows under the header
    ragged_advice: str = ""

    @property
    def place(self) -> str:
        return f"{self.name}, {self.unit} {self.header.line}"

    @property
    def names(self) -> list[str]:
        """A name that is empty or repeated gets its column's number."""
        names: dict[str, None] = {}
        for position, cell in enumerate(self.header.cells, 1):
            name = cell.strip()
            while not name or name in names:
                name = f"{name or 'column'}_{position}"
            names[name] = None
        return list(names)

    def records(
        self, unique: Sequence[str], skipped: Counter[str]
    ) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number, and its filled cells by their `names`. Other rows count as `skipped`.

        Two columns with one of the `unique` names are an error.
        """
        (start, header), names = self.header, self.names
        refuse_twins(header, unique, self.place)
        if start > 1:
            skipped["lines above the header"] += start - 1
        rows = self._filled(skipped)
        first = list(islice(rows, ROWS_UNDER_HEADER))
        if extra := count_extra_headers(header, [row.cells for row in first]):
            skipped[EXTRA_HEADERS] += extra
        for number, row in chain(first[extra:], rows):
            if any(row[len(names) :]) or any(header[len(row) :]):
                raise InputError(
                    f"{self.name}, {self.unit} {number} has {len(row)} cells, and the header has "
                    f"{len(names)}. {self.ragged_advice}"
                )
            named = zip(names, row, strict=False)
            yield number, {name: cell.strip(" ") for name, cell in named if cell}

    def _filled(self, skipped: Counter[str]) -> Iterator[Row]:
        header = self.header.cells
        for row in self.below:
            # In a table of one column, "" is how an empty text differs from an empty line.
            if not any(map(str.strip, row.cells)) and not len(row.cells) == len(header) == 1:
                skipped[EMPTY_ROWS] += 1
            elif row.cells == header:
                skipped["repeated headers"] += 1
            else:
                yield row


def header_fit(row: Sequence[str], wanted: Wanted) -> float:
    """1 or more for a header. Of two rows that lack a column, one of several cells fits better."""
    keys, choices = set(map(column_key, row)), [set(map(column_key, names)) for names in wanted]
    return max((len(keys & each) + (len(row) > 1) / 2) / (len(each) or 1) for each in choices)


def count_extra_headers(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    """How many of the first rows only describe the columns, as those of survey tools do."""
    for number, row in enumerate(rows[:3], 1):
        if sum(cell.startswith('{"ImportId"') for cell in row) > len(row) / 2:  # Qualtrics
            return number
    if not rows:
        return 0
    if "Open-Ended Response" in rows[0] and not rows[0][0]:  # SurveyMonkey
        return 1
    return int(_are_labels(header, rows))


def _are_labels(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row repeats some names, or has words wherever the others have numbers."""
    repeats, over_numbers, has_counter = 0, [], False
    for name, first, *others in zip(header, *rows, strict=False):
        filled = [cell for cell in others if cell not in ("", *MISSING)]
        # A ticked box is often written as its column's name, but then in other rows too.
        is_name = len(_letters(name)) > 3 and _letters(name) == _letters(first)
        repeats += is_name and first not in filled
        if filled and all(map(_NUMBER_OR_DATE.fullmatch, filled)):
            over_numbers.append(first)
            has_counter |= _is_counter(filled)
    are_words = all(label not in MISSING and len(_letters(label)) > 1 for label in over_numbers)
    are_distinct = len(set(over_numbers)) == len(over_numbers) > 1
    is_full = all(first.strip() for name, first in zip(header, rows[0], strict=False) if name)
    return (is_full and repeats > 1) or (has_counter and are_words and are_distinct)


def _is_counter(numbers: list[str]) -> bool:
    """Whether these are times or serial numbers, for which nobody answers "unknown"."""
    serials = [int(cell) for cell in numbers if cell.isdecimal() and len(cell) < 20]
    is_serial = len(serials) == len(numbers) > 1 and serials == sorted(set(serials))
    return is_serial or (len(numbers) > 1 and all(":" in cell for cell in numbers))


def refuse_twins(names: Sequence[str], unique: Sequence[str], place: str) -> None:
    keys = Counter(map(column_key, names))
    if twice := [name for name in unique if keys[column_key(name)] > 1]:
        raise InputError(f"{place} has two {twice[0]!r} columns. Remove or rename one.")


def _letters(cell: str) -> str:
    return "" if _NUMBER_OR_DATE.fullmatch(cell) else re.sub(r"[\W_]", "", cell[:100]).casefold()
