"""A folder's manifest: what the folder holds, and which files are its content."""

import json
import re
from typing import Any, NamedTuple, NoReturn

from dtopics.errors import InputError
from dtopics.storage import paths
from dtopics.storage.paths import Path

FORMAT_VERSION = 2
MANIFEST = "manifest.json"

# Format 1 lists no files. These are all the names that it wrote.
_TABLES_1 = (
    "articles|assignments|bigrams|doc_topics|held_out|history|lambdas|pairs|redirects|segments|"
    "tokens|topic_word|vocabulary"
)
_REPORTS_1 = (
    r"results\.parquet|tables\.(md|tex)|tests\.(parquet|md)|"
    r"(perplexity_by_topics|perplexity_by_sweep|lambdas|mrr_by_model)\.png"
)


class Manifest(NamedTuple):
    facts: dict[str, Any]  #: with the kind, the format version and the generation
    checksums: dict[str, str] | None  #: by file name; format 1 has none
    stamp: str  #: the checksum of all this, so it changes whenever the folder is replaced

    @classmethod
    def new(cls, facts: dict[str, Any], checksums: dict[str, str]) -> "Manifest":
        facts = {**facts, "format_version": FORMAT_VERSION}
        return cls(facts, checksums, _stamp({**facts, "files": checksums}))

    @classmethod
    def read(cls, path: Path) -> "Manifest | None":
        match found := paths.read_json(f"{paths.locate(path)}/{MANIFEST}"):
            case None:
                return None
            case {"format_version": int(version)} if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this dtopics reads up to version "
                    f"{FORMAT_VERSION}. Upgrade dtopics to open it."
                )
            case {"files": dict(), "checksum": str(stamp)}:
                del found["checksum"]
                if stamp == _stamp(found):
                    checksums = found.pop("files")
                    return cls(found, checksums, stamp)
                raise InputError(
                    f"{path}/{MANIFEST} is damaged or was edited: its checksum does not match. "
                    "Restore it, or remove the folder and build it again."
                )
            case {"format_version": 1, "kind": str(), "generation": int()}:
                return cls(_Unchecked.of(found, path), None, _stamp(found))
        raise InputError(f"{path}/{MANIFEST} is damaged, or is not from dtopics. Check the path.")

    @property
    def content(self) -> str:
        """The stamp that the folder had when its files were written. Amending keeps it."""
        return str(self.facts.get("amends", self.stamp))

    def to_json(self) -> dict[str, Any]:
        return {**self.facts, "files": self.checksums, "checksum": self.stamp}

    def own(self, names: list[str]) -> list[str]:
        """Those of a folder's files that are its content."""
        if self.checksums is not None:
            return [name for name in names if name in self.checksums]
        match self.facts:
            case {"kind": "set of word vectors", "langs": langs}:
                pattern = "|".join(re.escape(f"{lang}.vec") for lang in langs)
            case {"kind": "experiment"}:
                pattern = _REPORTS_1
            case _:
                pattern = rf"({_TABLES_1})/g{self.facts['generation']}-\d{{5,}}\.parquet"
        return [name for name in names if re.fullmatch(pattern, name)]


class _Unchecked(dict[str, Any]):
    """The facts of format 1. With no checksum, damage to a key shows only when it is wanted."""

    path: Path

    @classmethod
    def of(cls, facts: dict[str, Any], path: Path) -> "_Unchecked":
        made = cls({k: cls.of(v, path) if isinstance(v, dict) else v for k, v in facts.items()})
        made.path = path
        return made

    def __missing__(self, key: str) -> NoReturn:
        raise lacks(self.path, key)


def lacks(path: Path, key: str) -> InputError:
    return InputError(f"{path}/{MANIFEST} is damaged: it has no {key!r}. Restore it.")


def read_manifest(path: Path) -> dict[str, Any] | None:
    """What a folder's manifest says of it, or None if it has none."""
    manifest = Manifest.read(path)
    return manifest.facts if manifest else None


def _stamp(content: dict[str, Any]) -> str:
    as_stored = json.loads(json.dumps(content))
    return paths.checksum(json.dumps(as_stored, sort_keys=True).encode())
