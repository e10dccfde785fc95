"""Where sentences end, in a batch of texts that is split into words already."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.text import characters, gaps
from dtopics.text.languages import Language
from dtopics.text.spelling import initials

# Only those that a capital or a number usually follows: a small letter never starts a sentence.
_COMMON_ABBREVIATIONS = "dr prof st mr mrs ms jr sr vs ca cf pp vol fig op lt gen col mt"
_ABBREVIATIONS = {
    "en": "rev sgt capt gov sen rep hon ft approx jan feb aug sept oct nov dec",
    "es": "sra srta dra ud uds ee gral sta sto av núm pág aprox",
    "fr": "mm mme mlle mgr ste av apr env chap",
    "de": "bzw nr hl sog vgl ggf evtl inkl mio mrd chr bzgl geb gest lat engl griech",
    "it": "sig dott avv ing on sen pag",
    "pt": "sra dra av sta sto pág aprox",
}

# Languages that write "3." for "third".
_DOTTED_ORDINALS = "cs da de et fi hr hu is lv no pl sk sl sr tr"

#: The characters in a line that was cut to fit a page or a screen.
WRAPPED_LINE = (40, 140)


class Scan(NamedTuple):
    """Texts joined by line breaks, and the words found in them. Offsets count bytes."""

    text: bytes
    text_starts: NDArray[np.int64]
    kinds: NDArray[np.uint8]  #: of each byte, as in `characters`
    marks: NDArray[np.int64]  #: the bytes of punctuation and line breaks
    begins: NDArray[np.int64]  #: of each token
    ends: NDArray[np.int64]
    tokens: NDArray[np.int32]  #: indices into `written`
    written: pa.Array  #: the distinct words, as the text has them


def slices(text: bytes, edges: NDArray[np.int64], valid: pa.Buffer | None = None) -> pa.Array:
    """The text from each edge to the next, without a copy."""
    buffers = [valid, pa.py_buffer(edges), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_string(), len(edges) - 1, buffers)


def abbreviations(language: Language) -> list[str]:
    """Spellings after which a full stop does not end the sentence."""
    code = language.code
    ordinals = map(str, range(1, 100)) if code in _DOTTED_ORDINALS.split() else ()
    return [*_COMMON_ABBREVIATIONS.split(), *_ABBREVIATIONS.get(code, "").split(), *ordinals]


def by_line(scan: Scan) -> gaps.Gaps:
    """The gap after each token, where a sentence is a line."""
    found = np.full(len(scan.tokens), gaps.SPACE, np.uint8)
    after = np.searchsorted(scan.begins, scan.marks[scan.kinds[scan.marks] == characters.BREAK])
    found[after[after > 0] - 1] = gaps.END
    return found


def by_sentence(scan: Scan, spellings: pa.Array, language: Language) -> gaps.Gaps:
    """The gap after each token. `spellings` has that of each written word."""
    kinds, begins, tokens = scan.kinds, scan.begins, scan.tokens
    first_letters = pc.utf8_slice_codeunits(scan.written, 0, 1)
    small = pc.utf8_is_lower(first_letters).to_numpy(False)
    # A text that starts with a small letter has had its capitals removed, so they tell nothing.
    cased = ~small[tokens.take(np.searchsorted(begins, scan.text_starts), mode="clip")]
    marks = scan.marks[kinds[scan.marks] >= characters.FULL_STOP]
    no_capital = pc.and_not(pc.utf8_is_alpha(first_letters), pc.utf8_is_upper(first_letters))
    marks = marks[~_wraps(scan, marks, no_capital.to_numpy(False), cased)]
    after = np.searchsorted(begins, marks)
    marks, after = marks[after > 0], after[after > 0]
    is_dot = (kinds[marks] == characters.FULL_STOP) & (scan.ends[after - 1] == marks)
    ends = kinds[marks] == characters.BREAK
    # A stop needs a word on each side to matter, and each text ends in a break of its own.
    open_ = np.flatnonzero(~ends & (after < len(tokens)))
    mark, word = marks[open_], after[open_]
    listed = pc.is_in(spellings, pa.array(abbreviations(language))).to_numpy(False)
    ends[open_] = ~(
        (begins[word] == mark + 1)
        | (kinds[mark + 1] == characters.PAUSE)
        | (small[tokens[word]] & cased[np.searchsorted(scan.text_starts, mark, "right") - 1])
        | (is_dot[open_] & (listed | initials(spellings))[tokens[word - 1]])
    )
    found = gaps.within_sentences(scan.text, begins, scan.ends)
    surely = after[ends & ~is_dot] - 1
    sure_kinds = np.where(found[surely] == gaps.INNER_STOP, gaps.FINAL_STOP, gaps.END)
    found[after[ends & is_dot] - 1] = gaps.DOUBTFUL_STOP
    found[surely] = sure_kinds
    return found


def _wraps(
    scan: Scan, marks: NDArray[np.int64], no_capital: NDArray[np.bool_], cased: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Which marks are line breaks within a paragraph of a hard-wrapped text.

    That is a text with sentence marks in which a third of the lines plainly run on: they are of a
    page's width, and end without such a mark, before a letter that is no capital.
    """
    data, n_texts = np.frombuffer(scan.text, np.uint8), len(scan.text_starts)
    after = np.searchsorted(scan.begins, marks)
    texts = np.searchsorted(scan.text_starts, marks, "right") - 1
    is_feed = data[marks] == ord("\n")
    is_break = is_feed | (data[marks] == ord("\r"))
    feeds, word, text = marks[is_feed], after[is_feed], texts[is_feed]
    # Neither a blank line, nor the break that follows each text.
    single = (np.diff(word, prepend=0) > 0) & (np.diff(word, append=len(scan.tokens)) > 0)
    single = np.flatnonzero(single & (feeds + 1 != scan.text_starts[text + 1]))
    lines = np.bincount(text[single], minlength=n_texts)
    single = single[feeds[single] - feeds[single - 1] <= 4 * WRAPPED_LINE[1]]
    widths = pc.utf8_length(slices(scan.text, feeds).take(single - 1)).to_numpy()
    word, text = word[single], text[single]
    full = (widths >= WRAPPED_LINE[0]) & (widths <= WRAPPED_LINE[1])
    runs_on = full & no_capital[scan.tokens[word]] & ~np.isin(word, after[~is_break])
    wrapped = 3 * np.bincount(text[runs_on], minlength=n_texts) >= lines
    wrapped &= cased & (np.bincount(texts[~is_break], minlength=n_texts) > 0)
    return is_break & np.isin(after, word[full & wrapped[text]])
