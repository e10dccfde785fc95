"""Sparse tables of positive weights, with a row per document or word."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from dtopics.sampler.documents import offsets, owners


def word_counts(words: np.ndarray, starts: np.ndarray, n_words: int) -> csr_array:
    """How often each document has each word."""
    cells, counts = np.unique(owners(starts) << 32 | words, return_counts=True)
    bounds = cells.searchsorted(np.arange(len(starts)) << 32)
    return table(counts, cells & 0xFFFFFFFF, bounds, n_words)


def table(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, width: int) -> csr_array:
    """In 8 bytes a cell."""
    parts = values.astype(np.float32), columns.astype(np.int32), starts.astype(np.int32)
    return csr_array(parts, (len(starts) - 1, width))


def row_numbers(weights: csr_array) -> np.ndarray:
    """The row of each cell."""
    return owners(weights.indptr)


def revalued(weights: csr_array, values: np.ndarray) -> csr_array:
    """The same cells with other values, less those whose value is 0."""
    kept = values != 0
    starts = offsets(kept)[weights.indptr]
    return table(values[kept], weights.indices[kept], starts, weights.shape[1])


def within(weights: csr_array, columns: np.ndarray) -> csr_array:
    """Only these columns, which must rise. SciPy would take memory for every column there is."""
    places = columns.searchsorted(weights.indices)
    kept = np.append(columns, -1)[places] == weights.indices
    return table(weights.data[kept], places[kept], offsets(kept)[weights.indptr], len(columns))


def narrowed(weights: csr_array) -> tuple[csr_array, np.ndarray]:
    """Only the columns that are in use, and their numbers, rising."""
    columns, places = np.unique(weights.indices, return_inverse=True)
    return table(weights.data, places, weights.indptr, len(columns)), columns


def widened(weights: csr_array, columns: np.ndarray, width: int) -> csr_array:
    """The reverse of `narrowed`."""
    return table(weights.data, columns[weights.indices], weights.indptr, width)


def resized(weights: csr_array, shape: tuple[int, int]) -> csr_array:
    """Cut off at, or filled up to, another shape."""
    weights = weights.copy()
    weights.resize(shape)
    return weights


def without_rows(weights: csr_array, rows: np.ndarray) -> csr_array:
    """With these rows empty."""
    return revalued(weights, weights.data * ~np.isin(row_numbers(weights), rows))


def values_at(weights: csr_array, cells: csr_array) -> np.ndarray:
    """The values of one table at the cells of another."""
    return weights[row_numbers(cells), cells.indices] if cells.nnz else np.zeros(0, np.float32)


def norms(weights: csr_array) -> np.ndarray:
    return np.sqrt(np.bincount(row_numbers(weights), weights.data**2, weights.shape[0]))


def unit(weights: csr_array, length: float = 1) -> csr_array:
    """Each row that is not empty scaled to one length."""
    return revalued(weights, weights.data * length / norms(weights)[row_numbers(weights)])


def shares(weights: csr_array) -> csr_array:
    """Each row that is not empty scaled to a sum of 1."""
    return csr_array(diags_array(1 / weights.sum(axis=1).clip(1e-9)) @ weights)


def heaviest(weights: csr_array, most: int) -> csr_array:
    """At most this many cells of each row. Of equal ones, the first stay."""
    sizes = np.diff(weights.indptr)
    if sizes.max(initial=0) <= most:
        return weights
    rows, values = row_numbers(weights), weights.data.astype(np.float32)
    # The bits of a positive float sort as it does, and whole numbers sort quickest.
    keys = rows << 32 | ~values.view(np.uint32)
    bars = np.sort(keys)[weights.indptr[:-1][rows] + np.minimum(sizes, most)[rows] - 1]
    above, tied = keys < bars, keys == bars
    room = most - np.diff(offsets(above)[weights.indptr])
    earlier = offsets(tied)
    fits = earlier[:-1] - earlier[weights.indptr[:-1]][rows] < room[rows]
    return revalued(weights, values * (above | (tied & fits)))
