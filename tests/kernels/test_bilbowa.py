import numpy as np
import pytest
from scipy.special import expit

from dtopics.kernels.bilbowa import Tables, train_pairs
from dtopics.kernels.links import SentencePairs
from dtopics.kernels.random import seeded
from dtopics.kernels.skipgram import WordDraws

NEGATIVE = (7, 15)


def adagrad(table, squares, word, gradient, rate):
    squares[word] += gradient**2
    table[word] -= np.clip(rate * gradient / np.sqrt(squares[word]), -0.1, 0.1)


def numpy_pair(tables, a, b, negatives, rate, cross_weight):
    """One sentence pair with a window of one."""
    for side, words in enumerate((a, b)):
        for centre in range(len(words) if len(words) > 1 else 0):
            rows = [words[centre], *[NEGATIVE[side]] * negatives]
            slopes = np.zeros((len(rows), tables.inputs.shape[1]))
            for word in [*words[:centre][-1:], *words[centre + 1 :][:1]]:
                errors = expit(tables.outputs[rows] @ tables.inputs[word]) - np.eye(len(rows))[0]
                slopes += errors[:, None] * tables.inputs[word]
                adagrad(
                    tables.inputs, tables.input_squares, word, errors @ tables.outputs[rows], rate
                )
            for row, slope in zip(rows, slopes, strict=True):
                adagrad(tables.outputs, tables.output_squares, row, slope, rate)
    if cross_weight and len(a) and len(b):
        gap = tables.inputs[a].mean(axis=0) - tables.inputs[b].mean(axis=0)
        for words, gradient in ((a, gap), (b, -gap)):
            for word in words:
                adagrad(tables.inputs, tables.input_squares, word, gradient, rate * cross_weight)


@pytest.mark.parametrize("cross_weight", [0.0, 3.0])
@pytest.mark.parametrize(
    ("width", "negatives", "rate"), [(16, 1, 0.02), (112, 4, 0.02), (16, 2, 0.5)]
)
def test_every_step_matches_numpy(width, negatives, rate, cross_weight):
    random = np.random.default_rng(width)
    sizes = [4, 3, 0, 5, 1, 1, 6, 2]
    sentences = [random.integers(0, 7, n) + 8 * (s % 2) for s, n in enumerate(sizes)]
    words = np.int32(np.concatenate(sentences))
    block = SentencePairs(words, np.append(0, np.cumsum(sizes)), np.full(len(words), -1, np.int32))
    vectors = random.normal(0, width**-0.25, (2, 16, width))
    tables = Tables(*np.float32(vectors), *np.full((2, 16, width), 0.2, np.float32))
    expected = Tables(*(table.astype(float) for table in tables))
    order = np.array([2, 0, 3, 1])
    for pair in order:
        numpy_pair(expected, *sentences[2 * pair : 2 * pair + 2], negatives, rate, cross_weight)

    alias = np.repeat(NEGATIVE, 8).astype(np.int32)
    keep, accept = np.ones(16, np.float32), np.zeros(16, np.float32)
    sampler = WordDraws(np.array([0, 8, 16]), keep, accept, alias, 1, negatives)
    updates = train_pairs(tables, sampler, block, order, (rate, rate), cross_weight, seeded(0))
    assert updates == 2 * sum(max(size - 1, 0) for size in sizes)
    tolerance = 0.02 * np.abs(expected.inputs - vectors[0]).max()
    for found, wanted in zip(tables, expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=tolerance, rtol=0.02 * (wanted.min() > 0))
