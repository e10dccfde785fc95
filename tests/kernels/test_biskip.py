import numpy as np
import pytest
from scipy.special import expit

from dtopics.kernels.biskip import Tables, train_pairs
from dtopics.kernels.links import SentencePairs
from dtopics.kernels.random import seeded
from dtopics.kernels.skipgram import WordDraws

WORDS = 8  # in each language
NEGATIVE = (7, 15)


def sampler(keep, window=1, negatives=1):
    """Every negative of a language is its last word."""
    alias = np.repeat(NEGATIVE, WORDS).astype(np.int32)
    bounds = np.array([0, WORDS, 2 * WORDS])
    return WordDraws(bounds, np.float32(keep), np.zeros(16, np.float32), alias, window, negatives)


def random_block(random, pairs):
    sizes = random.integers(0, 7, 2 * pairs)
    words = [random.integers(0, WORDS - 1, n) + WORDS * (s % 2) for s, n in enumerate(sizes)]
    links = [random.integers(-1, sizes[s ^ 1], n) for s, n in enumerate(sizes)]
    starts = np.append(0, np.cumsum(sizes))
    return SentencePairs(np.int32(np.concatenate(words)), starts, np.int32(np.concatenate(links)))


def examples(block, keep, sentence, cross_weight):
    """(input, predicted word, weight) for a window of one, straight from the definition."""
    own, other = (slice(*block.starts[s : s + 2]) for s in (sentence, sentence ^ 1))
    words = block.words[own]
    kept = np.flatnonzero(keep[words])

    def neighbours(position):
        return [*kept[kept < position][-1:], *kept[kept > position][:1]]

    linked = zip(block.words[other], block.links[other], strict=True)
    linked = [(word, link) for word, link in linked if keep[word] and link >= 0]
    linked.sort(key=lambda other: (kept < other[1]).sum() + (kept <= other[1]).sum())
    for centre in kept:
        yield from ((words[near], words[centre], 1) for near in neighbours(centre))
        for word, link in linked if cross_weight else []:
            if centre in neighbours(link):
                yield word, words[centre], cross_weight


@pytest.mark.parametrize("cross_weight", [0.0, 4.0])
@pytest.mark.parametrize(("width", "negatives"), [(16, 1), (48, 3), (128, 5)])
def test_every_step_matches_numpy(width, negatives, cross_weight):
    random = np.random.default_rng(width)
    block, order = random_block(random, 12), random.permutation(12)
    keep = np.arange(16) % 4 != 1
    tables = Tables(*np.float32(random.normal(0, width**-0.25, (2, 16, width))))
    inputs, outputs = (table.astype(float) for table in tables)
    before = inputs.copy()

    expected = 0
    for step, sentence in enumerate((2 * order[:, None] + [0, 1]).ravel()):
        rate = 0.004 - 0.003 * step / 24
        for word, target, weight in examples(block, keep, sentence, cross_weight):
            rows = [target, *[NEGATIVE[sentence % 2]] * negatives]
            errors = rate * weight * (np.eye(len(rows))[0] - expit(outputs[rows] @ inputs[word]))
            change = np.zeros(width)
            for row, error in zip(rows, errors, strict=True):
                change += error * outputs[row]
                outputs[row] += error * inputs[word]
            inputs[word] += change
            expected += 1

    drawn = sampler(keep, negatives=negatives)
    updates = train_pairs(tables, drawn, block, order, (0.004, 0.001), cross_weight, seeded(0))
    assert updates == expected > 30
    # The kernel reads its sigmoid from a table.
    tolerance = 0.005 * np.abs(inputs - before).max()
    np.testing.assert_allclose(tables.inputs, inputs, atol=tolerance)
    np.testing.assert_allclose(tables.outputs, outputs, atol=tolerance)


def test_nearer_words_are_predicted_more_often_and_the_aligned_word_never():
    # With one-hot inputs and a tiny rate, an output row counts the words that predicted it.
    tables = Tables(np.eye(16, dtype=np.float32), np.zeros((16, 16), np.float32))
    words = np.int32([*range(7), 8])
    block = SentencePairs(words, np.array([0, 7, 8]), np.int32([-1] * 7 + [2]))
    repeats, rate = 4000, 1e-6
    drawn = sampler(np.ones(16), window=3, negatives=0)
    train_pairs(tables, drawn, block, np.zeros(repeats, int), (rate, rate), 4.0, seeded(0))
    shares = tables.outputs[:7] / (0.5 * rate * repeats)
    by_distance = np.array([2, 3, 0, 3, 2, 1, 0]) / 3
    np.testing.assert_allclose(shares[:, 2], by_distance, atol=0.04)
    np.testing.assert_allclose(shares[:, 8], 4 * by_distance, atol=0.16)
