"""Which documents form each pair, and what the pairs are called."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError
from dtopics.readers.cells import Place
from dtopics.readers.ids import distinct_ids, first_repeat, repeated_id


class Pairing(NamedTuple):
    """Pairs are numbered in the order of their first rows."""

    numbers: np.ndarray  #: the pair of each document
    ids: pa.Array  #: of each pair


def pair_up(keys: pa.Table, langs: list[str], place: Place, may_share_ids: bool) -> Pairing:
    """Pair documents, given in input order by their id, pair, side and row.

    Unless they `may_share_ids`, one id in two languages looks too much like a pair to pass over.
    """
    ids, pairs, rows = (keys[name].combine_chunks() for name in ("id", "pair", "row"))
    sides, alone = keys["side"].to_numpy(), np.asarray(pairs.is_null())
    codes = pairs.dictionary_encode().indices.fill_null(0).to_numpy().astype(np.int64)
    codes[alone] = len(codes) + np.flatnonzero(alone)
    numbers = pa.array(codes).dictionary_encode().indices.to_numpy().astype(np.int64)
    if twice := first_repeat(pa.array(numbers * len(langs) + sides)):
        raise InputError(
            f"{place(twice[1])} and {place(twice[0])} are both the {langs[sides[twice[0]]]} "
            f"document of the pair {pairs[twice[0]].as_py()!r}. Join or remove one, or pass "
            "`unpaired=True` if the column does not name pairs."
        )
    # A paired document is known by its pair too, but the same id twice in a language is a mistake.
    in_language = pc.binary_join_element_wise(pa.array(langs).take(sides), ids, ":")
    if twice := first_repeat(in_language):
        raise repeated_id(ids[twice[0]].as_py(), *map(place, twice))
    given = pc.coalesce(pairs, ids)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
    if twice := first_repeat(given.take(firsts)):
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
    return Pairing(numbers, distinct_ids(named, given.is_valid(), rows))
