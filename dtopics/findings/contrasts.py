"""Each group of documents against the rest, within languages wherever they share one.

A language has its own words for each topic, and so its own artefacts. They cancel when a group's
documents in a language are compared with the other documents in that language.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dtopics.findings.documents import Observed
from dtopics.findings.shares import Shares
from dtopics.findings.statistics import (
    LEAST_CLUSTERS,
    TINY,
    Intervals,
    Likeness,
    Spread,
    cells_of,
    members,
    proxy_ratio,
)
from dtopics.findings.verdicts import Artefacts, Estimates
from dtopics.model.fitted import FittedModel

_LEAST_OTHERS = 10
_FEW_CLUSTERS = 10


class Contrasts(NamedTuple):
    """Arrays have a row per listed group, and their last axis is the topics."""

    groups: np.ndarray
    documents: np.ndarray  #: the group's that took part
    shares: np.ndarray  #: of those, with the ends of their intervals, as (3, groups, topics)
    others: np.ndarray
    against: pa.Array  #: the languages of the others, for each group and topic
    estimates: Estimates


def against_the_rest(
    documents: Observed,
    groups: np.ndarray,
    strata: np.ndarray,
    clusters: np.ndarray,
    model: FittedModel,
) -> Contrasts:
    """Each group against the others of its stratum. Two groups make one test, of the first.

    `groups` and `clusters` are of each document, and `strata` of each group.
    """
    artefacts, found = Artefacts.of(model), []
    for rows in pd.Series(groups).groupby(strata[groups]).indices.values():
        own, numbers = np.unique(groups[rows], return_inverse=True)
        present, languages = np.unique(documents.languages[rows], return_inverse=True)
        design = Design(numbers, languages, cells_of(clusters[rows])[0])
        theta = documents.theta if len(rows) == len(documents) else documents.theta.take(rows)
        sizes, shares, others, weights, parts, *spread = design.contrast(
            theta, artefacts.among(present)
        )
        widen = np.eye(len(model.langs))[:, present]
        compares = design.stands_alone & design.is_testable
        described = own, sizes, shares.swapaxes(0, 1), others, widen @ weights > 0
        is_thin = design.has_few_clusters & (shares[1] <= others) & (others <= shares[2])
        estimated = widen @ parts, design.is_testable, compares, is_thin, *spread
        # Of two, the second is listed only if it alone can be compared within a language.
        listed = [int(compares[0] > compares[1])] if len(own) == 2 else slice(None)
        found.append([each[listed] for each in (*described, *estimated)])
    own, sizes, shares, others, against, parts, is_testable, compares, is_thin, *spread = map(
        np.concatenate, zip(*found, strict=True)
    )
    names = _name_languages(against.swapaxes(1, 2).reshape(-1, len(model.langs)), model.langs)
    estimates = Estimates(parts, Spread(*spread), is_testable, compares, is_thin=is_thin)
    return Contrasts(own, sizes, shares.swapaxes(0, 1), others, names, estimates)


def _name_languages(marks: np.ndarray, langs: list[str]) -> pa.Array:
    numbers, firsts = cells_of(*marks.T)
    return pa.array(
        [",".join(np.compress(marks[row], langs)) or None for row in firsts], pa.string()
    ).take(numbers)


class Design:
    """Who is compared with whom. Tables are (groups, languages) unless they say otherwise."""

    def __init__(self, groups: np.ndarray, languages: np.ndarray, clusters: np.ndarray) -> None:
        """All three number the documents from 0, with no gaps."""
        self.shape = n_groups, n_languages = int(groups.max()) + 1, int(languages.max()) + 1
        self._languages, self._likeness = languages, Likeness(languages, clusters, n_languages)
        self._in_language = members(languages)
        # A cell is the documents of one group, cluster and language.
        numbers, firsts = cells_of(groups, clusters, languages)
        self._in_cell, self._sizes = members(numbers), np.bincount(numbers)[:, None]
        self._group, self._cluster, self._language = (
            groups[firsts],
            clusters[firsts],
            languages[firsts],
        )
        self._in_block = members(self._group * n_languages + self._language, n_groups * n_languages)
        parts, firsts = cells_of(self._group, self._cluster)
        self._in_part, self._parts_in_group = members(parts), members(self._group[firsts])
        self._n_clusters = int(clusters.max()) + 1
        self._by_cluster = members(
            self._cluster * n_languages + self._language, self._n_clusters * n_languages
        )
        self._own, squares = (self._sum(each)[..., 0] for each in (self._sizes, self._sizes**2))
        self._rest = self._own.sum(axis=0) - self._own
        self._largest = np.zeros(self.shape)
        np.maximum.at(self._largest, (self._group, self._language), self._sizes[:, 0])
        rest_clusters = self._rest**2 / (squares.sum(axis=0) - squares).clip(1)
        self._has_rest = rest_clusters > LEAST_CLUSTERS
        alone = self._own * (self._rest == 0)
        #: Groups with most of their documents in languages that no other group has.
        self.stands_alone = 2 * alone.sum(axis=1) > self._own.sum(axis=1)
        self._main = np.where(self.stands_alone[:, None], alone, self._own).argmax(axis=1)
        # One large cluster of others serves in a language, if other languages add theirs.
        has_others = self._has_rest | (self._rest >= _LEAST_OTHERS)
        is_main = np.eye(n_languages, dtype=bool)[self._main]
        used = np.where(self.stands_alone[:, None], is_main, has_others) * self._own
        thinness = (_normalised(used) ** 2 / rest_clusters.clip(1)).sum(axis=1)
        self.is_testable = (self._effective_clusters(used) > LEAST_CLUSTERS) & np.where(
            self.stands_alone,
            (self._has_rest & ~is_main).any(axis=1),
            thinness < 1 / LEAST_CLUSTERS,
        )
        self._used = np.where(self.is_testable[:, None], used, self._own)
        self._takes_part = np.flatnonzero(self._used[groups, languages])
        self._intervals = Intervals(groups[self._takes_part], clusters[self._takes_part])
        self.has_few_clusters = self._intervals.clusters < _FEW_CLUSTERS

    def contrast(self, theta: Shares, artefacts: Artefacts) -> list[np.ndarray]:
        """The documents that take part, their shares with intervals, the others' shares, the weight
        of each language in those, and the parts and the `Spread` of the differences."""
        ours, blocks = _normalised(self._used)[..., None], []
        for topics, dense in theta.blocks(max(self._n_clusters, self.shape[0]) * self.shape[1]):
            theirs = self._others(ours, artefacts.is_bounded[..., topics])
            others, *rest = self._estimate(dense, ours, theirs)
            shares = self._intervals(dense[self._takes_part], theta.strength[topics])
            blocks.append([shares, others, theirs, *rest])
        joined = (np.concatenate(each, -1) for each in zip(*blocks, strict=True))
        return [self._used.sum(axis=1).astype(np.int64), *joined]

    def _others(self, ours: np.ndarray, is_bounded: np.ndarray) -> np.ndarray:
        """The weight of each language among the others, as (groups, languages, topics).

        A group that stands alone is compared with the languages in which the topic is known to
        mean the same, so that a weak language does not block the rest. With none, it is with all.
        """
        everyone = self._rest[..., None] * np.ones(is_bounded.shape[2])
        alike = everyone * self._has_rest[..., None] * is_bounded[self._main]
        across = np.where(alike.any(axis=1, keepdims=True), alike, everyone)
        is_within = (self.is_testable & ~self.stands_alone)[:, None, None]
        return np.where(is_within, ours, _normalised(across))

    def _estimate(
        self, theta: np.ndarray, ours: np.ndarray, theirs: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Arrays are (groups, languages, topics) until they are summed."""
        own, rest, sums = (
            self._own[..., None].clip(1),
            self._rest[..., None].clip(1),
            self._in_cell @ theta,
        )
        totals, sizes = self._sum(sums), self._own.sum(axis=0)[:, None]
        means, mean = totals / own, totals.sum(axis=0) / sizes
        share, others = ours * means, theirs * (totals.sum(axis=0) - totals) / rest
        plus, minus = ours / own, theirs / rest  # the weights of single documents

        # One variance is that of clusters which all vary alike, as they would with no difference.
        residuals = theta - mean[self._languages]
        deviation = np.sqrt(self._in_language @ residuals**2 / (sizes - 1).clip(1)).clip(TINY)
        likeness = self._likeness(residuals / deviation[self._languages])
        apart = ((own * plus**2 + rest * minus**2) * deviation**2 * (1 - likeness)).sum(axis=1)
        shared = (deviation * np.sqrt(likeness))[self._language]
        pooled = apart + self._squares(self._sizes * shared, plus, minus)
        # The other is their own: a group may vary more, and more than its higher share explains.
        blocks = self._group, self._language
        explained = np.sqrt(np.minimum(1, mean / means.clip(TINY)))[blocks]
        robust = self._squares((sums - self._sizes * means[blocks]) * explained, plus, minus)

        # The most that one cluster could add to the difference, in the direction that it has.
        excess, is_higher = sums - self._sizes * mean[self._language], share.sum(1) > others.sum(1)
        largest = self._largest[..., None]
        steps = [
            np.maximum(
                self._reach(sign * excess, plus, largest),
                self._reach(-sign * excess, minus, largest.max(0)),
            )
            for sign in (1, -1)
        ]
        others_share = np.where(theirs.any(axis=1), others.sum(axis=1), np.nan)
        step = np.where(is_higher, *steps)
        variance = np.maximum(pooled, robust)
        weights = np.hstack([plus[..., 0], -minus.mean(axis=2)])
        ratio = proxy_ratio(weights, np.hstack([self._own, self._rest]) * (weights != 0))
        return others_share, share - others, variance, step, variance * ratio[:, None]

    def _sum(self, by_cell: np.ndarray) -> np.ndarray:
        return (self._in_block @ by_cell).reshape(*self.shape, -1)

    def _squares(self, by_cell: np.ndarray, plus: np.ndarray, minus: np.ndarray) -> np.ndarray:
        """For each group, the sum over clusters of the square of their weighted sum.

        Its own cells weigh `plus` and all others `-minus`. That is `plus + minus` for its own less
        `minus` for all, which takes one pass over the cells however many groups there are.
        """
        whole = (self._by_cluster @ by_cell).reshape(self._n_clusters, self.shape[1], -1)
        own = (plus + minus)[self._group, self._language] * by_cell
        beside = sum(
            minus[self._group, each] * whole[self._cluster, each] for each in range(self.shape[1])
        )
        by_part = (self._in_part @ own) ** 2 - 2 * (self._in_part @ (own * beside))
        products = np.einsum("clk,cmk->lmk", whole, whole)
        return self._parts_in_group @ by_part + np.einsum("glk,lmk,gmk->gk", minus, products, minus)

    def _reach(self, excess: np.ndarray, weights: np.ndarray, largest: np.ndarray) -> np.ndarray:
        """The weighted excess of a cell as large as `largest`, and as strong as any other."""
        own = [self._language == each for each in range(self.shape[1])]
        most = np.array([excess[rows].max(axis=0) for rows in own])
        strongest = np.array([(excess[rows] / self._sizes[rows]).max(axis=0) for rows in own])
        by_language = weights * np.minimum(most, largest * strongest)
        spans_languages = len(self._sizes) > self._in_part.shape[0]
        return by_language.sum(axis=1) if spans_languages else by_language.max(axis=1)

    def _effective_clusters(self, used: np.ndarray) -> np.ndarray:
        sizes = self._in_part @ (self._sizes[:, 0] * (used > 0)[self._group, self._language])
        return (self._parts_in_group @ sizes) ** 2 / (self._parts_in_group @ sizes**2).clip(1)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True).clip(TINY)
