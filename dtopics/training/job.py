"""One training run, checked against the corpus before any work starts."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dtopics.corpus.tables import Corpus
from dtopics.corpus.vocabulary import read_counts
from dtopics.errors import InputError
from dtopics.kernels.counts import MAX_CELLS, Counts
from dtopics.kernels.layout import MAX_DOCUMENTS
from dtopics.sampler.documents import MAX_PAIR_TOKENS, Documents, even_bounds
from dtopics.sampler.estimates import Priors
from dtopics.sampler.run import Run
from dtopics.settings import MAX_WHOLE, Sampling, Segmentation, Training

# Partitions grow in number as this power of the tokens. Each pays for its distinct words, so a
# large corpus has larger ones.
_ONE_PARTITION, _GROWTH = 75_000, 0.6


def default_partitions(n_tokens: int) -> int:
    """A power of two, so that common machines and clusters share them evenly."""
    return int(2 ** round(_GROWTH * np.log2(max(n_tokens / _ONE_PARTITION, 1))))


class Earlier(NamedTuple):
    """A model for a run to start from."""

    fingerprint: str
    counts: Counts  #: its Ψ, in the rows of the run's corpus
    priors: Priors | None  #: if it learned them and the run goes on learning them
    names: list[dict[str, Any]]


@dataclass(frozen=True)
class Job:
    """A run of the sampler on a stored corpus. It holds nothing large."""

    corpus: Corpus
    run: Run
    lambdas: str  # the coupling's key
    bounds: list[int]  # pair offsets of the partitions
    has_glosses: bool = False
    dictionary: str | None = None  # the glossary's key, if any word has a gloss
    start_from: str | None = None  # the earlier model's fingerprint

    @classmethod
    def plan(cls, corpus: Corpus, sampling: Sampling, training: Training, lambdas: str) -> "Job":
        """Fill in the defaults that depend on the corpus, and cut it into partitions."""
        sizes = corpus.lengths().sum(axis=0)
        if sizes.max() > MAX_PAIR_TOKENS:
            row = int(sizes.argmax())
            raise InputError(
                f"Pair {corpus.pairs(row, row + 1, ['id'])['id'][0].as_py()!r} has "
                f"{sizes.max():,} tokens, and the limit is {MAX_PAIR_TOKENS:,}. Split it."
            )
        parts = min(sampling.partitions or default_partitions(sizes.sum()), corpus.n_pairs)
        sampling = replace(
            sampling, alpha=sampling.alpha or 1 / sampling.n_topics, partitions=parts
        )
        bounds, n_words = even_bounds(sizes, parts), tuple(map(corpus.n_words, corpus.langs))
        read = partial(_read_partition, corpus, bounds, sampling.segmentation)
        job = cls(
            corpus, Run(sampling, training, n_words, read, lambdas == "auto"), lambdas, bounds
        )
        job._check_limits()
        return job

    @property
    def partitions(self) -> int:
        return len(self.bounds) - 1

    @property
    def n_tokens(self) -> int:
        return sum(map(self.corpus.n_tokens, self.corpus.langs))

    def word_uses(self) -> list[np.ndarray]:
        """For each language, the tokens of each word."""
        return [read_counts(self.corpus.folder, lang) for lang in self.corpus.langs]

    def with_glosses(self) -> "Job":
        """Glosses can bring any language up to all the tokens."""
        most = MAX_WHOLE // self.run.samples
        if self.n_tokens > MAX_WHOLE or sum(each[:100].sum() for each in self.word_uses()) > most:
            raise InputError(
                "With its glosses, the corpus would have more tokens than can be counted. Lower "
                "`average`, or train on a subset."
            )
        return replace(self, has_glosses=True)

    def identity(self) -> dict[str, Any]:
        """What a stopped run must share with this one to be the start of it."""
        sampling = asdict(self.run.sampling)
        keys = {name: getattr(self, name) for name in ("lambdas", "dictionary", "start_from")}
        given = {name: key for name, key in keys.items() if key}
        return {"corpus": self.corpus.fingerprint, **sampling, **given}

    def _check_limits(self) -> None:
        shape, pairs = self.run.shape, int(np.diff(self.bounds).max())
        if shape.n_rows * shape.width > MAX_CELLS:
            raise InputError(
                f"A table of {shape.n_rows:,} words by {shape.n_topics:,} topics is too large for "
                f"memory: the limit is {MAX_CELLS:,} cells. Lower `n_topics`, or prepare the "
                "corpus with a higher `min_count`."
            )
        if pairs > MAX_DOCUMENTS or pairs * shape.width > MAX_WHOLE:
            raise InputError(
                f"A partition of {pairs:,} pairs by {shape.n_topics:,} topics is too large for "
                "memory. Raise `partitions` or lower `n_topics`."
            )
        for lang in self.corpus.langs:
            if self.corpus.n_tokens(lang) > MAX_WHOLE:
                raise InputError(
                    f"The corpus has {self.corpus.n_tokens(lang):,} {lang} tokens, and the limit "
                    f"is {MAX_WHOLE:,}. Train on a subset."
                )
        if self.run.samples > 1:
            most = max(int(np.concatenate(self.word_uses()).max()), MAX_PAIR_TOKENS)
            if most * self.run.samples > MAX_WHOLE:
                raise InputError(f"`average` can be {MAX_WHOLE // most} at most on this corpus.")


def _read_partition(
    corpus: Corpus, bounds: list[int], segmentation: Segmentation, number: int
) -> list[Documents]:
    start, stop = bounds[number : number + 2]
    return [corpus.documents(lang, start, stop, segmentation) for lang in corpus.langs]
