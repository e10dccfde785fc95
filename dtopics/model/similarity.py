"""How alike the topics of two models are, which may have other words."""

import numpy as np
from scipy.sparse import csr_array

from dtopics.model.fitted import FittedModel

#: From this similarity on, two topics count as the same.
SAME = 0.7
# On BBC's news, topics that a new subject took over score 0.1 to 0.25, and most others over 0.75.
_SAME_SUBJECT = 0.55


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
    summed, tokens = np.zeros((2, model.n_topics))
    for lang in (lang for lang in model.langs if lang in earlier.langs):
        tables = in_common_rows(earlier, model, lang)
        before, now, own = *map(_distinctive, tables), tables[1].sum(axis=0)
        summed += own * (before * now).sum(axis=0) / (lengths(before) * lengths(now))
        tokens += own
    return (summed >= _SAME_SUBJECT * tokens.clip(1)) | (model.n_topics == 1)


def _distinctive(counts: csr_array) -> csr_array:
    """Each count times its word's log lift in the topic, or "said" would make any two alike."""
    cells = counts.tocoo()
    expected = counts.sum(axis=1)[cells.row] * counts.sum(axis=0)[cells.col] / counts.sum()
    weights = cells.data * np.log(cells.data / expected).clip(0)
    return csr_array((weights, (cells.row, cells.col)), counts.shape)
