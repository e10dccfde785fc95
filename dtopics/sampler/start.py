"""A run's start: laying partitions out for the kernels, and counting their first topics."""

from collections.abc import Callable
from itertools import cycle

import numpy as np

from dtopics import threads
from dtopics.kernels.counts import Counts, add, no_counts
from dtopics.kernels.layout import Layout, arrange
from dtopics.kernels.random import seeded
from dtopics.kernels.recount import count_documents, count_multiples, count_singles, random_topics
from dtopics.sampler.glosses import Glossary
from dtopics.sampler.run import Run
from dtopics.sampler.state import RECORD, Changes, Group, Partition, State
from dtopics.sampler.sums import in_waves


class TextOrder:
    """A partition's documents, with the way between their order and the kernels'.

    It is made anew whenever topics go one way or the other. Keeping it would double a worker's
    memory for the whole run.
    """

    def __init__(self, run: Run, number: int, glossary: Glossary | None = None) -> None:
        sides = run.documents(number)
        self.sides = sides = [*sides, *glossary.glosses(sides)] if glossary else sides
        first_rows = cycle(map(run.shape.first_row, range(len(run.n_words))))
        arranged = [arrange(*side, next(first_rows)) for side in sides]
        self._orders = [order for _, order in arranged]
        self.partition = Partition(
            number,
            [layout for layout, _ in arranged],
            np.array([np.diff(side.starts) for side in sides]),
            np.array([np.diff(side.segments.searchsorted(side.starts)) for side in sides]),
            glossary,
        )

    @classmethod
    def of(cls, run: Run, partition: Partition) -> "TextOrder":
        return cls(run, partition.number, partition.glossary)

    def token_topics(self, state: State) -> list[np.ndarray]:
        """Each token's topic, in text order, per side."""
        by_token = []
        for side, order, topics in zip(self.sides, self._orders, state.topics, strict=True):
            by_segment = np.empty_like(topics)
            by_segment[order] = topics
            one_each = len(by_segment) == len(side.words)
            by_token.append(by_segment if one_each else by_segment.repeat(np.diff(side.segments)))
        return by_token

    def layout_topics(self, by_token: list[np.ndarray]) -> list[np.ndarray]:
        """The reverse of `token_topics`."""
        places = zip(by_token, self.sides, self._orders, strict=True)
        return [topics[side.segments[order]].astype(np.uint16) for topics, side, order in places]


def load(run: Run, numbers: range, glossary: Glossary | None = None, *_: object) -> list[Partition]:
    return threads.spread(lambda number: TextOrder(run, number, glossary).partition, numbers)


def begin(run: Run, partitions: list[Partition], lambdas: np.ndarray) -> Group:
    """Uniformly random topics. `lambdas` covers the partitions' pairs."""
    cuts = np.cumsum([0, *(each.n_tokens.shape[1] for each in partitions)])

    def draw(index: int) -> tuple[list[np.ndarray], np.ndarray]:
        number, _, _, n_segments, _ = partitions[index]
        topics = [
            random_topics(n.sum(), run.shape.n_topics, seeded(run.sampling.seed, number, 0, i))
            for i, n in enumerate(n_segments)
        ]
        return topics, lambdas[cuts[index] : cuts[index + 1]].copy()

    return counted(run, partitions, draw)


def guided(group: Group, earlier: Counts) -> Group:
    """With an earlier model's Ψ among its counts. No sweep moves those, and `take_over` drops them.

    So they draw the warm-up's topics towards the earlier ones, number for number.
    """
    tables, records = group.changes
    return group._replace(changes=Changes([*tables, earlier], records))


def take_over(run: Run, partitions: list[Partition], warm: Group) -> Group:
    """The last state of `run.warm_up()` as sweep 0. A sentence gets its tokens' commonest topic."""

    def convert(index: int) -> tuple[list[np.ndarray], np.ndarray]:
        state, partition = warm.states[index], partitions[index]
        if run.sampling.segmentation != "sentence":
            return state.topics, state.lambdas
        by_token = TextOrder.of(run.warm_up(), partition).token_topics(state)
        text = TextOrder.of(run, partition)
        agreed = [
            _commonest(t, side.segments) for t, side in zip(by_token, text.sides, strict=True)
        ]
        return text.layout_topics(agreed), state.lambdas

    return counted(run, partitions, convert)


def _commonest(topics: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """For each token, its segment's commonest topic. Of equals, the one that comes first."""
    sizes = np.diff(segments)
    keys = np.arange(len(sizes)).repeat(sizes) << 16 | topics
    _, kinds, votes = np.unique(keys, return_inverse=True, return_counts=True)
    merits = votes[kinds] * len(topics) - np.arange(len(topics))
    winners = -np.maximum.reduceat(merits, segments[:-1]) % max(len(topics), 1)
    return topics[winners].repeat(sizes)


def counted(
    run: Run,
    partitions: list[Partition],
    given: Callable[[int], tuple[list[np.ndarray], np.ndarray]],
) -> Group:
    """The group in which partition i has the topics, in layout order, and the λ of `given(i)`."""
    width = run.shape.width

    def count(index: int) -> tuple[State, list[Counts]]:
        (topics, lambdas), documents, words = given(index), [], []
        for layout, side in zip(partitions[index].layouts, topics, strict=True):
            documents.append(count_documents(layout, side, width))
            words += _count_words(layout, side, width)
        n_real = len(run.n_words)
        documents = [add(documents[language::n_real]) for language in range(n_real)]
        is_real = partitions[index].n_tokens[:n_real] > 0 if len(topics) > n_real else None
        return State(topics, documents, lambdas, is_real), words

    states, tables = in_waves(run.shape, len(partitions), count)
    nothing = [[no_counts()] * len(run.n_words)] * len(partitions)
    return Group(states, nothing, Changes(tables, np.empty(0, RECORD)))


def count_glosses(run: Run, partitions: list[Partition], states: list[State]) -> Counts:
    """The glosses' part of Ψ."""
    n_real, tables = len(run.n_words), []
    for partition, state in zip(partitions, states, strict=True):
        for layout, topics in zip(partition.layouts[n_real:], state.topics[n_real:], strict=True):
            tables += _count_words(layout, topics, run.shape.width)
    return add(tables)


def _count_words(layout: Layout, topics: np.ndarray, width: int) -> list[Counts]:
    singles, multiples = layout.split(topics)
    return [
        count_singles(layout.singles, singles, width),
        count_multiples(layout.multiples, multiples, width),
    ]
