"""Sparse tables of counts: summing them, and moving rows to and from dense scratch space.

A table has a row per word (or per document) and `width` columns, the number of topics rounded up
to whole vectors. Cell `row * width + topic` must fit a uint32.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import inner, lean
from dtopics.kernels.simd import LANES, load, lowest_bit, nonzero_bits, pointer, pointer_at

MAX_CELLS = 2**32 - 1

#: `drain` reads this many cells at a time, so dense scratch space has this many to spare.
STRIDE = 64

_SUM_CELLS = 8192  # 32 KiB, which stays in the first-level cache
_PIECE = 2**20


class Counts(NamedTuple):
    """The cells that are not zero, in rising order, and their values."""

    cells: np.ndarray  # uint32
    values: np.ndarray  # int32

    def between(self, start: int, stop: int) -> "Counts":
        low, high = self.cells.searchsorted(np.array([start, stop], np.uint32))
        return Counts(self.cells[low:high], self.values[low:high])


def no_counts() -> Counts:
    return Counts(np.empty(0, np.uint32), np.empty(0, np.int32))


def chain(tables: Sequence[Counts]) -> Counts:
    """Tables laid end to end."""
    if len(tables) == 1:
        return tables[0]
    return Counts(*(np.concatenate(column) for column in zip(no_counts(), *tables, strict=True)))


def subtract(table: Counts, part: Counts) -> Counts:
    return add([table, part._replace(values=-part.values)])


def add(tables: Sequence[Counts]) -> Counts:
    """The sum of tables. If there are several, their cells may repeat."""
    filled = [table for table in tables if len(table.cells)]
    if len(filled) < 2:
        return chain(filled)
    chained, bounds = chain(filled), np.cumsum([0, *(len(table.cells) for table in filled)])
    out, dense = reserve(bounds[-1]), np.zeros(_SUM_CELLS + STRIDE, np.int32)
    return trimmed(out, _add(chained, bounds[:-1].copy(), bounds[1:], dense, out))


def tally(rows: np.ndarray, columns: np.ndarray, width: int) -> Counts:
    """The table that counts these cells."""
    cells = rows.astype(np.uint32) * np.uint32(width) + columns
    cells.sort()
    starts = np.flatnonzero(np.concatenate([[len(cells) > 0], cells[1:] != cells[:-1]]))
    return Counts(cells[starts], np.diff(starts, append=len(cells)).astype(np.int32))


def row_starts(table: Counts, first: int, n_rows: int, width: int) -> np.ndarray:
    """Where each of the rows from `first` on starts in a table of no other rows, and the end."""
    starts = np.zeros(n_rows + 1, np.int64)
    _find_starts(table.cells, first, width, starts)
    return starts


@lean
def _find_starts(cells: np.ndarray, first: int, width: int, starts: np.ndarray) -> None:
    ends = pointer_at(starts, 1 - first)
    for at in range(len(cells)):
        ends[np.int64(cells[at] // np.uint32(width))] = at + 1
    for row in range(1, len(starts)):
        starts[row] = max(starts[row - 1], starts[row])


def column_totals(table: Counts, width: int) -> np.ndarray:
    totals = np.zeros(width, np.int64)
    for start in range(0, len(table.cells), _PIECE):
        cells, values = (column[start : start + _PIECE] for column in table)
        totals += np.bincount(cells % width, values, width).astype(np.int64)
    return totals


def reserve(size: int) -> Counts:
    """Room for this many cells, and for one that a kernel may write and then not keep."""
    return Counts(np.empty(size + 1, np.uint32), np.empty(size + 1, np.int32))


def trimmed(out: Counts, size: int) -> Counts:
    """A copy of the filled part, so that the rest is freed."""
    return Counts(out.cells[:size].copy(), out.values[:size].copy())


@lean
def _add(
    chained: Counts, cursors: np.ndarray, ends: np.ndarray, dense: np.ndarray, out: Counts
) -> np.int64:
    cells, values, sums = pointer(chained.cells), pointer(chained.values), pointer(dense)
    size = np.int64(0)
    while True:
        first = np.int64(MAX_CELLS)
        for table in range(len(cursors)):
            if cursors[table] < ends[table]:
                first = min(first, np.int64(cells[cursors[table]]))
        if first == MAX_CELLS:
            return size
        # The cells from `start` on are drained as one row, whose number lies past its end.
        sums[_SUM_CELLS] = first // STRIDE
        start = first // STRIDE * STRIDE
        for table in range(len(cursors)):
            at, end = cursors[table], ends[table]
            while at < end and cells[at] < start + _SUM_CELLS:
                sums[np.int64(cells[at]) - start] += values[at]
                at += 1
            cursors[table] = at
        row, one = pointer_at(dense, _SUM_CELLS), np.int64(1)
        size = drain(sums, row, one, one * _SUM_CELLS, one * STRIDE, out, size)


@inner
def drain(
    dense: Any, rows: Any, n_rows: int, width: int, scale: int, out: Counts, size: int
) -> int:
    """Move dense rows to `out[size:]`, leave zeros behind, and return the new size.

    Dense row i becomes the cells from `rows[i] * scale` on.
    """
    cells, values = pointer(out.cells), pointer(out.values)
    for start in range(0, n_rows * width, STRIDE):
        bits = 0
        for part in range(0, STRIDE, LANES):
            bits |= nonzero_bits(load(dense, start + part)) << part
        while bits:
            at = start + lowest_bit(bits)
            bits &= bits - 1
            row = np.int64(np.uint32(at) // np.uint32(width))
            cells[size] = rows[row] * scale + at - row * width
            values[size] = dense[at]
            dense[at] = 0
            size += 1
    return size


@lean
def add_rows(
    dense: np.ndarray, rows: np.ndarray, width: int, table: Counts, starts: np.ndarray
) -> None:
    """Add the table's `rows` to dense rows 0, 1, ... `starts` indexes the table."""
    target, cells, values = pointer(dense), pointer(table.cells), pointer(table.values)
    first = pointer(starts)
    for slot in range(len(rows)):
        row = rows[slot]
        shift = (slot - row) * width
        for at in range(first[row], first[row + 1]):
            target[cells[at] + shift] += values[at]
