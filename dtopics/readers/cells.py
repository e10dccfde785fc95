"""A table's columns, as Arrow arrays of texts, labels or metadata."""

import datetime
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError
from dtopics.text import tokens

#: How R, SQL, pandas and spreadsheets write a missing value.
MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "nan", "NaN", "None", "\\N")

#: The signs with which a spreadsheet's formulas start.
FORMULA = "[-=+@＝＋－＠]"

_GUARDED = re.compile(rf"(^|;\s*)'(?={FORMULA})")
_STRINGS = (pa.string(), pa.large_string())
_ONE_TYPE = ({bool}, {int}, {float}, {int, float}, {datetime.date}, {datetime.datetime})

Column: TypeAlias = Sequence[Any] | pa.Array
#: Names a row in a message.
Place = Callable[[int], str]


def category(cell: object) -> str:
    """A class's name, whatever its letter case, outer spaces or Unicode form. Empty for none."""
    return unicodedata.normalize("NFC", label(cell) or "").strip().casefold()


def decimal(cell: str) -> float:
    """A number with a decimal point or comma, or NaN if the cell holds no finite number."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def unguarded(cell: str) -> str:
    """Remove the apostrophe that our exports put before what a spreadsheet would run."""
    return _GUARDED.sub(r"\1", cell)


def column_key(name: object) -> str:
    """A column's name, whatever its letter case or outer spaces."""
    return str(name).strip().lstrip("\ufeff").casefold()


def find_column(name: str, names: Sequence[str]) -> str | None:
    """The column that a user means: the one spelt so, or else the first with that `column_key`."""
    alike = (each for each in names if column_key(each) == column_key(name))
    return name if name in names else next(alike, None)


def require_columns(
    found: Iterable[object], wanted: Sequence[str], place: str, advice: str = ""
) -> None:
    names = [str(name) for name in found]
    keys = set(map(column_key, names))
    if missing := [name for name in wanted if column_key(name) not in keys]:
        shown = ", ".join(repr(name[:30]) for name in names[:12]) or "none"
        advice = advice or f"It needs a column named after each of {', '.join(wanted)}."
        raise InputError(
            f"{place} has no column {missing[0]!r}. Its columns are: {shown}. {advice}"
        )


def plain(column: Column | pa.ChunkedArray) -> Column:
    """A column in one piece, without the encodings that only save space."""
    if isinstance(column, pa.ChunkedArray):
        return pa.concat_arrays([*map(plain, column.chunks or [pa.array([], column.type)])])
    if not isinstance(column, pa.Array):
        return column
    if pa.types.is_dictionary(column.type):
        return plain(column.dictionary).take(column.indices)  # type: ignore[union-attr]
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def take(column: Column, rows: np.ndarray) -> Column:
    return column.take(rows) if isinstance(column, pa.Array) else [column[row] for row in rows]


def label(value: Any) -> str | None:
    """A cell as text: 7 and 7.0 are both "7", and lists and objects are JSON."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def texts(column: Column, name: str, place: Place) -> pa.Array:
    """Texts, or null. A list of tokens is packed into a string."""
    if (found := _as_strings(column)) is None:
        found = _strings([_packed(value) for value in _values(column)], name, place)
    return without_missing(found)


def labels(column: Column, name: str, place: Place) -> pa.Array:
    """Short strings, or null for blank ones."""
    cells = [value if isinstance(value, bytes) else _label(value) for value in _values(column)]
    return _strings([(cell or "").strip() or None for cell in cells], name, place)


def as_written(column: Column) -> list[str]:
    """Any cells as text, which is empty where they have no value."""
    values = (v.decode(errors="replace") if isinstance(v, bytes) else v for v in _values(column))
    return [_label(value) or "" for value in values]


def metadata(column: Column, name: str, place: Place) -> pa.Array:
    """Values of one type, or else text."""
    if isinstance(column, pa.Array):
        is_float = pa.types.is_floating(column.type)
        return pc.if_else(pc.is_nan(column), None, column) if is_float else column
    values = list(map(_python, column))
    if {type(value) for value in values if value is not None} in (set(), *_ONE_TYPE):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
    return _strings(list(map(label, values)), name, place).cast(pa.string())


def without_missing(strings: pa.Array) -> pa.Array:
    """Make null each cell that holds only NA or another of the `MISSING` marks."""
    short = pc.less(pc.binary_length(strings), 12).fill_null(False)
    words = pc.utf8_trim_whitespace(strings.filter(short))
    if not (missing := pc.is_in(words, pa.array(MISSING, words.type))).true_count:
        return strings
    return pc.if_else(pc.replace_with_mask(short, short, missing), None, strings)


def _label(value: Any) -> str | None:
    return label(_python(value))


def _python(value: Any) -> Any:
    """Python's own type for a value from NumPy or pandas, and None for their missing ones."""
    if type(value) is str:
        return value
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind not in "Mm":
        value = value.tolist()
    if type(value).__name__ in ("NAType", "NaTType") or (type(value) is float and value != value):
        return None
    if type(value).__name__ == "Period":
        return str(value).partition("/")[0]  # a week is written as its first and last day
    return value.to_pydatetime(warn=False) if hasattr(value, "to_pydatetime") else value


def _packed(value: Any) -> Any:
    if isinstance(value := _python(value), list | tuple):
        with suppress(TypeError):  # it is left for `_strings` to refuse
            return tokens.pack(value)
    return value


def _strings(values: Sequence[Any], name: str, place: Place) -> pa.Array:
    if (found := _as_strings(values)) is not None:
        return found
    row, value = next(cell for cell in enumerate(values) if _as_strings([cell[1]]) is None)
    what = "is not valid Unicode" if isinstance(value, str | bytes) else f"holds {value!r:.40}"
    raise InputError(f"{place(row)}: {name!r} {what}. It must be text, a list of tokens, or empty.")


def _as_strings(column: Column) -> pa.Array | None:
    """None unless every value is valid text, or missing."""
    with suppress(pa.ArrowException, UnicodeError, TypeError):
        if not isinstance(column, pa.Array):
            return pa.array(column, pa.large_string(), from_pandas=True)
        if column.type in _STRINGS:
            column.validate(full=True)
            return column.cast(pa.large_string())
    return None


def _values(column: Column) -> Sequence[Any]:
    """Arrow's strings come as bytes, since they may not be valid."""
    if not isinstance(column, pa.Array):
        return column
    return (column.cast(pa.large_binary()) if column.type in _STRINGS else column).to_pylist()
