"""A language's words and frequent bigrams, and their tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.storage import Folder
from dtopics.text.analyzer import TextSettings, stemmed, to_terms
from dtopics.text.drift import NO_DRIFT, Drift, find_drift

_PHRASES = pa.map_(pa.string(), pa.string())


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """One language's words, from most to least frequent, ties by term."""

    terms: list[str]
    spellings: list[str]  #: the most frequent spelling of each term
    counts: NDArray[np.int64]
    document_counts: NDArray[np.int64]
    bigrams: NDArray[np.int32]  #: shape (n, 2): word ids, from most to least frequent
    bigram_counts: NDArray[np.int64]
    lang: str
    variants: pa.ListArray  #: every spelling of each term, from most to least frequent
    #: For each term, from a next term to how the two are usually written. Null if not recorded.
    phrases: pa.MapArray

    def __len__(self) -> int:
        return len(self.terms)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words and {len(self.bigrams):,} bigrams>"

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def ids(self, terms: Iterable[str]) -> NDArray[np.int32]:
        """The id of each term, or -1 where it is unknown."""
        index = self._index
        return np.fromiter((index.get(term, -1) for term in terms), np.int32)

    def find(self, spellings: Sequence[str], text: TextSettings) -> NDArray[np.int32]:
        """The id of each spelling's term, or -1."""
        return self.ids(self.recognise(spellings, text))

    def recognise(self, spellings: Sequence[str], text: TextSettings) -> list[str]:
        """The term of each spelling, given the settings that this vocabulary was made with.

        A stored spelling keeps its term, whatever the installed rules and stemmer would make of it.
        A new one gets the term of the stored ones that share its stem, or else that stem.
        """
        if text.is_current(self.lang) and not text.stems(self.lang):
            return list(to_terms(pa.array(spellings, pa.string()), self.lang, text).to_pylist())
        terms = list(map(self._term_of.get, spellings))
        new = [word for word, term in zip(spellings, terms, strict=True) if term is None]
        following = iter(self._terms_of_new(pa.array(new, pa.string()), text))
        return [term or next(following) for term in terms]

    def drift(self, text: TextSettings) -> Drift:
        """How the installed rules and tools differ from those in this vocabulary's settings."""
        if text.is_current(self.lang):
            return NO_DRIFT
        if "_drift" not in vars(self):
            terms = pa.array(self.terms, pa.string()).take(self.variants.value_parent_indices())
            vars(self)["_drift"] = find_drift(self.variants.flatten(), terms, self.lang, text)
        return vars(self)["_drift"]

    def idf(self, n_documents: int) -> NDArray[np.float32]:
        """Each word's inverse document frequency, which is above 0."""
        return np.log1p(n_documents / self.document_counts.clip(1)).astype(np.float32)

    def written(self, first: int, second: int) -> str | None:
        """How two words are usually written together, or None if they make no frequent phrase."""
        if (phrases := self.phrases[first].as_py()) is None:
            return f"{self.spellings[first]} {self.spellings[second]}"
        return dict(phrases).get(self.terms[second])

    def _terms_of_new(self, spellings: pa.Array, text: TextSettings) -> list[str]:
        stems: list[str] = to_terms(spellings, self.lang, text).to_pylist()
        if text.is_current(self.lang):
            return stems
        # The vocabulary may keep apart words that now share a key, such as coût and cout.
        unfolded, moved = stemmed(spellings, self.lang, text).to_pylist(), self.drift(text).terms
        return [
            own if own != stem and own in self._index else moved.get(stem, stem)
            for own, stem in zip(unfolded, stems, strict=True)
        ]

    @cached_property
    def usual(self) -> pa.Array:
        """`spellings`, for Arrow."""
        return pa.array(self.spellings, pa.string())

    @cached_property
    def _term_of(self) -> dict[str, str]:
        terms = np.array(self.terms, object).repeat(self.variants.value_lengths().to_numpy())
        return dict(zip(self.variants.flatten().to_numpy(False), terms, strict=True))

    @cached_property
    def _index(self) -> dict[str, int]:
        return {term: word for word, term in enumerate(self.terms)}


def unknown_phrases(n_words: int) -> pa.MapArray:
    return pa.nulls(n_words, _PHRASES)


def write_vocabularies(folder: Folder, vocabularies: Mapping[str, Vocabulary]) -> None:
    words, bigrams = [], []
    for lang, vocabulary in vocabularies.items():
        word_columns = {
            "language": pa.repeat(lang, len(vocabulary)),
            "id": np.arange(len(vocabulary), dtype=np.int32),
            "term": pa.array(vocabulary.terms, pa.string()),
            "spelling": pa.array(vocabulary.spellings, pa.string()),
            "variants": vocabulary.variants.cast(pa.list_(pa.string())),
            "phrases": vocabulary.phrases.cast(_PHRASES),
            "count": pa.array(vocabulary.counts, pa.int64()),
            "document_count": pa.array(vocabulary.document_counts, pa.int64()),
        }
        bigram_columns = {
            "language": pa.repeat(lang, len(vocabulary.bigrams)),
            "first": pa.array(vocabulary.bigrams[:, 0], pa.int32()),
            "second": pa.array(vocabulary.bigrams[:, 1], pa.int32()),
            "count": pa.array(vocabulary.bigram_counts, pa.int64()),
        }
        words.append(pa.table(word_columns))
        bigrams.append(pa.table(bigram_columns))
    folder.write("vocabulary", 0, pa.concat_tables(words))
    folder.write("bigrams", 0, pa.concat_tables(bigrams))


def read_counts(folder: Folder, lang: str) -> NDArray[np.int64]:
    """A vocabulary's `counts`, in a tenth of the time that reading its words takes."""
    words = folder.read("vocabulary", 0, ["language", "count"])
    return np.array(words["count"].filter(pc.equal(words["language"], lang)))


def read_vocabulary(folder: Folder, lang: str, size: int) -> Vocabulary:
    words, bigrams = (
        table.filter(pc.equal(table["language"], lang))
        for table in (folder.read("vocabulary"), folder.read("bigrams"))
    )
    members = np.column_stack([bigrams["first"].to_numpy(), bigrams["second"].to_numpy()])
    in_order = np.array_equal(words["id"].to_numpy(), np.arange(size))
    if not in_order or not ((members >= 0) & (members < size)).all():
        raise folder.damaged("vocabulary")
    variants, phrases = (words[name].combine_chunks() for name in ("variants", "phrases"))
    return Vocabulary(
        words["term"].to_pylist(),
        words["spelling"].to_pylist(),
        words["count"].to_numpy(),
        words["document_count"].to_numpy(),
        members,
        bigrams["count"].to_numpy(),
        lang,
        variants,
        phrases,
    )
