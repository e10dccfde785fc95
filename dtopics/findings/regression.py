"""Least squares of every topic's share on the same columns, with clustered errors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from dtopics.findings.shares import Shares
from dtopics.findings.statistics import (
    LEAST_CLUSTERS,
    RISK,
    TINY,
    UNSEEN,
    Likeness,
    Spread,
    members,
    proxy_ratio,
)

# A column adds nothing if less than this of its length is left beside the earlier ones.
_ALIASED = 1e-7
# A single cluster's residuals are not blown up more than this leverage would.
_MOST_LEVERAGE = 0.9


class Fitted(NamedTuple):
    """For some weighted sums of θ. Arrays have a row per sum, and their last axis is the topics."""

    parts: np.ndarray  #: what each language adds to it
    above: Spread  #: of a sum that chance has raised
    below: Spread
    is_testable: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return self.parts.sum(axis=1)

    @property
    def spread(self) -> Spread:
        """The one in the direction that each sum has."""
        return Spread(*np.where(self.values > 0, self.above, self.below))

    def interval(self, risk: np.ndarray | float = RISK) -> np.ndarray:
        """The low and the high ends, as (2, sums, topics)."""
        ends = self.values - self.above.half_width(risk), self.values + self.below.half_width(risk)
        return np.where(self.is_testable[:, None], ends, np.nan)

    def surest(self) -> "Fitted":
        """For each topic, the sum with the lowest p value, turned to be positive, as one row."""
        best = self.spread.p_values(self.values).argmin(axis=0)[None]
        is_positive = np.take_along_axis(self.values, best, 0) > 0
        parts = np.take_along_axis(self.parts, best[None], 0) * np.where(is_positive, 1, -1)
        above, below = (np.take_along_axis(np.array(s), best[None], 1) for s in self[1:3])
        turned = np.where(is_positive, above, below), np.where(is_positive, below, above)
        return Fitted(
            parts, Spread(*turned[0]), Spread(*turned[1]), np.array([self.is_testable.all()])
        )

    @classmethod
    def joined(cls, pieces: Sequence["Fitted"]) -> "Fitted":
        parts, above, below, is_testable = zip(*pieces, strict=True)
        spreads = (Spread(*np.concatenate(each, axis=1)) for each in (above, below))
        return cls(np.concatenate(parts), next(spreads), next(spreads), np.concatenate(is_testable))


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
        self._likeness = Likeness(languages, clusters, n_languages)
        self._sizes = self._in_cluster.sum(axis=1)
        # How far the fit follows a cluster's mean, and so hides it from the residuals.
        leverage = ((self._in_cluster @ self._basis.T) ** 2).sum(axis=1) / self._sizes
        self._inflation = 1 / (1 - leverage.clip(max=_MOST_LEVERAGE))

    def by_language(self, weights: np.ndarray) -> np.ndarray:
        return (self._in_language @ weights.T).T

    def sets_apart(self, weights: np.ndarray) -> np.ndarray:
        """For each sum, the languages whose weights do not cancel."""
        return abs(self.by_language(weights)) > 1e-6 * abs(weights).sum(axis=1, keepdims=True)

    def estimate(self, weights: np.ndarray, theta: Shares) -> Fitted:
        """`weights` has a row per sum, such as a coefficient, and a column per document."""
        squares = (self._in_cluster @ (weights**2).T).T
        # How many equal clusters would carry a sum as its own clusters do.
        clusters = squares.sum(axis=1) ** 2 / (squares**2).sum(axis=1).clip(TINY**2)
        widening = special.stdtrit(np.maximum(clusters - 1, 1), RISK / 2) / special.ndtri(RISK / 2)
        blocks = [self._block(weights, widening, dense) for _, dense in theta.blocks()]
        parts, variance, steps = (np.concatenate(each, -1) for each in zip(*blocks, strict=True))
        has_residuals = len(self._sizes) > len(self._basis) + 1
        totals = (self._in_cluster @ weights.T).T
        variance += UNSEEN * np.outer((totals**2).mean(axis=1), theta.strength**2)
        ratios = [proxy_ratio(own[None] / self._sizes, self._sizes[None]) for own in totals]
        proxy = variance * np.array(ratios)
        above, below = (Spread(variance, steps[:, way], proxy) for way in range(2))
        return Fitted(parts, above, below, (clusters > LEAST_CLUSTERS) & has_residuals)

    def _block(
        self, weights: np.ndarray, widening: np.ndarray, theta: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The variance is the larger of two, as in `contrasts`: a pooled one and the sandwich."""
        size, in_cluster = len(theta), self._in_cluster
        residuals = theta - self._basis.T @ (self._basis @ theta)
        counts = self._in_language.sum(axis=1).clip(1)[:, None]
        spread = self._in_language @ residuals**2 / counts * size / max(size - len(self._basis), 1)
        deviations = np.sqrt(spread).clip(TINY)[self._languages]
        likeness = self._likeness(residuals / deviations)[self._languages]
        single, shared = deviations**2 * (1 - likeness), deviations * np.sqrt(likeness)
        excess = in_cluster @ (theta - (self._in_language @ theta / counts)[self._languages])
        # Of the clusters above their language's mean, and of those below it.
        most = np.array([excess.max(axis=0), -excess.min(axis=0)])
        means = excess / self._sizes[:, None]
        strongest = np.array([means.max(axis=0), -means.min(axis=0)])

        def reach(weight: np.ndarray) -> np.ndarray:
            return np.minimum((weight / self._sizes).max() * most, weight.max() * strongest)

        parts, variance, steps = [], [], []
        for own, wider in zip(weights, widening, strict=True):
            scaled = in_cluster * own
            pooled = own**2 @ single + ((scaled @ shared) ** 2).sum(axis=0)
            sandwich = self._inflation @ (scaled @ residuals) ** 2
            parts.append((self._in_language * own) @ theta)
            variance.append(np.maximum(pooled, sandwich * wider**2))
            # A cluster with a negative weight adds to the sum by being below the mean.
            total = scaled.sum(axis=1)
            steps.append(np.maximum(reach(total.clip(0)), reach((-total).clip(0))[::-1]))
        return np.array(parts), np.array(variance), np.array(steps)
