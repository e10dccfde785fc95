"""Glosses: a document's words in a language that its pair lacks, to stand in for that side.

A gloss is sampled as any other side is. It shares θ with its document and counts in its language's
Ψ, which is what draws the languages' topics together. A finished model has none of its counts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtopics.sampler.documents import Documents, concatenate

#: Tokens of one word take turns through this many translations, which may repeat or be none.
TURNS = 8


class Glossary(NamedTuple):
    """By (language, into), an int32 table (words, `TURNS`) of word ids, or -1."""

    tables: dict[tuple[int, int], np.ndarray]

    def glosses(self, sides: Sequence[Documents]) -> list[Documents]:
        """For each language, a gloss of the longest side of each pair that lacks it."""
        lengths = np.array([np.diff(side.starts) for side in sides])
        found = []
        for into, own in enumerate(lengths):
            usable = np.array([(language, into) in self.tables for language in range(len(sides))])
            offered = lengths * usable[:, None]
            sources = np.where((own == 0) & offered.any(axis=0), offered.argmax(axis=0), -1)
            runs: list[Documents] = []
            for language in np.unique(sources).tolist():
                rows = np.flatnonzero(sources == language)
                runs.append(self._translated(sides[language].take(rows), language, into))
            found.append(concatenate(runs).take(np.argsort(sources, kind="stable").argsort()))
        return found

    def _translated(self, documents: Documents, language: int, into: int) -> Documents:
        """A token's translation depends on its word and its place in its document alone."""
        words, starts, segments = documents
        if language < 0:
            return Documents(words[:0], np.zeros_like(starts), segments[:1])
        places = np.arange(len(words), dtype=np.int32)
        turns = (places - starts[:-1].repeat(np.diff(starts)) + words) % TURNS
        return Documents(places, starts, segments).remap(self.tables[language, into][words, turns])


def turns_of(chances: csr_array) -> np.ndarray:
    """A glossary's table, from the chance of each translation. A word's may sum to less than 1."""
    n_words, sizes = chances.shape[0], np.diff(chances.indptr)
    rows = np.arange(n_words).repeat(sizes)
    cells = rows, np.arange(len(rows)) - chances.indptr[rows]
    shares, ids = (
        np.zeros((n_words, sizes.max())),
        np.full((n_words, sizes.max() + 1), -1, np.int32),
    )
    shares[cells], ids[cells] = chances.data, chances.indices
    marks = (np.arange(TURNS) + 0.5) / TURNS
    chosen = (shares.cumsum(axis=1)[:, None, :] <= marks[:, None]).sum(axis=2)
    return np.take_along_axis(ids, chosen, axis=1)
