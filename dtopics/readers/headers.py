"""Where a table starts, in a file as people save it: under a title, with any separator."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

SEPARATORS = ",\t;|"


class Row(NamedTuple):
    """A line of a file, cut into cells."""

    line: int  #: counted from 1
    cells: list[str]
    separator: str = ""


def find_start(rows: Iterable[Row], fit: Callable[[list[str]], float]) -> Row:
    """The first row whose `fit` reaches 1, or else the first of those that come closest.

    What lies above it is a title. Where the separator is unknown, give a line's row for each one.
    No row is read beyond the one that fits.
    """
    misfits = []
    for row in rows:
        if fit(row.cells) >= 1:
            return row
        misfits.append(row)
    return max(misfits, key=lambda row: fit(row.cells), default=Row(1, []))
