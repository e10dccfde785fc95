"""Summing the groups' changes into the next snapshot of Ψ.

Each group sums one range of words, its *shard*. It is sent every group's changes to that range, and
sends each group back the sum, for that group's own words alone.
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dtopics import threads
from dtopics.kernels.counts import Counts, add, chain, no_counts, row_starts
from dtopics.sampler.documents import offsets
from dtopics.sampler.state import Changes, Note, Partition, Shape, Snapshot, State, TopicWords

# Partitions per thread whose changes are held before they are summed.
WAVE = 4
# Under this many cells, handing work to a thread costs more than it saves.
_WORTH_A_THREAD = 50_000
# Adding takes room for twice its input, so a large table is added a piece at a time.
_MOST_AT_ONCE = 2_000_000
# Adding `_SAMPLE` cells takes about as long as passing over `_ZEROS` cells that are zero.
_SAMPLE, _ZEROS = 1000, 64_000


class Team(NamedTuple):
    """The groups of a run, as one of them sees them. All make the same calls to `swap`."""

    rank: int
    rows: list[range]  #: each group's shard
    #: Given something for each group, gives what each group has for this one.
    swap: Callable[[list[Any]], list[Any]] = list

    @classmethod
    def alone(cls, shape: Shape) -> "Team":
        return cls(0, [range(shape.n_rows)])

    def share(self, value: Any) -> list[Any]:
        """Every group's `value`."""
        return self.swap([value] * len(self.rows))


class _Packed(NamedTuple):
    """A table for the network, in the narrowest types that hold it: mostly half the size."""

    first: int
    gaps: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, table: Counts) -> "_Packed":
        gaps, most = np.diff(table.cells, prepend=table.cells[:1]), abs(table.values).max(initial=0)
        gaps = gaps.astype(np.min_scalar_type(gaps.max(initial=0)))
        values = table.values.astype(np.min_scalar_type(-1 - int(most)))
        return cls(int(table.cells[:1].sum()), gaps, values)

    def unpack(self) -> Counts:
        cells = np.cumsum(self.gaps, dtype=np.uint32) + np.uint32(self.first)
        return Counts(cells, self.values.astype(np.int32))


def empty_table(shape: Shape, team: Team, partitions: Sequence[Partition]) -> TopicWords:
    """Ψ with no counts yet. The groups tell each other which words they have."""
    is_own = np.zeros(shape.n_rows, bool)
    for singles, multiples, _ in (layout for each in partitions for layout in each.layouts):
        is_own[singles.words] = is_own[multiples.words] = True
    wanted = team.swap([is_own[rows.start : rows.stop] for rows in team.rows])
    return TopicWords(Snapshot.of(shape, no_counts()), no_counts(), wanted)


def exchange(team: Team, table: TopicWords, changes: Changes) -> tuple[TopicWords, Note]:
    """Ψ with every group's changes."""
    began, (shape, own, _, totals) = time.perf_counter(), table.snapshot
    if len(team.rows) == 1:
        tables, (_, total, records) = changes.tables, changes
        size = sum(each.cells.nbytes + each.values.nbytes for each in tables)
    else:
        change, total, records, size = _to_shards(team, shape, changes)
        changed, size = _from_shards(team, shape, table.wanted, change, size)
        tables, shard = [changed], summed([table.shard, change], shape)
    snapshot = Snapshot(shape, *_indexed([own, *tables], shape), totals + total)
    shard = shard if len(team.rows) > 1 else snapshot.topic_word
    note = Note(records, size, time.perf_counter() - began)
    return TopicWords(snapshot, shard, table.wanted), note


def _to_shards(
    team: Team, shape: Shape, changes: Changes
) -> tuple[Counts, np.ndarray, np.ndarray, int]:
    """All groups' changes to this one's shard and to the totals, their records, and the bytes."""
    whole, none = summed(changes.tables, shape), changes.records[:0]
    parts = threads.spread(lambda rows: _Packed.of(rows_of(whole, rows, shape)), team.rows)
    messages = [
        (part, changes.totals, none if i else changes.records) for i, part in enumerate(parts)
    ]
    packed, totals, records = zip(*team.swap(messages), strict=True)
    change = summed(threads.spread(_Packed.unpack, packed), shape)
    return change, np.sum(totals, axis=0), np.concatenate(records), _bytes(packed, team.rank)


