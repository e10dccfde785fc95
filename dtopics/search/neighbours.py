"""Each document's nearest in another collection, in both directions, as Dask tasks.

The table of scores is cut into tiles, and is never whole. Small collections, and those ranked by
topics alone, have every cell scored. Others have only the cells that an index proposes, a fixed
number for each document, so the work is linear in the documents.
"""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from distributed import Client, Future
from scipy.sparse import csr_array, vstack

from dtopics import cluster
from dtopics.kernels.best import Best, Edges, Rows, dot_rows, offer_edges, offer_product, offer_tile
from dtopics.lexicon import sparse
from dtopics.model.collection import Collection
from dtopics.search.scoring import ExpandedVectors, Vectoriser, similarities

#: A table of up to this many cells is scored whole.
WHOLE_CELLS = 25_000_000

# The documents along a side of a tile. Larger collections get larger tiles, to limit their number.
_BLOCK_ROWS, _MOST_BLOCKS, _BLOCK_CELLS = 4096, 32, 2**24
# The part of a tile that is dense at once.
_STRIP_CELLS = 2**21
# The index lists each document under this many of its heaviest features.
_INDEXED_FEATURES = 48
# A document reads about this many postings, and gets this many more candidates than are wanted.
_POSTINGS, _SPARE = 32_000, 70


class Nearest(NamedTuple):
    forward: Best  # for each document of the first collection, among the second
    backward: Best


def find_neighbours(
    client: Client,
    vectoriser: Vectoriser,
    first: Collection,
    second: Collection,
    places: int,
    progress: cluster.OnStage | None,
) -> Nearest:
    sides, tell = (first, second), progress or cluster.no_progress
    held = client.submit(vectoriser.loaded, pure=False)
    spans = list(map(_spans, sides))
    tiles = list(product(*(range(len(each)) for each in spans)))
    calls: list[tuple[Any, ...]]
    if not vectoriser.uses_words or len(first) * len(second) <= WHOLE_CELLS:
        calls = [(_score_all, held, first, spans[0][i], second, spans[1][j]) for i, j in tiles]
    else:
        ours, theirs = _with_candidates(client, held, sides, spans, places + _SPARE)
        calls = [(_score_some, *ours[i], *theirs[j]) for i, j in tiles]
    found = Nearest(Best.none(len(first), places), Best.none(len(second), places))
    futures = (client.submit(*call, places, pure=False) for call in calls)
    tell("Matching", 0, len(tiles))
    for done, results in enumerate(cluster.in_order(client, futures), 1):
        for edges, best in zip(results, found, strict=True):
            offer_edges(edges, best)
        tell("Matching", done, len(tiles))
    return found


