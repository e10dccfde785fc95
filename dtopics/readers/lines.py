"""Opening a file, compressed or not, as bytes or as lines of text."""

import codecs
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import pyarrow as pa
from fsspec.compression import compr

from dtopics.errors import InputError
from dtopics.settings import Files
from dtopics.storage import Path, filesystem

#: The longest line or document, in characters.
MAX_CHARACTERS = 50_000_000

#: Given a function that tells how much of a file has been read, from 0 to 1.
Watch = Callable[[Callable[[], float]], None]

_READ_BYTES = 2**20
_CODECS = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "xz": "xz", "zip": "zip", "zst": "zstd"}


def split_compression(path: Path) -> tuple[str, str | None]:
    """A name without its compression suffix, and the codec that the suffix stands for."""
    name = os.fspath(path)
    stem, dot, suffix = name.rpartition(".")
    codec = _CODECS.get(suffix.lower()) if dot else None
    return (stem if codec else name), codec


def extension(path: Path) -> str:
    """The suffix before any compression suffix, in lower case: "csv" for "a.CSV.gz"."""
    return os.path.splitext(split_compression(path)[0])[1][1:].lower()


@contextmanager
def open_bytes(
    path: Path, *, decompress: bool = True, watch: Watch | None = None
) -> Iterator[IO[bytes]]:
    """Open a path or URL. Failures to open or to read it become `InputError`."""
    fs, inner = filesystem(path)
    codec = split_compression(path)[1] if decompress else None
    try:
        with ExitStack() as stack:
            file = raw = stack.enter_context(fs.open(inner, "rb"))
            if watch is not None and (size := fs.size(inner)):
                watch(lambda: 1.0 if raw.closed else raw.tell() / size)
            if codec == "zip":
                file = stack.enter_context(_only_member(zipfile.ZipFile(file), path))
            elif codec in ("gzip", "zstd"):
                file = stack.enter_context(pa.CompressedInputStream(file, codec))
            elif codec:
                file = stack.enter_context(compr[codec](file, mode="rb"))
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is whole, and is what its name says."
        ) from None


def read_lines(
    path: Path,
    encoding: str | None = None,
    watch: Watch | None = None,
    newline: str | None = None,
    errors: str = "strict",
) -> Iterator[str]:
    """A file's lines, each ending in a line feed if it had any line end.

    `encoding` is the user's setting, or None for a file that no setting applies to, which must be
    UTF-8. `newline` and `errors` are `open`'s.
    """
    codec, number = check_encoding(encoding), 0
    with open_bytes(path, watch=watch) as file:
        text = io.TextIOWrapper(file, codec, errors, newline)
        # Each read waits for the GIL behind the workers' threads, so reads must be few.
        text._CHUNK_SIZE = _READ_BYTES  # type: ignore[attr-defined]
        try:
            while line := text.readline(MAX_CHARACTERS + 1):
                number += 1
                if len(line) > MAX_CHARACTERS:
                    raise too_long(f"{path}, line {number}")
                # UTF-16 without a byte order mark passes for UTF-8, with a zero between letters.
                if number == 1 and "\0" in line:
                    raise _not_text(path, number, encoding)
                yield line
        except UnicodeDecodeError as error:
            # The decoder fails on a block that starts within the first line not yet given out.
            before = error.object[: error.start].count(b"\n")
            raise _not_text(path, number + before + 1, encoding) from None
        except UnicodeError:
            raise _not_text(path, number + 1, encoding) from None


def check_encoding(encoding: str | None) -> str:
    """The codec for an encoding's name. For UTF-8 it is the one that skips a byte order mark."""
    encoding = Files.encoding if encoding is None else encoding
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"`encoding` {encoding} is unknown. Try cp1252 or utf-16.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def too_long(place: str) -> InputError:
    return InputError(f"{place} is longer than {MAX_CHARACTERS:,} characters. Split the document.")


def _not_text(path: Path, line: int, encoding: str | None) -> InputError:
    named = "Name the file's encoding with `encoding`, such as cp1252 or utf-16."
    return InputError(
        f"{path}, line {line}: these bytes are not {(encoding or Files.encoding).upper()} text. "
        + (named if encoding else "Save the file as UTF-8.")
    )


def _only_member(archive: zipfile.ZipFile, path: Path) -> IO[bytes]:
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files, not one. Unpack it first.")
    return archive.open(names[0])
