"""How sure a mean or a difference of θ is, given which documents belong together.

Two things rule out the textbook's t interval and t test. θ is very skewed, since most documents
lack a topic and a few are full of it. And the documents of a cluster are not independent.
"""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import csr_array

#: Intervals miss with this chance, and a comparison with nothing to find has a finding.
RISK = 0.05
#: A group needs more clusters than this, counted by their weight, to show how they vary.
LEAST_CLUSTERS = 1.7
TINY = 1e-18

#: An interval allows for this many more strong documents than were seen.
UNSEEN = 0.8
# And for this many empty ones, so that two alike documents do not make it certain.
_UNSEEN_EMPTY = 0.1


def members(numbers: np.ndarray, size: int | None = None) -> csr_array:
    """The table that sums the rows which have each number."""
    shape = int(numbers.max(initial=-1)) + 1 if size is None else size, len(numbers)
    return csr_array((np.ones(len(numbers)), (numbers, np.arange(len(numbers)))), shape)


def cells_of(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the combinations of values in rising order. Also give the first row of each."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        keys = numbers * (int(column.max(initial=0)) + 1) + column
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return numbers, firsts


class Intervals:
    """For the mean θ of each group. A group's part of a cluster counts as one weighty document."""

    def __init__(self, groups: np.ndarray, clusters: np.ndarray) -> None:
        numbers, firsts = cells_of(groups, clusters)
        self._in_cell, self._group = members(numbers), groups[firsts]
        self._in_group, self._sizes = members(self._group), np.bincount(numbers)[:, None]
        self._documents = self._in_group @ self._sizes
        #: Of each group: how many equal clusters would tell as much as its own do.
        self.clusters = self._documents**2 / (self._in_group @ self._sizes**2)

    def __call__(self, theta: np.ndarray, strength: np.ndarray) -> np.ndarray:
        """The means, low ends and high ends, as (3, groups, topics).

        The ends are those of a beta distribution with the mean's own mean and variance. A group
        that happens to hold none of a topic's few strong clusters shows no sign of them. So the
        upper end allows for nearly one more, as strong as the topic's `strength`.
        """
        sums, size = self._in_cell @ theta, self.clusters
        mean = self._in_group @ sums / self._documents
        squares = self._in_group @ (sums - self._sizes * mean[self._group]) ** 2
        variance = np.maximum(squares / self._documents**2 * size, TINY)
        widening = special.stdtrit(np.maximum(size - 1, 1), RISK / 2) / special.ndtri(RISK / 2)

        def end(value: np.ndarray, weight: float, chance: float) -> np.ndarray:
            part = weight / (size + weight)
            centre = np.clip(mean + part * (value - mean), TINY, 1 - 1e-12)
            spread = (1 - part) * (variance + part * (value - mean) ** 2)
            error = spread / np.maximum(size + weight - 1, LEAST_CLUSTERS - 1)
            mass = np.clip(centre * (1 - centre) / error - 1, 0.01, 1e9)
            found = special.betaincinv(centre * mass, (1 - centre) * mass, chance)
            found = np.clip(mean + widening * (found - mean), 0, 1)
            return np.where(size > LEAST_CLUSTERS, found, np.nan)

        strong = np.maximum(strength, mean)
        low, high = end(0 * mean, _UNSEEN_EMPTY, RISK / 2), end(strong, UNSEEN, 1 - RISK / 2)
        return np.array([mean, np.minimum(low, mean), np.maximum(high, mean)])


class Likeness:
    """The correlation of two documents of one cluster."""

    def __init__(self, languages: np.ndarray, clusters: np.ndarray, n_languages: int) -> None:
        rows = [np.flatnonzero(languages == each) for each in range(n_languages)]
        self._overall, self._own = (
            members(clusters),
            [(own, members(clusters[own])) for own in rows],
        )

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """From standardised residuals, as (languages, topics).

        It is often high only in the language that a topic is at home in.
        """
        own = [_intraclass(scores[rows], in_cluster) for rows, in_cluster in self._own]
        return np.maximum(_intraclass(scores, self._overall), own)


def _intraclass(scores: np.ndarray, in_cluster: csr_array) -> np.ndarray:
    sizes = in_cluster.sum(axis=1)
    if not (couples := (sizes * (sizes - 1)).sum()):
        return np.zeros(scores.shape[1])
    # Residuals sum to 0, which takes this part from the clusters' sums.
    lost = min((sizes**2).sum() / sizes.sum() ** 2, 0.5)
    products = ((in_cluster @ scores) ** 2).sum(axis=0) / (1 - lost) - (scores**2).sum(axis=0)
    return np.clip(products / couples / (scores**2).mean(axis=0).clip(TINY), 0, 1)


class Spread(NamedTuple):
    """How some weighted sums of θ would vary by chance. The arrays have one shape."""

    variance: np.ndarray
    step: np.ndarray  #: the most that one cluster could add
    proxy: np.ndarray  #: the variance of a normal curve whose tails are nowhere lighter

    def p_values(self, difference: np.ndarray) -> np.ndarray:
        """Two-sided, by the tighter of two bounds on the tail.

        Bennett's is normal where the clusters are many, and heavier where a few strong ones could
        make the difference. The sub-Gaussian one serves where the groups are of similar sizes.
        """
        variance, step = np.maximum(self.variance, TINY), np.maximum(self.step, 1e-12)
        reach = step * abs(difference) / variance
        # For a small reach the first form is all rounding, and the second is its limit.
        exponent = np.where(reach > 1e-4, (1 + reach) * np.log1p(reach) - reach, reach**2 / 2)
        squares = 2 * variance / step**2 * exponent, difference**2 / np.maximum(self.proxy, TINY)
        return 2 * special.ndtr(-np.sqrt(np.maximum(*squares)))

    def half_width(self, risk: np.ndarray | float = RISK) -> np.ndarray:
        """The difference whose p value is `risk`."""
        low, high = -special.ndtri(risk / 2) * np.sqrt([self.variance, self.proxy])
        for _ in range(30):
            middle = (low + high) / 2
            is_beyond = self.p_values(middle) < risk
            low, high = np.where(is_beyond, low, middle), np.where(is_beyond, middle, high)
        return high


def proxy_ratio(weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each row, the sub-Gaussian variance of a weight drawn by the counts, over its variance.

    If clusters were dealt to groups at random, a sum would have that ratio too, whatever its θ. It
    is 1 for two equal groups, and grows as one of them gets small.
    """
    chances = counts / counts.sum(axis=1, keepdims=True).clip(TINY)
    scores = weights - (chances * weights).sum(axis=1, keepdims=True)
    scores = scores / np.sqrt((chances * scores**2).sum(axis=1, keepdims=True)).clip(TINY)
    slopes = np.outer([-1, 1], np.geomspace(0.003, 3, 25)).ravel()
    ratios = [2 * special.logsumexp(t * scores, axis=1, b=chances) / t**2 for t in slopes]
    return np.maximum(np.max(ratios, axis=0), 1)


def holm(p: np.ndarray) -> np.ndarray:
    """Each p, adjusted for all of these tests."""
    order, adjusted = np.argsort(p, axis=None), np.empty(p.size)
    adjusted[order] = np.maximum.accumulate(p.ravel()[order] * np.arange(p.size, 0, -1))
    return adjusted.clip(max=1).reshape(p.shape)