def among_all(first: ExpandedVectors, second: ExpandedVectors, places: int) -> Nearest:
    n_rows, n_columns = len(first.topics), len(second.topics)
    found = Nearest(Best.none(n_rows, places), Best.none(n_columns, places))
    size = max(1, _STRIP_CELLS // max(n_rows, 1))
    documents = first.factored()
    for left in range(0, n_columns, size):
        offer_tile(similarities(documents, second.take(slice(left, left + size))), 0, left, *found)
    return found


def _spans(collection: Collection) -> list[range]:
    size = max(_BLOCK_ROWS, -(-len(collection) // _MOST_BLOCKS))
    size = min(size, max(1, _BLOCK_CELLS // collection.n_topics))
    rows = range(len(collection))
    return [rows[start : start + size] for start in rows[::size]]


def _vectors(vectoriser: Vectoriser, collection: Collection, span: range) -> ExpandedVectors:
    blocks = collection.blocks(span.start, span.stop, with_bags=vectoriser.uses_words)
    return ExpandedVectors.joined([vectoriser.pruned(block, collection.lang) for block in blocks])


def _score_all(
    vectoriser: Vectoriser,
    first: Collection,
    rows: range,
    second: Collection,
    columns: range,
    places: int,
) -> list[Edges]:
    """The task reads its own blocks, so that a quadratic job does not keep them all in memory."""
    found = among_all(
        _vectors(vectoriser, first, rows), _vectors(vectoriser, second, columns), places
    )
    return _placed(found, rows, columns)


def _with_candidates(
    client: Client,
    vectoriser: Future,
    sides: tuple[Collection, Collection],
    spans: list[list[range]],
    places: int,
) -> list[list[tuple[range, Future, Future]]]:
    """For each block of each side: its rows, its vectors and its candidates in the other."""
    blocks = [
        [client.submit(_vectors, vectoriser, side, span, pure=False) for span in own]
        for side, own in zip(sides, spans, strict=True)
    ]
    keys = [client.map(_keys, own, pure=False) for own in blocks]
    indexes = [client.submit(_index, own, pure=False) for own in keys]
    proposals = [
        client.map(_propose, own, index=index, places=places, pure=False)
        for own, index in zip(keys, indexes[::-1], strict=True)
    ]
    return [list(zip(*each, strict=True)) for each in zip(spans, blocks, proposals, strict=True)]


def _keys(block: ExpandedVectors) -> csr_array:
    return sparse.heaviest(block.words, _INDEXED_FEATURES)


def _index(keys: list[csr_array]) -> tuple[np.ndarray, csr_array]:
    """The features in use, and a table of (those features, documents)."""
    table, numbers = sparse.narrowed(vstack(keys, "csr"))
    return numbers, sparse.heaviest(table.T.tocsr(), _POSTINGS)


def _propose(keys: csr_array, index: tuple[np.ndarray, csr_array], places: int) -> np.ndarray:
    numbers, postings = index
    best, nothing = Best.none(keys.shape[0], places), Best.none(postings.shape[1], 0)
    keys = _affordable(sparse.within(keys, numbers), np.diff(postings.indptr))
    offer_product(Rows.of(keys), Rows.of(postings), best, nothing)
    return best.ids


def _affordable(keys: csr_array, n_postings: np.ndarray) -> csr_array:
    """Each document's features that add most to a counterpart's score for the postings they cost.

    Following a few features to the end finds far more than following all of them a short way.
    """
    rows, costs = sparse.row_numbers(keys), n_postings[keys.indices]
    order = np.lexsort((-(keys.data**2) / costs, rows))
    running, spent = np.append(0, np.cumsum(costs[order])), np.empty(keys.nnz, np.int64)
    spent[order] = running[:-1] - running[keys.indptr[rows]]
    return sparse.revalued(keys, keys.data * (spent < _POSTINGS))


def _score_some(
    rows: range,
    first: ExpandedVectors,
    forward: np.ndarray,
    columns: range,
    second: ExpandedVectors,
    backward: np.ndarray,
    places: int,
) -> list[Edges]:
    (a, b), (d, c) = _inside(forward, columns), _inside(backward, rows)
    ours, theirs = np.divmod(np.union1d(a * len(columns) + b, c * len(columns) + d), len(columns))
    scores = dot_rows(Rows.of(first.words), Rows.of(second.words), ours, theirs)
    size = max(1, _STRIP_CELLS // first.topics.shape[1])
    for some in (slice(at, at + size) for at in range(0, len(scores), size)):
        scores[some] += np.einsum("ij,ij->i", first.topics[ours[some]], second.topics[theirs[some]])
    edges = Edges(ours.astype(np.int32), theirs.astype(np.int32), scores)
    found = Nearest(Best.none(len(rows), places), Best.none(len(columns), places))
    offer_edges(edges, found.forward)
    offer_edges(edges.turned(), found.backward)
    return _placed(found, rows, columns)


def _inside(candidates: np.ndarray, span: range) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have a candidate in the span, and its place there."""
    rows, places = np.nonzero((candidates >= span.start) & (candidates < span.stop))
    return rows, candidates[rows, places].astype(np.int64) - span.start


def _placed(found: Nearest, rows: range, columns: range) -> list[Edges]:
    """A tile's best in each direction, by their rows in the whole collections."""
    corners = (rows.start, columns.start), (columns.start, rows.start)
    return [
        Edges(edges.rows + top, edges.columns + left, edges.scores)
        for edges, (top, left) in zip(map(Best.edges, found), corners, strict=True)
    ]
