"""The evidence on which alignment is tested: the topics of things known to mean the same.

Training makes topics agree with the pairs and the glosses that it is given, right or wrong. So a
witness is a translation that was kept from the glosses, or a pair without its own counts. Each
function gives a row per witness, with its weight on each topic in one language.
"""

import numpy as np
from scipy.sparse import coo_array, csr_array, diags_array, vstack

from dtopics.lexicon import sparse
from dtopics.lexicon.held_out import MOST_WITNESSES
from dtopics.model.fitted import FittedModel
from dtopics.sampler.documents import Documents, concatenate

_MOST_PARTS = 4
_SAMPLE_TOKENS = 10_000_000
_NEIGHBOURS = 3


def of_words(model: FittedModel, lang: str, words: np.ndarray) -> csr_array:
    """Half of it is a word's own topics, and half those of the documents that have it."""
    around = csr_array((len(words), model.n_topics))
    for part in model.parts[:: -(-model.corpus.n_tokens(lang) // _SAMPLE_TOKENS)]:
        tokens, starts, _ = model.documents(lang, part)
        has_word = sparse.word_counts(tokens, starts, model.n_words(lang))[:, words] > 0
        around += has_word.T @ _shares(model.pair_counts(lang, part))
    return _shares(around) + _shares(model.word_topics(lang)[words])


def sample_pairs(model: FittedModel, rows: np.ndarray) -> dict[int, np.ndarray]:
    """Evenly spaced ones of the pairs at `rows`, from a few parts: their rows within each part."""
    homes = np.searchsorted(model.part_bounds, rows, "right") - 1
    parts = np.unique(homes)
    parts = parts[:: max(1, min(len(parts) // _MOST_PARTS, len(rows) // MOST_WITNESSES))]
    chosen = np.flatnonzero(np.isin(homes, parts))
    chosen = chosen[:: -(-len(chosen) // MOST_WITNESSES)]
    return {
        part: rows[chosen[homes[chosen] == part]] - model.part_bounds[part]
        for part in np.unique(homes[chosen]).tolist()
    }


def of_pairs(
    model: FittedModel, pairs: dict[int, np.ndarray], lang: str
) -> tuple[csr_array, Documents]:
    """The topics that each document's words have in other documents, and the documents."""
    counts, found, documents = model.word_topics(lang), [], []
    for part, rows in pairs.items():
        documents.append(model.documents(lang, part).take(rows))
        topics = np.array(model.token_topics(lang, part).take(rows).flatten())
        words, starts, _ = documents[-1]
        for own in map(slice, starts, starts[1:]):
            distinct, slots = np.unique(words[own], return_inverse=True)
            cells = np.full(len(slots), model.manifest["samples"]), (slots, topics[own])
            others = counts[distinct] - coo_array(cells, (len(distinct), model.n_topics)).tocsr()
            # With `average`, a token has been in other topics too, so only its word's total tells.
            totals = others.sum(axis=1)
            weights = np.bincount(slots) / np.where(totals > 0, totals, np.inf)
            found.append(csr_array([weights @ others.maximum(0)], dtype=np.float32))
    return vstack(found, "csr"), concatenate(documents)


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


def _shares(table: csr_array) -> csr_array:
    return csr_array(diags_array(1 / table.sum(axis=1).clip(1e-9)) @ table)
