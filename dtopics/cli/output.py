"""Results on standard output, as tables or as JSON."""

import io
import json
import re
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

_PIPE_COLUMNS = 100
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def set_encodings() -> None:
    """Files and pipes get UTF-8. A terminal keeps its encoding, with escapes for what that lacks.

    Python would give a Windows pipe the system's code page, which has only one or two scripts.
    """
    for stream in (sys.stdout, sys.stderr):
        _set_encoding(stream, None if stream and stream.isatty() else "utf-8")


def _set_encoding(stream: object, encoding: str | None) -> None:
    if isinstance(stream, io.TextIOWrapper):  # a notebook's is not
        stream.reconfigure(encoding=encoding, errors="backslashreplace")


def print_json(result: Any) -> None:
    _set_encoding(sys.stdout, "utf-8")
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
    with warnings.catch_warnings(action="ignore"):  # the command's own result has given them
        topics = records(model.topics(n))
    return {row["topic"]: {lang: row[lang] for lang in model.langs} for row in topics}


def print_text(text: str, indent: int = 0) -> None:
    """Print paragraphs within the screen's width, with no terminal codes."""
    width = (
        min(shutil.get_terminal_size().columns, _PIPE_COLUMNS)
        if sys.stdout.isatty()
        else _PIPE_COLUMNS
    )
    for line in text.split("\n"):
        print(textwrap.indent(textwrap.fill(_CONTROL.sub(" ", line), width - indent), " " * indent))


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
