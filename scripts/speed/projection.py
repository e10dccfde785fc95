"""Project a round on a cluster, from real ones whose bytes and CPU time are counted here.

Each worker's group is restored from the model and plays real rounds, on a thread of its own. The
projection assumes that nothing overlaps, and that each phase waits for its slowest worker.
"""

import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Annotated
from unittest import mock

import numpy as np
from typer import Option

from dtopics import threads
from dtopics.model.fitted import FittedModel
from dtopics.sampler import rounds, start, sums
from dtopics.settings import Training
from dtopics.training.job import Job
from dtopics.training.tables import restore
from dtopics.training.workers import _shards, share_out
from scripts import command

SWEEPS = (1, 2)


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


def count_rounds(model: FittedModel, workers: int, cores: int) -> list[dict]:
    """What a round costs, for each number of `SWEEPS` in it."""
    corpus, trained = model.corpus, model.manifest["sweeps"]
    job = Job.plan(corpus, model.sampling, Training(trained + 1 + sum(SWEEPS)), "")
    shares = list(
        share_out(job.partitions, dict.fromkeys(map(str, range(workers)), cores)).values()
    )
    run, rows, size = replace(job.run, auto_lambda=False), _shards(job, len(shares)), len(shares)
    # One at a time, so that they do not slow each other.
    barrier, turn, posted, meter = threading.Barrier(size), threading.Lock(), {}, Meter(cores)

    def work(rank: int) -> list:
        marks, received = [], []

        def swap(parts: list) -> list:
            marks.append(meter.clock())
            posted[rank] = parts
            turn.release()
            barrier.wait()
            found = [posted[sender][rank] for sender in range(size)]
            barrier.wait()
            turn.acquire()
            received.append(
                [len(pickle.dumps(each, 5)) * (i != rank) for i, each in enumerate(found)]
            )
            marks.append(meter.clock())
            return found

        team, saved = sums.Team(rank, rows, swap), (model.folder, trained, model.priors)
        with mock.patch.object(meter, "cores", 1):
            partitions = start.load(run, shares[rank])
        found, done = [], trained
        with turn:
            group = restore(run, team, partitions, corpus.langs, *saved)
            for length in (1, *SWEEPS):
                swap([None] * size)
                marks[:], received[:], meter.spreads[:] = [meter.clock()], [], []
                sweeps, done = [range(done + 1, done + length + 1)], done + length
                group = threads.run_with(cores, rounds.play, run, team, partitions, group, sweeps)
                phases = np.diff([*marks, meter.clock()])[::2]
                sizes = np.array(received, int).reshape(-1, size)  # a lone worker receives nothing
                found.append((phases, sizes, meter.spreads[0]))
        return found[1:]  # the first round also loads kernels and gets its memory

    with mock.patch.object(threads, "spread", meter.spread), ThreadPoolExecutor(size) as pool:
        by_round = zip(*pool.map(work, range(size)), strict=True)
        return [costs(*map(np.array, zip(*each, strict=True))) for each in by_round]


def costs(phases: np.ndarray, received: np.ndarray, sweeps: np.ndarray) -> dict:
    # As (receiver, exchange, sender). A link carries both ways at once.
    busiest = np.maximum(received.sum(axis=2).max(axis=0), received.sum(axis=0).max(axis=1))
    return {
        "sampling": sweeps[:, 0].sum(),
        "slowest": sweeps[:, 1].max(),
        "summing": phases.max(axis=0).sum() - sweeps[:, 1].max(),
        "bytes": received.sum(),
        "busiest": busiest.sum(),
    }


def main(
    model: str,
    overhead: Annotated[float, Option(help="A round's fixed seconds, from `scale team`.")],
    workers: int = 16,
    cores: Annotated[int, Option(help="Of each worker.")] = 16,
    gbits: Annotated[float, Option(help="Of each worker's link.")] = 10,
) -> None:
    counted = count_rounds(FittedModel.open(model), workers, cores)
    for sweeps, found in zip(SWEEPS, counted, strict=True):
        network = 8e-9 * found["busiest"] / gbits
        whole = found["slowest"] + found["summing"] + network + overhead
        ideal = found["sampling"] / (workers * cores)
        print(f"sync_every {sweeps}: {found['sampling']:.1f} core-seconds, {ideal:.3f} s a core")
        print(f"  slowest core {found['slowest']:.3f} s, summing {found['summing']:.3f} s")
        print(f"  {found['bytes']:,} bytes, {found['busiest']:,} on one link: {network:.3f} s")
        print(f"  a round takes {whole:.3f} s: {ideal / whole:.0%} efficient")


if __name__ == "__main__":
    command.run(main)
