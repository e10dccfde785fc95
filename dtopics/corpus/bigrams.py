"""The most frequent bigrams, exactly, without summing the counts of all bigrams.

A whole Wikipedia has too many distinct bigrams to merge. So each part's commonest ones first give a
lower bound on the count of the last one to be kept. A bigram that reaches the bound overall must
reach an even share of it in some part. That leaves few candidates, which are counted everywhere.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from distributed import Client, Future
from numpy.typing import NDArray

from dtopics.cluster import merge_tree
from dtopics.corpus.parts import Part
from dtopics.corpus.tally import Tally, add_tallies, count_couples
from dtopics.sampler.documents import Documents, joins

N_BIGRAMS = 1000

#: Two words that met once are not a phrase.
MIN_BIGRAM_COUNT = 2

_SLOTS = 2**19

Tallies = dict[str, Tally]


def find_bigrams(client: Client, parts: Sequence[Future]) -> Future:
    """The future of each language's bigrams, from most to least frequent, ties by word ids."""

    def total(count: Callable[..., Tallies], **arguments: Any) -> Future:
        return merge_tree(client, add_tallies, client.map(count, parts, pure=False, **arguments))

    candidates = total(_candidates, commonest=total(_commonest), n_parts=len(parts))
    return client.submit(_most_frequent, total(_recount, candidates=candidates), pure=False)


def word_ids(bigrams: Tally) -> NDArray[np.int32]:
    """The two words of each bigram, shape (n, 2)."""
    return np.column_stack([bigrams.keys >> 32, bigrams.keys & 0xFFFFFFFF]).astype(np.int32)


def _count(documents: Documents, among: NDArray[np.bool_] | bool = True) -> Tally:
    places = np.flatnonzero(joins(documents) & among)
    return count_couples(documents.words.take(places), documents.words[1:].take(places))


def _top(tally: Tally, n: int) -> Tally:
    repeated = tally.where(np.flatnonzero(tally.counts >= MIN_BIGRAM_COUNT))
    return repeated.where(np.argsort(-repeated.counts, kind="stable")[:n])


def _commonest(part: Part) -> Tallies:
    """Any counts give a lower bound, and those of the commonest words give a high one cheaply."""
    commonest = {}
    for lang, side in part.sides.items():
        common = side.words < N_BIGRAMS
        commonest[lang] = _top(_count(side, common[:-1] & common[1:]), 4 * N_BIGRAMS)
    return commonest


def _candidates(part: Part, commonest: Tallies, n_parts: int) -> Tallies:
    candidates = {}
    for lang, side in part.sides.items():
        best = _top(commonest[lang], N_BIGRAMS).counts
        bound = best[-1] if len(best) == N_BIGRAMS else MIN_BIGRAM_COUNT
        tally = _count(side)
        candidates[lang] = tally.where(np.flatnonzero(tally.counts * n_parts >= bound))
    return candidates


def _recount(part: Part, candidates: Tallies) -> Tallies:
    counts = {}
    for lang, side in part.sides.items():
        wanted, ids = candidates[lang].keys, word_ids(candidates[lang])
        marked = np.zeros(_SLOTS, bool)
        marked[_slots(ids[:, 0], ids[:, 1])] = True
        tally = _count(side, marked.take(_slots(side.words[:-1], side.words[1:])))
        places = np.searchsorted(tally.keys, wanted)
        counts[lang] = tally.where(places[np.append(tally.keys, -1)[places] == wanted])
    return counts


def _slots(first: NDArray[np.int32], second: NDArray[np.int32]) -> NDArray[np.int32]:
    """A hash that spares the recount from sorting most bigrams that are not candidates."""
    return (first * 40_503 + second) & (_SLOTS - 1)


def _most_frequent(counts: Tallies) -> Tallies:
    return {lang: _top(tally, N_BIGRAMS) for lang, tally in counts.items()}