def _from_shards(
    team: Team, shape: Shape, wanted: list[np.ndarray], change: Counts, received: int
) -> tuple[Counts, int]:
    """The changes to this group's own words, and the bytes that all groups have exchanged."""
    rows = change.cells // shape.width - team.rows[team.rank].start

    def chosen(is_own: np.ndarray) -> _Packed:
        kept = np.flatnonzero(is_own.take(rows))
        return _Packed.of(Counts(change.cells.take(kept), change.values.take(kept)))

    parts = threads.spread(chosen, wanted)
    size = received + _bytes(parts, team.rank)
    packed, sizes = zip(*team.swap([(part, size) for part in parts]), strict=True)
    return _joined(threads.spread(_Packed.unpack, packed)), sum(sizes)


def in_waves(
    shape: Shape, size: int, work: Callable[[int], tuple[State, Changes]]
) -> tuple[list[State], Changes]:
    """The new state of each of a group's partitions, and their changes together."""
    states, tables, totals, records = [], [no_counts()], [], []
    wave = WAVE * threads.AVAILABLE.get()
    for first in range(0, size, wave):
        if first:
            tables = [summed(tables, shape)]
        for state, changes in threads.spread(work, range(first, min(first + wave, size))):
            states.append(state)
            tables += changes.tables
            totals.append(changes.totals)
            records.append(changes.records)
    return states, Changes(tables, np.sum(totals, axis=0), np.concatenate(records))


def summed(tables: Sequence[Counts], shape: Shape) -> Counts:
    """`add` on all threads."""
    return _joined(threads.spread(partial(_sum_rows, tables, shape), _cut(tables, shape)))


def _indexed(tables: Sequence[Counts], shape: Shape) -> tuple[Counts, np.ndarray]:
    """`summed`, and where each of its rows starts."""

    def piece(rows: range) -> tuple[Counts, np.ndarray]:
        counts = _sum_rows(tables, shape, rows)
        return counts, row_starts(counts, rows.start, len(rows), shape.width)

    cuts, index = _cut(tables, shape), np.zeros(shape.n_rows + 1, np.int64)
    parts, starts = zip(*threads.spread(piece, cuts), strict=True)

    def place(rows: range, own: np.ndarray, first: int) -> None:
        np.add(own[1:], first, index[rows.start + 1 : rows.stop + 1])

    threads.spread(place, cuts, starts, offsets([own[-1] for own in starts])[:-1])
    return _joined(parts), index


def _joined(parts: Sequence[Counts]) -> Counts:
    """`chain`, on all threads if that is worth it."""
    bounds = offsets([len(part.cells) for part in parts])
    if len(parts) == 1 or bounds[-1] < _MOST_AT_ONCE:
        return chain(parts)
    whole = Counts(np.empty(bounds[-1], np.uint32), np.empty(bounds[-1], np.int32))

    def place(part: Counts, start: int, stop: int) -> None:
        whole.cells[start:stop], whole.values[start:stop] = part

    threads.spread(place, parts, bounds[:-1], bounds[1:])
    return whole


def _sum_rows(tables: Sequence[Counts], shape: Shape, rows: range) -> Counts:
    return add([rows_of(table, rows, shape) for table in tables])


def rows_of(table: Counts, rows: range, shape: Shape) -> Counts:
    return table.between(rows.start * shape.width, rows.stop * shape.width)


def _cut(tables: Sequence[Counts], shape: Shape) -> list[range]:
    """At least a range per thread, each about as much work. Rare words' rows are mostly zeros."""
    size = sum(len(table.cells) for table in tables)
    parts = max(min(threads.AVAILABLE.get(), 1 + size // _WORTH_A_THREAD), size // _MOST_AT_ONCE)
    if parts == 1:
        return [range(shape.n_rows)]
    cells = np.concatenate([table.cells[::_SAMPLE] for table in tables])
    last = max(table.cells[-1:].sum() for table in tables)
    cells = np.sort(np.concatenate([cells, np.arange(cells.min(), last, _ZEROS, dtype=int)]))
    cuts = [int(cells[len(cells) * part // parts]) // shape.width for part in range(1, parts)]
    return [range(*bounds) for bounds in pairwise([0, *cuts, shape.n_rows])]


def _bytes(parts: Sequence[_Packed], rank: int) -> int:
    """Of those that cross the network."""
    return sum(part.gaps.nbytes + part.values.nbytes for i, part in enumerate(parts) if i != rank)
