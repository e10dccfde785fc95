import bz2
import gzip
import io
import random
import sys
import tracemalloc
from itertools import pairwise

import pytest

from dtopics.errors import InputError
from dtopics.wikipedia.dumps import bzip2, spans
from dtopics.wikipedia.dumps.files import DumpFile
from dtopics.wikipedia.dumps.spans import Span, records, split

TEXT = b"".join(b"%d</e>" % n**n for n in range(20)) + b"</e>tail"
# A block lists the bytes that it uses in a map of bits. Those of these bytes spell a block's mark.
MARKED = bytes(32 + bit for bit in range(48) if 0x314159265359 >> (47 - bit) & 1)


def streams(*parts):
    return b"".join(map(bz2.compress, parts))


def read(path, *cuts, end=b"</e>", limit=10**6):
    edges = pairwise([0, *cuts, sys.maxsize])
    return [list(records(Span(str(path), *edge), end, limit)) for edge in edges]


def whole(text, end=b"</e>"):
    *closed, last = text.split(end)
    return [*(record + end for record in closed), last]


def joined(shares):
    return [record for share in shares for record in share]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a", TEXT), ("a.bz2", streams(TEXT[:13], TEXT[13:14], b"", TEXT[14:99], TEXT[99:]))],
    ids=["plain", "streams"],
)
def test_a_cut_at_any_byte_gives_each_record_once(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr(spans, "_CHUNK_BYTES", 7)
    monkeypatch.setattr(bzip2, "_READ_BYTES", 23)
    (tmp_path / name).write_bytes(content)
    for step in (1, 2, 3, 5, 17, 60, 200):
        assert joined(read(tmp_path / name, *range(step, len(content), step))) == whole(TEXT)


def test_one_stream_is_shared_by_its_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(spans, "_LEAST_BYTES", 70_000)
    text = random.Random(0).randbytes(450_000).hex().encode()
    (path := tmp_path / "a.bz2").write_bytes(content := bz2.compress(text, 1))
    cuts = [span.start for span in split([DumpFile(str(path), len(content), "")])]
    shares = read(path, *cuts[1:], end=b"abc")
    assert joined(shares) == whole(text, b"abc")
    assert sum(map(bool, shares)) > 5


def test_gzip_is_one_span():
    files = [DumpFile("a.json.gz", 10**9, ""), DumpFile("b.json", 2**24 + 1, "")]
    assert split(files) == [Span("a.json.gz"), Span("b.json", 0, 2**24), Span("b.json", 2**24)]


def test_a_mark_inside_a_block_is_not_its_end(tmp_path):
    (tmp_path / "a.bz2").write_bytes(content := streams(*[MARKED * 2] * 3))
    assert len(list(bzip2._pieces(io.BytesIO(content), 0))) == 3 * 3
    for cut in range(1, len(content), 3):
        shares = read(tmp_path / "a.bz2", cut, end=MARKED[3:4])
        assert joined(shares) == whole(MARKED * 6, MARKED[3:4])


def test_no_flipped_bit_or_lost_end_changes_the_records_in_silence(tmp_path):
    content = streams(TEXT[:30], TEXT[30:70], TEXT[70:99])
    flips = [
        content[:at] + bytes([byte ^ (1 << at % 8)]) + content[at + 1 :]
        for at, byte in enumerate(content)
    ]
    refused = 0
    for changed in [*flips, *(content[:-lost] for lost in range(1, 40, 3))]:
        (tmp_path / "a.bz2").write_bytes(changed)
        try:
            assert joined(read(tmp_path / "a.bz2", 40, 100)) == whole(TEXT[:99])
        except InputError:
            refused += 1
    assert refused > 0.8 * len(content)


@pytest.mark.parametrize(("name", "pack"), [("a.gz", gzip.compress), ("a.bz2", bz2.compress)])
def test_memory_does_not_grow_with_a_file_or_a_record(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(b"x" * 2**20) * 30 + pack(b"</e>next"))
    tracemalloc.start()
    try:
        [[long, last]] = read(tmp_path / name, limit=1000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (long[:1000], long[-4:], last) == (b"x" * 1000, b"</e>", b"next")
    assert peak < 15 * 2**20
