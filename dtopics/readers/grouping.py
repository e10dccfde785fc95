"""From documents in any order to batches of pairs, on the workers and through scratch files.

Each batch of documents is *parked* in a file. One task pairs up their ids. Then runs of batches,
called *shares*, are sorted by the batch of pairs that each document goes to, so that a batch of
pairs reads at most one piece of each share. No process holds more text than a share.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client

from dtopics import cluster
from dtopics.readers import batch, metadata
from dtopics.readers.batch import (
    DocumentBatch,
    Loaded,
    Loader,
    Origin,
    PairBatch,
    Reading,
)
from dtopics.readers.ids import pair_up
from dtopics.readers.tables import EMPTY_ROWS
from dtopics.storage import Folder

_PARKED, _SORTED = "staged-documents", "staged-shares"
_KEYS = ("id", "pair", "side", "row", "line", "size")
_MOST_IN_SHARE = 32
#: The corpus has columns of its own with these names.
_TAKEN = ("tokens", "opening")


class Parked(NamedTuple):
    """What the client learns of a batch of documents."""

    number: int
    sizes: Counter[str]  #: documents by language
    types: list[pa.Schema]
    source: str  #: such as "news.csv, line"
    has_pairs: bool
    empty_rows: int


class _Plan(NamedTuple):
    shares: list[pa.Table]  #: each document's `number` of its pair, `part`, and pair's `name`
    sizes: list[int]  #: pairs in each part


def park(number: int, loaded: Loaded, folder: Folder, langs: list[str]) -> Parked:
    """Write a batch's documents. Those of a batch of pairs each stand alone."""
    sides, empty_rows = (loaded.sides, 0) if isinstance(loaded, DocumentBatch) else _apart(loaded)
    if not sides:
        return Parked(number, Counter(), [], "", False, empty_rows)
    written = metadata.unified(side.labels.schema for side in sides)
    table = pa.concat_tables(_documents(side, langs, written) for side in sides).sort_by("row")
    folder.stage(_PARKED, number, table)
    sizes = Counter({lang: side.size for side in sides for lang in side.texts})
    types = [side.labels.schema for side in sides]
    origin, has_pairs = sides[0].origin, any(side.pairs is not None for side in sides)
    return Parked(number, sizes, types, origin.source, has_pairs, empty_rows)


