"""Least squares of every topic's share on the same columns, with clustered errors."""

from typing import NamedTuple

import numpy as np
from scipy import special

from dtopics.findings.shares import Shares
from dtopics.findings.statistics import LEAST_CLUSTERS, RISK, TINY, half_width, intraclass, members

# A column adds nothing if less than this of its length is left beside the earlier ones.
_ALIASED = 1e-7
# A single cluster's residuals are not blown up more than this leverage would.
_MOST_LEVERAGE = 0.9


class Fitted(NamedTuple):
    """For some weighted sums of θ. Arrays have a row per sum, and their last axis is the topics."""

    parts: np.ndarray  #: what each language adds to it
    variance: np.ndarray
    steps: np.ndarray  #: the most that one cluster could add, and take away, as (sums, 2, topics)
    is_testable: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return self.parts.sum(axis=1)

    @property
    def step(self) -> np.ndarray:
        """The one in the direction that each sum has."""
        return np.where(self.values > 0, self.steps[:, 0], self.steps[:, 1])

    @property
    def interval(self) -> np.ndarray:
        """The low and the high ends of the 95% intervals, as (2, sums, topics)."""
        below, above = (half_width(self.variance, self.steps[:, way]) for way in range(2))
        ends = np.array([self.values - below, self.values + above])
        return np.where(self.is_testable[:, None], ends, np.nan)


def independent(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which columns add something to those before them, and an orthonormal basis of those."""
    basis, kept = np.empty(matrix.shape[::-1]), np.zeros(matrix.shape[1], bool)
    for place, column in enumerate(matrix.T):
        earlier, rest = basis[: kept.sum()], column
        for _ in range(2):  # the second pass removes the rounding of the first
            rest = rest - (earlier @ rest) @ earlier
        if (length := np.linalg.norm(rest)) > _ALIASED * np.linalg.norm(column):
            basis[kept.sum()], kept[place] = rest / length, True
    return kept, basis[: kept.sum()]


class Regression:
    def __init__(
        self, matrix: np.ndarray, languages: np.ndarray, clusters: np.ndarray, n_languages: int
    ) -> None:
        self.kept, self._basis = independent(matrix)
        #: Each coefficient is a weighted sum of the documents' θ. An aliased column has none.
        self.weights = np.zeros(matrix.shape[::-1])
        self.weights[self.kept] = np.linalg.solve(self._basis @ matrix[:, self.kept], self._basis)
        self._languages, self._in_language = languages, members(languages, n_languages)
        self._in_cluster = members(clusters)
        self._sizes = self._in_cluster.sum(axis=1)
        # How far the fit follows a cluster's mean, and so hides it from the residuals.
        leverage = ((self._in_cluster @ self._basis.T) ** 2).sum(axis=1) / self._sizes
        self._inflation = 1 / (1 - leverage.clip(max=_MOST_LEVERAGE))

    def by_language(self, weights: np.ndarray) -> np.ndarray:
        return (self._in_language @ weights.T).T

    def estimate(self, weights: np.ndarray, theta: Shares) -> Fitted:
        """`weights` has a row per sum, such as a coefficient, and a column per document."""
        squares = (self._in_cluster @ (weights**2).T).T
        # How many equal clusters would carry a sum as its own clusters do.
        clusters = squares.sum(axis=1) ** 2 / (squares**2).sum(axis=1).clip(TINY**2)
        widening = special.stdtrit(np.maximum(clusters - 1, 1), RISK / 2) / special.ndtri(RISK / 2)
        blocks = [self._block(weights, widening, dense) for _, dense in theta.blocks()]
        parts, variance, steps = (np.concatenate(each, -1) for each in zip(*blocks, strict=True))
        has_residuals = len(self._sizes) > len(self._basis) + 1
        return Fitted(parts, variance, steps, (clusters > LEAST_CLUSTERS) & has_residuals)

    def _block(
        self, weights: np.ndarray, widening: np.ndarray, theta: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The variance is the larger of two, as in `contrasts`: a pooled one and the sandwich."""
        size, in_cluster = len(theta), self._in_cluster
        residuals = theta - self._basis.T @ (self._basis @ theta)
        counts = self._in_language.sum(axis=1).clip(1)[:, None]
        spread = self._in_language @ residuals**2 / counts * size / max(size - len(self._basis), 1)
        deviations = np.sqrt(spread).clip(TINY)[self._languages]
        likeness = intraclass(residuals / deviations, in_cluster)
        excess = in_cluster @ (theta - (self._in_language @ theta / counts)[self._languages])
        reach = _Reach(excess, self._sizes)
        parts, variance, steps = [], [], []
        for own, wider in zip(weights, widening, strict=True):
            scaled = in_cluster * own
            apart, together = own**2 @ deviations**2, ((scaled @ deviations) ** 2).sum(axis=0)
            pooled = (1 - likeness) * apart + likeness * together
            sandwich = self._inflation @ (scaled @ residuals) ** 2
            parts.append((self._in_language * own) @ theta)
            variance.append(np.maximum(pooled, sandwich * wider**2))
            steps.append(reach(scaled.sum(axis=1)))
        return np.array(parts), np.array(variance), np.array(steps)


class _Reach:
    """How much one cluster could add to a weighted sum of the clusters' means, and take from it."""

    def __init__(self, excess: np.ndarray, sizes: np.ndarray) -> None:
        """`excess` is each cluster's sum of θ, less what its languages have on average."""
        means, self._sizes = excess / sizes[:, None], sizes
        above_and_below = np.array([means.clip(0), (-means).clip(0)])
        self._most = (above_and_below * sizes[:, None]).max(axis=1)
        self._strongest = above_and_below.max(axis=1)
        self._moment_ratio = sizes @ above_and_below**6 / (sizes @ means**2).clip(TINY)

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """As (2, topics). A cluster with a negative weight adds by being below the average."""
        plus, minus = weights.clip(0), (-weights).clip(0)
        extreme = np.maximum(self._extreme(plus), self._extreme(minus)[::-1])
        # Among many clusters, the heaviest is seldom the strongest too. A step that matches the
        # sum's sixth moment is then enough.
        sixth = (plus**6).sum() * self._moment_ratio + (minus**6).sum() * self._moment_ratio[::-1]
        return np.minimum(extreme, (sixth / max((weights**2).sum(), TINY**2)) ** 0.25)

    def _extreme(self, weights: np.ndarray) -> np.ndarray:
        return np.minimum(
            (weights / self._sizes).max() * self._most, weights.max() * self._strongest
        )
