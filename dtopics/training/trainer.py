"""Training: keep rounds submitted ahead, take in their notes, write checkpoints, then the model."""

import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from distributed import Client, Future

from dtopics import cluster
from dtopics.cluster.internals import DISCONNECTED
from dtopics.cluster.peers import WorkerLost
from dtopics.corpus.tables import Corpus
from dtopics.errors import ClusterError, notice
from dtopics.model.coupling import Coupling, Given
from dtopics.model.fitted import FittedModel
from dtopics.sampler.glosses import Glossary
from dtopics.sampler.history import history_rows
from dtopics.sampler.run import COUPLE_AT, WARM_SWEEPS
from dtopics.settings import Sampling, Training
from dtopics.storage import Draft, Folder, Lock, Path
from dtopics.training import finish, tables
from dtopics.training.bridge import Bridge, Learned, Lessons, key_of
from dtopics.training.checkpoint import Saved, Schedule
from dtopics.training.events import Events, Progress
from dtopics.training.job import Earlier, Job
from dtopics.training.memory import check_memory
from dtopics.training.output import Output
from dtopics.training.workers import WorkerPool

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


class Aids(NamedTuple):
    """What a run is given beside its corpus."""

    lambdas: Given
    dictionary: Path | None
    earlier: Earlier | None = None


def train(
    corpus: Corpus,
    sampling: Sampling,
    training: Training,
    aids: Aids,
    output: Output,
    callback: Callable[[Progress], object] | None,
    client: Client | None,
    workers: int | None,
) -> FittedModel:
    """What `TopicModel.fit` and `dtopics train` do."""
    earlier = aids.earlier
    with (
        output.claimed(training) as places,
        cluster.connect(client, workers) as client,
        cluster.explained("go on with `resume=True`"),
        closing(Lessons(client, corpus)) as lessons,
    ):
        coupling = Coupling.for_training(aids.lambdas, sampling, corpus, client)
        sampling = output.as_in_format_1(sampling, corpus.fingerprint)
        job = Job.plan(corpus, sampling, training, coupling.key(corpus.n_pairs))
        cluster.check_readable(client, corpus.folder.file("tokens"))
        may_default = not output.resumes_without_glosses(corpus.fingerprint)
        bridge = Bridge.asked(aids.dictionary, corpus, may_default)
        learned = cache(partial(bridge.learn, client, corpus, lessons))
        glossary = learned().glossary(corpus) if bridge.has_glosses else None
        job = replace(job.glossed(key_of(glossary)), start_from=earlier and earlier.fingerprint)
        check_memory(client, job)
        start = output.starting_point(job)
        if start and start.is_result_of(job):
            notice(f"{output.out} has done its {start.sweep} sweeps. Raise `sweeps` to extend it.")
            return FittedModel(start.folder, start.manifest)
        if job.run.auto_lambda and training.sweeps < COUPLE_AT:
            notice(
                f"auto λ is set after {COUPLE_AT} sweeps, or at the end of a shorter run such as "
                "this one, where it changes θ but not the topics."
            )
        with (
            Events(client, job, output.out, callback) as events,
            cluster.explained("go on with `resume=True`"),
            places.shared(client, job, start) as checkpoints,
        ):
            trainer = Trainer(client, job, glossary, checkpoints, events)
            lambdas = bridge.lambdas(coupling.before_training(corpus.n_pairs))

            def work() -> Saved:
                # By half-way the tables have shrunk, and the lexicon can use the idle moments.
                trainer.sample(lambdas, earlier, halfway=lessons.start)
                if output.checkpoint is not None and training.average == 1:
                    trainer.checkpoint()
                return trainer.write_model(places.model, coupling, bridge, learned)

            saved = trainer.run(start, work)
        model = FittedModel(saved.folder, saved.manifest)
        model.tell_if_unaligned()
        return model


