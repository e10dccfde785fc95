"""Cutting a table of texts into batches: CSV, a workbook, JSON, Parquet, or a table in memory.

The client finds the layout and the cuts. It yields a *loader* for each batch, which a worker calls.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from functools import partial
from itertools import chain, islice, pairwise
from typing import Any

import dask
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from distributed import Client

from dtopics.readers import batch, cells, frames, layouts
from dtopics.readers.batch import Loaded, Loader, Origin, Reading, in_batches
from dtopics.readers.cells import column_key
from dtopics.readers.delimited import read_delimited
from dtopics.readers.files import extension, read_lines
from dtopics.readers.grids import (
    EMPTY_ROWS,
    EXTRA_HEADERS,
    ROWS_UNDER_HEADER,
    Grid,
    count_extra_headers,
)
from dtopics.readers.objects import objects, read_array
from dtopics.readers.tables import open_parquet
from dtopics.readers.workbooks import ALL_SHEETS, read_sheets
from dtopics.storage import locate
from dtopics.text.languages import stop_list

_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}([-_][a-z]{2,4})?")

# Parquet cannot seek within a row group, so each task that shares one decodes it from its start.
# Few may share, and a group too large for that is streamed once, through the client.
_MOST_SHARERS = 8
_MOST_SHARED_BATCHES = 32

_FRAME, _LIST = "The DataFrame", "The list"


def read_csv(path: str, reading: Reading) -> Iterator[Loader]:
    choices = [wanted for wanted, _ in layouts.wanted_columns(reading)]
    return _read_grid(read_delimited(path, choices, reading.encoding, reading.watch), reading, {})


def read_workbook(path: str, reading: Reading) -> Iterator[Loader]:
    choices = [wanted for wanted, _ in layouts.wanted_columns(reading)]
    advice = f"Name one with `sheet`, or give it '{ALL_SHEETS}' for all of them."
    advice = advice if reading.columns else "Save the right one as a file of its own."
    for name, grid in read_sheets(path, choices, reading.sheet, advice).items():
        yield from _read_grid(grid, reading, {"sheet": name} if reading.sheet == ALL_SHEETS else {})


def _read_grid(table: Grid, reading: Reading, shared: dict[str, str]) -> Iterator[Loader]:
    """`shared` has more cells, which every row gets."""
    header = table.header
    if _is_a_document(table, reading.langs):
        # The true header lacks some column, and the error should show that header.
        above = (
            row for row in table.top if row.line < header.line and sum(map(bool, row.cells)) > 1
        )
        alike = (row for row in above if len(row.cells) == len(table.names))
        header = next(alike, header._replace(cells=[]))
    long = layouts.choose_layout(header.cells, f"{table.name}, {table.unit} {header.line}", reading)
    wanted = filter(None, (long.text, long.lang, long.pair)) if long else reading.langs
    records = ((n, shared | row) for n, row in table.records([*wanted, "id"], reading.skipped))
    return layouts.record_loaders(records, table.name, reading, long, table.unit, is_text=True)


def _is_a_document(table: Grid, langs: Sequence[str]) -> bool:
    """Whether what seems to be a wide table's header is a row of a long one.

    A cell "es" may name a column of texts, or give a row's language. If it does the latter, the
    cells below it are language codes too.
    """
    line, keys = table.header.line, list(map(column_key, table.header.cells))
    named = [keys.index(key) for key in map(column_key, langs) if key in keys and key != "id"]
    if not named or len(named) == len(keys):
        return False
    below = [row.cells for row in table.top if row.line > line and len(row.cells) == len(keys)]
    codes = {column_key(row[named[0]]) for row in below} - {""}
    if not codes or not all(map(_LANGUAGE_CODE.fullmatch, codes)):
        return False
    # Very short texts look like codes too, so the same code must recur, or all must be known.
    return keys[named[0]] in codes or (line > 1 and all(map(stop_list, codes)))


def read_json(path: str, reading: Reading) -> Iterator[Loader]:
    by_line = (reading.format or extension(path)) in ("jsonl", "ndjson")
    rows = None if by_line else read_array(path, reading.encoding)
    return _read_jsonl(path, reading) if rows is None else _read_dicts(rows, reading, path, 1)


def _read_jsonl(path: str, reading: Reading) -> Iterator[Loader]:
    """The client cuts the lines into batches, and workers parse them."""
    lines = _filled_lines(path, reading)
    if not (top := list(islice(lines, layouts.ROWS_TO_JUDGE))):
        return
    keys = layouts.RowKeys(objects(top, path), path, reading)
    for run in in_batches(chain(top, lines), lambda row: len(row[1])):
        keys.see(objects(run, path))
        numbers, texts = zip(*run, strict=True)
        yield partial(_load_jsonl, texts, reading.claim(path, "line", numbers, keys.long))
    keys.check()


def _filled_lines(path: str, reading: Reading) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path, reading.encoding, reading.watch), 1):
        if line.isspace():
            reading.skipped[EMPTY_ROWS] += 1
        else:
            yield number, line


def _load_jsonl(lines: Sequence[str], origin: Origin) -> Loaded:
    numbered = zip(origin.numbers, lines, strict=True)
    return layouts.from_rows(list(objects(numbered, origin.name)), origin)


def read_parquet(path: str, reading: Reading) -> Iterator[Loader]:
    """The client reads the footer, and workers read the rows."""
    with open_parquet(path) as file:
        long = layouts.choose_layout(file.schema_arrow.names, path, reading)
        reading.orders |= _parquet_orders(file)
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
        before = reading.rows
        reading.expect(file.metadata.num_rows)
        for run in in_batches(range(len(groups)), lambda i: groups[i].total_byte_size):
            rows = sum(groups[group].num_rows for group in run)
            size = sum(groups[group].total_byte_size for group in run)
            pieces = max(size // batch.BATCH_CHARACTERS, -(-rows // batch.BATCH_ROWS))
            if not rows:
                continue
            streamed = pieces > _MOST_SHARED_BATCHES
            step = -(-rows // (pieces if streamed else min(pieces, _MOST_SHARERS)))
            tables = _parquet_pieces(file, run, step)
            for start in range(0, rows, step):
                first = reading.rows - before + 1
                numbers = range(first, first + min(step, rows - start))
                origin = reading.claim(path, "row", numbers, long)
                if streamed:
                    yield partial(_load_frame, next(tables), origin)
                else:
                    yield partial(_load_parquet, locate(path), run, step, start // step, origin)


def _parquet_orders(file: pq.ParquetFile) -> frames.Orders:
    names = [field.name for field in file.schema_arrow if getattr(field.type, "ordered", False)]
    return frames.orders_of(file.read(names)) if names else {}


def _load_parquet(url: str, groups: list[int], step: int, piece: int, origin: Origin) -> Loaded:
    with open_parquet(url) as file:
        return _load_frame(next(islice(_parquet_pieces(file, groups, step), piece, None)), origin)


def _parquet_pieces(file: pq.ParquetFile, groups: list[int], step: int) -> Iterator[pa.Table]:
    """The groups' rows, exactly `step` at a time. Arrow's own batches may end early."""
    held = file.schema_arrow.empty_table()
    for rows in file.iter_batches(step, groups, use_threads=False):
        held = pa.concat_tables([held, pa.Table.from_batches([rows])])
        if len(held) >= step:
            yield held.slice(0, step)
            held = held.slice(step)
    yield held


def read_in_memory(source: Any, reading: Reading, client: Client) -> Iterator[Any]:
    """Loaders, or for a Dask frame delayed batches."""
    if not frames.is_frame(source):
        return _read_dicts(source, reading, _LIST, 0)
    if dask.is_dask_collection(source):
        return _read_dask(source, reading, client)
    return _read_frame(source, reading)


def _read_dicts(rows: Any, reading: Reading, name: str, first: int) -> Iterator[Loader]:
    def checked(row: Any) -> Mapping[str, Any]:
        if not isinstance(row, Mapping):
            raise frames.not_a_table([row])
        return row

    def seen(row: Mapping[str, Any]) -> Mapping[str, Any]:
        keys.see([row])
        return row

    if isinstance(rows, bytes) or not isinstance(rows, Iterable):
        raise frames.not_a_table(rows)
    if isinstance(rows, Sized):
        reading.expect(len(rows))
    rest = map(checked, rows)
    if top := list(islice(rest, layouts.ROWS_TO_JUDGE)):
        keys = layouts.RowKeys(top, name, reading)
        records = enumerate(map(seen, chain(top, rest)), first)
        yield from layouts.record_loaders(records, name, reading, keys.long, "item")
        keys.check()


def _read_frame(frame: Any, reading: Reading) -> Iterator[Loader]:
    name, long = _FRAME if frames.is_pandas(frame) else "The table", None
    if isinstance(frame, Mapping) or frames.is_pandas(frame):
        pieces: Iterable[Any] = [frame]
    else:  # a stream, which may be larger than memory
        limits = 8 * batch.BATCH_CHARACTERS, batch.BATCH_ROWS
        runs = in_batches(frames.record_batches(frame), lambda rows: rows.nbytes, limits)
        pieces = map(pa.Table.from_batches, runs)
    for number, piece in enumerate(pieces):
        columns = frames.columns_of(piece)
        if not number:
            reading.orders |= frames.orders_of(piece)
            columns = _without_extra_headers(columns, reading)
            long = layouts.choose_layout([own for own, _ in columns], name, reading)
            if isinstance(frame, Sized):
                reading.expect(len(columns[0][1] if isinstance(frame, Mapping) else frame))
        for start, stop in pairwise(_cuts(columns)):
            numbers = range(reading.rows, reading.rows + stop - start)
            # `plain` copies the rows. A mere slice would be pickled with its whole column.
            rows = [(own, cells.plain(values[start:stop])) for own, values in columns]
            yield partial(layouts.from_columns, rows, reading.claim(name, "row", numbers, long))


def _without_extra_headers(columns: frames.Columns, reading: Reading) -> frames.Columns:
    """A library that read a survey's export has taken those for rows, and all cells for text."""
    tops = [cells.plain(values[:ROWS_UNDER_HEADER]) for _, values in columns]
    rows = zip(*map(cells.as_written, tops), strict=True)
    if extra := count_extra_headers([name for name, _ in columns], list(rows)):
        reading.skipped[EXTRA_HEADERS] += extra
    return [(name, values[extra:]) for name, values in columns]


