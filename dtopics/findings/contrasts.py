"""Each group of documents against the rest, within languages wherever they share one.

A language has its own words for each topic, and so its own artefacts. They cancel when a group's
documents in a language are compared with the other documents in that language.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from dtopics.findings.artefacts import Artefacts
from dtopics.findings.cells import Cells, Weights
from dtopics.findings.documents import Observed
from dtopics.findings.shares import Shares
from dtopics.findings.statistics import LEAST_CLUSTERS, TINY, Intervals, Spread, cells_of
from dtopics.findings.verdicts import Estimates

_LEAST_OTHERS = 10
_FEW_CLUSTERS = 10


class Contrasts(NamedTuple):
    """Arrays have a row per group, and their last axis is the topics."""

    groups: np.ndarray
    documents: np.ndarray  #: the group's that took part
    is_testable: np.ndarray
    compares_languages: np.ndarray
    share: np.ndarray  #: of those documents
    low: np.ndarray
    high: np.ndarray
    others: np.ndarray
    against: np.ndarray  #: the languages of the others, as bool (groups, languages, topics)
    parts: np.ndarray  #: what each language adds to the difference, in the same shape
    is_thin: np.ndarray
    variance: np.ndarray
    step: np.ndarray
    proxy: np.ndarray

    @property
    def estimates(self) -> Estimates:
        spread = Spread(self.variance, self.step, self.proxy)
        return Estimates(
            self.parts, spread, self.is_testable, self.compares_languages, is_thin=self.is_thin
        )


def against_the_rest(
    documents: Observed,
    groups: np.ndarray,
    strata: np.ndarray,
    clusters: np.ndarray,
    artefacts: Artefacts,
) -> Contrasts:
    """Each group against the others of its stratum. Two groups make one test, of the first.

    `groups` and `clusters` are of each document, and `strata` of each group.
    """
    listed = []
    for rows in pd.Series(groups).groupby(strata[groups]).indices.values():
        own, numbers = np.unique(groups[rows], return_inverse=True)
        present, languages = np.unique(documents.languages[rows], return_inverse=True)
        design = Design(numbers, languages, cells_of(clusters[rows])[0])
        found = design.contrast(documents.take(rows).theta, artefacts.among(present))
        widen = np.eye(len(artefacts.ratio))[:, present]
        found = found._replace(
            groups=own, against=widen @ found.against > 0, parts=widen @ found.parts
        )
        # Of two, the second is listed only if it alone can be compared within a language.
        across = found.compares_languages
        chosen = [int(across[0] > across[1])] if len(own) == 2 else slice(None)
        listed.append([column[chosen] for column in found])
    return Contrasts(*map(np.concatenate, zip(*listed, strict=True)))


class Design:
    """Who is compared with whom. Tables are (groups, languages) unless they say otherwise."""

    def __init__(self, groups: np.ndarray, languages: np.ndarray, clusters: np.ndarray) -> None:
        """All three number the documents from 0, with no gaps."""
        self._cells = cells = Cells(groups, languages, clusters)
        self._has_rest = cells.rest_clusters > LEAST_CLUSTERS
        alone = cells.own * (cells.rest == 0)
        # A group stands alone if most of its documents are in languages that no other group has.
        self._stands_alone = 2 * alone.sum(axis=1) > cells.own.sum(axis=1)
        self._main = np.where(self._stands_alone[:, None], alone, cells.own).argmax(axis=1)
        is_main = np.eye(cells.shape[1], dtype=bool)[self._main]
        # One large cluster of others serves in a language, if other languages add theirs.
        has_others = self._has_rest | (cells.rest >= _LEAST_OTHERS)
        used = np.where(self._stands_alone[:, None], is_main, has_others) * cells.own
        thinness = (_normalised(used) ** 2 / cells.rest_clusters.clip(1)).sum(axis=1)
        self._is_testable = (cells.own_clusters(used > 0) > LEAST_CLUSTERS) & np.where(
            self._stands_alone,
            (self._has_rest & ~is_main).any(axis=1),
            thinness < 1 / LEAST_CLUSTERS,
        )
        self._used = np.where(self._is_testable[:, None], used, cells.own)
        self._takes_part = np.flatnonzero(self._used[groups, languages])
        self._intervals = Intervals(groups[self._takes_part], clusters[self._takes_part])

    def contrast(self, theta: Shares, artefacts: Artefacts) -> Contrasts:
        n_groups, n_languages = self._cells.shape
        blocks = [
            self._block(dense, theta.strength[topics], artefacts.is_bounded[..., topics])
            for topics, dense in theta.blocks(max(self._cells.n_clusters, n_groups) * n_languages)
        ]
        return Contrasts(
            np.arange(n_groups),
            self._used.sum(axis=1).astype(np.int64),
            self._is_testable,
            self._stands_alone & self._is_testable,
            *(np.concatenate(each, -1) for each in zip(*blocks, strict=True)),
        )

    def _block(
        self, theta: np.ndarray, strength: np.ndarray, is_bounded: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """For some topics, the fields of `Contrasts` from `share` on."""
        cells, ours = self._cells, _normalised(self._used)[..., None]
        theirs, totals = self._others(ours, is_bounded), cells.totals(theta)
        weights = Weights(
            ours / cells.own[..., None].clip(1), theirs / cells.rest[..., None].clip(1)
        )
        of_others = weights.minus * (totals.sum(axis=0) - totals)
        parts = weights.plus * totals - of_others
        share, low, high = self._intervals(theta[self._takes_part], strength)
        others = np.where(theirs.any(axis=1), of_others.sum(axis=1), np.nan)
        is_thin = (self._intervals.clusters < _FEW_CLUSTERS) & (low <= others) & (others <= high)
        spread = cells.spread(theta, weights, parts.sum(axis=1) > 0)
        return share, low, high, others, theirs > 0, parts, is_thin, *spread

    def _others(self, ours: np.ndarray, is_bounded: np.ndarray) -> np.ndarray:
        """The weight of each language among the others, as (groups, languages, topics).

        A group that stands alone is compared with the languages in which the topic is known to
        mean the same, so that a weak language does not block the rest. With none, it is with all.
        """
        everyone = self._cells.rest[..., None] * np.ones(is_bounded.shape[2])
        alike = everyone * self._has_rest[..., None] * is_bounded[self._main]
        across = np.where(alike.any(axis=1, keepdims=True), alike, everyone)
        is_within = (self._is_testable & ~self._stands_alone)[:, None, None]
        return np.where(is_within, ours, _normalised(across))


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True).clip(TINY)
