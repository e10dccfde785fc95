"""Simulations of `compare`'s intervals and tests, on θ as sparse as real documents have."""

import numpy as np
import pytest
from scipy import stats

from dtopics.findings.statistics import RISK, Sums, contrasts, intervals

K = 20


def pairs(random, n, sides=2, alpha=0.05):
    """The sides of a pair draw their 60 tokens from one θ. Every topic's true share is 1/K."""
    shared = random.dirichlet(np.full(K, alpha), n)
    return (random.multinomial(60, shared, (sides, n)) + 1 / K) / 61


def summed(theta, groups, strata=None):
    groups = np.broadcast_to(groups, theta.shape[:2])
    sums = Sums(np.zeros(groups.max() + 1, int) if strata is None else strata, K)
    sums.add(theta, groups)
    return sums


@pytest.mark.parametrize("sides", [1, 2])
@pytest.mark.parametrize(("size", "alpha"), [(60, 0.05), (300, 0.05), (12, 2.0)])
def test_intervals_cover_about_95_percent(sides, size, alpha):
    theta = pairs(np.random.default_rng(0), 120 * size, sides, alpha)
    low, high = intervals(summed(theta, np.arange(120).repeat(size)))
    assert 0.93 < ((low <= 1 / K) & (high >= 1 / K)).mean() < 0.98


def test_a_group_that_lacks_a_rare_topic_is_not_sure_of_that():
    theta = pairs(np.random.default_rng(1), 2000, 1, alpha=0.01)
    low, high = intervals(summed(theta, np.arange(200).repeat(10)))
    assert ((low <= 1 / K) & (high >= 1 / K)).mean() > 0.95


@pytest.mark.parametrize("chances", [[0.5, 0.5], [0.03, 0.97], [0.1] * 10, None])
def test_shuffled_labels_give_no_findings(chances):
    random, found = np.random.default_rng(2), 0
    theta = pairs(random, 300)
    for _ in range(100):
        sides = random.random((2, 300)).argsort(axis=0)
        groups = sides if chances is None else random.choice(len(chances), 300, p=chances)
        found += (contrasts(summed(theta, groups)).adjusted < RISK).any()
    assert found <= 5


def test_a_small_group_that_only_varies_more_is_no_finding():
    random, found = np.random.default_rng(3), 0
    for _ in range(60):
        theta = np.hstack([pairs(random, 150, 1, alpha=0.3), pairs(random, 1000, 1, alpha=3)])
        found += (contrasts(summed(theta, np.repeat([0, 1], [150, 1000]))).adjusted < RISK).any()
    assert found <= 6


def test_with_many_documents_the_test_is_the_textbooks():
    theta = pairs(np.random.default_rng(4), 20_000, alpha=2.0)
    paired = contrasts(summed(theta, np.arange(2)[:, None])).p[0]
    np.testing.assert_allclose(paired, stats.ttest_rel(*theta).pvalue, atol=0.01)
    apart = contrasts(summed(theta[:1], np.arange(20_000) % 2))
    wanted = stats.ttest_ind(theta[0, ::2], theta[0, 1::2]).pvalue
    np.testing.assert_allclose(apart.p[0], wanted, atol=0.01)
    assert apart.adjusted.min() == pytest.approx(min(1, K * apart.p.min()))


def test_a_difference_is_found_in_its_own_stratum_alone():
    random = np.random.default_rng(5)
    theta, groups = pairs(random, 800, 1), np.arange(800) % 4
    theta[0, groups == 2] = 0.85 * theta[0, groups == 2] + 0.15 * np.eye(K)[7]
    tested, _, _, adjusted = contrasts(summed(theta, groups, np.array([0, 0, 1, 1])))
    assert tested.tolist() == [0, 2]
    assert np.argwhere(adjusted < RISK).tolist() == [[1, 7]]


def test_blocks_and_absent_sides_change_nothing():
    random = np.random.default_rng(6)
    theta, groups = pairs(random, 200, 3), random.integers(-1, 3, (3, 200))
    whole, cut = summed(theta, groups), Sums(np.zeros(3, int), K)
    for rows in np.array_split(np.arange(200), 70):
        cut.add(np.where(groups[:, rows, None] < 0, 0.5, theta[:, rows]), groups[:, rows])
    np.testing.assert_allclose(whole.shares, [theta[groups == g].mean(axis=0) for g in range(3)])
    np.testing.assert_allclose(intervals(whole), intervals(cut))
    np.testing.assert_allclose(contrasts(whole).p, contrasts(cut).p)
