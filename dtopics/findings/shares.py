"""Many documents' θ in little memory: a sparse table, plus each document's part of the prior."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from dtopics.model.fitted import FittedModel

# θ is made dense about this many numbers at a time.
_DENSE_CELLS = 2**22
# Less than this above the prior is rounding.
_ROUNDING = 1e-12


class Shares(NamedTuple):
    """θ = counted + smoothing · prior, with a row per document and a column per shown topic."""

    counted: csr_array
    smoothing: np.ndarray
    prior: np.ndarray
    #: For each topic, its share of the document that holds its average token. A selection of the
    #: documents keeps that of all, since it may lack the few that are strong in a topic.
    strength: np.ndarray

    @classmethod
    def of(cls, counted: csr_array, smoothing: np.ndarray, prior: np.ndarray) -> "Shares":
        strength = (counted * counted).sum(axis=0) / counted.sum(axis=0).clip(_ROUNDING)
        return cls(counted, smoothing, prior, strength)

    @classmethod
    def of_training(cls, model: FittedModel, lang: str, part: int) -> "Shares":
        """Unlinked, so from each document's own tokens."""
        alpha, counts = model.priors.alpha, model.pair_counts(lang, part)
        smoothing = 1 / (counts.sum(axis=1) + alpha.sum())
        return cls._shown(model, csr_array(diags_array(smoothing) @ counts), smoothing)

    @classmethod
    def of_dense(cls, model: FittedModel, theta: np.ndarray) -> "Shares":
        smoothing = (theta / model.priors.alpha).min(axis=1)
        counted = theta - smoothing[:, None] * model.priors.alpha
        return cls._shown(model, csr_array(counted * (counted > _ROUNDING)), smoothing)

    @classmethod
    def joined(cls, parts: Sequence["Shares"]) -> "Shares":
        counted, smoothing, priors, _ = zip(*parts, strict=True)
        return cls.of(vstack(counted, "csr"), np.concatenate(smoothing), priors[0])

    def take(self, rows: np.ndarray) -> "Shares":
        return self._replace(counted=self.counted[rows], smoothing=self.smoothing[rows])

    def in_clusters(self, members: csr_array) -> "Shares":
        """With the `strength` of clusters, whose means are milder than single documents are."""
        sums = members @ self.counted
        seen = (1 / members.sum(axis=1)) @ (sums * sums) / sums.sum(axis=0).clip(_ROUNDING)
        # Any topic may have clusters as strong, for its documents, as the most clustered one has.
        milder = min((seen / self.strength.clip(_ROUNDING)).max(), 1)
        return self._replace(strength=np.maximum(seen, milder * self.strength))

    def means(self, members: csr_array) -> np.ndarray:
        """Of each row of a table that marks some documents."""
        sums = (members @ self.counted).toarray() + np.outer(members @ self.smoothing, self.prior)
        return sums / members.sum(axis=1).clip(1)[:, None]

    def dense(self, topics: np.ndarray) -> np.ndarray:
        """Some of the columns."""
        return self.counted[:, topics].toarray() + np.outer(self.smoothing, self.prior[topics])

    def blocks(self, rows_of_work: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        """A few columns at a time: fewer if the caller makes tables with more rows than these."""
        step = max(1, _DENSE_CELLS // max(len(self.smoothing), rows_of_work, 1))
        by_topic = self.counted.tocsc()
        for topics in (slice(at, at + step) for at in range(0, len(self.prior), step)):
            smoothed = np.outer(self.smoothing, self.prior[topics])
            yield topics, by_topic[:, topics].toarray(order="C") + smoothed

    @classmethod
    def _shown(cls, model: FittedModel, counted: csr_array, smoothing: np.ndarray) -> "Shares":
        return cls.of(model.names.fold(counted), smoothing, model.names.fold(model.priors.alpha))
