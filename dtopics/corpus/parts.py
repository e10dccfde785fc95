"""A part of a corpus in memory, and its columns on disk: one list per document."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtopics.sampler.documents import Documents, offsets


class Part(NamedTuple):
    """A run of pairs."""

    pairs: pa.Table  #: id, title, opening_<lang>, metadata
    sides: dict[str, Documents]  #: by sentence


def word_lists(documents: Documents) -> pa.Array:
    return pa.LargeListArray.from_arrays(documents.starts, documents.words)


def segment_lists(documents: Documents) -> pa.Array:
    """The lengths of each document's segments."""
    first_segments = np.searchsorted(documents.segments, documents.starts)
    lengths = np.diff(documents.segments).astype(np.int32)
    return pa.LargeListArray.from_arrays(first_segments, lengths)


def from_lists(words: pa.ChunkedArray, segments: pa.ChunkedArray | None) -> Documents:
    """Documents from their columns. With no segments, each token is one."""
    tokens, starts = _flatten(words)
    if segments is None:
        return Documents(tokens, starts, np.arange(len(tokens) + 1, dtype=np.int64))
    return Documents(tokens, starts, offsets(_flatten(segments)[0]))


def _flatten(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    lists = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    starts = lists.offsets.to_numpy().astype(np.int64)
    # A copy, because Numba compiles again for the read-only arrays that Arrow lends.
    return lists.flatten().fill_null(-1).to_numpy().astype(np.int32), starts - starts[0]
