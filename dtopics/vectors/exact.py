"""Vectors of whole numbers, whose sums and products are the same on every machine.

Rows of length `LENGTH` have products under 2²⁴, which float32 adds exactly in any order. So BLAS
may be used, with any number of threads, and no bit of a model depends on it.
"""

import numpy as np
from scipy.sparse import csr_array

from dtopics.kernels.best import Best, offer_tile

LENGTH = 2000

# Up to this size, float64 sums the squares of a row's numbers exactly.
_MOST_EXACT = 2**20
_TILE_ROWS, _TILE_COLUMNS = 512, 2048


def quantised(vectors: np.ndarray) -> np.ndarray:
    """Rows of whole numbers brought to `LENGTH`, as float32. A row of zeros stays so."""
    rows = vectors.astype(np.float64, copy=False)
    if max(rows.max(initial=0), -rows.min(initial=0)) > _MOST_EXACT:
        rows = np.rint(rows / np.maximum(abs(rows).max(axis=1, keepdims=True) / _MOST_EXACT, 1))
    scales = LENGTH / np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1)
    scaled = np.multiply(rows, scales[:, None], out=np.empty(rows.shape, np.float32))
    return np.rint(scaled, out=scaled)


def sums(weights: csr_array, vectors: np.ndarray) -> np.ndarray:
    """The product with a table of whole weights, as float64."""
    return weights.astype(np.float64, copy=False) @ vectors.astype(np.float64)


def chosen(ids: np.ndarray, width: int) -> csr_array:
    """A table with a 1 at each row's `ids`, other than -1."""
    is_there = ids >= 0
    starts = np.append(0, is_there.sum(axis=1).cumsum())
    return csr_array((np.ones(starts[-1]), ids[is_there], starts), (len(ids), width))


def nearest(ours: np.ndarray, theirs: np.ndarray, n: int, back: int = 1) -> tuple[Best, Best]:
    """For each of our rows its `n` nearest of theirs, and for each of theirs `back` of ours."""
    found = Best.none(len(ours), n), Best.none(len(theirs), back)
    for top in range(0, len(ours), _TILE_ROWS):
        for left in range(0, len(theirs), _TILE_COLUMNS):
            tile = ours[top : top + _TILE_ROWS] @ theirs[left : left + _TILE_COLUMNS].T
            offer_tile(tile, top, left, *found)
    return found


def neighbours(vectors: np.ndarray, n: int) -> Best:
    """`nearest` among the rows themselves, in half the time. A row is one of its own."""
    found = Best.none(len(vectors), n)
    for top in range(0, len(vectors), _TILE_ROWS):
        for left in range(top, len(vectors), _TILE_COLUMNS):
            tile = vectors[top : top + _TILE_ROWS] @ vectors[left : left + _TILE_COLUMNS].T
            offer_tile(tile, top, left, found, found)
    return found
