"""Counts from topics, and the documents' dense rows that a sweep works on."""

import numpy as np

from dtopics.kernels.compiling import lean
from dtopics.kernels.counts import Counts, reserve, tally, trimmed
from dtopics.kernels.layout import BLOCK_WORDS, Layout, Singles
from dtopics.kernels.simd import (
    LANES,
    aligned_empty,
    at_most_bits,
    load,
    lowest_bit,
    pointer,
    splat,
    store,
)


def count_words(layout: Layout, topics: np.ndarray, width: int) -> Counts:
    """The tokens of each word in each topic."""
    (singles, multiples, _), (alone, together) = layout, layout.split(topics)
    rows = np.concatenate([_single_words(singles), multiples.words[multiples.slots]])
    return tally(rows, np.concatenate([alone, together.repeat(np.diff(multiples.starts))]), width)


def first_words(layout: Layout) -> np.ndarray:
    """The table row of each segment's first word."""
    words, slots, _, starts, _ = layout.multiples
    return np.concatenate([_single_words(layout.singles), words[slots[starts[:-1]]]])


def _single_words(singles: Singles) -> np.ndarray:
    ends = np.cumsum(singles.batch_sizes, dtype=np.int64)[singles.block_batches[1:] - 1]
    firsts = singles.block_words[:-1].astype(np.uint32).repeat(np.diff(ends, prepend=0))
    return np.asarray(singles.words[firsts + (singles.places & BLOCK_WORDS - 1)])


def count_documents(layout: Layout, topics: np.ndarray, width: int) -> Counts:
    """Ω: the segments of each document in each topic."""
    return tally(layout.documents(), topics, width)


def mix(own: Counts, others: Counts, lambdas: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Dense float32 rows of Ω + α + λ·Ω'. A sweep builds them anew, so no rounding piles up."""
    mixes = aligned_empty(len(lambdas) * len(alpha), np.float32)
    _mix(mixes, own, others, lambdas, alpha)
    return mixes


def unmix(
    mixes: np.ndarray, others: Counts, lambdas: np.ndarray, alpha: np.ndarray, n_segments: int
) -> Counts:
    """Ω back from the rows that `mix` made and a sweep updated. It spoils them."""
    out = reserve(min(n_segments, len(mixes)))
    return trimmed(out, _unmix(mixes, out, others, lambdas, alpha))


@lean
def _mix(
    mixes: np.ndarray, own: Counts, others: Counts, lambdas: np.ndarray, alpha: np.ndarray
) -> None:
    for row in range(0, len(mixes), len(alpha)):
        for k in range(0, len(alpha), LANES):
            store(mixes, row + k, load(alpha, k))
    for at in range(len(own.cells)):
        mixes[own.cells[at]] += own.values[at]
    for at in range(len(others.cells)):
        mixes[others.cells[at]] += (
            lambdas[others.cells[at] // np.uint32(len(alpha))] * others.values[at]
        )


@lean
def _unmix(
    mixes: np.ndarray, own: Counts, others: Counts, lambdas: np.ndarray, alpha: np.ndarray
) -> int:
    for at in range(len(others.cells)):
        mixes[others.cells[at]] -= (
            lambdas[others.cells[at] // np.uint32(len(alpha))] * others.values[at]
        )
    cells, values, size = pointer(own.cells), pointer(own.values), 0
    for row in range(0, len(mixes), len(alpha)):
        for k in range(0, len(alpha), LANES):
            bits = at_most_bits(splat(0.5), load(mixes, row + k) - load(alpha, k))
            while bits:
                topic = k + lowest_bit(bits)
                bits &= bits - 1
                cells[size] = row + topic
                values[size] = np.int32(mixes[row + topic] - alpha[topic] + np.float32(0.5))
                size += 1
    return size


@lean
def log_norms(
    n_tokens: np.ndarray, n_segments: np.ndarray, side: int, lambdas: np.ndarray, alpha_sum: float
) -> float:
    """Σ over a side's tokens of log Σ_k (Ω + α + λ·Ω')[k], which turns the kernels' weights into θ.

    `n_tokens` is the side's, and `n_segments` is (sides, pairs).
    """
    summed = 0.0
    for pair in range(len(lambdas)):
        if n_tokens[pair]:
            own, others = n_segments[side, pair], -n_segments[side, pair]
            for each in range(len(n_segments)):
                others += n_segments[each, pair]
            summed += n_tokens[pair] * np.log(own - 1 + alpha_sum + lambdas[pair] * others)
    return summed
