import numpy as np
import pytest

from dtopics.kernels import alignment
from dtopics.kernels.links import SentencePairs


def table_of(counts, shares, pseudocount):
    slots = np.zeros(128, alignment.SLOT)
    slots["key"] = alignment.EMPTY
    a, b = np.nonzero(counts)
    # In two halves, so that counts are added as well as inserted.
    assert alignment.add_counts(slots, a << 32 | b, counts[a, b] / 2) == len(a)
    assert alignment.add_counts(slots, a << 32 | b, counts[a, b] / 2) == 0
    return alignment.TranslationTable(slots, counts.sum(0) + counts.sum(1), shares, pseudocount)


def numpy_posterior(counts, totals, shares, own, other):
    """For each of `own`, the chance that each of `other` gave rise to it."""
    x, y = ((np.arange(len(words)) + 0.5) / len(words) for words in (own, other))
    prior = np.exp(-alignment.TENSION * np.abs(x[:, None] - y))
    prior *= (1 - alignment.NULL_SHARE) / prior.sum(axis=1, keepdims=True)
    joint = prior * counts[np.ix_(own, other)] / (totals[other] + alignment.SMOOTHING)
    return joint / (joint.sum(axis=1) + alignment.NULL_SHARE * shares[own])[:, None]


@pytest.mark.parametrize("seed", range(4))
def test_expected_links_are_the_product_of_both_posteriors(seed):
    random = np.random.default_rng(seed)
    counts = np.zeros((16, 16))
    counts[:8, 8:] = random.gamma(0.3, 10, (8, 8)) * (random.random((8, 8)) < 0.7)
    table = table_of(counts, random.random(16) / 4, 0.01)
    a, b = random.integers(0, 8, 1 + 3 * seed), random.integers(8, 16, 6)
    of_a = numpy_posterior(counts + 0.01, table.totals, table.shares, a, b)
    of_b = numpy_posterior(counts.T + 0.01, table.totals, table.shares, b, a).T

    words = np.int32([*a, *b])
    block = SentencePairs(
        words, np.array([0, len(a), len(words)]), np.full(len(words), -1, np.int32)
    )
    keys, weights = alignment.expected_counts(table, block)
    strong = of_a * of_b >= alignment.MIN_WEIGHT
    assert keys.tolist() == (a[:, None] << 32 | b)[strong].tolist()
    np.testing.assert_allclose(weights, (of_a * of_b)[strong])

    both = (of_a + of_b) / 2
    best = [
        np.where(both.max(axis) > alignment.THRESHOLD, both.argmax(axis), -1) for axis in (1, 0)
    ]
    assert alignment.likeliest_links(table, block).tolist() == np.concatenate(best).tolist()


def test_empty_and_very_long_pairs_are_left_as_they_are():
    long = alignment.MAX_WORDS + 1
    words = np.int32([0] * long + [8, 8] + [8])
    starts = np.array([0, long, long + 2, long + 2, long + 3])
    block = SentencePairs(words, starts, np.ones(len(words), np.int32))
    table = table_of(np.zeros((16, 16)), np.zeros(16), 1.0)
    assert len(alignment.expected_counts(table, block)[0]) == 0
    assert (alignment.likeliest_links(table, block) == 1).all()
