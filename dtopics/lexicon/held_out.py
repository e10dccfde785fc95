"""Sure translations that are kept from training, so that its results can be tested on them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtopics.corpus.vocabulary import Vocabulary
from dtopics.lexicon import sparse
from dtopics.lexicon.context import SURE
from dtopics.lexicon.hubness import mutual_margin

#: Alignment is tested on pairs or on translations. This many of either kind are enough.
ENOUGH = 30
MOST_WITNESSES = 400

_ONE_IN = 3
_LEAST_USES = 4
# Translations that were learned from contexts are shown if this share of such ones is right.
_LEAST_PRECISION, _LEAST_CHECKED = 0.7, 10


class Translations(NamedTuple):
    words: np.ndarray
    translations: np.ndarray


def one_to_one(scores: csr_array) -> Translations:
    """The sure translations that are each other's best, from the most frequent word on."""
    sure = sparse.revalued(scores, scores.data * (scores.data >= SURE))
    # Of a word's equally sure translations, the first is the most frequent.
    best = sparse.heaviest(sparse.revalued(sure, sure.data * (mutual_margin(sure) == 1)), 1)
    best = sparse.heaviest(best.T.tocsr(), 1).T.tocsr()
    return Translations(sparse.row_numbers(best), best.indices)


def hold_out(sure: csr_array, ours: Vocabulary, theirs: Vocabulary) -> Translations:
    """Some translations of words that are neither rare nor frequent.

    Holding out the most frequent third too cost x-stance's Italian a fifth of its accuracy.
    """
    words, translations = one_to_one(sure)
    uses = np.minimum(ours.counts[words], theirs.counts[translations])
    rows = np.argsort(-uses, kind="stable")[: (uses >= _LEAST_USES).sum()]
    rows = rows[len(rows) // 3 :]
    step = max(_ONE_IN, -(-len(rows) // MOST_WITNESSES))
    rows = np.sort(rows[step - 1 :: step])
    return Translations(words[rows], translations[rows])


def least_reliable_score(grown: csr_array, sure: csr_array, words: np.ndarray) -> float:
    """The score from which the held-out `words` mostly got a `sure` translation from contexts.

    It is infinite if there is none.
    """
    best = sparse.heaviest(grown[words], 1)
    order = np.argsort(-best.data, kind="stable")
    is_right = (sparse.values_at(sure[words], best) > 0)[order]
    checked = np.arange(1, len(order) + 1)
    is_reliable = (np.cumsum(is_right) >= _LEAST_PRECISION * checked) & (checked >= _LEAST_CHECKED)
    return float(best.data[order][is_reliable].min(initial=np.inf))
