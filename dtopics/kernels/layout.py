"""The order in which a sweep visits one language's side of a partition.

Segments of one token are visited word by word rather than document by document. Only a small
block of words then needs dense rows of the topic-word table, so the table stays sparse and is never
copied. Within a block, tokens come in batches that share no word and no document, whose draws are
therefore independent. Longer segments are visited in text order.
"""

from typing import NamedTuple

import numpy as np

from dtopics.kernels.compiling import kernel, lean
from dtopics.kernels.draw import BATCH

SLOT_BITS = 8
BLOCK_WORDS = 1 << SLOT_BITS
MAX_DOCUMENTS = 1 << (32 - SLOT_BITS)

# A batch is filled from this many tokens.
_LOOK_AHEAD = 8 * BATCH


class Singles(NamedTuple):
    """The segments of one token."""

    words: np.ndarray  # int32: table rows of the distinct words, rising
    block_words: np.ndarray  # int64: offsets of the blocks in `words`
    block_batches: np.ndarray  # int64: offsets of the blocks in `batch_sizes`
    batch_sizes: np.ndarray  # uint8
    places: np.ndarray  # uint32 per token: document << SLOT_BITS | position of word in block


class Multiples(NamedTuple):
    """The segments of several tokens."""

    words: np.ndarray  # int32: table rows of the distinct words, rising
    slots: np.ndarray  # int32 per token: position in `words`
    repeats: np.ndarray  # float32 per token: earlier tokens of its word in its segment
    starts: np.ndarray  # int64: token offsets of the segments
    documents: np.ndarray  # int32 per segment


class Layout(NamedTuple):
    singles: Singles
    multiples: Multiples
    n_documents: int

    def split(self, topics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An array of topics that goes with a layout lists the singles, and then the multiples."""
        return topics[: len(self.singles.places)], topics[len(self.singles.places) :]

    def documents(self) -> np.ndarray:
        """The document of each segment."""
        alone = (self.singles.places >> SLOT_BITS).view(np.int32)
        return np.concatenate([alone, self.multiples.documents])


def arrange(
    words: np.ndarray, starts: np.ndarray, segments: np.ndarray, first_row: int
) -> tuple[Layout, np.ndarray]:
    """Lay out documents, and give the segment number of each place in the layout.

    `first_row` is the table row of word 0, since the languages share one table.
    """
    lengths = np.diff(segments)
    per_document = np.diff(segments.searchsorted(starts))
    documents = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), per_document)
    alone = lengths == 1
    short, long = np.flatnonzero(alone), np.flatnonzero(~alone)

    distinct, slots = renumber(words[segments[short]])
    singles, order = _schedule(distinct + first_row, slots, documents[short], len(starts) - 1)

    distinct, slots = renumber(words[np.repeat(~alone, lengths)] if len(long) else words[:0])
    long_starts = np.concatenate([[0], np.cumsum(lengths[long])])
    repeats = _count_repeats(slots, long_starts, len(distinct)) if len(long) else np.empty(0, "f4")
    multiples = Multiples(distinct + first_row, slots, repeats, long_starts, documents[long])
    return Layout(singles, multiples, len(starts) - 1), np.concatenate([short[order], long])


def renumber(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct words in rising order, and each token's position among them, in linear time."""
    present = np.bincount(words) > 0
    distinct = np.flatnonzero(present).astype(np.int32)
    return distinct, (np.cumsum(present, dtype=np.int32) - 1)[words]


@kernel
def _count_repeats(slots: np.ndarray, starts: np.ndarray, n_words: int) -> np.ndarray:
    repeats = np.empty(len(slots), np.float32)
    seen = np.zeros(n_words, np.int64)
    for segment in range(len(starts) - 1):
        for token in range(starts[segment], starts[segment + 1]):
            repeats[token] = seen[slots[token]]
            seen[slots[token]] += 1
        for token in range(starts[segment], starts[segment + 1]):
            seen[slots[token]] = 0
    return repeats


def _schedule(
    words: np.ndarray, slots: np.ndarray, documents: np.ndarray, n_documents: int
) -> tuple[Singles, np.ndarray]:
    word_starts = np.concatenate([[0], np.cumsum(np.bincount(slots))])
    block_words = np.zeros(len(word_starts), np.int64)
    by_word, order = np.empty((2, len(slots)), np.int32)
    blocks = block_words[
        : _spread_words(slots, word_starts, word_starts.copy(), block_words, by_word, order)
    ]
    sizes, places = np.empty(len(slots), np.uint8), np.empty(len(slots), np.uint32)
    singles = Singles(words, blocks.copy(), np.zeros(len(blocks), np.int64), sizes, places)
    seen = np.zeros(len(words), np.int64), np.zeros(n_documents, np.int64)
    _cut_batches(slots[order], documents[order], order, word_starts, singles, *seen)
    return singles._replace(batch_sizes=sizes[: singles.block_batches[-1]].copy()), order


@lean
def _spread_words(
    slots: np.ndarray,
    starts: np.ndarray,
    free: np.ndarray,
    cuts: np.ndarray,
    by_word: np.ndarray,
    order: np.ndarray,
) -> int:
    """Sort tokens by word, and spread each word's over its block's batches, one to a batch.

    A block ends as soon as its most frequent word can be spread over full batches. Gives the
    number of `cuts` between blocks.
    """
    for token in range(len(slots)):
        by_word[free[slots[token]]] = token
        free[slots[token]] += 1
    n_blocks = hands = 0
    for end in range(1, len(starts)):
        hands = max(hands, starts[end] - starts[end - 1])
        size, at = end - cuts[n_blocks], starts[cuts[n_blocks]]
        is_spread = size >= 2 * BATCH and starts[end] - at >= hands * BATCH
        if is_spread or size == BLOCK_WORDS or end == len(starts) - 1:
            for first in range(at, at + hands):
                for card in range(first, starts[end], hands):
                    order[at] = by_word[card]
                    at += 1
            n_blocks, hands = n_blocks + 1, 0
            cuts[n_blocks] = end
    return n_blocks + 1


@lean
def _cut_batches(
    slots: np.ndarray,
    documents: np.ndarray,
    order: np.ndarray,
    word_starts: np.ndarray,
    out: Singles,
    word_seen: np.ndarray,
    document_seen: np.ndarray,
) -> None:
    """Fill each batch with the next tokens whose word and document it lacks. `order` follows."""
    n_batches = 0
    for block in range(len(out.block_words) - 1):
        first = out.block_words[block]
        at, stop = word_starts[first], word_starts[out.block_words[block + 1]]
        while at < stop:
            n_batches, start = n_batches + 1, at
            for token in range(start, min(start + _LOOK_AHEAD, stop)):
                word, document, number = slots[token], documents[token], order[token]
                if word_seen[word] != n_batches and document_seen[document] != n_batches:
                    word_seen[word] = document_seen[document] = n_batches
                    slots[token], documents[token], order[token] = (
                        slots[at],
                        documents[at],
                        order[at],
                    )
                    out.places[at], order[at] = (
                        np.int64(document) << SLOT_BITS | word - first,
                        number,
                    )
                    at += 1
                    if at - start == BATCH:
                        break
            out.batch_sizes[n_batches - 1] = at - start
        out.block_batches[block + 1] = n_batches
