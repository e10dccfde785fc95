"""Finding the words of scripts that put no spaces between them, by ICU's dictionaries."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from importlib.metadata import version

import icu4py
import pyarrow as pa
from icu4py.breakers import WordBreaker

from dtopics.text import rewriting
from dtopics.text.joining import HASH, UNDERSCORE
from dtopics.text.languages import Language
from dtopics.text.spelling import as_listed, normalise

# Letters and marks, as ranges that both Python's and Arrow's patterns read.
_HAN = "々\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_KANA = "\u3041-\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
_THAI = "\u0e01-\u0e2e\u0e30-\u0e3a\u0e40-\u0e45\u0e47-\u0e4e"
_LAO = "\u0e81-\u0eae\u0eb0-\u0ec4\u0ec8-\u0ece\u0edc-\u0edf"
_KHMER = "\u1780-\u17d3\u17dd"
_BURMESE = "\u1000-\u103f\u1050-\u108f"

LETTER = f"[{_HAN}{_KANA}{_THAI}{_LAO}{_KHMER}{_BURMESE}]"

#: The zero-width space. It parts words, but unlike a real one it never ends a Thai sentence.
_GAP = "\u200b"
_RUN = re.compile(f"({LETTER}+(?:[{_GAP}\u200c\u200d]+{LETTER}+)*)")
# All that stands between two spaces or marks of punctuation.
_WRITTEN = rf"(?:[^\W_]|{LETTER})+"
_WRITTEN_OR_HASHTAG = re.compile(rf"{HASH}(?:[^\W_]|{LETTER}|{UNDERSCORE})+|{_WRITTEN}")
_UNSEEN = re.compile(f"[{_GAP}\u200c\u200d]")
# ICU loads a dictionary at the first letter of its script, and until then misreads a leading ー.
_OPENING = "日本"


def space_out(texts: pa.Array, language: Language, exceptions: Collection[str] = ()) -> pa.Array:
    """The texts with a gap around each word of an unspaced script, whatever their language.

    Hashtags stay whole, as do the spellings among the `exceptions` that stand by themselves.
    """
    return rewriting.where(texts, LETTER, lambda found: _spaced(found, language, exceptions))


def has_unspaced(words: Sequence[str]) -> bool:
    return any(map(_RUN.search, words))


@cache
def segmenter_version() -> str:
    return f"icu4py {version('icu4py')} (ICU {icu4py.icu_version})"


def _spaced(texts: pa.Array, language: Language, exceptions: Collection[str]) -> Sequence[str]:
    pieces = [_find_runs(text, language, exceptions) for text in texts.to_pylist()]
    runs = list(dict.fromkeys(run for each in pieces for run in each[1::2]))
    # Writers put zero-width spaces where they please, so only the dictionary can be consistent.
    typed = pa.array([_UNSEEN.sub("", run) for run in runs], pa.large_string())
    lines = "\n".join([_OPENING, *normalise(typed, language).to_pylist(), ""])
    spaced = dict(zip(runs, _GAP.join(WordBreaker(lines, "en")).split("\n")[1:-1], strict=True))
    for each in pieces:
        each[1::2] = map(spaced.__getitem__, each[1::2])
    return list(map("".join, pieces))


def _find_runs(text: str, language: Language, exceptions: Collection[str]) -> list[str]:
    """The text in pieces, of which every second one is a run of letters to cut into words."""
    pieces, start = [""], 0
    found = _WRITTEN_OR_HASHTAG.finditer(text) if exceptions or HASH in text else ()
    whole = [w.span() for w in found if w[0][0] == HASH or as_listed(w[0], language, exceptions)]
    for begin, end in [*whole, (len(text), len(text))]:
        before, *others = _RUN.split(text[start:begin])
        pieces[-1] += before
        pieces += others
        pieces[-1] += text[begin:end]
        start = end
    return pieces
