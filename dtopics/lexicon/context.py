"""Growing a lexicon with no pairs: words that translate each other occur in similar contexts.

A word's context is its positive pointwise mutual information (PPMI) with the words near it. Known
translations, the anchors, make the contexts of two languages comparable. Mutual nearest neighbours
then become the anchors of the next round. All sums are sequential, so the result is the same on any
machine or cluster.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from dtopics.corpus.tables import Corpus
from dtopics.corpus.vocabulary import read_counts
from dtopics.kernels.best import Rows, dot_rows
from dtopics.lexicon import sparse
from dtopics.lexicon.candidates import as_table, closest
from dtopics.lexicon.hubness import hubness, margin, mutual_margin
from dtopics.lexicon.spellings import letter_triples
from dtopics.lexicon.table import LEAST_SCORE

#: Only so many of a language's most frequent words have contexts.
CONTEXT_WORDS = 8000
#: They are counted in evenly spaced documents, of about this many tokens in all.
SAMPLE_TOKENS = 10_000_000

_LEAST_USES = 4
_WINDOW = 16
# A context keeps this many words, those of the highest PPMI.
_CONTEXT_SIZE = 250
_ROUNDS = 4
# With fewer anchors, contexts only find noise.
_LEAST_ANCHORS = 50
# Cosines of letter triples: for a first anchor, for a candidate, and for counting at all.
_SURE_COGNATE, _LIKELY_COGNATE, _LEAST_COGNATE = 0.6, 0.4, 0.25
_COGNATE_WEIGHT = 1.5
_GIVEN_WEIGHT = 3.0
# Added to the hubness, so that words with no near neighbour do not get large margins.
_SMOOTHING = 0.02
#: A given translation with this score is an anchor.
SURE = 0.25


def n_context_words(corpus: Corpus, lang: str) -> int:
    return min(CONTEXT_WORDS, int((read_counts(corpus.folder, lang) >= _LEAST_USES).sum()))


def count_cooccurrences(corpus: Corpus, lang: str, rows: np.ndarray, size: int) -> csr_array:
    """In how many windows of some pairs each two of the `size` most frequent words occur."""
    ids = np.arange(corpus.n_words(lang))
    words, starts, _ = corpus.documents_at(lang, rows).remap(np.where(ids < size, ids, -1))
    firsts = np.repeat(starts[:-1], np.diff(starts))
    cuts = np.append(np.flatnonzero((np.arange(len(words)) - firsts) % _WINDOW == 0), len(words))
    windows = sparse.word_counts(words, cuts, size).astype(bool).astype(np.int32)
    return windows.T.tocsr() @ windows


def contexts(parts: Sequence[csr_array]) -> csr_array:
    """Each word's PPMI with the others, from the parts of `count_cooccurrences`."""
    counts = sum(parts[1:], parts[0]).sorted_indices()
    counts = sparse.revalued(counts, counts.data * (sparse.row_numbers(counts) != counts.indices))
    rows = sparse.row_numbers(counts)
    totals = np.bincount(rows, counts.data, counts.shape[0])
    # The usual power of 3/4, without which PPMI favours rare words.
    smoothed = np.sqrt(totals * np.sqrt(totals))
    expected = totals[rows] * smoothed[counts.indices] / smoothed.sum()
    ppmi = np.log(counts.data / (expected + 1)).clip(0)
    return sparse.heaviest(sparse.revalued(counts, ppmi), _CONTEXT_SIZE)


def sure_cognates(corpus: Corpus, langs: Sequence[str]) -> csr_array:
    """Frequent words that are each other's best by their letters, with the cosine of those."""
    shape = [n_context_words(corpus, lang) for lang in langs]
    found = _sure(as_table(*closest(*_letters(corpus, langs, shape))))
    return sparse.resized(found, (corpus.n_words(langs[0]), corpus.n_words(langs[1])))


def grow(
    corpus: Corpus,
    langs: Sequence[str],
    sides: list[csr_array],
    given: csr_array,
    unseen: np.ndarray,
) -> csr_array:
    """Scores among the words with contexts, from the `given` ones, cognates and the contexts.

    The spelling of the first language's `unseen` words plays no part.
    """
    shape = sides[0].shape[0], sides[1].shape[0]
    given = sparse.resized(given, shape)
    letters = _letters(corpus, langs, shape)
    letters[0] = sparse.without_rows(letters[0], unseen)
    cognates = as_table(*closest(*letters))
    cognates = sparse.revalued(cognates, cognates.data * (cognates.data >= _LIKELY_COGNATE))
    sure = sparse.revalued(given, given.data >= SURE)
    scores = _sure(cognates).astype(bool).astype(np.float32)
    anchors = scores.maximum(sure)
    if anchors.nnz < _LEAST_ANCHORS:
        return scores.maximum(given)
    for _ in range(_ROUNDS):
        vectors = _comparable(sides, anchors)
        by_row, by_column = closest(*vectors)
        cells = as_table(by_row, by_column) + cognates + given
        ours, theirs = hubness(by_row.scores), hubness(by_column.scores)
        ends = ours[sparse.row_numbers(cells)], theirs[cells.indices]
        alike = _cosines(letters, cells)
        margins = margin(_cosines(vectors, cells), *ends, smoothing=_SMOOTHING)
        margins *= 1 + _COGNATE_WEIGHT * alike * (alike >= _LEAST_COGNATE)
        margins = sparse.revalued(cells, margins + _GIVEN_WEIGHT * sparse.values_at(given, cells))
        mutual = mutual_margin(margins)
        anchors = sparse.revalued(margins, mutual == 1).maximum(sure)
    # A margin of 1 is no better than the words' other neighbours, so it scores 0.
    values = mutual * mutual * (1 - 1 / np.maximum(margins.data, 1))
    return sparse.revalued(margins, values * (values >= LEAST_SCORE))


def _letters(corpus: Corpus, langs: Sequence[str], sizes: Sequence[int]) -> list[csr_array]:
    spellings = (corpus.vocabulary(lang).usual[:n] for lang, n in zip(langs, sizes, strict=True))
    return letter_triples(*spellings)


def _sure(cognates: csr_array) -> csr_array:
    is_sure = (mutual_margin(cognates) == 1) & (cognates.data >= _SURE_COGNATE)
    return sparse.revalued(cognates, cognates.data * is_sure)


def _comparable(sides: list[csr_array], anchors: csr_array) -> list[csr_array]:
    """The contexts as unit vectors over the anchors."""
    ends = sparse.row_numbers(anchors), anchors.indices
    weights = 1 / np.sqrt(np.bincount(ends[0])[ends[0]] * np.bincount(ends[1])[ends[1]])
    each = np.arange(anchors.nnz + 1)
    return [
        sparse.unit((side @ sparse.table(weights, words, each, side.shape[1]).T).sorted_indices())
        for side, words in zip(sides, ends, strict=True)
    ]


def _cosines(vectors: Sequence[csr_array], cells: csr_array) -> np.ndarray:
    places = sparse.row_numbers(cells), cells.indices.astype(np.int64)
    return dot_rows(Rows.of(vectors[0]), Rows.of(vectors[1]), *places)
