"""Whether a run fits its workers' memory. `scripts/speed/memory.py` measures these estimates."""

import gc
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import psutil
from distributed import Client, Worker

from dtopics import cluster
from dtopics.cluster import internals
from dtopics.cluster.heap import give_back
from dtopics.errors import InputError, notice
from dtopics.kernels.layout import BLOCK_WORDS
from dtopics.sampler.state import Shape
from dtopics.sampler.sums import WAVE
from dtopics.settings import Sampling
from dtopics.training.job import Job
from dtopics.training.workers import share_out

# The estimate errs low, so that what is refused cannot fit. A peak can be this many times as high.
_MARGIN = 2.0
_CELL_BYTES = 8
# A token's place in the layout and in its text, and its topic before and after a sweep.
_TOKEN_BYTES = 8
# For each token of a partition, while that is laid out.
_LAYOUT_BYTES = 70
_GLOSS_FACTOR = 1.3
_ADVICE = "Free some memory, lower `n_topics`, raise `partitions`, or use more or larger workers."


class Workload(NamedTuple):
    """What decides the memory of a run."""

    sampling: Sampling
    word_counts: list[np.ndarray]  #: for each language, the tokens of each word
    lengths: np.ndarray  #: the tokens of each document
    partitions: int
    partition_pairs: int  #: the pairs of the largest partition
    has_glosses: bool = False

    @classmethod
    def of(cls, job: Job) -> "Workload":
        lengths = job.corpus.lengths()
        sizes = job.word_uses(), np.append(lengths, lengths.max(axis=0) if job.codes else [])
        pairs = int(np.diff(job.bounds).max())
        return cls(job.run.sampling, *sizes, job.partitions, pairs, job.has_glosses)


class _WorkerMemory(NamedTuple):
    """In bytes."""

    host: str
    held: int  # by its process, and not to be spilled
    limit: int  # of its machine or container
    pause: int | None  # above which Dask starts no task on it
    physical: int  # of its machine
    free: int  # on its machine


def check_memory(client: Client, job: Job) -> None:
    """Refuse a run that cannot fit, and warn of one that may not."""
    needs = estimate(Workload.of(job), cluster.wait_for_workers(client))
    budgets = _budgets(needs, cluster.ask_workers(client, _measure, False))
    if any(each.need * _MARGIN > each.free for each in budgets):
        budgets = _budgets(needs, cluster.ask_workers(client, _measure, True))
    run = f"With {job.run.shape.n_topics:,} topics, this run needs"
    for need, limit, _, where in budgets:
        if need > limit:
            raise InputError(f"{run} at least {_size(need)} of memory on {where}. {_ADVICE}")
    for need, _, free, where in budgets:
        if need * _MARGIN > free:
            return notice(
                f"{run} {_size(need)} to {_size(need * _MARGIN)} of memory on {where}. Only "
                f"{_size(free)} is free for it, so it may run short. {_ADVICE}"
            )
    return None


def estimate(work: Workload, workers: dict[str, int]) -> dict[str, float]:
    """The least bytes that the run adds to each worker that has a share, given their threads.

    The peak is in the first sweeps, whose random topics fill the most cells.
    """
    counts, lengths, segmentation = work.word_counts, work.lengths, work.sampling.segmentation
    shape = Shape(work.sampling.n_topics, tuple(map(len, counts)))
    tokens = max(int(lengths.sum()), 1) * (_GLOSS_FACTOR if work.has_glosses else 1)
    segments_per_token = 0.5 if segmentation == "bigram" else 1  # sentences warm up as tokens
    # Words with the same count are taken together, since this is done for each worker.
    sizes, repeats = np.unique(np.concatenate(counts), return_counts=True)

    def filled(draws: np.ndarray) -> np.ndarray:
        """How many topics that many random draws hit."""
        return -shape.n_topics * np.expm1(-draws / shape.n_topics)

    def table(share: float) -> float:
        """The bytes of the topic-word table of this share of the corpus."""
        return _CELL_BYTES * float(filled(sizes * share) @ repeats)

    part, pairs = 1 / work.partitions, work.partition_pairs
    rows = pairs
    if segmentation == "sentence":
        # Sentences need a dense row per word of a partition. Words come in bursts, hence the half.
        rows = max(rows, *(int(-np.expm1(-each * part / 2).sum()) for each in counts))
    block = min(BLOCK_WORDS, max(shape.n_words))
    dense = 4 * shape.width * (pairs + max(rows, 2 * block))
    layout = _LAYOUT_BYTES * tokens * part
    documents = _CELL_BYTES * float(filled(lengths * segments_per_token).sum())

    needs = {}
    for address, numbers in share_out(work.partitions, workers).items():
        share, busy = len(numbers) * part, min(workers[address], len(numbers))
        kept = share * (_TOKEN_BYTES * tokens + documents) + table(1)
        held = len(numbers) if work.sampling.overlap else min(WAVE * busy, len(numbers))
        changes = held * table(part)
        next_state = share * documents + table(1) + table(share)
        needs[address] = kept + changes + max(busy * layout, busy * dense, next_state)
    return needs


class _Budget(NamedTuple):
    need: float
    limit: float  # the most that the run could get
    free: float  # what it can get without taking any from another program
    where: str


def _budgets(needs: dict[str, float], memories: dict[str, _WorkerMemory]) -> list[_Budget]:
    """One for each worker, and one for each machine that several share."""
    budgets, hosts = [], defaultdict(list)
    for address in sorted(needs.keys() & memories.keys()):
        memory = memories[address]
        hosts[memory.host].append(address)
        name = "this machine" if address.startswith("inproc://") else f"worker {address}"
        if memory.pause and memory.pause < memory.limit:
            top, has = memory.pause, "which Dask pauses at"
        else:
            top, has = memory.limit, "which has"
        where = f"{name}, {has} {_size(top)}, with {_size(memory.held)} already held"
        most = top - memory.held
        budgets.append(_Budget(needs[address], most, min(most, memory.free), where))
    for host, addresses in hosts.items():
        if len(addresses) > 1:
            memory, need = memories[addresses[0]], sum(needs[each] for each in addresses)
            where = f"the {len(addresses)} workers of {host}, which has {_size(memory.physical)}"
            budgets.append(_Budget(need, memory.physical - memory.held, memory.free, where))
    return budgets


def _measure(trim: bool, dask_worker: Worker) -> _WorkerMemory:
    if trim:
        gc.collect()
        give_back()
    held = psutil.Process().memory_info().rss - internals.spillable_bytes(dask_worker)
    machine = psutil.virtual_memory()
    limits = internals.memory_limit(), internals.pause_threshold(dask_worker)
    return _WorkerMemory(dask_worker.ip, max(held, 0), *limits, machine.total, machine.available)


def _size(size: float) -> str:
    return internals.format_bytes(max(int(size), 0))
