"""The features by which documents' words are compared, within a language or across two.

- terms: a word's term in one language, translated by the lexicon if need be;
- letters: its spelling and its first letters, which names, numbers and cognates share.

Both are weighted by inverse document frequency (IDF).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from dtopics.lexicon import sparse
from dtopics.lexicon.spellings import whole_and_root
from dtopics.model.fitted import FittedModel

#: The number of all features. Terms are numbered from 0, and letters are hashed to the upper half.
WIDTH = 2**31 - 1

_TRANSLATIONS = 3
# No model counts numbers, so their IDF is guessed from their length.
_IDF_PER_DIGIT, _MOST_DIGITS = 0.17, 4


@dataclass(frozen=True)
class WordFeatures:
    """Tables of (spellings, `WIDTH`) for comparing two languages, which may be the same."""

    model: FittedModel
    langs: tuple[str, str]
    term_langs: tuple[str, ...]  #: the languages that terms are compared in

    def terms(self, spellings: pa.Array, lang: str) -> list[csr_array]:
        """A table for each of `term_langs`."""
        vocabulary = self.model.vocabulary(lang)
        ids = vocabulary.find(spellings.to_pylist(), self.model.text)
        known = np.flatnonzero(ids >= 0)
        shape = len(ids), len(vocabulary)
        own = coo_array((self._idf[lang][ids[known]], (known, ids[known])), shape).tocsr()
        tables, first = [], 0
        for other in self.term_langs:
            table = own if other == lang else own @ self._translations[lang, other]
            tables.append(sparse.table(table.data, first + table.indices, table.indptr, WIDTH))
            first += self.model.n_words(other)
        return tables

    def letters(self, spellings: pa.Array) -> csr_array:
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
        values *= np.where(is_number, _IDF_PER_DIGIT * digits.clip(max=_MOST_DIGITS), 1)
        return sparse.table(values.ravel(), keys.ravel(), np.arange(0, keys.size + 1, 2), WIDTH)

    def load(self) -> None:
        """Read now what would be read on first use."""
        _ = self._translations, self._letter_shares, self._idf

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
    def _idf(self) -> dict[str, np.ndarray]:
        return {lang: self.model.vocabulary(lang).idf(self.model.n_pairs) for lang in self.langs}

    @cached_property
    def _translations(self) -> dict[tuple[str, str], csr_array]:
        tables = {}
        for lang, other in (self.langs, self.langs[::-1]):
            if lang != other and other in self.term_langs:
                found = self.model.lexicon.translations(lang, other, _TRANSLATIONS)
                shape = self.model.n_words(lang), self.model.n_words(other)
                tables[lang, other] = csr_array(shape, dtype="f4") if found is None else found
        return tables


def _letter_keys(spellings: pa.Array) -> np.ndarray:
    """Two features for each spelling: one even, for the whole, and one odd, for its root."""
    hashes = np.column_stack(whole_and_root(spellings)) % np.uint64(2**29 - 1)
    return 2**30 + 2 * hashes.astype(np.int64) + [0, 1]
