"""A table of names: a `topic` column, and any of `name`, `hide` and `merge_into`."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, Union

from dtopics.errors import InputError, notice
from dtopics.readers.cells import MISSING, column_key, unguarded
from dtopics.readers.frames import is_frame
from dtopics.readers.tables import read_table
from dtopics.storage import Path

if TYPE_CHECKING:
    import pandas as pd

LONGEST_NAME = 200

#: A file, a DataFrame with the same columns, or a dict from topics to names.
Naming: TypeAlias = Union[Path, "pd.DataFrame", Mapping[int, str | None]]

# Spreadsheets write true and false in their user's language.
_YES = "true t yes y x 1 hide hidden verdadero vrai wahr vero verdadeiro sí si oui ja sim"
_NO = "false f no n 0 falso faux falsch non nein não"
_EXPORTED = re.compile(r"share(_.+)?|words_.+|column_\d+")


class Entry(NamedTuple):
    """What is said of one topic."""

    topic: int
    name: str | None = None
    hide: bool = False
    merge_into: int | None = None


def read_names(source: Naming, n_topics: int) -> list[Entry]:
    """A checked entry for each topic. Other columns, such as those of an export, are not read."""
    if isinstance(source, Mapping):
        given: object = {"topic": list(source), "name": list(source.values())}
    elif not isinstance(given := source, str | os.PathLike) and not is_frame(source):
        raise InputError(f"Names come as a file, a DataFrame or a dict, not {source!r:.60}.")
    table = read_table(given, ["topic"], advice="It needs one, with the topics' numbers.")
    where, names = table.name, {_key(name): name for name in table.given.column_names}
    _check_columns(list(names), where)
    columns = {key: table.text(name) for key, name in names.items() if key in Entry._fields}
    entries, places = [Entry(topic) for topic in range(n_topics)], dict[int, str]()
    for row in range(len(table.given)):
        place, cells = (
            table.place(row),
            {key: " ".join(own[row].split()) for key, own in columns.items()},
        )
        if not any(cells.values()):
            continue
        entry = _entry(cells, n_topics, f"{where}, {place}")
        if entry.topic in places:
            raise InputError(
                f"{where}, {place}: topic {entry.topic} is in {places[entry.topic]} too. "
                "Keep one row for it."
            )
        entries[entry.topic], places[entry.topic] = entry, place
    return entries


def _key(column: object) -> str:
    return re.sub(r"^merge[ -]?into$", "merge_into", column_key(column))


def _check_columns(columns: list[str], where: str) -> None:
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
