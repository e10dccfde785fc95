"""Reading a source into staged batches, with its copies or without them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from distributed import Client

from dtopics import cluster
from dtopics.corpus import copies, staging
from dtopics.readers.batch import Reading
from dtopics.readers.pairs import Source, map_batches
from dtopics.sampler.documents import offsets
from dtopics.settings import Preparing
from dtopics.storage import Folder


def with_copies(
    client: Client, source: Source, reading: Reading, folder: Folder, *how: Any
) -> tuple[list[staging.Staged], dict[str, int]]:
    """The staged batches, and the counts of the copies among them."""
    staged = _counted(map_batches(client, staging.stage, source, reading, folder, *how), reading)
    found = client.submit(copies.find_copies, folder, len(staged), pure=False)
    return staged, cluster.gather(client, [found])[0].counts()


def without_copies(
    client: Client, source: Source, reading: Reading, folder: Folder, how: Preparing, *more: Any
) -> tuple[list[staging.Staged], dict[str, int]]:
    """The copies must be known first, so the texts are split twice."""
    origins = _counted(map_batches(client, staging.park, source, reading, folder, how), reading)
    finding = client.submit(copies.find_copies, folder, len(origins), pure=False)
    [found] = cluster.gather(client, [finding])
    reading.skipped.update({f"{kind} copies": n for kind, n in found.counts().items() if n})
    is_kept = np.split(~(found.exact | found.near), offsets([each.size for each in origins])[1:-1])
    batches = (
        client.submit(staging.unpark, number, origin, np.flatnonzero(kept), folder, pure=False)
        for number, (origin, kept) in enumerate(zip(origins, is_kept, strict=True))
        if kept.any()
    )
    futures = (
        client.submit(staging.stage, number, batch, folder, how, *more, pure=False)
        for number, batch in enumerate(batches)
    )
    return list(cluster.in_order(client, futures)), dict.fromkeys(found.counts(), 0)


def _counted(batches: Iterator[Any], reading: Reading) -> list[Any]:
    seen, done = [], 0
    for batch in batches:
        seen.append(batch)
        done += batch.size
        reading.progress("Reading and tokenising", done, reading.estimate())
    return seen
