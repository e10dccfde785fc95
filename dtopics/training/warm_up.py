"""The short runs that lead up to a corpus's first sweep, each from the one before.

Which topics a corpus has is settled by many sweeps under a large α, and a sample shows that nearly
as well as the whole does. Which topics a rare word has is settled sooner under a large β. So a
large corpus is started on growing samples, with both priors raised and then lowered in turn.

A small corpus has one such run. It may join two subjects in one topic, which no later sweep undoes,
so it is tried several times.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from dtopics.corpus.sample import scattered
from dtopics.sampler.documents import Documents
from dtopics.sampler.run import Run
from dtopics.settings import Training

# A corpus is started on samples from this size on. Short texts gain only when they are very many.
_LEAST_TOKENS, _LEAST_SHORT_TOKENS, _LEAST_PAIRS = 300_000, 2_000_000, 400
# Each sample is this many times as large as the one before. The first has at least so many tokens
# for each topic, and in all.
_GROWTH, _TOKENS_PER_TOPIC, _FEWEST_TOKENS = 4, 8000, 400_000
# Sweeps over the first sample, over each later one and the whole corpus, and then under its own α.
_FIRST_SWEEPS, _LATER_SWEEPS, _COOLING_SWEEPS = 40, 8, 5
# The first sample's α, as a multiple of that of a warm-up without samples, which the others have.
_FIRST_ALPHA = 2
# β is such that the prior weighs this share of the tokens, but no more than this.
_PRIOR_SHARE, _MOST_BETA = 0.15, 1.0
# The tries of a small corpus's warm-up have so many tokens together.
_TOKENS_TO_TRY, _MOST_TRIES = 300_000, 4


def gains_from_samples(n_tokens: int, n_pairs: int, is_short: bool) -> bool:
    least = _LEAST_SHORT_TOKENS if is_short else _LEAST_TOKENS
    return n_tokens >= least and n_pairs >= _LEAST_PAIRS


def best_of_several(run: Run, n_tokens: int) -> Run:
    return replace(run.warm_up(), tries=min(max(_TOKENS_TO_TRY // n_tokens, 1), _MOST_TRIES))


def growing_samples(run: Run, n_tokens: int) -> list[Run]:
    """The last of them has the whole corpus."""
    warm, how = run.warm_up(), run.sampling
    shares, least = [1 / _GROWTH, 1], max(_TOKENS_PER_TOPIC * how.n_topics, _FEWEST_TOKENS)
    while shares[0] / _GROWTH * n_tokens >= least:
        shares.insert(0, shares[0] / _GROWTH)
    own, large = run.first_priors.alpha[0], warm.first_priors.alpha[0]
    plan = [
        (shares[0], _FIRST_SWEEPS, _FIRST_ALPHA * large if large > own else own),
        *((share, _LATER_SWEEPS, large) for share in shares[1:]),
        (1, _COOLING_SWEEPS, own),
    ]
    stages = []
    for number, (share, sweeps, alpha) in enumerate(plan):
        raised = _PRIOR_SHARE * share * n_tokens / (sum(run.n_words) * how.n_topics)
        beta = max(run.first_priors.beta[0], min(raised, _MOST_BETA))
        sampling = replace(warm.sampling, alpha=alpha, beta=beta, seed=warm.sampling.seed ^ number)
        documents = partial(_sample, warm.documents, share) if share < 1 else warm.documents
        stage = replace(warm, sampling=sampling, training=Training(sweeps, average=1))
        stages.append(replace(stage, documents=documents, share=share))
    return stages


def sampled(n_pairs: int, share: float) -> np.ndarray:
    """A partition's pairs that are in a sample. There is always one."""
    return np.flatnonzero(scattered(np.arange(n_pairs)) < share)


def _sample(
    documents: Callable[[int], list[Documents]], share: float, number: int
) -> list[Documents]:
    sides = documents(number)
    return [side.take(sampled(len(side.starts) - 1, share)) for side in sides]
