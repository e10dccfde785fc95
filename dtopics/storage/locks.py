"""One writer to a folder at a time, on any file system.

A lock is a file that names its process and is renewed every few seconds. On the same machine the
system tells at once whether that process lives; from another, the renewals tell.
"""

import os
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path as LocalPath
from typing import Any

import psutil

from dtopics.errors import InputError, notice
from dtopics.storage import files, paths

LOCK = ".dtopics.lock"

RENEW_SECONDS = 4.0
LEASE_SECONDS = 20.0
# A lock this old is dead, however far apart two machines' clocks are.
_ABANDONED_SECONDS = 900.0

_held: set[str] = set()  # the tokens of this process's locks


class Lock:
    """A folder's lock, held for a block.

    Its `claims` are stored with it, and pass to whoever takes over from a process that died.
    """

    def __init__(self, path: paths.Path) -> None:
        self.url, self.name = paths.locate(path), os.fspath(path)
        self.claims: dict[str, Any] = {}
        self.vacate = False  #: remove the folder afterwards, if it is empty
        self._file, self._token = f"{self.url}/{LOCK}", uuid.uuid4().hex
        self._writing, self._released = threading.Lock(), threading.Event()

    def __enter__(self) -> "Lock":
        self.vacate = not paths.exists(self.url)
        _held.add(self._token)
        try:
            if (found := read_lock(self.url)) is None:
                self._create()
            else:
                self._take_over(found)
            self.check()
            threading.Thread(target=self._renew, name="dtopics-lock", daemon=True).start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        _held.discard(self._token)
        with self._writing, suppress(OSError):
            if self.is_mine():
                if self.claims:  # there is tidying left for the next writer
                    self._store(pid=None)
                else:
                    paths.remove(self._file)
            if self.vacate:
                paths.remove_if_empty(self.url)

    def is_mine(self) -> bool:
        return (read_lock(self.url) or {}).get("token") == self._token

    def check(self) -> None:
        if not self.is_mine():
            raise taken_over(self.name)

    def claim(self, **claims: Any) -> None:
        with self._writing:
            self.check()
            self.claims = claims
            self._store()

    def _create(self) -> None:
        if not paths.is_local(self.url):
            # Where two writers both get here, the last one wins and the other's `check` fails.
            self._store()
            return
        with files.writing(self.name):
            os.makedirs(self.url, exist_ok=True)
            try:
                file = open(self._file, "xb")  # noqa: SIM115
            except FileExistsError:
                raise self._busy(read_lock(self.url) or {}) from None
            try:
                with file:
                    file.write(self._content())
            except BaseException:
                os.remove(self._file)
                raise

    def _take_over(self, found: dict[str, Any]) -> None:
        alive = _is_alive(found)
        if alive is None:
            alive = self._is_renewed(found)
        if alive:
            raise self._busy(read_lock(self.url) or found)
        self.claims, self.vacate = found.get("claims", {}), found.get("vacate", False)
        paths.remove(files.hidden_name(self._file, found.get("token", "")))
        self._store()

    def _is_renewed(self, found: dict[str, Any]) -> bool:
        if time.time() - found.get("renewed", time.time()) > _ABANDONED_SECONDS:
            return False
        notice(
            f"{self.name} is locked by {_holder(found)}. Waiting up to {LEASE_SECONDS:.0f} seconds "
            "to see whether that still runs."
        )
        deadline = time.monotonic() + LEASE_SECONDS
        while (now := read_lock(self.url)) == found and time.monotonic() < deadline:
            time.sleep(RENEW_SECONDS / 10)
        return now not in (found, None)

    def _busy(self, found: dict[str, Any]) -> InputError:
        return InputError(
            f"{self.name} is being written by {_holder(found)}. Wait for that to end, stop it, or "
            "choose another folder."
        )

    def _renew(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with self._writing, suppress(OSError):
                if not self._released.is_set() and self.is_mine():
                    self._store()

    def _store(self, **changes: Any) -> None:
        hidden = files.hidden_name(self._file, self._token)
        with files.removed_on_failure(hidden):
            with files.created(hidden, None, self.name) as file:
                file.write(self._content(**changes))
            files.move(hidden, self._file)

    def _content(self, **changes: Any) -> bytes:
        process = {"pid": os.getpid(), "started": psutil.Process().create_time()}
        holder = {"host": socket.gethostname(), "system": _system(), **process}
        state = {"renewed": time.time(), "vacate": self.vacate, "claims": self.claims}
        return files.to_json({"token": self._token, **holder, **state, **changes})


def read_lock(url: str) -> dict[str, Any] | None:
    """A folder's lock: None if it has none, and empty if it is not all there yet."""
    try:
        return paths.read_json(f"{url}/{LOCK}")
    except InputError:
        return {}


@contextmanager
def sign(url: str) -> Iterator[str]:
    """The URL of a file that this process wrote in a folder, for others to look for."""
    if (read_lock(url) or {}).get("token") in _held:
        yield f"{url}/{LOCK}"
        return
    # Named after the lock, so that nobody takes it for the user's if this process is killed.
    is_new, probe = not paths.exists(url), f"{url}/{LOCK}.{uuid.uuid4().hex}"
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


def _holder(lock: dict[str, Any]) -> str:
    return f"process {lock['pid']} on {lock['host']}" if lock.get("pid") else "another process"


def _is_alive(lock: dict[str, Any]) -> bool | None:
    """Whether a lock's process still holds it, or None if this system cannot tell."""
    if lock.get("pid", 0) is None:
        return False
    if lock.get("system") != _system():
        return None
    if lock["pid"] == os.getpid():
        return lock["token"] in _held
    try:
        process = psutil.Process(lock["pid"])
        if process.status() == psutil.STATUS_ZOMBIE:
            return False
        # Another start is another process with the same number, or a clock that was set.
        return abs(process.create_time() - lock["started"]) < 2 or None
    except psutil.NoSuchProcess:
        return False
    except psutil.Error:
        return None


def _system() -> str:
    """The same for processes that see each other's numbers. Containers may share a host's name."""
    parts = [socket.gethostname()]
    with suppress(OSError):
        parts.append(LocalPath("/proc/sys/kernel/random/boot_id").read_text().strip())
        parts.append(os.readlink("/proc/self/ns/pid"))
    return " ".join(parts)
