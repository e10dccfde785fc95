"""Codes: one more side of each pair, in a language that all pairs share.

Pairs on one subject have the same codes whatever their languages, so sampling them as any other
side draws the languages' topics together. A finished model has none of their counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtopics.sampler.documents import Documents, offsets, owners

#: Their prior, which is never optimised. From 0.01 to 0.5 it makes no difference.
BETA = 0.1


class Codes(NamedTuple):
    nearest: np.ndarray  #: int16 (pairs, codes): each pair's, with -1 after its last
    size: int  #: how many different ones there are

    def of_pairs(self, start: int, stop: int) -> "Codes":
        return Codes(self.nearest[start:stop], self.size)

    def lengths(self, sides: np.ndarray) -> np.ndarray:
        """A pair's codes repeat to the length of its longest side, given as (sides, pairs).

        With fewer, each language would take topics for a use of its own again.
        """
        distinct = (self.nearest >= 0).sum(axis=1)
        return np.where(distinct > 0, np.maximum(sides.max(axis=0), distinct), 0)

    def uses(self, sides: np.ndarray) -> np.ndarray:
        """About how many tokens each code has."""
        each = self.lengths(sides) / (self.nearest >= 0).sum(axis=1).clip(1)
        uses = sum(np.bincount(column + 1, each, self.size + 1) for column in self.nearest.T)
        return np.ceil(uses).astype(np.int64)[1:]

    def side(self, sides: Sequence[Documents]) -> Documents:
        starts = offsets(self.lengths(np.array([np.diff(side.starts) for side in sides])))
        pairs, distinct = owners(starts), (self.nearest >= 0).sum(axis=1)
        places = (np.arange(len(pairs)) - starts[pairs]) % distinct[pairs]
        return Documents(self.nearest[pairs, places].astype(np.int32), starts, starts).by_token()
