"""Why a document was found: the topics and the words that give most of its similarity."""

from functools import reduce
from operator import matmul
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dtopics.lexicon import sparse
from dtopics.model.names import Names
from dtopics.search.features import WIDTH
from dtopics.search.scoring import Factored, Product

# At most this many are listed. All but the first must have this share of their kind's sum.
_MOST_TOPICS, _LEAST_TOPIC_SHARE = 3, 0.1
_MOST_WORDS, _LEAST_WORD_SHARE = 5, 0.02


def shared_topics(
    query: Factored, documents: Factored, row: int, names: Names
) -> list[dict[str, Any]]:
    """The shown topics that a query and one document share most, with their shares of the sum."""
    terms = _vector(query.topics, 0) * _vector(documents.topics, row)
    if not terms.any():
        return []
    shares = names.fold(terms) / terms.sum()
    best = _largest(shares, _MOST_TOPICS, _LEAST_TOPIC_SHARE)
    found: list[Any] = [{"topic": names.shown[k], "share": float(shares[k])} for k in best]
    return [each | {"name": names.name(each["topic"])} for each in found] if names else found


def shared_words(query: Factored, documents: Factored, row: int) -> list[dict[str, Any]]:
    """The couples of a query's word and a document's that add most, with their shares."""
    if not documents.words:
        return []
    tables = []
    for asked, stored in zip(query.words, documents.words, strict=True):
        (ours, first), (theirs, second) = _by_spelling(asked, 0), _by_spelling(stored, row)
        second, features = sparse.narrowed(second)
        tables.append(sparse.within(first, features) @ second.T)
    couples = sum(tables[1:], tables[0]).sorted_indices().tocoo()
    shares = couples.data / (couples.data.sum() or 1)
    return [
        {
            "query": query.spellings[ours[couples.row[i]]].as_py(),
            "document": documents.spellings[theirs[couples.col[i]]].as_py(),
            "share": float(shares[i]),
        }
        for i in _largest(shares, _MOST_WORDS, _LEAST_WORD_SHARE)
    ]


def _vector(topics: Product, row: int) -> np.ndarray:
    first, *others = topics.factors
    return csr_array(reduce(matmul, others, first[[row]])).toarray()[0]


def _by_spelling(words: Product, row: int) -> tuple[np.ndarray, csr_array]:
    """A document's spellings, and what each adds to its vector, as (spellings, features)."""
    inverses, weights, table = words.factors
    own = weights[[row]]
    parts, scales = table[own.indices], words.scale * inverses.diagonal()[row] * own.data
    parts = sparse.revalued(parts, parts.data * scales[sparse.row_numbers(parts)])
    return own.indices, sparse.widened(parts, words.features, WIDTH)


def _largest(shares: np.ndarray, most: int, least: float) -> list[int]:
    best = np.argsort(-shares, kind="stable")[:most].tolist()
    return [i for i in best if i == best[0] or shares[i] >= least]
