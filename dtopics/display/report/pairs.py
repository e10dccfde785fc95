"""What the report says of the training pairs, from one pass over their topic counts."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dtopics.cluster import OnStage
from dtopics.model.coupling import histogram
from dtopics.model.fitted import FittedModel

_LEAST_COMPARABLE = 20
_LONGEST_TEXT = 200
# Shorter sides than this disagree by chance, unless the corpus has little else.
_LEAST_TOKENS = 30


def describe_pairs(
    model: FittedModel, with_least: bool, progress: OnStage
) -> tuple[dict[str, Any], np.ndarray]:
    """What the page shows, and the rows of the least comparable pairs, whose openings it quotes."""
    names, bounds = model.names, model.part_bounds
    n_topics = len(names.shown)
    couples = list(combinations(range(len(model.langs)), 2))
    lengths = np.array([model.lengths(lang) for lang in model.langs])
    lambdas = model.lambdas
    together, apart = np.zeros((2, n_topics))
    overlaps = np.zeros(model.n_pairs)
    for part in model.parts if couples else ():
        rows = slice(*bounds[part : part + 2])
        shares = [_shares(model.pair_counts(lang, part)) for lang in model.langs]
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
    worst = {
        name: _least(values, lengths)[: _LEAST_COMPARABLE * bool(couples and with_least)]
        for name, values in measures.items()
    }
    shown = np.unique(np.concatenate(list(worst.values())))
    sides = (lengths > 0).sum(axis=0)
    return {
        "shown": _labels(model, shown),
        "agreement": [round(t / a, 3) if a else None for t, a in zip(together, apart, strict=True)],
        "least": {
            name: [[int(shown.searchsorted(row)), lambdas[row], overlaps[row]] for row in rows]
            for name, rows in worst.items()
        },
        "lambdas": histogram(lambdas).tolist() if varied else None,
        "lambda": None if varied else lambdas[0],
        "documents": int(sides.sum()),
        "paired": int((sides > 1).sum()),
        "one_sided": int((sides == 1).sum()),
    }, shown


def _shares(table: csr_array) -> csr_array:
    values = table.data / np.maximum(table.sum(axis=1), 1).repeat(np.diff(table.indptr))
    return csr_array((values, table.indices, table.indptr), table.shape)


def _least(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    shortest = lengths.min(axis=0)
    rows = np.flatnonzero(shortest >= max(1, min(_LEAST_TOKENS, np.median(shortest) / 2)))
    return rows[np.argsort(values[rows], kind="stable")]


def _labels(model: FittedModel, rows: np.ndarray) -> list[list[str]]:
    """The title, or else the id, and the openings of pairs given in rising order."""
    names = ["id", "title", *(f"opening_{lang}" for lang in model.langs)]
    labels = []
    for some in model.corpus.by_part(rows):
        table = model.corpus.pairs(some[0], some[-1] + 1, names).take(some - some[0])
        for name, title, *openings in zip(*(table[n].to_pylist() for n in names), strict=True):
            labels.append([(text or "")[:_LONGEST_TEXT] for text in (title or name, *openings)])
    return labels
