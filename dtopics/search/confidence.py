"""From nearest neighbours to matches: their scores, and how likely each is to be true.

A match's score is its similarity corrected for hubness. Its confidence depends on how far that
score leads those of the other candidates of both its documents.
"""

import numpy as np
from scipy.special import expit, logit

from dtopics.kernels.best import Best, offer_edges
from dtopics.lexicon.hubness import hubness, margin
from dtopics.search.neighbours import Nearest
from dtopics.settings import Evidence

#: A document's hubness is its mean similarity to this many nearest neighbours.
NEIGHBOURS = 10

# The similarity of an unrelated text, which stands in for neighbours that a small collection lacks.
_UNRELATED = 0.04
# A lead is taken over a runner-up of at least this score.
_LEAST_RUNNER_UP = 0.4
# The calibration saw no collection larger than this.
_LARGEST_FITTED = 2000
# A job's own statistics are smoothed by this many documents with the usual values.
_PRIOR_DOCUMENTS, _USUAL_CLEAR = 10, 0.3
_USUAL_SPREAD = {"all": 0.17, "words": 0.2, "topics": 0.7}

#: Logistic regressions on `predictors`, from `python -m scripts.quality.match confidence`.
CALIBRATIONS = {
    "all": (-0.65, 1.27, 1.31, 1.77, -0.12, -1.71, 0.22),
    "words": (1.22, 1.22, 1.38, 1.7, 0.1, -1.91, -0.05),
    "topics": (-0.24, -0.09, 2.23, 0.04, 0.61, -0.85, -0.05),
}


def corrected(near: Nearest, by: Evidence) -> Nearest:
    """The neighbours with the scores that `match` gives in place of similarities, best first."""
    if by == "topics":
        return near
    ours, theirs = (_hubness(side.scores) for side in near)
    found = Nearest(*(Best.none(*side.ids.shape) for side in near))
    for edges in (near.forward.edges(), near.backward.edges().turned()):
        edges = edges._replace(scores=_score(edges.scores, ours[edges.rows], theirs[edges.columns]))
        offer_edges(edges, found.forward)
        offer_edges(edges.turned(), found.backward)
    return found


def corrected_table(scores: np.ndarray) -> np.ndarray:
    """The scores that `corrected` gives, for a whole table of similarities."""
    padded = (np.pad(table, [(0, 0), (0, NEIGHBOURS)]) for table in (scores, scores.T))
    ours, theirs = (_hubness(-np.partition(-table, NEIGHBOURS - 1)) for table in padded)
    return _score(scores, ours[:, None], theirs)


def predictors(matches: Nearest, top: int, by: Evidence) -> np.ndarray:
    """For each document's `top` matches, as (documents, top, predictors).

    Besides a constant, they are: the match's lead over the usual runner-up and over its own, both
    in units of how much runners-up vary; the share of all documents with a clear lead, which tells
    how many have a counterpart at all; and the collections' sizes.
    """
    forward, backward = matches
    own, partners = _odds(forward.scores[:, :top]), forward.ids[:, :top]
    rows = np.arange(len(own))[:, None]
    runners_up = (
        forward.scores[rows, (np.arange(top) == 0).astype(int)],
        backward.scores[partners, (backward.ids[partners, 0] == rows).astype(int)],
    )
    runner_up = np.maximum(*runners_up)
    lead = (own - _odds(runner_up.clip(_LEAST_RUNNER_UP))) * (runner_up > 0)
    seconds = _odds(forward.scores[forward.ids[:, 1] >= 0, 1])
    middle = _smoothed(seconds, _USUAL_SPREAD[by] / 2)
    spread = _smoothed((seconds - middle) ** 2, _USUAL_SPREAD[by] ** 2) ** 0.5
    fewer, more = sorted(len(side.ids) for side in matches)
    clear = ((lead[:, 0] > spread).sum() + _PRIOR_DOCUMENTS * _USUAL_CLEAR) / (
        fewer + _PRIOR_DOCUMENTS
    )
    sizes = np.log([min(fewer, NEIGHBOURS), min(more, NEIGHBOURS), min(more, _LARGEST_FITTED)])
    # A near copy can stand out by any amount, so arcsinh limits the effect of the largest leads.
    leads = np.arcsinh([(own - middle) / spread, 2 * lead / spread])
    return np.stack(np.broadcast_arrays(1.0, *leads, logit(clear), *sizes), axis=-1)


def confidence(matches: Nearest, top: int, by: Evidence) -> np.ndarray:
    """The probability that each is a true counterpart, as (documents, top)."""
    is_found = matches.forward.ids[:, :top] >= 0
    if not is_found.any():
        return np.zeros(is_found.shape)
    chances = expit(predictors(matches, top, by) @ np.array(CALIBRATIONS[by])) * is_found
    # A document has one counterpart at most, so later matches share what the best one leaves.
    left, others = 1 - chances[:, :1], chances[:, 1:].sum(axis=1, keepdims=True)
    chances[:, 1:] *= np.minimum(1, left / np.maximum(others, 1e-30))
    return chances


def _smoothed(values: np.ndarray, usual: float) -> float:
    return float(values.sum() + _PRIOR_DOCUMENTS * usual) / (len(values) + _PRIOR_DOCUMENTS)


def _hubness(best_first: np.ndarray) -> np.ndarray:
    return hubness(np.maximum(best_first[:, :NEIGHBOURS], _UNRELATED))


def _score(similarities: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The margin on a scale from 0 to 1, where 0.5 is no better than the other neighbours."""
    ratios = margin(similarities, ours, theirs)
    return (ratios / (1 + ratios)).astype(np.float32)


def _odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(1e-3, 1 - 1e-3))
