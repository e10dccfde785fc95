"""Parquet files. The client reads their footers, and workers read the rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from dtopics.errors import InputError
from dtopics.readers import batch
from dtopics.readers.batch import Loaded, Loader, Origin, Reading
from dtopics.readers.files import open_bytes
from dtopics.readers.layouts import choose_layout, from_table
from dtopics.storage import locate

SUFFIXES = ("parquet", "pq", "parq")

# Parquet cannot seek within a row group, so each task that shares one decodes it from its start.
# Few may share, and a group too large for that is streamed once, through the client.
_MOST_SHARERS = 8
_MOST_SHARED_BATCHES = 32


@contextmanager
def open_parquet(path: str) -> Iterator[pq.ParquetFile]:
    # "x.parquet.gzip" usually names the codec inside the file, not a wrapper around it.
    with open_bytes(path, decompress=False) as file:
        wrapped = file.read(4) != b"PAR1"
    with open_bytes(path, decompress=wrapped) as file:
        try:
            seekable = pa.BufferReader(file.read()) if wrapped else file
            yield pq.ParquetFile(
                seekable, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
        except pa.ArrowException as error:
            raise InputError(f"{path} is not a whole Parquet file: {error}") from None


def read_parquet(path: str, reading: Reading) -> Iterator[Loader]:
    with open_parquet(path) as file:
        long = choose_layout(file.schema_arrow.names, path, reading)
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
        before = reading.rows
        reading.expect(file.metadata.num_rows)
        for run in batch.in_batches(range(len(groups)), lambda i: groups[i].total_byte_size):
            rows = sum(groups[group].num_rows for group in run)
            size = sum(groups[group].total_byte_size for group in run)
            pieces = max(size // batch.BATCH_CHARACTERS, -(-rows // batch.BATCH_ROWS))
            if not rows:
                continue
            streamed = pieces > _MOST_SHARED_BATCHES
            step = -(-rows // (pieces if streamed else min(pieces, _MOST_SHARERS)))
            tables = _tables(file, run, step)
            for start in range(0, rows, step):
                first = reading.rows - before + 1
                numbers = range(first, first + min(step, rows - start))
                origin = reading.claim(path, "row", numbers, long)
                if streamed:
                    yield partial(from_table, next(tables), origin)
                else:
                    yield partial(_load, locate(path), run, step, start // step, origin)


def _load(url: str, groups: list[int], step: int, piece: int, origin: Origin) -> Loaded:
    with open_parquet(url) as file:
        return from_table(next(islice(_tables(file, groups, step), piece, None)), origin)


def _tables(file: pq.ParquetFile, groups: list[int], step: int) -> Iterator[pa.Table]:
    """The groups' rows, `step` at a time, though Arrow may end a batch early."""
    held = file.schema_arrow.empty_table()
    for rows in file.iter_batches(step, groups, use_threads=False):
        held = pa.concat_tables([held, pa.Table.from_batches([rows])])
        if len(held) >= step:
            yield held.slice(0, step)
            held = held.slice(step)
    yield held