def group(
    client: Client, parked: list[Parked], folder: Folder, reading: Reading
) -> Iterator[Loader]:
    """The loaders of the pairs that parked documents form."""
    if empty_rows := sum(each.empty_rows for each in parked):
        reading.skipped[EMPTY_ROWS] += empty_rows
    parked = [each for each in parked if each.sizes]
    schema = metadata.common_types(own for each in parked for own in each.types)
    step = min(-(-len(parked) // cluster.count_threads(client)), _MOST_IN_SHARE)
    shares = [[each.number for each in parked[i : i + step]] for i in range(0, len(parked), step)]
    may_share_ids = reading.unpaired or any(each.has_pairs for each in parked)
    sources = {each.number: each.source for each in parked}
    how = folder, shares, sources, reading.langs, may_share_ids
    plan = client.submit(partial(_plan, *how), pure=False)
    sorts = [
        client.submit(_sort, folder, number, share, own, schema, pure=False)
        for number, share in enumerate(shares)
        for own in [client.submit(_share_of, plan, number, pure=False)]
    ]
    sizes = client.submit(getattr, plan, "sizes", pure=False)
    del plan
    sizes, *held = cluster.gather(client, [sizes, *sorts], "Grouping into pairs", reading.progress)
    pieces: list[list[tuple[int, int]]] = [[] for _ in sizes]
    for share, parts in enumerate(held):
        for piece, part in enumerate(parts):
            pieces[part].append((share, piece))
    reading.rows = reading.passed_over = 0
    reading.files, reading.files_done = 1, 0
    reading.expect(sum(sizes))
    for own, size in zip(pieces, sizes, strict=True):
        origin = reading.claim(
            "The input", "pair", range(reading.rows + 1, reading.rows + size + 1)
        )
        yield partial(_load, folder, own, origin)


def _apart(pairs: PairBatch) -> tuple[list[PairBatch], int]:
    """The documents of some pairs, and the number of pairs that have none."""
    labels = pairs.labels.set_column(0, "id", pairs.ids)
    langs, sides, used = list(pairs.texts), [], np.zeros(pairs.size, bool)
    names = metadata.document_columns(labels.schema, langs)
    for lang, texts in pairs.texts.items():
        rows = np.flatnonzero(pc.match_substring_regex(texts, r"\S"))
        used[rows] = True
        if len(rows):
            own = metadata.of_side(labels, lang, langs, names).take(rows)
            own = metadata.with_notations(own, pairs.origin.is_text)
            sides.append(PairBatch(own, {lang: texts.take(rows)}, pairs.origin.take(rows)))
    return sides, int((~used).sum())


def _documents(side: PairBatch, langs: list[str], types: pa.Schema) -> pa.Table:
    ((lang, texts),) = side.texts.items()
    keys = [
        side.labels["id"],
        pa.nulls(side.size, pa.string()) if side.pairs is None else side.pairs,
        np.full(side.size, langs.index(lang), np.int32),
        np.asarray(side.origin.rows, np.int64),
        np.asarray(side.origin.numbers, np.int64),
        pc.binary_length(texts),
    ]
    labels = metadata.conform(side.labels, types).to_struct_array()
    return pa.table([*keys, labels, texts], [*_KEYS, "labels", "text"])


def _plan(
    folder: Folder,
    shares: list[list[int]],
    sources: dict[int, str],
    langs: list[str],
    may_share_ids: bool,
) -> _Plan:
    batches = {number: folder.staged(_PARKED, number, _KEYS) for number in sources}
    keys = pa.concat_tables(batches.values())
    homes = np.repeat(list(batches), list(map(len, batches.values())))

    def place(row: int) -> str:
        return f"{sources[homes[row]]} {keys['line'][row]}"

    numbers, ids = pair_up(keys, langs, place, may_share_ids)
    characters = np.bincount(numbers, keys["size"].to_numpy()).astype(np.int64)
    sizes = list(map(len, batch.in_batches(characters.tolist(), int)))
    parts = np.repeat(np.arange(len(sizes)), sizes)[numbers]
    places = pa.table({"number": numbers, "part": parts})
    bounds = [*homes.searchsorted([share[0] for share in shares]), len(homes)]
    spans = (np.arange(start, stop) for start, stop in pairwise(bounds))
    return _Plan([places.take(s).append_column("name", ids.take(numbers[s])) for s in spans], sizes)


def _share_of(plan: _Plan, number: int) -> pa.Table:
    return plan.shares[number]


def _sort(
    folder: Folder, number: int, share: Sequence[int], places: pa.Table, schema: pa.Schema
) -> list[int]:
    """Write a share with a piece for each part that it has documents of, and give those parts."""

    def read(parked: int) -> pa.Table:
        table = folder.staged(_PARKED, parked, ["side", "labels", "text"])
        labels = metadata.conform(pa.Table.from_struct_array(table["labels"]), schema)
        return table.set_column(1, "labels", labels.to_struct_array())

    table = metadata.beside(pa.concat_tables(map(read, share)), places).sort_by("part")
    parts, starts = np.unique(table["part"], return_index=True)
    folder.stage(_SORTED, number, *(table[a:b] for a, b in pairwise([*starts, len(table)])))
    return list(parts.tolist())


def _load(folder: Folder, pieces: list[tuple[int, int]], origin: Origin) -> PairBatch:
    table = pa.concat_tables(folder.staged(_SORTED, share, batch=piece) for share, piece in pieces)
    # Where each side of each pair is in the table, or -1.
    where = np.full((len(origin.langs), len(origin.rows)), -1)
    where[table["side"], table["number"].to_numpy() - origin.rows[0]] = np.arange(len(table))
    sides = {lang: pa.array(at, mask=at < 0) for lang, at in zip(origin.langs, where, strict=True)}
    own = pa.Table.from_struct_array(table["labels"])
    titles = pc.coalesce(*(own["title"].take(rows) for rows in sides.values()))
    labels = {"id": table["name"].take(where.max(axis=0)), "title": titles}
    for name in own.column_names:
        stem = f"input_{name}" if name in _TAKEN else name
        labels |= {f"{stem}_{lang}": own[name].take(rows) for lang, rows in sides.items()}
    texts = {lang: table["text"].take(rows).combine_chunks() for lang, rows in sides.items()}
    return PairBatch(pa.table(labels), texts, origin)
