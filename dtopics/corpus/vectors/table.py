"""The table of vectors: a part has a row for each of its documents that has one.

Each language's vectors are a column of their own, so that they can be read alone.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError
from dtopics.storage import Folder

TABLE = "vectors"

_KEYS = pa.schema({"language": pa.string(), "row": pa.int32()})


class DocumentVectors(NamedTuple):
    """Of some documents in one language."""

    rows: np.ndarray  #: rising
    vectors: np.ndarray  #: float16 (documents, dimensions), each of length 1

    @classmethod
    def of(cls, rows: np.ndarray, vectors: np.ndarray) -> "DocumentVectors":
        """From vectors of any length. One of zeros has no direction, and so is left out."""
        lengths = np.linalg.norm(vectors.astype(np.float64), axis=1)
        kept = lengths > 0
        return cls(rows[kept], (vectors[kept] / lengths[kept, None]).astype(np.float16))

    @classmethod
    def joined(cls, runs: Sequence["DocumentVectors"]) -> "DocumentVectors":
        if not (runs := [run for run in runs if len(run.rows)]):
            return cls(np.zeros(0, np.int64), np.zeros((0, 0), np.float16))
        only_size({run.vectors.shape[1] for run in runs})
        return cls(*map(np.concatenate, zip(*runs, strict=True)))

    def among(self, rows: np.ndarray) -> "DocumentVectors":
        kept = np.isin(self.rows, rows)
        return DocumentVectors(self.rows[kept], self.vectors[kept])


class Written(NamedTuple):
    """What the client learns of a part."""

    documents: Counter[str]  #: by language
    sizes: set[int]
    digest: str


def write_part(folder: Folder, part: int, sides: Mapping[str, DocumentVectors]) -> Written:
    """The rows count from the part's first."""
    sides, tables = {k: v for k, v in sides.items() if len(v.rows)}, [_KEYS.empty_table()]
    digest = hashlib.sha256()
    for lang, (rows, vectors) in sides.items():
        starts = np.arange(len(rows) + 1) * vectors.shape[1]
        lists = pa.LargeListArray.from_arrays(starts, vectors.ravel())
        keys = pa.table([[lang] * len(rows), rows.astype(np.int32)], schema=_KEYS)
        tables.append(keys.append_column(f"vector_{lang}", lists))
        digest.update(lang.encode() + rows.astype("<i4").tobytes() + vectors.tobytes())
    folder.write(TABLE, part, pa.concat_tables(tables, promote_options="default"), plain=True)
    counts = Counter({lang: len(own.rows) for lang, own in sides.items()})
    return Written(counts, {own.vectors.shape[1] for own in sides.values()}, digest.hexdigest())


def read_part(folder: Folder, part: int, lang: str) -> DocumentVectors:
    table = folder.read(TABLE, part, [*_KEYS.names, f"vector_{lang}"])
    if not len(rows := table["row"].filter(pc.equal(table["language"], lang))):
        return DocumentVectors.joined([])
    values = table[f"vector_{lang}"].combine_chunks().flatten().to_numpy()
    return DocumentVectors(np.array(rows, np.int64), values.reshape(len(rows), -1))


def rows_with_vectors(
    folder: Folder, bounds: Sequence[int], langs: Sequence[str]
) -> dict[str, np.ndarray]:
    """For each language, as rising rows of the corpus whose parts have these bounds."""
    found: dict[str, list[np.ndarray]] = {lang: [] for lang in langs}
    for part, first in enumerate(bounds[:-1]):
        names, rows = map(np.array, folder.read(TABLE, part, ["language", "row"]).columns)
        for lang in langs:
            found[lang].append(rows[names == lang].astype(np.int64) + first)
    return {lang: np.concatenate(own) for lang, own in found.items()}


def describe(
    parts: Sequence[Written], langs: Sequence[str], source: Mapping[str, Any]
) -> dict[str, Any] | None:
    """The manifest's entry, or None if no document has a vector."""
    if not (counts := sum((part.documents for part in parts), Counter[str]())):
        return None
    return {
        **source,
        "dimensions": only_size(set[int]().union(*(part.sizes for part in parts))),
        "documents": {lang: counts[lang] for lang in langs},
        "hash": hashlib.sha256("".join(part.digest for part in parts).encode()).hexdigest(),
    }


def only_size(sizes: set[int]) -> int:
    if len(sizes) > 1:
        raise InputError(
            f"Some vectors have {min(sizes):,} numbers, and others {max(sizes):,}. Give vectors "
            "that all come from one encoder."
        )
    return min(sizes)
