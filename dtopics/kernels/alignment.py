"""IBM model 2 with a diagonal prior, in both directions at once.

The directions are trained to agree: a link counts as the product of its two posteriors. They
therefore share one table of counts, and one look-up serves both.
"""

from typing import NamedTuple

import numpy as np

from dtopics.kernels.compiling import cached
from dtopics.kernels.links import UNLINKED, SentencePairs
from dtopics.kernels.simd import prefetch

#: The work on a pair is quadratic, so pairs with a longer side are left out.
MAX_WORDS = 200
#: How steeply the prior falls away from the diagonal.
TENSION = 4.0
#: The prior probability that a word translates nothing.
NULL_SHARE = 0.2
#: Weaker links are not counted, which keeps the table small.
MIN_WEIGHT = 1e-3
#: The least mean of the two posteriors that makes a link.
THRESHOLD = 0.35
#: Added to a word's total, so that a rare word does not explain its whole sentence.
SMOOTHING = 0.5

SLOT = np.dtype([("key", np.int64), ("count", np.float64)])
EMPTY = -1


class TranslationTable(NamedTuple):
    """Expected link counts."""

    slots: np.ndarray  # SLOT[a power of two]: an open-addressing table keyed by word pair
    totals: np.ndarray  # float64[words]: each word's count over all its links
    shares: np.ndarray  # float64[words]: each word's share of its language's tokens
    pseudocount: float  # added to every count, also of word pairs that are not in the table


@cached(nogil=True, inline="always")
def _first_slot(slots: np.ndarray, key: int) -> int:
    return ((key * 0x2545F4914F6CDD1D) >> 32) & (len(slots) - 1)


@cached(nogil=True, inline="always")
def _find(slots: np.ndarray, key: int) -> int:
    slot = _first_slot(slots, key)
    while slots[slot].key != key and slots[slot].key != EMPTY:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@cached(nogil=True)
def add_counts(slots: np.ndarray, keys: np.ndarray, weights: np.ndarray) -> int:
    """Add to the table, which must have a free slot left after; return how many keys were new."""
    new = 0
    for item in range(len(keys)):
        prefetch(slots, _first_slot(slots, keys[min(item + 16, len(keys) - 1)]))
        slot = _find(slots, keys[item])
        new += slots[slot].key == EMPTY
        slots[slot].key = keys[item]
        slots[slot].count += weights[item]
    return new


@cached(nogil=True, fastmath=True, error_model="numpy")
def link_posteriors(
    table: TranslationTable, a: np.ndarray, b: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """P(a[i] translates b[j]) and P(b[j] translates a[i]), each of shape (len(a), len(b))."""
    # exp(-t·|x - y|) is the lesser of a ratio and its inverse, which saves an exp per cell.
    rise_b = np.exp(TENSION * (np.arange(len(b)) + 0.5) / len(b))
    fall_b = 1.0 / rise_b
    scale_b = 1.0 / (table.totals[b] + SMOOTHING)
    of_a, of_b = np.empty((len(a), len(b))), np.empty((len(a), len(b)))
    prior_b, sum_b = np.zeros(len(b)), np.zeros(len(b))
    odds = NULL_SHARE / (1.0 - NULL_SHARE)
    slots = table.slots
    for i in range(len(a)):
        ahead = np.int64(a[min(i + 1, len(a) - 1)]) << 32
        for j in range(len(b)):
            prefetch(slots, _first_slot(slots, ahead | b[j]))
            of_a[i, j] = slots[_find(slots, np.int64(a[i]) << 32 | b[j])].count + table.pseudocount
        rise = np.exp(TENSION * (i + 0.5) / len(a))
        fall, scale = 1.0 / rise, 1.0 / (table.totals[a[i]] + SMOOTHING)
        prior_a = sum_a = 0.0
        for j in range(len(b)):
            prior = min(rise * fall_b[j], fall * rise_b[j])
            of_b[i, j] = prior * of_a[i, j] * scale
            of_a[i, j] *= prior * scale_b[j]
            prior_a += prior
            prior_b[j] += prior
            sum_a += of_a[i, j]
            sum_b[j] += of_b[i, j]
        norm = 1.0 / (sum_a + odds * prior_a * table.shares[a[i]])
        for j in range(len(b)):
            of_a[i, j] *= norm
    norm_b = 1.0 / (sum_b + odds * prior_b * table.shares[b])
    for i in range(len(a)):
        for j in range(len(b)):
            of_b[i, j] *= norm_b[j]
    return of_a, of_b


@cached(nogil=True)
def alignable(starts: np.ndarray) -> np.ndarray:
    """Whether each pair has words on both sides, and not too many."""
    sizes = starts[1:] - starts[:-1]
    fits = (sizes > 0) & (sizes <= MAX_WORDS)
    return fits[::2] & fits[1::2]


@cached(nogil=True)
def expected_counts(table: TranslationTable, block: SentencePairs) -> tuple[np.ndarray, np.ndarray]:
    """The E step: keys of word pairs and their weights, to be given to `add_counts`."""
    starts = block.starts
    pairs = np.flatnonzero(alignable(starts))
    sizes = starts[1:] - starts[:-1]
    cells = (sizes[2 * pairs] * sizes[2 * pairs + 1]).sum()
    keys, weights = np.empty(cells, np.int64), np.empty(cells)
    found = 0
    for pair in pairs:
        a = block.words[starts[2 * pair] : starts[2 * pair + 1]]
        b = block.words[starts[2 * pair + 1] : starts[2 * pair + 2]]
        of_a, of_b = link_posteriors(table, a, b)
        for i in range(len(a)):
            for j in range(len(b)):
                keys[found] = np.int64(a[i]) << 32 | b[j]
                weights[found] = of_a[i, j] * of_b[i, j]
                found += weights[found] >= MIN_WEIGHT
    return keys[:found].copy(), weights[:found].copy()


@cached(nogil=True)
def likeliest_links(table: TranslationTable, block: SentencePairs) -> np.ndarray:
    """Each word's likeliest link by both directions, or the block's own in a pair left out."""
    starts, links = block.starts, block.links.copy()
    for pair in np.flatnonzero(alignable(starts)):
        first, middle, end = starts[2 * pair], starts[2 * pair + 1], starts[2 * pair + 2]
        of_a, of_b = link_posteriors(table, block.words[first:middle], block.words[middle:end])
        links[first:end] = UNLINKED
        best = np.full(end - first, 2 * THRESHOLD)
        for i in range(middle - first):
            for j in range(end - middle):
                both = of_a[i, j] + of_b[i, j]
                if both > best[i]:
                    best[i], links[first + i] = both, j
                if both > best[middle - first + j]:
                    best[middle - first + j], links[middle + j] = both, i
    return links
