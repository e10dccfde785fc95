"""θ from the fold-in is the posterior mean, which a tiny pair lets us work out."""

from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln

from dtopics.kernels.counts import Counts
from dtopics.sampler.estimates import Priors
from dtopics.sampler.foldin import FixedTopics
from dtopics.sampler.state import Shape, Snapshot
from tests.sampler.test_posterior import flatten

ALPHA = np.array([0.4, 0.9, 0.6])
COUNTS = np.array([[9, 1, 3], [2, 7, 1], [1, 2, 8], [6, 2, 1], [1, 5, 9]])
SIDES = [[[0], [1, 1], [2], [0]], [[0, 1], [1]]]  # per language, the segments' words


def fixed_topics(counts, beta):
    shape = Shape(3, (3, 2))
    cells = np.arange(5)[:, None] * shape.width + np.arange(3)
    table = Counts(cells.ravel().astype(np.uint32), counts.ravel().astype(np.int32))
    return FixedTopics(Snapshot.of(shape, table), Priors(ALPHA, np.array(beta)), seed=0)


def posterior_mean(topics, languages):
    """θ that the sides in these languages share."""
    fits = [topics.phi(i, np.array(words)).prod(axis=0) for i in languages for words in SIDES[i]]
    total = np.zeros(3)
    for chosen in product(range(3), repeat=len(fits)):
        counts = np.bincount(chosen, minlength=3) + ALPHA
        likelihood = np.prod([fit[k] for fit, k in zip(fits, chosen, strict=True)])
        total += likelihood * np.exp(gammaln(counts).sum()) * counts
    return total / total.sum()


@pytest.mark.parametrize("n_chains", [1, 100])
def test_each_pair_follows_the_posterior_of_its_own_lambda(n_chains):
    topics = fixed_topics(COUNTS, [0.5, 0.2])
    sides = {i: flatten([side] * 2) for i, side in enumerate(SIDES)}
    theta = topics.infer(sides, np.array([0.0, 1.0]), 60_000, n_chains=n_chains)
    expected = [[posterior_mean(topics, [i]), posterior_mean(topics, [0, 1])] for i in (0, 1)]
    np.testing.assert_allclose(theta, expected, atol=0.012)


@pytest.mark.parametrize(("sweeps", "n_chains"), [(1, 1), (20, 1), (100, 7)])
def test_words_of_one_topic_each_count_once_however_long_the_chains(sweeps, n_chains):
    topics = fixed_topics(1000 * np.eye(3)[[0, 1, 2, 0, 1]], [1e-6, 1e-6])
    theta = topics.infer({0: flatten([SIDES[0]])}, np.ones(1), sweeps, n_chains=n_chains)
    weights = ALPHA + np.array([2, 1, 1])
    np.testing.assert_allclose(theta[0, 0], weights / weights.sum())
