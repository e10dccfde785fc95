"""How two languages lie among an encoder's vectors: how alike, how far apart, and what matches.

No language is ever centred by itself, since that would erase true differences between what the
languages speak of.
"""

from typing import NamedTuple

import numpy as np

from dtopics.vectors import exact

#: Under this `likeness` the encoder does not know one of the languages, or they share no subject.
LEAST_LIKENESS = 0.5

_NEIGHBOURS = 3
# Documents this near are copies, whose closeness says nothing of the language.
_COPY = 0.95 * exact.LENGTH**2
_MOST_COMPARED = 800
# A likeness must lead that of chance by this much, and by this share of the way from there to 1.
_MIRRORS, _LEAST_LEAD, _LEAST_GAIN = 3, 0.15, 0.35
_LEAST_FOR_OFFSET, _OFFSET_ROUNDS = 50, 3


class Matches(NamedTuple):
    """Couples of documents in two languages that the encoder takes to say nearly the same."""

    first: np.ndarray
    second: np.ndarray


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """How near the usual document is to its nearest in the other language, against its own.

    It is about 1 where the languages mingle, and 0 where they lie apart. Any two clouds mingle in a
    few dimensions, so it is also 0 unless it clearly beats that of a language with mirrored axes.
    """
    size = min(len(first), len(second), _MOST_COMPARED)
    sides = [side[np.arange(size) * len(side) // size] for side in (first, second)]
    centre = np.rint(np.concatenate(sides).sum(axis=0, dtype=np.float64) / (2 * size))
    ours, theirs = (exact.quantised(side - centre) for side in sides)
    within = [_nearness_within(side) for side in (ours, theirs)]

    def ratio(across: np.ndarray) -> float:
        """The lower of the two directions."""
        both = zip((across, across.T), within, strict=True)
        return min(1, *(float(np.median(_nearness(products) / own)) for products, own in both))

    mirrors = np.random.default_rng(0).choice(
        np.array([-1, 1], np.float32), (_MIRRORS, ours.shape[1])
    )
    by_chance = float(np.median([ratio(ours @ (theirs * signs).T) for signs in mirrors]))
    found = ratio(ours @ theirs.T)
    is_clear = found - by_chance >= max(_LEAST_LEAD, _LEAST_GAIN * (1 - by_chance))
    return round(found, 3) if is_clear else 0.0


def _nearness(products: np.ndarray) -> np.ndarray:
    n = min(_NEIGHBOURS, products.shape[1])
    return np.partition(products, -n)[:, -n:].sum(axis=1, dtype=np.float64)


def _nearness_within(vectors: np.ndarray) -> np.ndarray:
    """Without its copies, unless those are all that a document has near it."""
    products = vectors @ vectors.T
    others = _nearness(np.where(products > _COPY, 0, products))
    return np.where(others > 0, others, _nearness(products)).clip(1)


def matches(first: np.ndarray, second: np.ndarray, n: int = _NEIGHBOURS) -> Matches:
    """The closer half of the couples in which each is among the other's `n` nearest."""
    ours, theirs = exact.nearest(first, second, n, n)
    rows, others, scores = ours.edges()
    is_mutual = (theirs.ids[others] == rows[:, None]).any(axis=1)
    kept = np.flatnonzero(is_mutual)
    kept = np.sort(kept[np.argsort(-scores[kept], kind="stable")[: (len(kept) + 1) // 2]])
    return Matches(rows[kept], others[kept])


def offset(own: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """What a language adds to a vector, as the mean difference between documents that match.

    This is Haghverdi's correction of batches by mutual nearest neighbours. A subject that only one
    language has finds no match, and so stays apart.
    """
    found = np.zeros(own.shape[1])
    for _ in range(_OFFSET_ROUNDS * (min(len(own), len(reference)) >= _LEAST_FOR_OFFSET)):
        ours, theirs = matches(exact.quantised(own - found), exact.quantised(reference), 1)
        differences = (own[ours] - reference[theirs]).sum(axis=0, dtype=np.float64)
        found = np.rint(differences / max(len(ours), 1))
    return found
