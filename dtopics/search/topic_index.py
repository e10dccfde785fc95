"""Documents' topics, ready for a query.

Closeness is the Bhattacharyya coefficient Σ √(θ[k]·θ'[k]), which ranks as Hellinger distance does
and splits into a term per topic, so a hit explains itself.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from dtopics.lexicon import sparse
from dtopics.model.collection import Block
from dtopics.model.fitted import FittedModel
from dtopics.model.names import Names

# A hit is explained by at most this many topics, each with at least this share of their sum.
_SHARED = 3
_LEAST_SHARE = 0.1
# Less than this above the prior's part of √θ is rounding.
_NOISE = 1e-7


class Roots(NamedTuple):
    """√θ of some documents as `floor · prior + excess`, which is sparse where θ is not."""

    prior: np.ndarray  # √α
    floor: np.ndarray
    excess: csr_array
    blank: np.ndarray  # documents with no known word, whose topics say nothing

    @classmethod
    def of_training(cls, model: FittedModel, lang: str, part: int) -> "Roots":
        alpha, counts = model.priors.alpha, model.pair_counts(lang, part)
        blank, lambdas = np.diff(counts.indptr) == 0, model.part_lambdas(part)
        for other in model.langs:
            if other != lang:
                theirs = model.pair_counts(other, part)
                theirs.data *= lambdas[sparse.row_numbers(theirs)]
                counts = counts + theirs
        floor, priors = (counts.sum(axis=1) + alpha.sum()) ** -0.5, alpha[counts.indices]
        excess = np.sqrt(counts.data + priors) - np.sqrt(priors)
        table = sparse.revalued(counts, excess * floor[sparse.row_numbers(counts)])
        return cls(np.sqrt(alpha, dtype=np.float32), floor.astype(np.float32), table, blank)

    @classmethod
    def of_block(cls, model: FittedModel, block: Block) -> "Roots":
        prior, roots = (np.sqrt(a, dtype=np.float32) for a in (model.priors.alpha, block.theta))
        floor = (roots / prior).min(axis=1)
        roots -= floor[:, None] * prior
        cells = np.flatnonzero(roots > _NOISE)
        starts = cells.searchsorted(np.arange(len(roots) + 1) * len(prior))
        table = sparse.table(roots.ravel()[cells], cells % len(prior), starts, len(prior))
        return cls(prior, floor, table, block.blank)

    def scores(self, query: np.ndarray) -> np.ndarray:
        """Given the query's √θ."""
        return np.where(self.blank, 0, self.excess @ query + self.floor * (query @ self.prior))

    def shared(self, query: np.ndarray, row: int, names: Names) -> list[dict[str, Any]]:
        """The shown topics that give most of a document's score, with their shares of it."""
        terms = query * (self.floor[row] * self.prior + self.excess[[row]].toarray()[0])
        if self.blank[row] or not terms.any():
            return []
        shares = names.fold(terms) / terms.sum()
        best = np.argsort(-shares, kind="stable")[:_SHARED].tolist()
        kept = [k for k in best if k == best[0] or shares[k] >= _LEAST_SHARE]
        found: list[Any] = [{"topic": names.shown[k], "share": float(shares[k])} for k in kept]
        return [each | {"name": names.name(each["topic"])} for each in found] if names else found
