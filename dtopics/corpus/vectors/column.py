"""A user's own vectors, in a column of the input: as lists of numbers, or as text."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.corpus.vectors.table import DocumentVectors
from dtopics.errors import InputError
from dtopics.readers import cells
from dtopics.readers.batch import PairBatch
from dtopics.settings import MAX_DIM

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# What JSON, Python, NumPy, R and PostgreSQL write around and between the numbers.
_PUNCTUATION = r"numeric\(0\)|(np\.float\d+|array|tensor|\bc)\(|dtype=\w+|[][(){},;|]"
# With no point, and with something else between the numbers, a comma is a decimal one.
_DECIMAL_COMMAS = r"^[^.]*\d(,?[\s;|]+[-+]?\d+,\d|,\d+([eE][-+]?\d+)?[\s;|]+[-+\d])[^.]*$"


def split_off_vectors(batch: PairBatch, name: str) -> tuple[PairBatch, dict[str, DocumentVectors]]:
    """The batch without the column, and each language's vectors.

    As with all metadata, ``name_en`` is that of a pair's English side, and ``name`` that of both.
    """
    spelt = {cells.column_key(each): each for each in batch.labels.column_names[2:]}
    found, taken = {}, set()
    for lang, texts in batch.texts.items():
        keys = map(cells.column_key, (f"{name}_{lang}", name))
        if column := next((spelt[key] for key in keys if key in spelt), None):
            own = _vectors(batch.labels[column], lambda i: f"{name!r} of {batch.ids[i].as_py()!r}")
            found[lang] = own.among(np.flatnonzero(pc.binary_length(texts).fill_null(0)))
            taken.add(column)
    return batch._replace(labels=batch.labels.drop_columns(list(taken))), found


def _vectors(column: pa.ChunkedArray, place: Callable[[int], str]) -> DocumentVectors:
    lists = cells.plain(column)
    assert isinstance(lists, pa.Array)
    if lists.null_count == len(lists):
        return DocumentVectors.joined([])
    if not pa.types.is_nested(lists.type):
        text = cells.without_missing(lists.cast(pa.large_string()))
        pointed = pc.replace_substring_regex(text, r"(\d),(\d)", r"\1.\2")
        text = pc.if_else(pc.match_substring_regex(text, _DECIMAL_COMMAS), pointed, text)
        text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, _PUNCTUATION, " "))
        lists = pc.utf8_split_whitespace(pc.if_else(pc.equal(text, ""), None, text))
    if not hasattr(lists.type, "value_type") or pa.types.is_nested(lists.type.value_type):
        raise InputError(f"The {place(0)} is {lists.type}. It must be a flat list of numbers.")
    sizes = np.array(pc.list_value_length(lists).fill_null(0))
    if not len(rows := np.flatnonzero(sizes)):
        return DocumentVectors.joined([])
    written = values = lists.flatten()
    if not pa.types.is_primitive(values.type):
        text = values.cast(pa.large_string())
        values = pc.if_else(pc.match_substring_regex(text, _NUMBER), text, None)
    numbers = values.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if len(wrong := np.flatnonzero(~np.isfinite(numbers))):
        cell, row = written[wrong[0]].as_py(), int(sizes.cumsum().searchsorted(wrong[0], "right"))
        advice = "It must be a list of numbers, or be empty."
        if cell == "...":
            advice = "It was shortened when it was saved. Save it as a list, or as Parquet."
        raise InputError(f"The {place(row)} holds {str(cell)[:30]!r}. {advice}")
    size = sizes[rows[0]]
    if len(odd := rows[sizes[rows] != size]):
        raise InputError(
            f"The {place(odd[0])} has {sizes[odd[0]]:,} numbers, and the {place(rows[0])} has "
            f"{size:,}. Give vectors that all come from one encoder."
        )
    if not 2 <= size <= MAX_DIM:
        raise InputError(
            f"The {place(rows[0])} has a length of {size}. A cell must hold a whole vector, as a "
            f"list of 2 to {MAX_DIM:,} numbers."
        )
    return DocumentVectors.of(rows, numbers.reshape(len(rows), size))
