"""What a collapsed Gibbs sweep over one language's side of a partition takes and gives.

A segment of N tokens, with its own counts taken out, draws topic k with weight

    (Ω[k] + α[k] + λ·Ω'[k]) · Π_w rise(Ψ[w,k] + β, n_w) / rise(Ψ[k] + V·β, N)

In the kernels the first factor is a document's row of `mixes`, Ψ[w,k] + β is a word's row of
`rows`, and Ψ[k] is `totals`. Rows are float32 and serve only as weights: changes are counted apart,
in integers.
"""

from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import inner
from dtopics.kernels.counts import Counts
from dtopics.kernels.simd import pointer


class View(NamedTuple):
    """What a partition knows of one language in a round."""

    topic_word: Counts  # the round's snapshot
    starts: np.ndarray  # int64: its `row_starts`
    own: Counts  # this partition's changes since the snapshot
    totals: np.ndarray  # int32[width], with those changes. A sweep updates it
    alpha: np.ndarray  # float32[width], zero in the padding
    beta: float
    beta_sum: float  # V·β
    n_topics: int


class Outcome(NamedTuple):
    changes: Counts
    log_weight: float  # Σ over tokens of log Σ_k (Ω + α + λ·Ω')[k]·φ[k,w]
    moved: int


@inner
def expand(rows: Any, words: Any, n_words: int, view: View, marks: Any) -> None:
    """Add Ψ of these words to dense rows 0, 1, ... of β, and set any `marks` of those cells."""
    width, beta, starts = len(view.totals), np.float32(view.beta), pointer(view.starts)
    cells, values = pointer(view.topic_word.cells), pointer(view.topic_word.values)
    for slot in range(n_words):
        shift = (slot - words[slot]) * width
        for at in range(starts[words[slot]], starts[words[slot] + 1]):
            cell = np.int64(cells[at]) + shift
            rows[cell] = np.float32(values[at]) + beta
            if marks is not None:
                marks[cell >> 6] |= 1 << (cell & 63)
    cells, values, size = pointer(view.own.cells), pointer(view.own.values), len(view.own.cells)
    at, end = 0, size
    while at < end:
        middle = (at + end) >> 1
        at, end = (middle + 1, end) if cells[middle] < words[0] * width else (at, middle)
    for slot in range(n_words if at < size else 0):
        start = words[slot] * width
        while at < size and cells[at] < start + width:
            if cells[at] >= start:
                cell = slot * width + np.int64(cells[at]) - start
                rows[cell] = max(np.rint(rows[cell] - beta) + values[at], 0) + beta
                if marks is not None:
                    marks[cell >> 6] |= 1 << (cell & 63)
            at += 1
