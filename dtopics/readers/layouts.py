"""Wide tables, with a row per pair, and long ones, with a row per document: telling which is which,
and making batches of their rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError, notice
from dtopics.readers import cells, metadata
from dtopics.readers.batch import (
    AUTO,
    DocumentBatch,
    Loaded,
    Loader,
    Long,
    Origin,
    PairBatch,
    Reading,
    cell_size,
    in_batches,
)
from dtopics.readers.cells import Column, column_key, require_columns
from dtopics.settings import Columns
from dtopics.text.languages import language_of

Record = tuple[int, Mapping[str, Any]]

#: Where each row names its own columns, this many rows decide the layout.
ROWS_TO_JUDGE = 20

_LANGUAGE_COLUMN = re.compile("lang|l[ei]ngu|locale|idiom|sprache|taal")


def wanted_columns(reading: Reading) -> list[tuple[list[str], Long | None]]:
    """Each set of columns that makes a table, with its layout. The first that fits counts."""
    given, own = reading.columns or Columns(), reading.file_lang
    text, pair = (
        given.text_column or "text",
        None if given.unpaired else given.pair_column or "pair",
    )
    named = [given.pair_column] if given.pair_column else []
    names = [given.lang_column] if given.lang_column else ["language", "lang"]
    long: list[Any] = [([text, lang, *named], Long(text, lang, pair)) for lang in names]
    bare = [([text, *named], Long(text, None, pair, reading.must_detect))] * (not given.lang_column)
    if given.text_column or given.lang_column or given.pair_column or reading.is_auto:
        return long + bare
    wide: list[Any] = [(reading.langs, None)]
    if own and given.unpaired:
        wide.append(([own], Long(own, None, None)))
    # In a long table, a column named id is never Indonesian text.
    return long + bare + wide if "id" in map(column_key, reading.langs) else wide + long + bare


def choose_layout(names: Collection[object], place: str, reading: Reading) -> Long | None:
    """The layout of a table with these columns: None for a wide one."""
    wanted, long = _closest(names, place, reading)
    require_columns(names, wanted, place, _advice(reading))
    return long


class RowKeys:
    """The layout of rows that each name their own columns. Any one row may lack any column."""

    def __init__(self, top: Iterable[Mapping[str, Any]], place: str, reading: Reading) -> None:
        self._names = dict.fromkeys(name for row in top for name in row)
        self._wanted, self.long = _closest(self._names, place, reading)
        self._place, self._advice = place, _advice(reading)
        if self.long and not set(map(column_key, self._names)) >= {column_key(self.long.text)}:
            self.check()

    def see(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Look at rows, but only until every wanted column has been seen."""
        unseen = set(map(column_key, self._wanted)) - set(map(column_key, self._names))
        for row in rows if unseen else ():
            self._names |= dict.fromkeys(row)
            unseen -= set(map(column_key, row))
            if not unseen:
                break

    def check(self) -> None:
        require_columns(self._names, self._wanted, self._place, self._advice)


def _closest(
    names: Iterable[object], place: str, reading: Reading
) -> tuple[list[str], Long | None]:
    keys = set(map(column_key, names))

    def share(choice: tuple[list[str], Long | None]) -> float:
        return len(keys.intersection(map(column_key, choice[0]))) / len(choice[0])

    wanted, long = max(wanted_columns(reading), key=share)
    if long and not long.lang and (likely := sorted(filter(_LANGUAGE_COLUMN.search, keys))):
        fix = "name it with `lang_column`" if reading.columns else "call it language"
        how = "has its language detected" if long.detect else f"is read as {reading.file_lang}"
        notice(
            f"Every row of {place} {how}. If the column {likely[0]!r} gives each row's language, "
            f"{fix}."
        )
    if not long and "id" in map(column_key, wanted) and keys & {"ind", "indonesian"}:
        raise InputError(f"{place}: id would be read as Indonesian text. In `langs`, write ind.")
    if reading.is_long not in (None, bool(long)) and not reading.unpaired:
        raise InputError(
            f"{place} has a row per {'document' if long else 'pair'}, unlike the table before it. "
            "Give tables of one layout."
        )
    reading.is_long = bool(long)
    return wanted, long


def record_loaders(
    records: Iterable[Record],
    name: str,
    reading: Reading,
    long: Long | None = None,
    unit: str = "line",
    is_text: bool = False,
) -> Iterator[Loader]:
    """Cut numbered rows into batches. `is_text` says that their numbers are written as text."""
    for run in in_batches(records, lambda record: sum(map(cell_size, record[1].values()))):
        numbers, rows = zip(*run, strict=True)
        origin = reading.claim(name, unit, numbers, long)._replace(is_text=is_text)
        yield partial(from_rows, rows, origin)


