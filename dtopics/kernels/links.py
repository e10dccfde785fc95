"""A block of sentence pairs, as the word-vector kernels see it, and its word links."""

from typing import NamedTuple

import numpy as np

from dtopics.kernels.compiling import cached

#: The link of a word that is aligned to nothing.
UNLINKED = -1


class SentencePairs(NamedTuple):
    """Sentence 2p is in the first language and sentence 2p + 1 is its translation.

    The two sides share one array, so no way of splitting the work can part them. Monolingual
    text is a pair with an empty side.
    """

    words: np.ndarray  # int32[tokens]: ids in the joint vocabulary of both languages
    starts: np.ndarray  # int64[2 * pairs + 1]: token offsets of the sentences
    links: np.ndarray  # int32[tokens]: a position in the other sentence, or UNLINKED


@cached(nogil=True)
def diagonal_links(starts: np.ndarray) -> np.ndarray:
    """MonoAlign: position i of S words links to position ⌊i·T/S⌋ of the T in its translation."""
    links = np.full(starts[-1], UNLINKED, np.int32)
    for sentence in range(len(starts) - 1):
        size = starts[sentence + 1] - starts[sentence]
        other = starts[(sentence ^ 1) + 1] - starts[sentence ^ 1]
        if other:
            for i in range(size):
                links[starts[sentence] + i] = i * other // size
    return links


@cached(nogil=True)
def borrow_links(starts: np.ndarray, links: np.ndarray) -> np.ndarray:
    """UnsupAlign: an unlinked word takes its linked neighbour's link, or the mean of both."""
    filled = links.copy()
    for sentence in range(len(starts) - 1):
        first, last = starts[sentence], starts[sentence + 1] - 1
        for token in range(first, last + 1):
            if links[token] == UNLINKED:
                left = links[token - 1] if token > first else UNLINKED
                right = links[token + 1] if token < last else UNLINKED
                both = left != UNLINKED and right != UNLINKED
                filled[token] = (left + right) // 2 if both else max(left, right)
    return filled
