"""Finding a user's files, and opening them, compressed or not, as bytes or as lines of text."""

import codecs
import glob
import io
import lzma
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.compression import compr
from fsspec.utils import compressions

from dtopics.errors import InputError
from dtopics.readers.kinds import refuse_other_kinds
from dtopics.settings import Files
from dtopics.storage import Path, filesystem

#: The longest line or document, in characters.
MAX_CHARACTERS = 50_000_000

#: A callback that is given a function, which tells how much of a file has been read, from 0 to 1.
Watch = Callable[[Callable[[], float]], None]

_READ_BYTES, _HEAD_BYTES = 2**20, 2**13
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
_CODECS = compressions | {"gzip": "gzip", "zst": "zstd"}


def matches(fs: AbstractFileSystem, path: str) -> list[str]:
    """The existing paths that `path` names.

    Brackets are common in names, such as "data [2024]". So as much of the path as exists is taken
    as it is, and in the rest, brackets are a pattern only if something matches them as one.
    """
    if fs.exists(path):
        return [path]
    folder = posixpath.dirname(path)
    while glob.has_magic(folder) and not fs.isdir(folder):
        folder = posixpath.dirname(folder)
    rest = path[len(folder) :]
    for pattern in dict.fromkeys([rest, rest.replace("[", "[[]")] if glob.has_magic(rest) else []):
        if found := fs.glob(glob.escape(folder) + pattern):
            return list(found)
    return []


def list_files(folder: str) -> dict[str, int]:
    """The size of each file under a folder, by relative name, without hidden and system files."""
    fs, inner = filesystem(folder)
    found = {
        name[len(inner.rstrip("/")) + 1 :]: details["size"]
        for name, details in fs.find(inner, detail=True).items()
    }
    return {name: found[name] for name in sorted(found) if not _is_hidden(name)}


def _is_hidden(name: str) -> bool:
    return any(
        part.startswith((".", "~$")) or part.lower() in _SYSTEM_FILES for part in name.split("/")
    )


def in_language_order(paths: list[str], langs: Sequence[str]) -> list[str]:
    """The paths as given, unless their names end in the language codes, in another order."""
    codes = [lang.lower().replace("_", "-") for lang in langs]
    code, named = "|".join(sorted(codes, key=len, reverse=True)), {}
    for path in paths:
        name = os.path.basename(split_compression(path)[0].rstrip(f"/{os.sep}"))
        name = name.lower().replace("_", "-")
        # In "news.en-es.es", the first two codes name the corpus and not the file's language.
        name = re.sub(rf"\b(?>{code})-({code})\b", "", name)
        found = re.findall(rf"(?<![^. -])(?:{code})(?![^. -])", name)
        named[found[-1] if found else None] = path
    return [named[each] for each in codes] if set(named) == set(codes) else paths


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
        with fs.open(inner, "rb") as raw, _decompressed(raw, codec, path) as file:
            if watch is not None and (size := fs.size(inner)):
                watch(lambda: 1.0 if raw.closed else raw.tell() / size)
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is whole, and is what its name says."
        ) from None


def _decompressed(file: IO[bytes], codec: str | None, path: Path) -> IO[bytes]:
    if codec == "zstd":  # fsspec needs another package for it before Python 3.14
        return pa.CompressedInputStream(file, codec)
    if codec != "zip":
        return compr[codec](file, mode="rb")
    # fsspec would open an archive's first file and ignore the others.
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not name.endswith("/")]
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InputError(f"{path} holds {len(names)} files, not one. Unpack it first.")
    return archive.open(names[0])


def read_lines(
    path: Path,
    encoding: str | None = None,
    watch: Watch | None = None,
    newline: str | None = None,
    errors: str = "strict",
) -> Iterator[str]:
    """A file's lines, each ending in a line feed if it had any line end.

    `encoding` is the user's setting, or None for a file that no setting applies to, which must be
    UTF-8. `newline` and `errors` mean what they do in `open`.
    """
    number = 0
    with _open_text(path, encoding, watch, newline, errors, lambda: number) as text:
        while line := text.readline(MAX_CHARACTERS + 1):
            number += 1
            if len(line) > MAX_CHARACTERS:
                raise too_long(f"{path}, line {number}")
            yield line


def read_text(path: Path, encoding: str | None, most: int) -> str:
    """A file's text, up to `most` characters."""
    with _open_text(path, encoding) as text:
        return text.read(most)


@contextmanager
def _open_text(
    path: Path,
    encoding: str | None,
    watch: Watch | None = None,
    newline: str | None = None,
    errors: str = "strict",
    lines_read: Callable[[], int] = int,
) -> Iterator[IO[str]]:
    codec = check_encoding(encoding)
    with open_bytes(path, watch=watch) as file:
        # Each read waits for the GIL behind the workers' threads, so reads must be few.
        buffered = io.BufferedReader(file, _READ_BYTES)  # type: ignore[type-var]
        head = buffered.peek()[:_HEAD_BYTES]
        refuse_other_kinds(path, extension(path), head)
        # UTF-16 without a byte order mark passes for UTF-8, with a zero between letters.
        if "\0" in head.decode(codec, "ignore").partition("\n")[0]:
            raise _not_text(path, 1, encoding)
        text = io.TextIOWrapper(buffered, codec, errors, newline)
        text._CHUNK_SIZE = _READ_BYTES  # type: ignore[attr-defined]
        try:
            yield text
        except UnicodeDecodeError as error:
            # The decoder fails on a block that starts within the first line not yet given out.
            before = error.object[: error.start].count(b"\n")
            raise _not_text(path, lines_read() + before + 1, encoding) from None
        except UnicodeError:
            raise _not_text(path, lines_read() + 1, encoding) from None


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
