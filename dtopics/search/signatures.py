"""Documents as vectors whose product, from 0 to 1, says how alike two of them are.

A signature has a part for each kind of evidence, and each part has a fixed length:

- topics: √θ, whose product is the Bhattacharyya coefficient;
- terms: the document's terms in one language, translated by the lexicon if need be;
- letters: its spellings and their first letters, which names, numbers and cognates share.

The last two are sparse, weighted by rarity, and linear in the document's `Bags.weights`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array, vstack

from dtopics.errors import notice
from dtopics.lexicon import sparse
from dtopics.lexicon.spellings import whole_and_root
from dtopics.model.collection import Block, Collection
from dtopics.model.fitted import FittedModel
from dtopics.settings import Evidence

#: The share of a score that topics, terms and letters have.
SHARES = {"all": (0.1, 0.45, 0.45), "words": (0, 0.5, 0.5), "topics": (1, 0, 0)}
#: In a `Signatures`, each part keeps this many of its features.
PART_FEATURES = 160

#: Of all features. Terms are numbered from 0, and letters are hashed to the upper half.
WIDTH = 2**31 - 1

_TRANSLATIONS = 3
# No model counts numbers, so their rarity is guessed from their length.
_DIGIT_RARITY, _MOST_DIGITS = 0.17, 4


class Features(NamedTuple):
    """What each of some spellings adds to one part of a signature."""

    table: csr_array  # (spellings, features in use)
    numbers: np.ndarray  # of those features among all, rising
    share: float

    @classmethod
    def of(cls, table: csr_array, first: int, share: float) -> "Features":
        numbers, columns = np.unique(table.indices, return_inverse=True)
        compact = sparse.table(table.data, columns, table.indptr, len(numbers))
        return cls(compact, numbers + first, share)


class Signatures(NamedTuple):
    topics: np.ndarray  # float32 (documents, topics)
    words: csr_array  # (documents, features), with sorted columns

    @classmethod
    def joined(cls, parts: Sequence["Signatures"]) -> "Signatures":
        topics, words = zip(*parts, strict=True)
        return cls(np.concatenate(topics), vstack(words, "csr"))

    def take(self, rows: np.ndarray | slice) -> "Signatures":
        return Signatures(self.topics[rows], self.words[rows])


@dataclass(frozen=True)
class Signer:
    """Makes signatures for comparing documents in two languages, which may be the same.

    Terms are compared in each language of `meeting`.
    """

    model: FittedModel
    by: Evidence
    langs: tuple[str, str]
    meeting: tuple[str, ...]

    @classmethod
    def for_match(cls, model: FittedModel, by: Evidence, langs: tuple[str, str]) -> "Signer":
        """Both sides are translated, so it is the same whichever comes first."""
        return cls(model, by, langs, tuple(sorted(set(langs))))

    def sign(self, block: Block, lang: str) -> Signatures:
        roots = np.sqrt(block.theta * SHARES[self.by][0], dtype=np.float32)
        roots[block.blank] = 0
        words = csr_array((len(roots), WIDTH), dtype=np.float32)
        if self.by != "topics":
            assert block.bags
            weights = block.bags.weights()
            for table, numbers, share in self.features(block.bags.spellings, lang):
                part = sparse.heaviest((weights @ table).sorted_indices(), PART_FEATURES)
                part = sparse.unit(part, share**0.5)
                words = words + sparse.table(part.data, numbers[part.indices], part.indptr, WIDTH)
        return Signatures(roots, words)

    def features(self, spellings: pa.Array, lang: str) -> list[Features]:
        """The parts for terms, and then the part for letters."""
        _, of_terms, of_letters = SHARES[self.by]
        vocabulary = self.model.vocabulary(lang)
        ids = vocabulary.find(spellings.to_pylist(), self.model.text)
        known = np.flatnonzero(ids >= 0)
        shape = len(ids), len(vocabulary)
        terms = coo_array((self._rarities[lang][ids[known]], (known, ids[known])), shape).tocsr()
        parts, first = [], 0
        for other in self.meeting:
            table = terms if other == lang else terms @ self._translations[lang, other]
            parts.append(Features.of(table, first, of_terms / len(self.meeting)))
            first += self.model.n_words(other)
        return [*parts, Features.of(self._letters(spellings), 0, of_letters)]

    def loaded(self) -> "Signer":
        """With all that it needs in memory."""
        if self.by != "topics":
            _ = self._translations, self._letter_shares, self._rarities
        return self

    def _letters(self, spellings: pa.Array) -> csr_array:
        """Letters count for more when they are rare, and as common in one language as the other."""
        keys = _letter_keys(spellings)
        shares = []
        for known, found in self._letter_shares:
            places = known.searchsorted(keys)
            shares.append(np.where(known[places] == keys, found[places], found[-1]))
        most, least = np.max(shares, axis=0), np.min(shares, axis=0)
        values = np.log1p(1 / most) * (least / most) ** 0.5
        digits = pc.count_substring_regex(spellings, r"\p{Nd}").to_numpy()[:, None]
        is_number = digits * 2 > pc.utf8_length(spellings).to_numpy()[:, None]
        values *= np.where(is_number, _DIGIT_RARITY * digits.clip(max=_MOST_DIGITS), 1)
        return sparse.table(values.ravel(), keys.ravel(), np.arange(0, keys.size + 1, 2), WIDTH)

    @cached_property
    def _letter_shares(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Per language, sorted keys and the share of documents with each. The last is any other."""
        found = []
        for lang in self.langs:
            vocabulary = self.model.vocabulary(lang)
            terms = vocabulary.variants.value_parent_indices().to_numpy()
            keys = _letter_keys(vocabulary.variants.flatten())
            cells = np.unique(keys << 32 | terms[:, None])
            known, places = np.unique(cells >> 32, return_inverse=True)
            counts = np.bincount(places, vocabulary.document_counts[cells & 0xFFFFFFFF])
            shares = (np.append(counts, 0) + 2) / (self.model.n_pairs + 2)
            found.append((np.append(known, WIDTH), shares.clip(max=1)))
        return found

    @cached_property
    def _rarities(self) -> dict[str, np.ndarray]:
        return {lang: self.model.vocabulary(lang).rarity(self.model.n_pairs) for lang in self.langs}

    @cached_property
    def _translations(self) -> dict[tuple[str, str], csr_array]:
        assert self.model.lexicon
        tables = {}
        for lang, other in (self.langs, self.langs[::-1]):
            if lang != other and other in self.meeting:
                found = self.model.lexicon.translations(lang, other, _TRANSLATIONS)
                shape = self.model.n_words(lang), self.model.n_words(other)
                tables[lang, other] = csr_array(shape, dtype="f4") if found is None else found
        return tables


def usable(by: Evidence, model: FittedModel, collections: Sequence[Collection] = ()) -> Evidence:
    """What was asked for, or topics alone, with a notice, where there is no word data."""
    if by == "topics":
        return by
    if model.lexicon is None:
        lack = "The model has no lexicon. Train it again"
    elif without := [each.url for each in collections if not each.has_bags]:
        lack = f"{without[0]} has no words. Run dtopics infer again"
    else:
        return by
    notice(f"Documents are ranked by their topics alone. {lack} to rank them by words too.")
    return "topics"


def scores_between(first: Signatures, second: Signatures) -> np.ndarray:
    """The whole table, as float32."""
    scores = first.topics @ second.topics.T
    if first.words.nnz and second.words.nnz:
        table, numbers, _ = Features.of(second.words, 0, 1)
        scores += (sparse.within(first.words, numbers) @ table.T).toarray()
    return scores


def _letter_keys(spellings: pa.Array) -> np.ndarray:
    """Two features for each spelling: one even, for the whole, and one odd, for its root."""
    hashes = np.column_stack(whole_and_root(spellings)) % np.uint64(2**29 - 1)
    return 2**30 + 2 * hashes.astype(np.int64) + [0, 1]
