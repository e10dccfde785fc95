"""What is known of each language: its codes, stop words, stemmer and elisions."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import NamedTuple

import Stemmer

from dtopics.errors import InputError
from dtopics.validation import split

#: The version of the rules that turn text into terms. Raise it with any change that gives some text
#: other terms. Corpora and models store it, and `text.drift` serves those that have another.
RULES = 3

#: The languages that have a stop list, each with its English name and its other ISO 639 codes.
_ALIASES = {
    "ar": "arabic ara arb",
    "bg": "bulgarian bul",
    "bn": "bengali ben",
    "ca": "catalan cat",
    "cs": "czech ces cze",
    "da": "danish dan",
    "de": "german deu ger",
    "el": "greek ell gre",
    "en": "english eng",
    "es": "spanish spa",
    "et": "estonian est",
    "fa": "persian fas per pes",
    "fi": "finnish fin",
    "fr": "french fra fre",
    "he": "hebrew heb",
    "hi": "hindi hin",
    "hr": "croatian hrv",
    "hu": "hungarian hun",
    "id": "indonesian ind",
    "it": "italian ita",
    "ja": "japanese jpn",
    "km": "khmer khm",
    "ko": "korean kor",
    "lt": "lithuanian lit",
    "lv": "latvian lav lvs",
    "nl": "dutch nld dut",
    "no": "norwegian nb nn nor nob nno",
    "pl": "polish pol",
    "pt": "portuguese por",
    "ro": "romanian ron rum",
    "ru": "russian rus",
    "sk": "slovak slk slo",
    "sl": "slovenian slv",
    "sv": "swedish swe",
    "sw": "swahili swa swh",
    "th": "thai tha",
    "tr": "turkish tur",
    "uk": "ukrainian ukr",
    "ur": "urdu urd",
    "vi": "vietnamese vie",
    "zh": "chinese zho chi cmn",
}
_CODES = {alias: code for code, aliases in _ALIASES.items() for alias in aliases.split()}
#: Codes that ISO withdrew, and that Twitter and Java still write.
WITHDRAWN = {"in": "id", "iw": "he", "ji": "yi", "jw": "jv", "mo": "ro"}

# Words that lose their vowel and lean on the next word, as in l'eau.
_ELISIONS = {
    "fr": "c d j l m n s t qu jusqu lorsqu puisqu quoiqu",
    "it": "c d l m n s t v un all coll dall dell nell sull gl agl degl quest quell com dov anch "
    "senz tutt nessun ciascun quand mezz sant grand bell cos",
    "ca": "d l m n s t",
}

_CODE = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,34}")


class Language(NamedTuple):
    """A language, under the one code that its rules are listed by."""

    code: str

    @classmethod
    def of(cls, lang: str) -> "Language":
        return cls(base_code(lang))

    @property
    def elisions(self) -> list[str]:
        return _ELISIONS.get(self.code, "").split()

    def stemmer(self) -> Stemmer.Stemmer | None:
        """A new Snowball stemmer, since threads cannot share one, or None if there is none."""
        try:
            # No cache: every word is stemmed once.
            return Stemmer.Stemmer(self.code, 0)
        except KeyError:
            return None


def check_langs(langs: Sequence[str]) -> list[str]:
    """The language codes as a list. They name columns and files, so they must be plain."""
    codes = split(langs)
    plain = all(isinstance(code, str) and _CODE.fullmatch(code) for code in codes)
    if not codes or not plain or len({c.lower() for c in codes} - {"title"}) < len(codes):
        raise InputError(f"`langs` needs different language codes, such as en,es, not {langs!r}.")
    return codes


def two_langs(langs: Sequence[str]) -> list[str]:
    if len(codes := check_langs(langs)) != 2:
        raise InputError(f"`langs` needs two codes, such as en,fr, not {','.join(codes)}.")
    return codes


def base_code(lang: str) -> str:
    """The language that a code stands for: "pt" for "pt-BR", "PT" or "por"."""
    code = re.split("[-_]", lang.lower())[0]
    return _CODES.get(code) or WITHDRAWN.get(code, code)


def is_known(lang: str) -> bool:
    """Whether it is the code or the English name of a language that has a stop list."""
    return base_code(lang) in _ALIASES and lang.lower() not in WITHDRAWN


def listed_languages() -> list[str]:
    """The codes of the languages that have a stop list."""
    return list(_ALIASES)


def language_of(tag: str, langs: Sequence[str]) -> str | None:
    """The wanted language that a cell names: en for EN, en-GB or English, but not pt-BR for pt."""
    wanted = {lang.lower().replace("_", "-"): lang for lang in langs}
    key = unicodedata.normalize("NFKC", tag).lower().replace("_", "-").rstrip(".")
    primary = re.split("[- ]", key)[0]
    if found := wanted.get(key) or wanted.get(primary):
        return found
    same = [lang for code, lang in wanted.items() if "-" not in code and code != primary]
    same = [lang for lang in same if base_code(lang) == base_code(primary)]
    # Two short codes, such as nb and nn, are two languages, even if they share their rules.
    same = [lang for lang in same if len(lang + primary) > 4 or {lang, primary} & WITHDRAWN.keys()]
    return same[0] if len(same) == 1 else None


def stop_list(lang: str) -> list[str]:
    """The default stop words, or none if the language has no list."""
    own = files("dtopics.text") / "stoplists" / f"{base_code(lang)}.txt"
    return own.read_text(encoding="utf-8").split() if own.is_file() else []


@cache
def stemmer_version() -> str:
    # Stemmer.version() has lagged behind the package's releases.
    return f"PyStemmer {version('pystemmer')}"
