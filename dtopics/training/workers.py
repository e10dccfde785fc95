"""A run shared out among one set of workers. Counts go between them; the client holds futures."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import chain, count, pairwise, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, Future

from dtopics import cluster
from dtopics.cluster.internals import Graph
from dtopics.cluster.peers import Peers
from dtopics.sampler.documents import even_bounds
from dtopics.sampler.rounds import open_with, play
from dtopics.sampler.run import Run
from dtopics.sampler.start import load, take_over
from dtopics.sampler.state import Group
from dtopics.sampler.sums import Team
from dtopics.training.checkpoint import ROUNDS, Checkpoint
from dtopics.training.job import Job, Start
from dtopics.training.tables import restore

_LARGE = 20_000_000  # tokens


class WorkerPool:
    """Each worker has a group of partitions, and sums a shard of Ψ.

    Groups keep to their workers, and the loss of one is a `WorkerLost`. Only the lone group of a
    small corpus runs anywhere, and Dask repeats what it loses.
    """

    def __init__(self, client: Client, job: Job, start: Start) -> None:
        self._client, self._job, self._start, self.graph = client, job, start, Graph(client)
        self._glossary, self._turns = (
            start.glossary and cluster.hold(client, start.glossary),
            count(),
        )
        self.workers = cluster.wait_for_workers(client)
        self._shares = shares = share_out(job.partitions, self.workers)
        self.numbers, self._rows = list(shares.values()), _shards(job, len(shares))
        parts = (
            [start.codes.of_pairs(*span) for span in pairwise(job.bounds)] if start.codes else []
        )
        self._codes = [cluster.hold(client, parts[n.start : n.stop]) for n in self.numbers if parts]
        self._is_large, self._rounds = job.n_tokens >= _LARGE, 0
        self._peers = Peers.of(list(shares)) if len(shares) > 1 or self._is_large else None
        self._homes: Sequence[str | None] = self._peers.addresses if self._peers else [None]
        self._loaded: list[Future] = []
        self._groups: list[Future] = []

    def begin(self) -> None:
        """Submit the warm-up from random topics, and start the run from where that ends."""
        run, bounds, warm = self._job.run, self._job.bounds, self._job.run.warm_up()
        lambdas, guide, loaded = self._start.lambdas, self._start.guide, self._load()
        if warm.sampling.segmentation != run.sampling.segmentation:
            loaded = self._lay_out(warm)
        own = [lambdas[bounds[numbers.start] : bounds[numbers.stop]] for numbers in self.numbers]
        guides = [guide and cluster.hold(self._client, guide), *[None] * len(own)]
        self._together(open_with, warm, loaded, own, guides)
        # A task for each round, since a running task cannot be stopped.
        for sweeps in warm.rounds(done=1):
            self._together(play, warm, loaded, self._groups, repeat((sweeps,)))
        priors = run.with_codes(self._start.priors or run.first_priors)
        self._together(
            take_over,
            run,
            self._loaded,
            loaded,
            self._groups,
            repeat(priors),
            repeat(bool(guide)),
        )

    def restore(self, saved: Checkpoint) -> None:
        """Go on from stored state. The scheduler then forgets every round before it.

        That costs a large corpus several sweeps, so groups that have the state do it seldom.
        """
        if self._groups and self._is_large and self._rounds < ROUNDS:
            return
        self._rounds = 0
        where = map(repeat, (saved.folder, saved.sweep, saved.priors))
        self._together(restore, self._job.run, self._load(), repeat(self._job.corpus.langs), *where)

    def play(self, rounds: Sequence[range]) -> Future:
        """The future gives the rounds' notes."""
        self._rounds += len(rounds)
        self._together(play, self._job.run, self._loaded, self._groups, repeat(tuple(rounds)))
        return self.of_first("notes")

    def of_first(self, field: str) -> Future:
        """A field of the first group."""
        found = self.graph.call(read_field, field, self._groups[0], home=self._homes[0])
        return self.graph.send([found])[0][0]

    def per_group(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Start `function(*arguments, partitions, group)` beside each group."""
        return self._each(function, *map(repeat, arguments), self._loaded, self._groups)

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        if self._peers:
            return self._peers.gather(self._client, futures, self._groups)
        return cluster.gather(self._client, futures)

    def conclude(self, last: list[Future], function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(*arguments)` on any worker. It needs nothing of the groups but their `last`."""
        (done,) = self.graph.send([self.graph.call(function, *arguments)])
        if self._peers:
            return self._peers.gather(self._client, done, last, is_last=True)[0]
        return cluster.gather(self._client, done)[0]

    def is_outdated(self) -> bool:
        """Whether one of its workers has gone, or new ones would shorten a round."""
        now, partitions = self._client.nthreads(), self._job.partitions
        if not self._shares.keys() <= now.keys():
            return True
        return _turns(partitions, now) < _turns(partitions, self.workers)

    def release(self) -> None:
        """Drop all work, also where a traceback keeps this object alive."""
        for future in [*self._loaded, *self._groups, *self._codes, *filter(None, [self._glossary])]:
            future.release()
        if self._peers:
            self._peers.close(self._client)

    def _load(self) -> list[Future]:
        if not self._loaded:
            if self._peers:
                self.gather(self._each(Peers.listen, repeat(self._peers)))
            self._loaded = self._lay_out(self._job.run)
        return self._loaded

    def _lay_out(self, run: Run) -> list[Future]:
        ties = (
            repeat(self._glossary),
            self._codes or repeat(()),
            chain([self._start.keywords], repeat(None)),
        )
        return self._each(load, repeat(run), self.numbers, *ties)

    def _together(self, step: Callable[..., Group], run: Run, *columns: Any) -> None:
        """Have every group take a step, as `step(run, team, *its items of the columns)`."""
        turn = next(self._turns)
        seats = (_Seat(self._peers, rank, turn, tuple(self._rows)) for rank in count())
        self._groups = self._each(
            _take, repeat(step), repeat(run), seats, *columns, name=step.__name__
        )

    def _each(self, function: Callable[..., Any], *columns: Any, name: str = "") -> list[Future]:
        rows = zip(self._homes, *columns, strict=False)
        calls = [self.graph.call(function, *own, home=home, name=name) for home, *own in rows]
        return self.graph.send(calls)[0]


class _Seat(NamedTuple):
    peers: Peers | None
    rank: int
    turn: int
    rows: tuple[range, ...]


def _take(step: Callable[..., Group], run: Run, seat: _Seat, *arguments: Any) -> Group:
    peers, rank, turn, rows = seat
    with peers.swapping(rank, turn) if peers else nullcontext(list) as swap:
        return step(run, Team(rank, list(rows), swap), *arguments)


def read_field(field: str, group: Group) -> Any:
    return attrgetter(field)(group)


def _shards(job: Job, groups: int) -> list[range]:
    """Ranges of words with about as many cells. After burn-in, a word has about √count."""
    counts = np.concatenate(job.word_uses())
    bounds = even_bounds(np.sqrt(counts), min(groups, len(counts)))
    return [range(*each) for each in pairwise([*bounds, *[len(counts)] * groups][: groups + 1])]


def _turns(partitions: int, workers: dict[str, int]) -> int:
    """The partitions that the busiest thread sweeps in a round."""
    return -(-partitions // sum(workers.values()))


def share_out(partitions: int, workers: dict[str, int]) -> dict[str, range]:
    """Runs of partitions in proportion to threads, leaving out workers that save no time."""
    turns = _turns(partitions, workers)
    chosen: dict[str, int] = {}
    for address in sorted(workers, key=lambda address: (-workers[address], address)):
        if sum(chosen.values()) * turns < partitions:
            chosen[address] = workers[address]
    threads = np.cumsum([0, *chosen.values()])
    bounds = pairwise((-(-threads * partitions // threads[-1])).tolist())
    return {address: range(a, b) for address, (a, b) in zip(chosen, bounds, strict=True) if a < b}
