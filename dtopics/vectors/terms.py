"""Word vectors for a corpus's terms."""

from typing import NamedTuple

import numpy as np

from dtopics.corpus.folder import PairFolder
from dtopics.errors import notice
from dtopics.settings import Means
from dtopics.text.languages import Language
from dtopics.text.spelling import keys
from dtopics.vectors.files import read_vectors
from dtopics.vectors.means import idf


class TermVectors(NamedTuple):
    """One language's vectors, weighted and centred, for a corpus's word ids."""

    rows: np.ndarray  # int32[words]: each word's row of the table, or -1
    table: np.ndarray  # float32[known words, dim]


#: With notices about the file, which a worker must hand to the client for the user to see.
WithNotices = tuple[TermVectors, list[str]]


def term_vectors(corpus: PairFolder, lang: str, url: str, means: Means) -> TermVectors:
    """Give each term the vector of its usual spelling, or else of another with the same stem."""
    return tell_notices(*read_terms(corpus, lang, url, means))


def tell_notices(terms: TermVectors, notes: list[str]) -> TermVectors:
    for note in notes:
        notice(note)
    return terms


def read_terms(corpus: PairFolder, lang: str, url: str, means: Means) -> WithNotices:
    notes: list[str] = []
    vocabulary, language = corpus.vocabulary(lang), Language.of(lang)
    usual, terms = set(keys(vocabulary.spellings, language)), set(vocabulary.terms)

    def stems(words: list[str]) -> list[str]:
        return vocabulary.recognise(words, corpus.text)

    def wanted(words: list[str]) -> list[bool]:
        found = zip(keys(words, language), stems(words), strict=True)
        return [key in usual or stem in terms for key, stem in found]

    vectors = read_vectors(url, language, wanted=wanted, tell=notes.append)
    by_stem: dict[str, int] = {}
    for row, stem in enumerate(stems(vectors.words)):
        by_stem.setdefault(stem, row)
    found = vectors.rows(vocabulary.spellings)
    found = np.where(found >= 0, found, [by_stem.get(term, -1) for term in vocabulary.terms])

    known = found >= 0
    counts = vocabulary.counts[known]
    table = vectors.matrix[found[known].astype(np.int64)]
    if means == "centred" and known.any():
        # A cosine ignores scale, so centring each word centres each document's weighted mean.
        weights = idf(vocabulary.document_counts[known], corpus.n_pairs)
        centre = np.average(table, axis=0, weights=weights * counts)
        table = ((table - centre) * weights[:, None]).astype(np.float32)
    return TermVectors(np.where(known, np.cumsum(known) - 1, -1).astype(np.int32), table), notes
