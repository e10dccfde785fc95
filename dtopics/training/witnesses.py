"""The evidence on which alignment is tested: the topics of things known to mean the same.

Training makes topics agree with the pairs and the glosses that it is given, right or wrong. So a
witness is a translation that was kept from the glosses, or a pair without its own counts. Two
documents whose vectors match serve as such a pair. Each function gives a row per witness, with its
weight on each topic in one language.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array, vstack

from dtopics.codes.languages import Matches
from dtopics.lexicon import sparse
from dtopics.lexicon.held_out import MOST_WITNESSES
from dtopics.model.fitted import FittedModel
from dtopics.sampler.documents import Documents, owners

_MOST_PARTS = 4
_MOST_MATCHES = 800
_CELLS_AT_ONCE = 2**22
_SAMPLE_TOKENS = 10_000_000
_NEIGHBOURS = 3


def of_words(model: FittedModel, lang: str, words: np.ndarray) -> csr_array:
    """Half of it is a word's own topics, and half those of the documents that have it."""
    around = csr_array((len(words), model.n_topics))
    for part in model.parts[:: -(-model.corpus.n_tokens(lang) // _SAMPLE_TOKENS)]:
        tokens, starts, _ = model.documents(lang, part)
        has_word = sparse.word_counts(tokens, starts, model.n_words(lang))[:, words] > 0
        around += has_word.T @ sparse.shares(model.pair_counts(lang, part))
    return sparse.shares(around) + sparse.shares(model.word_topics(lang)[words])


def sample_pairs(model: FittedModel, rows: np.ndarray) -> np.ndarray:
    """Evenly spaced ones of the pairs at `rows`, from a few parts."""
    homes = np.searchsorted(model.part_bounds, rows, "right") - 1
    parts = np.unique(homes)
    parts = parts[:: max(1, min(len(parts) // _MOST_PARTS, len(rows) // MOST_WITNESSES))]
    chosen = rows[np.isin(homes, parts)]
    return chosen[:: max(1, -(-len(chosen) // MOST_WITNESSES))]


def sample_matches(matches: Matches) -> Matches:
    """Evenly spaced ones, in which no document comes twice."""
    for side in range(2):
        kept = np.sort(np.unique(matches[side], return_index=True)[1])
        matches = Matches(matches.first[kept], matches.second[kept])
    kept = np.linspace(0, len(kept) - 1, min(len(kept), _MOST_MATCHES)).astype(int)
    return Matches(matches.first[kept], matches.second[kept])


def of_documents(model: FittedModel, lang: str, rows: np.ndarray) -> csr_array:
    """The topics that the words of each document at `rows` have in the other documents."""
    counts, rising = model.word_topics(lang), np.sort(rows)
    found = [csr_array((0, model.n_topics), dtype=np.float32)]
    for part, own in model.in_parts(rising):
        documents = model.documents(lang, part).take(own)
        topics = np.array(model.token_topics(lang, part).take(own).flatten())
        chunks = documents.starts[:-1] * model.n_topics // _CELLS_AT_ONCE
        for start, stop in pairwise(
            np.flatnonzero(np.diff(chunks, prepend=-1, append=-1)).tolist()
        ):
            tokens = slice(*documents.starts[[start, stop]])
            some = documents.slice(start, stop)
            found.append(_in_others(counts, some, topics[tokens], model.manifest["samples"]))
    return vstack(found, "csr")[rising.searchsorted(rows)]


def _in_others(
    counts: csr_array, documents: Documents, topics: np.ndarray, samples: int
) -> csr_array:
    words, starts, _ = documents
    cells, slots = np.unique(owners(starts) << 32 | words, return_inverse=True)
    own = coo_array((np.full(len(slots), samples), (slots, topics)), (len(cells), counts.shape[1]))
    others = counts[cells & 0xFFFFFFFF] - own.tocsr()
    # With `average`, a token has been in other topics too, so only its word's total tells.
    totals = others.sum(axis=1)
    weights = np.bincount(slots) / np.where(totals > 0, totals, np.inf)
    places = weights, (cells >> 32, np.arange(len(cells)))
    by_document = coo_array(places, (len(starts) - 1, len(cells))).tocsr()
    return (by_document @ others.maximum(0)).astype(np.float32)


def neighbours(documents: Documents) -> np.ndarray:
    """Which of some documents are each one's nearest by TF-IDF, as a square table of 0 and 1.

    The model has no say in it.
    """
    words, starts, _ = documents
    counts = sparse.word_counts(words, starts, int(words.max()) + 1)
    idf = np.log((len(starts) + 1) / np.bincount(counts.indices)[counts.indices])
    vectors = sparse.unit(sparse.revalued(counts, (1 + np.log(counts.data)) * idf))
    cosines = (vectors @ vectors.T).toarray()
    np.fill_diagonal(cosines, -1)
    # A tenth of the documents, so that two languages agree where only broad subjects are shared.
    last = np.sort(cosines)[:, -max(_NEIGHBOURS, len(cosines) // 10)]
    return ((cosines >= last[:, None]) & (cosines > 0)).astype(np.float32)
