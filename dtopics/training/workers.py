"""A run shared out among one set of workers. Counts go between them; the client holds futures."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import chain, count, pairwise, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, Future

from dtopics import cluster
from dtopics.cluster.graph import Graph
from dtopics.cluster.heap import give_back
from dtopics.cluster.peers import Peers
from dtopics.sampler.documents import even_bounds
from dtopics.sampler.handover import Portion, part_for, regroup
from dtopics.sampler.rounds import open_with, play
from dtopics.sampler.run import Run
from dtopics.sampler.start import grow, load, take_over
from dtopics.sampler.state import Group, Note
from dtopics.sampler.sums import Team
from dtopics.training.checkpoint import ROUNDS, Checkpoint
from dtopics.training.job import Job, Start
from dtopics.training.tables import restore
from dtopics.training.warm_up import sampled

_LARGE = 20_000_000  # tokens
# Memory that is given back must be mapped again, so a run does not do it at every round.
_STEPS_TO_TIDY = 4


class Reached(NamedTuple):
    """The groups after some sweep. Dask moves them off a worker that is retired."""

    stage: int  #: of the run's `stages`
    sweep: int
    groups: list[Future]
    shares: list[Portion]

    def release(self) -> None:
        for future in self.groups:
            future.release()


class Batch(NamedTuple):
    """Some rounds that have been submitted."""

    notes: Future
    end: Reached


class WorkerPool:
    """Each worker has a group of partitions, and sums a shard of Ψ.

    Groups keep to their workers, and the loss of one is a `WorkerLost`. Only the lone group of a
    small corpus runs anywhere, and Dask repeats what it loses.
    """

    def __init__(self, client: Client, job: Job, start: Start, reached: Reached | None) -> None:
        """`reached` is where the groups of an earlier pool have got to."""
        self._client, self._job, self._start, self.graph = client, job, start, Graph(client)
        self._glossary = start.glossary and cluster.hold(client, start.glossary)
        self._stages, self._steps = job.stages, count()
        self.workers = cluster.wait_for_workers(client)
        numbers = share_out(job.partitions, self.workers)
        self._addresses = list(numbers)
        self.shares = list(map(Portion, numbers.values(), _shards(job, len(numbers))))
        parts = [start.codes.of_pairs(*span) for span in pairwise(job.bounds) if start.codes]
        self._codes = [
            cluster.hold(client, parts[n.start : n.stop]) for n in numbers.values() if parts
        ]
        self._is_large, self._rounds = job.n_tokens >= _LARGE, 0
        # The tasks that made an earlier pool's state are gone, so Dask could not make it again.
        is_pinned = len(numbers) > 1 or self._is_large or reached
        self._peers = Peers.of(self._addresses) if is_pinned else None
        self._homes: Sequence[str | None] = self._peers.addresses if self._peers else [None]
        #: The latest state that is known to be whole.
        self.reached = reached
        self._mailboxes: list[Future] = []
        self._stage, self._loaded, self._groups = -1, list[Future](), list[Future]()

    def begin(self) -> None:
        """Get to the run's first sweep, or else to where the earlier pool was."""
        stage, done, last = 0, self._stages[0].opening_rounds, len(self._stages) - 1
        if self.reached:
            stage, done, groups, shares = self.reached
            parts = [
                [
                    self.graph.call(part_for, new, *old)
                    for old in zip(shares, groups, strict=True)
                    if new.meets(old[0])
                ]
                for new in self.shares
            ]
            parts = self.graph.send(*parts)
            self._together(regroup, self._stages[stage], self._load(stage), parts)
        else:
            self._open()
        for number, run in list(enumerate(self._stages))[stage:]:
            if number > stage:
                self._enter(number)
                done = 0
            # A task for each round, since a running task cannot be stopped.
            for sweeps in run.rounds(done) if number < last else ():
                before = Reached(number, sweeps.start - 1, self._groups, self.shares)
                self._together(play, run, self._loaded, self._groups, repeat((sweeps,)))
                self._reach(before)

    def restore(self, saved: Checkpoint) -> None:
        """Go on from stored state. The scheduler then forgets every round before it.

        On a large corpus that takes as long as several sweeps. So if the groups already hold the
        state, they skip it until the scheduler has many rounds to forget.
        """
        if self._groups and self._is_large and self._rounds < ROUNDS:
            return
        self._rounds, self.reached = 0, None
        where = map(repeat, (self._job.corpus.langs, saved.folder, saved.sweep, saved.priors))
        self._together(restore, self._job.run, self._load(len(self._stages) - 1), *where)

    def play(self, run: Run, rounds: Sequence[range]) -> Batch:
        """`run` is the job's, but may have been given an end since."""
        self._rounds += len(rounds)
        self._together(play, run, self._loaded, self._groups, repeat(tuple(rounds)))
        end = Reached(self._stage, rounds[-1][-1], self._groups, self.shares)
        return Batch(self.of_first("notes"), end)

    def finish(self, batch: Batch) -> tuple[Note, ...]:
        """Wait for its rounds, and give their notes."""
        (notes,) = self.gather([batch.notes])
        self._reach(batch.end)
        return tuple(notes)

    def of_first(self, field: str) -> Future:
        """A field of the first group."""
        found = self.graph.call(read_field, field, self._groups[0], home=self._homes[0])
        return self.graph.send([found])[0][0]

    def per_group(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Start `function(*arguments, partitions, group)` beside each group."""
        return self._each(function, *map(repeat, arguments), self._loaded, self._groups)

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        if self._peers:
            return self._peers.gather(self._client, futures, self._team)
        return cluster.gather(self._client, futures)

    def conclude(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function(*arguments)` on any worker."""
        return self.gather(self.graph.send([self.graph.call(function, *arguments)])[0])[0]

    def is_outdated(self) -> bool:
        """Whether one of its workers has gone, or new ones would shorten a round."""
        now, partitions = cluster.usable_workers(self._client), self._job.partitions
        if not now.keys() >= set(self._addresses):
            return True
        return _partitions_per_thread(partitions, now) < _partitions_per_thread(
            partitions, self.workers
        )

    def left_on_purpose(self) -> bool:
        return bool(self._peers and self._peers.left_on_purpose(self._client))

    def release(self) -> None:
        """Drop all work but what was `reached`, also where a traceback keeps this object alive."""
        held = [*self._loaded, *self._codes, *self._mailboxes, *filter(None, [self._glossary])]
        if not self.reached or self._groups is not self.reached.groups:
            held += self._groups
        for future in held:
            future.release()

    @property
    def _team(self) -> list[Future]:
        """The tasks whose failure or loss holds up all others."""
        return [*self._groups, *(self.reached.groups if self.reached else [])]

    def _reach(self, state: Reached) -> None:
        if self._peers:
            self._peers.wait(self._client, state.groups, self._team)
        self.reached = state

    def _open(self) -> None:
        """The first rounds, from random topics."""
        run, guide = self._stages[0], self._start.guide
        guides = [guide and cluster.hold(self._client, guide), *[None] * len(self.shares)]
        self._together(open_with, run, self._load(0), self._lambdas(run), guides)

    def _enter(self, stage: int) -> None:
        """Start a stage from the end of the one before."""
        run, before = self._stages[stage], self._loaded
        if run.share > self._stages[stage - 1].share:
            self._together(grow, run, self._load(stage), self._lambdas(run), self._groups)
            return
        priors = run.with_codes(self._start.priors or run.first_priors)
        how = repeat(priors), repeat(bool(self._start.guide))
        self._together(take_over, run, self._load(stage), before, self._groups, *how)

    def _lambdas(self, run: Run) -> list[np.ndarray]:
        """Those of each group's pairs in a stage."""
        parts = np.split(self._start.lambdas, self._job.bounds[1:-1])
        parts = [own[sampled(len(own), run.share)] for own in parts]
        return [np.concatenate(parts[numbers.start : numbers.stop]) for numbers, _ in self.shares]

    def _load(self, stage: int) -> list[Future]:
        """Lay out a stage's partitions, unless they are those of the one before."""
        if self._peers and not self._mailboxes:
            self._mailboxes = self._each(Peers.listen, repeat(self._peers))
            self._peers.wait(self._client, self._mailboxes, self._mailboxes)
        run = self._stages[stage]
        if not self._loaded or run.documents is not self._stages[self._stage].documents:
            keywords = chain([self._start.keywords], repeat(None))
            ties = repeat(self._glossary), self._codes or repeat(()), keywords
            self._loaded = self._each(load, repeat(run), (n for n, _ in self.shares), *ties)
        self._stage = stage
        return self._loaded

    def _together(self, step: Callable[..., Group], run: Run, *columns: Any) -> None:
        """Have every group take a step, as `step(run, team, *its items of the columns)`."""
        turn, rows = next(self._steps), tuple(rows for _, rows in self.shares)
        contexts = (_StepContext(self._peers, rank, turn, rows, self._is_large) for rank in count())
        self._groups = self._each(
            _take, repeat(step), repeat(run), contexts, *columns, name=step.__name__
        )

    def _each(self, function: Callable[..., Any], *columns: Any, name: str = "") -> list[Future]:
        rows = zip(self._homes, *columns, strict=False)
        calls = [self.graph.call(function, *own, home=home, name=name) for home, *own in rows]
        return self.graph.send(calls)[0]


class _StepContext(NamedTuple):
    peers: Peers | None
    rank: int
    turn: int
    rows: tuple[range, ...]
    is_large: bool


def _take(step: Callable[..., Group], run: Run, context: _StepContext, *arguments: Any) -> Group:
    peers, rank, turn, rows, is_large = context
    if is_large and (step is not play or turn % _STEPS_TO_TIDY == 0):
        give_back()
    with peers.swapping(rank, turn) if peers else nullcontext(list) as swap:
        return step(run, Team(rank, list(rows), swap), *arguments)


def read_field(field: str, group: Group) -> Any:
    return attrgetter(field)(group)


def _shards(job: Job, groups: int) -> list[range]:
    """Ranges of words with about as many cells. After burn-in, a word has about √count."""
    counts = np.concatenate(job.word_uses())
    bounds = even_bounds(np.sqrt(counts), min(groups, len(counts)))
    return [range(*each) for each in pairwise([*bounds, *[len(counts)] * groups][: groups + 1])]


def _partitions_per_thread(partitions: int, workers: dict[str, int]) -> int:
    """How many the busiest thread sweeps in a round."""
    return -(-partitions // sum(workers.values()))


def share_out(partitions: int, workers: dict[str, int]) -> dict[str, range]:
    """Runs of partitions in proportion to threads, leaving out workers that save no time."""
    most = _partitions_per_thread(partitions, workers)
    chosen: dict[str, int] = {}
    for address in sorted(workers, key=lambda address: (-workers[address], address)):
        if sum(chosen.values()) * most < partitions:
            chosen[address] = workers[address]
    threads = np.cumsum([0, *chosen.values()])
    bounds = pairwise((-(-threads * partitions // threads[-1])).tolist())
    return {address: range(a, b) for address, (a, b) in zip(chosen, bounds, strict=True) if a < b}
