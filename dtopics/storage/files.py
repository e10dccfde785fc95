"""Writing files, which appear whole or not at all."""

import io
import json
import os
import stat
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from dtopics.errors import DtopicsError, InputError, WriteError, listed
from dtopics.storage.paths import (
    Path,
    exists,
    filesystem,
    is_folder,
    is_local,
    locate,
    real_place,
    remove,
    retried_while_open,
)


def refuse_existing(path: Path, overwrite: bool, *suffixes: str) -> None:
    """Raise unless a file may be written at `path`. Call it before the work, not after."""
    if is_folder(path):
        raise InputError(f"{path} is a folder. Name a file to write.")
    if suffixes and not os.fspath(path).lower().endswith(suffixes):
        choices = listed(suffixes, "or")
        raise InputError(f"The name {path} must end in {choices}.")
    if is_local(path) and exists(path) and not os.path.isfile(locate(path)):
        raise InputError(f"{path} is a device or a pipe. Name an ordinary file to write.")
    if not overwrite and exists(path):
        raise already_exists(path)


def already_exists(path: Path) -> InputError:
    return InputError(
        f"{path} already exists. Pass `overwrite=True` to replace it, or choose another name."
    )


@contextmanager
def new_file(path: Path, overwrite: bool = True) -> Iterator[IO[bytes]]:
    """Open a binary file that appears at `path` whole, or not at all."""
    with new_files([path], overwrite) as (file,):
        yield file


@contextmanager
def new_files(paths: Sequence[Path], overwrite: bool = True) -> Iterator[list[IO[bytes]]]:
    """Open binary files, none of which takes its name until all are complete.

    A file that is replaced keeps its permissions, and a link to it stays a link.
    """
    for path in paths:
        refuse_existing(path, overwrite)
    targets = list(map(real_place, paths))
    hidden = [hidden_name(target, uuid.uuid4().hex) for target in targets]
    with removed_on_failure(*hidden):
        with ExitStack() as stack:
            opened = map(created, hidden, map(permissions, targets), paths)
            yield list(map(stack.enter_context, opened))
        move_all(dict(zip(hidden, targets, strict=True)))


@contextmanager
def removed_on_failure(*urls: str) -> Iterator[None]:
    try:
        yield
    except BaseException:
        for url in urls:
            with suppress(OSError):
                remove(url)
        raise


def write_bytes(path: Path, data: bytes) -> None:
    with new_file(path) as file:
        file.write(data)


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_bytes(path, to_json(content))


def to_json(content: dict[str, Any]) -> bytes:
    return json.dumps(content, indent=1, ensure_ascii=False).encode() + b"\n"


def to_parquet(table: pa.Table, *, plain: bool = False) -> bytes:
    """`plain` is for long lists of numbers, where dictionaries cost time and save no space."""
    sink = pa.BufferOutputStream()
    options = {"use_dictionary": not plain, "write_statistics": not plain}
    pq.write_table(table, sink, compression="zstd", **options)
    return sink.getvalue().to_pybytes()


def write_parquet(path: Path, blocks: Iterator[pa.Table]) -> None:
    """Write one or more tables as a file that is read on its own, and so has its own checksums."""
    first, options = next(blocks), {"compression": "zstd", "write_page_checksum": True}
    with new_file(path) as file, pq.ParquetWriter(file, first.schema, **options) as writer:
        for block in chain([first], blocks):
            writer.write_table(block)


def hidden_name(url: str, tag: str) -> str:
    """Where a file is until it is complete."""
    parent, _, name = url.rpartition("/")
    return f"{parent}/.{name[:40]}.{tag}.tmp"  # a name may be at the system's limit already


def permissions(url: str) -> int | None:
    """Those of a local file, if there is one."""
    with suppress(OSError):
        return stat.S_IMODE(os.stat(url).st_mode) if is_local(url) else None
    return None


@contextmanager
def created(url: str, mode: int | None, name: Path) -> Iterator[IO[bytes]]:
    """Open a file that does not exist yet. A failure to write it speaks of `name`."""
    fs, inner = filesystem(url)
    with writing(name):
        if not fs.async_impl:  # an object store has no folders
            fs.makedirs(inner.rpartition("/")[0] or "/", exist_ok=True)
        file = _create_local(inner, mode) if is_local(url) else fs.open(inner, "wb")
    try:
        yield _Named(file, name)  # type: ignore[misc]
        with writing(name):
            if is_local(url):
                # Without this, a power cut could keep the new name and lose the content.
                file.flush()
                os.fsync(file)
            file.close()
    finally:
        with suppress(OSError):
            file.close()


def move_all(moves: dict[str, str]) -> None:
    """Give files their names. Once one has moved, an interrupt does not keep the rest back."""
    try:
        for source, target in moves.items():
            move(source, target)
    except BaseException:
        if len(left := list(filter(exists, moves))) < len(moves):
            for source in left:
                move(source, moves[source])
        raise


def move(source: str, target: str) -> None:
    """Replace `target` in one step."""
    (fs, old), (_, new) = filesystem(source), filesystem(target)
    with writing(target):
        if is_local(source):
            retried_while_open(os.replace)(old, new)
        elif type(fs).mv is AbstractFileSystem.mv:  # which takes brackets for a pattern
            fs.cp_file(old, new)
            fs.rm_file(old)
        else:
            fs.mv(old, new)


@contextmanager
def writing(name: Path) -> Iterator[None]:
    """Name the file in a failure to write it."""
    try:
        yield
    except DtopicsError:
        raise
    except OSError as error:
        raise WriteError.of(name, error) from error


def _create_local(path: str, mode: int | None) -> IO[bytes]:
    file = open(path, "xb", opener=partial(os.open, mode=mode or 0o666))  # noqa: SIM115
    if mode is not None:
        with suppress(OSError):  # some disks keep no permissions
            os.chmod(path, mode)  # since the umask applied to the mode above
    return file


class _Named(io.RawIOBase):
    """Tells a failure to write from the other errors of the block that writes."""

    def __init__(self, file: IO[bytes], name: Path) -> None:
        self._file, self._name = file, name

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._file.tell()

    def write(self, data: Any) -> int:
        with writing(self._name):
            self._file.write(data)
        return memoryview(data).nbytes
