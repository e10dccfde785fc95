"""A run's start: its partitions, their first topics, and the counts of those."""

from collections.abc import Callable, Sequence

import numpy as np

from dtopics import threads
from dtopics.kernels.counts import Counts, add, no_counts
from dtopics.kernels.recount import count_documents, count_words, first_words
from dtopics.sampler import order
from dtopics.sampler.codes import Codes
from dtopics.sampler.documents import offsets
from dtopics.sampler.estimates import Priors
from dtopics.sampler.glosses import Glossary
from dtopics.sampler.run import Run
from dtopics.sampler.state import Averaged, Changes, Group, KeywordPrior, Partition, State
from dtopics.sampler.sums import Team, empty_table, exchange, in_waves

#: Gives the topics, in layout order, and the λ of a group's i-th partition.
Given = Callable[[int], tuple[list[np.ndarray], np.ndarray]]


def load(
    run: Run,
    numbers: range,
    glossary: Glossary | None = None,
    codes: Sequence[Codes] = (),
    prior: KeywordPrior | None = None,
) -> list[Partition]:
    """If the run has codes, each partition's are given. Only the first group is given any prior."""
    each: list[Codes | None] = [*codes] if codes else [None for _ in numbers]
    first, *rest = threads.spread(
        lambda n, own: order.lay_out(run, n, glossary, own), numbers, each
    )
    return [first._replace(prior=prior), *rest]


def begin(
    run: Run,
    team: Team,
    partitions: list[Partition],
    lambdas: np.ndarray,
    guide: Counts | None = None,
) -> Group:
    """Uniformly random topics. `lambdas` covers the partitions' pairs.

    One group may add an earlier model's counts as a `guide`. No sweep moves those, so they draw the
    topics towards the earlier ones, number for number, until `take_over` drops them.
    """
    cuts = offsets([each.n_tokens.shape[1] for each in partitions])

    def draw(index: int) -> tuple[list[np.ndarray], np.ndarray]:
        random = np.random.default_rng([run.sampling.seed, partitions[index].number])
        sizes = partitions[index].n_segments.sum(axis=1)
        topics = [random.integers(run.shape.n_topics, size=n, dtype=np.uint16) for n in sizes]
        return topics, lambdas[cuts[index] : cuts[index + 1]].copy()

    return counted(run, team, partitions, draw, run.first_priors, guide)


def grow(
    run: Run, team: Team, partitions: list[Partition], lambdas: np.ndarray, smaller: Group
) -> Group:
    """Each segment gets the topic of a random token of its word in a smaller sample."""
    shape, cuts = run.shape, offsets([each.n_tokens.shape[1] for each in partitions])
    shard = Changes([smaller.table.shard], np.zeros_like(smaller.table.snapshot.totals))
    _, (cells, counts), rows, _ = exchange(team, empty_table(shape, team, partitions), shard)[0][0]
    # Words that the sample lacks draw from one more row, which has each topic once.
    known = np.append(cells % shape.width, np.arange(shape.n_topics)).astype(shape.topic_type)
    ends = offsets(np.append(counts, np.ones(shape.n_topics, counts.dtype)))
    firsts, sizes = ends[rows[:-1]], np.diff(ends[rows])
    firsts[sizes == 0], sizes[sizes == 0] = ends[len(cells)], shape.n_topics

    def draw(index: int) -> tuple[list[np.ndarray], np.ndarray]:
        random = np.random.default_rng([run.sampling.seed, partitions[index].number])
        topics = []
        for words in map(first_words, partitions[index].layouts):
            places = (random.random(len(words)) * sizes[words]).astype(np.int64)
            topics.append(known[ends.searchsorted(firsts[words] + places, "right") - 1])
        return topics, lambdas[cuts[index] : cuts[index + 1]].copy()

    return counted(run, team, partitions, draw, run.first_priors)


def take_over(
    run: Run,
    team: Team,
    partitions: list[Partition],
    warm_partitions: list[Partition],
    warm: Group,
    priors: Priors,
    was_guided: bool = False,
) -> Group:
    """The last state of the warm-up as sweep 0. A sentence gets its tokens' commonest topic."""
    if run.sampling.segmentation != "sentence" and not was_guided:
        return warm._replace(priors=priors)

    def convert(index: int) -> tuple[list[np.ndarray], np.ndarray]:
        partition, earlier, state = partitions[index], warm_partitions[index], warm.states[index]
        if run.sampling.segmentation != "sentence":
            return state.topics, state.lambdas
        by_token = enumerate(order.token_topics(earlier, state.topics))
        agreed = [_commonest(topics, order.sizes(partition, side)) for side, topics in by_token]
        return order.layout_topics(partition, agreed), state.lambdas

    return counted(run, team, partitions, convert, priors)


def _commonest(topics: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each token, its segment's commonest topic. Of equals, the one that comes first."""
    keys = np.arange(len(sizes)).repeat(sizes) << 16 | topics
    _, kinds, votes = np.unique(keys, return_inverse=True, return_counts=True)
    ranks = votes[kinds] * len(topics) - np.arange(len(topics))
    winners = -np.maximum.reduceat(ranks, offsets(sizes)[:-1]) % max(len(topics), 1)
    return topics[winners].repeat(sizes)


def counted(
    run: Run,
    team: Team,
    partitions: list[Partition],
    given: Given,
    priors: Priors,
    guide: Counts | None = None,
) -> Group:
    shape, n_real = run.shape, len(run.shape.n_words)

    def count(index: int) -> tuple[State, Changes]:
        partition, (topics, lambdas) = partitions[index], given(index)
        topics = [side.astype(shape.topic_type, copy=False) for side in topics]
        sides = list(zip(partition.layouts, topics, strict=True))
        documents = [count_documents(*side, shape.width) for side in sides]
        documents = [add(documents[language::n_real]) for language in range(n_real)]
        words = [count_words(*side, shape.width) for side in sides]
        words += [guide] if guide and not index else []
        is_real = partition.n_tokens[:n_real] > 0 if len(topics) > n_real else None
        words += [partition.prior.counts] if partition.prior else []
        totals = np.sum(list(map(shape.totals, words)), axis=0)
        changes = Changes(words, totals + partition.prior.ballast if partition.prior else totals)
        return State(topics, documents, lambdas, is_real), changes

    states, changes = in_waves(shape, len(partitions), count)
    table, _ = exchange(team, empty_table(shape, team, partitions), changes)
    return Group(states, table, priors, Averaged([[no_counts()] * n_real] * len(partitions)))


def count_glosses(run: Run, partitions: list[Partition], states: list[State]) -> Counts:
    """The part of Ψ that no document has: the glosses', and any prior of keywords."""
    n_real, tables = (
        len(run.shape.n_words),
        [each.prior.counts for each in partitions if each.prior],
    )
    for partition, state in zip(partitions, states, strict=True):
        for layout, topics in zip(partition.layouts[n_real:], state.topics[n_real:], strict=True):
            tables.append(count_words(layout, topics, run.shape.width))
    return add(tables)
