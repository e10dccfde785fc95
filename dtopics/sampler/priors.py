"""Asymmetric α and a β per language, by Minka's fixed point.

The input is histograms of whole numbers, so the cluster's way of summing them changes no bit.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dtopics import threads
from dtopics.kernels.counts import add
from dtopics.sampler.estimates import Priors
from dtopics.sampler.run import Run
from dtopics.sampler.state import Group, State
from dtopics.settings import PRIOR_RANGE

_STEPS = 50
# Weights are whole numbers, in which this stands for 1.
_UNIT = 2**16


class Histogram(NamedTuple):
    """How much weight each count has in each column of a table."""

    keys: np.ndarray  # int64: column << 32 | count
    weights: np.ndarray  # float64, holding whole numbers
    heaviest: int  # of one cell. Weights are taken relative to it, so equal ones change no bit

    @classmethod
    def of(cls, columns: np.ndarray | int, counts: np.ndarray, weights: Any = 1) -> "Histogram":
        keys = np.asarray(columns, np.int64) << 32 | counts.astype(np.int64)
        weights = np.broadcast_to(weights, keys.shape)[counts > 0]
        return cls.merged([cls(keys[counts > 0], weights, weights.max(initial=1))])

    @classmethod
    def merged(cls, parts: Sequence["Histogram"]) -> "Histogram":
        keys, where = np.unique(np.concatenate([p.keys for p in parts]), return_inverse=True)
        weights = np.bincount(where, np.concatenate([p.weights for p in parts]))
        return cls(keys, weights, max(part.heaviest for part in parts))

    def digamma_sums(self, priors: np.ndarray) -> np.ndarray:
        """Per column, Σ weight · (ψ(count + prior) − ψ(prior))."""
        from scipy.special import digamma

        columns, counts = self.keys >> 32, self.keys & 0xFFFFFFFF
        gains = digamma(counts + priors[columns]) - digamma(priors)[columns]
        return np.bincount(columns, self.weights / self.heaviest * gains, len(priors))


def count_histograms(run: Run, group: Group) -> tuple[Histogram, Histogram]:
    """The histograms of the counts of a group's documents, and of its shard's words."""
    shape, languages = run.shape, range(len(run.shape.n_words))
    documents = threads.spread(lambda state: _documents(state, run), group.states)
    words = [Histogram.of(i, shape.of_language(group.table.shard, i).values) for i in languages]
    return Histogram.merged(documents), Histogram.merged(words)


def _documents(state: State, run: Run) -> Histogram:
    """Ω + λ·Ω' rounded, by topic, with the documents' totals as one more column.

    At λ = 0 each side is a draw from the Dirichlet prior, and at λ = 1 the sides are all the same
    draw. So a side weighs 1 / (1 + λ · other sides), and each segment counts once whatever its λ.
    """
    parts, shape = [], run.shape
    sides = state.real_documents(shape.width)[: len(run.n_words)]
    everything = add(sides)
    pairs, topics = np.divmod(everything.cells.astype(np.int64), shape.width)
    n_sides = len(sides)
    weights = np.rint(_UNIT * n_sides / (1 + state.lambdas * (n_sides - 1)))
    for side in sides:
        own = np.zeros(len(pairs))
        own[everything.cells.searchsorted(side.cells)] = side.values
        pooled = np.rint(own + state.lambdas[pairs] * (everything.values - own))
        parts.append(Histogram.of(topics, pooled, weights[pairs]))
        parts.append(
            Histogram.of(shape.n_topics, np.bincount(pairs, pooled, len(weights)), weights)
        )
    return Histogram.merged(parts)


def optimize(run: Run, group: Group, counted: list[tuple[Histogram, Histogram]]) -> Priors:
    """Priors that make the counts more likely, given each group's `count_histograms`."""
    shape, (alpha, beta), totals = run.shape, group.priors, group.table.snapshot.totals
    documents, words = map(Histogram.merged, zip(*counted, strict=True))
    topics = Histogram.of(np.arange(len(beta)).repeat(shape.width), totals.ravel())
    n_words = np.maximum(shape.n_words, 1)
    for _ in range(_STEPS):
        gains = documents.digamma_sums(np.append(alpha, alpha.sum()))
        alpha = (alpha * gains[:-1] / gains[-1]).clip(*PRIOR_RANGE)
        above, below = words.digamma_sums(beta), n_words * topics.digamma_sums(beta * n_words)
        ratio = np.divide(above, below, out=np.ones(len(beta)), where=below > 0)
        beta = (beta * ratio).clip(*PRIOR_RANGE)
    return run.with_codes(Priors(alpha, beta))
