"""Which columns of the metadata the report compares by, and which it shows beside a document."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError, notice
from dtopics.findings import dates
from dtopics.findings.documents import Observed
from dtopics.readers import cells
from dtopics.settings import Comparing

# Unasked, the report compares by so many columns, of so many values or years.
_MOST_COLUMNS, _MOST_VALUES, _MOST_YEARS = 4, 60, 300
_MOST_SHOWN = 8
_MOST_NAMED = 10
_OWN = ("id", "title", "language")


class Columns(NamedTuple):
    compared: list[tuple[str, ...]]  #: the one or two of each comparison
    asked: list[tuple[str, ...]]  #: those of the comparisons that the user named
    left_out: dict[str, int]  #: others that make groups, each with its number of values
    shown: list[str]  #: beside each quoted document


def choose_columns(documents: Observed, langs: Sequence[str], by: Sequence[str]) -> Columns:
    """The language, the user's columns, and then the first of dates and those of few values."""
    asked = [_spelled(documents, each) for each in by]
    named = [name for each in asked for name in each]
    schema = documents.labels.schema
    others = [f.name for f in schema if f.name not in _OWN and not pa.types.is_nested(f.type)]
    times, groups, sizes = [], [], {}
    for name in others:
        column = documents.column(name)
        if (name,) in asked or (size := len(column.unique().drop_null())) < 2:
            continue
        is_year = pa.types.is_integer(column.type) and "year" in name.lower()
        n_pairs = len(np.unique(documents.pairs[np.array(column.is_valid())]))
        if dates.look_like_dates(column.drop_null(), langs) or (is_year and size <= _MOST_YEARS):
            times.append(name)
        elif size >= n_pairs:  # it makes no groups, but tells documents apart, as an address does
            continue
        elif size <= min(_MOST_VALUES, n_pairs / 2):
            groups.append(name)
        sizes[name] = size
    chosen = [*times[:1], *groups][:_MOST_COLUMNS]
    compared = [*[("language",)] * (len(langs) > 1), *asked, *((name,) for name in chosen)]
    left_out = {name: size for name, size in sizes.items() if name not in (*chosen, *named)}
    filled = [n for n in schema.names if documents.labels[n].null_count < len(documents)]
    by_use = dict.fromkeys([*named, *chosen, *left_out, *filled])
    shown = [name for name in by_use if name not in _OWN][:_MOST_SHOWN]
    return Columns(list(dict.fromkeys(compared)), asked, left_out, sorted(shown, key=filled.index))


def tell_left_out(columns: Columns) -> None:
    if listed := [f"{name!r} ({size:,} values)" for name, size in columns.left_out.items()]:
        more = f" and {len(listed) - _MOST_NAMED:,} more" * (len(listed) > _MOST_NAMED)
        notice(
            f"The report does not compare by {', '.join(listed[:_MOST_NAMED])}{more}. By itself it "
            f"takes up to {_MOST_COLUMNS} columns: one of dates, and those of up to {_MOST_VALUES} "
            "values that each have several documents. Add others with `by`."
        )


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _spelled(documents: Observed, given: str) -> tuple[str, ...]:
    """A comma parts two columns, unless it is in the name of one."""
    is_one = isinstance(given, str) and cells.find_column(given, documents.labels.column_names)
    names = tuple(map(documents.spelling, [given] if is_one else Comparing.of(by=given).by))
    if empty := [name for name in names if documents.column(name).null_count == len(documents)]:
        raise InputError(f"No document has a value in the column {empty[0]!r}. Change `by`.")
    return tuple(dict.fromkeys(names))
