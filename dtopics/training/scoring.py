"""Measuring whether a topic's words are about the same thing in two languages, with no labels.

Training makes topics agree with the pairs and the glosses that it is given, right or wrong. So they
are tested on witnesses that had no say: pairs, each with its own counts taken out of the topics,
or, where pairs do not speak for the corpus, known translations that were kept from the glosses.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack
from scipy.sparse.csgraph import connected_components

from dtopics import threads
from dtopics.lexicon import sparse
from dtopics.lexicon.bridge import Bridge, Lexicons
from dtopics.lexicon.held_out import ENOUGH, MOST_WITNESSES
from dtopics.lexicon.hubness import mutual_margin
from dtopics.model.alignment import Alignment
from dtopics.model.fitted import FittedModel

#: Topics are aligned from this score on. Few witnesses must score more.
LEAST_ALIGNMENT = 0.2

_LEAST_WITNESSES = 3
_MOST_PARTS = 4
# Chance gives up to this much, over the root of the witnesses' number. Pairs get more than two
# standard errors, since the topics of a small corpus grow around them.
_CHANCE_OF_WORDS, _CHANCE_OF_PAIRS, _MOST_ASKED_OF_PAIRS = 1.2, 5.0, 0.6


def score_alignment(model: FittedModel, bridge: Bridge, lexicons: Lexicons) -> list[Alignment]:
    """For each couple of languages that has a lexicon."""
    found = []
    for langs, scores in lexicons.grown.scores.items():
        sides = [model.word_topics(lang).astype(np.float32) for lang in langs]
        if (words := lexicons.held_out.get(langs)) is not None:
            witnesses = [side[own] for side, own in zip(sides, words, strict=True)]
        else:
            of_pairs = partial(_topics_of_pairs, model, bridge.pairs(langs))
            witnesses = threads.spread(of_pairs, langs, sides)
        overlaps = _overlaps(sides[0], sides[1], scores)
        presumed = bridge.is_mostly_paired(langs)
        found.append(_judged(langs, witnesses, words is None, overlaps, presumed))
    return _joined(found, model.langs)


def _judged(
    langs: tuple[str, str],
    witnesses: Sequence[csr_array],
    are_pairs: bool,
    topics: np.ndarray,
    presumed: bool,
) -> Alignment:
    """From the witnesses' topic counts in each language. With too few, it is as `presumed`."""
    is_heard = np.all([np.diff(side.indptr) for side in witnesses], axis=0)
    size, score, aligned = int(is_heard.sum()), None, presumed or len(topics) == 1
    if size >= (ENOUGH if presumed else _LEAST_WITNESSES) and len(topics) > 1:
        first, second = (sparse.unit(side[np.flatnonzero(is_heard)].sqrt()) for side in witnesses)
        alike = (first @ second.T).toarray()
        wins = np.sign(alike.diagonal()[:, None] - alike).sum(dtype=float)
        score = round(max(0.0, float(wins) / (size * (size - 1))), 3)
        chance = _CHANCE_OF_WORDS / size**0.5
        if are_pairs:  # one document in K is like any other, if it has only one topic
            chance = min(_CHANCE_OF_PAIRS / size**0.5, _MOST_ASKED_OF_PAIRS)
            chance *= 1 - 1 / len(topics)
        aligned = score >= max(LEAST_ALIGNMENT, chance)
    return Alignment(langs, aligned, score, size, topics.round(3).tolist())


def _topics_of_pairs(
    model: FittedModel, rows: np.ndarray, lang: str, counts: csr_array
) -> csr_array:
    """For a sample of the pairs at `rows`: the topics that their words have in other documents."""
    bounds, samples = model.part_bounds, model.manifest["samples"]
    homes = np.searchsorted(bounds, rows, "right") - 1
    parts = np.unique(homes)
    parts = parts[:: -(-len(parts) // _MOST_PARTS)]
    rows = rows[np.isin(homes, parts)]
    rows, found = rows[:: -(-len(rows) // MOST_WITNESSES)], []
    for part in parts.tolist():
        words, starts, _ = model.documents(lang, part)
        topics = np.array(model.token_topics(lang, part).flatten())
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


def _overlaps(ours: csr_array, theirs: csr_array, scores: csr_array) -> np.ndarray:
    """Each topic's Bhattacharyya coefficient, over words that are each other's best translation."""
    mutual = sparse.heaviest(sparse.revalued(scores, mutual_margin(scores) == 1), 1)
    first, second = ours[sparse.row_numbers(mutual)], theirs[mutual.indices]
    masses = np.sqrt(first.sum(axis=0, dtype=float) * second.sum(axis=0, dtype=float))
    return (first * second).sqrt().sum(axis=0, dtype=float) / np.maximum(masses, 1)


def _joined(found: Sequence[Alignment], langs: list[str]) -> list[Alignment]:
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
