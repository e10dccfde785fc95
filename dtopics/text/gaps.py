"""What lies between each token and the next, as one byte."""

import numpy as np
from numpy.typing import NDArray

#: These may lie within a phrase, and are written as in `JOINTS`.
SPACE, NOTHING, APOSTROPHE, HYPHEN = range(4)
#: Other marks, and a full stop right after the word, neither of which ends the sentence.
PUNCTUATION, INNER_STOP = range(4, 6)
#: These end the sentence: a full stop, unless the word before it is an abbreviation; a full stop
#: that does so in any case, as at the end of a paragraph; and any other end.
DOUBTFUL_STOP, FINAL_STOP, END = range(6, 9)

JOINTS = (" ", "", "'", "-")

Gaps = NDArray[np.uint8]

_OF_BYTE = np.full(256, PUNCTUATION, np.uint8)
_OF_BYTE[list(b" \n'-")] = SPACE, SPACE, APOSTROPHE, HYPHEN
_WIDE = {"’": APOSTROPHE, "\u200b": NOTHING}


def within_sentences(text: bytes, begins: NDArray[np.int64], ends: NDArray[np.int64]) -> Gaps:
    """The gap after each token, as if no sentence ended. The offsets count bytes."""
    data = np.frombuffer(text, np.uint8)
    found = _OF_BYTE.take(data.take(ends))
    wide = np.flatnonzero(begins[1:] - ends[:-1] > 1)
    found[wide] = PUNCTUATION
    wide = wide[begins[wide + 1] - ends[wide] == 3]
    characters = data[ends[wide, None] + np.arange(3)]
    for character, kind in _WIDE.items():
        found[wide[(characters == list(character.encode())).all(axis=1)]] = kind
    found[data.take(ends) == ord(".")] = INNER_STOP
    return found
