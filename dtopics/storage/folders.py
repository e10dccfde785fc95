"""Folders of Parquet tables with a JSON manifest, as their readers and writers see them."""

import binascii
import uuid
from base64 import b64decode
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from dtopics.errors import InputError
from dtopics.storage import files, paths
from dtopics.storage.locks import read_lock, taken_over
from dtopics.storage.manifests import MANIFEST, Manifest
from dtopics.storage.migration import OlderTables, migrate
from dtopics.storage.paths import Path


@dataclass(frozen=True)
class Folder:
    """One generation of a folder's tables. Small, so tasks take it as an argument.

    A table named ``staged-...`` is scratch space in Arrow's own format, which is several times
    quicker than Parquet. It goes when its draft ends.
    """

    url: str
    generation: int
    stamp: str | None = None  #: its manifest's, once it has one
    draft: str | None = None  #: its draft's token, until then
    mode: int | None = None  #: the permissions of new files
    older: OlderTables | None = None  #: for a folder of an earlier format

    def name(self, table: str, part: int) -> str:
        suffix = "arrow" if table.startswith("staged-") else "parquet"
        return f"{table}/g{self.generation}-{part:05d}.{suffix}"

    def file(self, table: str, part: int = 0) -> str:
        return f"{self.url}/{self.name(table, part)}"

    def waiting(self, name: str) -> str:
        """Where a file with a fixed name, such as ``en.vec``, is until the manifest lists it."""
        return f".g{self.generation}-{name}"

    def read(self, table: str, part: int = 0, columns: Sequence[str] | None = None) -> pa.Table:
        if self.older:
            return self.older.read(self._read_as_stored, table, part, columns)
        return self._read_as_stored(table, part, columns)

    def copy_to(self, target: "Folder", tables: Iterable[tuple[str, int]]) -> None:
        """Write these (table, part) files in another folder."""
        for table, part in tables:
            if self.older:
                target.write(table, part, self.read(table, part))
            else:
                target.write_bytes(table, part, self._read_bytes(table, part))

    @property
    def is_borrowed(self) -> bool:
        """Whether the tables are read from a folder that was written as another kind."""
        return self.older is not None and self.older.corpus_in_model

    def manifest(self) -> Manifest:
        """The one that the folder was opened with, if it is still there."""
        return _manifest(self.url, self.stamp or "")

    def listed(self) -> Collection[str]:
        """The files that the manifest has checksums of."""
        return (_checksums(self.url, self.stamp) if self.stamp else None) or ()

    def verified(self, name: str) -> str:
        """The URL of a file with a fixed name, checked against the manifest if that lists it."""
        url = f"{self.url}/{name}"
        if name not in self.listed():
            return url
        # A commit that was cut off after its manifest leaves the file waiting.
        if paths.exists(waiting := f"{self.url}/{self.waiting(name)}"):
            url = waiting
        with self._reading(name):
            self._verify(name, paths.file_hash(url))
        return url

    def staged(
        self, table: str, part: int, columns: Sequence[str] = (), batch: int = 0
    ) -> pa.Table:
        with (
            self._reading(self.name(table, part)),
            paths.open_file(self.file(table, part), cache_type="none") as file,
        ):
            fields = list(map(pa.ipc.open_file(file).schema.get_field_index, columns))
            options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
            return pa.table(pa.ipc.open_file(file, options=options).get_batch(batch))

    def write(self, table: str, part: int, content: pa.Table, *, plain: bool = False) -> None:
        self.write_bytes(table, part, files.to_parquet(content, plain=plain))

    def write_bytes(self, table: str, part: int, data: bytes) -> None:
        with self.create(self.name(table, part)) as file:
            file.write(data)

    def stage(self, table: str, part: int, *batches: pa.Table) -> None:
        """Write a staged table, whose batches can be read one at a time."""
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with (
            self.create(self.name(table, part)) as file,
            pa.ipc.new_file(file, batches[0].schema, options=options) as writer,
        ):
            for batch in batches:
                writer.write_batch(pa.concat_batches(batch.to_batches()))

    @contextmanager
    def create(self, name: str) -> Iterator[IO[bytes]]:
        """Open a new file of the draft. A task that has outlived its draft writes nothing."""
        url = f"{self.url}/{name}"
        is_fixed = "/" not in name and name != MANIFEST
        target = f"{self.url}/{self.waiting(name)}" if is_fixed else url
        hidden = files.hidden_name(url, f"{self.draft}-{uuid.uuid4().hex[:8]}")
        self._check_draft()
        with files.removed_on_failure(hidden):
            with files.created(hidden, self.mode, url) as file:
                yield file
            self._check_draft()
            files.move(hidden, target)

    def damaged(self, table: str, part: int = 0, how: str = "") -> InputError:
        how = how or "does not agree with the rest of its folder"
        return self._unusable(self.name(table, part), how)

    def only(self, *files: tuple[str, int]) -> "Folder":
        """As much of the folder as a task needs to read these (table, part) files."""
        return self

    def _read_as_stored(self, table: str, part: int, columns: Sequence[str] | None) -> pa.Table:
        data = self._read_bytes(table, part)
        with self._reading(self.name(table, part)):
            file = pq.ParquetFile(pa.BufferReader(data))
            content = file.read(columns, use_threads=False)
            if self.stamp and not self.listed():
                _check_unlisted(file, content)
            return content

    def _read_bytes(self, table: str, part: int) -> bytes:
        with self._reading(name := self.name(table, part)):
            data = paths.read_bytes(f"{self.url}/{name}")
        self._verify(name, paths.checksum(data))
        return data

    def _check_draft(self) -> None:
        if self.draft and self.draft != (read_lock(self.url) or {}).get("claims", {}).get("open"):
            raise taken_over(self.url)

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except pa.ArrowMemoryError:
            raise
        except (OSError, UnicodeError, binascii.Error, pa.ArrowException) as error:
            raise self._unusable(name, f"is missing or damaged ({error})") from None

    def _verify(self, name: str, found: str) -> None:
        if self.stamp is None:
            return
        listed = _checksums(self.url, self.stamp)
        if listed is None:  # with no checksums, only the manifest can show a replacement
            _manifest(self.url, self.stamp)
        elif listed.get(name) != found:
            raise self._unusable(name, "is damaged or was changed: its checksum does not match")

    def _unusable(self, name: str, how: str) -> InputError:
        if self.stamp is not None:
            _manifest(self.url, self.stamp)
        advice = "Restore the folder, or build it again"
        if "/" not in name:  # other programs edit such files
            advice += f". To use its files as they are, remove {MANIFEST}"
        return InputError(f"{self.url}/{name} {how}. {advice}.")


