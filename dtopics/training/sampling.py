"""Sampling on a cluster: keep rounds submitted ahead, write checkpoints, and outlive workers."""

import time
from collections import Counter, deque
from contextlib import nullcontext
from typing import Any

import pyarrow as pa
from distributed import Client

from dtopics import cluster
from dtopics.cluster.internals import DISCONNECTED
from dtopics.cluster.peers import WorkerLost
from dtopics.errors import ClusterError, notice
from dtopics.sampler.history import history_rows
from dtopics.storage import Draft, Folder, Lock
from dtopics.training import tables
from dtopics.training.checkpoint import Checkpoint, Schedule
from dtopics.training.events import Events
from dtopics.training.job import Job, Start
from dtopics.training.stopping import has_settled, window
from dtopics.training.workers import Batch, Reached, WorkerPool

# A batch of rounds is one task for each group. It should outlast its submission by far, yet keep
# progress lively.
_BATCH_SECONDS, _SECONDS_PER_GROUP = 0.4, 0.05
_MOST_ROUNDS = 50
_BATCHES_AHEAD = 2
# How often to look for workers that have come or gone.
_REGROUP_SECONDS = 2.0
# After a loss, how long to wait for more.
_SETTLE_SECONDS = 3.0
# So many losses of a worker are borne without the run getting any further.
_MOST_LOSSES = 3


