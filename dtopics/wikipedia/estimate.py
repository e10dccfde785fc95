"""A rough forecast of a run's disk, memory and time, from the sizes of its dumps alone."""

from typing import Any, NamedTuple

import numpy as np
from distributed import Client

from dtopics import cluster
from dtopics.experiments.stages import State, Status
from dtopics.settings import Sampling
from dtopics.training import memory
from dtopics.training.job import default_partitions
from dtopics.wikipedia.config import Config
from dtopics.wikipedia.dumps.files import Dump, DumpFile
from dtopics.wikipedia.dumps.spans import can_split
from dtopics.wikipedia.recipe import label

# Assumed: no whole Wikipedia has been measured.
_DOWNLOAD_BYTES_PER_SECOND = 8e6
_CHARACTERS_PER_DUMP_BYTE = 1.0
_RELATIVE_SIZE = {"classic": 1.0, "export": 2.0, "cirrus": 1.6}  # of the same articles
_LINKED_SHARE = 0.7  # of the smallest wiki's prose
_PAGES_PER_DUMP_BYTE = 1e-3
_SCORE_SECONDS_PER_TOKEN = 0.2e-6
_PROCESS_BYTES = 0.4e9

# From the sizes of the paper's corpora.
_TOKENS_PER_DOCUMENT = 320
_HEAPS_FACTOR, _HEAPS_POWER = 5.0, 0.6

# Measured on samples, in seconds of one core and in bytes: see docs/methods/wikipedia.md.
_CHARACTERS_PER_TOKEN = 12.4
_STORED_BYTES_PER_CHARACTER = 0.44
_EXTRACT_SECONDS_PER_BYTE = 0.36e-6
_TABLE_SECONDS_PER_BYTE = 0.05e-6
_MATCH_SECONDS_PER_PAGE, _MATCH_BYTES_PER_PAGE = 1.1e-6, 130
_SHUFFLE_SECONDS_PER_CHARACTER = 0.04e-6
_PREPARE_SECONDS_PER_TOKEN = 1.1e-6
_CORPUS_BYTES_PER_TOKEN = 2.8
_SWEEP_SECONDS_PER_TOKEN = 40e-9
_MODEL_BYTES_PER_TOKEN = 3.8
_PEAK_TO_ESTIMATE = 1.25  # of training's memory, on 150 and 600 million tokens


def worker_threads(client: Client | None, workers: int | None) -> dict[str, int]:
    """The threads of each worker that would train."""
    if client is None:
        return {"local": cluster.local_cores(workers)}
    with cluster.connect(client, workers):
        return cluster.wait_for_workers(client)


class Cost(NamedTuple):
    disk: float = 0
    memory: float = 0
    seconds: float = 0


def estimate(
    config: Config,
    dumps: list[Dump],
    stages: dict[str, Status],
    missing: list[DumpFile],
    workers: dict[str, int],
) -> dict[str, Any]:
    """The downloads, each stage's state and cost, and the totals.

    `workers` gives each worker's threads. Memory is that of all workers together.
    """
    size, rows = sum(file.size for file in missing), list[dict[str, Any]]()
    pairs, costs = _costs(config, dumps, workers)
    costs["download"] = Cost(size, 0, size / _DOWNLOAD_BYTES_PER_SECOND)
    stages = {"download": Status(State.NEW if missing else State.DONE), **stages}
    for name, (state, why) in stages.items():
        cost = Cost() if state is State.DONE else costs[name]
        amounts = {key: round(amount) for key, amount in cost._asdict().items()}
        rows.append({"stage": name, "state": state.value, "why": why, **amounts})
    return {
        "downloads": [{"url": file.url, "bytes": file.size} for file in missing],
        "stages": rows,
        "pairs": round(pairs),
        "cores": sum(workers.values()),
        "disk": sum(row["disk"] for row in rows),
        "memory": max(row["memory"] for row in rows),
        "seconds": sum(row["seconds"] for row in rows),
    }


