"""Results on standard output, as tables or as JSON."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_json(result: Any) -> None:
    print(json.dumps(result, ensure_ascii=False, indent=1, default=_plain))


def records(frame: Any) -> list[dict[str, Any]]:
    """A DataFrame's rows, with None for what is missing."""
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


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
    # A pipe has no width, and whatever reads it wants one line per row.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def _plain(value: Any) -> Any:
    """For JSON: arrays as lists, dates as in ISO 8601, and anything else as text."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
