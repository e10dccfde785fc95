"""√θ of very many documents, as two sparse factors.

In a topic that a document does not use, √θ is √α times a number of that document's own. So a row of
the first factor holds only what the used topics have above that, and then the number. The second
factor adds the two up.
"""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack, vstack

from dtopics.lexicon import sparse
from dtopics.model.fitted import FittedModel

# Less than this above the prior's part of √θ is rounding.
_NOISE = 1e-7


def of_training(model: FittedModel, lang: str, part: int) -> csr_array:
    """The first factor for one part's training documents, straight from their counts."""
    alpha, counts = model.priors.alpha, model.pair_counts(lang, part)
    has_words, lambdas = np.diff(counts.indptr) > 0, model.part_lambdas(part)
    for other in model.langs:
        if other != lang:
            theirs = model.pair_counts(other, part)
            theirs.data *= lambdas[sparse.row_numbers(theirs)]
            counts = counts + theirs
    scales, priors = has_words * (counts.sum(axis=1) + alpha.sum()) ** -0.5, alpha[counts.indices]
    excess = np.sqrt(counts.data + priors) - np.sqrt(priors)
    return _beside(sparse.revalued(counts, excess * scales[sparse.row_numbers(counts)]), scales)


def of_dense(model: FittedModel, roots: np.ndarray) -> csr_array:
    """The first factor for the rows of a dense √θ."""
    prior = np.sqrt(model.priors.alpha, dtype=np.float32)
    scales = (roots / prior).min(axis=1)
    excess = roots - scales[:, None] * prior
    cells = np.flatnonzero(excess > _NOISE)
    starts = cells.searchsorted(np.arange(len(roots) + 1) * len(prior))
    table = sparse.table(excess.ravel()[cells], cells % len(prior), starts, len(prior))
    return _beside(table, scales)


def factors(model: FittedModel, blocks: Iterable[csr_array]) -> tuple[csr_array, csr_array]:
    """Both factors, given the first one in blocks of rows."""
    prior = csr_array(np.sqrt([model.priors.alpha]))
    second = vstack([eye_array(prior.shape[1]), prior], "csr", np.float32)
    no_rows = csr_array((0, second.shape[0]), dtype=np.float32)
    return vstack([no_rows, *blocks], "csr"), second


def _beside(excess: csr_array, scales: np.ndarray) -> csr_array:
    return hstack([excess, csr_array(scales[:, None], dtype=np.float32)], "csr")
