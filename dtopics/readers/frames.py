"""Tables and lists of texts that are in memory, as columns.

Most libraries hand over their tables through the Arrow C stream, so none is imported here. A pandas
frame goes column by column, since Arrow would refuse it whole for one column of mixed types.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError
from dtopics.readers import cells
from dtopics.readers.cells import column_key, require_columns

#: Each column's name and values. Names may repeat.
Columns: TypeAlias = list[tuple[str, Sequence[Any] | pa.ChunkedArray]]

#: For each column of ordered categories, those categories as text.
Orders: TypeAlias = dict[str, list[str]]

#: More categories than this are put in the order of their names.
MOST_ORDERED = 10_000
_DATASET_ROWS = 1000


def is_frame(source: Any) -> bool:
    """Whether this is a table with named columns. A series has a `dtype`, and is not one."""
    return (
        isinstance(source, Mapping)
        or any(hasattr(source, name) for name in ("collect_schema", "with_format", "columns"))
        or (hasattr(source, "__arrow_c_stream__") and not hasattr(source, "dtype"))
    )


def is_pandas(frame: Any) -> bool:
    """True of a Dask frame too."""
    return hasattr(frame, "iloc")


def columns_of(frame: Any) -> Columns:
    """The columns of a table. A pandas frame's index is among them if it has a name."""
    if isinstance(frame, Mapping):
        return _of_dict(frame)
    if is_pandas(frame):
        if named := [name for name in frame.index.names if name is not None and name not in frame]:
            frame = frame.reset_index(named)
        return [(str(name), _of_series(values)) for name, values in frame.items()]
    if not isinstance(frame, pa.Table):
        batches = list(record_batches(frame))
        frame = pa.Table.from_batches(batches) if batches else pa.table({})
    # pandas stores an unnamed index as __index_level_0__.
    places = [i for i, name in enumerate(frame.column_names) if not name.startswith("__")]
    return [(frame.column_names[place], _of_arrow(frame, place)) for place in places]


def orders_of(frame: Any) -> Orders:
    """Of a pandas, Dask or Arrow table."""
    found: dict[str, cells.Column] = {}
    if is_pandas(frame):
        for name, kind in frame.dtypes.items():
            found |= {str(name): list(kind.categories)} if getattr(kind, "ordered", False) else {}
    elif isinstance(frame, pa.Table):
        for name, column in zip(frame.column_names, frame.columns, strict=True):
            if getattr(column.type, "ordered", False) and column.num_chunks:
                found[name] = column.unify_dictionaries().chunk(0).dictionary
    return {name: cells.as_written(own) for name, own in found.items() if len(own) <= MOST_ORDERED}


def record_batches(frame: Any) -> Iterator[pa.RecordBatch]:
    """The rows of any table but a pandas frame or a dict, as a stream."""
    if hasattr(frame, "with_format"):  # a Hugging Face dataset
        tables = frame.with_format("arrow").iter(_DATASET_ROWS)
        return (rows for table in tables for rows in table.to_batches())
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):  # a lazy polars frame
        frame = frame.collect()
    if not hasattr(frame, "__arrow_c_stream__"):
        raise not_a_table(frame)
    return iter(pa.RecordBatchReader.from_stream(frame))


def text_columns(columns: Mapping[str, Any], name: str) -> dict[str, pa.Array]:
    """Each language's texts as Arrow strings, with missing ones empty."""
    lists = {}
    for lang, texts in columns.items():
        if not _is_list(texts):
            raise InputError(f"{name} must be a list of texts. For one text, pass [text].")
        if hasattr(texts, "columns"):
            raise InputError(f"{name} must be a list of texts, such as frame[{lang!r}].")
        lists[lang] = cells.plain(_as_column(texts))
    if len(set(map(len, lists.values()))) > 1:
        raise InputError(f"{name} must have as many texts in one language as in another.")
    return {
        lang: cells.texts(own, lang, lambda row: f"{name}, item {row}").fill_null("")
        for lang, own in lists.items()
    }


def pair_columns(pairs: Any, langs: Sequence[str]) -> dict[str, pa.Array]:
    """Each language's texts, from a table, or from a list of dicts or of tuples."""
    if isinstance(pairs, Mapping):
        columns = dict(pairs)
    elif is_frame(pairs):
        columns = dict(columns_of(pairs.compute() if hasattr(pairs, "dask") else pairs))
    elif _is_list(pairs):
        rows = [_pair(pair, number, langs) for number, pair in enumerate(pairs)]
        names = dict.fromkeys(name for row in rows for name in row) if rows else langs
        columns = {name: [row.get(name) for row in rows] for name in names}
    else:
        raise InputError(f"pairs must be a DataFrame or a list of pairs, not {pairs!r:.60}.")
    require_columns(columns, langs, "pairs")
    by_key = {column_key(name): values for name, values in columns.items()}
    return text_columns({lang: by_key[column_key(lang)] for lang in langs}, "pairs")


def not_a_table(source: Any) -> InputError:
    return InputError(
        "Texts come from a path, a list of paths, a DataFrame, an Arrow table, a dataset or a "
        f"list of dicts, not {source!r:.60}."
    )


def _pair(pair: Any, number: int, langs: Sequence[str]) -> dict[str, Any]:
    if isinstance(pair, Mapping):
        return {column_key(name): text for name, text in pair.items()}
    if isinstance(pair, tuple | list | np.ndarray) and len(pair) == len(langs):
        return dict(zip(map(column_key, langs), pair, strict=True))
    raise InputError(
        f"pairs, item {number}: a pair needs a text for each of {', '.join(langs)}, as a tuple or "
        f"a dict, not {pair!r:.60}."
    )


def _of_dict(lists: Mapping[str, Any]) -> Columns:
    if hasattr(lists, "with_format"):
        raise InputError(f"Choose one split of the dataset: {', '.join(lists)}.")
    if not all(map(_is_list, lists.values())):
        raise not_a_table(lists)
    columns = [(str(name), _as_column(values)) for name, values in lists.items()]
    if len({len(values) for _, values in columns}) > 1:
        raise InputError("The lists of a dict are its columns, so they must be equally long.")
    return columns


def _of_arrow(table: pa.Table, place: int) -> Sequence[Any] | pa.ChunkedArray:
    """pandas stores its periods and intervals in Arrow as numbers that only it can read."""
    field = table.field(place)
    stored = (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if getattr(field.type, "extension_name", stored).startswith("pandas."):
        return _of_series(table.select([place]).to_pandas().reset_index()[field.name])
    return table.column(place)


def _of_series(values: Any) -> Sequence[Any] | pa.ChunkedArray:
    kind = str(getattr(values.dtype, "categories", values).dtype)
    if values.dtype != object and not kind.startswith(("period", "interval")):
        # Arrow has no type for some, such as sparse columns and categories of mixed types.
        with suppress(pa.ArrowException):
            return _as_column(pa.array(values, from_pandas=True))
    return [None if gone else value for value, gone in zip(values, values.isna(), strict=True)]


def _as_column(values: Iterable[Any]) -> Sequence[Any] | pa.ChunkedArray:
    if isinstance(values, pa.Array):
        return pa.chunked_array([values])
    return values if isinstance(values, pa.ChunkedArray) else list(values)


def _is_list(values: Any) -> bool:
    return isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
