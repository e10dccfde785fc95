"""Ids that tell all the rows of a source apart."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError
from dtopics.readers.batch import Origin, PairBatch
from dtopics.readers.cells import Place


def first_repeat(values: pa.Array) -> tuple[int, int] | None:
    """The first row whose value is not null and is an earlier row's, after that earlier row."""
    rows = np.flatnonzero(values.is_valid())
    codes = values.drop_null().dictionary_encode().indices.to_numpy()
    repeats = np.flatnonzero(codes != np.arange(len(codes)))
    # Up to the first repeat, each value's code is its position.
    return (int(rows[codes[repeats[0]]]), int(rows[repeats[0]])) if len(repeats) else None


def repeated_id(name: str, first: str, second: str) -> InputError:
    return InputError(
        f"{second} repeats the id {name!r} of {first}. Give each its own id, or leave the ids out."
    )


def refuse_repeats(given: pa.Array, place: Place) -> None:
    if rows := first_repeat(given):
        raise repeated_id(given[rows[0]].as_py(), *map(place, rows))


def distinct_ids(ids: pa.Array, is_given: pa.Array, rows: pa.Array) -> pa.Array:
    """Rename to ``row-7`` each default id that another row has too. The given ones must differ."""
    prefix = "row"
    while True:
        codes = ids.dictionary_encode().indices.to_numpy()
        clash = (np.bincount(codes)[codes] > 1) & ~np.asarray(is_given)
        if not clash.any():
            return ids
        ids = pc.if_else(clash, pc.binary_join_element_wise(prefix, rows.cast(ids.type), "-"), ids)
        prefix += "-"


class IdCheck:
    """Refuses a repeated id when its batch arrives, and settles the default ids at the end."""

    def __init__(self) -> None:
        self._batches: list[tuple[pa.Array, pa.Array, Origin]] = []
        self._seen: set[str] = set()

    def add(self, batch: PairBatch) -> None:
        given = batch.labels["id"].combine_chunks()
        self._batches.append((batch.ids, given, batch.origin))
        expected = len(self._seen) + len(given) - given.null_count
        self._seen.update(given.drop_null().to_pylist())
        if len(self._seen) < expected:
            places = [(each, row) for *_, each in self._batches for row in range(len(each.rows))]
            everything = pa.concat_arrays([own for _, own, _ in self._batches])
            refuse_repeats(everything, lambda row: Origin.place(*places[row]))

    def distinct(self) -> list[pa.Array]:
        """The ids of each batch."""
        ids, given, origins = zip(*self._batches, strict=True)
        rows = pa.array(np.concatenate([origin.rows for origin in origins]))
        final = distinct_ids(pa.concat_arrays(ids), pa.concat_arrays(given).is_valid(), rows)
        return [final[a:b] for a, b in pairwise(np.cumsum([0, *map(len, ids)]).tolist())]
