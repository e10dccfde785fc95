"""One writer to a folder at a time, on any file system.

A lock has two parts. The *record* is a file in the folder that names its writer. A writer reads it
before each change, and stops if it names another. That alone keeps two runs' files apart.

The *system lock* tells whether the record's writer still runs, since the system releases it when a
process dies. It is on a file in the folder. Where that cannot be, as in an object store, it is on a
temporary file, and tells only of writers on the same machine. A record from another machine then
refuses a new writer, until the user says to take the folder over.
"""

import os
import socket
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from filelock import FileLock, Timeout

from dtopics.errors import InputError
from dtopics.storage import files, paths

#: The record's name, which is also part of the name of every other file of a lock.
LOCK = ".dtopics.lock"
_SYSTEM_LOCK = f"{LOCK}.system"


class Lock:
    """A folder's lock, held for a block.

    Its `claims` are stored in its record, and pass to the next writer if this one dies.
    `take_over` says whether to stop a writer that may still run on another machine. It is None
    for a caller whose user has no option for that, and must delete the record.
    """

    def __init__(self, path: paths.Path, take_over: bool | None = None) -> None:
        self.url, self.name = paths.locate(path), os.fspath(path)
        self.claims: dict[str, Any] = {}
        self.inherited: dict[str, Any] = {}  #: the claims that an earlier writer left
        self.vacate = False  #: remove the folder afterwards, if it is empty
        self._record, self._token = f"{self.url}/{LOCK}", uuid.uuid4().hex
        self._take_over = take_over

    def __enter__(self) -> "Lock":
        self.vacate = not paths.exists(self.url)
        with ExitStack() as stack:
            stack.callback(self._remove_empty_folder)
            self._scope = self._take_system_lock(stack)
            earlier = self._read()
            if not (self._has_ended(earlier) or self._take_over):
                raise self._may_be_busy(earlier)
            self.claims = self.inherited = earlier.get("claims", {})
            self.vacate = earlier.get("vacate", self.vacate)
            stack.callback(self._release)
            self._store(earlier)
            self._remove_temporary_files()
            self.check()
            self._leave = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._leave()

    def check(self) -> dict[str, Any]:
        """Give the record, or raise if another writer has taken the folder over."""
        if (record := self._read()).get("token") != self._token:
            raise taken_over(self.name)
        return record

    def claim(self, **claims: Any) -> None:
        record, self.claims = self.check(), claims
        self._store(record)

    def _take_system_lock(self, stack: ExitStack) -> str:
        """Give the lock's scope: two writers with the same one cannot run at once."""
        if paths.is_local(self.url):
            try:
                stack.enter_context(_system_lock(f"{self.url}/{_SYSTEM_LOCK}"))
                return "folder"
            except Timeout:
                raise self._busy() from None
            except OSError:
                pass  # some Lustre and FUSE mounts have no locks
        file = f"{tempfile.gettempdir()}/dtopics-{paths.checksum(os.fsencode(self.url))}.lock"
        try:
            stack.enter_context(_system_lock(file))
            return f"{socket.gethostname()} {file!a}"
        except OSError as error:
            # With no record, it is another store's folder: each process has its own memory://.
            if isinstance(error, Timeout) and self._read():
                raise self._busy() from None
            return self._token

    def _has_ended(self, record: dict[str, Any]) -> bool:
        """A record with no process was released with claims. Otherwise the system lock tells."""
        return not record.get("pid") or record.get("scope", self._scope) == self._scope

    def _read(self) -> dict[str, Any]:
        return read_lock(self.url) or {}

    def _store(self, replaced: dict[str, Any], **changes: Any) -> None:
        """Replace the record, unless another writer has done so since it was read.

        One that takes over after the comparison removes the temporary file, so the move fails.
        """
        writer = {"token": self._token, "pid": os.getpid(), "host": socket.gethostname()}
        state = {"scope": self._scope, "vacate": self.vacate, "claims": self.claims}
        hidden = files.hidden_name(self._record, self._token)
        with files.removed_on_failure(hidden):
            with files.created(hidden, None, self.name) as file:
                file.write(files.to_json(writer | state | changes))
            if self._read() != replaced:
                raise self._busy()
            files.move(hidden, self._record)

    def _release(self) -> None:
        with suppress(OSError, InputError):
            if self._scope != "folder":  # the attempt to lock this file has left it there
                paths.remove(f"{self.url}/{_SYSTEM_LOCK}")
            record = self.check()
            if self.claims:  # the next writer must finish the tidying
                self._store(record, pid=None)
            else:
                paths.remove(self._record)

    def _remove_temporary_files(self) -> None:
        for name in paths.names_in(self.url):
            if name.startswith(f".{LOCK}.") and name.endswith(".tmp"):
                paths.remove(f"{self.url}/{name}")

    def _remove_empty_folder(self) -> None:
        if self.vacate:
            paths.remove_if_empty(self.url)

    def _busy(self) -> InputError:
        return InputError(
            f"{self.name} is being written by {_writer(self._read())}. Wait for that "
            "to end, stop it, or choose another folder."
        )

    def _may_be_busy(self, record: dict[str, Any]) -> InputError:
        way_on = "pass `overwrite=True` to take over, or `resume=True` to go on with a training run"
        if self._take_over is None:
            way_on = f"delete {self._record} and run this again"
        return InputError(
            f"{self.name} is being written by {_writer(record)}, unless that was killed. This "
            f"storage has no locks that would tell. If it has ended, {way_on}."
        )


def read_lock(url: str) -> dict[str, Any] | None:
    """A folder's record: None if it has none, and empty if it is damaged."""
    try:
        return paths.read_json(f"{url}/{LOCK}")
    except InputError:
        return {}


@contextmanager
def probe_file(url: str) -> Iterator[str]:
    """Write an empty file in a folder for this block, and give its URL for workers to look for."""
    # Named as a lock's temporary file, so that the next writer removes it if this one is killed.
    is_new, probe = not paths.exists(url), files.hidden_name(f"{url}/{LOCK}", uuid.uuid4().hex)
    try:
        with files.created(probe, None, url):
            pass
        yield probe
    finally:
        with suppress(OSError):
            paths.remove(probe)
        if is_new:
            paths.remove_if_empty(url)


def taken_over(name: str) -> InputError:
    return InputError(
        f"This run no longer holds the lock of {name}: another command took the folder over, or it "
        "was removed. Nothing more is written there. Run again, with a folder of its own."
    )


@contextmanager
def _system_lock(file: str) -> Iterator[None]:
    with FileLock(file, blocking=False, thread_local=False, fallback_to_soft=False):
        try:
            yield
        finally:
            # Before the release, or this could remove the file that the next writer has locked.
            with suppress(OSError):
                os.remove(file)


def _writer(record: dict[str, Any]) -> str:
    return f"process {record['pid']} on {record['host']}" if record.get("pid") else "another run"
