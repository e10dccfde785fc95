"""Draws from one fixed state follow the formula, in every kernel."""

from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln
from scipy.stats import chisquare

from dtopics.kernels.counts import Counts, no_counts, row_starts
from dtopics.kernels.foldin import Chains, fold_in, multiply_rows
from dtopics.kernels.layout import arrange
from dtopics.kernels.multiples import sweep_multiples
from dtopics.kernels.recount import mix
from dtopics.kernels.simd import padded
from dtopics.kernels.singles import sweep_singles
from dtopics.kernels.sparse import sweep_sparse
from dtopics.kernels.view import View
from dtopics.sampler.state import padded_alpha

N_WORDS = 20
BETA = 0.05


def sparse(dense):
    wide = np.pad(dense, [(0, 0), (0, padded(dense.shape[1]) - dense.shape[1])]).ravel()
    return Counts(np.flatnonzero(wide).astype(np.uint32), wide[wide != 0].astype(np.int32))


def oracle(words, topic_word, totals, prior):
    """p(k) for a segment whose own counts are not in the tables."""
    logs = np.log(prior)
    for word, n in zip(*np.unique(words, return_counts=True), strict=True):
        logs += gammaln(topic_word[word] + BETA + n) - gammaln(topic_word[word] + BETA)
    logs -= gammaln(totals + N_WORDS * BETA + len(words)) - gammaln(totals + N_WORDS * BETA)
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def fit(drawn, expected):
    """The chi-square test's p-value, with the unlikely topics pooled."""
    seen, wanted = np.bincount(drawn, minlength=len(expected)), expected * len(drawn)
    rare = wanted < 5
    rare[np.argsort(wanted)[: np.cumsum(np.sort(wanted)).searchsorted(5) + 1]] = True
    assert (~rare).any(), "the case must leave the draw a choice"
    return chisquare(*([*x[~rare], x[rare].sum()] for x in (seen, wanted))).pvalue


class Fixed:
    """Documents of one segment to resample each, among other counts that are made up."""

    def __init__(self, segments, n_topics, coupling, scale, topic_word=None):
        rng = np.random.default_rng(n_topics)
        shape = (len(segments), n_topics)
        self.segments, self.lambdas = segments, np.full(len(segments), coupling)
        self.alpha = rng.uniform(0.5, 3, n_topics) / n_topics
        self.own, self.other = rng.poisson(3, (2, *shape)) * (rng.random((2, *shape)) < 0.4)
        made_up = rng.poisson(scale, (N_WORDS, n_topics)) * (rng.random((N_WORDS, n_topics)) < 0.7)
        self.topic_word = made_up if topic_word is None else topic_word
        self.old = rng.integers(n_topics, size=len(segments))

    def expected(self, document, topic_word=None):
        topic_word = self.topic_word if topic_word is None else topic_word
        prior = self.own[document] + self.alpha + self.lambdas[document] * self.other[document]
        return oracle(self.segments[document], topic_word, topic_word.sum(0), prior)

    def sweep_chance(self, new, order):
        """The chance that a sweep, which takes the documents in this order, ends in `new`."""
        topics, chance = self.old.copy(), 1.0
        for document in order:
            topic_word = self.topic_word.copy()
            for other in set(order) - {document}:
                np.add.at(topic_word[:, topics[other]], self.segments[other], 1)
            chance *= self.expected(document, topic_word)[new[document]]
            topics[document] = new[document]
        return chance

    def draw(self, kernel, draws):
        starts = np.cumsum([0, *map(len, self.segments)])
        layout, order = arrange(np.concatenate(self.segments).astype(np.int32), starts, starts, 0)
        self.order = order
        topic_word, own = self.topic_word.copy(), self.own.copy()
        for document, (words, topic) in enumerate(zip(self.segments, self.old, strict=True)):
            np.add.at(topic_word[:, topic], words, 1)
            own[document, topic] += 1
        n_topics, table = len(self.alpha), sparse(topic_word)
        alpha = padded_alpha(self.alpha)
        totals = np.pad(topic_word.sum(0), (0, len(alpha) - n_topics)).astype(np.int32)
        index = row_starts(table, 0, N_WORDS, len(alpha))
        mixes = mix(sparse(own), sparse(self.other), self.lambdas, alpha)
        segments = layout.multiples if kernel is sweep_multiples else layout.singles
        drawn = np.empty((draws, len(own)), int)
        for draw, state in enumerate(np.random.default_rng(1).integers(2**63, size=draws)):
            topics = self.old[order].astype(np.uint16)
            view = View(
                table, index, no_counts(), totals.copy(), alpha, BETA, N_WORDS * BETA, n_topics
            )
            kernel(segments, topics, mixes.copy(), view, np.uint64(state))
            drawn[draw, order] = topics
        return drawn


