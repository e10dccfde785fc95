"""Dictionaries: a word and its translation a line, or a table with a column per language."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from dtopics.errors import InputError, notice
from dtopics.readers.cells import decimal, unguarded
from dtopics.readers.frames import is_frame
from dtopics.readers.tables import read_list
from dtopics.readers.wordlists import bad_row, pair_rows
from dtopics.storage import Path
from dtopics.text.languages import Language, base_code, is_known
from dtopics.text.spelling import spell

_HEADERS = {("source", "target"), ("src", "tgt"), ("word", "translation"), ("word1", "word2")}
_TOP_ROWS = 3
# More rows than this with no translation mean that the separator is not what it seems.
_MOST_UNTRANSLATED = 0.25


class Entries(NamedTuple):
    """A dictionary's rows, as they are written."""

    columns: dict[str, list[str]]  #: by language. A cell may be empty where there are over two
    scores: list[float]  #: from 0 to 1, and 1 where the file has none
    is_named: bool  #: whether a header says which language is which


def name_of(source: Any) -> str:
    """What messages call a dictionary."""
    return "The table" if is_frame(source) else str(source)


def read_entries(source: Any, langs: Sequence[str], encoding: str | None = None) -> Entries:
    """From a file, or a table in memory.

    Unless a header names them, the columns are in the order of `langs`. A score may follow.
    """
    path = name_of(source)
    if not is_frame(source):
        rows = pair_rows(source, encoding, lambda cells: len(cells) >= 2)
    elif not (rows := read_list(source)) or not _is_header(rows[0].cells, langs):
        raise InputError(f"Name the dictionary's columns after its languages: {', '.join(langs)}.")
    top = [row for row in rows[:_TOP_ROWS] if _is_header(row.cells, langs)]
    if top and (first := rows.index(top[0])):
        notice(f"{path}: the header is on line {top[0].line}, below a heading.")
        rows = rows[first:]
    names = [cell.lower() for cell in rows[0].cells]
    places = _named_places(names, langs)
    if is_named := len(places) >= 2:
        n_cells = len(names)
    elif tuple(names[:2]) in _HEADERS:
        places, n_cells = dict(zip(langs, range(2), strict=False)), len(names)
    elif len(others := _other_languages(names, langs)) and len(others) + len(places) >= 2:
        raise InputError(
            f"{path} has a header that names {' and '.join(others)}, and the languages here are "
            f"{', '.join(langs)}. Give a dictionary between two of those. If that line is an "
            "entry, put a header with their codes above it."
        )
    else:
        is_scored = len(names) == 3 and not math.isnan(decimal(names[-1]))
        n_words = len(langs) if len(names) - is_scored == len(langs) else 2
        places, n_cells = dict(zip(langs, range(n_words), strict=False)), n_words + is_scored
        rows, names = [rows[0], *rows], [""] * n_words + ["score"] * is_scored
    columns: dict[str, list[str]] = {lang: [] for lang in places}
    scores, untranslated = [], []
    for row in rows[1:]:
        padded = row.cells + [""] * (n_cells - len(row.cells))
        words = {lang: unguarded(padded[place]) for lang, place in places.items()}
        score = decimal(padded[names.index("score")] or "1") if "score" in names else 1.0
        if len(padded) > n_cells:
            raise bad_row(
                path, row, "a word and one translation, with any others on lines of their own"
            )
        if not score >= 0:
            raise bad_row(path, row, "a score of 0 or more")
        if sum(map(bool, words.values())) < 2:
            untranslated.append(row)
            continue
        scores.append(score)
        for lang, word in words.items():
            columns[lang].append(word)
    if untranslated:
        if not is_named and len(untranslated) > _MOST_UNTRANSLATED * len(rows[1:]):
            raise bad_row(path, untranslated[0], "a word and its translation")
        notice(
            f"{path}: skipped {len(untranslated):,} rows with no translation, the first being "
            f"line {untranslated[0].line}."
        )
    if not scores:
        raise InputError(f"{path} holds no word pairs.")
    if (
        "rank" not in names or max(scores) > 1
    ):  # an exported lexicon's scores are on the right scale
        scores = _by_word(next(iter(columns.values())), scores)
    return Entries(columns, scores, is_named)


def read_dictionary(
    path: Path, langs: Sequence[str], encoding: str | None = None
) -> list[tuple[str, str]]:
    """Distinct (word, translation) pairs of two languages, spelt as words of texts are."""
    columns = read_entries(path, langs, encoding).columns
    sides = [spell(columns[lang], Language.of(lang)) for lang in langs]
    return list(dict.fromkeys(pair for pair in zip(*sides, strict=True) if all(pair)))


def _is_header(cells: list[str], langs: Sequence[str]) -> bool:
    names = [cell.lower() for cell in cells]
    return tuple(names[:2]) in _HEADERS or len(_named_places(names, langs)) >= 2


def _other_languages(names: list[str], langs: Sequence[str]) -> list[str]:
    """Those of a header. A row such as "de, of" or "in, en" has words, not all of them codes."""
    cells = [name for name in names if name not in ("", "score", "rank")]
    if not all(is_known(name) or base_code(name) in map(base_code, langs) for name in cells):
        return []
    return [name for name in cells if base_code(name) not in map(base_code, langs)]


def _by_word(words: list[str], scores: list[float]) -> list[float]:
    """Counts or probabilities, as shares of each word's highest."""
    best: dict[str, float] = {}
    for word, score in zip(words, scores, strict=True):
        best[word] = max(best.get(word, 0), score)
    return [score / (best[word] or 1) for word, score in zip(words, scores, strict=True)]


def _named_places(names: list[str], langs: Sequence[str]) -> dict[str, int]:
    bases = list(map(base_code, names))
    return {
        lang: names.index(lang.lower()) if lang.lower() in names else bases.index(base_code(lang))
        for lang in langs
        if base_code(lang) in bases
    }
