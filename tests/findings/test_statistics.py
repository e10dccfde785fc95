"""Simulations of the intervals and the tests, on θ as sparse as real documents have."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.sparse import csr_array

from dtopics.findings.artefacts import Artefacts
from dtopics.findings.contrasts import Design
from dtopics.findings.regression import Regression
from dtopics.findings.shares import Shares
from dtopics.findings.statistics import RISK, Intervals, Spread, holm, proxy_ratio

K = 20


def drawn(random, n_clusters, size=1, alpha=0.05):
    """The documents of a cluster draw their 60 tokens from one θ. Every true share is 1/K."""
    shared = random.dirichlet(np.full(K, alpha), n_clusters).repeat(size, axis=0)
    return (random.multinomial(60, shared) + 1 / K) / 61, np.arange(n_clusters).repeat(size)


def as_shares(theta):
    return Shares.of(csr_array(theta), np.zeros(len(theta)), np.zeros(K))


def contrasted(theta, groups, clusters, languages=0):
    """The difference and the p value of each group and topic."""
    languages = np.broadcast_to(languages, len(theta))
    size = languages.max() + 1, languages.max() + 1, K
    artefacts = Artefacts(
        np.ones(size), np.ones(size), np.zeros(size, int), np.zeros(size[1:], bool)
    )
    found = Design(groups, languages, clusters).contrast(as_shares(theta), artefacts).estimates
    return found.values, found.spread.p_values(found.values)


def regressed(theta, columns, clusters):
    regression = Regression(sm.add_constant(columns), np.zeros(len(theta), int), clusters, 1)
    return regression.estimate(regression.weights[1:], as_shares(theta))


@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize(("n_clusters", "alpha"), [(60, 0.05), (300, 0.05), (12, 2.0)])
def test_intervals_cover_about_95_percent(size, n_clusters, alpha):
    theta, clusters = drawn(np.random.default_rng(0), 120 * n_clusters, size, alpha)
    _, low, high = Intervals(clusters // n_clusters, clusters)(theta, as_shares(theta).strength)
    assert 0.93 < ((low <= 1 / K) & (high >= 1 / K)).mean() < 0.98


def test_a_group_that_lacks_a_rare_topic_is_not_sure_of_that():
    theta, clusters = drawn(np.random.default_rng(1), 2000, alpha=0.01)
    _, low, high = Intervals(clusters // 10, clusters)(theta, as_shares(theta).strength)
    assert ((low <= 1 / K) & (high >= 1 / K)).mean() > 0.95


@pytest.mark.parametrize("size", [1, 5])
@pytest.mark.parametrize("chances", [[0.5, 0.5], [0.03, 0.97], [0.1] * 10])
def test_clusters_that_are_dealt_at_random_give_no_findings(chances, size):
    random, found = np.random.default_rng(2), 0
    theta, clusters = drawn(random, 300, size)
    for _ in range(60):
        groups = random.choice(len(chances), 300, p=chances)[clusters]
        found += (holm(contrasted(theta, groups, clusters)[1]) < RISK).any()
    assert found <= 3


def test_ignoring_the_clusters_would():
    random = np.random.default_rng(2)
    theta, clusters = drawn(random, 300, 5)
    groups = random.integers(2, size=300)[clusters]
    assert (holm(contrasted(theta, groups, np.arange(1500))[1]) < RISK).any()


def test_a_small_group_that_only_varies_more_is_no_finding():
    random, found = np.random.default_rng(3), 0
    for _ in range(60):
        theta = np.vstack([drawn(random, 150, alpha=0.3)[0], drawn(random, 1000, alpha=3)[0]])
        p = contrasted(theta, np.repeat([0, 1], [150, 1000]), np.arange(1150))[1][0]
        found += (holm(p) < RISK).any()
    assert found <= 6


def test_with_many_documents_the_test_is_the_textbooks():
    theta, clusters = drawn(np.random.default_rng(4), 20_000, 2, alpha=2.0)
    paired = contrasted(theta, np.arange(40_000) % 2, clusters)[1][0]
    np.testing.assert_allclose(paired, stats.ttest_rel(theta[::2], theta[1::2]).pvalue, atol=0.02)
    theta, groups = theta[::2], np.arange(20_000) % 2
    wanted = stats.ttest_ind(theta[::2], theta[1::2]).pvalue
    np.testing.assert_allclose(
        contrasted(theta, groups, np.arange(20_000))[1][0], wanted, atol=0.01
    )


def test_a_languages_artefact_cancels_and_a_true_difference_does_not():
    random = np.random.default_rng(5)
    theta, clusters = drawn(random, 4000)
    groups = clusters % 2
    languages = (random.random(4000) < np.where(groups, 0.9, 0.2)).astype(int)
    theta[languages == 1] = 0.7 * theta[languages == 1] + 0.3 * np.eye(K)[3]
    theta[groups == 0, 7] += 0.05
    assert holm(contrasted(theta, groups, clusters)[1][0])[3] < 1e-6
    differences, p = contrasted(theta, groups, clusters, languages)
    assert np.flatnonzero(holm(p[0]) < RISK).tolist() == [7]
    assert differences[0, [3, 7]] == pytest.approx([0, 0.05], abs=0.015)


@pytest.mark.parametrize("size", [1, 4])
def test_with_many_clusters_the_regression_is_that_of_statsmodels(size):
    random = np.random.default_rng(6)
    theta, clusters = drawn(random, 5000, size, alpha=1.0)
    columns = np.column_stack([random.normal(size=5000)[clusters], random.random(len(theta))])
    fitted = regressed(theta, columns, clusters)
    for topic in range(0, K, 5):
        model = sm.OLS(theta[:, topic], sm.add_constant(columns))
        theirs = model.fit(cov_type="cluster", cov_kwds={"groups": clusters})
        np.testing.assert_allclose(fitted.values[:, topic], theirs.params[1:])
        widths = (
            np.diff(fitted.interval()[..., topic], axis=0)[0] / np.diff(theirs.conf_int()[1:]).T
        )
        assert ((widths > 0.999) & (widths < 1.1)).all()


@pytest.mark.parametrize(("n_clusters", "size"), [(15, 8), (60, 1), (200, 3)])
def test_the_intervals_of_effects_cover(n_clusters, size):
    random, covered = np.random.default_rng(7), []
    for _ in range(60):
        theta, clusters = drawn(random, n_clusters, size)
        columns = np.column_stack(
            [random.exponential(size=n_clusters)[clusters], clusters % 5 == 0]
        )
        low, high = regressed(theta, columns, clusters).interval()
        covered.append((low <= 0) & (high >= 0))
    assert np.mean(covered) > 0.94


def test_holm_and_the_half_width():
    p = np.random.default_rng(8).random(50) ** 4
    np.testing.assert_allclose(holm(p), sm.stats.multipletests(p, method="holm")[1])
    spread = Spread(np.full(3, 0.01), np.array([0, 0.05, 1]), np.array([9, 9, 0.04]))
    reach = spread.half_width()
    assert reach[[0, 2]] == pytest.approx([0.196, 0.392], abs=1e-4)
    np.testing.assert_allclose(spread.p_values(reach), RISK, rtol=1e-5)


@pytest.mark.parametrize("share", [1e-4, 0.02, 0.2, 0.45])
def test_the_proxy_of_two_groups_is_that_of_kearns_and_saul(share):
    proxy = (1 - 2 * share) / (2 * np.log((1 - share) / share))
    found = proxy_ratio(np.array([[1.0, 0]]), np.array([[share, 1 - share]]))
    assert found == pytest.approx(proxy / (share * (1 - share)), rel=0.02)
