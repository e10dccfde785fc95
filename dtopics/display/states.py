"""What the dashboard knows of one run, one grid or one command.

The `state` of each is what its client has said: running, then done, stopped or failed. Its `status`
is what the page shows, and also takes in what the scheduler sees.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field

from dtopics.cluster.event_log import MOST_ROWS, Message, thinned
from dtopics.cluster.health import Health

MOST_NOTES = 100

# A run's next message is late, or overdue, after both (so many seconds, so many usual waits).
# When it is late, the run is stalled if the cluster shows a cause. When overdue, even with none.
_LATE = 2.0, 2
_OVERDUE = 30.0, 10


def _status(status: str, reason: str | None = None, since: float | None = None) -> Message:
    return {"status": status, "reason": reason, "since": since}


def _origin(sweep: int | None) -> str:
    return f"the checkpoint at sweep {sweep:,}" if sweep else "the start"


@dataclass
class RunState:
    id: str
    client: str
    about: Message
    began: float
    changed: float
    state: str = "running"
    error: str | None = None
    saving: str | None = None  # what is being written
    is_loading: bool = True  # no sweep has ended since the run started or went back
    sweep: int = 0  # the sweeps done, which are fewer than `reached` while lost ones are repeated
    checkpoint: int = 0  # the sweep of the last one
    back_to: int | None = None  # the sweep that the run last went back to
    went_back: float | None = None  # when it did
    pace: float | None = None  # seconds per sweep, once that is known
    wait: float = 0.0  # the usual seconds between two messages of sweeps
    rows: list[Message] = field(default_factory=list)
    spent: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    partitions: Message | None = None
    topics: Message | None = None
    notes: deque[Message] = field(default_factory=lambda: deque(maxlen=MOST_NOTES))
    # Apart from the notes, where checkpoints would push them out.
    lost: deque[Message] = field(default_factory=lambda: deque(maxlen=MOST_NOTES))
    n_lost: int = 0

    @property
    def reached(self) -> int:
        return self.rows[-1]["sweep"] if self.rows else 0

    def note(self, kind: str, text: str, sweep: int | None = None) -> None:
        self.notes.append({"kind": kind, "text": text, "sweep": sweep or self.sweep})

    def update(self, message: Message, now: float) -> None:
        self.changed = now
        if "rows" in message or "checkpoint" in message:
            self.saving = None
        for name in ("state", "error", "saving", "pace", "partitions", "topics"):
            setattr(self, name, message.get(name, getattr(self, name)))
        if "state" in message:
            self.error = message.get("error")
        if "back_to" in message:
            self._go_back(message["back_to"])
        if "pace" in message:
            self._add_times(message["rows"], message["threads"])
        if rows := message.get("rows"):
            self._add_rows(rows)
        if message.get("resumed"):
            self.checkpoint = self.sweep
            self.note("resume", "Resumed")
        if saved := message.get("checkpoint"):
            self.checkpoint = saved["sweep"]
            text = f"Checkpoint written in {saved['seconds']:.2f} s"
            self.note("checkpoint", text, saved["sweep"])

    def worker_lost(self, address: str, now: float) -> None:
        text = f"Worker {address} was lost"
        self.note("lost", text)
        self.lost.append({"text": text, "sweep": self.sweep, "time": now})
        self.n_lost += 1

    def stop(self, reason: str, now: float) -> None:
        if self.state == "running":
            self.update({"state": "stopped", "error": reason}, now)

    def status(self, health: Health, now: float) -> Message:
        if self.state != "running":
            return _status(self.state, self.error, self.changed)
        late, overdue = (
            now - self.changed > max(seconds, times * self.wait)
            for seconds, times in (_LATE, _OVERDUE)
        )
        if stall := health.stall_of(self.client, late):
            return _status("stalled", stall.reason, max(stall.since, self.changed))
        if health.compiling and (late or self.is_loading):
            reason = "The sampler is being compiled for this machine. Later runs will reuse it."
            return _status("compiling", reason, self.changed)
        if self.saving:
            return _status("saving", f"Writing {self.saving}.", self.changed)
        if self.is_loading and self.back_to is not None:
            reason = f"The work is being shared out again, to go on from {_origin(self.back_to)}."
            return _status("recovering", f"{reason} {self._to_repeat}".strip(), self.changed)
        if self.is_loading:
            return _status("starting", "Loading the corpus and warming up.", self.began)
        if late and self._may_be_making_up(now):
            reason = (
                "No sweep has ended since a worker was lost. "
                f"Any work that it held is done again from {_origin(self.checkpoint)}."
            )
            return _status("recovering", reason, self.lost[-1]["time"])
        if overdue:
            reason = "No sweep has ended for far longer than usual, though the cluster answers."
            return _status("stalled", reason, self.changed)
        if self.sweep < self.reached:
            reason = f"The run went back to {_origin(self.back_to)}. {self._to_repeat}"
            return _status("repeating", reason, self.went_back)
        return _status("running", since=self.began)

    def summary(self, health: Health, now: float) -> Message:
        known = (row.get("log_likelihood") for row in self.rows[::-1] if row["sweep"] <= self.sweep)
        return {
            **self.about,
            **self.status(health, now),
            "id": self.id,
            "state": self.state,
            "sweep": self.sweep,
            "reached": self.reached,
            "began": self.began,
            "saving": self.saving,
            "pace": self.pace,
            "elapsed": (now if self.state == "running" else self.changed) - self.began,
            "log_likelihood": next((value for value in known if value is not None), None),
        }

    def detail(self, health: Health, now: float) -> Message:
        return {
            **self.summary(health, now),
            "error": self.error,
            "history": self.rows,
            "spent": self.spent,
            "partition_seconds": self.partitions,
            "topics": self.topics,
            "notes": list(self.notes),
            "lost": list(self.lost),
            "n_lost": self.n_lost,
        }

    def _may_be_making_up(self, now: float) -> bool:
        """Dask repeats the work of a run on one worker by itself, and the run is not told."""
        if not self.lost:
            return False
        # Sweeps that ended before the loss may still have been on their way.
        is_recent = self.lost[-1]["time"] > self.changed - _LATE[0]
        needed = (self.sweep - self.checkpoint) * (self.pace or self.wait)
        return bool(is_recent and now - self.lost[-1]["time"] < _OVERDUE[0] + _OVERDUE[1] * needed)

    @property
    def _to_repeat(self) -> str:
        if self.sweep == self.reached:
            return ""
        return f"It repeats the lost sweeps up to {self.reached:,}, with the same result."

    def _go_back(self, sweep: int) -> None:
        before, self.back_to, self.went_back = self.sweep, sweep, self.changed
        if sweep < before:
            self.note("back", f"Went back to {_origin(sweep)}")
        self.sweep, self.is_loading, self.pace, self.saving = sweep, True, None, None

    def _add_rows(self, rows: list[Message]) -> None:
        """A repeated sweep gives the same figures, so its first row stays."""
        if self.sweep < self.reached <= rows[-1]["sweep"]:
            self.note("repeated", "Repeated the last lost sweep", self.reached)
        self.sweep = rows[-1]["sweep"]
        self.rows += [row for row in rows if row["sweep"] > self.reached]
        if len(self.rows) > MOST_ROWS:
            self.rows = thinned(self.rows)

    def _add_times(self, rows: list[Message], threads: int) -> None:
        """Sampling is counted per thread, so a thread that idles is waiting."""
        self.is_loading = False
        self.wait = len(rows) * (self.pace or rows[-1]["seconds"])
        for row in rows:
            if row["sweep"] <= self.reached:
                self.spent["repeating"] += row["seconds"]
                continue
            sampling, summing = row["sampling_seconds"] / threads, row["summing_seconds"]
            self.spent["sampling"] += sampling
            self.spent["summing"] += summing
            self.spent["waiting"] += row["seconds"] - sampling - summing


@dataclass
class GridState:
    id: str
    client: str
    title: str
    cells: list[Message]
    began: float
    changed: float
    state: str = "running"
    error: str | None = None

    def end(self, state: str, error: str | None, now: float) -> None:
        if self.state != "running":
            return
        self.state, self.error, self.changed = state, error, now
        for cell in self.cells:
            if cell["state"] == "running":
                cell.update(state="stopped", error=error)

    def summary(self, health: Health, now: float) -> Message:
        if self.state != "running":
            status = _status(self.state, self.error, self.changed)
        elif stall := health.stall_of(self.client, now - self.changed > _LATE[0]):
            status = _status("stalled", stall.reason, max(stall.since, self.changed))
        else:
            status = _status("running", since=self.began)
        return {**vars(self), **status}


@dataclass
class CommandState:
    client: str
    name: str
    began: float
    changed: float
    state: str = "running"
    error: str | None = None

    def end(self, state: str, error: str | None, now: float) -> None:
        if self.state == "running":
            self.state, self.error, self.changed = state, error, now

    def summary(self) -> Message:
        return {**vars(self), **_status(self.state, self.error, self.changed)}
