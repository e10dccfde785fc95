import numpy as np
import pytest

from dtopics.kernels.counts import MAX_CELLS, Counts, add, column_totals, row_starts, tally
from dtopics.kernels.draw import BATCH
from dtopics.kernels.layout import SLOT_BITS, arrange
from dtopics.sampler.state import Shape, Snapshot


def random_table(rng, size, high):
    cells = np.unique(rng.integers(high, size=size)).astype(np.uint32)
    return Counts(cells, rng.choice([-2, -1, 1, 2], len(cells)).astype(np.int32))


@pytest.mark.parametrize("high", [5, 9000, 100_000, MAX_CELLS])
def test_sums_match_a_dictionary(high):
    rng = np.random.default_rng(high)
    tables = [random_table(rng, size, high) for size in (0, 1, 300, 2000, 2000)]
    expected = {}
    for table in tables:
        for cell, value in zip(*map(np.ndarray.tolist, table), strict=True):
            expected[cell] = expected.get(cell, 0) + value
    found = list(zip(*map(np.ndarray.tolist, add(tables)), strict=True))
    assert found == sorted(item for item in expected.items() if item[1])


def test_indexes_match_the_dense_table():
    dense = np.random.default_rng(0).poisson(0.3, (40, 16))
    dense[[0, 7, 39]] = dense[:, 3] = 0
    table = Counts(np.flatnonzero(dense).astype(np.uint32), dense[dense > 0].astype(np.int32))
    assert np.diff(row_starts(table, 0, 40, 16)).tolist() == (dense > 0).sum(1).tolist()
    assert column_totals(table, 16).tolist() == dense.sum(0).tolist()
    np.testing.assert_equal(
        tally(*np.divmod(table.cells.repeat(table.values)[::-1], 16), 16), table
    )
    best = np.argsort(-dense, axis=0, kind="stable")[:5]
    expected = [[row for row in rows if dense[row, k]] for k, rows in enumerate(best.T)]
    assert Snapshot.of(Shape(16, (40,)), table).top_words(0, 5) == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_layout_visits_each_segment_once_in_independent_batches(seed):
    rng = np.random.default_rng(seed)
    segments = np.cumsum([0, *rng.choice([1, 1, 1, 2, 5], 4000)])
    starts = np.sort([0, *rng.choice(segments, 60), segments[-1]])
    words = (rng.zipf(1.3, segments[-1]) % 900).astype(np.int32)
    (singles, multiples, _), order = arrange(words, starts, segments, 1000)
    assert sorted(order) == list(range(4000))
    documents = starts.searchsorted(segments[order], "right") - 1
    assert [*(singles.places >> SLOT_BITS), *multiples.documents] == documents.tolist()
    batches = np.arange(len(singles.batch_sizes)).repeat(singles.batch_sizes)
    firsts = singles.block_words[singles.block_batches.searchsorted(batches, "right") - 1]
    placed = singles.words[firsts + singles.places % (1 << SLOT_BITS)]
    assert (placed - 1000).tolist() == words[segments[order[: len(placed)]]].tolist()
    assert singles.batch_sizes.max() <= BATCH
    for column in (placed, documents[: len(placed)]):
        assert len(set(zip(batches, column, strict=True))) == len(placed)
