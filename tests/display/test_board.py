import json
from concurrent.futures import CancelledError
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtopics import InputError
from dtopics.cluster.event_log import MOST_ROWS, outcome, thinned
from dtopics.cluster.health import NO_WORKERS, Health, Stall
from dtopics.display import board, states
from dtopics.display.board import Board

HEALTHY = Health()


def message(run="a", client="c", cell=None, **rest):
    return {"run": run, "client": client, "about": {"name": run}, "cell": cell, **rest}


def swept(first, last, pace=1.0):
    return {"rows": rows(first, last), "pace": pace, "threads": 2}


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
        kept.update(message(**swept(first, min(first + batch, sweeps + 1))), 0)
    run = kept.state("", HEALTHY, 0)["run"]
    numbers = [row["sweep"] for row in run["history"]]
    assert (numbers[0], numbers[-1]) == (1, sweeps)
    assert min(sweeps, MOST_ROWS // 2 - 2) <= len(numbers) <= MOST_ROWS
    gaps = [b - a for a, b in pairwise(numbers)]
    assert all(0 < gap <= 1 + 2 * sweeps / MOST_ROWS for gap in gaps)
    shares = {"sampling": 0.7, "summing": 0.1, "waiting": 0.2}
    assert run["spent"] == pytest.approx({name: s * sweeps for name, s in shares.items()})


@pytest.mark.parametrize("unknown", [None, float("nan")])
def test_a_thinned_history_keeps_the_few_sweeps_that_have_a_likelihood(unknown):
    kept = Board()
    for first in range(1, 3001, 20):
        batch = [
            row if row["sweep"] % 50 == 49 else row | {"log_likelihood": unknown}
            for row in rows(first, first + 20)
        ]
        kept.update(message(rows=thinned(batch)), 0)
    run = json.loads(json.dumps(kept.state("", HEALTHY, 0)["run"], allow_nan=False))
    known = [row["sweep"] for row in run["history"] if row["log_likelihood"]]
    assert (known, run["log_likelihood"]) == (list(range(49, 3000, 50)), -1 / 2999)


def test_old_runs_are_forgotten_before_a_running_one():
    kept = Board()
    kept.update(message("long"), 0)
    for number in range(2 * board.MOST_RUNS):
        kept.update(message(str(number), state="done"), 0)
        kept.worker_left("a worker", False, 0)
    state = kept.state("", HEALTHY, 5)
    assert len(state["runs"]) == board.MOST_RUNS
    assert (state["run"]["id"], state["run"]["elapsed"]) == ("long", 5)
    assert len(state["run"]["notes"]) == states.MOST_NOTES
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
    kept.update(message(**swept(1, 3, pace=2.0)), 100)
    run = kept.state("a", health, now)["run"]
    assert (run["state"], run["status"], run["since"]) == ("running", status, since)


def test_a_run_goes_through_its_phases_and_keeps_its_lost_worker():
    kept = Board()

    def after(health=HEALTHY, **fields):
        kept.update(message(**fields), 0)
        return kept.state("a", health, 1)["run"]["status"]

    assert after(rows=rows(1, 9), resumed=8) == "starting"
    assert after(Health(compiling=True)) == "compiling"
    assert after(**swept(9, 10)) == "running"
    kept.worker_left("w", False, 3)
    for _ in range(states.MOST_NOTES):
        assert after(saving="a checkpoint") == "saving"
        assert after(checkpoint={"sweep": 9, "seconds": 1}) == "running"
    assert after(saving="the model") == "saving"
    assert after(Health(NO_WORKERS), state="done") == "done"
    lost = kept.state("a", HEALTHY, 9)["run"]["lost"]
    assert lost == [{"text": "Worker w was lost", "sweep": 9, "time": 3}]


def test_a_run_goes_back_and_repeats_its_sweeps():
    kept = Board()

    def after(now, **fields):
        kept.update(message(**fields), now)
        run = kept.state("a", HEALTHY, now + 1)["run"]
        return run["status"], run["sweep"], run["reached"], run["log_likelihood"]

    assert after(0, **swept(1, 11)) == ("running", 10, 10, -1 / 10)
    assert after(1, back_to=4) == ("recovering", 4, 10, -1 / 4)
    assert after(90, **swept(5, 8)) == ("repeating", 7, 10, -1 / 7)
    assert after(91, back_to=4) == ("recovering", 4, 10, -1 / 4)
    assert after(92, **swept(5, 13)) == ("running", 12, 12, -1 / 12)
    assert after(93, back_to=12) == ("recovering", 12, 12, -1 / 12)
    run = kept.state("a", HEALTHY, 93)["run"]
    assert "repeats" not in run["reason"]
    assert run["history"] == rows(1, 13)
    assert run["spent"]["repeating"] == 3 + 6
    notes = [(note["kind"], note["sweep"]) for note in run["notes"]]
    assert notes == [("back", 10), ("back", 7), ("repeated", 10)]


@pytest.mark.parametrize(
    ("expected", "now", "status"),
    [
        (False, 101, "running"),
        (False, 200, "recovering"),
        (False, 900, "stalled"),
        (True, 200, "stalled"),
    ],
)
def test_silence_after_a_loss_is_no_stall_while_dask_may_be_repeating(expected, now, status):
    kept = Board()
    kept.update(message(rows=rows(1, 500), checkpoint={"sweep": 450, "seconds": 1}), 0)
    kept.update(message(**swept(500, 501)), 100)
    kept.worker_left("w", expected, 100)
    run = kept.state("a", HEALTHY, now)["run"]
    assert (run["status"], run["n_lost"]) == (status, 0 if expected else 1)


def test_a_command_is_shown_where_its_work_does_not_tell_all():
    kept = Board()

    def shown(chosen):
        command = kept.state(chosen, HEALTHY, 9)["command"]
        return command and (command["status"], command["reason"])

    for client in ("killed", "c"):
        kept.update({"command": "dtopics tune", "client": client}, 0)
    kept.client_left("killed", 1, "Gone.")
    assert (shown("killed"), shown("c")) == (("stopped", "Gone."), ("running", None))
    kept.update(message(state="done"), 2)
    assert (shown("c"), shown("")) == (None, None)
    kept.update({"command": "dtopics tune", "client": "c", **outcome(InputError("No."))}, 3)
    assert (shown("c"), shown(""), shown("a")) == (("failed", "No."), ("failed", "No."), None)
    kept.update(message("later", client="other"), 4)
    assert (shown("c"), shown("")) == (("failed", "No."), None)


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
