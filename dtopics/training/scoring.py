"""Testing whether the topics are about the same things in two languages, with no labels.

The witnesses' topics in one language are compared with their counterparts' in the other, and with
those of shuffled counterparts. The shuffles have a fixed seed, so they change no bit of a model.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from dtopics import threads
from dtopics.codes.encoded import Overlap
from dtopics.corpus.tables import take_documents
from dtopics.lexicon import sparse
from dtopics.lexicon.bridge import Bridge, Lexicons
from dtopics.lexicon.held_out import ENOUGH, one_to_one
from dtopics.lexicon.hubness import mutual_margin
from dtopics.model.alignment import Alignment, WitnessKind
from dtopics.model.fitted import FittedModel
from dtopics.sampler.documents import Documents
from dtopics.training import witnesses
from dtopics.training.artefacts import bound_by_matches, bound_by_words

#: Topics are aligned if they beat the shuffles with at least this score, and are not aligned if
#: the score is surely under it.
LEAST_SCORE = {"words": 0.12, "pairs": 0.3, "vectors": 0.3}
#: The same for one topic, and the correlation of its weights over the witnesses.
LEAST_CORRELATION = {"words": 0.2, "pairs": 0.2, "vectors": 0.35}

_SHUFFLES = 199
_LEAST_WITNESSES = 10
_ONE_SIDED = 1.645
# In standard deviations of the shuffles.
_RELATED = 4


def score_alignment(
    model: FittedModel, bridge: Bridge, lexicons: Lexicons, overlaps: dict[tuple[str, str], Overlap]
) -> list[Alignment]:
    """For each couple of languages that has a lexicon."""
    return [_score(model, bridge, lexicons, k, overlaps.get(k)) for k in lexicons.grown.scores]


def _score(
    model: FittedModel,
    bridge: Bridge,
    lexicons: Lexicons,
    langs: tuple[str, str],
    overlap: Overlap | None,
) -> Alignment:
    are_related: bool | None = True
    evidence: WitnessKind
    words = lexicons.held_out.get(langs)
    is_paired = words is None and len(bridge.pairs(langs)) > 0
    if overlap and overlap.is_linked and not (is_paired and bridge.is_mostly_paired(langs)):
        evidence, rows = "vectors", witnesses.sample_matches(overlap.matches)
        sides = threads.spread(partial(witnesses.of_documents, model), langs, rows)
    elif words is not None:
        evidence, sides = "words", threads.spread(partial(witnesses.of_words, model), langs, words)
    else:
        evidence, pairs = "pairs", witnesses.sample_pairs(model, bridge.pairs(langs))
        sides = threads.spread(partial(witnesses.of_documents, model), langs, [pairs, pairs])
        are_related = _are_related(*(take_documents(model.corpus, k, pairs) for k in langs))
    is_heard = np.flatnonzero(np.all([np.diff(side.indptr) for side in sides], axis=0))
    score: float | None = None
    aligned = True if model.n_topics == 1 else None
    by_topic: list[bool | None] = [None] * model.n_topics
    agreement = _overlaps(model, langs, lexicons.grown.scores[langs])
    if len(is_heard) >= _LEAST_WITNESSES and model.n_topics > 1:
        first, second = (sparse.unit(side[is_heard].sqrt()).toarray() for side in sides)
        score, aligned = _test_all(first, second, LEAST_SCORE[evidence])
        if not are_related:
            score, aligned = 0.0, are_related
        if (
            aligned
            and overlap
            and not overlap.is_linked
            and (evidence, bridge.kind) == ("words", "auto")
        ):
            aligned = None  # the encoder's doubt outweighs a lexicon that nobody has vouched for
        if aligned:
            correlations, by_topic = _test_each(first, second, LEAST_CORRELATION[evidence])
            agreement = correlations.clip(0).astype(float) if evidence == "vectors" else agreement
    if overlap and evidence == "vectors":
        bounds = bound_by_matches(model, langs, overlap)
    else:
        bounds = bound_by_words(model, langs, one_to_one(lexicons.sure.scores[langs]))
    return Alignment(
        langs,
        aligned,
        score,
        len(is_heard),
        evidence,
        agreement.round(3).tolist(),
        [False] * model.n_topics if aligned is False else by_topic,
        [own if is_aligned else None for own, is_aligned in zip(bounds, by_topic, strict=True)],
    )


def _shuffles(size: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    return (random.permutation(size) for _ in range(_SHUFFLES))


def _test_all(first: np.ndarray, second: np.ndarray, least: float) -> tuple[float, bool | None]:
    """The score and the verdict, from the witnesses' unit vectors in the two languages."""
    size = len(first)
    verdict: bool | None
    # Without the centring, a topic that one language uses for everything would hide the others.
    alike = (first - first.mean(axis=0)) @ (second - second.mean(axis=0)).T
    ranks = np.array([_ranks(row) for row in alike.round(6)]) / (size - 1)
    score, error = ranks.diagonal().mean(), ranks.diagonal().std(ddof=1) / size**0.5
    by_chance = max(ranks[np.arange(size), order].mean() for order in _shuffles(size))
    if score > by_chance and score >= least:
        verdict = True
    else:
        verdict = False if size >= ENOUGH and score + _ONE_SIDED * error < least else None
    return round(max(0.0, float(score)), 3), verdict


