"""Results on standard output, as tables or as JSON."""

import json
import re
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

_PIPE_COLUMNS = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_json(result: Any) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=1, default=_plain))


def records(frame: Any) -> list[dict[str, Any]]:
    """A DataFrame's rows, with None for what is missing, and dates without a time of day."""
    days = {
        name: column.dt.date
        for name, column in frame.select_dtypes("datetime").items()
        if column.dt.normalize().equals(column)
    }
    frame = frame.assign(**days)
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def topic_words(model: Any, n: int) -> dict[int, dict[str, list[str]]]:
    """A few words of each shown topic of a `TopicModel`, by language, to say which is meant."""
    return {row["topic"]: {k: row[k] for k in model.langs} for row in _topics(model, n, 1)}


def topic_labels(model: Any) -> dict[int, str]:
    """What each shown topic is called: its name, or else a few of its words."""
    lang = model.langs[0]
    return {row["topic"]: row.get("name") or ", ".join(row[lang]) for row in _topics(model, 3, 0.6)}


def _topics(model: Any, n: int, relevance: float) -> list[dict[str, Any]]:
    with warnings.catch_warnings(action="ignore"):  # the command's own result has given them
        return records(model.topics(n, relevance=relevance))


def print_results(results: Sequence[Any], columns: Mapping[str, Any], as_json: bool) -> None:
    """Print dataclasses. A column is a format of their fields, or a function of one."""
    if as_json:
        print_json(list(map(asdict, results)))
        return
    forms = columns.values()
    rows = ([f(row) if callable(f) else f.format(**vars(row)) for f in forms] for row in results)
    print_table(list(columns), rows)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[Any]], *, lines: bool = False
) -> None:
    """Print rows under their headers. Cells are plain text, never markup or terminal codes."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.HORIZONTALS if lines else box.SIMPLE_HEAD, show_lines=lines)
    table.show_edge = table.pad_edge = False
    for header in headers:
        table.add_column(Text(_CONTROL.sub(" ", header)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_CONTROL.sub(" ", str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPE_COLUMNS).print(table)


def _plain(value: Any) -> Any:
    """For JSON: arrays as lists, dates as in ISO 8601, and anything else as text."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
