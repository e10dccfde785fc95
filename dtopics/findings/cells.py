"""How the difference between a group and the rest would vary by chance.

A cell is the documents of one group, cluster and language. Tables are (groups, languages) or
(groups, languages, topics), unless they have a row per cell.
"""

from typing import NamedTuple

import numpy as np

from dtopics.findings.statistics import TINY, Likeness, Spread, cells_of, members, proxy_ratio


class Weights(NamedTuple):
    """What a single document counts for in each group's difference."""

    plus: np.ndarray  #: one of the group's own
    minus: np.ndarray  #: one of the rest


class Cells:
    def __init__(self, groups: np.ndarray, languages: np.ndarray, clusters: np.ndarray) -> None:
        """All three number the documents from 0, with no gaps."""
        self.shape = n_groups, n_languages = int(groups.max()) + 1, int(languages.max()) + 1
        self.n_clusters = int(clusters.max()) + 1
        self._languages, self._in_language = languages, members(languages)
        self._likeness = Likeness(languages, clusters, n_languages)
        numbers, firsts = cells_of(groups, clusters, languages)
        self._in_cell, self._sizes = members(numbers), np.bincount(numbers)[:, None]
        self._group, self._language = groups[firsts], languages[firsts]
        self._cluster = clusters[firsts]
        self._in_block = members(self._group * n_languages + self._language, n_groups * n_languages)
        self._by_cluster = members(
            self._cluster * n_languages + self._language, self.n_clusters * n_languages
        )
        # A part is a group's cells of one cluster.
        parts, firsts = cells_of(self._group, self._cluster)
        self._in_part, self._parts_in_group = members(parts), members(self._group[firsts])
        #: The documents of each group, and of the rest.
        self.own = self._sum(self._sizes)[..., 0]
        self.rest = self.own.sum(axis=0) - self.own

    @property
    def rest_clusters(self) -> np.ndarray:
        """How many equal clusters would tell as much as those of the rest do."""
        squares = self._sum(self._sizes**2)[..., 0]
        return self.rest**2 / (squares.sum(axis=0) - squares).clip(1)

    def own_clusters(self, is_used: np.ndarray) -> np.ndarray:
        """The same for each group's own, over the languages that it uses."""
        sizes = self._in_part @ (self._sizes[:, 0] * is_used[self._group, self._language])
        return (self._parts_in_group @ sizes) ** 2 / (self._parts_in_group @ sizes**2).clip(1)

    def totals(self, theta: np.ndarray) -> np.ndarray:
        return self._sum(self._in_cell @ theta)

    def spread(self, theta: np.ndarray, weights: Weights, is_higher: np.ndarray) -> Spread:
        """Of differences that have the directions `is_higher`, as (groups, topics)."""
        sums = self._in_cell @ theta
        mean = self._sum(sums).sum(axis=0) / self.own.sum(axis=0)[:, None]
        variance = np.maximum(
            self._pooled_variance(theta - mean[self._languages], weights),
            self._own_variance(sums, mean, weights),
        )
        excess = sums - self._sizes * mean[self._language]
        step = np.where(is_higher, self._step(excess, weights), self._step(-excess, weights))
        values = np.hstack([weights.plus[..., 0], -weights.minus.mean(axis=2)])
        ratio = proxy_ratio(values, np.hstack([self.own, self.rest]) * (values != 0))
        return Spread(variance, step, variance * ratio[:, None])

    def _pooled_variance(self, residuals: np.ndarray, weights: Weights) -> np.ndarray:
        """That of clusters which all vary alike, as they would with no difference."""
        degrees = (self.own.sum(axis=0)[:, None] - 1).clip(1)
        deviation = np.sqrt(self._in_language @ residuals**2 / degrees).clip(TINY)
        likeness = self._likeness(residuals / deviation[self._languages])
        squares = self.own[..., None] * weights.plus**2 + self.rest[..., None] * weights.minus**2
        apart = (squares * deviation**2 * (1 - likeness)).sum(axis=1)
        shared = (deviation * np.sqrt(likeness))[self._language]
        return apart + self._squares(self._sizes * shared, weights)

    def _own_variance(self, sums: np.ndarray, mean: np.ndarray, weights: Weights) -> np.ndarray:
        """A group may vary more than the others, and more than its higher share explains."""
        means, own = self._sum(sums) / self.own[..., None].clip(1), (self._group, self._language)
        explained = np.sqrt(np.minimum(1, mean / means.clip(TINY)))
        return self._squares((sums - self._sizes * means[own]) * explained[own], weights)

    def _step(self, excess: np.ndarray, weights: Weights) -> np.ndarray:
        """The most that a cluster could add: a high one of the group, or a low one of the rest."""
        largest = np.zeros(self.shape)
        np.maximum.at(largest, (self._group, self._language), self._sizes[:, 0])
        return np.maximum(
            self._reach(excess, weights.plus, largest[..., None]),
            self._reach(-excess, weights.minus, largest.max(axis=0)[:, None]),
        )

    def _reach(self, excess: np.ndarray, weights: np.ndarray, largest: np.ndarray) -> np.ndarray:
        """The weighted excess of a cell as large as `largest`, and as strong as any other."""
        own = [self._language == each for each in range(self.shape[1])]
        most = np.array([excess[rows].max(axis=0) for rows in own])
        strongest = np.array([(excess[rows] / self._sizes[rows]).max(axis=0) for rows in own])
        by_language = weights * np.minimum(most, largest * strongest)
        spans_languages = len(self._sizes) > self._in_part.shape[0]
        return by_language.sum(axis=1) if spans_languages else by_language.max(axis=1)

    def _squares(self, by_cell: np.ndarray, weights: Weights) -> np.ndarray:
        """For each group, the sum over clusters of the square of their weighted sum.

        Its own cells weigh `plus` and all others `-minus`. That is `plus + minus` for its own less
        `minus` for all, which takes one pass over the cells however many groups there are.
        """
        plus, minus = weights
        whole = (self._by_cluster @ by_cell).reshape(self.n_clusters, self.shape[1], -1)
        own = (plus + minus)[self._group, self._language] * by_cell
        beside = sum(
            minus[self._group, each] * whole[self._cluster, each] for each in range(self.shape[1])
        )
        by_part = (self._in_part @ own) ** 2 - 2 * (self._in_part @ (own * beside))
        products = np.einsum("clk,cmk->lmk", whole, whole)
        return self._parts_in_group @ by_part + np.einsum("glk,lmk,gmk->gk", minus, products, minus)

    def _sum(self, by_cell: np.ndarray) -> np.ndarray:
        return (self._in_block @ by_cell).reshape(*self.shape, -1)