@pytest.mark.parametrize("kernel", [sweep_singles, sweep_sparse])
@pytest.mark.parametrize(("n_topics", "coupling"), [(3, 1.0), (16, 0.0), (37, 0.3), (101, 0.8)])
@pytest.mark.parametrize("scale", [0.3, 40])
def test_one_token(kernel, n_topics, coupling, scale):
    # Small counts make the bounds loose, so they test the rejections.
    fixed = Fixed([[4]], n_topics, coupling, scale)
    assert fit(fixed.draw(kernel, 6000)[:, 0], fixed.expected(0)) > 1e-4


@pytest.mark.parametrize("kernel", [sweep_singles, sweep_sparse])
def test_every_lane_of_a_batch(kernel):
    # The totals are so large that the other tokens' moves do not show.
    fixed = Fixed([[word] for word in range(19)], 75, np.linspace(0, 1, 19), 3000)
    drawn = fixed.draw(kernel, 5000)
    assert min(fit(drawn[:, i], fixed.expected(i)) for i in range(19)) > 1e-5
    assert abs(np.corrcoef(drawn.T) - np.eye(19)).max() < 0.07


@pytest.mark.parametrize(
    ("kernel", "size"), [(sweep_singles, 1), (sweep_sparse, 1), (sweep_multiples, 2)]
)
@pytest.mark.parametrize("old", [[0, 0, 0], [0, 1, 1]])
@pytest.mark.parametrize(("others", "alpha"), [(0, 1), (1, 1), (0, 1e-3)])
def test_each_draw_sees_the_moves_before_it(kernel, size, old, others, alpha):
    """The totals are so small that one move halves or doubles a topic's weight.

    With a small α, the sparse kernel draws from its lists, and seldom from under its bound.
    """
    topic_word = np.zeros((N_WORDS, 3), int)
    topic_word[-1] = others
    fixed = Fixed([[word] * size for word in range(3)], 3, 0.5, 0, topic_word)
    fixed.old, fixed.own[:], fixed.other[:] = np.array(old), [1, 2, 1], [2, 0, 1]
    fixed.alpha *= alpha
    drawn = fixed.draw(kernel, 12_000)
    chances = [fixed.sweep_chance(new, fixed.order) for new in product(range(3), repeat=3)]
    assert fit(drawn @ [9, 3, 1], np.array(chances)) > 1e-4


@pytest.mark.parametrize("kernel", [sweep_singles, sweep_sparse])
@pytest.mark.parametrize(("alpha", "count"), [(1, 1), (300, 1), (1, 200)])
def test_the_last_draw_sees_a_topic_that_has_shrunk_for_many_batches(kernel, alpha, count):
    """All start in topic 0, and few stay. With a large α, the sparse kernel's bound must follow.

    With large counts in the other topics, few draws are rejected and made again.
    """
    topic_word = np.tile([1, count, count], (N_WORDS, 1))
    fixed = Fixed([[i % N_WORDS] for i in range(160)], 3, 0.5, 0, topic_word)
    fixed.old[:], fixed.own[:], fixed.other[:], fixed.alpha = (
        0,
        [0, 900, 900],
        0,
        fixed.alpha * alpha,
    )
    fixed.draw(kernel, 1)
    last, others = fixed.order[-1], fixed.order[:-1]
    fixed.own[last] = 1
    drawn, chances = fixed.draw(kernel, 3000), []
    for topics in drawn:
        topic_word = fixed.topic_word.copy()
        np.add.at(topic_word, (others % N_WORDS, topics[others]), 1)
        chances.append(fixed.expected(last, topic_word))
    assert fit(drawn[:, last], np.mean(chances, axis=0)) > 1e-4


