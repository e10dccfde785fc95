"""How similar two documents are, from 0 to 1. Search, match and retrieval all score by this.

The similarity is a weighted sum of cosines, one for each kind of evidence: topics, terms and
letters. The vector of topics is √θ, so their cosine is the Bhattacharyya coefficient, which ranks
as the Hellinger distance does. Each vector is scaled to the root of its weight, which makes the
whole sum one dot product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import matmul
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, diags_array, vstack

from dtopics.errors import notice
from dtopics.lexicon import sparse
from dtopics.lexicon.bags import Bags, aligned
from dtopics.model.collection import Block, Collection
from dtopics.model.fitted import FittedModel
from dtopics.search.features import WIDTH, WordFeatures
from dtopics.settings import Evidence

#: The weights of topics, terms and letters.
WEIGHTS = {"all": (0.1, 0.45, 0.45), "words": (0, 0.5, 0.5), "topics": (1, 0, 0)}
#: In `match`, each of a document's vectors of words keeps this many of its heaviest features.
MATCH_FEATURES = 160


class Product(NamedTuple):
    """A vector for each document, as `scale` times the product of some matrices."""

    factors: tuple[Any, ...]
    scale: float = 1.0
    features: Any = None  #: for words: the feature that each column stands for, rising

    def times(self, columns: Any) -> Any:
        """The product with a matrix, from the right, so that the vectors are never formed."""
        columns = columns * self.scale
        for factor in reversed(self.factors):
            columns = factor @ columns
        return columns


class Factored(NamedTuple):
    """Documents' vectors as factors, which take little memory and show where a score comes from.

    Those of words are each document's 1 / length, its spellings' weights, and their features.
    """

    topics: Product
    words: list[Product]  #: of terms, in each language that they are compared in, and of letters
    spellings: pa.Array = None  #: those that the weights are of

    def multiplied(self, most: int = WIDTH) -> "ExpandedVectors":
        """The vectors themselves. Each one of words is cut to its `most` heaviest features."""
        topics = self.topics.scale * reduce(matmul, self.topics.factors)
        words = csr_array((len(topics), WIDTH), dtype=np.float32)
        for (_, weights, table), scale, features in self.words:
            kept = sparse.unit(sparse.heaviest((weights @ table).sorted_indices(), most), scale)
            words = words + sparse.widened(kept, features, WIDTH)
        return ExpandedVectors(topics, words)


class ExpandedVectors(NamedTuple):
    """Documents' vectors, multiplied out."""

    topics: np.ndarray  #: float32 (documents, topics)
    words: csr_array  #: (documents, features), with sorted columns

    @classmethod
    def joined(cls, parts: Sequence["ExpandedVectors"]) -> "ExpandedVectors":
        topics, words = zip(*parts, strict=True)
        return cls(np.concatenate(topics), vstack(words, "csr"))

    def take(self, rows: np.ndarray | slice) -> "ExpandedVectors":
        return ExpandedVectors(self.topics[rows], self.words[rows])

    def factored(self) -> Factored:
        words, features = sparse.narrowed(self.words)
        parts = [Product((words,), features=features)] if words.nnz else []
        return Factored(Product((self.topics,)), parts)


def similarities(documents: Factored, queries: ExpandedVectors) -> np.ndarray:
    """As float32 (documents, queries)."""
    scores = documents.topics.times(queries.topics.T)
    for part in documents.words:
        columns = sparse.within(queries.words, part.features).T
        # One query is quickest as a dense column, but many would not fit in memory so.
        is_single = len(queries.topics) == 1
        scores += part.times(columns.toarray()) if is_single else part.times(columns).toarray()
    return scores


@dataclass(frozen=True)
class Vectoriser:
    """Makes the vectors for comparing documents in two languages, which may be the same."""

    by: Evidence
    features: WordFeatures

    @classmethod
    def for_search(cls, model: FittedModel, by: Evidence, langs: tuple[str, str]) -> "Vectoriser":
        """Queries in the first language are translated into the second."""
        return cls(by, WordFeatures(model, langs, langs[1:]))

    @classmethod
    def for_match(cls, model: FittedModel, by: Evidence, langs: tuple[str, str]) -> "Vectoriser":
        """Both sides are translated, so the scores are the same whichever comes first."""
        return cls(by, WordFeatures(model, langs, tuple(sorted(set(langs)))))

    @property
    def uses_words(self) -> bool:
        return self.by != "topics"

    def factored(self, roots: tuple[Any, ...], bags: Sequence[Any], lang: str) -> Factored:
        """From the factors of the documents' √θ, and their `Bags` in one or more blocks."""
        of_topics, of_terms, of_letters = WEIGHTS[self.by]
        topics = Product(roots, of_topics**0.5)
        if not self.uses_words or not bags:
            return Factored(topics, [])
        blocks: list[Bags] = aligned(bags)
        spellings, weights = blocks[0].spellings, [each.weights() for each in blocks]
        del blocks
        terms = self.features.terms(spellings, lang)
        tables = [(table, of_terms / len(terms)) for table in terms]
        tables.append((self.features.letters(spellings), of_letters))
        words, all_weights = [], vstack(weights, "csr")
        for wide, weight in tables:
            table, features = sparse.narrowed(wide)
            lengths = np.concatenate([sparse.norms(own @ table) for own in weights])
            inverses = diags_array(1 / np.where(lengths > 0, lengths, 1), dtype=np.float32)
            words.append(Product((inverses, all_weights, table), weight**0.5, features))
        return Factored(topics, words, spellings)

    def of_block(self, block: Block, lang: str) -> Factored:
        return self.factored((topic_roots(block),), [block.bags], lang)

    def pruned(self, block: Block, lang: str) -> ExpandedVectors:
        """For comparing many documents with many, which takes time for each feature kept."""
        return self.of_block(block, lang).multiplied(MATCH_FEATURES)

    def loaded(self) -> "Vectoriser":
        """With all that it needs in memory."""
        if self.uses_words:
            self.features.load()
        return self


def topic_roots(block: Block) -> np.ndarray:
    """√θ, or zeros for a document with no known word, whose θ is only the prior."""
    return np.sqrt(block.theta, dtype=np.float32) * ~block.blank[:, None]


def usable(
    by: Evidence, model: FittedModel, langs: tuple[str, str], collections: Sequence[Collection]
) -> Evidence:
    """The evidence that was asked for, as far as there is any. A notice tells what is missing."""
    if by == "topics":
        return by
    if without := [each.url for each in collections if not each.has_bags]:
        notice(
            f"Documents are ranked by their topics alone. {without[0]} has no words. Run dtopics "
            "infer again to rank them by words too."
        )
        return "topics"
    tell_if_untranslated(model, langs)
    return by


def tell_if_untranslated(model: FittedModel, langs: tuple[str, str]) -> None:
    if langs[0] != langs[1] and not {langs, langs[::-1]} & model.lexicon.scores.keys():
        notice(
            f"The model has no lexicon between {langs[0]} and {langs[1]}, so words count only "
            "where they are spelled alike. Train a model of these two languages to translate them."
        )
