"""From documents in any order to batches of pairs.

Workers write each batch of documents to a scratch file. One task then settles any languages that
are open, another pairs up the ids, and a shuffle brings each pair's texts together.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from operator import getitem
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client, Future

from dtopics import cluster
from dtopics.readers import batch, languages, metadata, shuffle
from dtopics.readers.batch import (
    AUTO,
    DocumentBatch,
    Loaded,
    Loader,
    Origin,
    PairBatch,
    Reading,
)
from dtopics.readers.grids import EMPTY_ROWS
from dtopics.readers.ids import pair_up
from dtopics.storage import Folder
from dtopics.text.detection import Guesses
from dtopics.text.languages import base_code

_DOCUMENTS, _GUESSES = "staged-documents", "staged-guesses"
_KEYS = ("id", "pair", "side", "row", "line", "size")
_MOST_BATCHES_IN_SHARE = 32
#: The corpus has columns of its own with these names.
_TAKEN = ("tokens", "opening")


class Staged(NamedTuple):
    """What the client learns of a batch of documents."""

    number: int
    sizes: Counter[str]  #: documents by language
    types: list[pa.Schema]
    source: str  #: such as "news.csv, line"
    has_pairs: bool
    empty_rows: int
    is_detected: bool = False


def stage(number: int, loaded: Loaded, folder: Folder, langs: list[str]) -> Staged:
    """Write a batch's documents. Those of a batch of pairs each stand alone."""
    sides, empty_rows = (loaded.sides, 0) if isinstance(loaded, DocumentBatch) else _apart(loaded)
    if not sides:
        return Staged(number, Counter(), [], "", False, empty_rows)
    written = metadata.unified(side.labels.schema for side in sides)
    table = pa.concat_tables(_documents(side, langs, written) for side in sides).sort_by("row")
    folder.stage(_DOCUMENTS, number, table)
    if AUTO in sides[0].texts:
        guesses = languages.guesses_for(sides[0], langs)
        folder.stage(_GUESSES, number, pa.table(guesses._asdict()))
    sizes = Counter({lang: side.size for side in sides for lang in side.texts})
    types = [side.labels.schema for side in sides]
    origin, has_pairs = sides[0].origin, any(side.pairs is not None for side in sides)
    is_detected = bool(origin.long and origin.long.detect)
    return Staged(number, sizes, types, origin.source, has_pairs, empty_rows, is_detected)


def settle_languages(
    client: Client, staged: list[Staged], folder: Folder, reading: Reading, others: Counter[str]
) -> tuple[set[str], Future | None]:
    """The languages that have documents, and the side of each document whose language was open.

    Those in no wanted language are added to the `others`.
    """
    seen = {lang for each in staged for lang in each.sizes}
    if AUTO not in seen:
        return seen, None
    numbers = [each.number for each in staged if AUTO in each.sizes]
    settled = client.submit(_settle, folder, numbers, reading.langs, pure=False)
    langs, sides, found = client.map(getitem, [settled] * 3, range(3), pure=False)
    langs, found = cluster.gather(client, [langs, found])
    is_detected = any(each.is_detected for each in staged)
    others.update(languages.tell_settled(reading, langs, found, is_detected))
    return seen - {AUTO} | {lang for lang in langs if found[base_code(lang)]}, sides


