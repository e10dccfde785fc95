"""JSON Lines: one object per row. The client cuts the lines into batches for workers to parse."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from dtopics.errors import InputError
from dtopics.readers import batch, layouts
from dtopics.readers.batch import Loaded, Loader, Origin, Reading
from dtopics.readers.files import read_lines

# Lenient about raw tabs in strings. NaN is how pandas and Python write a missing value.
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def read_jsonl(path: str, reading: Reading) -> Iterator[Loader]:
    lines = _lines(path, reading)
    if not (top := list(islice(lines, layouts.ROWS_TO_JUDGE))):
        return
    keys = layouts.RowKeys((_parse(line, path, number) for number, line in top), path, reading)
    for run in batch.in_batches(chain(top, lines), lambda row: len(row[1])):
        keys.see(_parse(line, path, number) for number, line in run)
        numbers, texts = zip(*run, strict=True)
        yield partial(_load, texts, reading.claim(path, "line", numbers, keys.long))
    keys.check()


def _lines(path: str, reading: Reading) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path, reading.encoding, reading.watch), 1):
        if line.isspace():
            reading.skipped[batch.EMPTY_ROWS] += 1
        else:
            yield number, line


def _load(lines: Sequence[str], origin: Origin) -> Loaded:
    rows = [_parse(line, origin.name, n) for line, n in zip(lines, origin.numbers, strict=True)]
    return layouts.from_rows(rows, origin)


def _parse(line: str, path: str, number: int) -> dict[str, Any]:
    try:
        # Joining files with `cat` leaves a byte order mark at the start of each.
        row = _DECODER.decode(line.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        why = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except (ValueError, RecursionError):
        why = "it is nested too deeply, or a number is too long"
    else:
        if isinstance(row, dict):
            return row
        why = f"it is a {type(row).__name__}"
    raise InputError(
        f"{path}, line {number} is not a JSON object: {why}. "
        "JSON Lines has one whole object on each line, with no array around them."
    )
