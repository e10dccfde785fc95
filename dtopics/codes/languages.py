"""How two languages lie among an encoder's vectors: how alike, how far apart, and what matches.

No language is ever centred by itself, since that would erase true differences between what the
languages speak of.
"""

from typing import NamedTuple

import numpy as np

from dtopics.vectors import exact

#: Under this `likeness` the encoder does not know one of the languages, or they share no subject.
LEAST_LIKENESS = 0.55

_NEIGHBOURS = 3
# Documents this near are copies, whose closeness says nothing of the language.
_COPY = 0.95 * exact.LENGTH**2
_MOST_COMPARED = 800
_LEAST_FOR_OFFSET, _OFFSET_ROUNDS = 50, 3


class Matches(NamedTuple):
    """Couples of documents in two languages that the encoder takes to say nearly the same."""

    first: np.ndarray
    second: np.ndarray


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """How near the usual document is to its nearest in the other language, against its own.

    It is about 1 where the languages mingle and 0 where they lie apart. The lower direction counts.
    """
    size = min(len(first), len(second), _MOST_COMPARED)
    sides = [side[np.arange(size) * len(side) // size] for side in (first, second)]
    centre = np.rint(np.concatenate(sides).sum(axis=0, dtype=np.float64) / (2 * size))
    ours, theirs = (exact.whole(side - centre) for side in sides)

    def nearness(products: np.ndarray) -> np.ndarray:
        return np.sort(products)[:, -_NEIGHBOURS:].sum(axis=1, dtype=np.float64)

    ratios = []
    for own, across in ((ours, ours @ theirs.T), (theirs, theirs @ ours.T)):
        within = own @ own.T
        # Where all of a language's near documents are copies, they are all there is to go by.
        others = nearness(np.where(within > _COPY, 0, within))
        ratios.append(
            np.median(nearness(across) / np.where(others > 0, others, nearness(within)).clip(1))
        )
    return round(float(np.clip(min(ratios), 0, 1)), 3)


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
        ours, theirs = matches(exact.whole(own - found), exact.whole(reference), 1)
        differences = (own[ours] - reference[theirs]).sum(axis=0, dtype=np.float64)
        found = np.rint(differences / max(len(ours), 1))
    return found