class Sampler:
    """The client's side of one run."""

    def __init__(
        self, client: Client, job: Job, start: Start, checkpoints: Lock | None, events: Events
    ) -> None:
        self._client = client
        #: Once an `auto` run has settled, this has its number of sweeps.
        self.job = job
        self._checkpoints, self._events = checkpoints, events
        self._history: list[dict[str, Any]] = []
        self._done = 0  # sweeps, which are fewer than the history's while a loss is made up for
        self._names = start.names
        self._saved: Checkpoint | None = None  # the last state that the run can go back to
        self._pending: deque[Batch] = deque()
        self._losses = Counter[int]()  # of workers, by the furthest sweep
        self._looked = time.monotonic()
        self._start = start

    def run(
        self, resumed: Checkpoint | None, folder: Folder | None, keeps_checkpoint: bool
    ) -> tuple[Folder, dict[str, Any]]:
        """Do the sweeps, and write the counts to the folder, or to memory if there is none.

        Returns where they are, and what a manifest says of them.
        """
        self._schedule = Schedule(self.job.run, self._checkpoints is not None, keeps_checkpoint)
        if resumed:
            self._saved, self._done = resumed, resumed.sweep
            self._history = resumed.folder.read("history").to_pylist()
            self._names = resumed.manifest["names"]
        self._events.started(self._history)
        self._end_if_settled()
        self._schedule.written(self._done)
        is_local = self._client.scheduler.address.startswith("inproc:")
        with nullcontext() if is_local else cluster.asking_for(self._client, self.job.partitions):
            reached = None
            while True:
                self._pool = self._new_pool(reached)
                try:
                    self._sweep()
                    if keeps_checkpoint and self.job.run.average == 1:
                        self._checkpoint()
                    written = self._write_counts(folder)
                    self._release(keep_reached=False)
                    return written
                except WorkerLost as error:
                    reached = self._recover(error)
                except BaseException:
                    self._release(keep_reached=False)
                    raise

    def _new_pool(self, reached: Reached | None) -> WorkerPool:
        return WorkerPool(self._client, self.job, self._start, reached)

    def _recover(self, error: WorkerLost) -> Reached | None:
        """Where the run goes on: from what retired workers have handed over, or a checkpoint."""
        is_planned, reached = self._pool.left_on_purpose(), self._pool.reached
        self._release(keep_reached=True)
        if not is_planned:
            self._losses[len(self._history)] += 1
            if self._losses[len(self._history)] > _MOST_LOSSES:
                self._release(keep_reached=False)
                raise ClusterError(
                    f"Workers keep dying on one task, or cannot reach each other. {error} Use "
                    "more or larger workers, then go on with `resume=True`."
                ) from error
        if not (reached and all(self._client.who_has(reached.groups).values())):
            self._release(keep_reached=False)
            reached, before = None, self._done
            self._done = self._saved.sweep if self._saved else 0
            self._schedule.written(self._done)
            if before > self._done or not is_planned:
                notice(f"{error} The run goes on from sweep {self._done}.")
        self._events.went_back(self._done)
        if not is_planned:
            cluster.wait_until_settled(self._client, _SETTLE_SECONDS)
        return reached

    def _release(self, keep_reached: bool) -> None:
        """Nothing may be left to keep a task alive that waits for a lost worker."""
        while self._pending:
            notes, end = self._pending.pop()
            notes.release()
            end.release()
        self._pool.release()
        if self._pool.reached and not keep_reached:
            self._pool.reached.release()

    def _sweep(self) -> None:
        if self._saved and not self._pool.reached:
            self._pool.restore(self._saved)
        else:
            self._pool.begin()
            if self._schedule.is_due(self._done):  # a worker was retired while it was written
                self._checkpoint()
        while self._done < self.job.run.sweeps and self._sweep_to_pause() < self.job.run.sweeps:
            saved = self._checkpoint() if self._schedule.is_due(self._done) else None
            if self._pool.is_outdated():
                self._pool.release()
                self._pool = self._new_pool(self._pool.reached)
                if not saved:
                    self._pool.begin()
            if saved:
                self._pool.restore(saved)

    def _sweep_to_pause(self) -> int:
        """Play rounds until there is something else to do, and give the sweeps done."""
        pool, corpus = self._pool, self.job.corpus
        n_tokens = {lang: corpus.n_tokens(lang) for lang in corpus.langs}
        submitted, size, due, since = self._done, 1, False, time.perf_counter()
        wanted = _BATCH_SECONDS + _SECONDS_PER_GROUP * len(pool.shares)
        while True:
            while len(self._pending) < _BATCHES_AHEAD and submitted < self._horizon and not due:
                batch = [r for r in self._schedule.batch(submitted, size) if r[-1] <= self._horizon]
                self._pending.append(pool.play(self.job.run, batch))
                submitted = batch[-1][-1]
                self._events.submitted(pool, submitted)
                due = self._wants_pause(submitted)
            if not self._pending:
                return submitted
            notes = pool.finish(self._pending[0])
            self._pending.popleft()
            seconds, since = time.perf_counter() - since, time.perf_counter()
            rows = history_rows(n_tokens, notes, seconds)
            self._done += len(rows)
            if (new := self._done - len(self._history)) > 0:
                self._history += rows[-new:]
                due |= self._end_if_settled()
            self._events.swept(rows, notes)
            size = max(1, min(int(wanted * len(notes) / seconds), 3 * size, _MOST_ROUNDS))

    @property
    def _horizon(self) -> int:
        """The last sweep that is sure to be done."""
        run, every = self.job.run, window(self.job)
        return (len(self._history) // every + 1) * every if run.is_open else run.sweeps

    def _end_if_settled(self) -> bool:
        """Give an `auto` run its end, if it is time. Tells whether it was."""
        run, history = self.job.run, [row["log_likelihood"] for row in self._history]
        if not (run.is_open and has_settled(self.job, history)):
            return False
        self.job = self.job.ending_after(len(history))
        self._schedule.follow(self.job.run)
        self._events.will_end(self.job.run.sweeps)
        return True

    def _wants_pause(self, sweep: int) -> bool:
        """A checkpoint is due, or the workers have changed and should share the work again."""
        if self._schedule.is_due(sweep):
            return True
        if time.monotonic() < self._looked + _REGROUP_SECONDS:
            return False
        self._looked = time.monotonic()
        return self._pool.is_outdated()

    def _checkpoint(self) -> Checkpoint:
        assert self._checkpoints
        sweep, began = self._done, time.perf_counter()
        self._events.saving("a checkpoint")
        try:
            with Draft(self._checkpoints, "checkpoint", overwrite=True) as draft:
                writes = self._pool.per_group(tables.write_checkpoint, self.job, draft.folder)
                self._pool.gather(writes)
                self._write_history(draft.folder)
                manifest = draft.commit(self._describe(), cluster.spread(self._client))
        except DISCONNECTED:
            raise
        except OSError as error:
            raise ClusterError(
                f"The checkpoint at sweep {sweep} failed. {str(error).rstrip('.')}. The one before "
                "it is intact, so you can go on with `resume=True`."
            ) from error
        self._schedule.written(sweep)
        self._events.checkpointed(sweep, time.perf_counter() - began)
        self._saved = Checkpoint(draft.folder, manifest)
        return self._saved

    def _write_counts(self, folder: Folder | None) -> tuple[Folder, dict[str, Any]]:
        pool, job = self._pool, self.job
        self._events.ended(pool, self._done)
        facts = self._describe()
        pairs = pool.per_group(tables.write_pairs, job, folder)
        estimates = pool.per_group(tables.estimate, job)
        written = pool.conclude(tables.write_topics, job, pairs, estimates)
        self._write_history(written)
        return written, facts

    def _write_history(self, folder: Folder) -> None:
        folder.write("history", 0, pa.Table.from_pylist(self._history[: self._done]))

    def _describe(self) -> dict[str, Any]:
        """The part of a manifest that checkpoints and models share."""
        ((alpha, beta),) = self._pool.gather([self._pool.of_first("priors")])
        return {
            "langs": self.job.corpus.langs,
            "sweeps": self._done,
            "run": self.job.identity(),
            "names": list(self._names),
            "part_bounds": self.job.bounds,
            "alpha": alpha.tolist(),
            "beta": beta[: len(self.job.run.n_words)].tolist(),
        }
