"""Cutting files into spans that workers read side by side, and reading the records of one."""

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dtopics.wikipedia.dumps import bzip2
from dtopics.wikipedia.dumps.files import DumpFile, open_dump

_SPANS_WANTED = 32
# A span also decompresses the block after its own, which has some 200 kB.
_LEAST_BYTES, _MOST_BYTES = 2**21, 2**24
_CHUNK_BYTES = 2**20


class Span(NamedTuple):
    """Some bytes of a file as it is stored. By default, all."""

    url: str
    start: int = 0
    stop: int = sys.maxsize


def can_split(file: DumpFile) -> bool:
    """gzip can be read only from its start."""
    return not file.name.endswith(".gz")


def split(files: Sequence[DumpFile]) -> list[Span]:
    """Spans that cover the files."""
    step = min(max(sum(file.size for file in files) // _SPANS_WANTED, _LEAST_BYTES), _MOST_BYTES)
    spans = []
    for file in files:
        cuts = range(step, file.size if can_split(file) else 0, step)
        edges = zip([0, *cuts], [*cuts, sys.maxsize], strict=True)
        spans += [Span(file.url, start, stop) for start, stop in edges]
    return spans


def records(span: Span, end: bytes, limit: int) -> Iterator[bytes]:
    """The span's records, each with the `end` that closes it. Only a file's last has none.

    A record belongs to the span where the end of the record before it begins, so spans that
    cover a file give each once. One of over `limit` bytes may lose some of those past the limit.
    """
    mine, rest, beyond = span.start == 0, b"", 0  # `beyond` counts the bytes read past the span
    for offset, chunk in _chunks(span):
        beyond += len(chunk) if offset >= span.stop else 0
        data, at = rest + chunk, 0
        while (found := data.find(end, at)) >= 0:
            if mine:
                yield data[at : found + len(end)]
            if len(data) - found <= beyond:
                return
            mine, at = True, found + len(end)
        if not mine and beyond >= len(end):
            return
        if len(rest := data[at:]) > limit + len(end):
            rest = rest[:limit] + b"\0" + rest[-len(end) :]
    if mine:
        yield rest


def _chunks(span: Span) -> Iterator[tuple[int, bytes]]:
    """The content from the span's start to the file's end, and where each chunk is stored."""
    if span.url.endswith(".bz2"):
        with open_dump(span.url, compression=None) as file:
            yield from bzip2.blocks(file, span.start)
        return
    with open_dump(span.url) as file:
        file.seek(at := span.start)
        while chunk := file.read(min(_CHUNK_BYTES, max(span.stop - at, 0) or _CHUNK_BYTES)):
            yield at, chunk
            at += len(chunk)
