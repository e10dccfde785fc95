"""The correction for hubness, against its definition."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from dtopics.kernels.best import Best, offer_tile
from dtopics.lexicon.hubness import mutual_margin
from dtopics.search.confidence import NEIGHBOURS, corrected, corrected_table
from dtopics.search.neighbours import Nearest


@pytest.mark.parametrize("seed", range(3))
def test_the_mutual_margin_is_a_cell_over_the_best_of_its_row_and_of_its_column(seed):
    random = np.random.default_rng(seed)
    table = random.random((30, 20), np.float32) * (random.random((30, 20)) < 0.4)
    expected = table**2 / np.outer(table.max(axis=1), table.max(axis=0))
    np.testing.assert_allclose(mutual_margin(csr_array(table)), expected[table > 0], 1e-6)


def test_a_hub_loses_to_the_true_counterpart():
    table = np.random.default_rng(0).uniform(0.05, 0.1, (40, 41)).astype(np.float32)
    np.fill_diagonal(table, 0.4)
    table[:, -1] = 0.5
    ours, theirs = (np.sort(each)[:, -NEIGHBOURS:].mean(axis=1) for each in (table, table.T))
    expected = table / (table + (ours[:, None] + theirs) / 2)
    np.testing.assert_allclose(corrected_table(table), expected, 1e-5)

    near = Nearest(Best.none(40, NEIGHBOURS), Best.none(41, NEIGHBOURS))
    offer_tile(table, 0, 0, *near)
    assert set(near.forward.ids[:, 0]) == {40}
    matches = corrected(near, "all").forward
    assert matches.ids[:, 0].tolist() == list(range(40))
    np.testing.assert_allclose(matches.scores[:, 0], expected.diagonal(), 1e-5)
