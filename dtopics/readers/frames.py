"""Tables in memory: pandas, Dask, Arrow, polars, Hugging Face datasets, and lists and dicts."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
from distributed import Client

from dtopics.errors import InputError
from dtopics.readers import batch, layouts
from dtopics.readers.batch import Loaded, Loader, Origin, Reading
from dtopics.readers.cells import Column, plain

_FRAME, _TABLE = "The DataFrame", "The table"
_DATASET_ROWS = 1000


def read_in_memory(source: Any, reading: Reading, client: Client) -> Iterator[Any]:
    """Loaders, or for a Dask frame delayed batches. No library is imported to tell its tables."""
    if isinstance(source, Mapping):
        source = _of_columns(source)
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):  # a lazy polars frame
        source = source.collect()
    if hasattr(source, "columns") and hasattr(source, "iloc"):
        return _read_frame(source, reading, client)
    if hasattr(source, "with_format"):
        tables = source.with_format("arrow").iter(_DATASET_ROWS)
        return _read_arrow(source, (rows for t in tables for rows in t.to_batches()), reading)
    if hasattr(source, "__arrow_c_stream__"):
        return _read_arrow(source, pa.RecordBatchReader.from_stream(source), reading)
    if isinstance(source, Iterable) and not isinstance(source, bytes):
        return _read_records(source, reading)
    raise _unknown(source)


def _unknown(source: Any) -> InputError:
    return InputError(
        "Texts come from a path, a list of paths, a DataFrame, an Arrow table, a dataset or a "
        f"list of dicts, not {source!r:.60}."
    )


def _of_columns(columns: Mapping[str, Any]) -> pd.DataFrame:
    if hasattr(columns, "with_format"):
        raise InputError(f"Choose one split of the dataset: {', '.join(columns)}.")
    if not all(map(pd.api.types.is_list_like, columns.values())):
        raise _unknown(columns)
    lists = {name: pd.Series(list(column), dtype=object) for name, column in columns.items()}
    if len(set(map(len, lists.values()))) > 1:
        raise InputError("The lists of a dict are its columns, so they must be equally long.")
    return pd.DataFrame(lists)


def _read_records(rows: Iterable[Any], reading: Reading) -> Iterator[Loader]:
    def checked(row: Any) -> Mapping[str, Any]:
        if not isinstance(row, Mapping):
            raise _unknown([row])
        return row

    def seen(row: Mapping[str, Any]) -> Mapping[str, Any]:
        keys.see([row])
        return row

    with suppress(TypeError):
        reading.expect(len(rows))  # type: ignore[arg-type]
    rest = map(checked, rows)
    if top := list(islice(rest, layouts.ROWS_TO_JUDGE)):
        keys = layouts.RowKeys(top, "The list", reading)
        records = enumerate(map(seen, chain(top, rest)))
        yield from layouts.record_loaders(records, "The list", reading, keys.long, "item")
        keys.check()


def _read_arrow(
    source: Any, batches: Iterable[pa.RecordBatch], reading: Reading
) -> Iterator[Loader]:
    with suppress(TypeError):
        reading.expect(len(source))
    long = None
    for run in batch.in_batches(chain.from_iterable(map(_slices, batches)), _weight):
        if not reading.rows:
            long = layouts.choose_layout(run[0].column_names, _TABLE, reading)
        # A copy, because a pickled slice would carry the whole table.
        rows = pa.Table.from_batches([_compact(each) for each in run])
        origin = reading.claim(_TABLE, "row", range(reading.rows, reading.rows + len(rows)), long)
        yield partial(layouts.from_table, rows, origin)


def _weight(rows: pa.RecordBatch) -> int:
    return int(max(rows.nbytes, len(rows) * batch.BATCH_CHARACTERS // batch.BATCH_ROWS))


def _slices(rows: pa.RecordBatch) -> list[pa.RecordBatch]:
    rows = pa.record_batch(list(map(plain, rows.columns)), rows.column_names)
    step = max(1, len(rows) * batch.BATCH_CHARACTERS // max(_weight(rows), 1))
    return [rows.slice(start, step) for start in range(0, len(rows), step)]


def _compact(rows: pa.RecordBatch) -> pa.RecordBatch:
    return pa.concat_batches([rows])


def _read_frame(frame: Any, reading: Reading, client: Client) -> Iterator[Any]:
    """Workers compute a Dask frame once more, to size its batches."""
    index = [frame.index.name] if frame.index.name is not None else []
    names = [*frame.columns, *filter(None, getattr(frame.index, "names", index))]
    long = layouts.choose_layout(names, _FRAME, reading)
    if lazy := dask.is_dask_collection(frame):
        partitions = frame.to_delayed()
        all_cuts = dask.compute(*map(dask.delayed(_cuts), partitions), scheduler=client)
    else:
        partitions, all_cuts = [frame], [_cuts(frame)]
    reading.expect(sum(cuts[-1] for cuts in all_cuts))
    for partition, cuts in zip(partitions, all_cuts, strict=True):
        for start, stop in pairwise(cuts):
            numbers = range(reading.rows, reading.rows + stop - start)
            load = partial(_load, reading.claim(_FRAME, "row", numbers, long))
            # Unlike a slice, `take` leaves the other rows' buffers behind.
            rows = partition.take(np.arange(start, stop))
            yield dask.delayed(load)(rows) if lazy else partial(load, rows)


def _cuts(frame: pd.DataFrame) -> list[int]:
    """The row offsets of a frame's batches."""
    sizes = np.zeros(len(frame), np.int64)
    for _, column in frame.items():
        if column.dtype.kind in "OU":
            sizes += np.fromiter(map(batch.cell_size, column), np.int64)
    return [0, *np.cumsum([len(run) for run in batch.in_batches(sizes, int)], dtype=int).tolist()]


def _load(origin: Origin, rows: pd.DataFrame) -> Loaded:
    if named := [name for name in rows.index.names if name is not None and name not in rows]:
        rows = rows.reset_index(named)
    return layouts.from_columns([(str(name), _column(own)) for name, own in rows.items()], origin)


def _column(values: pd.Series) -> Column:
    if values.dtype != object:
        # Arrow has no type for some, such as sparse columns and categories of mixed types.
        with suppress(pa.ArrowException):
            return pa.array(values, from_pandas=True)
    return [None if gone else value for value, gone in zip(values, values.isna(), strict=True)]
