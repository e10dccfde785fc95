"""Bigrams as they were written: "partes comunes", and "censo de población" with its stop word."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.corpus.bigrams import MIN_BIGRAM_COUNT
from dtopics.corpus.terms import Terms, look_up
from dtopics.sampler.documents import offsets, spans
from dtopics.text import gaps
from dtopics.text.words import Words

#: The written form is kept for this many of a language's bigrams.
N_PHRASES = 30_000
#: Two terms make no phrase across more words than this, or across punctuation or a number.
MOST_BETWEEN = 3


def with_phrases(terms: Terms, sample: Words) -> pa.Table:
    """The terms' table, with a map for each from a next term to the usual form of the two."""
    n_terms = len(terms.words)
    ids = look_up([sample.spellings], terms)[0][sample.tokens].astype(np.int64)
    first, last = _neighbours(sample, np.flatnonzero(ids >= 0))
    keys = ids[first] * n_terms + ids[last]
    codes = pa.array(keys).dictionary_encode().indices.to_numpy()
    counts = np.bincount(codes)
    # Bigrams that tie for the last place all go, since their ids are not final yet.
    too_few = np.sort(counts)[-N_PHRASES - 1] if len(counts) > N_PHRASES else 0
    chosen = counts[codes] >= max(too_few + 1, MIN_BIGRAM_COUNT)
    forms = pa.table({"key": keys[chosen], "form": _written(sample, first[chosen], last[chosen])})
    forms = forms.group_by(["key", "form"], use_threads=False).aggregate([([], "count_all")])
    forms = forms.sort_by(
        [("key", "ascending"), ("count_all", "descending"), ("form", "ascending")]
    )
    keys, best = np.unique(forms["key"].to_numpy(), return_index=True)
    phrases = pa.MapArray.from_arrays(
        np.searchsorted(keys // n_terms, np.arange(n_terms + 1)).astype(np.int32),
        terms.words["term"].take(keys % n_terms).combine_chunks(),
        forms["form"].take(best).combine_chunks(),
    )
    return terms.words.append_column("phrases", phrases)


def _neighbours(sample: Words, kept: NDArray[np.int64]) -> tuple[np.ndarray, np.ndarray]:
    """The first and last token of each couple of kept ones that make a phrase."""
    is_number = pc.match_substring_regex(sample.spellings, r"^\pN").to_numpy(False)
    obstacles = offsets((sample.gaps >= len(gaps.JOINTS)) | is_number[sample.tokens])[kept]
    joined = np.flatnonzero((np.diff(obstacles) == 0) & (np.diff(kept) <= MOST_BETWEEN + 1))
    return kept[joined], kept[joined + 1]


def _written(sample: Words, first: np.ndarray, last: np.ndarray) -> pa.Array:
    shown, starts = spans(first, last - first + 1)
    joints = sample.gaps[shown]
    joints[starts[1:] - 1] = gaps.NOTHING
    words = sample.spellings.take(sample.tokens[shown])
    pieces = pc.binary_join_element_wise(words, pa.array(gaps.JOINTS).take(joints), "")
    return pc.binary_join(pa.LargeListArray.from_arrays(starts, pieces), "")
