"""Vectors from a column whose values each stand for a subject, such as a question or an event.

Each value has a random direction, and the documents that share it are pooled: a word lies towards
the values whose documents use it, in whatever language. A document then lies where its words do.
"""

import hashlib
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dtopics.codes.words import WordMeans
from dtopics.corpus.sample import sample_rows
from dtopics.corpus.tables import Corpus
from dtopics.errors import InputError
from dtopics.readers import cells, metadata
from dtopics.validation import suggest
from dtopics.vectors import exact

SIZE = 256

_MOST_DOCUMENTS = 100_000
#: Of the documents, so many must have a value that links them to others.
_LEAST_LINKED = 0.1
_FEWEST_VALUES = 4
_TIME_OF_DAY = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[t ]\d\d:\d\d.*")


@dataclass(frozen=True)
class Pooled:
    words: dict[str, WordMeans]  #: of each language that has linked documents
    size: int = SIZE

    @classmethod
    def learn(cls, corpus: Corpus, column: str, n_topics: int) -> "Pooled":
        every = map(np.flatnonzero, corpus.lengths())
        rows = sample_rows(dict(zip(corpus.langs, every, strict=True)), _MOST_DOCUMENTS)
        values = {lang: _values(corpus, lang, own, column) for lang, own in rows.items()}
        linking = _linking(values, column, n_topics)
        digests = b"".join(hashlib.sha256(value.encode()).digest() for value in linking)
        bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(len(linking), SIZE)
        directions, words = exact.quantised(2.0 * bits - 1), {}
        numbers = {value: number for number, value in enumerate(linking)}
        found = {k: np.array([numbers.get(v, -1) for v in own], int) for k, own in values.items()}
        uses = np.bincount(np.concatenate(list(found.values())) + 1)[1:]
        directions -= np.rint(uses @ directions.astype(np.float64) / uses.sum())
        for lang, own in found.items():
            if (kept := own >= 0).any():
                words[lang] = WordMeans.of(corpus, lang, rows[lang][kept], directions[own[kept]])
        return cls(words)

    def place(self, corpus: Corpus, lang: str, rows: np.ndarray) -> np.ndarray:
        if lang not in self.words:
            return np.zeros((len(rows), SIZE), np.float32)
        return self.words[lang].place(corpus, rows)


def spelling(corpus: Corpus, column: str) -> str:
    """The name of the column that the user means."""
    names = corpus.labels(corpus.langs[0], 0, 0).given.column_names
    if (found := cells.find_column(column, names)) is None:
        raise InputError(f"`link_by` names no column of the corpus. {suggest(column, names)}")
    return found


def _values(corpus: Corpus, lang: str, rows: np.ndarray, column: str) -> list[str]:
    """Whatever their letter case, with a time as its day, and empty where there is none."""
    found = []
    for some in corpus.by_part(rows):
        own = corpus.labels(lang, some[0], some[-1] + 1).given[column].take(some - some[0])
        texts = cells.without_missing(metadata.as_text(own).cast(pa.large_string())).to_pylist()
        found += [_TIME_OF_DAY.sub("", cells.category(text)) for text in texts]
    return found


def _linking(values: dict[str, list[str]], column: str, n_topics: int) -> list[str]:
    """The values that several documents have. A column that could only mislead is refused."""
    every = [value for own in values.values() for value in own]
    distinct, uses = np.unique(np.array(every, object), return_counts=True)
    is_shared = (uses > 1) & (distinct != "")
    is_linking, among = is_shared, "another document has"
    if len(values) > 1:
        spans = sum(np.array([*map(set(own).__contains__, distinct)]) for own in values.values())
        is_linking, among = is_shared & (spans > 1), "is also found in another language"
    if (share := uses[is_linking].sum() / uses.sum()) < _LEAST_LINKED:
        raise InputError(
            f"Only {share:.0%} of the documents have a value of {column} that {among}. Give "
            "`link_by` a column that says what a document is about, such as a question or an event."
        )
    if is_shared.sum() < max(n_topics / 2, min(n_topics, _FEWEST_VALUES)):
        raise InputError(
            f"The column {column!r} has {is_shared.sum()} shared values, too few to tell "
            f"{n_topics} topics apart. Give `link_by` a finer column, or lower `n_topics`."
        )
    return list(distinct[is_shared])
