"""Each document's topics as a list, with Ω + λ·Ω', for the sparse kernel."""

from typing import NamedTuple

import numpy as np

from dtopics.kernels.compiling import inlined, lean
from dtopics.kernels.simd import (
    LANES,
    aligned_empty,
    at_most_bits,
    equal_bits,
    load,
    lowest_bit,
    nonzero_bits,
    pointer,
    pointer_at,
    splat,
    store,
)

#: A list is made of chunks: a vector of topics, and then a vector of their weights.
CHUNK = 2 * LANES


class Lists(NamedTuple):
    """All documents' first chunks lie together, then their second ones, and so on.

    So there is room for every topic, and only what is used gets into the cache. A spare entry has
    the topic `width` and no weight.
    """

    chunks: np.ndarray  # int64: how many each document has
    entries: np.ndarray  # float32

    @classmethod
    def room(cls, mixes: np.ndarray, width: int) -> "Lists":
        return cls(
            np.empty(len(mixes) // width, np.int64), aligned_empty(2 * len(mixes), np.float32)
        )


@lean
def list_topics(mixes: np.ndarray, alpha: np.ndarray, lists: Lists) -> None:
    """Move all but α out of `mixes`."""
    width, entries, step = len(alpha), pointer(lists.entries), len(lists.chunks) * CHUNK
    for document in range(len(lists.chunks)):
        row, size = pointer_at(mixes, document * width), 0
        store(entries, document * CHUNK, splat(width))
        store(entries, document * CHUNK + LANES, splat(0))
        for k in range(0, width, LANES):
            bits = nonzero_bits(load(row, k) - load(alpha, k))
            while bits:
                topic = k + lowest_bit(bits)
                bits &= bits - 1
                at = size // LANES * step + document * CHUNK + size % LANES
                if size % LANES == 0:
                    store(entries, at, splat(width))
                    store(entries, at + LANES, splat(0))
                entries[at], entries[at + LANES] = topic, max(row[topic] - alpha[topic], 0)
                row[topic] = alpha[topic]
                size += 1
        lists.chunks[document] = max(size + LANES - 1, LANES) // LANES


@lean
def unlist_topics(mixes: np.ndarray, alpha: np.ndarray, lists: Lists) -> None:
    width, entries, step = len(alpha), pointer(lists.entries), len(lists.chunks) * CHUNK
    for document in range(len(lists.chunks)):
        for chunk in range(lists.chunks[document]):
            at = chunk * step + document * CHUNK
            for lane in range(LANES):
                if entries[at + lane] < width:
                    mixes[document * width + np.int64(entries[at + lane])] += entries[
                        at + LANES + lane
                    ]


@inlined
def count_in(lists: Lists, document: int, topic: int, change: np.float32, width: int) -> None:
    """Change a topic's weight. A new topic takes an entry with none, or else a new chunk."""
    entries, step = pointer_at(lists.entries, document * CHUNK), len(lists.chunks) * CHUNK
    end, wanted = lists.chunks[document] * step, splat(topic)
    for at in range(0, end, step):
        bits = equal_bits(load(entries, at), wanted)
        if bits:
            weight = at + LANES + lowest_bit(bits)
            entries[weight] = max(entries[weight] + change, np.float32(0))
            return
    at = 0
    while at < end and not at_most_bits(load(entries, at + LANES), splat(0)):
        at += step
    if at == end:
        store(entries, at, splat(width))
        store(entries, at + LANES, splat(0))
        lists.chunks[document] += 1
    at += lowest_bit(at_most_bits(load(entries, at + LANES), splat(0)))
    entries[at], entries[at + LANES] = topic, max(change, np.float32(0))
