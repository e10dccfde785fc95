"""A run shared out among one set of workers. Counts go between them; the client holds futures."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise, repeat
from operator import getitem
from typing import Any

import numpy as np
from distributed import Client, Future

from dtopics.cluster import all_done, wait_for_workers
from dtopics.cluster.internals import Graph, lift_restrictions
from dtopics.corpus.documents import even_bounds
from dtopics.kernels.counts import Counts
from dtopics.sampler import start
from dtopics.sampler.glosses import Glossary
from dtopics.sampler.history import report
from dtopics.sampler.rounds import Front, exchange, play
from dtopics.sampler.run import Run
from dtopics.sampler.state import Priors
from dtopics.training.checkpoint import Saved
from dtopics.training.job import Earlier, Job
from dtopics.training.tables import restore

# There are groups × shards `send` tasks in a round, so large clusters keep to a few shards.
_MOST_SENDS = 64
_LEAST_SHARDS = 4
# Unless the table is large: a shard's worker takes in every group's changes to it, and its network
# link would then cost more than the tasks saved.
_SHARD_CELLS = 4_000_000
_ANCHOR_SECONDS = 5


def count_shards(groups: int, cells: int) -> int:
    return min(groups, max(_LEAST_SHARDS, _MOST_SENDS // groups, cells // _SHARD_CELLS))


class Crew:
    """Each worker has a group of partitions, and a few also add up a shard of Ψ each."""

    def __init__(self, client: Client, job: Job, glossary: Glossary | None = None) -> None:
        self._client, self._job, self.graph = client, job, Graph(client)
        # One task holds it, so that it is sent once.
        self._glossary = glossary and client.submit(partial(Glossary, *glossary), pure=False)
        self.workers = wait_for_workers(client)
        shares = share_out(job.partitions, self.workers)
        self.numbers = list(shares.values())
        counts = np.concatenate([job.corpus.vocabulary(lang).counts for lang in job.corpus.langs])
        most_cells = int(np.minimum(counts, job.run.shape.n_topics).sum())
        n_shards = min(count_shards(len(shares), most_cells), len(counts))
        # After burn-in, a word's row has about √count cells that are not zero.
        self._rows = [range(*b) for b in pairwise(even_bounds(np.sqrt(counts), n_shards))]
        self._loaded = self._load(job.run, self._anchors(list(shares)))
        self.front: Any = Front(self._loaded, [], None, self._rows)  # type: ignore[arg-type]

    def begin(self, lambdas: np.ndarray, earlier: Earlier | None) -> None:
        """Submit the warm-up from random topics, and start the run from where that ends."""
        run, bounds, call = self._job.run, self._job.bounds, self.graph.call
        warm, loaded = run.warm_up(), self._loaded
        if warm.sampling.segmentation != run.sampling.segmentation:
            loaded = self._load(warm, self._loaded)
        groups = [
            call(start.begin, warm, own, lambdas[bounds[numbers.start] : bounds[numbers.stop]])
            for numbers, own in zip(self.numbers, loaded, strict=True)
        ]
        if earlier:
            counts = self._client.submit(partial(Counts, *earlier.counts), pure=False)
            groups[0] = call(start.guided, groups[0], counts)
        self._start_from(warm, loaded, groups, warm.first_priors)
        # A task for each round, since a running task cannot be stopped.
        for sweeps in warm.rounds():
            self.advance(warm, play, [sweeps])
        owned = zip(self._loaded, self.front.groups, strict=True)
        groups = [call(start.take_over, run, *own) for own in owned]
        self._start_from(
            run, self._loaded, groups, (earlier and earlier.priors) or run.first_priors
        )

    def restore(self, saved: Saved) -> None:
        """Go on from stored state. The scheduler then forgets every round before it."""
        where = self._job, saved.folder, saved.sweep
        groups = [self.graph.call(restore, *where, own) for own in self._loaded]
        self._start_from(self._job.run, self._loaded, groups, saved.priors)

    def advance(self, run: Run, step: Callable[..., Front], *arguments: Any) -> Future:
        """Move the front on by a function of `sampler.rounds`. The future gives its notes."""
        call, front = self.graph.call, self.front
        if len(self.numbers) > 1:
            front = step(run, front, *arguments, call=call)
        else:
            whole = call(sweep_alone, step, run, arguments, *front)
            group, total, priors = (call(getitem, whole, place) for place in range(3))
            front = front._replace(groups=[group], sums=[total], priors=priors)
        wanted = front.groups, front.sums, [front.priors, call(report, front.sums)]
        groups, sums, (priors, notes) = self.graph.send(*wanted)
        self.front = front._replace(groups=groups, sums=sums, priors=priors)
        return notes

    def per_group(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Start `function(*arguments, partitions, group)` beside each group."""
        owned = zip(self._loaded, self.front.groups, strict=True)
        return self.graph.send([self.graph.call(function, *arguments, *own) for own in owned])[0]

    def per_shard(self, function: Callable[..., Any], *arguments: Any) -> list[Future]:
        calls = [self.graph.call(function, *arguments, each) for each in self.front.sums]
        return self.graph.send(calls)[0]

    def release(self) -> None:
        """Drop all work, also where a traceback keeps this object alive."""
        for future in [*self._loaded, *self.front.groups, *self.front.sums, self.front.priors]:
            if isinstance(future, Future):
                future.release()

    def _load(self, run: Run, beside: Sequence[Future | None]) -> list[Future]:
        """Lay each group's partitions out, on the worker that holds its future."""
        places = zip(self.numbers, repeat(self._glossary), beside, strict=False)
        return self.graph.send([self.graph.call(start.load, run, *each) for each in places])[0]

    def _start_from(self, run: Run, loaded: list[Any], groups: list[Any], priors: Priors) -> None:
        self.front = Front(loaded, groups, self.graph.call(Priors, *priors), self._rows)
        self.advance(run, exchange)

    def _anchors(self, homes: list[str]) -> Sequence[Future | None]:
        """A scrap of data on each worker, for a group's tasks to follow.

        The restrictions are lifted once they have served: Dask never runs a restricted task again,
        even a loosely restricted one, if it was lost while the cluster had no worker.
        """
        if len(self.workers) == 1:
            return [None]
        loosely = {"allow_other_workers": True, "pure": False}
        anchors = [self._client.submit(int, workers=[home], **loosely) for home in homes]
        all_done(anchors, _ANCHOR_SECONDS)
        lift_restrictions(self._client, anchors)
        return anchors


def sweep_alone(step: Callable[..., Front], run: Run, arguments: Any, *front: Any) -> Any:
    """With one group there is nothing to exchange, so one task saves the trips to the scheduler."""
    _, (group,), priors, _, (total,) = step(run, Front(*front), *arguments)
    return group._replace(changes=group.changes._replace(tables=[])), total, priors


def share_out(partitions: int, workers: dict[str, int]) -> dict[str, range]:
    """Runs of partitions in proportion to threads, leaving out workers that save no time."""
    turns = -(-partitions // sum(workers.values()))
    chosen: dict[str, int] = {}
    for address in sorted(workers, key=lambda address: (-workers[address], address)):
        if sum(chosen.values()) * turns < partitions:
            chosen[address] = workers[address]
    threads = np.cumsum([0, *chosen.values()])
    bounds = pairwise((-(-threads * partitions // threads[-1])).tolist())
    return {address: range(a, b) for address, (a, b) in zip(chosen, bounds, strict=True) if a < b}
