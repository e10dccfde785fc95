"""Sparse counts, and their sums."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Tally(NamedTuple):
    keys: NDArray[np.int64]  #: distinct and rising
    counts: NDArray[np.int64]  #: one number, or one row of numbers, per key

    def where(self, chosen: NDArray[Any]) -> "Tally":
        return Tally(self.keys[chosen], self.counts[chosen])


def count_couples(high: NDArray[np.int32], low: NDArray[np.int32]) -> Tally:
    """How often each couple of numbers occurs, under the key `high << 32 | low`."""
    shift = int(low.max(initial=0)).bit_length()
    # Narrow keys sort twice as fast.
    narrow = int(high.max(initial=0)).bit_length() + shift < 32
    packed: NDArray[np.signedinteger] = high.astype(np.int32 if narrow else np.int64)
    packed <<= shift
    packed |= low
    distinct, counts = np.unique(packed, return_counts=True)
    keys = distinct.astype(np.int64)
    return Tally(keys >> shift << 32 | keys & ((1 << shift) - 1), counts)


def add_tallies(tallies: Sequence[dict[str, Tally]]) -> dict[str, Tally]:
    """The sum of each language's tallies."""
    sums = {}
    for lang in tallies[0]:
        keys = np.concatenate([tally[lang].keys for tally in tallies])
        counts = np.concatenate([tally[lang].counts for tally in tallies])
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        sums[lang] = Tally(keys[order[firsts]], np.add.reduceat(counts[order], firsts))
    return sums
