"""A prepared corpus: reading its tables."""

import html
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.corpus.folder import PairFolder
from dtopics.corpus.parts import Part, from_lists
from dtopics.corpus.vectors.table import TABLE, DocumentVectors, read_part
from dtopics.errors import InputError
from dtopics.readers import metadata
from dtopics.sampler.documents import Documents, concatenate
from dtopics.settings import Segmentation
from dtopics.storage import MANIFEST, Draft, MemoryFolder, Path, is_file, open_folder

_SEGMENT_COLUMNS = {"token": None, "sentence": "sentences", "bigram": "bigrams"}


class Labels(NamedTuple):
    """A row for each pair."""

    given: pa.Table  #: id, title and metadata
    openings: pa.ChunkedArray  #: null where the pair has no document in the language
    tokens: pa.ChunkedArray

    @property
    def is_there(self) -> np.ndarray:
        """Which pairs have a document in the language. An empty cell is none."""
        return np.array(pc.binary_length(self.openings).fill_null(0)) + np.array(self.tokens) > 0


class Corpus(PairFolder):
    """Documents that are ready for training: their texts, their metadata and their word ids.

    `prepare` makes one, and `Corpus.open` opens one that is stored. It has a row for each pair of
    documents, and a document with no counterpart is a pair with one side.

    Examples
    --------
    >>> corpus = dtopics.Corpus.open("corpus")
    >>> corpus.langs, corpus.n_pairs
    (['en', 'es'], 60)
    """

    @classmethod
    def open(cls, path: Path) -> "Corpus":
        """Open the corpus at a path or an fsspec URL."""
        return cls(*open_folder(path, "corpus"))

    def save(self, path: Path, *, overwrite: bool = False) -> "Corpus":
        """Write a copy to a path or an fsspec URL, and return the copy.

        Examples
        --------
        >>> dtopics.prepare(pairs, ["en", "es"]).save("kept").n_pairs
        60
        """
        with Draft(path, "corpus", overwrite) as draft:
            self.folder.copy_to(draft.folder, self._files)
            manifest = draft.commit(self.manifest)
        return Corpus(draft.folder, manifest)

    @property
    def fingerprint(self) -> str:
        """A hash of its settings, terms, pair ids, tokens and sentences, which models check."""
        return str(self.manifest["fingerprint"])

    @property
    def has_own_folder(self) -> bool:
        """Whether it is stored by itself, rather than in memory or within a model."""
        return not isinstance(self.folder, MemoryFolder) and not self.folder.is_borrowed

    def n_tokens(self, lang: str) -> int:
        """The tokens that were kept in one language."""
        return self._sizes(lang)["tokens"]

    def n_words(self, lang: str) -> int:
        """The size of one language's vocabulary."""
        return self._sizes(lang)["words"]

    def summary(self) -> dict[str, Any]:
        """The sizes of the corpus and of each language, its copies, and what was skipped.

        ``pairs`` counts its rows, and ``paired`` those that have more than one document.

        Examples
        --------
        >>> corpus.summary()["languages"]["en"]["empty"]
        0
        """
        sizes = {lang: dict(self._sizes(lang)) for lang in self.langs}
        found = {"pairs": self.n_pairs, "languages": sizes, "skipped": {**self.manifest["skipped"]}}
        found |= {"paired": self.manifest["paired"], "copies": self.manifest["copies"]}
        return found | ({"vectors": {**entry}} if (entry := self.manifest["vectors"]) else {})

    def pairs(
        self, start: int = 0, stop: int | None = None, columns: Sequence[str] | None = None
    ) -> pa.Table:
        """Pairs `start` up to `stop`, as an Arrow table.

        Its columns are ``id``, ``title``, ``opening_<lang>``, ``tokens_<lang>`` and the metadata.

        Examples
        --------
        >>> corpus.pairs(0, 2, ["id", "subject"]).to_pylist()
        [{'id': 'the-sun', 'subject': 'astronomy'}, {'id': 'paella', 'subject': 'cooking'}]
        """
        tables = []
        for part, first, last, size in self._overlaps(start, stop):
            table = self.folder.read("pairs", part, columns)
            if missing := [name for name in columns or () if name not in table.column_names]:
                raise InputError(f"The pairs of {self.url} have no column {missing[0]!r}.")
            if len(table) != size:
                raise self.folder.damaged("pairs", part)
            tables.append(table.slice(first, last - first))
        return pa.concat_tables(tables)

    def texts(self, lang: str, start: int = 0, stop: int | None = None) -> pa.ChunkedArray:
        """One language's texts of pairs `start` up to `stop`, with null where a pair has none.

        Examples
        --------
        >>> corpus.texts("es", 1, 2).to_pylist()
        ['La paella es un plato de arroz ...']
        """
        self.language(lang)
        tables = (
            self.folder.read("texts", part, [lang]).slice(first, last - first)
            for part, first, last, _ in self._overlaps(start, stop)
        )
        return pa.concat_tables(tables)[lang]

    def vectors(self, lang: str) -> np.ndarray:
        """One language's vectors as (pairs, dimensions), with NaN where a pair has none.

        Examples
        --------
        >>> by_length = lambda texts: [[len(text), 100] for text in texts]
        >>> dtopics.prepare(pairs, ["en", "es"], encoder=by_length).vectors("es").shape
        (60, 2)
        """
        self.language(lang)
        if (entry := self.manifest["vectors"]) is None:
            raise InputError(f"The corpus in {self.url} has no vectors. Prepare it with `encoder`.")
        found = np.full((self.n_pairs, entry["dimensions"]), np.nan, np.float32)
        if len((own := take_vectors(self, lang, np.arange(self.n_pairs))).rows):
            found[own.rows] = own.vectors
        return found

    def labels(self, lang: str, start: int = 0, stop: int | None = None) -> Labels:
        """The id, title and metadata of one language's documents in pairs `start` up to `stop`."""
        self.language(lang)
        pairs = self.pairs(start, stop)
        ours = [f"{name}_{each}" for name in ("opening", "tokens") for each in self.langs]
        own_columns = self.manifest["document_columns"]
        given = metadata.of_side(pairs.drop_columns(ours), lang, self.langs, own_columns)
        return Labels(given, pairs[f"opening_{lang}"], pairs[f"tokens_{lang}"])

    def lengths(self) -> np.ndarray:
        """The tokens of each document, as (languages, pairs)."""
        return np.array(self.pairs(columns=[f"tokens_{lang}" for lang in self.langs]).columns)

    def by_part(self, rows: np.ndarray) -> list[np.ndarray]:
        """Rising rows, cut where the stored parts are. No piece is empty."""
        return [some for some in np.split(rows, rows.searchsorted(self.part_bounds)) if len(some)]

    def documents_at(self, lang: str, rows: np.ndarray) -> Documents:
        """One side of a piece that `by_part` gives, by token."""
        return self.documents(lang, rows[0], rows[-1] + 1, "token").take(rows - rows[0])

    def documents(
        self,
        lang: str,
        start: int = 0,
        stop: int | None = None,
        segmentation: Segmentation = "sentence",
    ) -> Documents:
        """One side of pairs `start` up to `stop`, with every id and offset checked."""
        n_words = self.n_words(lang)
        if segmentation not in _SEGMENT_COLUMNS:
            raise InputError(f"A segmentation is token, sentence or bigram, not {segmentation!r}.")
        kind = _SEGMENT_COLUMNS[segmentation]
        if kind and not self.manifest["has_sentences"]:
            raise InputError(
                f"The documents in {self.url} have no sentences, which this needs. Prepare the "
                "corpus again from its texts."
            )
        runs = []
        for part, first, last, size in self._overlaps(start, stop):
            words = self._lists("tokens", part, lang)
            segments = self._lists("segments", part, f"{kind}_{lang}") if kind else None
            documents = from_lists(words, segments)
            if len(words) != size or not documents.is_sound(n_words):
                raise self.folder.damaged("tokens", part)
            runs.append(documents.slice(first, last))
        return concatenate(runs)

    def to_gensim(self, lang: str) -> tuple[Iterable[list[tuple[int, int]]], Any]:
        """One language as a streamed gensim corpus, and its dictionary of spellings.

        It needs gensim, which has no wheels for Python 3.14 and so is not installed there.
        `export_gensim` works without it.

        Examples
        --------
        >>> bags, dictionary = corpus.to_gensim("en")
        >>> "sun" in [dictionary[word] for word, count in next(iter(bags))]
        True
        """
        from dtopics.corpus.gensim import BagsOfWords, gensim_dictionary

        bags = BagsOfWords(partial(self.documents, lang, segmentation="token"), self.part_bounds)
        return bags, gensim_dictionary(self.vocabulary(lang), self.n_pairs)

    def __repr__(self) -> str:
        kind = "pairs" if self.manifest["paired"] else "documents"
        return f"<Corpus of {self.n_pairs:,} {'-'.join(self.langs)} {kind} in {self.url}>"

    def _repr_html_(self) -> str:
        import pandas as pd

        sizes = pd.DataFrame(self.summary()["languages"]).T
        return f"<p>{html.escape(repr(self))}</p>{sizes.to_html()}"

    @property
    def _files(self) -> list[tuple[str, int]]:
        tables = ["pairs", "texts", "tokens", *["segments"] * self.manifest["has_sentences"]]
        tables += [TABLE] * bool(self.manifest["vectors"])
        return [("vocabulary", 0), ("bigrams", 0), *product(tables, self.parts)]

    def _sizes(self, lang: str) -> dict[str, int]:
        self.language(lang)
        return self.manifest["sizes"][lang]

    def _overlaps(self, start: int, stop: int | None) -> Iterator[tuple[int, int, int, int]]:
        """Each part that holds some of the pairs: its number, their range in it, and its size."""
        stop = self.n_pairs if stop is None else min(stop, self.n_pairs)
        if not 0 <= start <= stop:
            raise InputError(f"{self.url} has {self.n_pairs:,} pairs, and none {start} to {stop}.")
        if start == stop:
            yield 0, 0, 0, self.part_bounds[1]
        for part, (first, last) in enumerate(pairwise(self.part_bounds)):
            if max(first, start) < min(last, stop):
                yield part, max(first, start) - first, min(last, stop) - first, last - first

    def _lists(self, table: str, part: int, column: str) -> pa.ChunkedArray:
        found = self.folder.read(table, part, [column])
        if found.schema.types not in ([pa.large_list(pa.int32())], [pa.list_(pa.int32())]):
            raise self.folder.damaged(table, part)
        return found[column]


