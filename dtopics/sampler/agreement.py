"""`auto` λ: how far the sides of a pair agree when each is inferred alone."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dtopics import threads
from dtopics.sampler.documents import Documents
from dtopics.sampler.foldin import FixedTopics
from dtopics.sampler.order import token_topics
from dtopics.sampler.run import Run
from dtopics.sampler.state import Group, Partition, State

_SWEEPS = 10


def with_auto_lambdas(run: Run, partitions: list[Partition], group: Group) -> list[State]:
    """The group's states, with their pairs' λ set."""
    topics = FixedTopics(group.table.snapshot, group.priors, run.sampling.seed)

    def one(partition: Partition, state: State) -> State:
        own = token_topics(partition, state.topics[: len(run.n_words)])
        return state._replace(lambdas=agreement(topics, run.documents(partition.number), own))

    return threads.spread(one, partitions, group.states)


def agreement(
    topics: FixedTopics, sides: Sequence[Documents], own: Sequence[np.ndarray] | None = None
) -> np.ndarray:
    """λ of each pair: the Bhattacharyya coefficient of its sides' θ, averaged over the sides.

    Parameters
    ----------
    sides
        The pairs' documents in each language. Their segments play no part.
    own
        For training pairs, each token's topic. Those counts are taken out of Ψ first, or a pair
        whose sides were tied together in burn-in would seem to agree through its rare words.

    A pair with nothing to compare keeps λ = 1.
    """
    roots = []
    for i, side in enumerate(sides):
        unlinked = np.zeros(len(side.starts) - 1)
        theta = topics.infer({i: side.by_token()}, unlinked, _SWEEPS, {i: own[i]} if own else None)
        roots.append(np.sqrt(theta[0]))
    filled = [np.diff(side.starts) > 0 for side in sides]
    agreed, compared = np.zeros((2, len(filled[0])))
    for a, b in combinations(range(len(sides)), 2):
        both = filled[a] & filled[b]
        agreed += both * (roots[a] * roots[b]).sum(axis=1)
        compared += both
    return np.where(compared > 0, agreed / np.maximum(compared, 1), 1).clip(0, 1)
