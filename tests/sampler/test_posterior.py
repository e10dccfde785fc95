"""On a corpus of five segments, the chain visits states as often as the exact posterior says."""

from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import chisquare

from dtopics.kernels.counts import Counts
from dtopics.sampler import rounds, start
from dtopics.sampler.documents import Documents
from dtopics.sampler.estimates import Priors
from dtopics.sampler.order import token_topics
from dtopics.sampler.run import Run
from dtopics.sampler.state import KeywordPrior, Shape
from dtopics.sampler.sums import Team
from dtopics.settings import Sampling, Training

SHAPE = Shape(2, (3, 2))
PRIORS = Priors(np.array([0.9, 1.4]), np.array([0.8, 5.0]))
# Per language, per document, the segments' words.
TOKENS = [[[[0], [1]], [[0]]], [[[1]], [[0]]]]
MIXED = [[[[0, 0, 0, 0, 1], [0]], [[0, 2]]], [[[1, 1]], [[1]]]]


def flatten(side):
    segments = [segment for document in side for segment in document]
    starts = np.cumsum([0, *(sum(map(len, document)) for document in side)])
    words = np.concatenate(segments).astype(np.int32)
    return Documents(words, starts, np.cumsum([0, *map(len, segments)]))


def posterior(corpus, linked, lent=0, ballast=0):
    """`lent` and `ballast` are keywords' counts for the first language's words and totals."""
    places = [(i, d, s) for i, side in enumerate(corpus) for d, doc in enumerate(side) for s in doc]
    logs = []
    for topics in product(range(2), repeat=len(places)):
        documents, words = np.zeros((2, 2, 2)), [np.zeros((n, 2)) for n in SHAPE.n_words]
        for (language, pair, segment), topic in zip(places, topics, strict=True):
            documents[0 if linked[pair] else language, pair, topic] += 1
            np.add.at(words[language][:, topic], segment, 1)
        log = gammaln(documents + PRIORS.alpha).sum()
        words[0] += lent
        for table, beta, more in zip(words, PRIORS.beta, (ballast, 0), strict=True):
            totals = table.sum(0) + more + beta * len(table)
            log += gammaln(table + beta).sum() - gammaln(totals).sum()
        logs.append(log)
    return np.exp(logs) / np.exp(logs).sum()


def p_value(corpus, coupling, expected, priors=PRIORS, samples=1500, keywords=None):
    sides = [flatten(side) for side in corpus]
    run = Run(
        Sampling(n_topics=2, sync_every=3), Training(3 * samples), SHAPE.n_words, lambda _: sides
    )
    team, partitions = Team.alone(SHAPE), start.load(run, range(1), prior=keywords)
    group = start.begin(run, team, partitions, np.array(coupling, float))._replace(priors=priors)
    visits = np.zeros(32)
    for sweeps in run.rounds():
        group = rounds.play(run, team, partitions, group, [sweeps])
        topics = zip(token_topics(partitions[0], group.states[0].topics), sides, strict=True)
        state = np.concatenate([by_token[side.segments[:-1]] for by_token, side in topics])
        visits[state @ 2 ** np.arange(5)[::-1]] += 1
    return chisquare(visits, expected * samples).pvalue


@pytest.mark.parametrize("coupling", [(0, 0), (1, 1), (0, 1)])
@pytest.mark.parametrize(("corpus", "sparse"), [(TOKENS, False), (TOKENS, True), (MIXED, False)])
def test_visits_match_the_posterior(corpus, sparse, coupling, monkeypatch):
    monkeypatch.setattr(rounds, "suits_sparse", lambda *_: sparse)
    assert p_value(corpus, coupling, posterior(corpus, coupling)) > 1e-4


@pytest.mark.parametrize(("corpus", "sparse"), [(TOKENS, False), (TOKENS, True), (MIXED, False)])
def test_keywords_are_a_prior(corpus, sparse, monkeypatch):
    monkeypatch.setattr(rounds, "suits_sparse", lambda *_: sparse)
    lent, ballast = np.array([[2, 0], [0, 1], [0, 0]]), np.zeros((2, SHAPE.width), np.int64)
    ballast[0, 0] = 2
    prior = KeywordPrior(Counts(np.uint32([0, SHAPE.width + 1]), np.int32([2, 1])), ballast)
    assert p_value(corpus, (1, 1), posterior(corpus, (1, 1), lent, [2, 0]), keywords=prior) > 1e-4
    assert p_value(corpus, (1, 1), posterior(corpus, (1, 1), lent), keywords=prior) < 1e-6


def test_the_check_rejects_a_sampler_with_the_wrong_beta():
    spoilt = PRIORS._replace(beta=PRIORS.beta / 8)
    assert p_value(MIXED, (1, 1), posterior(MIXED, (1, 1)), spoilt) < 1e-6


def test_the_check_rejects_a_sampler_whose_languages_share_a_beta():
    spoilt = PRIORS._replace(beta=PRIORS.beta[[0, 0]])
    assert p_value(TOKENS, (1, 1), posterior(TOKENS, (1, 1)), spoilt, samples=3000) < 1e-6


def test_the_check_rejects_a_sampler_that_ignores_the_other_side():
    assert p_value(TOKENS, (0, 0), posterior(TOKENS, (1, 1))) < 1e-6
