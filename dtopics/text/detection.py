"""Which language a text is in.

py3langid scores each text by itself, and mistakes many short ones. So the whole collection has a
say: a language counts only if some texts are *clearly* in it, and as often as such texts occur.
"""

import threading
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from dtopics.text.languages import base_code, listed_languages, stop_list
from dtopics.text.markup import strip_markup
from dtopics.text.tokens import unpack
from dtopics.text.words import split_words

#: A text's language is told from this many of its first characters, after any markup.
CHARACTERS = 600

_CANDIDATES = 8
# A clear text has this probability, and this share of its words are its language's stop words.
# Where a language has no list, only a higher probability tells it from codes and made-up words.
_CLEAR, _STOP_WORDS, _CLEAR_UNLISTED = 0.7, 0.15, 0.99
# Varieties that count as their language, and "no language".
_VARIETIES = {"ary": "ar", "arz": "ar", "yue": "zh", "wuu": "zh", "pcm": "en", "nn": "no"}
_NO_LANGUAGE = "zxx"
# These are too alike to tell apart, so each counts as the one that is asked for.
_ALIKE = ({"bs", "hr", "sr"}, {"id", "ms"})
_FEW_DOUBTS = 0.04
# With no clear text, a language counts if it is the likeliest this often, against the commonest.
_MANY_VOTES = 0.5
_LOADING = threading.Lock()


class Guesses(NamedTuple):
    """The likeliest languages of some texts. A text with no letters has none."""

    languages: pa.ListArray  #: codes, from the likeliest
    scores: pa.ListArray  #: the logarithm of each one's probability
    is_clear: pa.BooleanArray


def can_detect(lang: str) -> bool:
    return base_code(lang) in _identifier().labels


def guess(texts: pa.Array, wanted: Sequence[str] = ()) -> Guesses:
    """The `wanted` languages are always among the guesses."""
    heads, codes = _heads(texts), set(map(base_code, wanted))
    same = _VARIETIES | {b: a for own in _ALIKE for a in sorted(own & codes) for b in own - codes}
    shares = stop_word_shares(heads)
    languages, scores, is_clear = [], [], []
    for row, head in enumerate(heads.to_pylist()):
        chances: dict[str, float] = {}
        ranked = _identifier().rank(head) if any(map(str.isalpha, head)) else []
        for place, (code, chance) in enumerate(ranked):
            if (place < _CANDIDATES or code in codes) and code != _NO_LANGUAGE:
                own = same.get(code, code)
                chances[own] = chances.get(own, 1e-30) + chance
        order = sorted(chances, key=lambda code: -chances[code])
        is_clear.append(bool(order) and _is_clear(order[0], chances[order[0]], shares[row]))
        languages.append(order)
        scores.append(np.log([chances[code] for code in order]))
    kinds = pa.list_(pa.string()), pa.list_(pa.float32()), pa.bool_()
    return Guesses(*map(pa.array, (languages, scores, is_clear), kinds))


def decide(guesses: Guesses, wanted: Sequence[str] = ()) -> pa.Array:
    """Each text's code, or null if it has no guess that the collection bears out."""
    coded = guesses.languages.flatten().dictionary_encode()
    codes, names = np.array(coded.indices), coded.dictionary
    texts = np.array(pc.list_parent_indices(guesses.languages))
    firsts = np.flatnonzero(np.diff(texts, prepend=-1))
    is_wanted = np.array(pc.is_in(names, pa.array(list(map(base_code, wanted)), pa.string())))
    counts = is_wanted[codes[firsts]] | np.array(guesses.is_clear)[texts[firsts]]
    if not counts.any() and not wanted:  # Single words are seldom clear, and often mistaken.
        votes = np.bincount(codes[firsts], minlength=1)
        counts = votes[codes[firsts]] >= _MANY_VOTES * votes.max()
    prior = np.bincount(codes[firsts[counts]], minlength=len(names)) + is_wanted
    with np.errstate(divide="ignore"):
        posterior = np.array(guesses.scores.flatten()) + np.log(prior)[codes]
    best = np.lexsort((-posterior, texts))[firsts]
    chosen = np.full(len(guesses.languages), -1)
    chosen[texts[best]] = np.where(np.isfinite(posterior[best]), codes[best], -1)
    return names.take(pa.array(chosen, mask=chosen < 0))


def other_languages(texts: pa.Array, lang: str) -> Counter[str]:
    """How many of the texts are in each other language than the one that they are said to be in."""
    if (code := base_code(lang)) not in (listed := listed_languages()):
        return Counter()
    # Stop words clear most corpora, which saves loading the identifier.
    shares = stop_word_shares(texts)
    own = shares[:, listed.index(code)]
    if np.count_nonzero((own == 0) | (own < shares.max(axis=1))) <= _FEW_DOUBTS * len(texts):
        return Counter()
    return Counter(filter(None, decide(guess(texts, [lang]), [lang]).to_pylist())) - Counter(
        {code: len(texts)}
    )


def stop_word_shares(texts: pa.Array) -> np.ndarray:
    """The share of each text's words that each of the `listed_languages` has as stop words."""
    spellings, tokens, starts, _ = split_words(texts, "und")
    shape = len(starts) - 1, len(spellings)
    counts = csr_array((np.ones(len(tokens), np.float32), tokens, starts), shape)
    is_listed = np.column_stack([pc.is_in(spellings, own) for own in _stop_lists()])
    return np.asarray(counts @ is_listed / np.diff(starts).clip(1)[:, None])


def _is_clear(code: str, chance: float, shares: np.ndarray) -> bool:
    if code not in (listed := listed_languages()):
        return chance > _CLEAR_UNLISTED
    return bool(chance > _CLEAR and shares[listed.index(code)] >= _STOP_WORDS)


def _heads(texts: pa.Array) -> pa.Array:
    """Hashtags are often of another language than their text."""
    heads = pc.utf8_slice_codeunits(strip_markup(unpack(texts.fill_null(""))), 0, CHARACTERS)
    bare = pc.replace_substring_regex(heads, r"#[\pL\pM\pN_]+", " ")
    return pc.if_else(pc.match_substring_regex(bare, r"\pL{3}"), bare, heads)


@cache
def _stop_lists() -> list[pa.Array]:
    return [pa.array(stop_list(lang)) for lang in listed_languages()]


def _identifier() -> Any:
    with _LOADING:
        return _load()


@cache
def _load() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
