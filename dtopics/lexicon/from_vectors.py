"""A lexicon from aligned word vectors: each word's nearest in the other language."""

import numpy as np

from dtopics import storage
from dtopics.corpus.tables import Corpus
from dtopics.lexicon import sparse
from dtopics.lexicon.candidates import as_table
from dtopics.lexicon.hubness import mutual_margin
from dtopics.lexicon.table import Lexicon, couples
from dtopics.settings import TRANSLATIONS
from dtopics.vectors import exact
from dtopics.vectors.files import vector_files
from dtopics.vectors.means import unit_rows
from dtopics.vectors.terms import term_vectors

#: Only so many of a language's most frequent words are compared.
MOST_WORDS = 15_000

# Cosines lie close together, so a word must be nearly the best to keep much of its score.
_SHARPNESS = 3
_LEAST_SCORE = 0.1


def lexicon_of_vectors(path: storage.Path, corpus: Corpus) -> Lexicon:
    corpus.check_tools(corpus.langs)
    tables = {}
    with storage.unchanged(path):
        for lang, url in vector_files(path, corpus.langs).items():
            rows, table = term_vectors(corpus, lang, url, "centred")
            vectors = np.rint(exact.LENGTH * unit_rows(table[:MOST_WORDS].astype(np.float64)))
            tables[lang] = np.zeros((min(len(rows), MOST_WORDS), table.shape[1]), np.float32)
            known = np.flatnonzero(rows[:MOST_WORDS] >= 0)
            tables[lang][known] = vectors[: len(known)]
    scores = {}
    for lang, into in couples(corpus.langs):
        products = as_table(*exact.nearest(tables[lang], tables[into], TRANSLATIONS, TRANSLATIONS))
        margins = mutual_margin(products).astype(np.float64)
        values = products.data / exact.LENGTH**2 * margins**_SHARPNESS
        kept = sparse.revalued(products, values.clip(max=1) * (values >= _LEAST_SCORE))
        scores[lang, into] = sparse.resized(kept, (corpus.n_words(lang), corpus.n_words(into)))
    return Lexicon(scores)