def _ranks(values: np.ndarray) -> np.ndarray:
    """For each value, how many others are lower, less how many are higher."""
    ordered = np.sort(values)
    return ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)


def _test_each(
    first: np.ndarray, second: np.ndarray, least: float
) -> tuple[np.ndarray, list[bool | None]]:
    """A topic is aligned if the witnesses that have it in one language have it in the other."""
    # The effective number of witnesses that have each topic, in the language that has fewer.
    sizes = np.min(
        [(x**2).sum(0) ** 2 / (x**4).sum(0).clip(1e-12) for x in (first, second)], axis=0
    )
    ours, theirs = ((x - x.mean(axis=0)) / x.std(axis=0).clip(1e-6) for x in (first, second))
    correlations, by_chance = (ours * theirs).mean(axis=0), np.full(len(sizes), -1.0)
    for order in _shuffles(len(first)):
        by_chance = np.maximum(by_chance, np.einsum("ij,ij->j", ours, theirs[order]) / len(first))
    passes = (correlations > by_chance) & (correlations >= least)
    fails = (sizes >= _LEAST_WITNESSES) & (correlations + by_chance < least)
    return correlations, [
        True if yes else False if no else None for yes, no in zip(passes, fails, strict=True)
    ]


def _are_related(first: Documents, second: Documents) -> bool | None:
    """Whether pairs whose documents are alike in one language are alike in the other.

    The topics of a small corpus grow around its pairs, even unrelated ones, so this test of the
    pairs themselves comes first. It is Mantel's, on the documents' nearest neighbours.
    """
    if (size := len(first.starts) - 1) < _LEAST_WITNESSES:
        return None
    ours, theirs = witnesses.neighbours(first), witnesses.neighbours(second)
    rows, columns = ours.nonzero()
    by_chance = [theirs[order[rows], order[columns]].sum() for order in _shuffles(size)]
    if theirs[rows, columns].sum() > np.mean(by_chance) + _RELATED * np.std(by_chance):
        return True
    return False if size >= ENOUGH else None


def _overlaps(model: FittedModel, langs: tuple[str, str], scores: csr_array) -> np.ndarray:
    """Each topic's Bhattacharyya coefficient, over words that are each other's best translation."""
    mutual = sparse.heaviest(sparse.revalued(scores, mutual_margin(scores) == 1), 1)
    first = model.word_topics(langs[0])[sparse.row_numbers(mutual)].astype(float)
    second = model.word_topics(langs[1])[mutual.indices].astype(float)
    masses = np.sqrt(first.sum(axis=0) * second.sum(axis=0))
    return (first * second).sqrt().sum(axis=0) / np.maximum(masses, 1)
