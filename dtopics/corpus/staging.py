"""Batches that are split into words, parked in the draft folder until the vocabulary is known.

Files, rather than futures, let the cluster forget each batch's text at once, and let it rebuild
a lost part without the input.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtopics.corpus import copies, labels
from dtopics.corpus.parts import Part
from dtopics.corpus.sample import scattered
from dtopics.corpus.terms import Terms, look_up, merge_spellings
from dtopics.corpus.vectors.column import split_off_vectors
from dtopics.corpus.vectors.table import Written, write_part
from dtopics.readers.batch import Origin, PairBatch
from dtopics.sampler.documents import Documents, ranges
from dtopics.settings import Preparing
from dtopics.storage import Folder
from dtopics.text.analyzer import TextSettings
from dtopics.text.tokens import is_packed, unpack
from dtopics.text.words import Words, split_words

_WORDS, _PARKED = "staged-words", "staged-parked"


class Staged(NamedTuple):
    """What the client learns of a batch."""

    size: int
    labelled: labels.Labelled
    tokens: Counter[str]  #: by language
    lists: set[str]  #: the languages that it has lists of tokens in
    strings: set[str]  #: and those that it has other text in
    has_text: dict[str, np.ndarray]  #: for each language, which of its pairs do
    vectors: Written | None  #: those of the user's own column


def stage(
    number: int,
    batch: PairBatch,
    folder: Folder,
    how: Preparing,
    embedding_column: str | None,
) -> Staged:
    columns, tokens, lists, strings, has_text = {}, Counter[str](), set(), set(), {}
    vectors, split = None, _split(batch, how)
    copies.stage_sketches(folder, number, batch.texts, split)
    if embedding_column:
        batch, sides = split_off_vectors(batch, embedding_column)
        vectors = write_part(folder, number, sides)
    for lang, texts in batch.texts.items():
        packed, is_filled = is_packed(texts), pc.match_substring_regex(texts, r"\S")
        has_text[lang] = np.array(is_filled.fill_null(False))
        if packed.true_count:
            lists.add(lang)
        if pc.and_not(is_filled, packed).true_count:
            strings.add(lang)
        words = split[lang]
        counts = np.bincount(words.tokens, minlength=len(words.spellings))
        for name, array in {**words._asdict(), "counts": counts}.items():
            columns[f"{name}_{lang}"] = pa.LargeListArray.from_arrays([0, len(array)], array)
        tokens[lang] = len(words.tokens)
    folder.stage(_WORDS, number, pa.table(columns))
    # Texts need no vocabulary, so they are written at once and never wait in memory.
    whole = {lang: unpack(texts).cast(pa.large_string()) for lang, texts in batch.texts.items()}
    folder.write("texts", number, pa.table(whole), plain=True)
    labelled = labels.stage(number, batch, folder, _as_is(batch, how))
    return Staged(batch.size, labelled, tokens, lists, strings, has_text, vectors)


def park(number: int, batch: PairBatch, folder: Folder, how: Preparing) -> Origin:
    """Keep a batch in files until its copies are known."""
    copies.stage_sketches(folder, number, batch.texts, _split(batch, how))
    folder.stage(_PARKED, 2 * number, batch.labels)
    folder.stage(_PARKED, 2 * number + 1, pa.table(batch.texts))
    return batch.origin


def unpark(number: int, origin: Origin, rows: np.ndarray, folder: Folder) -> PairBatch:
    given, texts = (folder.staged(_PARKED, 2 * number + half).take(rows) for half in (0, 1))
    sides = {lang: texts[lang].combine_chunks() for lang in texts.column_names}
    return PairBatch(given, sides, origin.take(rows))


def _as_is(batch: PairBatch, how: Preparing) -> list[str]:
    """The languages whose texts are split into tokens already."""
    return [k for k, own in batch.texts.items() if how.keeps(k) or is_packed(own).true_count]


def _split(batch: PairBatch, how: Preparing) -> dict[str, Words]:
    as_is = _as_is(batch, how)
    return {k: split_words(own, k, pretokenized=k in as_is) for k, own in batch.texts.items()}


def count_spellings(numbers: Sequence[int], folder: Folder, lang: str) -> pa.Table:
    """The summed spelling counts of some batches."""
    columns = (_read(folder, number, lang, ["spellings", "counts"]) for number in numbers)
    return merge_spellings([pa.table(each, ["spelling", "count"]) for each in columns])


def sample(firsts: Sequence[tuple[int, int]], folder: Folder, lang: str, share: float) -> pa.Table:
    """A row for each token of a `share` of the documents, given batches and their first rows."""
    tables = []
    for number, first in firsts:
        words = _words(folder, number, lang)
        rows = np.flatnonzero(scattered(first + np.arange(len(words.starts) - 1)) < share)
        places, starts = ranges(words.starts, rows)
        opens = np.zeros(len(places) + 1, bool)
        opens[starts] = True
        columns = [words.spellings.take(words.tokens[places]), words.gaps[places], opens[:-1]]
        tables.append(pa.table(columns, ["spelling", "gap", "opens"]))
    return pa.concat_tables(tables)


def join_samples(samples: Sequence[pa.Table]) -> Words:
    spellings, gaps, opens = (c.combine_chunks() for c in pa.concat_tables(samples).columns)
    distinct, starts = spellings.dictionary_encode(), np.append(np.flatnonzero(opens), len(opens))
    return Words(distinct.dictionary, distinct.indices.to_numpy(), starts, gaps.to_numpy())


def term_ids(
    numbers: Sequence[int], folder: Folder, lang: str, terms: Terms
) -> dict[int, NDArray[np.int32]]:
    """For each of some batches, the term id of each of its spellings."""
    spellings = [_read(folder, number, lang, ["spellings"])[0] for number in numbers]
    return dict(zip(numbers, look_up(spellings, terms), strict=True))


def load_part(
    number: int,
    ids: Mapping[str, dict[int, NDArray[np.int32]]],
    pairs: pa.Table,
    folder: Folder,
    text: TextSettings,
) -> Part:
    sides = {}
    for lang, by_batch in ids.items():
        words = _words(folder, number, lang).abbreviated(text.abbreviations.get(lang, ()))
        words = words.without(text.stop_phrases.get(lang, ()))
        term_ids = np.append(by_batch[number], np.int32(-1))  # for the spelling that this adds
        sides[lang] = Documents(words.tokens, words.starts, words.sentences).remap(term_ids)
    return Part(pairs, sides)


def _words(folder: Folder, number: int, lang: str) -> Words:
    spellings, *arrays = _read(folder, number, lang, Words._fields)
    return Words(spellings, *(array.to_numpy() for array in arrays))


def _read(folder: Folder, number: int, lang: str, names: Sequence[str]) -> list[pa.Array]:
    table = folder.staged(_WORDS, number, [f"{name}_{lang}" for name in names])
    return [table[f"{name}_{lang}"][0].values for name in names]
