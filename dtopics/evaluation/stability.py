"""Whether other models, such as those of other seeds, find a model's topics again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from dtopics.errors import InputError, notice
from dtopics.model.fitted import FittedModel
from dtopics.model.similarity import SAME, in_common_rows, lengths
from dtopics.model.topics import labels
from dtopics.storage import Path
from dtopics.topic_model import TopicModel, as_fitted
from dtopics.validation import listed

MOST_TOPICS = 10_000


class Matches(NamedTuple):
    """For each topic of a model."""

    topics: np.ndarray  #: its match in the other model, or -1 if that has too few topics
    similarity: np.ndarray


def stability(*models: TopicModel | Path | Sequence[TopicModel | Path]) -> pd.DataFrame:
    """Match the first model's topics, one to one, with those of each other model.

    Two topics' similarity is the cosine of their words' probabilities, as a mean over the languages
    weighted by the first's tokens. Models may differ in their corpus and their number of topics, up
    to 10,000. Topics are matched as they were trained, whatever has been hidden or merged since.

    Returns
    -------
    A row per shown topic: `topic`, `label`, `stability` (its mean similarity to its matches),
    `survives` (from 0.7 on), and for the i-th other model, `match_i` and `similarity_i`.

    Examples
    --------
    >>> other = dtopics.TopicModel(n_topics=5, seed=1).fit(corpus)
    >>> list(dtopics.stability(model, other))
    ['topic', 'label', 'stability', 'survives', 'match_1', 'similarity_1']
    """
    opened = [as_fitted(model) for given in models for model in listed(given)]
    if len(opened) < 2:
        raise InputError("Stability takes two models or more. Train another with another `seed`.")
    first, *others = opened
    if len({model.fingerprint for model in opened}) < len(opened):
        notice("Two of the models are the same, so they agree. Train them with different seeds.")
    found = [match_topics(first, other) for other in others]
    mean = np.mean([each.similarity for each in found], axis=0)
    columns = {"topic": range(len(mean)), "label": pd.Series(labels(first))}
    table = pd.DataFrame({**columns, "stability": mean, "survives": mean >= SAME}, range(len(mean)))
    for number, (topics, similarity) in enumerate(found, 1):
        table[f"match_{number}"] = pd.Series(topics, dtype="Int64").mask(topics < 0)
        table[f"similarity_{number}"] = similarity
    return table.loc[first.names.shown].reset_index(drop=True)


def match_topics(model: FittedModel, other: FittedModel) -> Matches:
    """The matching with the largest sum of similarities."""
    similarity = _similarity(model, other)
    rows, columns = linear_sum_assignment(similarity, maximize=True)
    found = Matches(np.full(len(similarity), -1), np.zeros(len(similarity)))
    found.topics[rows] = columns
    found.similarity[rows] = similarity[rows, columns].clip(max=1)
    return found


def _similarity(model: FittedModel, other: FittedModel) -> np.ndarray:
    if not (langs := [lang for lang in model.langs if lang in other.langs]):
        raise InputError(
            f"{model.url} is in {', '.join(model.langs)}, and {other.url} in "
            f"{', '.join(other.langs)}. Their topics can be matched only by a shared language."
        )
    if (most := max(model.n_topics, other.n_topics)) > MOST_TOPICS:
        raise InputError(f"A model has {most:,} topics, and up to {MOST_TOPICS:,} can be matched.")
    summed, tokens = 0, 0
    for lang in langs:
        ours, theirs = in_common_rows(model, other, lang)
        products = ours.T @ theirs
        own = ours.sum(axis=0)[:, None]
        summed += own * products.toarray() / np.outer(lengths(ours), lengths(theirs))
        tokens += own
    return summed / np.maximum(tokens, 1)
