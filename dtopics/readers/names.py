"""A table of names: a `topic` column, and any of `name`, `hide` and `merge_into`."""

import os
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeAlias

import pandas as pd

from dtopics.errors import InputError, notice
from dtopics.readers.cells import MISSING, column_key, label, require_columns, unguarded
from dtopics.readers.rows import table_rows
from dtopics.storage import Path

LONGEST_NAME = 200

#: A file, a DataFrame with the same columns, or a dict from topics to names.
Naming: TypeAlias = Path | pd.DataFrame | Mapping[int, str | None]

# Spreadsheets write true and false in their user's language.
_YES = "true t yes y x 1 hide hidden verdadero vrai wahr vero verdadeiro sí si oui ja sim"
_NO = "false f no n 0 falso faux falsch non nein não"
_EXPORTED = re.compile(r"share(_.+)?|words_.+|")


class Entry(NamedTuple):
    """What is said of one topic."""

    topic: int
    name: str | None = None
    hide: bool = False
    merge_into: int | None = None


def read_names(source: Naming, n_topics: int) -> list[Entry]:
    """An entry for each topic, checked. Other columns, such as those of an export, are left."""
    where, rows = _rows(source)
    entries, places = [Entry(topic) for topic in range(n_topics)], dict[int, str]()
    for place, row in rows:
        cells = {_key(name): " ".join((label(cell) or "").split()) for name, cell in row.items()}
        if not any(cells.get(column) for column in Entry._fields):
            continue
        entry = _entry(cells, n_topics, f"{where}, {place}")
        if entry.topic in places:
            raise InputError(
                f"{where}, {place}: topic {entry.topic} is in {places[entry.topic]} too. "
                "Keep one row for it."
            )
        entries[entry.topic], places[entry.topic] = entry, place
    return entries


def _rows(source: Naming) -> tuple[str, Iterable[tuple[str, Mapping[Any, Any]]]]:
    if isinstance(source, Mapping):
        source = pd.DataFrame({"topic": list(source), "name": list(source.values())})
    if isinstance(source, pd.DataFrame):
        where, columns = "The table of names", list(source.columns)
        filled = source.astype(object).where(source.notna(), None).to_dict("records")
        rows: Iterable[Any] = ((f"row {number}", row) for number, row in enumerate(filled))
    elif isinstance(source, str | os.PathLike):
        where = os.fspath(source)
        columns, rows = table_rows(where, ["topic"])
    else:
        raise InputError(f"Names come as a file, a DataFrame or a dict, not {source!r:.60}.")
    _check_columns(list(map(_key, columns)), where)
    return where, rows


def _key(column: object) -> str:
    return re.sub(r"^merge[ -]?into$", "merge_into", column_key(column))


def _check_columns(columns: list[str], where: str) -> None:
    require_columns(columns, ["topic"], where, "It needs one, with the topics' numbers.")
    lacking = [name for name in Entry._fields if name not in columns]
    for column in columns:
        if column not in Entry._fields and (meant := get_close_matches(column, lacking, 1, 0.65)):
            raise InputError(f"{where} has a column {column!r}. Call it {meant[0]}, or remove it.")
    if len(lacking) == len(Entry._fields) - 1:
        raise InputError(f"{where} needs a column called name, hide or merge_into, beside topic.")
    if unused := [c for c in columns if c not in Entry._fields and not _EXPORTED.fullmatch(c)]:
        notice(f"{where}: only name, hide and merge_into are read, and not {', '.join(unused)}.")


def _entry(cells: dict[str, str], n_topics: int, place: str) -> Entry:
    def topic(column: str) -> int:
        found = re.fullmatch(r"(\d{1,9})([.,]0+)?", cell := cells.get(column, ""))
        if not found or int(found[1]) >= n_topics:
            raise InputError(
                f"{place}: {column} is {cell[:40]!r}. It must be a topic's number, from 0 to "
                f"{n_topics - 1}."
            )
        return int(found[1])

    cells = {column: cell for column, cell in cells.items() if cell not in ("", *MISSING)}
    own, name, hide = topic("topic"), cells.get("name", ""), cells.get("hide", "no").casefold()
    into = topic("merge_into") if "merge_into" in cells else own
    if len(name) > LONGEST_NAME:
        raise InputError(f"{place}: a name may have {LONGEST_NAME} characters. Shorten it.")
    if hide not in (*_YES.split(), *_NO.split()):
        raise InputError(f"{place}: hide is {hide[:40]!r}. Write yes or no, or leave it empty.")
    if (is_hidden := hide in _YES.split()) and into != own:
        raise InputError(f"{place}: topic {own} is both hidden and merged. Choose one.")
    return Entry(own, unguarded(name) or None, is_hidden, None if into == own else into)
