"""A collection: the file of documents' topic proportions that `infer` writes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from dtopics.errors import InputError
from dtopics.lexicon.bags import SCHEMA as BAGS
from dtopics.lexicon.bags import Bags
from dtopics.model.fitted import BLOCK_CELLS, FittedModel
from dtopics.readers import metadata
from dtopics.readers.frames import Orders
from dtopics.storage import FORMAT_VERSION, Path, exists, is_file, locate, open_file, refuse_newer

#: The key, in the file's metadata, of the model and the language that its rows belong to.
METADATA_KEY = b"dtopics"

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "title": pa.string(),
        "topics": pa.list_(pa.float64()),
        "known_tokens": pa.int64(),
        "unknown_tokens": pa.int64(),
        "no_known_words": pa.bool_(),
    }
)
COUNTS = ("known_tokens", "unknown_tokens")

_BLOCK_ROWS = 8192


class Block(NamedTuple):
    """Some rows of a collection."""

    theta: np.ndarray
    blank: np.ndarray  # which have no known word
    bags: Bags | None


def topic_columns(
    theta: np.ndarray, known: ArrayLike, unknown: ArrayLike, bags: Bags | None
) -> pa.Table:
    """A collection's rows without their labels."""
    topics = pa.FixedSizeListArray.from_arrays(theta.ravel(), theta.shape[1])
    schema = pa.schema(list(SCHEMA)[2:])
    table = pa.table([topics, known, unknown, pc.equal(known, 0)], schema.names).cast(schema)
    return table if bags is None else metadata.beside(table, bags.to_table())


def labelled(
    labels: pa.Table, columns: pa.Table, model: FittedModel, lang: str, orders: Orders | None = None
) -> pa.Table:
    """A collection's rows, from their id, title and metadata, and their `topic_columns`."""
    about = {"format_version": FORMAT_VERSION, "model": model.fingerprint, "lang": lang}
    about |= {"names": model.names.to_json()} if model.names else {}
    about |= {"orders": orders} if orders else {}
    table = metadata.around(labels, columns)
    return table.replace_schema_metadata({METADATA_KEY: json.dumps(about)})


@dataclass(frozen=True)
class Collection:
    """A checked collection. Small, so tasks take it as an argument."""

    url: str
    lang: str
    n_topics: int
    bounds: tuple[int, ...]  # row offsets of the file's row groups
    has_bags: bool

    @classmethod
    def find(cls, path: Path, model: FittedModel) -> "Collection | None":
        """The collection at `path`, or None if it holds anything else."""
        if not exists(path):
            raise InputError(f"{path} does not exist. Check the path.")
        if not is_file(path) or not _is_parquet(path):
            return None
        with _reading(locate(path)) as file:
            schema, layout = file.schema_arrow, file.metadata
            if METADATA_KEY not in (schema.metadata or {}):
                return None
            about = json.loads(schema.metadata[METADATA_KEY])
            version, owner, lang = int(about["format_version"]), about["model"], about["lang"]
        refuse_newer(path, version)
        if owner not in (model.fingerprint, *model.manifest["aliases"]):
            raise InputError(
                f"{path} was inferred with another model, whose topics differ from this one's. "
                "Name that model, or run dtopics infer again with this one."
            )
        if missing := [name for name in SCHEMA.names if name not in schema.names]:
            raise InputError(f"{path} has no column {missing[0]!r}. Run dtopics infer again.")
        sizes = [layout.row_group(group).num_rows for group in range(layout.num_row_groups)]
        bounds = tuple(np.cumsum([0, *sizes]).tolist())
        has_bags = all(field in list(schema) for field in BAGS)
        return cls(locate(path), lang, model.sampling.n_topics, bounds, has_bags)

    @classmethod
    def open(cls, path: Path, model: FittedModel) -> "Collection":
        found = cls.find(path, model)
        if found is None:
            raise InputError(
                f"{path} is not a collection of topic proportions. "
                "Write one from your texts with dtopics infer."
            )
        return found

    def __len__(self) -> int:
        return self.bounds[-1]

    def table(self, columns: Sequence[str]) -> pa.Table:
        with _reading(self.url) as file:
            return file.read(columns).combine_chunks().replace_schema_metadata()

    def labels(self) -> pa.Table:
        """Each document's id, title and metadata."""
        with _reading(self.url) as file:
            names = file.schema_arrow.names
        ours = SCHEMA.names + BAGS.names * self.has_bags
        return self.table(["id", "title", *(name for name in names if name not in ours)])

    def orders(self) -> Orders:
        with _reading(self.url) as file:
            return dict(json.loads(file.schema_arrow.metadata[METADATA_KEY]).get("orders", {}))

    def blocks(
        self, start: int = 0, stop: int | None = None, with_bags: bool = False
    ) -> Iterator[Block]:
        """Rows `start` up to `stop`."""
        stop = len(self) if stop is None else stop
        size = max(1, min(BLOCK_CELLS // self.n_topics, _BLOCK_ROWS))
        with _reading(self.url) as file:
            for group in range(len(self.bounds) - 1):
                at, end = self.bounds[group : group + 2]
                if end <= start or at >= stop:
                    continue
                columns = ["topics", "no_known_words", *BAGS.names * with_bags]
                for batch in file.iter_batches(size, [group], columns, use_threads=False):
                    first, last = max(start - at, 0), min(stop - at, len(batch))
                    if first < last:
                        yield self._checked(batch[first:last], at + first)
                    at += len(batch)

    def _checked(self, batch: pa.RecordBatch, first: int) -> Block:
        wrong = np.asarray(pc.list_value_length(batch["topics"])) != self.n_topics
        if not wrong.any():
            theta = np.asarray(batch["topics"].flatten()).reshape(-1, self.n_topics)
            wrong = ~((theta.min(axis=1) >= 0) & (abs(theta.sum(axis=1) - 1) < 1e-3))
        if wrong.any():
            raise InputError(
                f"{self.url}, row {first + int(wrong.argmax()) + 1}: topics must be "
                f"{self.n_topics} proportions that sum to 1. Run dtopics infer again."
            )
        bags = Bags.from_table(batch) if BAGS.names[0] in batch.column_names else None
        return Block(theta, np.asarray(batch["no_known_words"], bool), bags)


def _is_parquet(path: Path) -> bool:
    with open_file(path) as file:
        return file.read(4) == b"PAR1"


@contextmanager
def _reading(url: str) -> Iterator[pq.ParquetFile]:
    try:
        with open_file(url) as file:
            yield pq.ParquetFile(file, page_checksum_verification=True)
    except InputError:
        raise
    except (OSError, pa.ArrowException, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"Cannot read {url}: it is damaged ({error}). Restore it, or write it again."
        ) from None
