"""Groups on threads of their own, which swap their changes through a table that all can see."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

from dtopics import threads
from dtopics.kernels.counts import Counts, chain, tally
from dtopics.sampler import rounds, start
from dtopics.sampler.documents import Documents, offsets
from dtopics.sampler.run import Run
from dtopics.sampler.state import Changes, Shape
from dtopics.sampler.sums import Team, _Packed, empty_table, exchange
from dtopics.settings import Sampling, Training

N_WORDS = 300


def documents(number):
    """Each partition has the first 20 words, and 40 that few others have."""
    random, starts = np.random.default_rng(number), offsets([30] * 12)
    known = np.concatenate([np.arange(20), 20 + 30 * number + np.arange(40)]).astype(np.int32)
    return [Documents(random.choice(known, 360), starts, np.arange(361)) for _ in range(2)]


RUN = Run(Sampling(n_topics=5, optimize_priors=True), Training(21), (N_WORDS,) * 2, documents)


def played(shares, cuts):
    barrier, posted = threading.Barrier(len(shares), timeout=200), {}

    def play(rank):
        def swap(parts):
            posted[rank] = parts
            barrier.wait()
            found = [posted[sender][rank] for sender in range(len(shares))]
            barrier.wait()
            return found

        team = Team(rank, [range(*each) for each in pairwise(cuts)], swap)
        partitions = start.load(RUN, shares[rank])
        group = start.begin(RUN, team, partitions, np.ones(12 * len(partitions)))
        return rounds.play(RUN, team, partitions, group, RUN.rounds())

    with ThreadPoolExecutor(len(shares)) as pool:
        return list(pool.map(play, range(len(shares))))


@pytest.mark.parametrize("cuts", [[0, 7, 310, 600], [0, 600, 600, 600]])
def test_groups_end_as_one_would_and_hold_their_own_words_alone(cuts):
    (alone,), shares = played([range(6)], [0, 600]), [range(1), range(1, 4), range(4, 6)]
    groups, whole = played(shares, cuts), alone.table.shard
    np.testing.assert_equal(chain([group.table.shard for group in groups]), whole)
    np.testing.assert_equal(
        [s.topics for g in groups for s in g.states], [s.topics for s in alone.states]
    )
    for numbers, group in zip(shares, groups, strict=True):
        own = [side.words + N_WORDS * i for n in numbers for i, side in enumerate(documents(n))]
        is_own = np.isin(whole.cells // 16, own)
        assert not is_own.all()
        np.testing.assert_equal(
            group.table.snapshot.topic_word, Counts(*(c[is_own] for c in whole))
        )
        np.testing.assert_equal(group.table.snapshot.totals, RUN.shape.totals(whole))
        np.testing.assert_equal(group.priors, alone.priors)


@pytest.mark.parametrize("value", [1, 127, 128, -129, 40_000, -(2**31) + 1])
@pytest.mark.parametrize("gap", [1, 255, 256, 70_000, 2**31])
def test_packing_loses_nothing(value, gap):
    table = Counts(np.uint32([2**30, 2**30 + gap]), np.int32([value, -1]))
    np.testing.assert_equal(_Packed.of(table).unpack(), table)


@pytest.mark.parametrize("n_threads", [2, 7, 16])
def test_threads_share_a_large_sum_with_a_long_tail_of_empty_rows(n_threads):
    shape, random = Shape(16, (60_000, 40_000)), np.random.default_rng(n_threads)
    rows = (90_000 ** random.random((4, 300_000))).astype(int)
    topics = random.integers(16, size=rows.shape, dtype=np.uint32)
    tables = [tally(*each, 16) for each in zip(rows, topics, strict=True)]
    whole, team = tally(rows.ravel(), topics.ravel(), 16), Team.alone(shape)
    given = team, empty_table(shape, team, []), Changes(tables, shape.totals(whole))
    table, _ = threads.run_with(n_threads, exchange, *given)
    np.testing.assert_equal(table.snapshot.topic_word, whole)
    starts = np.searchsorted(whole.cells, 16 * np.arange(shape.n_rows + 1))
    np.testing.assert_equal(table.snapshot.starts, starts)
