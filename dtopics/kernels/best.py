"""Keeping the best few partners of each row, out of more scores than could be held.

A higher score wins, and of equal ones the lower id, so the order of the offers decides nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import inner, kernel, lean


class Best(NamedTuple):
    """A row's partners, best first. A place that is still free has the id -1 and the score 0."""

    ids: np.ndarray  # int32 (rows, places)
    scores: np.ndarray  # float32 (rows, places)

    @classmethod
    def none(cls, rows: int, places: int) -> "Best":
        return cls(np.full((rows, places), -1, np.int32), np.zeros((rows, places), np.float32))

    def edges(self) -> "Edges":
        rows, places = np.nonzero(self.ids >= 0)
        return Edges(rows.astype(np.int32), self.ids[rows, places], self.scores[rows, places])


class Edges(NamedTuple):
    """Scores of some cells of a table."""

    rows: np.ndarray  # int32
    columns: np.ndarray  # int32
    scores: np.ndarray  # float32

    def turned(self) -> "Edges":
        return Edges(self.columns, self.rows, self.scores)


class Rows(NamedTuple):
    """A sparse table, as the kernels take it."""

    starts: np.ndarray  # int64
    columns: np.ndarray  # int32
    values: np.ndarray  # float32

    @classmethod
    def of(cls, table: Any) -> "Rows":
        """From SciPy's CSR."""
        arrays = zip((table.indptr, table.indices, table.data), ("i8", "i4", "f4"), strict=True)
        return cls(*(np.require(array, kind, ["C", "W"]) for array, kind in arrays))


@inner
def _offer(best: Best, row: int, partner: int, score: float) -> None:
    ids, scores = best.ids[row], best.scores[row]
    place = len(ids)
    while place and (
        score > scores[place - 1] or (score == scores[place - 1] and partner < ids[place - 1])
    ):
        place -= 1
    if place == len(ids) or (place and ids[place - 1] == partner):
        return
    for later in range(len(ids) - 1, place, -1):
        ids[later], scores[later] = ids[later - 1], scores[later - 1]
    ids[place], scores[place] = partner, score


@lean
def offer_edges(edges: Edges, best: Best) -> None:
    """An edge may come again with the same score, and still takes one place."""
    for i in range(len(edges.rows)):
        _offer(best, np.int64(edges.rows[i]), np.int64(edges.columns[i]), edges.scores[i])


@kernel
def offer_tile(tile: np.ndarray, top: int, left: int, by_row: Best, by_column: Best) -> None:
    """Offer every cell of a dense part of the table, whose corner is at (`top`, `left`)."""
    bars = by_column.scores[left : left + tile.shape[1], -1].copy()
    for i in range(tile.shape[0]):
        bar = by_row.scores[top + i, -1]
        for j in range(tile.shape[1]):
            score = tile[i, j]
            if score > bar:
                _offer(by_row, top + i, left + j, score)
                bar = by_row.scores[top + i, -1]
            if score > bars[j]:
                _offer(by_column, left + j, top + i, score)
                bars[j] = by_column.scores[left + j, -1]


def offer_product(left: Rows, right: Rows, by_row: Best, by_column: Best) -> None:
    """Offer every cell of the product of two tables of positive values.

    It takes time for the products that are not zero, and for no others. A `by_column` with no
    places is passed over.
    """
    sums, bars = np.zeros((2, len(by_column.ids)), np.float32)
    _offer_product(left, right, by_row, by_column, sums, bars, np.zeros(len(sums) + 1, np.uint32))


@lean
def _offer_product(
    left: Rows, right: Rows, by_row: Best, by_column: Best, sums: Any, bars: Any, touched: Any
) -> None:
    both_ways = by_column.ids.shape[1] > 0
    for row in range(len(left.starts) - 1):
        size = 0
        for at in range(left.starts[row], left.starts[row + 1]):
            inner, weight = left.columns[at], left.values[at]
            for other in range(np.uint64(right.starts[inner]), np.uint64(right.starts[inner + 1])):
                column = np.uint32(right.columns[other])
                touched[np.uint64(size)] = column
                size += sums[column] == 0
                sums[column] += max(weight * right.values[other], np.float32(1e-30))
        bar = np.float32(0)
        for i in range(size):
            column = touched[i]
            score, sums[column] = sums[column], 0
            if score >= bar:
                _offer(by_row, row, np.int64(column), score)
                bar = by_row.scores[row, -1]
            if both_ways and score > bars[column]:
                _offer(by_column, np.int64(column), row, score)
                bars[column] = by_column.scores[column, -1]


@kernel
def dot_rows(first: Rows, second: Rows, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The product of each of `rows` of one table with one of `others`. Columns must be sorted."""
    products = np.zeros(len(rows), np.float32)
    for i in range(len(rows)):
        a, a_end = np.uint64(first.starts[rows[i]]), np.uint64(first.starts[rows[i] + 1])
        b, b_end = np.uint64(second.starts[others[i]]), np.uint64(second.starts[others[i] + 1])
        while a < a_end and b < b_end:
            ours, theirs = first.columns[a], second.columns[b]
            if ours == theirs:
                products[i] += first.values[a] * second.values[b]
            a += np.uint64(ours <= theirs)
            b += np.uint64(theirs <= ours)
    return products
