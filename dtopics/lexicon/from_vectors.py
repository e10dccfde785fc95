"""A lexicon from aligned word vectors: each word's nearest in the other language."""

import numpy as np

from dtopics import storage
from dtopics.corpus.tables import Corpus
from dtopics.kernels.best import Best, offer_tile
from dtopics.lexicon import sparse
from dtopics.lexicon.candidates import as_table
from dtopics.lexicon.hubness import mutual_margin
from dtopics.lexicon.table import Lexicon, couples
from dtopics.settings import TRANSLATIONS
from dtopics.vectors.files import vector_files
from dtopics.vectors.means import unit_rows
from dtopics.vectors.terms import term_vectors

#: Only so many of a language's most frequent words are compared.
MOST_WORDS = 15_000

# Vectors become whole numbers of this length, whose products are exact in float32 in any order.
_LENGTH = 2000
_TILE_ROWS = 256
# Cosines lie close together, so a word must be nearly the best to keep much of its score.
_SHARPNESS = 3
_LEAST_SCORE = 0.1


def lexicon_of_vectors(path: storage.Path, corpus: Corpus) -> Lexicon:
    corpus.check_tools(corpus.langs)
    tables = {}
    with storage.unchanged(path):
        for lang, url in vector_files(path, corpus.langs).items():
            rows, table = term_vectors(corpus, lang, url, "centred")
            vectors = np.rint(_LENGTH * unit_rows(table[:MOST_WORDS].astype(np.float64)))
            tables[lang] = np.zeros((min(len(rows), MOST_WORDS), table.shape[1]), np.float32)
            known = np.flatnonzero(rows[:MOST_WORDS] >= 0)
            tables[lang][known] = vectors[: len(known)]
    scores = {}
    for lang, into in couples(corpus.langs):
        ours, theirs = tables[lang], tables[into]
        found = Best.none(len(ours), TRANSLATIONS), Best.none(len(theirs), TRANSLATIONS)
        for top in range(0, len(ours), _TILE_ROWS):
            offer_tile(ours[top : top + _TILE_ROWS] @ theirs.T, top, 0, *found)
        products = as_table(*found)
        margins = mutual_margin(products).astype(np.float64)
        values = products.data / _LENGTH**2 * margins**_SHARPNESS
        kept = sparse.revalued(products, values.clip(max=1) * (values >= _LEAST_SCORE))
        scores[lang, into] = sparse.resized(kept, (corpus.n_words(lang), corpus.n_words(into)))
    return Lexicon(scores)
