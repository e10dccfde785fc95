"""Reading a bzip2 file from any byte on, so that workers can share one file without an index.

A file is one or more streams, and a stream is a header, blocks and an end. Each block and each end
opens with a 48-bit mark, at any bit. A block has its own checksum and needs no other, so it can be
wrapped as a stream of its own for `bz2`.
"""

import bz2
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import IO, NamedTuple

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CHECKSUM_BITS, _HEADER = 48, 32, b"BZh9"
_LONGEST_END_BITS = _MARK_BITS + _CHECKSUM_BITS + 7 + 8 * len(_HEADER)  # up to the next mark
_LONGEST_BLOCK_BYTES = 2**22  # A block holds at most 900,000 symbols.
_READ_BYTES = 2**19


class _Piece(NamedTuple):
    """The bits from one mark to the next."""

    offset: int  #: of the byte where it begins
    bits: int
    length: int

    def head(self, length: int) -> int:
        return self.bits >> max(self.length - length, 0)

    def plus(self, bits: int, length: int) -> "_Piece":
        return _Piece(self.offset, self.bits << length | bits, self.length + length)


def blocks(file: IO[bytes], start: int) -> Iterator[tuple[int, bytes]]:
    """The offset and the content of each block that begins at byte `start` or later.

    Compressed data holds a mark by chance about once in 17 TB. So after the file's start, what
    precedes the first sound block is passed over: damage there is for the reader that comes from
    an earlier block to find.
    """
    sure, joined, ended = start == 0, False, False
    if sure and not _is_start(file.read(10)):
        raise OSError("it is not a bzip2 file")
    for piece, following in pairwise(chain(_pieces(file, start), [None])):
        assert piece is not None
        if joined:
            joined = False
            continue
        if ended := piece.head(_MARK_BITS) == _END:
            sound = following is None or piece.length <= _LONGEST_END_BITS
        elif following is None:
            break
        else:
            if (content := _decompress(piece)) is None:
                content = _decompress(piece.plus(following.bits, following.length))
                joined = content is not None
            if sound := content is not None:
                sure = True
                yield piece.offset, content or b""
        if sure and not sound:
            raise OSError(f"it is damaged after byte {piece.offset:,}")
    if sure and not ended:
        raise EOFError("it ends in the middle of a stream")


def _is_start(head: bytes) -> bool:
    return head.startswith(b"BZh") and int.from_bytes(head[len(_HEADER) :]) in (_BLOCK, _END)


def _decompress(block: _Piece) -> bytes | None:
    # The checksum of a stream of one block is that of the block.
    checksum = block.head(_MARK_BITS + _CHECKSUM_BITS) % 2**_CHECKSUM_BITS
    stream = block.plus(_END, _MARK_BITS).plus(checksum, _CHECKSUM_BITS)
    stream = stream.plus(0, -stream.length % 8)
    try:
        return bz2.decompress(_HEADER + stream.bits.to_bytes(stream.length // 8))
    except (OSError, ValueError):
        return None


def _pieces(file: IO[bytes], start: int) -> Iterator[_Piece]:
    """The last piece runs to the end of the file."""
    file.seek(start)
    data, last = b"", -1  # `data` begins at byte `start`, and has the latest mark at bit `last`
    while chunk := file.read(_READ_BYTES):
        searched = max(len(data) - _MARK_BITS // 8, 0)
        data += chunk
        for mark in sorted(mark for mark in _marks(data, searched) if mark > last):
            if last >= 0:
                yield _Piece(start + last // 8, _bits(data, last, mark), mark - last)
            last = mark
        if last >= 0:
            data, start, last = data[last // 8 :], start + last // 8, last % 8
        if len(data) > _LONGEST_BLOCK_BYTES:
            raise OSError(f"it is damaged after byte {start:,}")
    if last >= 0:
        yield _Piece(start, _bits(data, last, 8 * len(data)), 8 * len(data) - last)


def _marks(data: bytes, start: int) -> Iterator[int]:
    """The bits where marks begin. At any shift, a mark fills five whole bytes after its first."""
    for mark in (_BLOCK, _END):
        for shift in range(8):
            whole, at = (mark << (8 - shift)).to_bytes(7)[1:6], start
            while (at := data.find(whole, at + 1)) > 0:
                bit = 8 * (at - 1) + shift
                if bit + _MARK_BITS <= 8 * len(data) and _bits(data, bit, bit + _MARK_BITS) == mark:
                    yield bit


def _bits(data: bytes, start: int, stop: int) -> int:
    covering = int.from_bytes(data[start // 8 : (stop + 7) // 8])
    return (covering >> -stop % 8) & ((1 << stop - start) - 1)
