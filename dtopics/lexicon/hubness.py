"""Correcting similarities for hubness.

A hub is a word or a document that is similar to nearly everything on the other side, and so would
be everything's nearest neighbour. The remedy is the ratio margin: a similarity is divided by how
similar its two ends are to their nearest neighbours. The lexicon and `match` both use it.
"""

import numpy as np
from scipy.sparse import csr_array

from dtopics.lexicon import sparse


def hubness(nearest: np.ndarray) -> np.ndarray:
    """Each item's mean similarity to its nearest neighbours, given as (items, neighbours)."""
    return nearest.astype(np.float64).mean(axis=1)


def margin(similarities: np.ndarray, *ends: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
    """Similarities over the mean hubness of their ends. Above 1 is closer than the neighbours."""
    return similarities / (sum(ends) / len(ends) + smoothing)


def mutual_margin(table: csr_array) -> np.ndarray:
    """For each cell, its margin over the best of its row times that over the best of its column.

    With one neighbour the margin is at most 1, and it is 1 just for mutual nearest neighbours.
    """
    margins = np.ones(table.nnz, np.float32)
    for items, size in zip((sparse.row_numbers(table), table.indices), table.shape, strict=True):
        best = np.zeros(size, table.dtype)
        np.maximum.at(best, items, table.data)
        margins *= margin(table.data, best[items])
    return margins
