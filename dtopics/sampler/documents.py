"""Documents as flat arrays, and their three segmentations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dtopics.settings import Segmentation

#: A pair's counts are kept in float32, with room to spare for rounding λ·Ω'.
MAX_PAIR_TOKENS = 4_000_000


class Documents(NamedTuple):
    """One language's side of a run of pairs."""

    words: NDArray[np.int32]  #: word ids in text order
    starts: NDArray[np.int64]  #: token offsets of the documents, one more than there are
    segments: NDArray[np.int64]  #: token offsets of the segments: none empty, none in two documents

    def take(self, rows: Sequence[int] | np.ndarray) -> "Documents":
        """The documents at `rows`, in that order."""
        chosen = np.arange(len(self.starts) - 1)[rows]
        first_segments = np.searchsorted(self.segments, self.starts)
        tokens, starts = ranges(self.starts, chosen)
        segments, _ = ranges(first_segments, chosen)
        return Documents(self.words[tokens], starts, offsets(np.diff(self.segments)[segments]))

    def slice(self, start: int, stop: int) -> "Documents":
        """The documents from `start` up to `stop`."""
        starts = self.starts[start : stop + 1]
        first, last = np.searchsorted(self.segments, starts[[0, -1]])
        segments = self.segments[first : last + 1] - starts[0]
        return Documents(self.words[starts[0] : starts[-1]], starts - starts[0], segments)

    def by_token(self) -> "Documents":
        """With each token as a segment of its own."""
        return self._replace(segments=np.arange(len(self.words) + 1, dtype=np.int64))

    def remap(self, new_ids: ArrayLike) -> "Documents":
        """Give word `w` the id `new_ids[w]`, or drop its tokens if that is -1."""
        words = np.asarray(new_ids, np.int32).take(self.words)
        kept = np.flatnonzero(words >= 0)
        if len(kept) == len(words):
            return Documents(words, self.starts, self.segments)
        segments = np.searchsorted(kept, self.segments)
        segments = segments[np.diff(segments, prepend=-1) > 0]
        return Documents(words.take(kept), np.searchsorted(kept, self.starts), segments)

    def is_sound(self, n_words: int) -> bool:
        """Whether every id and offset is in range, so that a kernel may trust them."""
        words, starts, segments = self
        return bool(
            all(len(cut) and cut[0] == 0 and cut[-1] == len(words) for cut in (starts, segments))
            and (np.diff(starts) >= 0).all()
            and (np.diff(segments) > 0).all()
            and (segments[np.searchsorted(segments, starts)] == starts).all()
            and (not len(words) or (words.min() >= 0 and words.max() < n_words))
        )


def concatenate(runs: Sequence[Documents]) -> Documents:
    """Runs of documents, one after another."""
    if len(runs) == 1:
        return runs[0]
    zero = np.zeros(1, np.int64)
    shifts = offsets([len(run.words) for run in runs])
    return Documents(
        np.concatenate([np.zeros(0, np.int32), *(run.words for run in runs)]),
        np.concatenate([zero, *(run.starts[1:] + shifts[i] for i, run in enumerate(runs))]),
        np.concatenate([zero, *(run.segments[1:] + shifts[i] for i, run in enumerate(runs))]),
    )


def resegment(
    by_sentence: Documents, segmentation: Segmentation, bigrams: NDArray[np.int32]
) -> Documents:
    """Cut documents into single tokens, sentences, or bigrams and the tokens between them."""
    words, starts, _ = by_sentence
    if segmentation == "sentence":
        return by_sentence
    if segmentation == "token":
        return by_sentence.by_token()
    matches = np.flatnonzero(_listed(words, bigrams) & joins(by_sentence))
    # Matching left to right takes every other match of a run of overlapping ones.
    opens_run = np.diff(matches, prepend=-2) > 1
    run_starts = matches[opens_run][np.cumsum(opens_run) - 1]
    is_start = np.ones(len(words) + 1, bool)
    is_start[matches[(matches - run_starts) % 2 == 0] + 1] = False
    return Documents(words, starts, np.flatnonzero(is_start))


def joins(documents: Documents) -> NDArray[np.bool_]:
    """For each token but the last, whether the next one is in the same segment."""
    inside = np.ones(max(len(documents.words) - 1, 0), bool)
    inside[documents.segments[1:-1] - 1] = False
    return inside


def offsets(lengths: ArrayLike) -> NDArray[np.int64]:
    """Where each of a row of pieces starts, and where the last one ends."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def owners(starts: np.ndarray, kind: type = np.int64) -> np.ndarray:
    """The piece that each item is in, from the pieces' `offsets`."""
    return np.arange(len(starts) - 1, dtype=kind).repeat(np.diff(starts))


def even_bounds(weights: np.ndarray, parts: int) -> list[int]:
    """Offsets that cut items into `parts` runs of about equal weight, none of them empty."""
    middles = np.cumsum(weights) - weights / 2
    cuts = middles.searchsorted(weights.sum() * np.arange(1, parts) / parts)
    steps = np.arange(1, parts)
    cuts = np.maximum.accumulate(np.clip(cuts - steps, 0, len(weights) - parts)) + steps
    return [0, *cuts.tolist(), len(weights)]


def _listed(words: NDArray[np.int32], bigrams: NDArray[np.int32]) -> NDArray[np.bool_]:
    if not len(bigrams) or not len(words):
        return np.zeros(max(len(words) - 1, 0), bool)
    # Few words take part in bigrams, so a square table of them stays in cache.
    members = np.unique(bigrams)
    side = len(members) + 1
    ranks = np.zeros(int(members[-1]) + 2, np.int64)
    ranks[members] = np.arange(1, side)
    table = np.zeros(side * side, bool)
    table[ranks[bigrams[:, 0]] * side + ranks[bigrams[:, 1]]] = True
    ranked = ranks.take(words, mode="clip")
    return table.take(ranked[:-1] * side + ranked[1:])


def ranges(
    bounds: NDArray[np.int64], rows: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The items of the chosen pieces, and the pieces' new offsets."""
    return spans(bounds[rows], bounds[rows + 1] - bounds[rows])


def spans(firsts: np.ndarray, lengths: np.ndarray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Runs of rising numbers laid end to end, and their offsets."""
    starts = offsets(lengths)
    return np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1]), starts
