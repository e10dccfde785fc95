"""Cutting a corpus into folds. Which pairs are held out never depends on their text."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dtopics.corpus.subset import thinned
from dtopics.corpus.tables import Corpus
from dtopics.errors import InputError
from dtopics.experiments.stages import Runner, Stage, key
from dtopics.readers.cells import category, column_key
from dtopics.readers.metadata import as_text
from dtopics.settings import Split
from dtopics.validation import suggest


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows of a corpus, in rising order."""

    corpus: Corpus
    number: int
    training_rows: np.ndarray
    held_rows: np.ndarray
    paired: float = Split.paired

    @cached_property
    def key(self) -> str:
        # The fingerprint leaves out vectors, and the spellings that λ and the TF-IDF baseline read.
        spellings = [self.corpus.vocabulary(lang).spellings for lang in self.corpus.langs]
        rows = [
            hashlib.sha256(r.tobytes()).hexdigest() for r in (self.training_rows, self.held_rows)
        ]
        vectors = [entry["hash"]] if (entry := self.corpus.manifest["vectors"]) else []
        return key(self.corpus.fingerprint, spellings, rows, self.paired, *vectors)

    def training(self, run: Runner, out: str) -> Corpus:
        """The training pairs, with a vocabulary and bigrams of their own."""

        def work(run: Runner, url: str) -> None:
            thinned(self.corpus, self.training_rows, self._present(), url, run.client, None, True)

        return Corpus.open(run.make(Stage(f"{out}/folds/{self.key}", work)))

    def _present(self) -> np.ndarray | None:
        """Evenly spaced pairs stay whole, and the others keep each language in turn."""
        if self.paired == 1:
            return None
        is_whole = np.diff((np.arange(len(self.training_rows) + 1) * self.paired).astype(int)) > 0
        languages = np.arange(len(self.corpus.langs))[:, None]
        return is_whole | (np.cumsum(~is_whole) % len(languages) == languages)


def given_fold(corpus: Corpus, column: str, split: Split) -> Fold:
    """The one that a column of the corpus names, by `train` and `test`."""
    marks = np.array([label_of(corpus, lang, column) for lang in corpus.langs])
    training, held = (np.flatnonzero((marks == mark).any(axis=0)) for mark in ("train", "test"))
    if not len(training) or not len(held):
        raise InputError(f"The column {column!r} must say train in some rows and test in others.")
    return Fold(corpus, 0, np.setdiff1d(training, held), held, split.paired)


def label_of(corpus: Corpus, lang: str, column: str) -> np.ndarray:
    """A column of one language's metadata as lower-case text, which is empty where it has none."""
    given = corpus.labels(lang).given
    names = {column_key(name): name for name in given.column_names}
    if column_key(column) not in names:
        raise InputError(
            f"The corpus has no column {column!r}. {suggest(column, given.column_names)}"
        )
    return np.array([*map(category, as_text(given[names[column_key(column)]]).to_pylist())], object)


def make_folds(corpus: Corpus, split: Split, name: str) -> list[Fold]:
    """Folds whose held-out pairs are all different."""
    rows = np.arange(corpus.n_pairs)
    if split.shuffle:
        rows = np.random.default_rng(split.split_seed).permutation(rows)
    rows, size = rows[: split.pairs], split.held_out
    if size is None and split.folds > 1:
        size, parts = len(rows) // split.folds, np.array_split(rows, split.folds)
    else:
        size = size or 0.1
        size = int(size if size >= 1 else size * len(rows))
        parts = [rows[fold * size : (fold + 1) * size] for fold in range(split.folds)]
    if not 0 < size < len(rows) or size * split.folds > len(rows):
        raise InputError(
            f"corpora.{name} has {len(rows):,} pairs, which cannot make {split.folds} folds with "
            f"{size:,} held out from each. Change folds or held_out."
        )
    return [
        Fold(corpus, i, np.setdiff1d(rows, held), np.sort(held), split.paired)
        for i, held in enumerate(parts)
    ]
