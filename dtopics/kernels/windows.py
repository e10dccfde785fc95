"""Counting the sliding windows in which words occur, alone and two together."""

from typing import NamedTuple

import numpy as np

from dtopics.kernels.compiling import kernel


class Couples(NamedTuple):
    """The couples of words to count, listed under each of their two words."""

    firsts: np.ndarray  # int64: each word's offset in the arrays below, and the end
    partners: np.ndarray  # int64: the other word
    numbers: np.ndarray  # int64: the couple's number


@kernel
def count_windows(
    words: np.ndarray,
    starts: np.ndarray,
    window: int,
    couples: Couples,
    alone: np.ndarray,
    together: np.ndarray,
) -> int:
    """Add the windows that hold each word and each couple, and give the number of windows.

    Words of no interest are -1. A document shorter than the window is one window. A stay of a word
    in the window is counted once, at its end, so the time does not depend on the window's size.
    """
    firsts, partners, numbers = couples
    inside = np.zeros(len(alone), np.int64)
    absent = np.iinfo(np.int64).max
    since = np.full(len(alone), absent)  # the first window of the word's present stay
    total = 0
    for document in range(len(starts) - 1):
        text = words[starts[document] : starts[document + 1]]
        size = min(window, len(text))
        n_windows = len(text) - size + 1
        total += n_windows
        for step in range(len(text) + size):
            now = min(max(step - size + 1, 0), n_windows)
            word = text[step - size] if step >= size else -1
            if word >= 0:
                inside[word] -= 1
                if inside[word] == 0:
                    began, since[word] = since[word], absent
                    alone[word] += now - began
                    for slot in range(firsts[word], firsts[word + 1]):
                        if since[partners[slot]] < now:
                            together[numbers[slot]] += now - max(began, since[partners[slot]])
            word = text[step] if step < len(text) else -1
            if word >= 0:
                if inside[word] == 0:
                    since[word] = now
                inside[word] += 1
    return total
