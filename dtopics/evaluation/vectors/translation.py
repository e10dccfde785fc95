"""Word translation: whether a word's nearest neighbours in the other language translate it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from dtopics import storage
from dtopics.errors import InputError
from dtopics.evaluation.vectors.spaces import Vectors, nearest, open_spaces
from dtopics.readers.dictionaries import read_dictionary
from dtopics.settings import Files, Metric, Nearness
from dtopics.text.languages import two_langs
from dtopics.validation import documented
from dtopics.vectors.files import WordVectors


@dataclass(frozen=True)
class Precision:
    """The shares of `words` with a listed translation first, and in the first five."""

    at_1: float | None
    at_5: float | None
    words: int


@dataclass(frozen=True)
class Translation:
    """One direction's result."""

    from_lang: str
    to_lang: str
    different: Precision  #: over the entries whose two words are spelled differently
    identical: Precision  #: over the others
    entries: int
    known: int  #: entries with both words known
    coverage: float  #: their share
    candidates: int  #: words among which a translation is sought


@documented(Nearness, Files)
def word_translation(
    vectors: Vectors,
    dictionary: storage.Path,
    langs: Sequence[str],
    *,
    metric: Metric = Nearness.metric,
    max_words: int | None = Nearness.max_words,
    encoding: str | None = Files.encoding,
) -> list[Translation]:
    """Score how often a word's nearest vectors in the other language include its translation.

    Parameters
    ----------
    dictionary
        A file with a word and its translation on each line, in the order of `langs`. A word with
        several translations is right if any of them is found.

    Returns
    -------
    A `Translation` for each direction, with the precision at 1 and at 5.

    Examples
    --------
    >>> found = dtopics.word_translation("vectors", "dictionary.csv", ["en", "es"])
    >>> [(each.from_lang, each.to_lang) for each in found]
    [('en', 'es'), ('es', 'en')]
    """
    (a, b), how = two_langs(langs), Nearness.of(metric=metric, max_words=max_words)
    entries = read_dictionary(dictionary, [a, b], encoding)
    spaces = open_spaces(vectors, [a, b], how)
    known = list(compress(entries, _rows(spaces[a], spaces[b], entries).min(axis=1) >= 0))
    swapped = int((_rows(spaces[b], spaces[a], entries) >= 0).all(axis=1).sum())
    if not known or swapped > 2 * len(known):
        raise InputError(
            f"{len(known):,} entries of {dictionary} have vectors for both words, and {swapped:,} "
            f"would if read backwards. Check that its columns are {a} and then {b}, as in `langs`."
        )
    return [
        Translation(
            start,
            end,
            _precision(spaces[start], spaces[end], [(x, y) for x, y in pairs if x != y], how),
            _precision(spaces[start], spaces[end], [(x, y) for x, y in pairs if x == y], how),
            entries=len(entries),
            known=len(known),
            coverage=len(known) / len(entries),
            candidates=len(spaces[end].words),
        )
        for start, end, pairs in ((a, b, known), (b, a, [(y, x) for x, y in known]))
    ]


def _rows(start: WordVectors, end: WordVectors, pairs: list[tuple[str, str]]) -> np.ndarray:
    return np.column_stack([start.rows([x for x, _ in pairs]), end.rows([y for _, y in pairs])])


def _precision(
    start: WordVectors, end: WordVectors, pairs: list[tuple[str, str]], how: Nearness
) -> Precision:
    answers: dict[int, list[int]] = {}
    for word, translation in _rows(start, end, pairs).tolist():
        answers.setdefault(word, []).append(translation)
    if not answers:
        return Precision(None, None, 0)
    found, _ = nearest(start.matrix[list(answers)], end.matrix, 5, how.metric)
    hits = np.array(list(map(np.isin, found, answers.values())))
    return Precision(float(hits[:, 0].mean()), float(hits.any(axis=1).mean()), len(answers))
