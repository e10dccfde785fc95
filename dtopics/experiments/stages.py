"""Resumable stages: telling which are up to date, and running the rest.

There are two ways to know that a stage's output is up to date:

- By its *name*, if that is the `key` of all that decides it. A change then leads to another name,
  and nothing is ever out of date.
- By a *record*, if people should be able to find it. That holds the stage's *recipe*, which is its
  settings and those of earlier stages, and once it has finished, a hash of its output. So a changed
  setting, a stop half-way, and output that was removed or replaced are all noticed.

Another release may prepare, sample or score otherwise, so its results are never combined with this
one's. The release is part of every key, and of the settings of the stages that depend on it.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Any, NamedTuple, TypeVar

from distributed import Client

from dtopics import __version__, storage
from dtopics.cluster import OnStage, no_progress
from dtopics.errors import InputError

T = TypeVar("T")

#: The name of the setting that holds dtopics's version.
RELEASE = "release"

#: Writes a stage's output at the given URL, whole or not at all.
Work = Callable[["Runner", str], object]


class State(Enum):
    NEW = "to do"
    STARTED = "to resume"
    DONE = "done"
    STALE = "out of date"


class Status(NamedTuple):
    state: State
    why: str = ""  #: the reason, if it is stale


@dataclass(frozen=True, eq=False)
class Stage:
    """The work that makes one file or folder from the output of the stages that it `needs`."""

    output: str
    work: Work
    needs: Sequence["Stage"] = ()
    _: KW_ONLY
    name: str = ""
    record: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    checkpoint: str | None = None  #: the folder where unfinished work is saved
    resume: Work | None = None  #: goes on from there, in place of `work`
    #: Whether the output of an earlier recipe is a start for the present one.
    extends: Callable[[dict[str, Any], dict[str, Any]], bool] | None = None

    @property
    def recipe(self) -> dict[str, Any]:
        earlier = {key: value for stage in self.needs for key, value in stage.recipe.items()}
        return {**earlier, **self.settings}

    def status(self) -> Status:
        found = content_hash(self.output)
        if self.record is None:
            return Status(State.DONE if found else State.NEW)
        record = storage.read_json(self.record)
        if why := _difference(record, self.recipe):
            has_output = found or (self.checkpoint and content_hash(self.checkpoint))
            return Status(State.STALE, why) if has_output else Status(State.NEW)
        if not (made := (record or {}).get("output")):
            return Status(State.STARTED)
        if found not in (made, None):
            return Status(State.STALE, "has been changed since this command made it")
        return Status(State.DONE if found else State.NEW)

    def can_resume(self) -> bool:
        """Whether there is a checkpoint of this recipe, or an output that it `extends`."""
        if not (self.checkpoint and self.record and (record := storage.read_json(self.record))):
            return False
        was, now = record.get("recipe", {}), self.recipe
        if record.get("output") is None:
            return was == now and content_hash(self.checkpoint) is not None
        is_start = self.extends is not None and self.extends(was, now)
        return is_start and record["output"] == content_hash(self.output)


@dataclass
class Runner:
    """Runs stages on a cluster. Threads may share it, and each stage still runs only once."""

    client: Client
    progress: OnStage = no_progress
    redo: bool = False  #: even the stages that are done
    lock: storage.Lock | None = None  #: of the run's folder, checked before a record is written
    stopping: threading.Event = field(default_factory=threading.Event)
    _results: dict[Any, Future[Any]] = field(default_factory=dict)

    @property
    def where(self) -> dict[str, Any]:
        """The arguments that put a call of the library on this cluster."""
        return {"client": self.client, "progress": self.progress}

    def make(self, stage: Stage) -> str:
        """Bring a stage up to date, and give the URL of its output."""
        self.once(stage.output, lambda: self._run(stage))
        return stage.output

    def is_done(self, stage: Stage) -> bool:
        return not self.redo and stage.status().state is State.DONE

    def once(self, name: Any, find: Callable[[], T]) -> T:
        """The result of `find`. The first thread to ask calls it, and the others wait."""
        mine: Future[T] = Future()
        if (result := self._results.setdefault(name, mine)) is mine:
            try:
                mine.set_result(find())
            except BaseException as error:
                mine.set_exception(error)
        return result.result()

    def check(self, *_: object) -> None:
        """A callback that ends a job when the run is interrupted."""
        if self.stopping.is_set():
            raise CancelledError

    def _run(self, stage: Stage) -> None:
        if self.is_done(stage):
            return
        for earlier in stage.needs:
            self.make(earlier)
        resume = stage.resume if stage.can_resume() else None
        self._check_lock()
        # Before the new record, which would make an earlier recipe's checkpoint pass for its own.
        if stage.checkpoint and not resume:
            storage.remove_folder(stage.checkpoint, "checkpoint")
        if stage.record:
            storage.write_json(stage.record, {"recipe": stage.recipe, "output": None})
        (resume or stage.work)(self, stage.output)
        if stage.record:
            made = content_hash(stage.output)
            self._check_lock()
            storage.write_json(stage.record, {"recipe": stage.recipe, "output": made})

    def _check_lock(self) -> None:
        if self.lock:
            self.lock.check()


def pending(stages: Sequence[Stage], wanted: Sequence[Stage]) -> dict[Stage, Status]:
    """Those of `stages` that must run to bring the `wanted` ones up to date, in order."""
    needed, found = set(wanted), {}
    for stage in reversed(stages):
        if stage in needed and (status := stage.status()).state is not State.DONE:
            found[stage] = status
            needed.update(stage.needs)
    return dict(reversed(found.items()))


def record_release(url: str, overwrite: bool) -> None:
    """Note the release in a folder of keyed stages, or refuse one with another release's results.

    None of that release's stages would be used, but the reports of them would be replaced.
    """
    record = storage.read_json(file := f"{url}/stages/release.json") or {}
    if record.get(RELEASE) == __version__:
        return
    names = {name for name in storage.names_in(url) if not name.startswith(".")}
    if names - {storage.MANIFEST, "stages"} and not overwrite:
        raise InputError(
            f"{url} {_other_release(record)}. Choose another `out` to keep its results, or pass "
            "`overwrite=True` to compute them all again here."
        )
    storage.write_json(file, {RELEASE: __version__})


def key(*deciding: Any) -> str:
    """A name for whatever these values decide."""
    text = json.dumps([__version__, *deciding], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def content_hash(url: str) -> str | None:
    """A hash of a file, or of a folder's manifest. None if there is neither."""
    files = filter(storage.is_file, (url, f"{url}/{storage.MANIFEST}"))
    return next(map(storage.file_hash, files), None)


def _difference(record: dict[str, Any] | None, now: dict[str, Any]) -> str:
    """How a record differs from a recipe, or nothing if it does not."""
    if record is None:
        return "was not made by this command"
    was = record.get("recipe", {})
    if was.get(RELEASE) != now.get(RELEASE):
        return _other_release(was)
    for name in {**now, **was}:
        if was.get(name) != now.get(name):
            return f"was made with {name} = {_show(was.get(name))}, not {_show(now.get(name))}"
    return ""


def _other_release(settings: dict[str, Any]) -> str:
    release = f"dtopics {settings[RELEASE]}" if RELEASE in settings else "an earlier dtopics"
    return f"was made by {release}, whose results may differ from those of {__version__}"


def _show(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