def _read_dask(frame: Any, reading: Reading, client: Client) -> Iterator[Any]:
    """Workers compute the frame twice: once to cut it, and once to read it."""
    names = [*frame.columns, *filter(None, getattr(frame.index, "names", [frame.index.name]))]
    long, partitions = layouts.choose_layout(names, _FRAME, reading), frame.to_delayed()
    reading.orders |= frames.orders_of(frame)
    cut = dask.delayed(lambda partition: _cuts(frames.columns_of(partition)))
    all_cuts = dask.compute(*map(cut, partitions), scheduler=client)
    reading.expect(sum(cuts[-1] for cuts in all_cuts))
    for partition, cuts in zip(partitions, all_cuts, strict=True):
        for start, stop in pairwise(cuts):
            numbers = range(reading.rows, reading.rows + stop - start)
            load = partial(_load_frame, origin=reading.claim(_FRAME, "row", numbers, long))
            # Unlike a slice, `take` leaves the other rows' buffers behind.
            yield dask.delayed(load)(partition.take(np.arange(start, stop)))


def _load_frame(rows: Any, origin: Origin) -> Loaded:
    return layouts.from_columns(frames.columns_of(rows), origin)


def _cuts(columns: frames.Columns) -> list[int]:
    """The row offsets of a table's batches."""
    sizes = np.sum([_sizes(values) for _, values in columns], axis=0).tolist()
    return np.cumsum([0, *map(len, in_batches(sizes, int))]).tolist()


def _sizes(values: Any) -> np.ndarray:
    """About how many characters each cell of a column has."""
    if not isinstance(values, pa.ChunkedArray | pa.Array):
        return np.fromiter(map(batch.cell_size, values), np.int64)
    if isinstance(values, pa.ChunkedArray):
        return np.concatenate([_sizes([]), *(_sizes(cells.plain(own)) for own in values.chunks)])
    if values.type in (pa.string(), pa.large_string()):
        return pc.binary_length(values).fill_null(0).to_numpy()
    return np.full(len(values), values.nbytes // max(len(values), 1))