class Trainer:
    """The client's side of one run."""

    def __init__(
        self,
        client: Client,
        job: Job,
        glossary: Glossary | None,
        checkpoints: Lock | None,
        events: Events,
    ) -> None:
        self._client, self._job, self._checkpoints, self._events = client, job, checkpoints, events
        self._history: list[dict[str, Any]] = []
        self._done = 0  # sweeps, which are fewer than the history's while a loss is made up for
        # What the manifest keeps from the run's first sweep on, whatever resumes it.
        self._lasting: dict[str, Any] = {"run": job.identity(), "warm_sweeps": WARM_SWEEPS}
        self._saved: Saved | None = None  # the last state that the run can go back to
        self._schedule = Schedule(job.run, checkpoints is not None)
        self._pending: deque[Future] = deque()
        self._looked = time.monotonic()
        self._new_pool = partial(WorkerPool, client, job, glossary)

    def run(self, start: Saved | None, work: Callable[[], Saved]) -> Saved:
        """Do the work, which calls `sample` first. It starts again if a worker is lost."""
        if start:
            self._saved, self._done = start, start.sweep
            self._history = start.folder.read("history").to_pylist()
            self._lasting["run"] = start.manifest["run"] | self._lasting["run"]
            self._lasting["warm_sweeps"] = start.warm_sweeps
            self._lasting["names"] = start.manifest.get("names", [])
        self._events.started(self._history)
        losses = Counter[int]()
        while True:
            self._pool = self._new_pool()
            try:
                return work()
            except WorkerLost as error:
                losses[len(self._history)] += 1
                if losses[len(self._history)] > _MOST_LOSSES:
                    raise ClusterError(
                        f"Workers keep dying on one task, or cannot reach each other. {error} Use "
                        "more or larger workers, then go on with `resume=True`."
                    ) from error
                self._done = self._saved.sweep if self._saved else 0
                notice(f"{error} The run goes on from sweep {self._done}.")
                self._events.regrouped()
            finally:
                while self._pending:
                    self._pending.pop().release()
                self._pool.release()
            cluster.wait_until_settled(self._client, _SETTLE_SECONDS)

    def sample(
        self, lambdas: np.ndarray, earlier: Earlier | None, halfway: Callable[[], None]
    ) -> None:
        self._schedule.written(self._done)
        if self._saved:
            self._pool.restore(self._saved)
        else:
            self._lasting["names"] = earlier.names if earlier else []
            self._pool.begin(lambdas, earlier)
        while self._sweep_to_checkpoint(halfway) < self._job.run.sweeps:
            saved = self.checkpoint()
            if self._pool.is_outdated():
                self._pool.release()
                self._pool = self._new_pool()
            self._pool.restore(saved)

    def _sweep_to_checkpoint(self, halfway: Callable[[], None]) -> int:
        """Play rounds until a checkpoint is due or all are done, and give the sweeps done."""
        pool, corpus, sweeps = self._pool, self._job.corpus, self._job.run.sweeps
        n_tokens = {lang: corpus.n_tokens(lang) for lang in corpus.langs}
        submitted, size, due, since = self._done, 1, False, time.perf_counter()
        wanted = _BATCH_SECONDS + _SECONDS_PER_GROUP * len(pool.numbers)
        while True:
            while len(self._pending) < _BATCHES_AHEAD and submitted < sweeps and not due:
                batch = self._schedule.batch(submitted, size)
                self._pending.append(pool.play(batch))
                submitted = batch[-1][-1]
                self._events.submitted(pool, submitted)
                due = self._wants_checkpoint(submitted)
            if not self._pending:
                return submitted
            if 2 * self._done >= sweeps:
                halfway()
            (notes,) = pool.gather([self._pending[0]])
            self._pending.popleft()
            seconds, since = time.perf_counter() - since, time.perf_counter()
            rows = history_rows(n_tokens, notes, seconds)
            self._done += len(rows)
            if (new := self._done - len(self._history)) > 0:
                self._history += rows[-new:]
                self._events.swept(self._history, new, notes)
            size = max(1, min(int(wanted * len(notes) / seconds), 3 * size, _MOST_ROUNDS))

    def _wants_checkpoint(self, sweep: int) -> bool:
        """One is due, or the workers have changed and the partitions should be shared out again."""
        if not self._schedule.allows(sweep):
            return False
        if self._schedule.is_due(sweep):
            return True
        if time.monotonic() < self._looked + _REGROUP_SECONDS:
            return False
        self._looked = time.monotonic()
        return self._pool.is_outdated()

    def checkpoint(self) -> Saved:
        assert self._checkpoints
        sweep, began = self._done, time.perf_counter()
        self._events.saving("a checkpoint")
        try:
            with Draft(self._checkpoints, "checkpoint", overwrite=True) as draft:
                writes = self._pool.per_group(tables.write_checkpoint, self._job, draft.folder)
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
        self._saved = Saved(draft.folder, manifest)
        return self._saved

    def write_model(
        self,
        draft: Draft | None,
        coupling: Coupling,
        bridge: Bridge,
        learned: Callable[[], Learned],
    ) -> Saved:
        """With no draft, the model's tables come to this process."""
        client, pool, job = self._client, self._pool, self._job
        self._events.saving("the model")
        manifest = self._describe()
        pairs = pool.per_group(tables.write_pairs, job, draft and draft.folder)
        estimates = pool.per_group(finish.estimate, job)
        bridged = pool.hold((bridge, learned()))
        last = [*pairs, *estimates]
        folder, facts = pool.conclude(last, finish.write_words, job, bridged, pairs, estimates)
        self._write_history(folder)
        manifest |= facts | {"kind": "model", "coupling": coupling.write(folder)}
        if draft is None:
            return Saved(folder, manifest)
        manifest = draft.commit(manifest, cluster.spread(client))
        return Saved(draft.folder, manifest)

    def _write_history(self, folder: Folder) -> None:
        folder.write("history", 0, pa.Table.from_pylist(self._history[: self._done]))

    def _describe(self) -> dict[str, Any]:
        """The part of a manifest that checkpoints and models share."""
        ((alpha, beta),) = self._pool.gather([self._pool.of_first("priors")])
        return {
            "langs": self._job.corpus.langs,
            "sweeps": self._done,
            **self._lasting,
            "part_bounds": self._job.bounds,
            "alpha": alpha.tolist(),
            "beta": beta.tolist(),
        }
