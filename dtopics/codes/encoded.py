"""A corpus's stored vectors, made comparable between languages and extended to all documents."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from dtopics.codes import languages
from dtopics.codes.languages import LEAST_LIKENESS, Matches
from dtopics.codes.words import WordMeans
from dtopics.corpus.sample import first_scattered, sample_rows
from dtopics.corpus.tables import Corpus, take_vectors
from dtopics.corpus.vectors.table import DocumentVectors, rows_with_vectors
from dtopics.lexicon.table import couples
from dtopics.vectors import exact

_MOST_DOCUMENTS = 30_000
# Of a language, for its offset and its matches.
_MOST_MATCHED = 4000


class Overlap(NamedTuple):
    """What the vectors say of two languages."""

    likeness: float
    matches: Matches  #: as rows of the corpus

    @property
    def is_linked(self) -> bool:
        return self.likeness >= LEAST_LIKENESS and len(self.matches.first) > 0


@dataclass(frozen=True)
class Encoded:
    size: int
    sample: dict[str, np.ndarray]  #: the rows that this was learned from, in the known languages
    centres: dict[str, np.ndarray]  #: of each language that the encoder knows
    words: dict[str, WordMeans]  #: of those in which some documents have no vector
    couples: dict[tuple[str, str], Overlap]

    @classmethod
    def learn(cls, corpus: Corpus) -> "Encoded":
        has_words = dict(zip(corpus.langs, corpus.lengths() > 0, strict=True))
        stored = rows_with_vectors(corpus.folder, corpus.part_bounds, corpus.langs)
        usable = {lang: rows[has_words[lang][rows]] for lang, rows in stored.items()}
        rows = {k: own for k, own in sample_rows(usable, _MOST_DOCUMENTS).items() if len(own)}
        if not rows:
            return cls(0, {}, {}, {}, {})
        given = {lang: _as_integers(take_vectors(corpus, lang, own)) for lang, own in rows.items()}
        some = {lang: first_scattered(own, _MOST_MATCHED) for lang, own in rows.items()}
        alike = {
            (a, b): languages.likeness(given[a][some[a]], given[b][some[b]])
            for a, b in combinations(rows, 2)
        }
        known = _known(alike, {lang: len(usable[lang]) for lang in rows})
        centres = _centres({lang: given[lang] for lang in known}, some)
        placed = {lang: exact.quantised(given[lang] - centres[lang]) for lang in known}
        words = {
            lang: WordMeans.of(corpus, lang, rows[lang], placed[lang])
            for lang in known
            if len(usable[lang]) < has_words[lang].sum()
        }
        found = {}
        for a, b in filter(alike.__contains__, couples(corpus.langs)):
            matched = Matches(*np.zeros((2, 0), int))
            if a in known and b in known:
                first, second = languages.matches(placed[a][some[a]], placed[b][some[b]])
                matched = Matches(rows[a][some[a]][first], rows[b][some[b]][second])
            found[a, b] = Overlap(alike[a, b], matched)
        sample = {lang: rows[lang] for lang in known}
        return cls(corpus.manifest["vectors"]["dimensions"], sample, centres, words, found)

    def place(self, corpus: Corpus, lang: str, rows: np.ndarray) -> np.ndarray:
        """The vectors of some documents. Those in a language that is not known are zeros."""
        found = np.zeros((len(rows), self.size), np.float32)
        if lang not in self.centres:
            return found
        own = take_vectors(corpus, lang, rows)
        if (is_stored := np.isin(rows, own.rows)).any():
            found[is_stored] = exact.quantised(_as_integers(own) - self.centres[lang])
        if not is_stored.all():
            found[~is_stored] = self.words[lang].place(corpus, rows[~is_stored])
        return found


def _as_integers(stored: DocumentVectors) -> np.ndarray:
    """Finer than `exact.quantised`: what tells documents apart may be small beside the mean."""
    return np.rint(stored.vectors.astype(np.float32) * 2**15)


def _known(alike: dict[tuple[str, str], float], sizes: dict[str, int]) -> list[str]:
    """A language and those that mingle with it, such that they have the most documents."""
    near = {lang: [lang] for lang in sorted(sizes, key=lambda lang: -sizes[lang])}
    for a, b in (couple for couple, value in alike.items() if value >= LEAST_LIKENESS):
        near[a].append(b)
        near[b].append(a)
    return max(near.values(), key=lambda langs: sum(map(sizes.__getitem__, langs)))


def _centres(given: dict[str, np.ndarray], some: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The mean of all, and each language's offset from the first."""

    def mean(offsets: dict[str, np.ndarray | int]) -> np.ndarray:
        sums = [v.sum(axis=0, dtype=np.float64) - len(v) * offsets[k] for k, v in given.items()]
        return np.rint(sum(sums) / sum(map(len, given.values())))

    centre, (first, *others) = mean(dict.fromkeys(given, 0)), given
    samples = {lang: own[some[lang]] - centre for lang, own in given.items()}
    offsets = {first: 0} | {k: languages.offset(samples[k], samples[first]) for k in others}
    centre = mean(offsets)
    return {lang: centre + offsets[lang] for lang in given}
