"""What a word has in common with words of other languages by its letters alone."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from dtopics.lexicon import sparse
from dtopics.sampler.documents import offsets

#: Cognates tend to share this many first letters: "revolution" and "revolución".
ROOT_LETTERS = 5


def whole_and_root(spellings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Hashes of each spelling without its accents, and of the first letters of that."""
    plain = _plain(spellings)
    roots = pc.utf8_slice_codeunits(plain, 0, ROOT_LETTERS)
    return _hashes(plain), _hashes(roots)


def same_spelling(first: pa.Array, second: pa.Array) -> csr_array:
    """Links each word to the first in another list that differs at most in accents and case."""
    places = pc.index_in(_plain(first), _plain(second)).fill_null(-1).to_numpy()
    rows = np.flatnonzero(places >= 0)
    cells = np.ones(len(rows), np.float32), (rows, places[rows])
    return coo_array(cells, (len(first), len(second))).tocsr()


def letter_triples(*lists: pa.Array) -> list[csr_array]:
    """Each word's runs of three letters, as unit vectors weighted by IDF."""
    words = [f" {word} " for word in _plain(pa.concat_arrays(lists)).to_pylist()]
    runs = pa.array([w[i : i + 3] for w in words for i in range(len(w) - 2)], pa.string())
    coded, starts = runs.dictionary_encode(), offsets([len(word) - 2 for word in words])
    counts = sparse.word_counts(np.array(coded.indices), starts, len(coded.dictionary))
    idf = np.log1p(len(words) / np.bincount(counts.indices)[counts.indices])
    vectors = sparse.unit(sparse.revalued(counts, counts.data * idf.astype(np.float32)))
    return [vectors[a:b] for a, b in pairwise(offsets(list(map(len, lists))))]


def _plain(spellings: pa.Array) -> pa.Array:
    decomposed = pc.utf8_normalize(pc.utf8_lower(spellings), "NFKD")
    return pc.replace_substring_regex(decomposed, "[\u0300-\u036f]", "")


def _hashes(strings: pa.Array) -> np.ndarray:
    return pd.util.hash_array(strings.to_numpy(zero_copy_only=False), categorize=False)
