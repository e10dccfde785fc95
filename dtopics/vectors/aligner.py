"""The word links that BiSkip trains on, and the built-in aligner, which learns them by EM."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from dtopics.cluster import OnStage
from dtopics.kernels import alignment
from dtopics.kernels.alignment import EMPTY, SLOT, TranslationTable
from dtopics.kernels.links import borrow_links, diagonal_links
from dtopics.threads import stream
from dtopics.vectors.encoded import EncodedText

ITERATIONS = 5
#: A longer text is aligned in parts of at most this many blocks, which bounds the table's size.
PART_BLOCKS = 500
#: Added to every count, so that two words that were never linked can be linked later.
PSEUDOCOUNT = 1e-3


def link_words(encoded: EncodedText, how: str, threads: int, progress: OnStage) -> None:
    """Link every word: by the diagonal ("mono"), the aligner ("auto") or what was read ("file")."""
    if how == "auto":
        align(encoded, threads, progress)
    for number, block in enumerate(encoded.blocks):
        progress("Linking words", number, len(encoded.blocks))
        _, starts, links = block
        links = diagonal_links(starts) if how == "mono" else borrow_links(starts, links)
        encoded.blocks[number] = block._replace(links=links)


def align(encoded: EncodedText, threads: int, progress: OnStage) -> None:
    """Replace the blocks' links, the same on any threads. Very long pairs get the diagonal."""
    n_blocks, steps = len(encoded.blocks), count(1)

    def advance() -> None:
        progress("Aligning words", next(steps), (ITERATIONS + 1) * n_blocks)

    n_parts = -(-n_blocks // PART_BLOCKS)
    for part in range(n_parts):
        _align_part(encoded, range(part, n_blocks, n_parts), threads, advance)


def _align_part(
    encoded: EncodedText, numbers: Sequence[int], threads: int, advance: Callable[[], None]
) -> None:
    blocks = encoded.blocks
    shares = np.concatenate([counts / counts.sum() for counts in encoded.counts])
    # With no counts and no chance of an empty link, the first posteriors are the prior.
    table = TranslationTable(_empty_slots(1), np.ones(len(shares)), np.zeros(len(shares)), 1.0)

    def expect(number: int) -> tuple[np.ndarray, np.ndarray]:
        return alignment.expected_counts(table, blocks[number])

    def link(number: int) -> None:
        block = blocks[number]
        block = block._replace(links=diagonal_links(block.starts))
        blocks[number] = block._replace(links=alignment.likeliest_links(table, block))

    for _ in range(ITERATIONS):
        slots = _sum(stream(expect, numbers, threads), advance)
        used = slots[slots["key"] != EMPTY]
        totals = np.zeros(len(shares))
        for words in (used["key"] >> 32, used["key"] & 0xFFFFFFFF):
            totals += np.bincount(words, used["count"], len(shares))
        table = TranslationTable(slots, totals, shares, PSEUDOCOUNT)
    for _ in stream(link, numbers, threads):
        advance()


def _sum(links: Iterator[tuple[np.ndarray, np.ndarray]], advance: Callable[[], None]) -> np.ndarray:
    """Add up the blocks' expected links, in a table that is kept at most half full."""
    slots, size = _empty_slots(1), 0
    for keys, weights in links:
        if 2 * (size + len(keys)) >= len(slots):
            used = slots[slots["key"] != EMPTY]
            slots = _empty_slots(2 * (size + len(keys)))
            alignment.add_counts(slots, used["key"].copy(), used["count"].copy())
        size += alignment.add_counts(slots, keys, weights)
        advance()
    return slots


def _empty_slots(more_than: int) -> np.ndarray:
    slots = np.zeros(1 << more_than.bit_length(), SLOT)
    slots["key"] = EMPTY
    return slots
