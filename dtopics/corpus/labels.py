"""The corpus's table of pairs, made from the batches: ids, titles, openings and metadata."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.readers import metadata
from dtopics.readers.batch import PairBatch
from dtopics.readers.ids import distinct_ids, refuse_repeats
from dtopics.storage import Folder
from dtopics.text import tokens
from dtopics.text.markup import has_markup, strip_markup

OPENING_CHARACTERS = 200

_LABELS, _IDS = "staged-labels", "staged-ids"


class Labelled(NamedTuple):
    """What the client learns of a batch's labels."""

    source: str  #: such as "pairs.csv, line"
    schema: pa.Schema


def stage(number: int, batch: PairBatch, folder: Folder, pretokenized: Collection[str]) -> Labelled:
    given, origin = batch.labels, batch.origin
    own = {"id": batch.ids, "title": given["title"]}
    for lang, texts in batch.texts.items():
        own[f"opening_{lang}"] = _openings(texts, lang in pretokenized)
    # The writer adds the lengths, so their names are taken too.
    lengths = {f"tokens_{lang}": pa.nulls(batch.size) for lang in batch.texts}
    table = metadata.beside(pa.table(own | lengths), given.drop_columns(["id", "title"]))
    table = table.drop_columns(list(lengths))
    keys = [batch.ids, given["id"].is_valid(), np.asarray(origin.numbers), np.asarray(origin.rows)]
    folder.stage(_LABELS, number, table)
    folder.stage(_IDS, number, pa.table(keys, ["id", "is_given", "line", "row"]))
    return Labelled(origin.source, table.schema)


def settle_ids(folder: Folder, sources: Sequence[str]) -> dict[int, pa.Array]:
    """Raise if two pairs are given one id. Gives the ids of each batch whose defaults clash."""
    batches = [folder.staged(_IDS, number) for number in range(len(sources))]
    columns = pa.concat_tables(batches).columns
    ids, is_given, lines, rows = (column.combine_chunks() for column in columns)
    homes = np.repeat(np.arange(len(batches)), list(map(len, batches)))
    refuse_repeats(pc.if_else(is_given, ids, None), lambda i: f"{sources[homes[i]]} {lines[i]}")
    final = distinct_ids(ids, is_given, rows)
    changed = np.unique(homes[np.asarray(pc.not_equal(ids, final))]).tolist()
    return {n: final.take(np.arange(*homes.searchsorted([n, n + 1]))) for n in changed}


def load(number: int, folder: Folder, schema: pa.Schema, settled: dict[int, pa.Array]) -> pa.Table:
    table = metadata.conform(folder.staged(_LABELS, number), schema)
    ids = settled.get(number, table["id"])
    return table.set_column(0, "id", ids).set_column(1, "title", pc.coalesce(table["title"], ids))


def _openings(texts: pa.Array, pretokenized: bool) -> pa.Array:
    """The first words of each text, for people to read, and null where there is no document."""
    heads = tokens.unpack(pc.utf8_slice_codeunits(texts, 0, OPENING_CHARACTERS + 2))
    heads = pc.utf8_slice_codeunits(heads, 0, OPENING_CHARACTERS + 1).fill_null("")
    if not pretokenized and (marked := has_markup(heads)).true_count:
        heads = pc.replace_with_mask(heads, marked, strip_markup(texts.filter(marked)))
    openings = []
    for head in heads.to_pylist():
        text = " ".join(head.split(maxsplit=OPENING_CHARACTERS)[:OPENING_CHARACTERS])
        if len(text) > OPENING_CHARACTERS or len(head) == OPENING_CHARACTERS + 1:
            text = text[:OPENING_CHARACTERS].rsplit(" ", 1)[0] + "…"
        openings.append(text)
    return pa.array(openings, pa.string(), mask=np.asarray(texts.is_null()))
