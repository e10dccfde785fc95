"""Where a run starts from, where it keeps its checkpoints, and where its model goes."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from distributed import Client

from dtopics import cluster
from dtopics.corpus.tables import Corpus
from dtopics.errors import ClusterError, InputError, notice
from dtopics.model.publishing import place_beside
from dtopics.settings import Sampling, Training
from dtopics.storage import Draft, Lock, Path, locate, locked, remove_folder
from dtopics.training import checkpoint as checkpoints
from dtopics.training.checkpoint import Checkpoint
from dtopics.training.job import Job


@dataclass(frozen=True)
class Output:
    """The arguments of `fit` that concern files."""

    out: Path | None
    overwrite: bool
    checkpoint: Path | None
    resume: bool

    @property
    def checkpoint_url(self) -> str | None:
        if self.checkpoint is not None:
            return locate(self.checkpoint)
        return None if self.out is None else f"{locate(self.out)}.checkpoint"

    @property
    def may_replace(self) -> bool:
        return self.overwrite or self.resume

    @contextmanager
    def claimed(self, training: Training, corpus: Corpus) -> Iterator["Places"]:
        """Hold the folders against other runs, and refuse what can be refused before any work."""
        url, may_replace = self.checkpoint_url, self.may_replace
        if url is None and (self.resume or training.checkpoint_every):
            raise InputError("`resume` and `checkpoint_every` need `checkpoint` or `out`.")
        if self.out is not None and locate(self.out) == url:
            raise InputError(f"{self.out} cannot hold both the model and its checkpoint.")
        with ExitStack() as stack:
            draft = lock = None
            if self.out is not None:
                draft = stack.enter_context(Draft(self.out, "model", may_replace))
                if not corpus.has_own_folder:
                    with Draft(place_beside(draft.folder.url), "corpus", may_replace):
                        pass  # refuses a folder that is taken
            if url is not None:
                lock = stack.enter_context(locked(url, may_replace))
                if Checkpoint.find(url, "checkpoint") and not may_replace:
                    raise InputError(
                        f"{url} holds a checkpoint of an earlier run. Pass `resume=True` to go on "
                        "from it, or `overwrite=True` to start again."
                    )
                with Draft(lock, "checkpoint", may_replace):
                    pass  # refuses a folder of other files
            yield Places(draft, lock)
            # A finished model can be resumed itself, so its default checkpoint has no further use.
            if lock and self.checkpoint is None:
                remove_folder(lock, "checkpoint")

    def with_stored_beta(self, sampling: Sampling) -> Sampling:
        """A run that is resumed keeps its β unless it is given one, whatever the default is now."""
        if self.resume and not self.overwrite and sampling.beta is None:
            model = None if self.out is None else locate(self.out)
            found = Checkpoint.find(self.checkpoint_url, "checkpoint")
            if found := found or Checkpoint.find(model, "model"):
                return replace(sampling, beta=found.manifest["run"]["beta"])
        return sampling

    def starting_point(self, job: Job) -> Checkpoint | None:
        """What the job goes on from, or is the result of already. None is the beginning."""
        if not self.resume:
            return None
        if (start := self._furthest(job)) is None:
            notice("There is nothing to resume, so training starts from the beginning.")
        elif not start.is_result_of(job):
            try:
                start.check_leads_to(job)
            except InputError:
                if not self.overwrite:
                    raise
                why = start.difference(job) or f"it has done {start.sweep} sweeps"
                notice(f"Cannot resume {start.url}: {why}. Training starts from the beginning.")
                return None
        return start

    def _furthest(self, job: Job) -> Checkpoint | None:
        """The checkpoint, or the finished model if that is the same run further on."""
        saved = Checkpoint.find(self.checkpoint_url, "checkpoint")
        model = Checkpoint.find(None if self.out is None else locate(self.out), "model")
        if saved is None or model is None:
            return saved or model
        if saved.difference(job) and not self.overwrite:
            return saved  # to be refused, rather than removed
        if not model.difference(job):
            usable = saved.difference(job) or saved.sweep <= model.sweep
            return model if usable and model.sweep <= job.run.sweeps else saved
        # Only a run that was allowed to replace the model leaves the default checkpoint beside it.
        if self.checkpoint is not None and not self.overwrite:
            raise InputError(f"{self.out} holds another model. Add `overwrite=True`.")
        return saved


class Places(NamedTuple):
    """The folders that a run holds."""

    model: Draft | None
    checkpoints: Lock | None

    @contextmanager
    def shared(self, client: Client, job: Job, start: Checkpoint | None) -> Iterator[Lock | None]:
        """Check that the workers reach them, and give the folder for this run's checkpoints."""
        if self.model:
            cluster.check_writable(client, self.model.folder.url)
        if self.checkpoints is None:
            with tempfile.TemporaryDirectory(prefix="dtopics-") as folder, locked(folder) as lock:
                yield lock if _is_shared(client, job, lock) else None
            return
        cluster.check_writable(client, self.checkpoints.url)
        if start is None:
            remove_folder(self.checkpoints, "checkpoint")
        yield self.checkpoints


def _is_shared(client: Client, job: Job, temporary: Lock) -> bool:
    """Whether checkpoints on this machine can cut Dask's history."""
    with suppress(ClusterError):
        cluster.check_writable(client, temporary.url)
        return True
    if not job.run.is_open and job.run.sweeps > checkpoints.ROUNDS * job.run.sampling.round_sweeps:
        notice(
            "With no `checkpoint` or `out` on shared storage, a lost worker repeats the "
            "run from its first sweep."
        )
    return False