def _costs(
    config: Config, dumps: list[Dump], workers: dict[str, int]
) -> tuple[float, dict[str, Cost]]:
    """The number of pairs, and the cost of each stage by its name."""
    cores, sides = sum(workers.values()), len(dumps)
    sizes = [sum(map(_compressed_size, dump.pages)) / _RELATIVE_SIZE[dump.layout] for dump in dumps]
    prose = _LINKED_SHARE * min(sizes) * _CHARACTERS_PER_DUMP_BYTE
    pairs = prose / _CHARACTERS_PER_TOKEN / _TOKENS_PER_DOCUMENT
    pairs = min(pairs, config.selection.pairs or pairs)
    tokens = pairs * sides * _TOKENS_PER_DOCUMENT
    words = sides * _HEAPS_FACTOR * (tokens / sides) ** _HEAPS_POWER
    idle = cores * _PROCESS_BYTES

    costs = {}
    for dump, size in zip(dumps, sizes, strict=True):
        readers = cores if can_split(dump.pages[0]) else min(cores, len(dump.pages))
        stored = size * _CHARACTERS_PER_DUMP_BYTE * _STORED_BYTES_PER_CHARACTER
        seconds = size * _RELATIVE_SIZE[dump.layout] * _EXTRACT_SECONDS_PER_BYTE / readers
        costs[f"extract {dump.lang}"] = Cost(stored, idle, seconds)

    pages, characters = sum(sizes) * _PAGES_PER_DUMP_BYTE, tokens * _CHARACTERS_PER_TOKEN
    tables = max(sum(file.size for file in dump.tables) for dump in dumps)
    costs["join"] = Cost(
        # The scratch copy is lightly compressed, and is there until the pairs are whole.
        characters * 3 * _STORED_BYTES_PER_CHARACTER,
        idle + max(pages * _MATCH_BYTES_PER_PAGE, min(3 * characters, cores * 1e9)),
        tables * _TABLE_SECONDS_PER_BYTE
        + pages * _MATCH_SECONDS_PER_PAGE
        + characters * _SHUFFLE_SECONDS_PER_CHARACTER / cores,
    )
    costs["prepare"] = Cost(
        tokens * _CORPUS_BYTES_PER_TOKEN,
        idle + words * 1000,
        tokens * _PREPARE_SECONDS_PER_TOKEN / cores,
    )
    scoring = tokens * _SCORE_SECONDS_PER_TOKEN / cores
    costs["lambdas"] = Cost(pairs * 30, idle + words * 1000, scoring)
    evaluating = Cost(0, idle + 8 * words * max(config.run.topics), scoring)
    for how in config.samplings:
        work = _workload(how, max(round(pairs), 1), sides, max(round(words / sides), 1))
        busy = min(cores, work.partitions)
        held = _PEAK_TO_ESTIMATE * sum(memory.estimate(work, workers).values())
        held += len(workers) * _PROCESS_BYTES
        sweep = tokens * _SWEEP_SECONDS_PER_TOKEN * (how.n_topics / 100) ** 0.5 / busy
        disk = tokens * _MODEL_BYTES_PER_TOKEN
        costs[f"train {label(how)}"] = Cost(disk, held, sweep * config.sweeps)
        costs[f"evaluate {label(how)}"] = evaluating
    return pairs, costs


def _workload(how: Sampling, pairs: int, sides: int, words: int) -> memory.Workload:
    """A corpus whose documents are equally long, and whose words follow Zipf's law."""
    zipf = 1 / np.arange(1, words + 1)
    counts = np.ceil(zipf / zipf.sum() * pairs * _TOKENS_PER_DOCUMENT)
    lengths = np.full(pairs * sides, _TOKENS_PER_DOCUMENT)
    partitions = min(how.partitions or default_partitions(lengths.sum()), pairs)
    return memory.Workload(how, [counts] * sides, lengths, partitions, -(-pairs // partitions))


def _compressed_size(file: DumpFile) -> float:
    return file.size / {"bz2": 1, "gz": 1.4}.get(file.name.rpartition(".")[2], 4.5)