def from_rows(rows: Sequence[Mapping[str, Any]], origin: Origin) -> Loaded:
    names = dict.fromkeys(name for row in rows for name in row)
    return from_columns([(str(name), [row.get(name) for row in rows]) for name in names], origin)


def from_columns(columns: Iterable[tuple[str, Any]], origin: Origin) -> Loaded:
    ignored = set() if origin.long else set(map(column_key, origin.ignored)) - {"id"}
    named = [(name, cells.plain(own)) for name, own in columns if column_key(name) not in ignored]
    if origin.long:
        return _documents(named, origin, origin.long)
    keyed = any(name == text_key(lang) for name, _ in named for lang in origin.langs)
    return _batch(named, origin, {k: text_key(k) if keyed else k for k in origin.langs})


def text_key(lang: str) -> str:
    """The key of a text in the rows that a reader makes. Indonesian's must differ from `id`."""
    return f"\0{lang}"


def _documents(columns: list[tuple[str, Column]], origin: Origin, long: Long) -> DocumentBatch:
    rows, others = {origin.langs[0]: np.arange(len(origin.rows))}, Counter[str]()
    tags = None
    if long.lang:
        tags = cells.without_missing(_role(columns, long.lang, cells.labels, origin))
        if AUTO not in rows:
            (rows, others), tags = _by_language(tags.fill_null(""), origin.langs), None
        columns = [each for each in columns if column_key(each[0]) != column_key(long.lang)]
    sides = []
    for lang, own in rows.items():
        place = origin.take(own)
        taken = [(name, cells.take(column, own)) for name, column in columns]
        labels, texts, *_ = _batch(taken, place, {lang: long.text})
        ids, pairs = cells.without_missing(labels["id"].combine_chunks()), None
        if long.pair and column_key(long.pair) in (column_key(name) for name, _ in columns):
            pairs = cells.without_missing(_role(taken, long.pair, cells.labels, place))
            pairs = pairs.cast(pa.string())
        sides.append(PairBatch(labels.set_column(0, "id", ids), texts, place, pairs, tags))
    return DocumentBatch(sides, others)


def _by_language(
    tags: pa.Array, langs: Sequence[str]
) -> tuple[dict[str, np.ndarray], Counter[str]]:
    """The rows of each wanted language that has any, and the number of rows with each other tag."""
    encoded = tags.dictionary_encode()
    distinct, codes = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    meant = np.array([language_of(tag, langs) for tag in distinct], object)
    rows = {lang: np.flatnonzero((meant == lang)[codes]) for lang in langs if lang in meant}
    counted = zip(distinct, meant, np.bincount(codes).tolist(), strict=True)
    return rows, Counter({tag: count for tag, lang, count in counted if lang is None})


def _batch(columns: list[tuple[str, Column]], origin: Origin, texts: dict[str, str]) -> PairBatch:
    """Sort columns into texts and labels. `texts` names the column of each language."""
    taken = set(map(column_key, texts.values()))
    labels = {
        role: _role([] if role in taken else columns, role, cells.labels, origin).cast(pa.string())
        for role in ("id", "title")
    }
    for name, column in columns:
        if column_key(name) not in (*taken, "id", "title"):
            labels[name] = cells.metadata(column, name, origin.place)
    found = {lang: _role(columns, name, cells.texts, origin) for lang, name in texts.items()}
    table = metadata.with_notations(
        pa.table(labels), origin.is_text, [*origin.langs, *origin.ignored]
    )
    return PairBatch(table, {k: own.fill_null("") for k, own in found.items()}, origin)


def _role(columns: list[tuple[str, Column]], role: str, read: Any, origin: Origin) -> pa.Array:
    """The column with this name. JSON rows may each spell the name in their own way."""
    found = pa.nulls(len(origin.rows), pa.large_string())
    for name, column in columns:
        if column_key(name) == column_key(role):
            values = read(column, name, origin.place)
            if (clash := pc.index(pc.and_(values.is_valid(), found.is_valid()), True).as_py()) >= 0:
                raise InputError(f"{origin.place(clash)} has two {role!r} columns. Remove one.")
            found = pc.coalesce(found, values)
    return found


def _advice(reading: Reading) -> str:
    wide = (
        "for each language in `langs`"
        if reading.is_auto
        else f"named after each of {', '.join(reading.langs)}"
    )
    advice = f"A table needs a column called text, or else one {wide}."
    if reading.columns is None:
        return advice
    if reading.columns.pair_column:
        return f"{advice} Check `text_column`, `lang_column` and `pair_column`."
    return f"{advice} Give other names with `text_column` and `lang_column`."
