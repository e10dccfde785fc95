"""Documents as bags of spellings, known to a model or not: the evidence that θ throws away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import coo_array, csr_array

from dtopics.corpus.encoding import tokenise
from dtopics.corpus.vocabulary import Vocabulary
from dtopics.lexicon import sparse
from dtopics.sampler.documents import Documents, offsets, owners
from dtopics.text.analyzer import TextSettings
from dtopics.text.words import Texts

#: Their columns in a collection.
SCHEMA = pa.schema({"bag_words": pa.list_(pa.string()), "bag_counts": pa.list_(pa.int32())})

_OPENING = 36


class Bags(NamedTuple):
    counts: csr_array  # (documents, spellings)
    spellings: pa.Array

    @classmethod
    def of(cls, documents: Documents, spellings: pa.Array) -> "Bags":
        """From documents whose word ids index `spellings`.

        A text tends to open with its subject, so its first words count as several uses each.
        """
        words, starts, _ = documents
        rows = owners(starts)
        places = np.arange(len(words)) - starts[rows]
        early = np.flatnonzero(places < _OPENING)
        bonus = (_OPENING // (places[early] + 3), (rows[early], words[early]))
        counts = sparse.word_counts(documents.words, documents.starts, len(spellings))
        counts = counts + coo_array(bonus, counts.shape).tocsr()
        used = np.bincount(counts.indices, minlength=len(spellings)) > 0
        columns = offsets(used)[counts.indices]
        counts = sparse.table(counts.data, columns, counts.indptr, int(used.sum()))
        return cls(counts, spellings.filter(used).cast(pa.string()))

    @classmethod
    def of_texts(cls, texts: Texts, vocabulary: Vocabulary, settings: TextSettings) -> "Bags":
        """Analysed as the texts of the vocabulary's corpus were."""
        exceptions = vocabulary.drift(settings).exceptions
        return cls.of(*tokenise(texts, vocabulary.lang, settings, True, exceptions))

    @classmethod
    def from_table(cls, table: pa.RecordBatch) -> "Bags":
        words, counts = (table[name] for name in SCHEMA.names)
        is_even = words.value_lengths().equals(counts.value_lengths())
        if not is_even or words.flatten().null_count or not (np.array(counts.flatten()) > 0).all():
            raise ValueError("each of bag_words needs one count above 0 in bag_counts")
        coded, starts = words.flatten().dictionary_encode(), np.array(words.offsets)
        cells = np.array(counts.flatten()), np.array(coded.indices), starts - starts[0]
        return cls(sparse.table(*cells, len(coded.dictionary)), coded.dictionary)

    def to_table(self) -> pa.Table:
        """Each document's words in alphabetical order, so that its batch leaves no trace."""
        ((counts, spellings),) = aligned([self])
        counts.sort_indices()
        cells = spellings.take(counts.indices), counts.data.astype(np.int32)
        return pa.table([pa.ListArray.from_arrays(counts.indptr, c) for c in cells], schema=SCHEMA)

    def take(self, rows: np.ndarray) -> "Bags":
        return Bags(self.counts[rows], self.spellings)

    def weights(self) -> csr_array:
        """A word's tenth use says less than its first."""
        return sparse.revalued(self.counts, 1 + np.log(self.counts.data))


def aligned(bags: Sequence[Bags]) -> list[Bags]:
    """The same bags with one sorted list of spellings, which they share."""
    coded = pa.concat_arrays([each.spellings for each in bags]).dictionary_encode()
    order = pc.sort_indices(coded.dictionary).to_numpy()
    spellings, places = coded.dictionary.take(order), order.argsort()[coded.indices.to_numpy()]
    firsts = offsets([len(each.spellings) for each in bags])
    return [
        Bags(sparse.table(c.data, places[first + c.indices], c.indptr, len(spellings)), spellings)
        for first, (c, _) in zip(firsts, bags, strict=False)
    ]


def summed(*bags: Bags) -> Bags:
    """Several bags for each document, as one."""
    first, *others = aligned(bags)
    counts = sum((each.counts for each in others), first.counts)
    counts.sum_duplicates()
    return Bags(counts, first.spellings)
