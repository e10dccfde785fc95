"""Whether a topic's words in one language are about what its words in another are, with no labels.

Training makes topics agree with the pairs and the glosses that it is given, right or wrong. So they
are tested on witnesses that had no say: pairs, each with its own counts taken out of the topics,
or, where pairs do not speak for the corpus, known translations that were kept from the glosses.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack
from scipy.sparse.csgraph import connected_components

from dtopics.corpus.parts import from_lists
from dtopics.corpus.vocabulary import Vocabulary
from dtopics.lexicon import sparse
from dtopics.lexicon.context import SURE
from dtopics.lexicon.hubness import mutual_margin
from dtopics.storage import Folder

#: Topics are aligned from this score on. Few witnesses must score more.
LEAST_ALIGNMENT = 0.2
#: So many witnesses of one kind make the other kind needless.
ENOUGH = 30

_MOST_WITNESSES, _ONE_IN, _LEAST_WITNESSES = 200, 4, 3
_LEAST_USES = 8
_MOST_PARTS = 4
# Chance gives up to this much, over the root of the witnesses' number. Pairs get more than two
# standard errors, since the topics of a small corpus grow around them.
_CHANCE_OF_WORDS, _CHANCE_OF_PAIRS, _MOST_ASKED_OF_PAIRS = 1.2, 5.0, 0.6


@dataclass(frozen=True)
class Alignment:
    """How well a model's topics agree between two languages.

    Attributes
    ----------
    aligned
        Whether findings across the languages can be trusted.
    score
        2p − 1, where p is the chance that a witness's topics are more like its counterpart's than
        like another's: 0 for unrelated topics, and near 1 for aligned ones. It is None where there
        are too few witnesses.
    witnesses
        The pairs, or else the known translations, that it rests on.
    topics
        For each topic, the overlap between its words and their translations, from 0 to 1.
    """

    langs: tuple[str, str]
    aligned: bool
    score: float | None
    witnesses: int
    topics: list[float]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Alignment":
        return cls(**{**stored, "langs": tuple(stored["langs"])})

    @classmethod
    def of(
        cls,
        langs: tuple[str, str],
        witnesses: Sequence[csr_array],
        are_pairs: bool,
        topics: np.ndarray,
        presumed: bool,
    ) -> "Alignment":
        """From the witnesses' topic counts in each language. With too few, it is as `presumed`."""
        is_heard = np.all([np.diff(side.indptr) for side in witnesses], axis=0)
        size, score, aligned = int(is_heard.sum()), None, presumed or len(topics) == 1
        if size >= (ENOUGH if presumed else _LEAST_WITNESSES) and len(topics) > 1:
            first, second = (
                sparse.unit(side[np.flatnonzero(is_heard)].sqrt()) for side in witnesses
            )
            alike = (first @ second.T).toarray()
            wins = np.sign(alike.diagonal()[:, None] - alike).sum(dtype=float)
            score = round(max(0.0, float(wins) / (size * (size - 1))), 3)
            chance = _CHANCE_OF_WORDS / size**0.5
            if are_pairs:  # one document in K is like any other, if it has only one topic
                chance = min(_CHANCE_OF_PAIRS / size**0.5, _MOST_ASKED_OF_PAIRS)
                chance *= 1 - 1 / len(topics)
            aligned = score >= max(LEAST_ALIGNMENT, chance)
        return cls(langs, aligned, score, size, topics.round(3).tolist())


class Translations(NamedTuple):
    words: np.ndarray
    translations: np.ndarray


