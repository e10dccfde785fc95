"""The fold-in: θ of documents under fixed topics. All inference goes through it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from dtopics.kernels.counts import Counts, add_rows
from dtopics.kernels.foldin import Chains, absorb, fold_in, multiply_rows, to_likelihoods
from dtopics.kernels.layout import renumber
from dtopics.kernels.random import seeded
from dtopics.kernels.simd import aligned_zeros
from dtopics.sampler.documents import Documents, owners, ranges
from dtopics.sampler.estimates import Priors, mixture
from dtopics.sampler.state import Shape, Snapshot, padded_alpha

# At most 128 MiB of likelihoods at a time, unless one pair needs more.
_CHUNK_CELLS = 2**25
# Less where no two documents share a row, and the bound is therefore reached.
_OWN_CHUNK_CELLS = 2**22


@dataclass(frozen=True)
class FixedTopics:
    """φ and the priors. The snapshot is the sum of `samples` states of Ψ."""

    snapshot: Snapshot
    priors: Priors
    seed: int
    samples: int = 1

    @classmethod
    def of(
        cls, tables: Sequence[csr_array], priors: Priors, seed: int, samples: int
    ) -> "FixedTopics":
        """From each language's Ψ as int32 (words, topics), with sorted columns."""
        shape = Shape(len(priors.alpha), tuple(table.shape[0] for table in tables))
        whole = vstack(tables, "csr")
        cells = owners(whole.indptr, np.uint32) * np.uint32(shape.width)
        cells += whole.indices.astype(np.uint32)
        return cls(Snapshot.of(shape, Counts(cells, whole.data)), priors, seed, samples)

    def counts(self, language: int, words: np.ndarray) -> np.ndarray:
        """Dense int32 rows of Ψ, padded to the vector width."""
        shape = self.snapshot.shape
        dense = aligned_zeros(len(words) * shape.width, np.int32)
        rows = words.astype(np.int64) + shape.first_row(language)
        add_rows(dense, rows, shape.width, self.snapshot.topic_word, self.snapshot.starts)
        return dense.reshape(len(words), shape.width)

    def smoothing(self, language: int) -> tuple[float, np.ndarray]:
        """(b, m) such that φ[k,w] = (counts[w,k] + b) / m[k]."""
        shape = self.snapshot.shape
        beta = float(self.priors.beta[language]) * self.samples
        totals = self.snapshot.totals[language, : shape.n_topics]
        return beta, totals + beta * shape.n_words[language]

    def phi(self, language: int, words: np.ndarray) -> np.ndarray:
        """φ of some words, as float64 (words, topics)."""
        beta, masses = self.smoothing(language)
        return (self.counts(language, words)[:, : len(masses)] + beta) / masses

    def likelihoods(self, language: int, words: np.ndarray, less: Any, out: np.ndarray) -> None:
        """Set `out` to float32 rows of φ, after taking one count from each of the cells `less`."""
        counts = self.counts(language, words)
        np.subtract.at(counts.ravel(), less, np.int32(1))
        to_likelihoods(counts, *self.smoothing(language), out)

    def infer(
        self,
        sides: Mapping[int, Documents],
        lambdas: np.ndarray,
        sweeps: int,
        own: Mapping[int, np.ndarray] | None = None,
        n_chains: int = 1,
    ) -> np.ndarray:
        """θ as (sides, pairs, topics), for pairs given as segmented documents per language index.

        One side alone is plain LDA inference. The sweeps are shared among `n_chains` independent
        chains, and the first fifth of each is burn-in. For training documents, `own` holds each
        token's topic: each document then sees a Ψ without its own counts.
        """
        sweeps //= n_chains
        shape, alpha, burn_in = self.snapshot.shape, self.priors.alpha, sweeps // 5
        theta = np.empty((len(sides), len(lambdas), len(alpha)))
        lengths = np.sum([np.diff(side.starts) for side in sides.values()], axis=0)
        for rows in _chunks(lengths, shape.width, _OWN_CHUNK_CELLS if own else _CHUNK_CELLS):
            some = {language: side.take(rows) for language, side in sides.items()}
            theirs = {
                i: topics[ranges(sides[i].starts, rows)[0]] for i, topics in (own or {}).items()
            }
            chains = self._chains(some, lambdas[rows], theirs)
            how = padded_alpha(alpha), len(alpha), sweeps, burn_in
            summed = fold_in(chains, *how)
            for chain in range(1, n_chains):
                summed += fold_in(chains._replace(states=chains.states ^ seeded(chain)), *how)
            counts = summed[:, :, : len(alpha)] / (n_chains * (sweeps - burn_in))
            for side in range(len(sides)):
                theta[side, rows] = mixture(counts, side, chains.lambdas, alpha)
        return theta

    def _chains(
        self, sides: Mapping[int, Documents], lambdas: np.ndarray, own: Mapping[int, np.ndarray]
    ) -> Chains:
        """Likelihoods get a row per distinct word, then one per segment of several tokens."""
        width = self.snapshot.shape.width
        numbered = [_by_document(side) if own else renumber(side.words) for side in sides.values()]
        longer = [np.flatnonzero(np.diff(side.segments) > 1) for side in sides.values()]
        n_rows = sum(len(words) for words, _ in numbered) + sum(map(len, longer))
        table = aligned_zeros(n_rows * width, np.float32).reshape(n_rows, width)
        rows, offsets, used, n_segments = [], [], 0, 0
        # A pair's generator depends on the seed and on its own words alone.
        states = np.full(len(lambdas), seeded(self.seed), np.uint64)
        for (language, side), (words, slots), long in zip(
            sides.items(), numbered, longer, strict=True
        ):
            alone = table[used : used + len(words)]
            together = table[used + len(words) : used + len(words) + len(long)]
            less = slots.astype(np.int64) * width + own[language] if own else slots[:0]
            self.likelihoods(language, words, less, alone)
            multiply_rows(alone, slots, side.segments[long], side.segments[long + 1], together)
            rows.append(slots[side.segments[:-1]] + used)
            rows[-1][long] = used + len(words) + np.arange(len(long))
            offsets.append(side.segments.searchsorted(side.starts) + n_segments)
            used += len(words) + len(long)
            n_segments += len(rows[-1])
            absorb(states, side.words.astype(np.int64), side.starts.astype(np.int64))
        bounds = np.array(offsets)
        starts, stops = bounds[:, :-1].copy(), bounds[:, 1:].copy()
        return Chains(table.ravel(), np.concatenate(rows), starts, stops, lambdas, states)


def _by_document(side: Documents) -> tuple[np.ndarray, np.ndarray]:
    """As `renumber`, but each document has its own row for each of its words."""
    documents = owners(side.starts)
    keys, slots = np.unique(documents << 32 | side.words, return_inverse=True)
    return keys & 0xFFFFFFFF, slots.astype(np.int32)


def _chunks(lengths: np.ndarray, width: int, cells: int) -> Iterator[np.ndarray]:
    """Row numbers in runs of bounded size, longest first so that lanes end together."""
    order = np.argsort(-lengths, kind="stable")
    sizes = (lengths[order] + 1) * width
    chunk_of = (np.cumsum(sizes) - sizes) // cells
    if len(order):
        yield from np.split(order, np.flatnonzero(np.diff(chunk_of)) + 1)
