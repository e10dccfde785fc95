"""JSON: an object on each line, or an array of objects."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from dtopics.errors import InputError
from dtopics.readers.files import read_lines, read_text

JSON = ("json", "jsonl", "ndjson")
#: An array is read whole.
MAX_ARRAY_CHARACTERS = 10**9

# It allows raw tabs in strings. NaN is how pandas and Python write a missing value.
_JSON = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_ADVICE = "Give one whole object on each line, or one array of objects."


def read_array(path: str, encoding: str | None) -> list[dict[str, Any]] | None:
    """The objects of a file that is one array, or None if it has one on each line.

    An array of strings is a column of texts, and one object may hold a whole table.
    """
    if not read_text(path, encoding, 1000).lstrip().startswith("["):
        first = list(islice(filter(str.strip, read_lines(path, encoding)), 2))
        if len(first) != 1 and all(line.rstrip().endswith("}") for line in first[:1]):
            return None
    if len(text := read_text(path, encoding, MAX_ARRAY_CHARACTERS + 1)) > MAX_ARRAY_CHARACTERS:
        raise InputError(
            f"{path} has over {MAX_ARRAY_CHARACTERS:,} characters. Save it as JSON Lines."
        )
    found = _decoded(text, path, 1)
    if isinstance(found, dict):
        found = _rows_in(found)
    if not isinstance(found, list):
        raise _not_an_object(found, f"{path}, line 1")
    if all(isinstance(item, str | None) for item in found):
        return [{"text": item} for item in found]
    for number, item in enumerate(found, 1):
        if not isinstance(item, dict):
            raise _not_an_object(item, f"{path}, item {number}")
    return found


def _rows_in(whole: dict[str, Any]) -> list[Any]:
    """The rows of a table in the forms that pandas, R and web services write, or else the one."""
    values = list(whole.values())
    arrays = [own for own in values if isinstance(own, list) and own and isinstance(own[0], dict)]
    if len(arrays) == 1 and "text" not in whole:  # {"data": [{"text": ...}]}
        return arrays[0]
    # {"text": [...], "year": [...]}
    if all(isinstance(own, list) for own in values) and len(set(map(len, values))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(own, dict) for own in values):
        keys = dict.fromkeys(key for own in values for key in own)
        if all(map(str.isdecimal, keys)) or "text" in whole:  # {"text": {"0": ...}}
            return [{name: own.get(key) for name, own in whole.items()} for key in keys]
        return [{"id": key, **own} for key, own in whole.items()]  # {"doc1": {"text": ...}}
    return [whole]


def objects(lines: Iterable[tuple[int, str]], path: str) -> Iterator[dict[str, Any]]:
    """The object on each of some numbered lines."""
    for number, line in lines:
        # Joining files with `cat` leaves a byte order mark at the start of each.
        if not isinstance(
            row := _decoded(line.removeprefix("\ufeff").rstrip(), path, number), dict
        ):
            raise _not_an_object(row, f"{path}, line {number}")
        yield row


def _decoded(text: str, path: str, line: int) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        why = f"{error.msg.removesuffix(' at')} at character {error.colno}"
    except (ValueError, RecursionError):
        why = "it is nested too deeply, or a number is too long"
    raise InputError(f"{path}, line {line} is not a JSON object: {why}. {_ADVICE}")


def _not_an_object(found: Any, place: str) -> InputError:
    return InputError(f"{place} is not a JSON object: it is a {type(found).__name__}. {_ADVICE}")
