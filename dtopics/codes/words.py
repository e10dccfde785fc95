"""Vectors of words, from those of their documents, and so vectors for any other document."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtopics.corpus.tables import Corpus, take_documents
from dtopics.lexicon import sparse
from dtopics.vectors import exact

#: Only so many of a language's most frequent words get one.
MOST_WORDS = 30_000

# A word counts as seen in so many more documents of no direction, so that a rare one says little.
_SMOOTHING = 2


class WordMeans(NamedTuple):
    """For one language, the mean vector of the documents that have each word."""

    lang: str
    table: np.ndarray  #: whole numbers, as float32 (words, dimensions)

    @classmethod
    def of(cls, corpus: Corpus, lang: str, rows: np.ndarray, vectors: np.ndarray) -> "WordMeans":
        words = _has_words(corpus, lang, rows).T.tocsr()
        means = exact.sums(words, vectors) / (np.diff(words.indptr)[:, None] + _SMOOTHING)
        # A word of one subject has a long mean, and a word of all subjects a short one.
        means = np.rint(means)
        means *= np.sqrt((means * means).sum(axis=1, keepdims=True)) / exact.LENGTH
        return cls(lang, np.rint(means).astype(np.float32))

    def place(self, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
        """The vectors of the documents at `rows`, from their words."""
        return exact.quantised(exact.sums(_has_words(corpus, self.lang, rows), self.table))


def _has_words(corpus: Corpus, lang: str, rows: np.ndarray) -> csr_array:
    words, starts, _ = take_documents(corpus, lang, rows)
    counts = sparse.word_counts(words, starts, corpus.n_words(lang))
    return (counts[:, :MOST_WORDS] > 0).astype(np.float32)
