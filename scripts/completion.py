"""One scorer for every tool's topics: document completion under biLDA, by dtopics's own fold-in."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import dtopics
from dtopics.evaluation.heldout import HeldOut, Sides
from dtopics.evaluation.perplexity import halves, log_likelihoods
from dtopics.kernels.counts import no_counts
from dtopics.sampler.documents import resegment
from dtopics.sampler.estimates import Priors
from dtopics.sampler.foldin import FixedTopics
from dtopics.sampler.state import Shape, Snapshot
from dtopics.settings import Inferring
from scripts.pairs import Pairs

# The kernel needs every cell above 0, the padding too.
_LEAST = 1e-18
_NO_BIGRAMS = np.empty((0, 2), np.int32)


class Split(NamedTuple):
    """The same word ids for every tool, to train on and to be scored on."""

    training: dtopics.Corpus
    held: Sides

    @classmethod
    def of(cls, pairs: Pairs, held_out: int, folder: Path) -> "Split":
        whole = pairs.corpus(folder, 0)
        rows, out = np.arange(held_out, whole.n_pairs), folder / f"{pairs.name}.training"
        training = dtopics.subset(whole, rows, out, overwrite=True)
        return cls(training, HeldOut.of_corpus(whole, np.arange(held_out)).known_to(training))


@dataclass(frozen=True)
class GivenTopics(FixedTopics):
    """φ as it is given, per language as (words, topics), and not from counts."""

    tables: tuple[np.ndarray, ...] = ()

    def phi(self, language, words):
        return self.tables[language][words]

    def likelihoods(self, language, words, less, out):
        out[:] = _LEAST
        out[:, : len(self.priors.alpha)] = self.phi(language, words).clip(_LEAST)


def completion_perplexity(
    topic_word: Mapping[str, np.ndarray], alpha: ArrayLike, sides: Sides
) -> dict[str, float]:
    """Per language, from φ as (topics, words) and held-out pairs in its word ids."""
    phis = [np.asarray(topic_word[lang], np.float64) for lang in sides]
    shape = Shape(len(phis[0]), tuple(phi.shape[1] for phi in phis))
    priors = Priors(np.full(shape.n_topics, alpha, np.float64), np.zeros(len(phis)))
    tables = tuple(phi.T / phi.sum(axis=1) for phi in phis)
    topics = GivenTopics(Snapshot.of(shape, no_counts()), priors, seed=0, tables=tables)
    observed, scored = halves(sides)
    tokens = {i: resegment(side, "token", _NO_BIGRAMS) for i, side in enumerate(observed.values())}
    theta = topics.infer(tokens, np.ones(len(tokens[0].starts) - 1), Inferring.sweeps)
    sums = zip(scored.items(), log_likelihoods(topics, theta, scored), strict=True)
    return {lang: float(np.exp(-total / len(side.words))) for (lang, side), total in sums}
