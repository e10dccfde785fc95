"""The part that each byte of UTF-8 text plays in splitting it."""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dtopics.text.joining import SIGNS

# Ordered, so that one comparison finds all the rare kinds.
OTHER, WORD, APOSTROPHE, PAUSE, FULL_STOP, EXCLAMATION, BREAK, _NOT_ASCII = range(8)

_LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"
#: What people type for an apostrophe, with the Hebrew geresh and the Greek tonos.
APOSTROPHES = "'’‘ʼ`´′＇׳΄"
_KINDS = {
    **dict.fromkeys(APOSTROPHES, APOSTROPHE),
    **dict.fromkeys(",;:", PAUSE),
    ".": FULL_STOP,
    **dict.fromkeys("!?…", EXCLAMATION),
    # These scripts' sentence marks are never anything else, and need no space after them.
    **dict.fromkeys(_LINE_BREAKS + "。！？।॥؟۔։።", BREAK),
    # The soft hyphen, the joiners and the Hebrew gershayim sit inside words.
    **dict.fromkeys("\xad\u200c\u200d\u2060״", WORD),
    **dict.fromkeys(SIGNS + "₀₁₂₃₄₅₆₇₈₉", WORD),
    # Unicode calls the variation selectors marks, but they follow emoji.
    **dict.fromkeys(map(chr, range(0xFE00, 0xFE10)), OTHER),
    # Unicode calls these letters, but they mark a word as repeated or shortened.
    **dict.fromkeys("ๆฯໆຯៗ", OTHER),
}


def _kind(character: str, pretokenized: bool) -> int:
    if pretokenized:
        return BREAK if character in _LINE_BREAKS else OTHER if character.isspace() else WORD
    category = unicodedata.category(character)
    in_word = category[0] in "LM" or category == "Nd"
    return _KINDS.get(character, WORD if in_word else OTHER)


@cache
def _kinds_by_byte(pretokenized: bool) -> bytes:
    # Bytes that continue a character start as WORD, which most such characters are.
    plain = (_kind(chr(code), pretokenized) for code in range(128))
    return bytes([*plain, *[WORD] * 64, *[_NOT_ASCII] * 64])


def widths(first_bytes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The number of bytes in each character."""
    return (
        1 + (first_bytes >= 0xC0).astype(np.uint8) + (first_bytes >= 0xE0) + (first_bytes >= 0xF0)
    )


def byte_kinds(text: bytes, pretokenized: bool) -> NDArray[np.uint8]:
    """The kind of each byte. All bytes of a character share its kind."""
    data = np.frombuffer(text, np.uint8)
    kinds = np.frombuffer(bytearray(text).translate(_kinds_by_byte(pretokenized)), np.uint8)
    leads = np.flatnonzero(kinds == _NOT_ASCII)
    if not len(leads):
        return kinds
    first = data[leads]
    sizes = widths(first)
    codes = (first & (0x7F >> sizes)).astype(np.int32)
    for place in (1, 2, 3):
        longer = np.flatnonzero(sizes > place)
        codes[longer] = codes[longer] << 6 | data[leads[longer] + place] & 0x3F
    table = np.zeros(codes.max() + 1, np.uint8)
    table[codes] = 1
    seen = np.flatnonzero(table)
    table[seen] = [_kind(chr(code), pretokenized) for code in seen]
    kinds[leads] = found = table[codes]
    for place in (1, 2, 3):
        marks = leads[(found != WORD) & (sizes > place)]
        kinds[marks + place] = kinds[marks]
    return kinds
