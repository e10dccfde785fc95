"""What a run is made of: the table's shape, the priors, a round's snapshot and the partitions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtopics.kernels.counts import Counts, column_totals, no_counts, row_starts
from dtopics.kernels.layout import Layout
from dtopics.kernels.simd import aligned_zeros, padded
from dtopics.sampler.estimates import Priors
from dtopics.sampler.words import best_words


@dataclass(frozen=True)
class Shape:
    """The topic-word table Ψ. The languages' words follow each other as its rows."""

    n_topics: int
    n_words: tuple[int, ...]

    @property
    def width(self) -> int:
        return padded(self.n_topics)

    @property
    def n_rows(self) -> int:
        return sum(self.n_words)

    @property
    def topic_type(self) -> type[np.unsignedinteger]:
        """The narrowest that holds a topic. Kernels and files have uint16."""
        return np.uint8 if self.n_topics <= 256 else np.uint16

    def first_row(self, language: int) -> int:
        return sum(self.n_words[:language])

    def of_language(self, table: Counts, language: int) -> Counts:
        start, stop = self.first_row(language), self.first_row(language + 1)
        return table.between(start * self.width, stop * self.width)

    def totals(self, table: Counts) -> np.ndarray:
        """Ψ[k] of each language, as int64 (languages, width)."""
        sides = (self.of_language(table, language) for language in range(len(self.n_words)))
        return np.array([column_totals(side, self.width) for side in sides])


def padded_alpha(alpha: np.ndarray) -> np.ndarray:
    """α as the kernels take it."""
    room = aligned_zeros(padded(len(alpha)), np.float32)
    room[: len(alpha)] = alpha
    return room


class Snapshot(NamedTuple):
    """Ψ between two rounds."""

    shape: Shape
    topic_word: Counts
    starts: np.ndarray  # int64: where each row starts in `topic_word`
    totals: np.ndarray  # int64 (languages, width)

    @classmethod
    def of(cls, shape: Shape, table: Counts) -> "Snapshot":
        return cls(
            shape, table, row_starts(table, 0, shape.n_rows, shape.width), shape.totals(table)
        )

    def word_topics(self, language: int, kind: type = np.float32) -> csr_array:
        """A language's counts, as (words, topics)."""
        shape, (cells, counts) = self.shape, self.shape.of_language(self.topic_word, language)
        starts = self.starts[shape.first_row(language) : shape.first_row(language + 1) + 1]
        parts: Any = counts.astype(kind), cells % shape.width, starts - starts[0]
        return csr_array(parts, (shape.n_words[language], shape.n_topics))

    def top_words(self, language: int, n: int) -> list[list[int]]:
        """Each topic's `n` most frequent word ids, or fewer if it has fewer."""
        table = self.word_topics(language, np.int32)
        return [top.tolist() for top in best_words(table, np.ones(table.shape[0]), n, 1)]


class KeywordPrior(NamedTuple):
    """What Ψ holds before any token, and throughout a run. It adds to β, so no kernel knows it."""

    counts: Counts
    #: int64 (languages, width): more of Ψ[k], as if on words that the corpus lacks. It makes every
    #: other word less likely in the topic, and so keeps the topic small.
    ballast: np.ndarray


class Partition(NamedTuple):
    """The part of a partition that never changes.

    Lists go by side. There is one for each language, with any codes as the last language, and
    then, with a glossary, one for each language's glosses.
    """

    number: int
    layouts: list[Layout]
    n_tokens: np.ndarray  # int64 (sides, pairs)
    n_segments: np.ndarray  # int64 (sides, pairs)
    positions: list[np.ndarray]  # of each segment of a layout, among those of its document
    prior: KeywordPrior | None = None  # a run's first partition carries any


class State(NamedTuple):
    """The part of a partition that a round replaces."""

    topics: list[np.ndarray]  # per side: a `Shape.topic_type` per segment, in layout order
    documents: list[Counts]  # per language: Ω of each pair's document, or else of its gloss
    lambdas: np.ndarray  # float64 per pair
    is_real: np.ndarray | None = None  # bool (languages, pairs), where there are glosses

    def real_documents(self, width: int) -> list[Counts]:
        """Ω without the glosses."""
        if self.is_real is None:
            return self.documents
        kept = (
            rows[side.cells // width]
            for rows, side in zip(self.is_real, self.documents, strict=True)
        )
        return [Counts(c[k], v[k]) for (c, v), k in zip(self.documents, kept, strict=True)]


#: What one partition did in one sweep of one language. Its glosses count only in the seconds.
RECORD = np.dtype(
    [
        ("partition", "i4"),
        ("sweep", "i4"),
        ("language", "i4"),
        ("segments", "i8"),
        ("moved", "i8"),
        ("log_likelihood", "f8"),
        ("seconds", "f8"),
    ]
)


class Changes(NamedTuple):
    """What some partitions did to Ψ."""

    tables: list[Counts]  # they sum to it
    totals: np.ndarray  # int64 (languages, width): what that does to Ψ[k]
    records: np.ndarray = np.empty(0, RECORD)


class Note(NamedTuple):
    """What a round did, in all groups."""

    records: np.ndarray  # of RECORD, for the first group alone
    bytes: int
    summing_seconds: float

    @classmethod
    def of(cls, steps: list["Note"]) -> "Note":
        records, sizes, seconds = zip(*steps, strict=True)
        return cls(np.concatenate(records), sum(sizes), sum(seconds))


class TopicWords(NamedTuple):
    """Ψ as one group has it."""

    snapshot: Snapshot  # the rows of the group's own words, and the totals of all
    shard: Counts  # every row of the range that the group sums
    wanted: list[np.ndarray]  # for each group, which rows of that range are its own


class Averaged(NamedTuple):
    """Sums over the averaged rounds so far."""

    documents: list[list[Counts]]  # Ω, per partition and language
    shard: Counts = no_counts()
    glossed: Counts = no_counts()  # the part of Ψ from the group's glosses and prior


class Group(NamedTuple):
    """The partitions that one worker sweeps, between two rounds."""

    states: list[State]
    table: TopicWords
    priors: Priors
    averaged: Averaged
    notes: tuple[Note, ...] = ()  # of the rounds that were played last
