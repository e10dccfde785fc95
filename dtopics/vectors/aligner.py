"""The word links that BiSkip trains on, and the built-in aligner, which learns them by EM."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from dtopics.cluster import OnStage
from dtopics.kernels import alignment
from dtopics.kernels.alignment import EMPTY, SLOT, Lexicon
from dtopics.kernels.links import borrow_links, diagonal_links
from dtopics.threads import stream
from dtopics.vectors.encoded import Encoded

ITERATIONS = 5
#: A longer text is aligned in shares of at most this many blocks, which bounds the lexicon.
SHARE_BLOCKS = 500
#: The count of a pair of words that were never linked, which lets them be linked later.
FLOOR = 1e-3


def link_words(encoded: Encoded, how: str, threads: int, progress: OnStage) -> None:
    """Link every word: by the diagonal ("mono"), the aligner ("auto") or what was read ("file")."""
    if how == "auto":
        align(encoded, threads, progress)
    for number, block in enumerate(encoded.blocks):
        progress("Linking words", number, len(encoded.blocks))
        _, starts, links = block
        links = diagonal_links(starts) if how == "mono" else borrow_links(starts, links)
        encoded.blocks[number] = block._replace(links=links)


def align(encoded: Encoded, threads: int, progress: OnStage) -> None:
    """Replace the blocks' links, the same on any threads. Very long pairs get the diagonal."""
    n_blocks, steps = len(encoded.blocks), count(1)

    def advance() -> None:
        progress("Aligning words", next(steps), (ITERATIONS + 1) * n_blocks)

    n_shares = -(-n_blocks // SHARE_BLOCKS)
    for share in range(n_shares):
        _align_share(encoded, range(share, n_blocks, n_shares), threads, advance)


def _align_share(
    encoded: Encoded, numbers: Sequence[int], threads: int, advance: Callable[[], None]
) -> None:
    blocks = encoded.blocks
    shares = np.concatenate([counts / counts.sum() for counts in encoded.counts])
    # With no counts and no chance of an empty link, the first posteriors are the prior.
    lexicon = Lexicon(_empty_slots(1), np.ones(len(shares)), np.zeros(len(shares)), 1.0)

    def expect(number: int) -> tuple[np.ndarray, np.ndarray]:
        return alignment.expected_links(lexicon, blocks[number])

    def link(number: int) -> None:
        block = blocks[number]
        block = block._replace(links=diagonal_links(block.starts))
        blocks[number] = block._replace(links=alignment.best_links(lexicon, block))

    for _ in range(ITERATIONS):
        slots = _sum(stream(expect, numbers, threads), advance)
        used = slots[slots["key"] != EMPTY]
        totals = np.zeros(len(shares))
        for words in (used["key"] >> 32, used["key"] & 0xFFFFFFFF):
            totals += np.bincount(words, used["count"], len(shares))
        lexicon = Lexicon(slots, totals, shares, FLOOR)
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
