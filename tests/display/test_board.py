import json
from concurrent.futures import CancelledError
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtopics import InputError
from dtopics.cluster.event_log import outcome
from dtopics.cluster.health import NO_WORKERS, Health, Stall
from dtopics.display import board
from dtopics.display.board import Board

HEALTHY = Health()


def message(run="a", client="c", cell=None, **rest):
    return {"run": run, "client": client, "about": {"name": run}, "cell": cell, **rest}


def rows(first, last):
    times = {"seconds": 1.0, "sampling_seconds": 1.4, "summing_seconds": 0.1}
    return [{"sweep": sweep, "log_likelihood": -1 / sweep, **times} for sweep in range(first, last)]


def with_grid():
    """Cell 0 is kept, cell 1 has run a, and run b is another client's."""
    kept = Board()
    cells = [["r", "c", str(i)] for i in range(3)]
    kept.update(message("b", client="other"), 0)
    kept.update({"grid": "g", "client": "c", "title": "t", "cells": cells, "kept": [0]}, 0)
    kept.update({"grid": "g", "client": "c", "index": 1, "state": "running"}, 0)
    kept.update(message("a", cell=["g", 1]), 0)
    return kept


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(1, 20_000), st.integers(1, 50))
def test_a_history_is_bounded_evenly_spread_and_ends_with_the_newest_sweep(sweeps, batch):
    kept = Board()
    for first in range(1, sweeps + 1, batch):
        kept.update(message(rows=rows(first, min(first + batch, sweeps + 1)), threads=2), 0)
    run = kept.state("", HEALTHY, 0)["run"]
    numbers = [row["sweep"] for row in run["history"]]
    assert (numbers[0], numbers[-1]) == (1, sweeps)
    assert min(sweeps, board.MOST_ROWS // 2) <= len(numbers) <= board.MOST_ROWS
    gaps = [b - a for a, b in pairwise(numbers)]
    assert all(0 < gap <= 1 + 2 * sweeps / board.MOST_ROWS for gap in gaps)
    shares = {"sampling": 0.7, "summing": 0.1, "waiting": 0.2}
    assert run["spent"] == pytest.approx({name: s * sweeps for name, s in shares.items()})


def test_old_runs_are_forgotten_before_a_running_one():
    kept = Board()
    kept.update(message("long"), 0)
    for number in range(2 * board.MOST_RUNS):
        kept.update(message(str(number), state="done"), 0)
        kept.worker_left("a worker", False, 0)
    state = kept.state("", HEALTHY, 5)
    assert len(state["runs"]) == board.MOST_RUNS
    assert (state["run"]["id"], state["run"]["elapsed"]) == ("long", 5)
    assert len(state["run"]["notes"]) == board.MOST_NOTES
    assert kept.state("399", HEALTHY, 5)["run"]["notes"] == []
    json.dumps(state)


def test_a_client_that_vanishes_stops_its_own_runs_and_cells():
    kept = with_grid()
    kept.client_left("c", 0)
    state = kept.state("", HEALTHY, 0)
    assert {run["id"]: run["state"] for run in state["runs"]} == {"a": "stopped", "b": "running"}
    found = [(cell["state"], cell.get("run")) for cell in state["grids"][0]["cells"]]
    assert found == [("done", None), ("stopped", "a"), ("waiting", None)]


def test_an_interrupted_grid_stops_its_runs_with_its_reason():
    kept = with_grid()
    kept.update({"grid": "g", "client": "c", **outcome(KeyboardInterrupt())}, 7)
    kept.update(message("late", cell=["g", 2]), 8)
    state, reason = kept.state("", HEALTHY, 9), "Interrupted by Ctrl-C."
    found = {run["id"]: (run["state"], run["reason"]) for run in state["runs"]}
    assert found.pop("b")[0] == "running"
    assert found == {"a": ("stopped", reason), "late": ("stopped", reason)}
    (grid,) = state["grids"]
    assert (grid["status"], grid["since"], grid["cells"][1]["error"]) == ("stopped", 7, reason)


@pytest.mark.parametrize(
    ("chosen", "shown"),
    {"": "b", "a": "a", "c": "a", "g.1": "a", "g.0": None, "g.2": None, "gone": None}.items(),
)
def test_no_run_stands_in_for_the_chosen_one(chosen, shown):
    run = with_grid().state(chosen, HEALTHY, 0)["run"]
    assert (run and run["id"]) == shown


@pytest.mark.parametrize(
    ("health", "now", "status", "since"),
    [
        (HEALTHY, 139, "running", 0),
        (HEALTHY, 141, "stalled", 100),
        (Health(NO_WORKERS), 100, "stalled", 100),
        (Health(Stall("paused", "")), 107, "running", 0),
        (Health(Stall("paused", "")), 109, "stalled", 100),
        (Health(Stall("silent", "", 102)), 109, "stalled", 102),
        (Health(silent_clients={"c"}), 120, "stalled", 100),
        (Health(silent_clients={"other"}), 120, "running", 0),
        (Health(compiling=True), 101, "running", 0),
        (Health(compiling=True), 500, "compiling", 100),
    ],
)
def test_a_run_that_reports_every_four_seconds(health, now, status, since):
    kept = Board()
    kept.update(message(), 0)
    kept.update(message(rows=rows(1, 3), pace=2.0), 100)
    run = kept.state("a", health, now)["run"]
    assert (run["state"], run["status"], run["since"]) == ("running", status, since)


def test_a_run_goes_through_its_phases_and_keeps_its_lost_worker():
    kept = Board()

    def after(health=HEALTHY, **fields):
        kept.update(message(**fields), 0)
        return kept.state("a", health, 1)["run"]["status"]

    assert after(rows=rows(1, 9), resumed=8) == "starting"
    assert after(Health(compiling=True)) == "compiling"
    assert after(rows=rows(9, 10), pace=1.0) == "running"
    kept.worker_left("w", False, 3)
    for _ in range(board.MOST_NOTES):
        assert after(saving="a checkpoint") == "saving"
        assert after(checkpoint={"sweep": 9, "seconds": 1}) == "running"
    assert after(saving="the model") == "saving"
    assert after(Health(NO_WORKERS), state="done") == "done"
    lost = kept.state("a", HEALTHY, 9)["run"]["lost"]
    assert lost == [{"text": "Worker w was lost", "sweep": 9, "time": 3}]


@pytest.mark.parametrize(
    ("error", "state", "reason"),
    [
        (InputError("No room in \udcff."), "failed", "No room in ?."),
        (MemoryError(), "failed", "MemoryError"),
        (CancelledError(), "stopped", "The program that started it has stopped it."),
    ],
)
def test_the_reason_of_an_end(error, state, reason):
    assert outcome(error) == {"state": state, "error": reason}
