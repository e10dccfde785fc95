"""Holding together the words that a sign or the end of a line would part."""

import re
from collections.abc import Sequence

import pyarrow as pa

from dtopics.text import rewriting

#: Small forms of # + and _, which count as letters. NFKC later makes the usual signs of them.
SIGNS = HASH, PLUS, UNDERSCORE = "﹟﹢﹍"

_LETTERS = r"[\pL\pM\p{Nd}]"
_SIGNED = [
    # Chinese sites close a hashtag too, and the sentence goes on right after it.
    (r"[#＃]([^\s#＃]{0,30}\p{Han}[^\s#＃]{0,30})[#＃]", r"#\1 "),
    (r"[#＃](\p{Nd}*\pL)", rf"{HASH}\1"),
    *[(f"({HASH}(?:{_LETTERS}|{UNDERSCORE})*)_+({_LETTERS})", rf"\1{UNDERSCORE}\2")] * 8,
    (HASH, f" {HASH}"),
    (r"\b([Cc])\+\+", rf"\1{PLUS}{PLUS}"),
    (r"\b([CFcf])#", rf"\1{HASH}"),
]
_HAS_SIGN = rf"[#＃]|[Cc]\+\+|{HASH}"

# U.S.A. is USA. The longest come first.
_DOTTED = [
    (r"(^|[^\pL\pN.])" + r"\.".join([r"(\p{Lu})"] * n) + r"(?:\.|\b)", "".join(groups) + " ")
    for n in range(6, 1, -1)
    for groups in [[rf"\{number}" for number in range(1, n + 2)]]
]
_HAS_DOTS = r"\p{Lu}\.\p{Lu}"

_BREAK = r"[-‐¬][ \t]*\r?\n[ \t]*"
_HAS_BREAK = rf"\pL{_BREAK}\pL"
_BROKEN = re.compile(rf"(?<![^\W\d_])([^\W\d_]++){_BREAK}(?=([^\W\d_]+))")
# A hyphen before these stands for the end of a later word, as in "Ein- und Ausgang".
_CONJUNCTIONS = {"and", "or", "und", "oder", "bzw", "sowie", "och", "og", "eller", "és"}
_PREFIXES = {"well", "self", "cross"}

#: Every text that `hold_together` would change holds this.
SUSPECT = "|".join([_HAS_SIGN, _HAS_DOTS, _HAS_BREAK])


def hold_together(texts: pa.Array) -> pa.Array:
    """Make one run of letters of a hashtag, C++, U.S. and a word that is broken over two lines."""
    texts = rewriting.where(texts, _HAS_BREAK, _unbroken)
    texts = rewriting.where(texts, _HAS_DOTS, lambda found: rewriting.rewrite(found, _DOTTED))
    return rewriting.where(texts, _HAS_SIGN, lambda found: rewriting.rewrite(found, _SIGNED))


def _unbroken(texts: pa.Array) -> Sequence[str]:
    return [_join_halves(text) for text in texts.to_pylist()]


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
