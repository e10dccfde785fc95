"""Groups' mean θ, how sure each is, and whether they differ, from sums that one pass gives.

Two things rule out the textbook's t interval and t test. θ is very skewed, since most documents
lack a topic and a few are full of it. And the sides of a pair are not independent.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

#: Intervals miss with this chance, and a comparison with nothing to find has a finding.
RISK = 0.05

_UNSEEN = 0.5
_TINY = 1e-18


class Sums:
    """For each group, sums over its documents. Groups are compared within their *stratum*."""

    def __init__(self, strata: np.ndarray, n_topics: int) -> None:
        self.strata = strata
        # A document counts 1, its pair's documents in its group, their inverse, and the same for
        # its stratum. Then come θ, θ², and the square of its distance from its pair's mean.
        self._totals = np.zeros((len(strata), 5 + 3 * n_topics))
        self.documents, self.mates, self.pairs, self.kin, self.families = self._totals.T[
            :5, :, None
        ]
        self.first, self.second, self.within = np.split(self._totals[:, 5:], 3, axis=1)
        self.highest, self.lowest = np.zeros_like(self.first), np.ones_like(self.first)

    def add(self, theta: np.ndarray, groups: np.ndarray) -> None:
        """θ as (sides, pairs, topics), and each document's group, or -1 to leave it out."""
        strata = np.where(groups < 0, -1, self.strata[groups])
        related = (strata[:, None] == strata).astype(float)
        mates, kin = (groups[:, None] == groups).sum(axis=1), related.sum(axis=1)
        means = related.transpose(2, 0, 1) @ theta.transpose(1, 0, 2) / kin.T[:, :, None]
        order = np.argsort(groups, axis=None, kind="stable")[(groups < 0).sum() :]
        if not len(order):
            return
        places = np.unravel_index(order, groups.shape)
        rows, starts = np.unique(groups[places], return_index=True)
        values, mates, kin = theta[places], mates[places], kin[places]
        counts = np.column_stack([np.ones(len(order)), mates, 1 / mates, kin, 1 / kin])
        terms = counts, values, values**2, (values - means[places[::-1]]) ** 2
        every = np.arange(len(order))
        members = sparse.csr_array((np.ones(len(order)), every, np.append(starts, len(order))))
        self._totals[rows] += np.hstack([members @ each for each in terms])
        self.highest[rows] = np.maximum(self.highest[rows], np.maximum.reduceat(values, starts))
        self.lowest[rows] = np.minimum(self.lowest[rows], np.minimum.reduceat(values, starts))

    def of_stratum(self, values: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
        """For each group, its stratum's sum of the groups' `values`."""
        order = np.argsort(self.strata, kind="stable")
        starts = np.unique(self.strata[order], return_index=True)[1]
        return how.reduceat(values[order], starts)[self.strata]

    @property
    def shares(self) -> np.ndarray:
        return self.first / self.documents

    @property
    def has_spread(self) -> np.ndarray:
        """One document, or one pair, says nothing of how documents vary."""
        return self.pairs[:, 0] > 1.5


def intervals(sums: Sums) -> tuple[np.ndarray, np.ndarray]:
    """The ends, as (groups, topics), of a beta distribution with the mean's own mean and variance.

    A group that happens to hold none of a topic's few strong documents shows no sign of them. So
    the upper end allows for half of one more, as strong as they are in the whole corpus.
    """
    mean = sums.shares
    variance = np.maximum(sums.second / sums.documents - mean**2, _TINY)
    within = sums.within / np.maximum(sums.documents - sums.families, _TINY)
    likeness = np.clip(1 - within / variance, 0, 1)
    size = sums.documents / (1 + (sums.mates / sums.documents - 1) * likeness)
    freedom = np.maximum(sums.pairs - 1, 1)
    widening = special.stdtrit(freedom, RISK / 2) / special.ndtri(RISK / 2)

    def end(value: np.ndarray, weight: float, chance: float) -> np.ndarray:
        part = weight / (size + weight)
        centre = np.clip(mean + part * (value - mean), _TINY, 1 - 1e-12)
        spread = (1 - part) * (variance + part * (value - mean) ** 2)
        error = spread / np.maximum(size + weight - 1, 1)
        mass = np.clip(centre * (1 - centre) / error - 1, 0.01, 1e9)
        found = special.betaincinv(centre * mass, (1 - centre) * mass, chance)
        found = np.clip(mean + widening * (found - mean), 0, 1)
        return np.where(sums.has_spread[:, None], found, np.nan)

    strong = np.maximum(sums.second.sum(axis=0) / sums.first.sum(axis=0), mean)
    low, high = end(mean, 0, RISK / 2), end(strong, _UNSEEN, 1 - RISK / 2)
    return np.minimum(low, mean), np.maximum(high, mean)


class Contrasts(NamedTuple):
    """Each group against the rest of its stratum. Arrays are (groups, topics)."""

    groups: np.ndarray  #: those that can be tested. Of a stratum of two, only the first
    others: np.ndarray  #: the rest's share
    p: np.ndarray
    adjusted: np.ndarray  #: by Holm's method, over all of them


def contrasts(sums: Sums) -> Contrasts:
    """Test that a group's documents are like the rest, by the difference of their means.

    The tail is that of Bennett's inequality, which is the normal one where documents are many, and
    heavier where a few strong ones could make the difference.
    """
    total, n = sums.of_stratum, sums.documents
    everyone = total(n)
    rest, mean = np.maximum(everyone - n, 1), total(sums.first) / everyone
    others = (total(sums.first) - sums.first) / rest
    variance = (total(sums.second) - everyone * mean**2) / np.maximum(everyone - 1, 1)
    variance = np.maximum(variance, _TINY)
    freedom = everyone - total(sums.families)
    within = np.minimum(total(sums.within) / np.maximum(freedom, _TINY), variance)

    # The difference weighs each document. What varies within pairs counts by the squares of those
    # weights, and what a pair shares, by the square of their sum over the pair.
    alone = 1 / n + 1 / rest
    together = alone**2 * sums.mates - 2 * alone * sums.kin / rest + total(sums.kin) / rest**2
    error = within * alone + (variance - within) * together
    sides = (sums.second, sums.shares, n), (total(sums.second) - sums.second, others, rest)
    # A group may vary more than the rest does, and more than its higher share explains.
    own = sum(
        (s / size - m**2) * np.minimum(1, mean / m.clip(_TINY)) / size for s, m, size in sides
    )
    error = np.maximum(error * np.maximum(1, own / (variance * alone)), _TINY)

    difference = sums.shares - others
    above = total(sums.highest, np.maximum) - mean
    below = mean - total(sums.lowest, np.minimum)
    ours, theirs = np.where(difference > 0, [above, below], [below, above])
    weights = sums.mates / n**2, (total(sums.mates) - sums.mates) / rest**2
    step = np.maximum(ours * weights[0], theirs * weights[1]).clip(1e-12)
    reach = step * abs(difference) / error
    squared = 2 * error / step**2 * ((1 + reach) * np.log1p(reach) - reach)
    p = 2 * special.ndtr(-np.sqrt(squared.clip(0)))

    is_second = np.ones(len(n), bool)
    is_second[np.unique(sums.strata, return_index=True)[1]] = False
    is_second &= np.bincount(sums.strata)[sums.strata] == 2
    tested = sums.has_spread & ((total(sums.pairs) - sums.pairs)[:, 0] > 1.5) & ~is_second
    return Contrasts(np.flatnonzero(tested), others[tested], p[tested], holm(p[tested]))


def holm(p: np.ndarray) -> np.ndarray:
    """Each p, adjusted for all of these tests."""
    order, adjusted = np.argsort(p, axis=None), np.empty(p.size)
    adjusted[order] = np.maximum.accumulate(p.ravel()[order] * np.arange(p.size, 0, -1))
    return adjusted.clip(max=1).reshape(p.shape)
