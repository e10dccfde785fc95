"""The text settings, and the step from spellings to terms: stop words out, then stems."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.settings import Preparing
from dtopics.text import languages, rewriting
from dtopics.text.languages import RULES, Language
from dtopics.text.spelling import fold, spell
from dtopics.text.stop_words import analyse_entries
from dtopics.text.unspaced import segmenter_version

#: Longer runs of letters are data, not words.
MAX_WORD_LENGTH = 100

# Only a character that stands for a word or a closed syllable means something alone: 水 and 물.
_ONE_LETTER = r"^[^\p{Han}\p{Hangul}\p{Yi}]$"
_HASHTAG_OR_CODE = r"^#..|^\d\p{Lu}"
_STEMS_AT_ONCE = 20_000


@dataclass(frozen=True)
class TextSettings:
    """How text becomes terms. They travel with a corpus and its models."""

    stem: bool = Preparing.stem
    pretokenized: bool | tuple[str, ...] = Preparing.pretokenized  #: all, none or some languages
    stopwords: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    stemmer: str | None = None  #: its name and version, or None if unused or not recorded
    rules: int = RULES  #: the version of the rules that made the stored terms
    segmenter: str | None = None  #: the name and version of what cut unspaced scripts into words
    abbreviations: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  #: learned ones
    stop_phrases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def resolve(
        cls,
        langs: Sequence[str],
        stopwords: Mapping[str, Iterable[str]] | None = None,
        *,
        stem: bool = Preparing.stem,
        pretokenized: bool | Collection[str] = Preparing.pretokenized,
    ) -> "TextSettings":
        """Settings with the default stop list for each language that is given none."""
        given = stopwords or {}
        chosen = pretokenized if isinstance(pretokenized, Collection) else [*langs] * pretokenized
        as_is = tuple(lang for lang in langs if lang in chosen)
        lists = {lang: () if lang in as_is or lang in given else _built_in(lang) for lang in langs}
        everything = len(as_is) == len(langs)
        stem = stem and not everything
        stemmer = languages.stemmer_version() if stem else None
        text = cls(stem, everything or as_is or False, lists, stemmer, RULES, segmenter_version())
        return text.with_stop_words(given)

    def with_stop_words(self, more: Mapping[str, Iterable[str]]) -> "TextSettings":
        """With a user's entries added to the stop lists."""
        lists, phrases = dict(self.stopwords), dict(self.stop_phrases)
        for lang in (lang for lang in lists if lang in more):
            as_is = self.is_pretokenized(lang)
            words, longer = (set(more[lang]), ()) if as_is else analyse_entries(more[lang], lang)
            lists[lang] = tuple(sorted({*lists[lang], *words} - {""}))
            phrases[lang] = tuple(sorted({*phrases.get(lang, ()), *longer}))
        return replace(self, stopwords=lists, stop_phrases=phrases)

    def is_pretokenized(self, lang: str) -> bool:
        some = self.pretokenized
        return lang in some if isinstance(some, tuple) else some

    def stems(self, lang: str) -> bool:
        """Whether stemming is asked for in a language, which may still have no stemmer."""
        return self.stem and not self.is_pretokenized(lang)

    def is_current(self, lang: str) -> bool:
        """Whether the rules and tools that made a language's terms are the installed ones."""
        stemmer = languages.stemmer_version() if self.stem else None
        made_by = self.rules, self.stemmer, self.segmenter
        return self.is_pretokenized(lang) or made_by == (RULES, stemmer, segmenter_version())

    def to_json(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(vars(self))))  # with lists for tuples

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "TextSettings":
        some = stored["pretokenized"]
        return cls(
            stem=stored["stem"],
            pretokenized=tuple(some) if isinstance(some, list) else some,
            stopwords=_tuples(stored["stopwords"]),
            stemmer=stored["stemmer"],
            rules=stored["rules"],
            segmenter=stored["segmenter"],
            abbreviations=_tuples(stored["abbreviations"]),
            stop_phrases=_tuples(stored["stop_phrases"]),
        )


