"""Which group each document is in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings import dates
from dtopics.readers import cells, metadata
from dtopics.settings import Comparing, Period
from dtopics.validation import suggest

# With no `every`, dates get the shortest period that makes no more than this many.
_MOST_PERIODS = 40


class Groups(NamedTuple):
    table: pa.Table  #: a row per group, in order, and a column per name in `by`
    of_documents: np.ndarray  #: each document's row in it, or -1
    time: str | None  #: the column of periods
    every: Period | None


def chosen(labels: pa.Table, by: Sequence[str]) -> pa.Table:
    """Those of the columns that a table has, whatever their letter case."""
    spelt = {cells.column_key(name): name for name in labels.column_names}
    own = {n: n if n in labels.column_names else spelt.get(cells.column_key(n)) for n in by}
    return pa.table({name: labels[column] for name, column in own.items() if column})


def check_columns(by: Sequence[str], known: Sequence[str]) -> None:
    for name in by:
        if cells.column_key(name) not in map(cells.column_key, known):
            raise InputError(f"The documents have no column {name!r}. {suggest(name, known)}")


def group(table: pa.Table, wanted: np.ndarray, how: Comparing, langs: Sequence[str]) -> Groups:
    """Sort the `wanted` rows into groups. A row that lacks a value is left out, with a notice."""
    columns = {name: _plain(table[name].filter(wanted)) for name in how.by}
    time, every = _time_column(columns, how.every, langs), how.every
    if time is not None:
        every = every or _fitting_period(columns[time], time, langs)
        columns[time] = dates.periods(columns[time], time, every, langs)
    keys, kept = np.zeros(wanted.sum(), np.int64), np.ones(wanted.sum(), bool)
    for name, column in columns.items():
        if column.null_count == len(column):
            raise InputError(f"No document has a value in the column {name!r}. Choose another.")
        if column.null_count:
            notice(f"Left out documents that have no {name}: {column.null_count:,}.", LeftOut)
        order = pa.array(langs) if name == "language" else column.unique().drop_null().sort()
        keys = keys * len(order) + np.array(pc.index_in(column, order).fill_null(0))
        kept &= np.array(column.is_valid())
    if not kept.any():
        raise InputError(f"No document has both {' and '.join(columns)}. Compare by one of them.")
    _, firsts, numbers = np.unique(keys[kept], return_index=True, return_inverse=True)
    of_documents = np.full(len(table), -1)
    of_documents[np.flatnonzero(wanted)[kept]] = numbers
    return Groups(pa.table(columns).take(np.flatnonzero(kept)[firsts]), of_documents, time, every)


def _plain(column: pa.ChunkedArray) -> pa.Array:
    """With null for blank text, and for numbers that are none."""
    values = cells.plain(column)
    assert isinstance(values, pa.Array)
    if pa.types.is_decimal(values.type) or pa.types.is_floating(values.type):
        numbers = values.cast(pa.float64())
        return pc.if_else(pc.is_finite(numbers), numbers, None)
    if pa.types.is_primitive(values.type):
        return values
    is_text = values.type in (pa.string(), pa.large_string())
    texts = pc.utf8_trim_whitespace(values if is_text else metadata.as_text(values))
    texts = pc.utf8_normalize(texts, "NFC")  # macOS writes é as two characters
    return pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.string())


def _time_column(
    columns: dict[str, pa.Array], every: Period | None, langs: Sequence[str]
) -> str | None:
    others = [name for name in columns if name != "language"]
    if found := [name for name in others if dates.look_like_dates(columns[name], langs)]:
        return found[0]
    if every and not others:
        raise InputError("`every` groups dates, so `by` must name a column of them.")

    def datelike(name: str) -> float:
        texts = columns[name].drop_null()[:100].cast(pa.string())
        return pc.mean(pc.match_substring_regex(texts, r"\d{4}|\d\W\d")).as_py() or 0

    return max(others, key=datelike) if every else None


def _fitting_period(column: pa.Array, name: str, langs: Sequence[str]) -> Period:
    fitting: Period = "decade"
    shorter: tuple[Period, ...] = ("year", "quarter", "month", "week", "day")
    count = 0
    for every in shorter:
        try:
            starts = dates.periods(column, name, every, langs)
        except InputError:  # the dates do not say so much
            if count < 2:
                raise
            break
        if (count := len(starts.unique().drop_null())) > _MOST_PERIODS:
            break
        fitting = every
    notice(f"The dates in {name!r} are grouped by {fitting}. Choose another period with `every`.")
    return fitting