@pytest.mark.parametrize("words", [[1, 2], [5, 5], [1, 2, 1], [3, 3, 3, 3], [0, 1, 0, 2, 0, 1, 4]])
@pytest.mark.parametrize(("n_topics", "coupling"), [(5, 0.0), (37, 0.4)])
def test_segment(words, n_topics, coupling):
    fixed = Fixed([words], n_topics, coupling, 2)
    assert fit(fixed.draw(sweep_multiples, 3000)[:, 0], fixed.expected(0)) > 1e-4


def test_a_sentence_whose_halves_pull_apart_does_not_underflow():
    """Halfway through, one topic is 10³⁰⁰⁰ times behind. It ends level."""
    topic_word = np.zeros((N_WORDS, 3), int)
    topic_word[0, 0] = topic_word[1, 1] = topic_word[2, 2] = 100_000
    fixed = Fixed([[0] * 1500 + [1] * 1500], 3, 0.5, 0, topic_word)
    fixed.own[:], fixed.other[:] = [2, 1, 9], [0, 4, 9]
    assert fit(fixed.draw(sweep_multiples, 1500)[:, 0], fixed.expected(0)) > 1e-4


def test_the_check_rejects_a_wrong_coupling():
    fixed = Fixed([[4]], 37, 0.3, 40)
    drawn = fixed.draw(sweep_singles, 6000)[:, 0]
    fixed.lambdas[:] = 0.5
    assert fit(drawn, fixed.expected(0)) < 1e-6


@pytest.mark.parametrize("coupling", [0.0, 0.4, 1.0])
def test_fold_in(coupling):
    """In a first sweep, one side's token follows α·φ, and the other's (α + λ·Ω')·φ."""
    n_topics, width, n = 19, 32, 20_000
    rng = np.random.default_rng(0)
    phi, alpha = rng.random((2, n_topics)), rng.uniform(0.02, 0.2, n_topics)
    table = np.pad(phi, [(0, 0), (0, width - n_topics)]).astype(np.float32).ravel()
    starts = np.arange(2 * n).reshape(2, n)
    states = rng.integers(2**63, size=n).astype(np.uint64)
    rows = np.arange(2, dtype=np.int32).repeat(n)
    chains = Chains(table, rows, starts, starts + 1, np.full(n, coupling), states)
    first, second = fold_in(chains, padded_alpha(alpha), n_topics, 1, 0).argmax(2)
    given = (alpha + coupling * np.eye(n_topics)) * phi[1]
    joint = (alpha * phi[0] / (alpha @ phi[0]))[:, None] * given / given.sum(1, keepdims=True)
    assert fit(first * n_topics + second, joint.ravel()) > 1e-4


@pytest.mark.parametrize("size", [2, 16, 17, 900])
def test_products_of_likelihoods(size):
    rng = np.random.default_rng(size)
    table = (1e-7 * rng.uniform(1, 1.5, (30, 16))).astype(np.float32)
    slots = rng.integers(30, size=size).astype(np.int32)
    out = np.empty((1, 16), np.float32)
    multiply_rows(table, slots, np.array([0]), np.array([size]), out)
    logs = np.log(table[slots].astype(float)).sum(0)
    np.testing.assert_allclose(out[0], np.exp(logs - logs.max()), rtol=1e-5, atol=1e-24)
