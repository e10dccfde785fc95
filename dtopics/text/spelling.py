"""From a word as it was typed to its spelling, and from that to its key.

A spelling is a correct word, fit to be shown, and in lower case unless it is one of the `acronyms`.
A key is for comparing: it lacks what some writers put and others leave out, so that Straße and
STRASSE share one.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.text import rewriting, variants
from dtopics.text.characters import APOSTROPHES
from dtopics.text.languages import Language

# These letters are normal already, and Arrow lowers them as Python does.
_PLAIN = r"\x00-\x7f\x{c0}-\x{12f}\x{141}-\x{148}\x{14a}-\x{17e}\x{400}-\x{45f}"
_ALSO_PLAIN = r"\x{3ac}-\x{3ce}\x{5d0}-\x{5ea}\x{621}-\x{64a}\x{4e00}-\x{9fff}\x{ac00}-\x{d7a3}"
_TURKIC = ("tr", "az")
_TURKIC_CAPITALS = str.maketrans("Iİ", "ıi")
_PLAIN_APOSTROPHES = str.maketrans(dict.fromkeys(APOSTROPHES + "ʻ", "'"))

_TWO_ALPHABETS = r"\p{Latin}\pM*[\p{Cyrillic}\p{Greek}]|[\p{Cyrillic}\p{Greek}]\pM*\p{Latin}"
_LATIN, _CYRILLIC, _GREEK = re.compile("[A-Za-z]"), re.compile("[Ѐ-ӿ]"), re.compile("[Α-ω]")
_LIKE_CYRILLIC = "ABCEHIJKMOPSTXYaceijopsxy", "АВСЕНІЈКМОРЅТХУасеіјорѕху"
_LIKE_GREEK = "ABEHIKMNOPTXYZo", "ΑΒΕΗΙΚΜΝΟΡΤΧΥΖο"
_INTO = {
    _LATIN: str.maketrans(_LIKE_CYRILLIC[1] + _LIKE_GREEK[1], _LIKE_CYRILLIC[0] + _LIKE_GREEK[0]),
    _CYRILLIC: str.maketrans(*_LIKE_CYRILLIC),
    # A Greek α or ν in a Latin word is meant, but a Latin a or v in a Greek one is not.
    _GREEK: str.maketrans(_LIKE_GREEK[0] + "aikuv", _LIKE_GREEK[1] + "αικυν"),
}
_ALPHABETS = {"el": _GREEK, **dict.fromkeys(("be", "bg", "kk", "mk", "ru", "sr", "uk"), _CYRILLIC)}


def normalise(words: pa.Array, language: Language) -> pa.Array:
    """The spelling of each word: in lower case, Unicode's NFKC form and the language's letters."""
    turkic = "|I" * (language.code in _TURKIC)

    def respelled(found: pa.Array) -> pa.Array:
        found = rewriting.where(found, _TWO_ALPHABETS, lambda mixed: _unmixed(mixed, language))
        hard = f"[^{_PLAIN}{_ALSO_PLAIN}]|`{turkic}"
        found = rewriting.where(found, hard, lambda odd: _lowered(odd, language))
        return rewriting.rewrite(pc.utf8_lower(found), variants.respellings(language))

    return pc.ascii_lower(rewriting.where(words, f"[^!-_a-~]{turkic}", respelled))


def fold(spellings: pa.Array, language: Language) -> pa.Array:
    """The key of each spelling. It is still a form that the language's stemmer knows."""
    folded = rewriting.rewrite(spellings, variants.folds(language))
    kept = pc.is_in(spellings, pa.array(variants.distinct_words(language), spellings.type))
    return pc.if_else(pc.or_(kept, pc.equal(folded, "")), spellings, folded)


def spell(words: Iterable[str], language: Language) -> list[str]:
    """The spellings of words that come from a list, such as a dictionary or a file of vectors."""
    repaired = rewriting.rewrite(pa.array(list(words), pa.string()), variants.repairs(language))
    return list(normalise(repaired, language).to_pylist())


def keys(words: Iterable[str], language: Language) -> list[str]:
    """The keys of words that come from a list."""
    return list(fold(pa.array(spell(words, language), pa.string()), language).to_pylist())


def initials(spellings: pa.Array) -> NDArray[np.bool_]:
    """Which spellings are one letter of an alphabet with capitals."""
    small = pc.utf8_is_lower(spellings).to_numpy(False)
    return np.asarray((pc.utf8_length(spellings).to_numpy() == 1) & small)


def as_listed(word: str, language: Language, listed: Collection[str]) -> str | None:
    """The word in lower case if it is listed so, with its own apostrophes or else plain ones."""
    for form in (word, word.translate(_PLAIN_APOSTROPHES)):
        if (lowered := _lower(form, language)) in listed:
            return lowered
    return None


def _lowered(words: pa.Array, language: Language) -> Sequence[str]:
    return [_lower(word.translate(_PLAIN_APOSTROPHES), language) for word in words.to_pylist()]


def _lower(word: str, language: Language) -> str:
    word = unicodedata.normalize("NFKC", word)
    return (word.translate(_TURKIC_CAPITALS) if language.code in _TURKIC else word).lower()


def _unmixed(words: pa.Array, language: Language) -> Sequence[str]:
    """Words in the alphabet of most of their letters, if the others only look like its own."""
    native = _ALPHABETS.get(language.code, _LATIN)

    def unmix(word: str) -> str:
        letters = unicodedata.normalize("NFD", word)
        sizes = {alphabet: len(alphabet.findall(letters)) for alphabet in _INTO}
        total = sum(sizes.values())
        leaders = [alphabet for alphabet in _INTO if 2 * sizes[alphabet] > total]
        for alphabet in [*leaders, *[native] * bool(sizes[native])]:
            if len(alphabet.findall(changed := letters.translate(_INTO[alphabet]))) == total:
                return unicodedata.normalize("NFC", changed)
        return word

    return list(map(unmix, words.to_pylist()))