def in_memory(corpus: Corpus) -> Corpus:
    """A copy that needs no folder."""
    corpus.folder.copy_to(folder := MemoryFolder(), corpus._files)
    return Corpus(folder, corpus.manifest)


@contextmanager
def on_disk(corpus: Corpus) -> Iterator[Corpus]:
    """The corpus in a folder, which is a temporary one if it has none, for workers to read."""
    if not isinstance(corpus.folder, MemoryFolder):
        yield corpus
        return
    with tempfile.TemporaryDirectory(prefix="dtopics-") as folder:
        yield corpus.save(folder)


def open_corpus(corpus: Corpus | Path) -> Corpus:
    if not isinstance(corpus, Corpus | str | os.PathLike):
        raise InputError(
            f"A corpus or its path is needed, not a {type(corpus).__name__}. "
            "Make one with dtopics.prepare. In a scikit-learn pipeline, use model.transformer."
        )
    return corpus if isinstance(corpus, Corpus) else Corpus.open(corpus)


def as_corpus(source: object) -> Corpus | None:
    """The prepared corpus that `source` is or names. None means that it is text."""
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, str | os.PathLike):
        return Corpus.open(source) if is_file(f"{source}/{MANIFEST}") else None
    return source if isinstance(source, Corpus) else None


def take_pairs(corpus: Corpus, rows: np.ndarray) -> Part:
    """The pairs at `rows`, in that order. Each stored part that holds some is read once."""
    rising = np.sort(rows)
    spans = [(some[0], some[-1] + 1, some - some[0]) for some in corpus.by_part(rising)]
    order, sides = rising.searchsorted(rows), {}
    for lang in corpus.langs:
        runs = [corpus.documents(lang, start, stop).take(some) for start, stop, some in spans]
        sides[lang] = concatenate(runs).take(order)
    pairs = pa.concat_tables(corpus.pairs(start, stop).take(some) for start, stop, some in spans)
    return Part(pairs.take(order).drop_columns([f"tokens_{lang}" for lang in sides]), sides)


def take_documents(corpus: Corpus, lang: str, rows: np.ndarray) -> Documents:
    """One language's documents at the rising `rows`, by token."""
    return concatenate([corpus.documents_at(lang, some) for some in corpus.by_part(rows)])


def take_vectors(corpus: Corpus, lang: str, rows: np.ndarray) -> DocumentVectors:
    """Of those of one language's documents at the rising `rows` that have one."""
    found, bounds = [], corpus.part_bounds
    for part, some in corpus.in_parts(rows):
        own = read_part(corpus.folder, part, lang).among(some)
        found.append(own._replace(rows=own.rows + bounds[part]))
    return DocumentVectors.joined(found)


def take_texts(corpus: Corpus, lang: str, rows: np.ndarray) -> pa.ChunkedArray:
    """One language's texts at `rows`, in that order."""
    rising = np.unique(rows)
    found = [corpus.texts(lang, r[0], r[-1] + 1).take(r - r[0]) for r in corpus.by_part(rising)]
    chunks = [chunk.cast(pa.large_string()) for each in found for chunk in each.chunks]
    return pa.chunked_array(chunks, pa.large_string()).take(rising.searchsorted(rows))
