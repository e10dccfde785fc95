"""Training: keep rounds submitted ahead, take in their notes, write checkpoints, then the model."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from distributed import Client, Future

from dtopics import cluster
from dtopics.cluster.internals import DISCONNECTED
from dtopics.corpus.tables import Corpus
from dtopics.errors import ClusterError, notice
from dtopics.kernels.counts import add, chain, subtract
from dtopics.sampler import rounds
from dtopics.sampler.glosses import Glossary
from dtopics.sampler.history import history_rows
from dtopics.sampler.run import COUPLE_AT, WARM_SWEEPS
from dtopics.sampler.state import Snapshot
from dtopics.sampler.sums import estimate
from dtopics.settings import Sampling, Training
from dtopics.storage import Draft, Folder, Lock, MemoryFolder, Path
from dtopics.training import tables
from dtopics.training.bridge import Bridge, Learned, key_of
from dtopics.training.checkpoint import Saved, Schedule
from dtopics.training.coupling import Coupling, Given
from dtopics.training.crew import Crew
from dtopics.training.events import Events, Progress
from dtopics.training.job import Earlier, Job
from dtopics.training.memory import check_memory
from dtopics.training.output import Output

# A batch of rounds is one graph. It should outlast its own submission, yet keep progress lively.
_BATCH_SECONDS = 0.3
_MOST_ROUNDS = 20
_BATCHES_AHEAD = 2
# How often to look for workers that have come or gone.
_REGROUP_SECONDS = 2.0


class Aids(NamedTuple):
    """What a run is given beside its corpus."""

    lambdas: Given
    dictionary: Path | None
    earlier: Earlier | None


def train(
    corpus: Corpus,
    sampling: Sampling,
    training: Training,
    aids: Aids,
    output: Output,
    callback: Callable[[Progress], object] | None,
    client: Client | None,
    workers: int | None,
) -> Saved:
    """What `TopicModel.fit` and `dtopics train` do."""
    earlier = aids.earlier
    with (
        output.claimed(training) as places,
        cluster.connect(client, workers) as client,
        cluster.explained("go on with `resume=True`"),
    ):
        coupling = Coupling.for_training(aids.lambdas, sampling, corpus, client)
        job = Job.plan(corpus, sampling, training, coupling.key(corpus.n_pairs))
        cluster.check_readable(client, corpus.folder.file("tokens"))
        may_default = not output.resumes_without_glosses(corpus.fingerprint)
        bridge = Bridge.asked(aids.dictionary, corpus, may_default)
        # Without glosses the lexicon is not needed until the end, and a stopped run is spared it.
        learned = bridge.learn(client, corpus) if bridge.has_glosses else None
        glossary = learned.glossary(corpus) if learned else None
        job = replace(job.glossed(key_of(glossary)), start_from=earlier and earlier.fingerprint)
        check_memory(client, job)
        start = output.starting_point(job)
        if start and start.is_result_of(job):
            notice(f"{output.out} has done its {start.sweep} sweeps. Raise `sweeps` to extend it.")
            return start
        if job.run.auto_lambda and training.sweeps < COUPLE_AT:
            notice(
                f"auto λ is set after {COUPLE_AT} sweeps, or at the end of a shorter run such as "
                "this one, where it changes θ but not the topics."
            )
        with (
            Events(client, job, output.out, callback) as events,
            cluster.explained("go on with `resume=True`"),
            places.shared(client, job, start) as checkpoints,
            Trainer(client, job, glossary, checkpoints, events) as trainer,
        ):
            lambdas = bridge.lambdas(coupling.before_training(corpus.n_pairs))
            trainer.sample(start, lambdas, earlier)
            if output.checkpoint is not None and training.average == 1:
                trainer.checkpoint()
            model = trainer.write_model(places.model, coupling, bridge, learned)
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
        # What the manifest keeps from the run's first sweep on, whatever resumes it.
        self._lasting: dict[str, Any] = {"run": job.identity(), "warm_sweeps": WARM_SWEEPS}
        self._schedule = Schedule(job.run, 0)
        self._pending: deque[Future] = deque()
        self._looked = time.monotonic()
        self._new_crew = partial(Crew, client, job, glossary)
        self._crew = self._new_crew()

    def __enter__(self) -> "Trainer":
        return self

    def __exit__(self, *_: object) -> None:
        for future in self._pending:
            future.release()
        self._crew.release()

    def sample(self, start: Saved | None, lambdas: np.ndarray, earlier: Earlier | None) -> None:
        if start:
            self._history = start.folder.read("history").to_pylist()
            self._lasting["run"] = start.manifest["run"] | self._lasting["run"]
            self._lasting["warm_sweeps"] = start.warm_sweeps
            self._lasting["names"] = start.manifest.get("names", [])
            self._schedule.written(start.sweep)
            self._crew.restore(start)
        else:
            self._lasting["names"] = earlier.names if earlier else []
            self._crew.begin(lambdas, earlier)
        self._events.started(self._history)
        while self._sweep_to_checkpoint() < self._job.run.sweeps:
            saved = self.checkpoint()
            if self._client.nthreads() != self._crew.workers:
                self._crew.release()
                self._crew = self._new_crew()
            self._crew.restore(saved)

    def _sweep_to_checkpoint(self) -> int:
        """Play rounds until a checkpoint is due or all are done, and give the sweeps done."""
        crew, corpus, sweeps = self._crew, self._job.corpus, self._job.run.sweeps
        n_tokens = {lang: corpus.n_tokens(lang) for lang in corpus.langs}
        submitted, size, due, since = len(self._history), 1, False, time.perf_counter()
        while True:
            while len(self._pending) < _BATCHES_AHEAD and submitted < sweeps and not due:
                batch = self._schedule.batch(submitted, size)
                self._pending.append(crew.advance(self._job.run, rounds.play, batch))
                submitted = batch[-1][-1]
                self._events.submitted(crew, submitted)
                due = self._wants_checkpoint(submitted)
            if not self._pending:
                return submitted
            notes = self._pending[0].result()
            self._pending.popleft()
            seconds, since = time.perf_counter() - since, time.perf_counter()
            rows = history_rows(n_tokens, notes, seconds, len(crew.numbers))
            self._history += rows
            self._events.swept(self._history, len(rows), notes)
            size = max(1, min(int(_BATCH_SECONDS * len(notes) / seconds), 3 * size, _MOST_ROUNDS))

    def _wants_checkpoint(self, sweep: int) -> bool:
        """One is due, or the workers have changed and the partitions should be shared out again."""
        if self._checkpoints is None or not self._schedule.allows(sweep):
            return False
        if self._schedule.is_due(sweep):
            return True
        if time.monotonic() < self._looked + _REGROUP_SECONDS:
            return False
        self._looked = time.monotonic()
        return self._client.nthreads() != self._crew.workers

    def checkpoint(self) -> Saved:
        assert self._checkpoints
        sweep, began = len(self._history), time.perf_counter()
        self._events.saving("a checkpoint")
        try:
            with Draft(self._checkpoints, "checkpoint", overwrite=True) as draft:
                writes = self._crew.per_group(tables.write_checkpoint, self._job, draft.folder)
                cluster.gather(self._client, writes)
                manifest = draft.commit(self._describe(draft.folder), cluster.spread(self._client))
        except DISCONNECTED:
            raise
        except OSError as error:
            raise ClusterError(
                f"The checkpoint at sweep {sweep} failed. {str(error).rstrip('.')}. The one before "
                "it is intact, so you can go on with `resume=True`."
            ) from error
        self._schedule.written(sweep)
        self._events.checkpointed(sweep, time.perf_counter() - began)
        return Saved(draft.folder, manifest)

    def write_model(
        self, draft: Draft | None, coupling: Coupling, bridge: Bridge, learned: Learned | None
    ) -> Saved:
        """With no draft, the model's tables come to this process."""
        client, crew, job = self._client, self._crew, self._job
        self._events.saving("the model")
        parts = cluster.gather(
            client, crew.per_group(tables.write_pairs, job, draft and draft.folder)
        )
        folder = draft.folder if draft else MemoryFolder()
        if isinstance(folder, MemoryFolder):
            folder.files.update(file for part in parts for file in part.files.items())
        topic_word = chain(cluster.gather(client, crew.per_shard(estimate, job.run)))
        if job.dictionary:
            glosses = crew.per_group(tables.glossed, job, True)
            topic_word = subtract(topic_word, client.submit(add, glosses, pure=False).result())
        manifest = self._describe(folder) | tables.write_words(job, folder, topic_word)
        manifest |= {"kind": "model", "coupling": coupling.write(folder)}
        learned = learned or bridge.learn(client, job.corpus)
        manifest |= bridge.write(folder, learned, job, Snapshot.of(job.run.shape, topic_word))
        if draft is None:
            return Saved(folder, manifest)
        manifest = draft.commit(manifest, cluster.spread(client))
        return Saved(draft.folder, manifest)

    def _describe(self, folder: Folder) -> dict[str, Any]:
        """Write the history, and give the part of a manifest that checkpoints and models share."""
        folder.write("history", 0, pa.Table.from_pylist(self._history))
        alpha, beta = self._crew.front.priors.result()
        return {
            "langs": self._job.corpus.langs,
            "sweeps": len(self._history),
            **self._lasting,
            "part_bounds": self._job.bounds,
            "alpha": alpha.tolist(),
            "beta": beta.tolist(),
        }
