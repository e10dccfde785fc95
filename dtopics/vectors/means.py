"""The mean word vector of a document."""

import numpy as np

from dtopics.sampler.documents import offsets


def mean_vectors(rows: np.ndarray, starts: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Average `table`'s rows over each document. One with no known word gets zeros.

    `rows` holds each token's row, or -1 if it has none, and `starts` the documents' token offsets.
    """
    from scipy.sparse import csr_array

    known = rows >= 0
    bounds = offsets(known)[starts]
    ones = np.ones(bounds[-1], table.dtype)
    counts = csr_array((ones, rows[known], bounds), shape=(len(starts) - 1, len(table)))
    return (counts @ table) / np.maximum(np.diff(bounds), 1).astype(table.dtype)[:, None]


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. Rows of zeros stay so."""
    lengths = np.linalg.norm(matrix, axis=-1, keepdims=True)
    return matrix / np.where(lengths > 0, lengths, 1)


def idf(document_counts: np.ndarray, n_documents: int) -> np.ndarray:
    """Inverse document frequency, kept above zero so that no known word is ignored."""
    return np.log((n_documents + 1) / np.maximum(document_counts, 1))
