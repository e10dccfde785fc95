"""How alike the topics of two models are, which may have other words."""

import numpy as np
from scipy.sparse import csr_array

from dtopics.model.fitted import FittedModel

#: From this similarity on, two topics count as the same.
SAME = 0.7


def in_common_rows(
    model: FittedModel, other: FittedModel, lang: str
) -> tuple[csr_array, csr_array]:
    """Both Ψ, in the other's rows and then the first's. Words that share a term there are one."""
    ours, theirs = (each.word_topics(lang).astype(float) for each in (model, other))
    ids = other.ids_of(model.vocabulary(lang))
    size, words = theirs.shape[0] + len(ids), np.arange(len(ids))
    cells = np.where(ids >= 0, ids, theirs.shape[0] + words), words
    theirs.resize(size, other.n_topics)
    return csr_array((np.ones(len(ids)), cells), (size, len(ids))) @ ours, theirs


def lengths(table: csr_array) -> np.ndarray:
    return np.sqrt((table * table).sum(axis=0)).clip(1)


def kept_subjects(earlier: FittedModel, model: FittedModel) -> np.ndarray:
    """Whether each topic is still about what the earlier model's of its number was."""
    return similarities(earlier, model) >= SAME


def similarities(earlier: FittedModel, model: FittedModel) -> np.ndarray:
    """The cosine of each topic's word counts with its earlier ones, over the shared languages.

    A word weighs less the more topics have it, or "said" would make any two of them alike.
    """
    summed, tokens = np.zeros((2, model.n_topics))
    for lang in (lang for lang in model.langs if lang in earlier.langs):
        before, now = in_common_rows(earlier, model, lang)
        own = now.sum(axis=0)
        summed += own * (before * now).sum(axis=0) / (lengths(before) * lengths(now))
        tokens += own
    return summed / tokens.clip(1)
