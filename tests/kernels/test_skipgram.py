import numpy as np
import pytest
from scipy.stats import chisquare

from dtopics.kernels.links import borrow_links, diagonal_links
from dtopics.kernels.random import seeded
from dtopics.kernels.skipgram import WordDraws, alias_table, draw_targets, subsample


@pytest.mark.parametrize("seed", range(5))
def test_alias_table_holds_the_weights(seed):
    weights = np.random.default_rng(seed).pareto(1, 1 + 40 * seed) + 1e-3
    accept, alias = alias_table(weights)
    mass = accept + np.bincount(alias, 1 - accept.astype(float), len(weights))
    np.testing.assert_allclose(mass / len(weights), weights / weights.sum(), rtol=1e-5)


def test_negatives_follow_the_predicted_language_and_are_never_the_word():
    first, second = alias_table(np.ones(3)), alias_table(np.array([8.0, 4, 2, 1]))
    accept, alias = np.append(first[0], second[0]), np.append(first[1], second[1] + np.int32(3))
    sampler = WordDraws(np.array([0, 3, 7]), np.ones(7, np.float32), accept, alias, 5, 30_000)
    targets = np.empty(30_001, np.int64)
    _, size = draw_targets(sampler, 4, 16, targets, seeded(0))
    assert targets[0] == 4 * 16
    counts = np.bincount(targets[1:size] // 16, minlength=7)
    assert not counts[[0, 1, 2, 4]].any()
    assert chisquare(counts[[3, 5, 6]], np.array([8, 2, 1]) / 11 * (size - 1)).pvalue > 1e-3


def test_subsampling_gives_dropped_words_the_gaps():
    keep = np.array([0, 1, 1], np.float32)
    words, starts = np.array([0, 1, 0, 0, 2, 0, 2], np.int32), np.array([0, 6, 6, 7])
    kept, kept_starts, places = subsample(keep, words, starts, seeded(0))
    assert kept.tolist() == [1, 2, 2]
    assert kept_starts.tolist() == [0, 2, 2, 3]
    assert places.tolist() == [0, 1, 2, 2, 3, 4, 1]


def test_subsampling_keeps_each_word_at_its_rate():
    keep, words = np.array([0.1, 0.7], np.float32), np.arange(40_000, dtype=np.int32) % 2
    kept, _, _ = subsample(keep, words, np.array([0, len(words)]), seeded(1))
    np.testing.assert_allclose(np.bincount(kept) / 20_000, keep, atol=0.015)


def test_the_diagonal_is_the_floor_of_the_scaled_position():
    links = diagonal_links(np.array([0, 3, 8, 10, 10]))
    assert links.tolist() == [0, 1, 3, *[0, 0, 1, 1, 2], -1, -1]


def test_unlinked_words_borrow_from_neighbours_in_their_own_sentence():
    links = np.array([-1, -1, 2, -1, 7, -1, 4, *[-1, -1]], np.int32)
    assert borrow_links(np.array([0, 7, 9]), links).tolist() == [-1, 2, 2, 4, 7, 5, 4, -1, -1]
