"""Known translations that are kept from the glosses, so that alignment can be tested on them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtopics.corpus.vocabulary import Vocabulary
from dtopics.lexicon import sparse
from dtopics.lexicon.context import SURE

#: Alignment is tested on pairs or on translations. This many of either kind are enough.
ENOUGH = 30
MOST_WITNESSES = 200

_ONE_IN = 4
_LEAST_USES = 8


class Translations(NamedTuple):
    words: np.ndarray
    translations: np.ndarray


def hold_out(known: csr_array, ours: Vocabulary, theirs: Vocabulary) -> Translations:
    """Sure translations of words that are not rare, evenly spread over their frequencies."""
    uses = np.minimum(ours.counts[sparse.row_numbers(known)], theirs.counts[known.indices])
    is_fit = (known.data >= SURE) & (uses >= _LEAST_USES)
    # Of a word's equally sure translations, the first is the most frequent.
    best = sparse.heaviest(sparse.revalued(known, known.data * is_fit), 1)
    step = max(_ONE_IN, -(-best.nnz // MOST_WITNESSES))
    chosen = slice(step - 1, None, step)
    return Translations(sparse.row_numbers(best)[chosen], best.indices[chosen])