def choose_witnesses(known: csr_array, ours: Vocabulary, theirs: Vocabulary) -> Translations:
    """Sure translations of words that are not rare, evenly spread over their frequencies."""
    uses = np.minimum(ours.counts[sparse.row_numbers(known)], theirs.counts[known.indices])
    is_fit = (known.data >= SURE) & (uses >= _LEAST_USES)
    # Of a word's equally sure translations, the first is the most frequent.
    best = sparse.heaviest(sparse.revalued(known, known.data * is_fit), 1)
    step = max(_ONE_IN, -(-best.nnz // _MOST_WITNESSES))
    return Translations(
        *(each[step - 1 :: step] for each in (sparse.row_numbers(best), best.indices))
    )


def topics_of_pairs(
    folder: Folder, bounds: list[int], rows: np.ndarray, samples: int, lang: str, counts: csr_array
) -> csr_array:
    """For a sample of the pairs at `rows`: the topics that their words have in other documents.

    `counts` is the language's Ψ as (words, topics), summed over `samples` states.
    """
    homes = np.searchsorted(bounds, rows, "right") - 1
    parts = np.unique(homes)
    parts = parts[:: -(-len(parts) // _MOST_PARTS)]
    rows = rows[np.isin(homes, parts)]
    rows, found = rows[:: -(-len(rows) // _MOST_WITNESSES)], []
    for part in parts.tolist():
        table = folder.read("assignments", part, [f"words_{lang}", f"topics_{lang}"])
        words, starts, _ = from_lists(table[0], None)
        topics = np.array(table[1].combine_chunks().flatten())
        for row in rows[slice(*rows.searchsorted(bounds[part : part + 2]))] - bounds[part]:
            own = slice(*starts[row : row + 2])
            distinct, slots = np.unique(words[own], return_inverse=True)
            shape = len(distinct), counts.shape[1]
            itself = coo_array((np.full(len(slots), samples), (slots, topics[own])), shape)
            others = counts[distinct] - itself.tocsr()
            # With `average`, a token has been in other topics too, so only its word's total tells.
            totals = others.sum(axis=1)
            weights = np.divide(
                np.bincount(slots), totals, out=np.zeros(shape[0]), where=totals > 0
            )
            found.append(csr_array([weights @ others.maximum(0)], dtype=np.float32))
    return vstack(found, "csr")


def overlaps(ours: csr_array, theirs: csr_array, scores: csr_array) -> np.ndarray:
    """Each topic's Bhattacharyya coefficient, over words that are each other's best translation."""
    mutual = sparse.heaviest(sparse.revalued(scores, mutual_margin(scores) == 1), 1)
    first, second = ours[sparse.row_numbers(mutual)], theirs[mutual.indices]
    masses = np.sqrt(first.sum(axis=0, dtype=float) * second.sum(axis=0, dtype=float))
    return (first * second).sqrt().sum(axis=0, dtype=float) / np.maximum(masses, 1)


def joined(found: Sequence[Alignment], langs: list[str]) -> list[Alignment]:
    """Two languages that are aligned with a third are aligned with each other."""
    links = np.zeros((len(langs), len(langs)), bool)
    places = [tuple(map(langs.index, each.langs)) for each in found]
    for place, each in zip(places, found, strict=True):
        links[place] = each.aligned
    _, groups = connected_components(links, directed=False)
    return [
        replace(each, aligned=bool(groups[a] == groups[b]))
        for (a, b), each in zip(places, found, strict=True)
    ]


def weakest(found: Sequence[Alignment], langs: Collection[str]) -> Alignment | None:
    """Among some languages. Two that were not compared go by their links to the others."""
    among = [each for each in found if set(each.langs) <= set(langs)]
    if not among and len(set(langs)) > 1:
        among = [each for each in found if set(each.langs) & set(langs)]
    return min(among, key=lambda a: (a.aligned, 1 if a.score is None else a.score), default=None)


def explain(found: Alignment, kind: str, is_paired: bool) -> str:
    """For topics that are not aligned, given the kind of the model's dictionary."""
    verdict = "are not aligned: too little is known that links their words"
    if found.score is not None:
        verdict = f"are not aligned: they score {found.score:.2f} on {found.witnesses} witnesses"
    advice = {
        "none": "Train with `dictionary='auto'` or with a dictionary, or add pairs",
        "auto": "Give `dictionary` a file of translations or aligned word vectors, or add pairs",
    }.get(kind, "Give `dictionary` more translations, or add pairs, or text on shared subjects")
    if is_paired:
        advice = "Check that the documents of each pair are on one subject, and that λ is not 0"
    return (
        f"The {' and '.join(found.langs)} topics {verdict}. Each language's topics can be used "
        f"alone, but one number may stand for different subjects in the two. {advice}."
    )