def group(
    client: Client, staged: list[Staged], sides: Future | None, folder: Folder, reading: Reading
) -> Iterator[Loader]:
    """The loaders of the pairs that staged documents form."""
    if empty_rows := sum(each.empty_rows for each in staged):
        reading.skipped[EMPTY_ROWS] += empty_rows
    staged = [each for each in staged if each.sizes]
    schema = metadata.common_types(own for each in staged for own in each.types)
    step = min(-(-len(staged) // cluster.count_threads(client)), _MOST_BATCHES_IN_SHARE)
    may_share_ids = reading.unpaired or any(each.has_pairs for each in staged)
    sources = {each.number: each.source for each in staged}
    how = folder, sources, schema, step, reading.langs, may_share_ids
    plan = client.submit(partial(_plan, *how), sides, pure=False)
    shares, sizes = client.map(getitem, [plan, plan], [0, 1], pure=False)
    [sizes] = cluster.gather(client, [sizes], "Matching ids", reading.progress)
    parts = shuffle.shuffle(client, shares, folder, "Sorting documents", reading.progress)
    del plan, shares  # so that the workers free them while the batches are read
    reading.rows = reading.passed_over = 0
    reading.files, reading.files_done = 1, 0
    reading.expect(sum(sizes))
    for part, size in zip(parts, sizes, strict=True):
        origin = reading.claim(
            "The input", "pair", range(reading.rows + 1, reading.rows + size + 1)
        )
        yield partial(_load, part, origin)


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
        np.full(side.size, -1 if lang == AUTO else langs.index(lang), np.int32),
        np.asarray(side.origin.rows, np.int64),
        np.asarray(side.origin.numbers, np.int64),
        pc.binary_length(texts),
    ]
    labels = metadata.conform(side.labels, types).to_struct_array()
    return pa.table([*keys, labels, texts], [*_KEYS, "labels", "text"])


def _settle(folder: Folder, numbers: list[int], langs: list[str]) -> languages.Settled:
    table = pa.concat_tables(folder.staged(_GUESSES, number) for number in numbers)
    return languages.settle(Guesses(*(own.combine_chunks() for own in table.columns)), langs)


def _plan(
    folder: Folder,
    sources: dict[int, str],
    schema: pa.Schema,
    step: int,
    langs: list[str],
    may_share_ids: bool,
    settled: np.ndarray | None,
) -> tuple[list[shuffle.Share], list[int]]:
    """The shares, of `step` files each, and the number of pairs in each part."""
    batches = {number: folder.staged(_DOCUMENTS, number, _KEYS) for number in sources}
    keys = pa.concat_tables(batches.values())
    lengths = list(map(len, batches.values()))
    sides = keys["side"].to_numpy().copy()
    if settled is not None:
        sides[sides < 0] = settled
    kept = np.flatnonzero(sides >= 0)
    keys = keys.set_column(_KEYS.index("side"), "side", pa.array(sides)).take(kept)
    files = np.repeat(list(batches), lengths)[kept]

    def place(row: int) -> str:
        return f"{sources[files[row]]} {keys['line'][row]}"

    numbers, ids = pair_up(keys, langs, place, may_share_ids)
    characters = np.bincount(numbers, keys["size"].to_numpy()).astype(np.int64)
    sizes = list(map(len, batch.in_batches(characters.tolist(), int)))
    routes = {
        "file": files,
        "row": np.concatenate([np.arange(length) for length in lengths])[kept],
        "part": np.repeat(np.arange(len(sizes)), sizes)[numbers],
        "pair": numbers,
        "side": keys["side"],
        "name": ids.take(numbers),
    }
    shares = np.repeat(np.arange(len(lengths)) // step, lengths)[kept]
    return shuffle.split(partial(_read, folder, schema), pa.table(routes), shares), sizes


def _read(folder: Folder, schema: pa.Schema, number: int) -> pa.Table:
    table = folder.staged(_DOCUMENTS, number, ["labels", "text"])
    labels = metadata.conform(_unnested(table["labels"]), schema)
    return table.set_column(0, "labels", labels.to_struct_array())


def _load(part: shuffle.Part, origin: Origin) -> PairBatch:
    sides = dict(zip(origin.langs, part.load(len(origin.langs)), strict=True))
    given = {lang: _unnested(side["labels"]) for lang, side in sides.items()}
    labels = {
        "id": pc.coalesce(*(side["name"] for side in sides.values())),
        "title": pc.coalesce(*(own["title"] for own in given.values())),
    }
    for name in given[origin.langs[0]].column_names:
        stem = f"input_{name}" if name in _TAKEN else name
        labels |= {f"{stem}_{lang}": own[name] for lang, own in given.items()}
    texts = {lang: side["text"].combine_chunks() for lang, side in sides.items()}
    return PairBatch(pa.table(labels), texts, origin)


def _unnested(structs: pa.ChunkedArray) -> pa.Table:
    """A column for each field. A null struct has null in each."""
    return pa.table(structs.flatten(), [field.name for field in structs.type])
