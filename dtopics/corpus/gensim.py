"""A corpus in gensim's terms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from dtopics.corpus.vocabulary import Vocabulary
from dtopics.errors import DtopicsError
from dtopics.sampler.documents import Documents


@dataclass(frozen=True)
class BagsOfWords:
    """One list of (word id, count) per pair, read a part at a time on each pass."""

    read: Callable[[int, int], Documents]
    bounds: list[int]

    def __len__(self) -> int:
        return self.bounds[-1]

    def __iter__(self) -> Iterator[list[tuple[int, int]]]:
        for start, stop in pairwise(self.bounds):
            words, starts, _ = self.read(start, stop)
            for first, last in pairwise(starts):
                ids, counts = np.unique(words[first:last], return_counts=True)
                yield list(zip(ids.tolist(), counts.tolist(), strict=True))


def gensim_dictionary(vocabulary: Vocabulary, n_pairs: int) -> Any:
    """The word ids and counts, under their spellings."""
    try:
        from gensim.corpora import Dictionary
    except ImportError as error:
        raise DtopicsError(
            f"to_gensim needs gensim, which cannot be imported ({error}). dtopics does not install "
            "it on Python 3.14 or later, for which gensim 4.4 has no wheels. Install it yourself, "
            "or write gensim's files with dtopics export gensim, which works without it."
        ) from None

    dictionary = Dictionary()
    dictionary.token2id = {spelling: word for word, spelling in enumerate(vocabulary.spellings)}
    dictionary.cfs = dict(enumerate(vocabulary.counts.tolist()))
    dictionary.dfs = dict(enumerate(vocabulary.document_counts.tolist()))
    dictionary.num_docs = n_pairs
    dictionary.num_pos = int(vocabulary.counts.sum())
    dictionary.num_nnz = int(vocabulary.document_counts.sum())
    return dictionary