def content_words(spellings: pa.Array, lang: str, settings: TextSettings) -> NDArray[np.bool_]:
    """Which spellings count: not stop words, numbers or single letters."""
    listed = pa.array(settings.stopwords.get(lang, ()), pa.string())
    keys, listed = _keys(spellings, lang, settings), _keys(listed, lang, settings)
    kept = ~pc.is_in(keys, listed).to_numpy(zero_copy_only=False)
    if not settings.is_pretokenized(lang):
        is_odd = ~pc.utf8_is_alpha(pc.utf8_slice_codeunits(spellings, 0, 1)).to_numpy(False)
        odd = keys.filter(is_odd)
        is_word = pc.match_substring_regex(odd, _HASHTAG_OR_CODE)
        kept[is_odd] &= np.asarray(pc.and_not(is_word, pc.is_in(_bare(odd), listed)))
        kept &= pc.utf8_length(spellings).to_numpy() <= MAX_WORD_LENGTH
        kept &= ~pc.match_substring_regex(spellings, _ONE_LETTER).to_numpy(False)
    return np.asarray(kept)


def numbers(spellings: pa.Array, lang: str, settings: TextSettings) -> NDArray[np.bool_]:
    """Which spellings do not count because they start with a digit. Search still uses them."""
    form = rf"^\p{{Nd}}\P{{Lu}}{{0,{MAX_WORD_LENGTH - 1}}}$"
    found = pc.match_substring_regex(spellings, form).to_numpy(False)
    return np.asarray(found & (not settings.is_pretokenized(lang)))


def to_terms(spellings: pa.Array, lang: str, settings: TextSettings) -> pa.Array:
    """The term of each spelling: the stem of its key, or the key where there is no stemming.

    For words that are to meet a stored vocabulary, use `Vocabulary.recognise`.
    """
    words = spellings if settings.is_pretokenized(lang) else _bare(spellings)
    return stemmed(_keys(words, lang, settings), lang, settings)


def stemmed(words: pa.Array, lang: str, settings: TextSettings) -> pa.Array:
    """The stem of each word, or the word where there is no stemming or nothing would be left."""
    stemmer = Language.of(lang).stemmer() if settings.stems(lang) else None
    if stemmer is None or not len(words):
        return words
    chunks = []
    for start in range(0, len(words), _STEMS_AT_ONCE):
        some = words.slice(start, _STEMS_AT_ONCE).cast(pa.binary()).to_pylist()
        chunks.append(pa.array(stemmer.stemWords(some), pa.string()))
    stems = pa.concat_arrays(chunks)
    return pc.if_else(pc.equal(stems, ""), words, stems)


def _bare(spellings: pa.Array) -> pa.Array:
    """Hashtags and acronyms count as the words that they hold."""
    return rewriting.where(
        spellings,
        r"^#.|\p{Lu}",
        lambda found: pc.utf8_lower(pc.replace_substring_regex(found, "^#|_", "")),
    )


def _built_in(lang: str) -> tuple[str, ...]:
    return tuple(sorted(set(spell(languages.stop_list(lang), Language.of(lang)))))


def _keys(spellings: pa.Array, lang: str, settings: TextSettings) -> pa.Array:
    return spellings if settings.is_pretokenized(lang) else fold(spellings, Language.of(lang))


def _tuples(lists: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
    return {lang: tuple(words) for lang, words in lists.items()}


def same_terms(one: TextSettings, other: TextSettings, lang: str) -> bool:
    """Whether two settings give a language's words the same terms."""
    if one.is_pretokenized(lang) or other.is_pretokenized(lang):
        return one.is_pretokenized(lang) == other.is_pretokenized(lang)
    return (one.stem, one.rules) == (other.stem, other.rules)
