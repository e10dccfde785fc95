"""One run of the sampler, and what happens at which of its sweeps.

The schedule ignores the run's length, so that extending a run gives the same bits as asking for
the longer one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from dtopics.sampler import codes
from dtopics.sampler.documents import Documents
from dtopics.sampler.estimates import Priors
from dtopics.sampler.state import Shape
from dtopics.settings import MAX_SEED, MAX_WHOLE, Sampling, Training

#: The papers' β, and the default for long documents.
USUAL_BETA = 0.01
#: The most sweeps that are averaged by default.
USUAL_AVERAGE = 20
#: `auto` λ is set after this sweep.
COUPLE_AT = 40
#: Sweeps before sweep 1, which turn random topics into a good start.
WARM_SWEEPS = 12
# Their α, unless it would outweigh a short document's own words.
_WARM_ALPHA, _MOST_WARM_MASS = 0.3, 30
_OPTIMIZE_FROM = 20
_OPTIMIZE_EVERY = 10


@dataclass(frozen=True)
class Run:
    """The settings and sizes that every step needs. It holds nothing large."""

    sampling: Sampling
    training: Training
    n_words: tuple[int, ...]
    documents: Callable[[int], list[Documents]]  #: gives a partition's, segmented, by language
    auto_lambda: bool = False
    n_codes: int = 0  #: the codes follow the languages, as one more
    has_keywords: bool = False
    share: float = 1  #: of each partition's pairs, if `documents` gives only a sample
    tries: int = 1  #: a warm-up is made so many times, and the best is kept

    @property
    def shape(self) -> Shape:
        return Shape(self.sampling.n_topics, (*self.n_words, *filter(None, [self.n_codes])))

    @property
    def sweeps(self) -> int:
        """While they are `auto`, more than any run reaches."""
        return self.training.sweeps if isinstance(self.training.sweeps, int) else MAX_WHOLE

    @property
    def is_open(self) -> bool:
        """Whether it is still to be decided when it ends."""
        return self.training.sweeps == "auto"

    @property
    def opening_rounds(self) -> int:
        """Of a warm-up, those that come before a try is chosen."""
        return self.sweeps if self.tries > 1 else 1

    def ending_after(self, sweep: int) -> "Run":
        """The run that goes on from this sweep only for those that it averages."""
        first = max(sweep, self.training.average or 1)
        longer = (replace(self, training=replace(self.training, sweeps=n)) for n in count(first))
        return next(run for run in longer if run.averages_after >= sweep)

    @property
    def first_priors(self) -> Priors:
        how = self.sampling
        alpha, beta = how.alpha or 1 / how.n_topics, how.beta or USUAL_BETA
        return self.with_codes(
            Priors(np.full(how.n_topics, alpha), np.full(len(self.n_words), beta))
        )

    def with_codes(self, priors: Priors) -> Priors:
        """From those of the languages, as a model has them."""
        beta = np.append(priors.beta[: len(self.n_words)], [codes.BETA] * bool(self.n_codes))
        return Priors(priors.alpha, beta)

    @property
    def average(self) -> int:
        """The last sweeps that the estimates are the mean of."""
        by_default = (
            min(USUAL_AVERAGE, self.sweeps // 10) if self.n_codes or self.has_keywords else 1
        )
        return self.training.average or max(by_default, 1)

    @property
    def averages_after(self) -> int:
        """The estimates are the mean over the rounds that end after this sweep, if any do."""
        return self.sweeps - self.average if self.average > 1 else self.sweeps

    @property
    def samples(self) -> int:
        """How many states the estimates are the mean of."""
        every = self.sampling.round_sweeps
        return 1 + (self.sweeps - 1) // every - (self.sweeps - self.average) // every

    def warm_up(self) -> "Run":
        """The short run whose last state is this one's first.

        Under a small α a chain freezes within a few sweeps, before the languages have agreed on
        their topics, and whole sentences freeze sooner still. So this run has a larger α, and
        moves the tokens of a sentence one by one.
        """
        how, documents = self.sampling, self.documents
        alpha = max(self.first_priors.alpha[0], min(_WARM_ALPHA, _MOST_WARM_MASS / how.n_topics))
        how = replace(how, alpha=alpha, seed=how.seed ^ MAX_SEED, optimize_priors=False)
        if how.segmentation == "sentence":
            how, documents = replace(how, model="bilda"), partial(_by_token, documents)
        how, training = replace(how, sync_every=1, overlap=False), Training(WARM_SWEEPS, average=1)
        return Run(how, training, self.n_words, documents, n_codes=self.n_codes)

    def rounds(self, done: int = 0) -> Iterator[range]:
        """The rounds that follow `done` sweeps, each as its sweep numbers, counted from 1."""
        every = self.sampling.round_sweeps
        for last in range(done // every * every, self.sweeps if done < self.sweeps else 0, every):
            yield range(max(last, done) + 1, min(last + every, self.sweeps) + 1)

    def averages(self, sweeps: range) -> bool:
        return sweeps.stop - 1 > self.averages_after

    def couples_early(self, sweeps: range) -> bool:
        """A run that ends before `COUPLE_AT` sets its `auto` λ at its end."""
        return self.auto_lambda and self.sweeps < COUPLE_AT and self.sweeps in sweeps

    def optimizes_after(self, sweeps: range) -> bool:
        last = sweeps[-1] // _OPTIMIZE_EVERY * _OPTIMIZE_EVERY
        return self.sampling.optimize_priors and last in sweeps and last >= _OPTIMIZE_FROM


def _by_token(documents: Callable[[int], list[Documents]], number: int) -> list[Documents]:
    return [side.by_token() for side in documents(number)]
