"""Replacing a folder's content in one step, and deleting only what is ours.

Object stores cannot rename a folder, so it is replaced in place: each write is a new *generation*
of files beside the old ones, and writing the manifest switches from one to the other.

Before any file is written, the folder's lock claims a generation that no file has, and the files of
the manifest that it will replace. Only claimed files are ever deleted, and only once the manifest
does not list them. So whoever holds the lock next can finish the job of a process that died.
"""

import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from typing import Any

from dtopics.errors import InputError
from dtopics.storage import files, paths
from dtopics.storage.folders import Folder
from dtopics.storage.locks import LOCK, Lock
from dtopics.storage.manifests import MANIFEST, Manifest
from dtopics.storage.paths import Path

_PART = re.compile(r"[\w-]+/g(\d+)-\d{5,}\.(?:parquet|arrow)")
_WAITING = re.compile(r"\.g(\d+)-([^/]+)")


@contextmanager
def locked(path: Path, take_over: bool | None = None) -> Iterator[Lock]:
    """Hold a folder's `Lock` against other writers, and clear what a dead one left in it."""
    if paths.is_file(path):
        raise InputError(f"{path} is a file. Name a folder to write.")
    with Lock(path, take_over) as lock:
        _settle(lock)
        yield lock


class Draft:
    """A folder being written. Readers see the earlier content until `commit`.

    Use it as a context manager: leaving without a commit removes what was written. It locks the
    folder, unless it is given a lock on it. `overwrite` also lets it take the lock over.
    """

    folder: Folder

    def __init__(self, place: Path | Lock, kind: str, overwrite: bool) -> None:
        self._place, self._kind, self._overwrite = place, kind, overwrite

    def __enter__(self) -> "Draft":
        with ExitStack() as stack:
            if isinstance(self._place, Lock):
                self.lock = self._place
            else:
                self.lock = stack.enter_context(locked(self._place, self._overwrite))
            url, token = self.lock.url, uuid.uuid4().hex[:12]
            _settle(self.lock)
            earlier, names = Manifest.read(self.lock.name), _names(url)
            self._check(earlier, names)
            # A writer that was taken over may be in the middle of writing or removing a file.
            taken = {*map(_generation, names), self.lock.inherited.get("generation")}
            first = earlier.facts["generation"] + 1 if earlier else 0
            generation = next(number for number in count(first) if number not in taken)
            mode = files.permissions(f"{url}/{MANIFEST}")
            self.folder = Folder(url, generation, draft=token, mode=mode)
            stack.callback(self._tidy)
            replaced = earlier.own(names) if earlier else []
            self.lock.claim(open=token, token=token, generation=generation, replaced=replaced)
            self._leave = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._leave()

    def commit(
        self, facts: dict[str, Any], spread: Callable[..., Iterable[str]] = map
    ) -> dict[str, Any]:
        """Make the new files the content of `folder`, and return the facts as they are stored.

        `spread` is a `map` that may have the workers read the files for their checksums.
        """
        url, generation = self.folder.url, self.folder.generation
        new = [name for name in _names(url) if _generation(name) == generation]
        new = [name for name in new if not name.startswith("staged-")]
        checksums = spread(paths.file_hash, [f"{url}/{name}" for name in new])
        listed = dict(sorted(zip(map(_final_name, new), checksums, strict=True)))
        facts = {name: fact for name, fact in facts.items() if name != "amends"}
        manifest = Manifest.new({**facts, "kind": self._kind, "generation": generation}, listed)
        with self.folder.create(MANIFEST) as file:
            file.write(files.to_json(manifest.to_json()))
        _name_waiting(url, manifest, new)
        self.folder = Folder(url, generation, manifest.stamp)
        return manifest.facts

    def _check(self, earlier: Manifest | None, names: list[str]) -> None:
        path, kind = self.lock.name, self._kind
        if earlier is None:
            if names and not self._overwrite:
                raise InputError(
                    f"{path} already exists and holds other files, such as {names[0]}. Choose a "
                    f"new folder, or pass `overwrite=True` to write the {kind} beside them."
                )
        elif (other := earlier.facts["kind"]) != kind:
            raise InputError(f"{path} holds a {other}. Name another folder for a {kind}.")
        elif not self._overwrite:
            raise files.already_exists(path)

    def _tidy(self) -> None:
        # If this fails the claims stay, for the next writer.
        with suppress(OSError, InputError):
            _settle(self.lock)


def amend(folder: Folder, changes: dict[str, Any]) -> dict[str, Any]:
    """Change what a finished folder's manifest says, and no other file. Its readers go on."""
    with locked(url := folder.url) as lock:
        earlier = folder.manifest()
        listed = earlier.checksums or {
            name: paths.file_hash(f"{url}/{name}") for name in earlier.own(_names(url))
        }
        manifest = Manifest.new({**earlier.facts, **changes, "amends": earlier.content}, listed)
        lock.check()
        files.write_bytes(f"{url}/{MANIFEST}", files.to_json(manifest.to_json()))
    return manifest.facts


def remove_folder(place: Path | Lock, kind: str) -> None:
    """Remove a folder that dtopics wrote, manifest first, and leave any other file in it."""
    with Draft(place, kind, overwrite=True) as draft:
        if paths.exists(manifest := f"{draft.folder.url}/{MANIFEST}"):
            draft.lock.vacate = True
            paths.remove(manifest)


def _settle(lock: Lock) -> None:
    """Make the files that a lock claims agree with the manifest, however their draft ended."""
    if not (claims := lock.claims):
        return
    with suppress(OSError):  # on a full disk, the removals below must still happen
        lock.claim(**claims | {"open": None})
    # Every file, the manifest too, gets its name by a move from a temporary one. Once those are
    # gone, a task or a writer that still runs can change nothing that is read below.
    _remove(lock, [name for name in _names(lock.url) if f".{claims['token']}-" in name])
    manifest, names, replaced = Manifest.read(lock.name), _names(lock.url), set(claims["replaced"])
    moved = _name_waiting(lock.url, manifest, names) if manifest else []
    kept = {*moved, *manifest.own(names + list(map(_final_name, moved)))} if manifest else set()
    claimed = replaced | {name for name in names if _generation(name) == claims["generation"]}
    _remove(lock, sorted(claimed.intersection(names) - kept))
    lock.claims = {}


def _remove(lock: Lock, names: list[str]) -> None:
    """Remove files, and the tables' folders that this leaves empty."""
    lock.check()
    for name in names:
        paths.remove(f"{lock.url}/{name}")
    for table in {name.rpartition("/")[0] for name in names} - {""}:
        paths.remove_if_empty(f"{lock.url}/{table}")


def _name_waiting(url: str, manifest: Manifest, names: list[str]) -> list[str]:
    """Give their names to the files that waited for this manifest."""
    waiting = [
        name
        for name in filter(_WAITING.fullmatch, names)
        if _generation(name) == manifest.facts["generation"] and manifest.own([_final_name(name)])
    ]
    files.move_all({f"{url}/{name}": f"{url}/{_final_name(name)}" for name in waiting})
    return waiting


def _names(url: str) -> list[str]:
    return [name for name in paths.files_in(url) if name != MANIFEST and LOCK not in name]


def _generation(name: str) -> int | None:
    found = _PART.fullmatch(name) or _WAITING.fullmatch(name)
    return int(found[1]) if found else None


def _final_name(name: str) -> str:
    return found[2] if (found := _WAITING.fullmatch(name)) else name
