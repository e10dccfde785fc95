"""The short runs that lead up to a large corpus's first sweep, each from the one before.

Which topics a corpus has is settled by many sweeps under a large α, and a sample shows that nearly
as well as the whole does. Which topics a rare word has is settled sooner under a large β. So a
large corpus is started on growing samples, with both priors raised and then lowered in turn.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from dtopics.corpus.vectors.sample import scattered
from dtopics.sampler.documents import Documents
from dtopics.sampler.run import Run
from dtopics.settings import MAX_SEED, Training

# Each sample is this many times as large as the one before. The first has at least so many tokens
# for each topic, and in all.
_GROWTH, _TOKENS_PER_TOPIC, _FEWEST_TOKENS = 4, 8000, 400_000
# Sweeps over the first sample, over each later one, and over the whole corpus.
_FIRST_SWEEPS, _LATER_SWEEPS, _WHOLE_SWEEPS = 40, 10, 5
# The samples' α, as a multiple of that of a warm-up without samples.
_ALPHA_FACTOR = 2
# β is such that the prior weighs this share of a sample's tokens, or of the corpus's.
_SAMPLE_PRIOR, _WHOLE_PRIOR = 0.2, 0.3
_MOST_BETA = 1.0


def growing_samples(run: Run, n_tokens: int) -> list[Run]:
    """The last of them has the whole corpus."""
    warm, how = run.warm_up(), run.sampling
    alpha, beta = run.first_priors.alpha[0], run.first_priors.beta[0]

    def stage(share: float, sweeps: int, alpha: float, prior: float) -> Run:
        raised = min(prior * share * n_tokens / (sum(run.n_words) * how.n_topics), _MOST_BETA)
        seed = how.seed ^ (MAX_SEED - round(1 / share))
        sampling = replace(warm.sampling, alpha=alpha, beta=max(beta, raised), seed=seed)
        documents = partial(_sample, warm.documents, share) if share < 1 else warm.documents
        training = Training(sweeps, average=1)
        return replace(warm, sampling=sampling, training=training, documents=documents, share=share)

    shares, least = [1 / _GROWTH], max(_TOKENS_PER_TOPIC * how.n_topics, _FEWEST_TOKENS)
    while shares[0] / _GROWTH * n_tokens >= least:
        shares.insert(0, shares[0] / _GROWTH)
    large = max(alpha, _ALPHA_FACTOR * warm.first_priors.alpha[0])
    sweeps = [_FIRST_SWEEPS, *[_LATER_SWEEPS] * (len(shares) - 1)]
    samples = [stage(*each, large, _SAMPLE_PRIOR) for each in zip(shares, sweeps, strict=True)]
    return [*samples, stage(1, _WHOLE_SWEEPS, alpha, _WHOLE_PRIOR)]


def sampled(n_pairs: int, share: float) -> np.ndarray:
    """A partition's pairs that are in a sample. There is always one."""
    return np.flatnonzero(scattered(np.arange(n_pairs)) < share)


def _sample(
    documents: Callable[[int], list[Documents]], share: float, number: int
) -> list[Documents]:
    sides = documents(number)
    return [side.take(sampled(len(side.starts) - 1, share)) for side in sides]
