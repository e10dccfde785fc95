"""What a run tells its callback and the scheduler's event log."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa
from distributed import Client, Future

from dtopics.cluster.event_log import (
    CELL,
    EventSender,
    Message,
    ignore_errors,
    new_id,
    thinned,
    valid_unicode,
)
from dtopics.cluster.tasks import start_gathering
from dtopics.kernels.counts import Counts, add, chain, subtract
from dtopics.model.coupling import histogram
from dtopics.sampler.run import COUPLE_AT, Run
from dtopics.sampler.state import Group, Note, Snapshot
from dtopics.training.job import Job
from dtopics.training.pace import Pace
from dtopics.training.stopping import window
from dtopics.training.tables import glossed
from dtopics.training.workers import WorkerPool

# A partition's time keeps this much of its past at each sweep.
_SMOOTHING = 0.8

# Topics change most at first, so they are looked at ever less often as a run goes on.
_LOOK_SECONDS = 1.5
_LOOK_SHARE = 0.05
_FETCH_SECONDS = 5.0

# An `auto` run is expected to take at least so many sweeps, and then as many more at a time.
_EXPECTED_SWEEPS = 100

# These bound the size of a message.
_WORDS = 8
_MOST_TOPICS = 1000
_MOST_BARS = 256


@dataclass(frozen=True)
class Progress:
    """What `TopicModel.fit` passes to its callback after each sweep.

    Examples
    --------
    >>> seen = []
    >>> fitted = dtopics.TopicModel(n_topics=5).fit(corpus, sweeps=3, callback=seen.append)
    >>> [(progress.sweep, progress.sweeps) for progress in seen]
    [(1, 3), (2, 3), (3, 3)]
    """

    sweep: int  #: sweeps done
    sweeps: int  #: sweeps in all, which with ``auto`` is a guess until the run has settled
    log_likelihood: float  #: per token
    moved: float  #: share of segments that changed topic
    tokens_per_second: float
    seconds_left: float
    client: Client = field(repr=False)  #: of the cluster that the run is on
    run: str = field(default="", repr=False)  #: its id on the dashboard
    warming_up: bool = False  #: the speed and the time left may still be far off


@runtime_checkable
class Watcher(Protocol):
    """A callback that also shows what happens when no new sweep ends."""

    def watch(self, client: Client, run: str) -> None:
        """The run has started. Its first sweep may be long in coming."""

    def repeated(self, progress: Progress, reached: int) -> None:
        """A sweep was done again, by a run that has gone back from the sweep `reached`."""


class Events:
    """One run's news. Only the caller's callback can stop the run from here.

    The run is called done when this block ends, so all saving belongs inside it.
    """

    def __init__(
        self, client: Client, job: Job, out: object, callback: Callable[[Progress], object] | None
    ) -> None:
        self._client, self._job, self._callback, self._id = client, job, callback, new_id()
        cell, sampling = CELL.get(), job.run.sampling
        # Until this sweep, `auto` λ is a placeholder.
        self._lambdas_from = min(COUPLE_AT, job.run.sweeps) if job.run.auto_lambda else 0
        self._is_open = job.run.is_open
        self._planned = max(_EXPECTED_SWEEPS, 4 * window(job)) if self._is_open else job.run.sweeps
        place = None if out is None else valid_unicode(str(out))
        self._about = about = {
            "name": cell[2] if cell else place or sampling.model,
            "out": place,
            "model": sampling.model,
            "n_topics": sampling.n_topics,
            "seed": str(sampling.seed),  # JavaScript would round a large number
            "partitions": job.partitions,
            "langs": job.corpus.langs,
            "pairs": job.corpus.n_pairs,
            "tokens": job.n_tokens,
            "sweeps": self._planned,
            "lambdas_from": self._lambdas_from,
        }
        # Every message says all this, since the log forgets its oldest ones.
        heading = {"run": self._id, "about": about, "cell": cell[:2] if cell else None}
        self._sender = EventSender(client, heading)
        self._began = self._looked = time.monotonic()
        # The top words and the histogram of λ after a sweep, on their way from the workers.
        self._looks: list[tuple[int, list[Future]]] = []
        self._looked_at = 0  # the sweep
        self._reached = 0  # the last sweep that the callback was given
        self._pace = Pace()
        self._threads = 1
        self._partition_seconds: np.ndarray | None = None

    def __enter__(self) -> "Events":
        return self

    @ignore_errors()
    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        if self._looks and error is None:
            self._sender.post_later(partial(self._collect, *self._looks.pop()))
        for future in (future for _, futures in self._looks for future in futures):
            future.release()
        self._sender.close(error)

    @ignore_errors()
    def started(self, history: Sequence[dict[str, Any]]) -> None:
        """The first tasks are submitted. `history` holds a resumed run's earlier sweeps."""
        self._sender.post(rows=thinned(history), resumed=len(history))
        if isinstance(self._callback, Watcher):
            self._callback.watch(self._client, self._id)

    @ignore_errors()
    def submitted(self, pool: WorkerPool, sweep: int) -> None:
        """The front of the run has moved to `sweep`."""
        self._threads = min(sum(pool.workers.values()), self._job.partitions)
        now = time.monotonic()
        waited = now - self._looked > max(_LOOK_SECONDS, _LOOK_SHARE * (now - self._began))
        is_new = not self._looked_at or self._looked_at < self._lambdas_from <= sweep
        if not self._looks and (waited or is_new):
            self._look(pool, sweep)

    def will_end(self, sweep: int) -> None:
        """An `auto` run has settled."""
        self._is_open, self._planned = False, sweep
        self._about["sweeps"] = sweep

    @ignore_errors()
    def went_back(self, sweep: int) -> None:
        """The run goes on from `sweep` on other workers, and what was on its way is lost."""
        self._sender.post(back_to=sweep)
        self._pace, self._looked_at = Pace(), 0
        while self._looks:
            self._looks.pop()[1][0].release()

    def swept(self, rows: Sequence[dict[str, Any]], notes: Sequence[Note]) -> None:
        """A batch of sweeps has ended. The callback hears of each once, even if it is repeated."""
        self._pace.add(len(rows), sum(row["seconds"] for row in rows))
        while self._is_open and self._planned <= rows[-1]["sweep"]:
            self._planned = self._about["sweeps"] = self._planned + _EXPECTED_SWEEPS
        seconds, is_known = self._pace.seconds, self._pace.is_known
        with ignore_errors():
            pace = seconds if is_known else None
            self._sender.post_later(partial(self._describe, rows, notes, pace))
            while self._looks and all(future.done() for future in self._looks[0][1]):
                self._sender.post_later(partial(self._collect, *self._looks.pop(0)))
        if self._callback is None:
            return
        for row in rows:
            progress = Progress(
                row["sweep"],
                self._planned,
                row["log_likelihood"],
                row["moved"],
                self._job.n_tokens / seconds,
                seconds * (self._planned - row["sweep"]),
                self._client,
                self._id,
                warming_up=not is_known,
            )
            if progress.sweep > self._reached:
                self._reached = progress.sweep
                self._callback(progress)
            elif isinstance(self._callback, Watcher):
                self._callback.repeated(progress, self._reached)

    @ignore_errors()
    def ended(self, pool: WorkerPool, sweep: int) -> None:
        """`sweep` was the last, and the model is being written."""
        self.saving("the model")
        if not (self._looks and self._looked_at == sweep):
            self._look(pool, sweep)

    @ignore_errors()
    def saving(self, what: str) -> None:
        """The sweeps pause or are over, and a checkpoint or the model is being written."""
        self._sender.post(saving=what)

    @ignore_errors()
    def checkpointed(self, sweep: int, seconds: float) -> None:
        """A checkpoint is written."""
        self._sender.post(checkpoint={"sweep": sweep, "seconds": seconds})

    def _look(self, pool: WorkerPool, sweep: int) -> None:
        self._looked, self._looked_at = time.monotonic(), sweep
        job, call = self._job, pool.graph.call
        has_lambdas = job.run.sampling.uses_lambdas and sweep >= self._lambdas_from
        has_glosses = job.dictionary or job.keywords
        glosses = call(add, pool.per_group(glossed, job) if has_glosses else [])
        seen = pool.per_group(look, job.run, glosses)
        self._looks.append((sweep, pool.graph.send([call(merge, job.run, has_lambdas, seen)])[0]))

    def _describe(
        self, rows: Sequence[dict[str, Any]], notes: Sequence[Note], pace: float | None
    ) -> Message:
        records = np.concatenate([note.records for note in notes])
        spent = np.bincount(records["partition"], records["seconds"]) / len(rows)
        # While the run warms up, a partition may be slow only because it compiles for the others.
        if pace is not None and (before := self._partition_seconds) is not None:
            # One slow sweep is chance, and would make the page cry wolf.
            kept = _SMOOTHING ** len(rows)
            spent = kept * before + (1 - kept) * spent
        self._partition_seconds = spent
        step = -(-len(spent) // _MOST_BARS)
        slowest = np.maximum.reduceat(spent, np.arange(0, len(spent), step))
        return {
            "rows": thinned(rows),
            "pace": pace,
            "threads": self._threads,
            "partitions": {"step": step, "seconds": slowest.tolist()},
        }

    def _collect(self, sweep: int, futures: list[Future]) -> Message:
        try:
            ((by_language, lambdas),) = start_gathering(self._client, futures).result(
                _FETCH_SECONDS
            )
        except TimeoutError:
            return {}
        finally:
            for future in futures:
                future.release()
        words = []
        for language, topics in enumerate(by_language):
            lists = pa.array(topics[:_MOST_TOPICS], pa.list_(pa.int32()))
            rows = lists.values.to_numpy() + self._job.run.shape.first_row(language)
            spelt = pa.ListArray.from_arrays(lists.offsets, self._spellings.take(rows))
            words.append([" ".join(top) for top in spelt.to_pylist()])
        return {"topics": {"sweep": sweep, "words": words, "lambdas": lambdas}}

    @cached_property
    def _spellings(self) -> pa.Array:
        """Of all languages, in the order of Ψ's rows."""
        return self._job.corpus.folder.read("vocabulary", 0, ["spelling"])[0].combine_chunks()


def look(run: Run, glosses: Counts, _: object, group: Group) -> tuple[Counts, np.ndarray]:
    """The top words' cells in a group's shard, and the histogram of its λ."""
    shape, shard, best = run.shape, group.table.shard, []
    own = glosses.between(*shard.cells[[0, -1]] + [0, 1]) if len(shard.cells) else shard
    snapshot = Snapshot.of(shape, subtract(shard, own))
    for language in range(len(run.n_words)):
        for topic, words in enumerate(snapshot.top_words(language, _WORDS)[:_MOST_TOPICS]):
            best += [(shape.first_row(language) + word) * shape.width + topic for word in words]
    kept = snapshot.topic_word.cells.searchsorted(np.array(sorted(best), np.uint32))
    lambdas = np.concatenate([state.lambdas for state in group.states])
    return Counts(*(column[kept] for column in snapshot.topic_word)), histogram(lambdas)


def merge(run: Run, has_lambdas: bool, seen: list[tuple[Counts, np.ndarray]]) -> tuple[Any, Any]:
    tables, histograms = zip(*seen, strict=True)
    snapshot = Snapshot.of(run.shape, chain(tables))
    words = [snapshot.top_words(language, _WORDS) for language in range(len(run.n_words))]
    return words, np.sum(histograms, axis=0).tolist() if has_lambdas else None
