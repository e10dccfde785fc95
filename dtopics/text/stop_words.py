"""From the entries of a stop list to the spellings and phrases that they stand for in texts."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from dtopics.text.languages import Language
from dtopics.text.spelling import spell
from dtopics.text.words import split_words


class StopWords(NamedTuple):
    spellings: set[str]
    phrases: tuple[str, ...]  #: spellings with a space between them, which go only together


def analyse_entries(entries: Iterable[str], lang: str) -> StopWords:
    """Each entry is split as a text would be. So "e-mail" stops e-mail and email, but not mail."""
    entries = list(entries)
    spellings, phrases = set(spell(entries, Language.of(lang))), set()
    words = split_words(entries, lang)
    tokens = words.spellings.take(words.tokens).to_pylist()
    for entry, (start, stop) in zip(entries, pairwise(words.starts), strict=True):
        if stop - start > 1:
            phrases.add(" ".join(tokens[start:stop]))
        if len(entry.split()) == 1:
            spellings.add("".join(tokens[start:stop]))
    return StopWords(spellings - {""}, tuple(sorted(phrases)))
