"""One training run, checked against the corpus before any work starts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dtopics.codes.learn import Coded
from dtopics.corpus.tables import Corpus
from dtopics.corpus.vocabulary import read_counts
from dtopics.errors import InputError
from dtopics.kernels.counts import MAX_CELLS, Counts
from dtopics.kernels.layout import MAX_DOCUMENTS
from dtopics.keywords.prior import Seeded
from dtopics.sampler.codes import Codes
from dtopics.sampler.documents import MAX_PAIR_TOKENS, Documents, even_bounds
from dtopics.sampler.estimates import Priors
from dtopics.sampler.glosses import Glossary
from dtopics.sampler.run import USUAL_BETA, Run
from dtopics.sampler.state import KeywordPrior
from dtopics.settings import MAX_WHOLE, Sampling, Segmentation, Training
from dtopics.training.warm_up import best_of_several, gains_from_samples, growing_samples

# Partitions grow in number as this power of the tokens. Each pays for its distinct words, so a
# large corpus has larger ones.
_ONE_PARTITION, _GROWTH = 75_000, 0.6
# Documents are short if they have at most so many tokens on average.
_SHORT = 25
_PRIOR_SHARE, _WITH_CODES, _MOST_BETA = 0.1, 0.25, 0.2


def default_partitions(n_tokens: int) -> int:
    """A power of two, so that common machines and clusters share them evenly."""
    return int(2 ** round(_GROWTH * np.log2(max(n_tokens / _ONE_PARTITION, 1))))


def has_short_documents(corpus: Corpus) -> bool:
    sizes = corpus.manifest["sizes"].values()
    return bool(
        sum(own["tokens"] for own in sizes) <= _SHORT * sum(own["documents"] for own in sizes)
    )


def default_beta(corpus: Corpus, n_topics: int, has_codes: bool) -> float:
    """Under a small β, short documents freeze into the first topics that they find.

    So for those, and with codes, the prior weighs a fixed share of the tokens. Long documents
    are told apart better under the papers' β.
    """
    if not (has_short_documents(corpus) or has_codes):
        return USUAL_BETA
    n_tokens, n_words = (sum(map(size, corpus.langs)) for size in (corpus.n_tokens, corpus.n_words))
    beta = (_WITH_CODES if has_codes else _PRIOR_SHARE) * n_tokens / (n_words * n_topics)
    return round(float(np.clip(beta, USUAL_BETA, _MOST_BETA)), 2)


class Earlier(NamedTuple):
    """A model for a run to start from."""

    fingerprint: str
    counts: Counts  #: its Ψ, in the rows of the run's corpus
    priors: Priors | None  #: if it learned them and the run goes on learning them
    names: list[dict[str, Any]]


class Start(NamedTuple):
    """What the sampler is given besides the corpus."""

    lambdas: np.ndarray
    glossary: Glossary | None = None
    codes: Codes | None = None
    keywords: KeywordPrior | None = None
    guide: Counts | None = None  #: counts that draw the warm-up's topics towards them
    priors: Priors | None = None  #: an earlier model's, to go on learning from
    names: Sequence[dict[str, Any]] = ()


@dataclass(frozen=True)
class Job:
    """A run of the sampler on a stored corpus. It holds nothing large."""

    corpus: Corpus
    run: Run
    lambdas: str  # the coupling's key
    bounds: list[int]  # pair offsets of the partitions
    has_glosses: bool = False
    dictionary: str | None = None  # the glossary's key, if any word has a gloss
    codes: str | None = None  # their key, if there are any
    code_uses: tuple[int, ...] = ()  # the tokens of each code
    keywords: str | None = None  # the key of their prior
    start_from: str | None = None  # the earlier model's fingerprint

    @classmethod
    def plan(
        cls,
        corpus: Corpus,
        sampling: Sampling,
        training: Training,
        lambdas: str,
        coded: Coded | None = None,
    ) -> "Job":
        """Fill in the defaults that depend on the corpus, and cut it into partitions."""
        lengths = corpus.lengths()
        sizes = lengths.sum(axis=0)
        if sizes.max() > MAX_PAIR_TOKENS:
            row = int(sizes.argmax())
            raise InputError(
                f"Pair {corpus.pairs(row, row + 1, ['id'])['id'][0].as_py()!r} has "
                f"{sizes.max():,} tokens, and the limit is {MAX_PAIR_TOKENS:,}. Split it."
            )
        parts = min(sampling.partitions or default_partitions(sizes.sum()), corpus.n_pairs)
        bounds, n_words = even_bounds(sizes, parts), tuple(map(corpus.n_words, corpus.langs))
        beta = sampling.beta or default_beta(corpus, sampling.n_topics, bool(coded))
        alpha = sampling.alpha or 1 / sampling.n_topics
        sampling = replace(sampling, alpha=alpha, beta=beta, partitions=parts)
        read = partial(_read_partition, corpus, bounds, sampling.segmentation)
        run = Run(sampling, training, n_words, read, lambdas == "auto")
        job = cls(corpus, run, lambdas, bounds)
        if coded:
            run, uses = replace(run, n_codes=coded.codes.size), coded.codes.uses(lengths)
            job = replace(job, run=run, codes=coded.key, code_uses=tuple(uses.tolist()))
        job._check_limits()
        return job

    @property
    def partitions(self) -> int:
        return len(self.bounds) - 1

    @property
    def n_tokens(self) -> int:
        return sum(map(self.corpus.n_tokens, self.corpus.langs))

    @property
    def stages(self) -> list[Run]:
        """The runs that each start from the one before. The last is the job's own."""
        is_guided = self.codes or self.keywords or self.start_from
        is_short = has_short_documents(self.corpus)
        if is_guided or not gains_from_samples(self.n_tokens, self.corpus.n_pairs, is_short):
            return [best_of_several(self.run, self.n_tokens), self.run]
        return [*growing_samples(self.run, self.n_tokens), self.run]

    def ending_after(self, sweep: int) -> "Job":
        return replace(self, run=self.run.ending_after(sweep))

    def word_uses(self) -> list[np.ndarray]:
        """For each language, the tokens of each word. Any codes are the last language."""
        uses = [read_counts(self.corpus.folder, lang) for lang in self.corpus.langs]
        return uses + [np.array(self.code_uses)] * bool(self.codes)

    def with_glosses(self) -> "Job":
        """Glosses can bring any language up to all the tokens."""
        most = MAX_WHOLE // self.run.samples
        if self.n_tokens > MAX_WHOLE or sum(each[:100].sum() for each in self.word_uses()) > most:
            raise InputError(
                "With its glosses, the corpus would have more tokens than can be counted. Lower "
                "`average`, or train on a subset."
            )
        return replace(self, has_glosses=True)

    def with_keywords(self, seeded: Seeded) -> "Job":
        """The prior counts as tokens do."""
        job = replace(self, run=replace(self.run, has_keywords=True), keywords=seeded.key)
        counts, ballast = seeded.prior
        total = 2 * self.n_tokens + (self.run.shape.totals(counts) + ballast).max()
        most = counts.values.max(initial=0) + np.concatenate(self.word_uses()).max()
        if max(total, most * job.run.samples) > MAX_WHOLE:
            raise InputError(
                "With its keywords, the corpus would have more tokens than can be counted. Lower "
                "`average`, or train on a subset."
            )
        return job

    def identity(self) -> dict[str, Any]:
        """What a stopped run must share with this one to be the start of it."""
        sampling = asdict(self.run.sampling)
        names = "lambdas", "dictionary", "codes", "keywords", "start_from"
        given = {name: key for name in names if (key := getattr(self, name))}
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
        if sum(self.code_uses) > MAX_WHOLE // 2:  # with room for their guide
            raise InputError("With its codes, the corpus has too many tokens. Train on a subset.")
        if self.run.samples > 1:
            most = max(int(np.concatenate(self.word_uses()).max()), MAX_PAIR_TOKENS)
            if most * self.run.samples > MAX_WHOLE:
                raise InputError(f"`average` can be {MAX_WHOLE // most} at most on this corpus.")


def _read_partition(
    corpus: Corpus, bounds: list[int], segmentation: Segmentation, number: int
) -> list[Documents]:
    start, stop = bounds[number : number + 2]
    return [corpus.documents(lang, start, stop, segmentation) for lang in corpus.langs]
