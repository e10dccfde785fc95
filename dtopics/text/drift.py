"""What the installed rules, stemmer and segmenter make of a vocabulary that others made.

There is one set of rules, and it changes between releases, as the stemmer and ICU do. Nothing here
knows what the earlier ones were: the stored spellings are analysed again, and show the difference.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.text.analyzer import TextSettings, content_words, to_terms
from dtopics.text.words import split_words


class Drift(NamedTuple):
    """What it takes for new text to meet a stored vocabulary. It is empty if nothing changed."""

    #: Stored spellings that would now be respelled, cut up or dropped, and so must be left alone.
    exceptions: frozenset[str]
    #: The stored term for each stem that stored spellings have now, where the two differ.
    terms: dict[str, str]


NO_DRIFT = Drift(frozenset(), {})


def find_drift(spellings: pa.Array, terms: pa.Array, lang: str, settings: TextSettings) -> Drift:
    """Given every stored spelling and its term, with the most frequent terms first."""
    words = split_words(spellings, lang)
    whole = np.flatnonzero(np.diff(words.starts) == 1)
    respelled = words.spellings.take(words.tokens[words.starts[whole]])
    is_unchanged = np.zeros(len(spellings), bool)
    is_unchanged[whole] = pc.equal(respelled, spellings.take(whole))
    is_unchanged &= content_words(spellings, lang, settings)

    stems, terms = to_terms(respelled, lang, settings), terms.take(whole)
    # Of the terms that now share a stem, one that is that stem wins, or else the most frequent.
    has_moved = pc.invert(pc.is_in(stems, stems.filter(pc.equal(stems, terms))))
    moved = zip(*(each.filter(has_moved).to_pylist()[::-1] for each in (stems, terms)), strict=True)
    return Drift(frozenset(spellings.filter(~is_unchanged).to_pylist()), dict(moved))
