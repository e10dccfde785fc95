"""Bringing the documents of each pair together, on the workers and through scratch files.

Documents lie in numbered files, in any order, and each has a *route* to its pair. One task takes a
*share* of them, sorts it by the *part* that their pairs are in, and writes it with a piece for each
part. A part then reads at most one piece of each share. So no process holds more text than a share
or a part, and there is only one scratch file for each share.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from operator import getitem
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from distributed import Client, Future

from dtopics import cluster
from dtopics.storage import Folder

_SORTED = "staged-shares"


class Share(NamedTuple):
    """As many documents as one task may hold."""

    read: Callable[[int], pa.Table]  #: gives the documents of a file, by its number
    #: Each document's `file` and `row` there, and the `part`, `pair` and `side` that it goes to.
    #: Other columns travel with it.
    routes: pa.Table


class Part(NamedTuple):
    """Where the documents of some pairs are, after the shuffle."""

    folder: Folder
    pieces: list[tuple[int, int]]  #: the number of a share, and of a piece of it

    def load(self, n_sides: int) -> list[pa.Table]:
        """A table for each side, with a row for each pair in order. A missing document is null."""
        pieces = (self.folder.staged(_SORTED, share, batch=piece) for share, piece in self.pieces)
        table = pa.concat_tables(pieces)
        pairs, places = np.unique(table["pair"], return_inverse=True)
        rows = np.full((n_sides, len(pairs)), -1)
        rows[table["side"], places] = np.arange(len(table))
        return [table.take(pa.array(own, mask=own < 0)) for own in rows]


def split(read: Callable[[int], pa.Table], routes: pa.Table, shares: np.ndarray) -> list[Share]:
    """Cut routes into shares, given each one's share. Both files and shares must ascend."""
    return [Share(read, routes.take(np.arange(start, stop))) for _, start, stop in _runs(shares)]


def shuffle(
    client: Client, shares: Future, folder: Folder, stage: str, progress: cluster.OnStage | None
) -> list[Part]:
    """Sort a list of shares, which stays on the workers. Every part must get some document."""
    [count] = cluster.gather(client, [client.submit(len, shares, pure=False)])
    sorts = [
        client.submit(_sort, client.submit(getitem, shares, n, pure=False), n, folder, pure=False)
        for n in range(count)
    ]
    pieces = defaultdict(list)
    for share, parts in enumerate(cluster.gather(client, sorts, stage, progress)):
        for piece, part in enumerate(parts):
            pieces[part].append((share, piece))
    return [Part(folder, pieces[part]) for part in range(len(pieces))]


def _sort(share: Share, number: int, folder: Folder) -> list[int]:
    """Write a share with a piece for each part that it has documents of, and give those parts."""
    read, routes = share
    table = pa.concat_tables(
        read(file).take(routes["row"][start:stop]) for file, start, stop in _runs(routes["file"])
    )
    for name in routes.drop_columns(["file", "row"]).column_names:
        table = table.append_column(name, routes[name])
    table = table.combine_chunks()  # sorting would do this too, and hold a third copy
    table = table.sort_by("part")
    parts = _runs(table["part"])
    folder.stage(_SORTED, number, *(table[start:stop] for _, start, stop in parts))
    return [part for part, _, _ in parts]


def _runs(ascending: np.ndarray | pa.ChunkedArray) -> list[tuple[int, int, int]]:
    """Each distinct value, and where its run starts and stops."""
    values, starts = np.unique(ascending, return_index=True)
    bounds = pairwise([*starts.tolist(), len(ascending)])
    return [(value, *own) for value, own in zip(values.tolist(), bounds, strict=True)]
