"""Checkpoints: when they are due, and where a run may go on from."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from dtopics.errors import InputError, notice
from dtopics.sampler.estimates import Priors
from dtopics.sampler.run import USUAL_AVERAGE, Run
from dtopics.storage import Folder, open_folder, read_manifest
from dtopics.training.job import Job
from dtopics.training.stopping import settled_at

#: By default a checkpoint is due after this many rounds, which bounds the history that Dask keeps,
#: or after this long, which bounds the work that a lost worker costs.
ROUNDS = 200
SECONDS = 300.0


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A run's state after some sweep. A finished model's folder serves as one too."""

    folder: Folder
    manifest: dict[str, Any]

    @classmethod
    def find(cls, url: str | None, kind: str) -> "Checkpoint | None":
        return cls(*open_folder(url, kind)) if url and read_manifest(url) else None

    @property
    def url(self) -> str:
        return self.folder.url

    @property
    def sweep(self) -> int:
        return int(self.manifest["sweeps"])

    @property
    def priors(self) -> Priors:
        return Priors(*(np.array(self.manifest[name], np.float64) for name in Priors._fields))

    def difference(self, job: Job) -> str | None:
        """The first way in which the job is not this run, in words."""
        changes = {
            name: f"`{name}` has changed"
            for name in ("lambdas", "dictionary", "keywords", "start_from")
        }
        changes["corpus"] = "the corpus has changed"
        changes["codes"] = "the corpus's vectors or `link_by` have changed"
        if "dictionary" not in self.manifest["run"]:
            changes["dictionary"] = "it was trained as with `dictionary='none'`"
        first = {"corpus": job.corpus.fingerprint, "n_topics": job.run.shape.n_topics}
        # These decide the defaults of other settings, and the keywords' prior.
        first["codes"] = job.codes
        unset = {"dictionary": job.dictionary, "keywords": job.keywords}
        for name, wanted in (first | job.identity() | unset).items():
            if (stored := self.manifest["run"].get(name)) != wanted:
                return changes.get(name, f"`{name}` was {stored} and is now {wanted}")
        return None

    def is_result_of(self, job: Job) -> bool:
        run, average = job.run, self.manifest.get("average")
        if self.difference(job) or average is None:
            return False
        if not run.is_open:
            return (self.sweep, average) == (run.sweeps, run.average)
        settled = self._settled_at(job)
        # A run that was told to go on for longer is as good.
        return (
            settled is not None
            and run.training.average in (None, average)
            and (self.sweep >= run.ending_after(settled).sweeps)
        )

    def check_leads_to(self, job: Job) -> None:
        run = job.run
        if difference := self.difference(job):
            raise InputError(
                f"Cannot resume {self.url}: {difference}. Use the earlier one, or start again "
                "with `overwrite=True` in place of `resume=True`."
            )
        if self.sweep > run.averages_after:
            average = run.training.average or (USUAL_AVERAGE if run.average > 1 else 1)
            raise InputError(
                f"Cannot resume {self.url}: it has done {self.sweep} sweeps, so `sweeps` must be "
                + (
                    f"at least {self.sweep}."
                    if average == 1
                    else f"at least {self.sweep + average}, since its last {average} are averaged."
                )
            )
        if run.is_open and (settled := self._settled_at(job)) and settled < self.sweep:
            notice(
                f"The run had settled at sweep {settled}, but has done {self.sweep}. It goes on "
                "from there, so it has more sweeps than a fresh run with `sweeps='auto'` would."
            )
        elif self.sweep % run.sampling.round_sweeps and self.sweep < run.sweeps:
            notice(
                f"The run ended within a round, at sweep {self.sweep}. Its extension is sound, but "
                f"not bit for bit one run of {run.sweeps} sweeps. For that, keep `sweeps` a "
                f"multiple of {run.sampling.round_sweeps}."
            )

    def _settled_at(self, job: Job) -> int | None:
        return settled_at(job, self.folder.read("history")["log_likelihood"].to_pylist())


class Schedule:
    """When checkpoints are due. Since they change no bit, the clock may have a say."""

    def __init__(self, run: Run, has_folder: bool, is_kept: bool = False) -> None:
        """A kept checkpoint of an averaged run is of the last round before the averaging."""
        self._has_folder, self._is_kept = has_folder, is_kept
        self.follow(run)
        self.written(0)

    def follow(self, run: Run) -> None:
        """Also when an `auto` run has been given its end."""
        self._run, every = run, run.sampling.round_sweeps
        is_final = self._is_kept and run.average > 1
        self._final = run.averages_after // every * every if is_final else None
        self._last = min(run.averages_after, run.sweeps - 1) if self._has_folder else 0

    def written(self, sweep: int) -> None:
        self._sweep, self._time = sweep, time.monotonic()

    def allows(self, sweep: int) -> bool:
        """Checkpoints hold no averages."""
        return self._sweep < sweep <= self._last

    def is_due(self, sweep: int) -> bool:
        if sweep == self._final:
            return self.allows(sweep)
        if every := self._run.training.checkpoint_every:
            return self.allows(sweep) and sweep // every > self._sweep // every
        rounds = (sweep - self._sweep) / self._run.sampling.round_sweeps
        return self.allows(sweep) and (rounds >= ROUNDS or time.monotonic() > self._time + SECONDS)

    def batch(self, done: int, most: int) -> Sequence[range]:
        """The next rounds, up to the first after which a checkpoint is due."""
        rounds = list(islice(self._run.rounds(done), most))
        due = [count for count, sweeps in enumerate(rounds, 1) if self.is_due(sweeps[-1])]
        return rounds[: min(due, default=most)]
