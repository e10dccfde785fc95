"""The vectors that a measure works on, and nearest-neighbour search among them."""

from collections.abc import Mapping, Sequence

import numpy as np

from dtopics import storage
from dtopics.settings import Metric, Nearness
from dtopics.vectors.files import WordVectors, load_vectors
from dtopics.vectors.means import unit_rows

Spaces = Mapping[str, WordVectors]
#: A folder of vectors, or its languages already read.
Vectors = storage.Path | Spaces

_CELLS_AT_ONCE = 1 << 24


def open_spaces(vectors: Vectors, langs: Sequence[str], how: Nearness) -> Spaces:
    return vectors if isinstance(vectors, Mapping) else load_vectors(vectors, langs, how.max_words)


def nearest(
    queries: np.ndarray, candidates: np.ndarray, top: int, metric: Metric
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's `top` candidate rows, best first, and their cosines or distances."""
    if metric == "cosine":
        queries, candidates = unit_rows(queries), unit_rows(candidates)
    # Less half the squared length, a dot product ranks as the distance does.
    penalty = 0 if metric == "cosine" else np.einsum("ij,ij->i", candidates, candidates) / 2
    top = min(top, len(candidates))
    rows = np.empty((len(queries), top), np.int64)
    batch = max(1, _CELLS_AT_ONCE // max(1, len(candidates)))
    for start in range(0, len(queries) if top else 0, batch):
        costs = penalty - queries[start : start + batch] @ candidates.T
        best = np.sort(np.argpartition(costs, top - 1, axis=1)[:, :top], axis=1)
        order = np.argsort(np.take_along_axis(costs, best, axis=1), axis=1, kind="stable")
        rows[start : start + batch] = np.take_along_axis(best, order, axis=1)
    if metric == "cosine":
        return rows, np.einsum("qd,qkd->qk", queries, candidates[rows])
    return rows, np.linalg.norm(queries[:, None] - candidates[rows], axis=2)
