"""Finding a language's abbreviations and function words in a sample of its text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.text import gaps
from dtopics.text.words import Words

#: Punkt sees at most this many of each word's tokens. Its score grows with a word's dotted tokens
#: and vanishes with a few bare ones, so on a large sample it would be wrong both ways.
_PUNKT_TOKENS, _PUNKT_LEAST = 20, 0.3
# An abbreviation plainly ends sentences at under this share of the usual rate, and by a margin
# that chance would give less often than this.
_MOST_ENDINGS, _CHANCE = 1 / 3, 0.01

# A function word has at least this share of the tokens, this many times those of the average word,
# and this share of the documents that it would be in if its tokens fell at random.
_LEAST_SHARE, _LEAST_LEAD, _LEAST_SPREAD = 0.001, 10, 0.75
# Every frequent word is in a long document, so those count as passages of this many tokens.
_PASSAGE, _FEWEST_DOCUMENTS = 1000, 30


def find_abbreviations(sample: Words, is_stop_word: NDArray[np.bool_]) -> tuple[str, ...]:
    """The spellings whose full stop does not end a sentence, even before a capital or a number.

    Punkt alone also takes words that close sentences, such as Korean verbs, and abbreviations that
    often do, such as "etc". So it is asked only about words that seldom end one plainly, which is
    before a line break or a stop word.
    """

    def tally(tokens: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.bincount(tokens, minlength=len(sample.spellings))

    stops = np.flatnonzero((sample.gaps >= gaps.INNER_STOP) & (sample.gaps <= gaps.FINAL_STOP))
    words, kinds = sample.tokens[stops], sample.gaps[stops]
    ends = kinds != gaps.INNER_STOP
    before_stop_word = is_stop_word[sample.tokens.take(stops + 1, mode="clip")]
    count, dotted, ending = tally(sample.tokens), tally(words), tally(words[ends])
    plain = tally(words[(kinds == gaps.FINAL_STOP) | (ends & before_stop_word)])
    usual = min(plain.sum() / max(ending.sum(), 1), 0.9)
    rows = np.flatnonzero((2 * dotted > count) & (plain < _MOST_ENDINGS * usual * ending))
    # Chernoff's bound on the chance of so few plain endings.
    share = np.maximum(plain[rows] / ending[rows], 1e-9)
    divergence = share * np.log(share / usual) + (1 - share) * np.log((1 - share) / (1 - usual))
    rows = rows[ending[rows] * divergence > -np.log(_CHANCE)]
    rows = rows[
        np.array(pc.utf8_is_alpha(pc.utf8_slice_codeunits(sample.spellings.take(rows), 0, 1)))
    ]
    seen = count[rows].clip(max=_PUNKT_TOKENS)
    with_stop, words = np.round(seen * dotted[rows] / count[rows]), sample.spellings.take(rows)
    stop_rate = len(stops) / max(len(sample.tokens), 1)
    scores = _punkt_scores(with_stop, seen - with_stop, np.array(pc.utf8_length(words)), stop_rate)
    return tuple(sorted(words.filter(scores >= _PUNKT_LEAST).to_pylist()))


def find_function_words(sample: Words) -> tuple[str, ...]:
    """The spellings that are frequent, short and evenly spread, from most to least frequent."""
    lengths = np.diff(np.union1d(sample.starts, np.arange(0, len(sample.tokens), _PASSAGE)))
    if len(lengths) < _FEWEST_DOCUMENTS:
        return ()
    counts = np.bincount(sample.tokens, minlength=len(sample.spellings))
    letters = pc.utf8_length(sample.spellings).to_numpy()
    is_word = pc.match_substring_regex(sample.spellings, r"^\pL").to_numpy(False)
    frequent = counts >= max(_LEAST_SHARE * counts.sum(), _LEAST_LEAD * counts.mean())
    rows = np.flatnonzero(frequent & is_word & (letters <= np.average(letters, weights=counts)))
    documents = np.repeat(np.arange(len(lengths)), lengths.astype(np.int64))
    spread = [
        len(np.unique(documents[sample.tokens == row]))
        / -np.expm1(-lengths * counts[row] / counts.sum()).sum()
        for row in rows
    ]
    rows = rows[np.greater_equal(spread, _LEAST_SPREAD)]
    found = pa.table({"word": sample.spellings.take(rows), "count": counts[rows]})
    return tuple(found.sort_by([("count", "descending"), ("word", "ascending")])[0].to_pylist())


def _punkt_scores(
    dotted: np.ndarray, bare: np.ndarray, letters: np.ndarray, stop_rate: float
) -> np.ndarray:
    """Kiss and Strunk's (2006): how much likelier the counts are if a full stop nearly always
    follows than at its usual rate, with a penalty for each letter and each bare token."""
    rate = np.clip(stop_rate, 1e-8, 1 - 1e-8)
    likelihood = 2 * (dotted * np.log(0.99 / rate) + bare * np.log(0.01 / (1 - rate)))
    return np.asarray(likelihood * np.exp(-letters) * letters**-bare)
