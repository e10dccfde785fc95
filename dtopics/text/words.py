"""Splitting texts into sentences of spellings.

A whole batch is split at once by array operations, which release the GIL, and anything that needs
Python is done once per distinct word. A text's result never depends on the rest of its batch.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.text import characters, gaps, joining, rewriting, variants
from dtopics.text.acronyms import with_capitals
from dtopics.text.languages import Language
from dtopics.text.markup import SUSPECT, strip_markup
from dtopics.text.sentences import Scan, by_line, by_sentence, slices
from dtopics.text.spelling import as_listed, normalise
from dtopics.text.tokens import unpack, without_start
from dtopics.text.unspaced import LETTER, space_out

#: Valid text or None, which the readers see to.
Texts: TypeAlias = Sequence[str | None] | pa.Array | pa.ChunkedArray


class Words(NamedTuple):
    """A batch of texts as tokens."""

    spellings: pa.Array  #: distinct strings
    tokens: NDArray[np.int32]  #: indices into `spellings`, in text order
    starts: NDArray[np.int64]  #: token offsets of the texts
    gaps: gaps.Gaps  #: what follows each token

    @property
    def sentences(self) -> NDArray[np.int64]:
        """The token offsets of the sentences, none of them empty."""
        return np.append(0, np.flatnonzero(self.gaps >= gaps.DOUBTFUL_STOP) + 1)

    def abbreviated(self, abbreviations: Sequence[str]) -> "Words":
        """With no sentence ended by the full stop of one of these spellings alone."""
        if not abbreviations:
            return self
        is_short = _mask(pc.is_in(self.spellings, pa.array(abbreviations)))
        stops, joined = np.flatnonzero(self.gaps == gaps.DOUBTFUL_STOP), self.gaps.copy()
        joined[stops[is_short[self.tokens[stops]]]] = gaps.INNER_STOP
        return self._replace(gaps=joined)

    def without(self, phrases: Sequence[str]) -> "Words":
        """With a spelling that is no word for each token of these phrases, such as "e mail"."""
        if not phrases or not len(self.tokens):
            return self
        ids = {spelling: row for row, spelling in enumerate(self.spellings.to_pylist())}
        known = [[ids[w] for w in own] for own in map(str.split, phrases) if ids.keys() >= {*own}]
        opening = np.flatnonzero(np.isin(self.tokens, [own[0] for own in known]))
        tokens, firsts = self.tokens.copy(), self.tokens[opening]
        for first, *others in known:
            ends = opening[firsts == first]
            for word in others:
                ends = ends[self.gaps[ends] < len(gaps.JOINTS)] + 1
                ends = ends[self.tokens[ends] == word]
            tokens[ends[:, None] - np.arange(len(others) + 1)] = len(ids)
        spellings = pa.concat_arrays([self.spellings, pa.array(["…"], self.spellings.type)])
        return self._replace(spellings=spellings, tokens=tokens)


def split_words(
    texts: Texts, lang: str, *, pretokenized: bool = False, exceptions: Collection[str] = ()
) -> Words:
    """Split texts into words. Numbers and stop words stay, and nothing is stemmed.

    A word that is among the `exceptions`, but for its capitals, is neither cut nor respelled.
    """
    language = Language.of(lang)
    column = pa.array(texts, pa.large_string()) if isinstance(texts, Sequence) else texts
    column = column.cast(pa.large_string()).fill_null("")
    strings = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    strings = without_start(strings) if pretokenized else _cleaned(strings, language, exceptions)
    scan = _scan(strings, language, pretokenized)
    starts = np.searchsorted(scan.begins, scan.text_starts)
    if pretokenized or not len(scan.tokens):
        return Words(unpack(scan.written), scan.tokens, starts, by_line(scan))
    spellings = _spellings(scan.written, language, exceptions)
    after = by_sentence(scan, spellings, language)
    spellings, tokens = with_capitals(scan, spellings, after, language)
    merged = spellings.dictionary_encode()
    return Words(merged.dictionary, merged.indices.to_numpy().take(tokens), starts, after)


def _spellings(written: pa.Array, language: Language, exceptions: Collection[str]) -> pa.Array:
    spellings, clitics = normalise(written, language), variants.clitics(language)
    spellings = rewriting.where(spellings, "'", lambda found: rewriting.replace(found, clitics))
    if not exceptions:
        return spellings
    listed = [as_listed(word, language, exceptions) for word in written.to_pylist()]
    return pc.coalesce(pa.array(listed, spellings.type), spellings)


def _scan(strings: pa.Array, language: Language, pretokenized: bool) -> Scan:
    text, text_starts = _join(strings)
    kinds = characters.byte_kinds(text, pretokenized)
    marks = np.flatnonzero(kinds > characters.WORD)
    edges = _word_edges(text, kinds, marks, language)
    written, tokens = _distinct(text, edges)
    begins = np.ascontiguousarray(edges[::2])
    return Scan(text, text_starts, kinds, marks, begins, edges[1::2], tokens, written)


def _cleaned(strings: pa.Array, language: Language, exceptions: Collection[str]) -> pa.Array:
    """Texts in which only spaces and punctuation part the words. Most cost one scan."""
    repairs = variants.repairs(language)

    def clean(texts: pa.Array) -> pa.Array:
        repaired = rewriting.rewrite(strip_markup(texts), repairs)
        return space_out(joining.hold_together(repaired), language, exceptions)

    suspects = [SUSPECT, joining.SUSPECT, LETTER, rewriting.any_of(repairs)]
    return rewriting.where(strings, "|".join(suspects), clean)


def _join(strings: pa.Array) -> tuple[bytes, NDArray[np.int64]]:
    """The texts with a line break before and after each, and their byte offsets."""
    offsets = np.zeros(len(strings) + 1, np.int64)
    np.cumsum(pc.binary_length(strings).to_numpy() + 1, out=offsets[1:])
    return b"\n".join([b"", *strings.cast(pa.large_binary()).to_pylist(), b""]), offsets + 1


def _word_edges(
    text: bytes, kinds: NDArray[np.uint8], marks: NDArray[np.int64], language: Language
) -> NDArray[np.int64]:
    """The byte offsets at which words begin and end, by turns."""
    in_word = kinds == characters.WORD
    edges = np.flatnonzero(in_word[1:] != in_word[:-1])
    edges += 1
    # One apostrophe between two words makes them one, unless the first is an elision.
    quotes = marks[kinds[marks] == characters.APOSTROPHE]
    quotes = quotes[in_word[quotes - 1]]
    widths = characters.widths(np.frombuffer(text, np.uint8)[quotes])
    ends = np.searchsorted(edges, quotes[in_word[quotes + widths]])
    if len(ends) and (elisions := language.elisions):
        before = pc.utf8_lower(slices(text, edges).take(ends - 1))
        ends = ends[~_mask(pc.is_in(before, pa.array(elisions, before.type)))]
    kept = np.ones(len(edges), bool)
    kept[ends] = kept[ends + 1] = False
    return edges[kept] if len(ends) else edges


def _distinct(text: bytes, edges: NDArray[np.int64]) -> tuple[pa.Array, NDArray[np.int32]]:
    if not len(edges):
        return pa.array([], pa.string()), np.zeros(0, np.int32)
    # Marking the gaps between words as null lets Arrow hash the words where they lie.
    every_other = pa.py_buffer(b"\x55" * (len(edges) // 8 + 1))
    encoded = slices(text, edges, every_other).dictionary_encode()
    indices = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(encoded))
    return encoded.dictionary.cast(pa.string()), indices[::2].copy()


def _mask(flags: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(flags.to_numpy(zero_copy_only=False))