@dataclass(frozen=True)
class MemoryFolder(Folder):
    """The same files in memory, for a result that has no place yet."""

    url: str = "memory"
    generation: int = 0
    files: dict[tuple[str, int], bytes] = field(default_factory=dict, repr=False)

    def write_bytes(self, table: str, part: int, data: bytes) -> None:
        self.files[table, part] = data

    def _read_bytes(self, table: str, part: int) -> bytes:
        return self.files[table, part]

    def only(self, *files: tuple[str, int]) -> Folder:
        return MemoryFolder(files={file: self.files[file] for file in files})


def open_folder(path: Path, kind: str) -> tuple[Folder, dict[str, Any]]:
    """Open a finished folder of one kind ("corpus", "model", ...), in today's format."""
    manifest = Manifest.read(path)
    if manifest is None:
        why = f"it has no {MANIFEST}" if paths.exists(path) else "it does not exist"
        if read_lock(paths.locate(path)) is not None:
            why = "it is still being written, or its writing was cut off"
        raise InputError(f"{path} is not a dtopics {kind}: {why}. Check the path.")
    folder = Folder(paths.locate(path), manifest.facts["generation"], manifest.content)
    facts, older = migrate(manifest.facts, kind, folder.read)
    if facts["kind"] != kind:
        raise InputError(f"{path} holds a {facts['kind']}, but a {kind} is needed here.")
    return replace(folder, older=older), facts


@contextmanager
def unchanged(path: Path) -> Iterator[None]:
    """Raise if a folder is replaced during a block that reads its files by their URLs."""
    before = Manifest.read(path)
    try:
        yield
    finally:
        if before is not None:
            _manifest(paths.locate(path), before.content)


def _check_unlisted(file: pq.ParquetFile, content: pa.Table) -> None:
    """For a file with no checksum: it holds its schema twice, and text must be UTF-8."""
    content.validate(full=True)
    if copy := (file.metadata.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(b64decode(copy)))
        if not schema.equals(file.schema_arrow):
            raise pa.ArrowInvalid("its two schemas differ")


@lru_cache(maxsize=64)
def _checksums(url: str, stamp: str) -> dict[str, str] | None:
    """Each process reads these for itself, since they would weigh on every task."""
    return _manifest(url, stamp).checksums


def _manifest(url: str, stamp: str) -> Manifest:
    """The manifest that a reader opened, if it is still the folder's."""
    manifest = Manifest.read(url)
    if manifest is None:
        raise InputError(f"{url} was moved or removed after it was opened. Check the path.")
    if manifest.content != stamp:
        raise InputError(f"{url} was replaced after it was opened. Open it again.")
    return manifest
