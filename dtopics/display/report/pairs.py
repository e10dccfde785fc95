"""What the report says of the training pairs, from one pass over their topic counts."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtopics.cluster import OnStage
from dtopics.model.coupling import histogram
from dtopics.model.fitted import FittedModel

_TYPICAL = 5
_LEAST_COMPARABLE = 20
_LONGEST_TEXT = 200
# Shorter sides than this disagree by chance, unless the corpus has little else.
_LEAST_TOKENS = 30


class _Leaders(NamedTuple):
    """Candidates for each topic's most typical pairs, by topic and then from best to worst."""

    topics: np.ndarray
    scores: np.ndarray
    rows: np.ndarray
    shares: np.ndarray


def describe_pairs(model: FittedModel, progress: OnStage) -> dict[str, Any]:
    names, bounds = model.names, model.part_bounds
    n_topics = len(names.shown)
    couples = list(combinations(range(len(model.langs)), 2))
    lengths = np.array([model.lengths(lang) for lang in model.langs])
    lambdas = model.lambdas
    leaders = _Leaders(*(np.empty(0, kind) for kind in (int, float, int, float)))
    together, apart = np.zeros((2, n_topics))
    overlaps = np.zeros(model.n_pairs)
    for part in model.parts:
        rows = slice(*bounds[part : part + 2])
        sides = [model.pair_counts(lang, part) for lang in model.langs]
        # A short pair is easily all one topic, so shares are shrunk towards 0 by a usual length.
        usual = np.maximum(lengths[:, rows].sum(axis=0), 1) / max(1, lengths.sum() / len(lambdas))
        whole = names.fold(_shares(sum(sides[1:], sides[0])))
        leaders = _with_part(leaders, whole, usual / (usual + 0.25), rows.start)
        shares = list(map(_shares, sides))
        for a, b in couples:
            both = (shares[a] * shares[b]).sqrt()
            filled = ((lengths[a, rows] > 0) & (lengths[b, rows] > 0)).astype(float)
            ours, theirs = names.fold(shares[a]), names.fold(shares[b])
            together += (ours * theirs).sqrt().sum(axis=0)
            apart += np.sqrt((filled @ ours) * (filled @ theirs))
            overlaps[rows] += both.sum(axis=1) / len(couples)
        progress("Reading the pairs", part + 1, len(model.parts))
    varied = bool(np.ptp(lambdas) > 0)
    measures = {"lambda": lambdas, "overlap": overlaps} if varied else {"overlap": overlaps}
    worst = {name: _least(values, lengths) for name, values in measures.items() if couples}
    shown = np.unique(np.concatenate([leaders.rows, *worst.values()]))
    typical: list[list[Any]] = [[] for _ in range(n_topics)]
    places = shown.searchsorted(leaders.rows).tolist()
    for topic, place, share in zip(leaders.topics, places, leaders.shares.round(3), strict=True):
        typical[topic].append([place, float(share)])
    return {
        "shown": _labels(model, shown),
        "typical": [sorted(own, key=lambda each: -each[1]) for own in typical],
        "agreement": [round(t / a, 3) if a else None for t, a in zip(together, apart, strict=True)],
        "least": {
            name: [[int(shown.searchsorted(row)), lambdas[row], overlaps[row]] for row in rows]
            for name, rows in worst.items()
        },
        "lambdas": histogram(lambdas).tolist() if varied else None,
        "lambda": None if varied else lambdas[0],
        "documents": int((lengths > 0).sum()),
        "tokens": lengths.sum(axis=1).tolist(),
        "one_sided": int(((lengths > 0).sum(axis=0) < min(2, len(lengths))).sum()),
    }


def _shares(table: csr_array) -> csr_array:
    values = table.data / np.maximum(table.sum(axis=1), 1).repeat(np.diff(table.indptr))
    return csr_array((values, table.indices, table.indptr), table.shape)


def _with_part(leaders: _Leaders, shares: csr_array, trust: np.ndarray, first: int) -> _Leaders:
    cells = shares.tocoo()
    scores = cells.data * trust[cells.row]
    bar = np.zeros(shares.shape[1])
    last = _places(leaders.topics) == _TYPICAL - 1
    bar[leaders.topics[last]] = leaders.scores[last]
    good = scores > bar[cells.col]
    new = _Leaders(cells.col[good], scores[good], cells.row[good] + first, cells.data[good])
    both = _Leaders(*map(np.concatenate, zip(leaders, new, strict=True)))
    order = np.lexsort((-both.scores, both.topics))
    order = order[_places(both.topics[order]) < _TYPICAL]
    return _Leaders(*(column[order] for column in both))


def _places(ordered: np.ndarray) -> np.ndarray:
    """Each item's place in its run of equal ones."""
    return np.arange(len(ordered)) - ordered.searchsorted(ordered)


def _least(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    shortest = lengths.min(axis=0)
    rows = np.flatnonzero(shortest >= max(1, min(_LEAST_TOKENS, np.median(shortest) / 2)))
    return rows[np.argsort(values[rows], kind="stable")[:_LEAST_COMPARABLE]]


def _labels(model: FittedModel, rows: np.ndarray) -> list[list[str]]:
    """The title, or else the id, and the openings of pairs given in rising order."""
    names = ["id", "title", *(f"opening_{lang}" for lang in model.langs)]
    labels = []
    for some in model.corpus.by_part(rows):
        table = model.corpus.pairs(some[0], some[-1] + 1, names).take(some - some[0])
        for name, title, *openings in zip(*(table[n].to_pylist() for n in names), strict=True):
            labels.append([(text or "")[:_LONGEST_TEXT] for text in (title or name, *openings)])
    return labels
