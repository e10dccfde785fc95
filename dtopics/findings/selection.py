"""Choosing the documents of a question, and giving them more metadata, with no new training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dtopics.errors import InputError, notice
from dtopics.findings.conditions import matching
from dtopics.findings.documents import Observed, observe, plain_values
from dtopics.model.fitted import FittedModel
from dtopics.readers import cells, metadata
from dtopics.readers.tables import Table, read_table
from dtopics.settings import Selecting
from dtopics.storage import Path


class Source(NamedTuple):
    """Where the documents come from, and which of them count."""

    how: Selecting = Selecting()
    collections: Path | Sequence[Path] = ()
    metadata: Any = None  #: a path or a table


def select(model: FittedModel, source: Source) -> Observed:
    how = source.how
    languages = [model.language(lang) for lang in how.langs or model.langs]
    documents = observe(model, source.collections)
    if source.metadata is not None:
        documents = _with_metadata(documents, source.metadata)
    kept = np.isin(documents.languages, languages)
    if not kept.any():
        raise InputError(f"No document is in {' or '.join(how.langs or ())}. Change `langs`.")
    if how.where:
        kept &= matching(how.where, documents, model.langs)
    if not kept.any():
        raise InputError(f"No document meets the condition {how.where!r}. Change `where`.")
    return documents.take(np.flatnonzero(kept))


def _with_metadata(documents: Observed, source: Any) -> Observed:
    """Join on the id and any language, or else on all the columns that both have."""
    known = {cells.column_key(name): name for name in documents.labels.column_names}
    advice = "`metadata` needs id, or another column that the documents have."
    table = read_table(source, *([name] for name in known.values()), advice=advice)
    given = {cells.column_key(name): name for name in table.given.column_names}
    keys = [key for key in given if key in (("id", "language") if "id" in given else known)]
    added = table.typed().drop_columns([given[key] for key in keys])
    if not added.num_columns:
        raise InputError(
            f"The documents have all the columns of {table.name} already, so it adds nothing. To "
            "replace a column, give a table with id and that column."
        )
    ours = pd.MultiIndex.from_arrays([_as_keys(documents.labels[known[key]]) for key in keys])
    theirs = [_given_keys(table, given[key], documents.labels[known[key]].type) for key in keys]
    rows = _rows_of(ours, pd.MultiIndex.from_arrays(theirs), added, table)
    by = " and ".join(known[key] for key in keys)
    if (rows < 0).all():
        raise InputError(
            f"No document has the {by} of a row of {table.name}. The first document's is "
            f"{', '.join(map(repr, ours[0]))}."
        )
    if unmatched := int((rows < 0).sum()):
        notice(
            f"{unmatched:,} of {len(rows):,} documents have a value of {by} that {table.name} "
            f"lacks, such as {', '.join(map(repr, ours[rows.argmin()]))}. Their new columns are "
            "empty."
        )
    replaced = [known[key] for key in map(cells.column_key, added.column_names) if key in known]
    replaced = [name for name in replaced if name != "language"]
    if replaced:
        notice(f"The values of {table.name} replace the documents' own {', '.join(replaced)}.")
    joined = added.take(pa.array(rows, mask=rows < 0))
    labels = metadata.beside(documents.labels.drop_columns(replaced), joined)
    orders = {name: own for name, own in documents.orders.items() if name not in replaced}
    return replace(documents, labels=labels, orders=orders | table.orders)


def _given_keys(table: Table, name: str, kind: pa.DataType) -> np.ndarray:
    """As they are written if the documents' are text, since 007 and 7 are then two ids."""
    if kind in (pa.string(), pa.large_string()):
        return _as_keys(
            pa.chunked_array([list(map(cells.unguarded, table.text(name)))], pa.string())
        )
    return _as_keys(table.typed()[name])


def _as_keys(column: pa.ChunkedArray) -> np.ndarray:
    coded = plain_values(column).dictionary_encode()
    texts = np.array([*map(cells.label, coded.dictionary.to_pylist()), ""], object)
    return texts[np.array(coded.indices.fill_null(-1))]


def _rows_of(
    ours: pd.MultiIndex, theirs: pd.MultiIndex, added: pa.Table, table: Table
) -> np.ndarray:
    """Each document's row of the table, or -1. A row may be repeated, but not contradicted."""
    is_repeat = theirs.duplicated()
    firsts = np.flatnonzero(~is_repeat)
    repeats = np.flatnonzero(is_repeat)
    originals = firsts[theirs[firsts].get_indexer(theirs[repeats])]
    couples = zip(added.take(repeats).to_pylist(), added.take(originals).to_pylist(), strict=True)
    for row, original, (values, earlier) in zip(repeats, originals, couples, strict=True):
        if values != earlier:
            raise InputError(
                f"{table.name}, {table.place(int(row))}: {', '.join(map(repr, theirs[row]))} has "
                f"other values in {table.place(int(original))}. Keep one, or add a column that the "
                "documents have and that tells the two apart."
            )
    return np.append(firsts, -1)[theirs[firsts].get_indexer(ours)]
