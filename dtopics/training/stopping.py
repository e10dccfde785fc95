"""When a run of `auto` sweeps has done enough. Only its history decides, so every run agrees."""

from collections.abc import Sequence
from statistics import fmean

from dtopics.sampler.run import COUPLE_AT
from dtopics.training.job import Job, has_short_documents

#: A run has settled once a token's mean log-likelihood over a window of sweeps is less than this
#: above that over the window before. Held-out perplexity then gains about 0.3% in a window.
LEAST_GAIN = 0.004
#: After a start on samples, long documents only polish their topics. In other runs the topics still
#: change long after the log-likelihood has slowed, so their window is the longer one.
SHORT_WINDOW, LONG_WINDOW = 10, 50
#: It ends with the window that reaches this, settled or not.
MOST_SWEEPS = 1000


def window(job: Job) -> int:
    """In sweeps, of whole rounds. A run is judged at the end of each window."""
    every = job.run.sampling.round_sweeps
    is_polishing = job.stages[0].share < 1 and not has_short_documents(job.corpus)
    size = SHORT_WINDOW if is_polishing else LONG_WINDOW
    return -(-size // every) * every


def has_settled(job: Job, log_likelihoods: Sequence[float]) -> bool:
    """Given that of each sweep so far. The first window is never compared."""
    run, done, size = job.run, len(log_likelihoods), window(job)
    if done % size:
        return False
    if done >= MOST_SWEEPS:
        return True
    # A new λ or new priors need some sweeps to take effect.
    is_learning = run.auto_lambda or run.sampling.optimize_priors
    if done < 3 * size or (is_learning and done < COUPLE_AT + 2 * size):
        return False
    gain = fmean(log_likelihoods[-size:]) - fmean(log_likelihoods[-2 * size : -size])
    # Rounded, since a logarithm's last bit may differ between machines.
    return round(gain, 6) < LEAST_GAIN


def settled_at(job: Job, log_likelihoods: Sequence[float]) -> int | None:
    """The first sweep after which `has_settled` held."""
    ends = range(0, len(log_likelihoods) + 1, window(job))
    return next((end for end in ends if has_settled(job, log_likelihoods[:end])), None)
