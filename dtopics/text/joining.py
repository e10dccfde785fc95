"""Holding together the words that a sign or the end of a line would part."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import pyarrow as pa

from dtopics.text import rewriting

#: Small forms of # + & and _, which count as letters. NFKC later makes the usual signs of them.
SIGNS = HASH, PLUS, AMPERSAND, UNDERSCORE = "﹟﹢﹠﹍"

# Chinese sites close a hashtag too, and the sentence goes on right after it.
_HASHTAG = re.compile(
    r"[#＃](?:([^\s#＃]{0,30}[一-鿿][^\s#＃]{0,30})[#＃]|(\d*[^\W\d_][^\s!-/:-@[-^`{-~＃]*))"
)
_PROGRAMMING = re.compile(r"\+(?<=(?<![\dA-Za-zÀ-ɏ])[Cc]\+)\+|#(?<=(?<![\dA-Za-zÀ-ɏ])[CFcf]#)")
# R&D and AT&T, of which little or nothing would be left.
_INITIALS = re.compile(r"&(?:(?<=\b[A-Z]&)|(?<=\b[A-Z]{2}&))(?=[A-Z](?![A-Za-z]))", re.ASCII)
_HAS_SIGN = r"[#＃]|[Cc]\+\+|[A-Z]&[A-Z]"

# From the first full stop of U.S.A., which the search finds far sooner than a first letter.
_DOTTED = re.compile(r"\.(?<=(?<![\w.])[^\W\da-z_]\.)(?:[^\W\da-z_](?:\.|\b))+")
_HAS_DOTS = r"[A-ZÀ-ÞΑ-ΩА-Я]\.[A-ZÀ-ÞΑ-ΩА-Я]"

_BREAK = r"[-‐¬][ \t]*\r?\n[ \t]*"
_BROKEN = re.compile(rf"(?<![^\W\d_])([^\W\d_]++){_BREAK}(?=([^\W\d_]+))")
# A hyphen before these stands for the end of a later word, as in "Ein- und Ausgang".
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw", "sowie", "och", "og", "eller", "és"}
_PREFIXES = {"well", "self", "cross"}

#: Every text that `hold_together` would change holds this.
SUSPECT = "|".join([_HAS_SIGN, _HAS_DOTS, _BREAK])


def hold_together(texts: pa.Array) -> pa.Array:
    """Make one run of letters of a hashtag, C++, R&D, U.S. and a word broken over two lines."""
    steps = {_BREAK: _join_halves, _HAS_DOTS: _join_initials, _HAS_SIGN: _join_signs}
    for pattern, step in steps.items():
        texts = rewriting.where(texts, pattern, partial(_each, step))
    return texts


def _each(step: Callable[[str], str], texts: pa.Array) -> Sequence[str]:
    return list(map(step, texts.to_pylist()))


def _join_initials(text: str) -> str:
    return _DOTTED.sub(lambda m: f"{m[0].replace('.', '')} " if m[0].isupper() else m[0], text)


def _join_signs(text: str) -> str:
    def hashtag(found: re.Match[str]) -> str:
        word = found[1] or found[2]
        return f" {HASH}{word.rstrip('_').replace('_', UNDERSCORE)}" + " " * bool(found[1])

    text = _INITIALS.sub(AMPERSAND, _HASHTAG.sub(hashtag, text))
    return _PROGRAMMING.sub(lambda found: HASH if found[0] == "#" else 2 * PLUS, text)


def _join_halves(text: str) -> str:
    """The rest of the text shows which hyphens are a compound's own, as in "tax-free"."""
    rest = re.sub(rf"{_BREAK}\w+", "\0", text.lower())
    words = set(re.findall(r"\b\w++(?!\0)", rest))
    compounds = set(re.findall(r"\b(\w++)[-‐](?=(\w+))", rest))

    def joined(found: re.Match[str]) -> str:
        first, second = found[1].lower(), found[2].lower()
        in_capitals = (found[1] + found[2]).isupper() and len(first + second) > 6
        is_own = (
            not (found[2].islower() or in_capitals)
            or (found[1].isupper() and not in_capitals)
            or (first, second) in compounds
            or first in _PREFIXES
            or second in _CONJUNCTIONS
            or ({first, second} <= words and min(len(first), len(second)) > 3)
        )
        return found[1] + "-" * (is_own and first + second not in words)

    return _BROKEN.sub(joined, text)
