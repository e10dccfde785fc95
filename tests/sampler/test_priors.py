import numpy as np
import pytest

from dtopics.kernels.counts import Counts
from dtopics.sampler.priors import count_histograms, optimize
from dtopics.sampler.run import Run
from dtopics.sampler.state import Group, Snapshot, State, TopicWords
from dtopics.settings import Sampling, Training

ALPHA, BETAS, PAIRS = np.array([0.1, 0.3, 0.8]), [0.03, 0.3], 8000
RUN = Run(Sampling(n_topics=3), Training(), (8000, 4000), list)


def sparse(dense):
    wide = np.pad(dense, [(0, 0), (0, 16 - dense.shape[1])]).ravel()
    return Counts(np.flatnonzero(wide).astype(np.uint32), wide[wide > 0].astype(np.int32))


def optimized(*partitions):
    """Each partition is its two sides' counts, and its λ."""
    rng = np.random.default_rng(0)
    sides = zip(RUN.n_words, BETAS, strict=True)
    tables = [rng.multinomial(60_000, rng.dirichlet([beta] * n, 3)).T for n, beta in sides]
    snapshot = Snapshot.of(RUN.shape, sparse(np.concatenate(tables)))
    states = [
        State([], [sparse(a), sparse(b)], np.full(len(a), x, float)) for a, b, x in partitions
    ]
    group = Group(states, TopicWords(snapshot, snapshot.topic_word, []), RUN.first_priors, None)
    for _ in range(4):
        group = group._replace(priors=optimize(RUN, group, [count_histograms(RUN, group)]))
    return group.priors


def drawn(alpha, linked, seed):
    rng = np.random.default_rng(seed)
    first, second = rng.dirichlet(alpha, (2, PAIRS))
    return rng.multinomial(40, first), rng.multinomial(25, first if linked else second), linked


@pytest.mark.parametrize("links", [[1], [0], [0, 1]])
def test_the_priors_that_made_the_counts_are_found(links):
    priors = optimized(*(drawn(ALPHA, linked, seed=linked) for linked in links))
    np.testing.assert_allclose(priors.alpha, ALPHA, rtol=0.1)
    np.testing.assert_allclose(priors.beta, BETAS, rtol=0.15)


def test_a_linked_pair_counts_as_one_document():
    apart, (a, b, _) = drawn(ALPHA, 0, seed=0), drawn(3 * ALPHA[::-1], 1, seed=1)
    as_one = optimized(apart, (a + b, 0 * b, 0))
    np.testing.assert_allclose(optimized(apart, (a, b, 1)).alpha, as_one.alpha, rtol=1e-9)
