"""Config files: TOML whose flat keys are the settings of several groups."""

import math
import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

from dtopics import storage
from dtopics.errors import InputError
from dtopics.readers.files import read_lines
from dtopics.validation import SettingsGroup, listed, suggest

MAX_CELLS = 100_000

#: The keys that are not spelt as their settings are.
_SETTINGS = {"models": "model", "topics": "n_topics"}


@contextmanager
def read_table(path: storage.Path) -> Iterator[dict[str, Any]]:
    """Yield a file's keys. Whatever is found wrong with them is blamed on the file."""
    try:
        table = tomllib.loads("".join(read_lines(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Mend that line.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a config. Check the path.") from None
    with blaming(path):
        yield table


@contextmanager
def blaming(place: storage.Path) -> Iterator[None]:
    """Start an error with its place. A key loses its backticks, or it would be shown as a flag."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"`(\w+)`", r"\1", str(error))
        raise InputError(f"{place}: {message}") from None


def check_keys(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            raise InputError(f"There is no key {key!r}. {suggest(key, known)}")


def combinations(
    table: Mapping[str, Any], keys: Sequence[str], *groups: type[SettingsGroup]
) -> list[dict[str, Any]]:
    """Every combination of the values that a table lists for `keys`, checked by their groups."""
    names = {_SETTINGS.get(key, key): key for key in keys}
    axes = {name: listed(table[key]) for name, key in names.items() if key in table}
    if empty := [names[name] for name, values in axes.items() if not values]:
        raise InputError(f"`{empty[0]}` is an empty list. Give it a value, or leave it out.")
    check_size(math.prod(map(len, axes.values())))
    found = []
    for values in product(*axes.values()):
        given, checked = dict(zip(axes, values, strict=True)), dict[str, Any]()
        try:
            for group in groups:
                checked |= vars(group.of(**given))
        except InputError as error:
            raise InputError(re.sub(r"(?<=^`)\w+", lambda n: names[n[0]], str(error))) from None
        found.append({name: checked[name] for name in names})
    return found


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"The grid has {cells:,} cells, and the limit is {MAX_CELLS:,}. Split it.")


def folder_of(path: storage.Path) -> str:
    return storage.locate(path).rpartition("/")[0] or "/"


def path_from(folder: str, name: str) -> str:
    """The URL of a path that a config gives. A relative one starts from `folder`."""
    start = f"{folder.rstrip('/')}/"  # or Windows would join a URL with a backslash
    return storage.locate(name if "://" in name else os.path.join(start, os.path.expanduser(name)))
