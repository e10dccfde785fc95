"""Which group each document is in."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings import dates
from dtopics.findings.documents import Observed
from dtopics.readers import cells
from dtopics.settings import Comparing, Period

# With no `every`, dates get the shortest period that makes no more than this many.
_MOST_PERIODS = 40
_PERIODS = {
    "decade": "{0.year}s",
    "year": "{0.year}",
    "quarter": "{0.year} Q{1}",
    "month": "{0.year}-{0.month:02}",
    "week": "week of {0:%Y-%m-%d}",
    "day": "{0:%Y-%m-%d}",
}


class Groups(NamedTuple):
    table: pa.Table  #: a row per group, in order, and a column per name in `by`
    of_documents: np.ndarray  #: each document's row in it, or -1
    time: str | None  #: the column of periods
    every: Period | None

    @property
    def scale(self) -> str | None:
        """The column that a line can run along: the time, or else one of five numbers or more."""
        for name, column in zip(self.table.column_names, self.table.columns, strict=True):
            is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
            if is_number and len(column.unique()) >= 5:
                return self.time or str(name)
        return self.time

    def codes(self, column: str | None) -> np.ndarray:
        """For each group, a number for its value in a column, or else 0."""
        if column is None:
            return np.zeros(len(self.table), np.int64)
        return np.array(self.table[column].combine_chunks().dictionary_encode().indices, np.int64)

    def name(self, row: Mapping[str, Any]) -> str:
        values = {name: row[name] for name in self.table.column_names}
        if self.time and self.every:
            day = row[self.time]
            values[self.time] = _PERIODS[self.every].format(day, (day.month + 2) // 3)
        return ", ".join(str(cells.label(value)) for value in values.values())


def group(documents: Observed, how: Comparing, langs: Sequence[str]) -> Groups:
    """Sort documents into groups. One that lacks a value is left out, with a notice."""
    names = ("language" if documents.spelling(name) == "language" else name for name in how.by)
    columns = {name: documents.column(name) for name in names}
    time, every = _time_column(columns, how.every, langs), how.every
    if time is not None:
        every = every or _fitting_period(columns[time], time, langs)
        columns[time] = dates.periods(columns[time], time, every, langs)
    keys, kept = np.zeros(len(documents), np.int64), np.ones(len(documents), bool)
    for name, column in columns.items():
        if column.null_count == len(column):
            raise InputError(f"No document has a value in the column {name!r}. Choose another.")
        if column.null_count:
            notice(f"Left out documents that have no {name}: {column.null_count:,}.", LeftOut)
        order = pa.array(langs) if name == "language" else documents.in_order(name, column, langs)
        keys = keys * len(order) + np.array(pc.index_in(column, order).fill_null(0))
        kept &= np.array(column.is_valid())
    if not kept.any():
        raise InputError(f"No document has both {' and '.join(columns)}. Compare by one of them.")
    _, firsts, numbers = np.unique(keys[kept], return_index=True, return_inverse=True)
    of_documents = np.full(len(documents), -1)
    of_documents[kept] = numbers
    return Groups(pa.table(columns).take(np.flatnonzero(kept)[firsts]), of_documents, time, every)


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
