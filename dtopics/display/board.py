"""What the dashboard remembers of a cluster's runs, grids and commands, in bounded memory."""

from dtopics.cluster.event_log import Message
from dtopics.cluster.health import Health
from dtopics.display.states import CommandState, GridState, RunState

#: Finished runs, grids and commands beyond these numbers are forgotten, oldest first.
MOST_RUNS = 200
MOST_GRIDS = 8
MOST_COMMANDS = 200
#: When the scheduler closes, an open page is sent this many runs in full.
MOST_FINAL_RUNS = 50

_CLIENT_LEFT = "The process that started it has disconnected. It may have been killed."


class Board:
    """The state that the messages of `training.events` and `cluster.event_log` add up to."""

    def __init__(self) -> None:
        self.runs: dict[str, RunState] = {}
        self.grids: dict[str, GridState] = {}
        self.commands: dict[str, CommandState] = {}  # by client

    def update(self, message: Message, now: float) -> None:
        if "run" in message:
            self._update_run(message, now)
        elif "command" in message:
            self._update_command(message, now)
        elif "cells" in message:
            self._add_grid(message, now)
        elif grid := self.grids.get(message["grid"]):
            self._update_grid(grid, message, now)

    def worker_joined(self, address: str) -> None:
        for run in self._running():
            run.note("joined", f"Worker {address} joined")

    def worker_left(self, address: str, expected: bool, now: float) -> None:
        for run in self._running():
            if expected:
                run.note("left", f"Worker {address} left")
            else:
                run.worker_lost(address, now)

    def client_left(self, client: str, now: float, reason: str = _CLIENT_LEFT) -> None:
        """A client that is killed sends no last message."""
        for run in self.runs.values():
            if run.client == client:
                run.stop(reason, now)
        for grid in self.grids.values():
            if grid.client == client:
                grid.end("stopped", reason, now)
        if command := self.commands.get(client):
            command.end("stopped", reason, now)

    def clients(self) -> set[str]:
        return {work.client for work in self._work()} | self.commands.keys()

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
        command = self._command_to_show(chosen)
        return {
            "command": command.summary() if command else None,
            "runs": [run.summary(health, now) for run in reversed(runs)],
            "grids": [grid.summary(health, now) for grid in grids],
            "run": shown.detail(health, now) if shown else None,
        }

    def final_runs(self, now: float) -> list[Message]:
        """The last runs in full, once all have ended."""
        return [run.detail(Health(), now) for run in [*self.runs.values()][-MOST_FINAL_RUNS:]]

    def _work(self) -> list[RunState | GridState]:
        return [*self.runs.values(), *self.grids.values()]

    def _command_to_show(self, chosen: str) -> CommandState | None:
        """A client's command, or the cluster's latest, where its runs and grids do not tell all."""
        command = self.commands.get(chosen or next(reversed(self.commands), ""))
        if command is None:
            return None
        if not chosen and any(work.changed > command.changed for work in self._work()):
            return None
        errors = [work.error for work in self._work() if work.client == command.client]
        return command if not errors or command.error not in (None, *errors) else None

    def _update_command(self, message: Message, now: float) -> None:
        client = message["client"]
        if client not in self.commands:
            _make_room(self.commands, MOST_COMMANDS)
            self.commands[client] = CommandState(client, message["command"], now, now)
        if "state" in message:
            self.commands[client].end(message["state"], message.get("error"), now)

    def _running(self) -> list[RunState]:
        return [run for run in self.runs.values() if run.state == "running"]

    def _update_run(self, message: Message, now: float) -> None:
        name = message["run"]
        if name not in self.runs:
            _make_room(self.runs, MOST_RUNS)
            self.runs[name] = RunState(name, message["client"], message["about"], now, now)
        self.runs[name].about = message["about"]  # an auto run changes its number of sweeps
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
        _make_room(self.grids, MOST_GRIDS)
        name = message["grid"]
        cells = [
            {"id": f"{name}.{i}", "row": row, "column": column, "label": label, "state": "waiting"}
            for i, (row, column, label) in enumerate(message["cells"])
        ]
        for index in message["kept"]:
            cells[index].update(state="done", kept=True)
        self.grids[name] = GridState(name, message["client"], message["title"], cells, now, now)


def _make_room(
    kept: dict[str, RunState] | dict[str, GridState] | dict[str, CommandState], most: int
) -> None:
    if len(kept) >= most:
        del kept[min(kept, key=lambda name: kept[name].state == "running")]
