"""Rows of Wikimedia's SQL dumps: links between languages, and which pages disambiguate.

A quote inside a value is always escaped, so a pattern that holds a quoted word cannot match
inside a title. Only the wanted rows, a few in a hundred, ever become Python objects.
"""

import re
from collections.abc import Iterator, Sequence

import pyarrow as pa

from dtopics.errors import InputError
from dtopics.wikipedia.dumps.files import damaged, open_dump
from dtopics.wikipedia.dumps.wikis import link_codes

LINKS = pa.schema({"page": pa.int64(), "lang": pa.string(), "title": pa.string()})

_ESCAPE = re.compile(rb"\\(.)|''", re.S)
_ESCAPED = {None: b"'", b"0": b"\0", b"b": b"\b", b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_BATCH_ROWS = 100_000


def read_langlinks(url: str, langs: Sequence[str]) -> pa.Table:
    """The links into `langs`: the id of the linking `page`, and the target's `lang` and `title`."""
    meant = {code: lang for lang in langs for code in link_codes(lang)}
    codes = "|".join(map(re.escape, meant))
    row = rf"\((\d{{1,18}}), ?'({codes})', ?'((?:[^'\\]++|\\.|'')*+)'\)"
    batches = [LINKS.empty_table()]
    for rows in _find(url, "langlinks", row):
        columns = {
            "page": [int(page) for page, _, _ in rows],
            "lang": [meant[code.decode()] for _, code, _ in rows],
            "title": [_unescape(title) for _, _, title in rows],
        }
        batches.append(pa.table(columns, LINKS))
    return pa.concat_tables(batches)


def read_disambiguations(url: str) -> pa.Array:
    """The ids of the pages that a `page_props` dump marks as disambiguation pages."""
    batches = _find(url, "page_props", r"\((\d{1,18}), ?'(disambiguation)',")
    return pa.array([int(page) for rows in batches for page, _ in rows], pa.int64())


def _find(url: str, table: str, row: str) -> Iterator[list[tuple[bytes, ...]]]:
    pattern = re.compile(row.encode())
    named, last = False, b""
    rows: list[tuple[bytes, ...]] = []
    with open_dump(url) as file:
        for line in file:
            named = named or f"`{table}`".encode() in line
            last = line.strip() or last
            rows += pattern.findall(line)
            if len(rows) >= _BATCH_ROWS:
                yield rows
                rows = []
    if not named:
        raise InputError(
            f"{url} is not an SQL dump of the {table} table in UTF-8. Use the file as Wikimedia "
            "publishes it."
        )
    if not (last.endswith(b";") or last.startswith(b"--")):
        raise damaged(url, "it stops in the middle of a statement")
    yield rows


def _unescape(title: bytes) -> str:
    plain = _ESCAPE.sub(lambda escape: _ESCAPED.get(escape[1], escape[1]), title)
    # MediaWiki cuts a title at 255 bytes, even within a character. Such a link leads nowhere.
    return plain.decode(errors="replace")
