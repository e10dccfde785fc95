"""Candidate translations: the best cells of a product of two tables."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from dtopics import threads
from dtopics.kernels.best import Best, Edges, Rows, offer_edges, offer_product
from dtopics.settings import TRANSLATIONS

Shape = tuple[int, int]


class Candidates(NamedTuple):
    """For some rows of a product: their best cells, and each column's best among them."""

    forward: Edges
    backward: Edges


def closest_in_part(first: csr_array, second: csr_array, part: int, n_parts: int) -> Candidates:
    """The candidates of every `n_parts`-th row of `first @ second`."""
    words = np.arange(part, first.shape[0], n_parts, dtype=np.int32)
    by_row, by_column = (Best.none(n, TRANSLATIONS) for n in (len(words), second.shape[1]))
    offer_product(Rows.of(first[words]), Rows.of(second), by_row, by_column)
    found = by_row.edges(), by_column.edges().turned()
    return Candidates(*(edges._replace(rows=words[edges.rows]) for edges in found))


def merged(parts: Iterable[Candidates], shape: Shape) -> tuple[Best, Best]:
    """Each row's best and each column's, however the rows were shared out."""
    by_row, by_column = (Best.none(n, TRANSLATIONS) for n in shape)
    for forward, backward in parts:
        offer_edges(forward, by_row)
        offer_edges(backward.turned(), by_column)
    return by_row, by_column


def closest(first: csr_array, second: csr_array) -> tuple[Best, Best]:
    """By the product of the rows of two tables, on this worker's threads."""
    n, turned = threads.AVAILABLE.get(), second.T.tocsr()
    parts = threads.spread(lambda part: closest_in_part(first, turned, part, n), range(n))
    return merged(parts, (first.shape[0], second.shape[0]))


def as_table(by_row: Best, by_column: Best) -> csr_array:
    """The cells that either side has among its best."""
    shape = len(by_row.ids), len(by_column.ids)
    ours, theirs = (
        coo_array((scores, (rows, columns)), shape).tocsr()
        for rows, columns, scores in (by_row.edges(), by_column.edges().turned())
    )
    return ours.maximum(theirs)
