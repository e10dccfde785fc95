"""Project a sweep on a cluster, from real ones whose bytes and CPU time are counted here.

Each worker's group is restored from the model and plays real rounds, on a thread of its own. The
projection assumes that each phase waits for its slowest worker. With `overlap`, it assumes that the
system shares a worker's cores evenly between the sweep and the exchange.
"""

import pickle
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated, Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from typer import Option

from dtopics import threads
from dtopics.model.fitted import FittedModel
from dtopics.sampler import start, sums
from dtopics.sampler.rounds import _sweep
from dtopics.sampler.run import Run
from dtopics.sampler.state import Changes, Group
from dtopics.settings import MAX_WHOLE, Sampling, Training
from dtopics.training.job import Job
from dtopics.training.tables import restore
from dtopics.training.workers import _shards, share_out
from scripts import command
from scripts.measuring import show

WAYS: dict[str, dict[str, Any]] = {
    "default": {},
    "sync_every 2": {"sync_every": 2},
    "overlap": {"overlap": True},
}
#: Each way takes this many steps, a step being some sweeps and their exchange. Medians count.
STEPS = 7


class Meter(threading.local):
    """One worker's CPU time, as if each `spread` had this many cores."""

    def __init__(self, cores: int) -> None:
        self.cores, self.saved = cores, 0.0
        self.spreads: list[tuple] = []

    def spread(self, function, *columns):
        loads, results = np.zeros(self.cores), []
        for arguments in zip(*columns, strict=True):
            began = time.thread_time()
            results.append(function(*arguments))
            loads[loads.argmin()] += time.thread_time() - began
        self.saved += loads.sum() - loads.max()
        self.spreads.append((loads.sum(), loads.max()))
        return results

    def clock(self) -> float:
        return time.thread_time() - self.saved


class Step(NamedTuple):
    """One worker's, in seconds and bytes."""

    sampling: float
    slowest: float  #: core
    phases: np.ndarray  #: of the exchange, between its messages
    summing: float  #: the CPU time of those
    received: np.ndarray  #: as (message, sender)


def count_steps(model: FittedModel, workers: int, cores: int) -> dict[str, pd.Series]:
    """What a step costs in each of the `WAYS`."""
    corpus, trained = model.corpus, model.manifest["sweeps"]
    job = Job.plan(corpus, model.sampling, Training(MAX_WHOLE), "")
    shares = list(
        share_out(job.partitions, dict.fromkeys(map(str, range(workers)), cores)).values()
    )
    rows, size = _shards(job, len(shares)), len(shares)
    # One at a time, so that they do not slow each other.
    barrier, turn, posted, meter = threading.Barrier(size), threading.Lock(), {}, Meter(cores)

    def work(rank: int) -> list[list[Step]]:
        marks, received = [], []

        def swap(parts: list) -> list:
            marks.append(meter.clock())
            posted[rank] = parts
            turn.release()
            barrier.wait()
            found = [posted[sender][rank] for sender in range(size)]
            barrier.wait()
            turn.acquire()
            received.append([each if i != rank else None for i, each in enumerate(found)])
            marks.append(meter.clock())
            return found

        def steps(run: Run, group: Group) -> Iterator[Step]:
            every = run.sampling.sync_every
            unsummed: list[Changes | None] = [None for _ in partitions]
            table, group = group.table, group._replace(states=list(group.states))
            for first in range(trained + 1, trained + 1 + STEPS * every, every):
                meter.spreads.clear()
                changes = _sweep(run, partitions, group, range(first, first + every), unsummed)
                swept, marks[:], received[:] = meter.spreads[0], [meter.clock()], []
                began, before = time.thread_time(), table
                table, _ = sums.exchange(team, before, changes)
                phases, spent = np.diff([*marks, meter.clock()])[::2], time.thread_time() - began
                sizes = [[len(pickle.dumps(x, 5)) if x else 0 for x in each] for each in received]
                yield Step(
                    swept[0], swept[1], phases, spent, np.array(sizes, int).reshape(-1, size)
                )
                group = group._replace(table=before if run.sampling.overlap else table)

        team, saved = sums.Team(rank, rows, swap), (model.folder, trained, model.priors)
        with mock.patch.object(meter, "cores", 1):
            partitions = start.load(job.run, shares[rank])
        with turn:
            group = restore(job.run, team, partitions, corpus.langs, *saved)
            runs = (
                replace(job.run, sampling=replace(job.run.sampling, **x)) for x in WAYS.values()
            )
            return [threads.run_with(cores, list, steps(run, group)) for run in runs]

    with mock.patch.object(threads, "spread", meter.spread), ThreadPoolExecutor(size) as pool:
        by_way = zip(*pool.map(work, range(size)), strict=True)
        return {
            name: pd.DataFrame(map(costs, zip(*by_worker, strict=True))).median()
            for name, by_worker in zip(WAYS, by_way, strict=True)
        }


def costs(by_worker: Sequence[Step]) -> dict[str, float]:
    sampling, slowest, phases, summing, received = map(np.array, zip(*by_worker, strict=True))
    # As (receiver, message, sender). A link carries both ways at once.
    busiest = np.maximum(received.sum(axis=2).max(axis=0), received.sum(axis=0).max(axis=1))
    return {
        "sampling": sampling.sum(),
        "slowest": slowest.max(),
        "summing": phases.max(axis=0).sum(),
        "summing_cpu": summing.max(),
        "busiest": busiest.sum(),
    }


def main(
    model: str,
    overhead: Annotated[float, Option(help="A round's fixed seconds, from `scale team`.")],
    workers: int = 16,
    cores: Annotated[int, Option(help="Of each worker.")] = 16,
    gbits: Annotated[float, Option(help="Of each worker's link.")] = 10,
) -> None:
    counted = count_steps(FittedModel.open(model), workers, cores)
    ideal = counted["default"].sampling / (workers * cores)
    print(f"Sampling alone takes {1e3 * ideal:.0f} ms a sweep")
    for name, found in counted.items():
        how, network = Sampling(**WAYS[name]), 8e-9 * found.busiest / gbits
        exchange = found.summing + network + overhead
        shared = max(found.slowest + (found.summing_cpu + overhead) / cores, exchange)
        later_steps = how.round_sweeps // how.sync_every - 1
        sweep = (found.slowest + later_steps * shared + exchange) / how.round_sweeps
        parts = {"slowest core": found.slowest, "summing": found.summing, "network": network}
        in_ms = {key: round(1e3 * value) for key, value in (parts | {"a sweep": sweep}).items()}
        show(f"{name}, in ms", in_ms | {"percent efficient": round(100 * ideal / sweep)})


if __name__ == "__main__":
    command.run(main)
