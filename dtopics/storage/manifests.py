"""A folder's manifest: what the folder holds, and which files are its content."""

import json
from typing import Any, NamedTuple

from dtopics.errors import InputError
from dtopics.storage import migration, paths
from dtopics.storage.paths import Path

MANIFEST = "manifest.json"


class Manifest(NamedTuple):
    facts: dict[str, Any]  #: with the kind, the format version and the generation
    checksums: dict[str, str] | None  #: by file name, if it lists its files
    stamp: str  #: the checksum of all this, so it changes whenever the folder is replaced

    @classmethod
    def new(cls, facts: dict[str, Any], checksums: dict[str, str]) -> "Manifest":
        if "amends" not in facts:  # an amended folder keeps its files, and so their format
            facts = {**facts, "format_version": migration.FORMAT_VERSION}
        return cls(facts, checksums, _stamp({**facts, "files": checksums}))

    @classmethod
    def read(cls, path: Path) -> "Manifest | None":
        file, found = f"{path}/{MANIFEST}", paths.read_json(f"{paths.locate(path)}/{MANIFEST}")
        if found is None:
            return None
        if isinstance(version := found.get("format_version"), int):
            migration.refuse_newer(path, version)
        if isinstance(found.get("files"), dict) and "checksum" in found:
            if (stamp := found.pop("checksum")) != _stamp(found):
                raise InputError(
                    f"{file} is damaged or was edited: its checksum does not match. "
                    "Restore it, or remove the folder and build it again."
                )
            checksums = found.pop("files")
            return cls(found, checksums, stamp)
        if (facts := migration.unlisted_facts(found, file)) is None:
            raise InputError(f"{file} is damaged, or is not from dtopics. Check the path.")
        return cls(facts, None, _stamp(found))

    @property
    def content(self) -> str:
        """The stamp that the folder had when its files were written. Amending keeps it."""
        return str(self.facts.get("amends", self.stamp))

    def to_json(self) -> dict[str, Any]:
        return {**self.facts, "files": self.checksums, "checksum": self.stamp}

    def own(self, names: list[str]) -> list[str]:
        """Those of a folder's files that are its content."""
        if self.checksums is None:
            return migration.unlisted_files(self.facts, names)
        return [name for name in names if name in self.checksums]


def read_manifest(path: Path) -> dict[str, Any] | None:
    """What a folder's manifest says of it, or None if it has none."""
    manifest = Manifest.read(path)
    return manifest.facts if manifest else None


def _stamp(content: dict[str, Any]) -> str:
    as_stored = json.loads(json.dumps(content))
    return paths.checksum(json.dumps(as_stored, sort_keys=True).encode())
