"""What the dashboard remembers of a cluster's runs and grids, in bounded memory.

The `state` of each is what its client has said: running, then done, stopped or failed. Its `status`
is what the page shows, and also takes in what the scheduler sees.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from dtopics.cluster.health import Health

#: Finished runs and grids beyond these numbers are forgotten, oldest first.
MOST_RUNS = 200
MOST_GRIDS = 8
#: A longer history keeps every second sweep, then every fourth, and so on.
MOST_ROWS = 400
MOST_NOTES = 100
#: When the scheduler closes, an open page is sent this many runs in full.
MOST_FINAL_RUNS = 50

# A run's next message is late, or overdue, after both (so many seconds, so many usual waits).
# When it is late, the run is stalled if the cluster shows a cause. When overdue, even with none.
_LATE = 2.0, 2
_OVERDUE = 30.0, 10

_CLIENT_LEFT = "The process that started it has disconnected. It may have been killed."

Message = dict[str, Any]


def _status(status: str, reason: str | None = None, since: float | None = None) -> Message:
    return {"status": status, "reason": reason, "since": since}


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
    pace: float | None = None  # seconds per sweep, over the last few
    wait: float = 0.0  # the usual seconds between two messages of sweeps
    rows: list[Message] = field(default_factory=list)
    stride: int = 1
    spent: dict[str, float] = field(default_factory=dict)
    partitions: Message | None = None
    topics: Message | None = None
    notes: deque[Message] = field(default_factory=lambda: deque(maxlen=MOST_NOTES))
    # Apart from the notes, where checkpoints would push them out.
    lost: deque[Message] = field(default_factory=lambda: deque(maxlen=MOST_NOTES))
    n_lost: int = 0

    @property
    def sweep(self) -> int:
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
        if "pace" in message:
            self.wait = message["pace"] * (message["rows"][-1]["sweep"] - self.sweep)
        for row in message.get("rows", ()):
            self._add_row(row)
            if "threads" in message:
                self._add_time(row, message["threads"])
        if message.get("resumed"):
            self.note("resume", "Resumed")
        if saved := message.get("checkpoint"):
            text = f"Checkpoint written in {saved['seconds']:.2f} s"
            self.note("checkpoint", text, saved["sweep"])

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
        if health.compiling and (late or self.pace is None):
            reason = "The sampler is being compiled for this machine. Later runs will reuse it."
            return _status("compiling", reason, self.changed)
        if self.saving:
            return _status("saving", f"Writing {self.saving}.", self.changed)
        if self.pace is None:
            return _status("starting", "Loading the corpus and warming up.", self.began)
        if overdue:
            reason = "No sweep has ended for far longer than usual, though the cluster answers."
            return _status("stalled", reason, self.changed)
        return _status("running", since=self.began)

    def summary(self, health: Health, now: float) -> Message:
        return {
            **self.about,
            **self.status(health, now),
            "id": self.id,
            "state": self.state,
            "sweep": self.sweep,
            "pace": self.pace,
            "elapsed": (now if self.state == "running" else self.changed) - self.began,
            "log_likelihood": self.rows[-1]["log_likelihood"] if self.rows else None,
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

    def _add_row(self, row: Message) -> None:
        # The last row is always the newest, and stays only if it is a stride after the one before.
        if len(self.rows) > 1 and self.sweep - self.rows[-2]["sweep"] < self.stride:
            self.rows.pop()
        if len(self.rows) >= MOST_ROWS:
            self.rows = self.rows[::2]
            self.stride = self.rows[-1]["sweep"] - self.rows[-2]["sweep"]
        self.rows.append(row)

    def _add_time(self, row: Message, threads: int) -> None:
        """Sampling is counted per thread, so a thread that idles is waiting."""
        parts = {"sampling": row["sampling_seconds"] / threads, "summing": row["summing_seconds"]}
        for name, seconds in {**parts, "waiting": row["seconds"] - sum(parts.values())}.items():
            self.spent[name] = self.spent.get(name, 0.0) + seconds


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


class Board:
    """The state that the messages of `training.events` and `cluster.event_log` add up to."""

    def __init__(self) -> None:
        self.runs: dict[str, RunState] = {}
        self.grids: dict[str, GridState] = {}

    def update(self, message: Message, now: float) -> None:
        if "run" in message:
            self._update_run(message, now)
        elif "cells" in message:
            self._add_grid(message, now)
        elif grid := self.grids.get(message["grid"]):
            self._update_grid(grid, message, now)

    def worker_joined(self, address: str) -> None:
        for run in self._running():
            run.note("joined", f"Worker {address} joined")

    def worker_left(self, address: str, expected: bool, now: float) -> None:
        text = f"Worker {address} {'left' if expected else 'was lost'}"
        for run in self._running():
            run.note("lost", text)
            run.lost.append({"text": text, "sweep": run.sweep, "time": now})
            run.n_lost += 1

    def client_left(self, client: str, now: float, reason: str = _CLIENT_LEFT) -> None:
        """A client that is killed sends no last message."""
        for run in self.runs.values():
            if run.client == client:
                run.stop(reason, now)
        for grid in self.grids.values():
            if grid.client == client:
                grid.end("stopped", reason, now)

    def clients(self) -> set[str]:
        return {run.client for run in self.runs.values()} | {g.client for g in self.grids.values()}

    def state(self, chosen: str, health: Health, now: float) -> Message:
        """All runs in brief, and in full the one that `chosen` names, if there is one.

        It names a run, or a cell as `grid.index`. It may also name a client, or be empty for all
        clients, and then follows their runs: the oldest that is running, or else the newest.
        """
        runs = list(self.runs.values())
        cells = (cell for grid in self.grids.values() for cell in grid.cells)
        cell = next((cell for cell in cells if cell["id"] == chosen), None)
        followed = [run for run in runs if chosen in ("", run.client)]
        likely = [run for run in followed if run.state == "running"] or followed[-1:]
        shown = self.runs.get(cell.get("run", "") if cell else chosen) or next(iter(likely), None)
        grids = sorted(self.grids.values(), key=lambda grid: (grid.client != chosen, -grid.began))
        return {
            "runs": [run.summary(health, now) for run in reversed(runs)],
            "grids": [grid.summary(health, now) for grid in grids],
            "run": shown.detail(health, now) if shown else None,
        }

    def final_runs(self, now: float) -> list[Message]:
        """The last runs in full, once all have ended."""
        return [run.detail(Health(), now) for run in [*self.runs.values()][-MOST_FINAL_RUNS:]]

    def _running(self) -> list[RunState]:
        return [run for run in self.runs.values() if run.state == "running"]

    def _update_run(self, message: Message, now: float) -> None:
        name = message["run"]
        if name not in self.runs:
            if len(self.runs) >= MOST_RUNS:
                del self.runs[min(self.runs.values(), key=lambda r: r.state == "running").id]
            self.runs[name] = RunState(name, message["client"], message["about"], now, now)
        self.runs[name].update(message, now)
        if message["cell"] and (grid := self.grids.get(message["cell"][0])):
            grid.cells[message["cell"][1]]["run"] = name
            if grid.state == "running":
                grid.changed = now
            elif grid.error:
                self.runs[name].stop(grid.error, now)

    def _update_grid(self, grid: GridState, message: Message, now: float) -> None:
        state, error = message["state"], message.get("error")
        if "index" in message:
            grid.changed = now
            grid.cells[message["index"]].update(state=state, error=error)
            return
        grid.end(state, error, now)
        # The process may end before its cells' threads report that their runs have stopped.
        for cell in grid.cells:
            if error and (run := self.runs.get(cell.get("run", ""))):
                run.stop(error, now)

    def _add_grid(self, message: Message, now: float) -> None:
        if len(self.grids) >= MOST_GRIDS:
            del self.grids[min(self.grids.values(), key=lambda g: g.state == "running").id]
        name = message["grid"]
        cells = [
            {"id": f"{name}.{i}", "row": row, "column": column, "label": label, "state": "waiting"}
            for i, (row, column, label) in enumerate(message["cells"])
        ]
        for index in message["kept"]:
            cells[index].update(state="done", kept=True)
        self.grids[name] = GridState(name, message["client"], message["title"], cells, now, now)
