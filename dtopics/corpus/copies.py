"""Finding the rows that repeat an earlier one, exactly or nearly.

A *sketch* is a MinHash of a row's couples of neighbouring words: one hash deals them into bins, and
each bin keeps its least. The share of the used bins on which two sketches agree estimates the share
of couples that the rows have in common. Only rows that agree on a whole band of bins are compared.
"""

import hashlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtopics.sampler.documents import owners
from dtopics.storage import Folder
from dtopics.text.words import Words

#: Near copies have this share of their couples of words in common.
LIKENESS = 0.75
#: Shorter texts are often alike by chance, so they must be the same.
FEWEST_WORDS = 6

_SKETCHES = "staged-sketches"
_BINS = 32  # a band is four, which make one 64-bit number
_EMPTY = 2**32 - 1
_ODD = np.uint64(0x9E3779B97F4A7C15)
_ROWS_AT_ONCE = 2**18


class Copies(NamedTuple):
    """Which rows repeat an earlier one. No row is both."""

    exact: np.ndarray
    near: np.ndarray

    def counts(self) -> dict[str, int]:
        return {name: int(rows.sum()) for name, rows in self._asdict().items()}


def stage_sketches(
    folder: Folder, number: int, texts: Mapping[str, pa.Array], words: Mapping[str, Words]
) -> None:
    """A pair is a copy only with all its sides."""
    sides = zip(
        *(own.fill_null("").cast("large_binary").to_pylist() for own in texts.values()), strict=True
    )
    digests = [_digest([text.strip() for text in row]) for row in sides]
    least = np.full(len(digests) * _BINS, _EMPTY, np.uint32)
    for side, (spellings, tokens, starts, _) in enumerate(words.values()):
        hashes = _hashes(spellings, side)
        couples = hashes[tokens]
        couples[:-1] += (hashes * hashes)[tokens[1:]]
        lasts = starts[1:][np.diff(starts) > 0] - 1
        couples[lasts] = hashes[tokens[lasts]]
        couples *= np.uint32(_ODD & np.uint64(_EMPTY))
        bins = owners(starts, np.int32) * _BINS + (couples >> 27).astype(np.int32)
        np.minimum.at(least, bins, couples)
    # Two bytes tell two couples apart well enough. An empty bin is 0.
    sketches = np.where(least == _EMPTY, 0, least % 65_521 + 1).astype(np.uint16)
    is_long = sum(np.diff(own.starts) for own in words.values()) >= FEWEST_WORDS
    sketches[~np.repeat(is_long, _BINS)] = 0
    columns = [pa.array(digests, pa.uint64()), pa.FixedSizeListArray.from_arrays(sketches, _BINS)]
    folder.stage(_SKETCHES, number, pa.table(columns, ["digest", "sketch"]))


def find_copies(folder: Folder, n_batches: int) -> Copies:
    table = pa.concat_tables(folder.staged(_SKETCHES, number) for number in range(n_batches))
    digests = table["digest"].to_numpy()
    sketches = table["sketch"].combine_chunks().values.to_numpy().reshape(-1, _BINS)
    exact = digests > 0
    exact[np.unique(digests, return_index=True)[1]] = False
    near = np.zeros(len(exact), bool)
    for band in sketches.view(np.uint64).T:
        near[_alike(sketches, band, ~exact)] = True
    return Copies(exact, near)


def _alike(sketches: np.ndarray, band: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Rows that are like the first or the latest of the earlier ones that share their band."""
    rows = np.flatnonzero(counted & (band > 0))
    rows = rows[np.argsort(band[rows], kind="stable")]
    places = np.flatnonzero(np.diff(band[rows]) == 0) + 1
    firsts = band[rows].searchsorted(band[rows[places]])
    tried = rows[np.hstack([[places, firsts], [places, places - 1]])]
    found = []
    for some in np.array_split(tried, tried.shape[1] // _ROWS_AT_ONCE + 1, axis=1):
        one, other = sketches[some]
        is_used = (one > 0) | (other > 0)
        found.append(some[0, (is_used & (one == other)).sum(1) >= LIKENESS * is_used.sum(1)])
    return np.concatenate(found)


def _digest(texts: list[bytes]) -> int:
    """0 for a row with no text, which is no copy of another such row."""
    return int.from_bytes(hashlib.sha256(b"\0".join(texts)).digest()[:8]) * any(texts)


def _hashes(spellings: pa.Array, side: int) -> np.ndarray:
    """32 bits for each spelling, which are the same in every batch."""
    strings = spellings.cast(pa.large_string())
    starts = np.frombuffer(strings.buffers()[1], np.int64, len(strings) + 1)
    data = np.frombuffer(strings.buffers()[2] or b"", np.uint8, starts[-1])
    places = np.arange(len(data)) - np.repeat(starts[:-1], np.diff(starts))
    powers = np.cumprod(np.full(128, _ODD))
    sums = np.append(np.uint64(0), np.cumsum(powers[places & 127] * data))
    hashes = np.diff(sums[starts]) + np.uint64(side)
    return ((hashes ^ hashes >> np.uint64(29)) * _ODD >> np.uint64(32)).astype(np.uint32)
