"""Giving every pair an id of its own, and finding the documents that form each pair."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError
from dtopics.readers.batch import Origin, PairBatch
from dtopics.readers.cells import Place


def _first_repeat(values: pa.Array) -> tuple[int, int] | None:
    """The two rows of the first value that is repeated. Nulls do not count."""
    rows = np.flatnonzero(values.is_valid())
    codes = values.drop_null().dictionary_encode().indices.to_numpy()
    repeats = np.flatnonzero(codes != np.arange(len(codes)))
    # Up to the first repeat, each value's code is its position.
    return (int(rows[codes[repeats[0]]]), int(rows[repeats[0]])) if len(repeats) else None


def _repeated_id(name: str, first: str, second: str) -> InputError:
    return InputError(
        f"{second} repeats the id {name!r} of {first}. Give each its own id, or leave the ids out."
    )


def refuse_repeats(given: pa.Array, place: Place) -> None:
    if rows := _first_repeat(given):
        raise _repeated_id(given[rows[0]].as_py(), *map(place, rows))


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


def pair_up(
    keys: pa.Table, langs: list[str], place: Place, may_share_ids: bool
) -> tuple[np.ndarray, pa.Array]:
    """The number of each document's pair, and the id of each pair.

    `keys` has each document's id, pair, side and row, in input order. Pairs are numbered in the
    order of their first rows. Unless documents `may_share_ids`, one id in two languages is refused,
    since the user may have meant them as a pair.
    """
    ids, pairs, rows = (keys[name].combine_chunks() for name in ("id", "pair", "row"))
    sides, alone = keys["side"].to_numpy(), np.asarray(pairs.is_null())
    codes = pairs.dictionary_encode().indices.fill_null(0).to_numpy().astype(np.int64)
    codes[alone] = len(codes) + np.flatnonzero(alone)
    numbers = pa.array(codes).dictionary_encode().indices.to_numpy().astype(np.int64)
    if twice := _first_repeat(pa.array(numbers * len(langs) + sides)):
        raise InputError(
            f"{place(twice[1])} and {place(twice[0])} are both the {langs[sides[twice[0]]]} "
            f"document of the pair {pairs[twice[0]].as_py()!r}. Join or remove one, or pass "
            "`unpaired=True` if the column does not name pairs."
        )
    # A paired document is known by its pair too, but the same id twice in a language is a mistake.
    in_language = pc.binary_join_element_wise(pa.array(langs).take(sides), ids, ":")
    if twice := _first_repeat(in_language):
        raise _repeated_id(ids[twice[0]].as_py(), *map(place, twice))
    given = pc.coalesce(pairs, ids)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
    if twice := _first_repeat(given.take(firsts)):
        if not may_share_ids:
            first, second = firsts[list(twice)]
            raise InputError(
                f"{place(second)} has the id {ids[second].as_py()!r}, as {place(first)} has in "
                "another language. If rows with one id form a pair, pass `pair_column=id`. If "
                "every document stands alone, pass `unpaired=True`."
            )
        given = pc.coalesce(pairs, in_language)
    given, rows = given.take(firsts), rows.take(firsts)
    named = pc.coalesce(given, rows.cast(pa.string()))
    return numbers, distinct_ids(named, given.is_valid(), rows)
