"""The round of approximate distributed LDA, from the schedule down to the kernels.

In a round each group of partitions *sweeps* against its snapshot of Ψ, and the groups then
*exchange* their changes to make the next one. Every group runs this same code, alone or as one of a
cluster's workers.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np

from dtopics import threads
from dtopics.kernels.counts import Counts, add
from dtopics.kernels.multiples import sweep_multiples
from dtopics.kernels.random import derive, seeded
from dtopics.kernels.recount import log_norms, mix, unmix
from dtopics.kernels.singles import sweep_singles
from dtopics.kernels.sparse import suits_sparse, sweep_sparse
from dtopics.kernels.view import Outcome, View
from dtopics.sampler.agreement import with_auto_lambdas
from dtopics.sampler.priors import count_histograms, optimize
from dtopics.sampler.run import COUPLE_AT, Run
from dtopics.sampler.start import begin, count_glosses
from dtopics.sampler.state import (
    RECORD,
    Averaged,
    Changes,
    Group,
    Note,
    Partition,
    Priors,
    Snapshot,
    State,
    padded_alpha,
)
from dtopics.sampler.sums import Team, exchange, in_waves, summed


def play(
    run: Run, team: Team, partitions: list[Partition], group: Group, rounds: Iterable[range]
) -> Group:
    """The group after some rounds, each given as its sweep numbers. The given one is unchanged."""
    group = group._replace(states=list(group.states), notes=())
    for sweeps in rounds:
        group = _round(run, team, partitions, group, sweeps)
        if run.averages(sweeps):
            group = group._replace(averaged=_averaged(run, partitions, group))
        if run.auto_lambda and COUPLE_AT in sweeps:
            group = group._replace(states=with_auto_lambdas(run, partitions, group))
        if run.optimizes_after(sweeps):
            counted = team.share(count_histograms(run, group))
            group = group._replace(priors=optimize(run, group, counted))
        if run.couples_early(sweeps):  # after the priors, which a longer run must find the same
            group = group._replace(states=with_auto_lambdas(run, partitions, group))
    return group


def open_with(
    run: Run, team: Team, partitions: list[Partition], lambdas: np.ndarray, guide: Counts | None
) -> Group:
    """The first rounds from random topics, in one call so that their large counts are freed.

    Of several tries, the one whose last sweep has the highest log-likelihood goes on.
    """

    def attempt(number: int) -> Group:
        own = replace(run, sampling=replace(run.sampling, seed=run.sampling.seed ^ number << 32))
        rounds = islice(own.rounds(), run.opening_rounds)
        return play(own, team, partitions, begin(own, team, partitions, lambdas, guide), rounds)

    def score(group: Group) -> float:
        """Rounded, since a logarithm's last bit may differ between machines."""
        own = group.notes[-1].records["log_likelihood"].sum()
        return round(float(team.share(own)[0]), 3)  # only the first group has the records

    return max(map(attempt, range(run.tries)), key=score)


def _round(run: Run, team: Team, partitions: list[Partition], group: Group, sweeps: range) -> Group:
    """With `overlap` a round has several steps, and each one's changes are summed during the next.

    A partition then sees the others' changes one step late, and its own at once.
    """
    every, notes = run.sampling.sync_every, []
    unsummed: list[Changes | None] = [None for _ in partitions]
    changes = _sweep(run, partitions, group, sweeps[:every], unsummed)
    for first in range(every, len(sweeps), every):
        with threads.beside(exchange, team, group.table, changes) as summing:
            changes = _sweep(run, partitions, group, sweeps[first : first + every], unsummed)
        table, note = summing.result()
        group = group._replace(table=table)
        notes.append(note)
    table, note = exchange(team, group.table, changes)
    return group._replace(table=table, notes=(*group.notes, Note.of([*notes, note])))


def _sweep(
    run: Run,
    partitions: list[Partition],
    group: Group,
    sweeps: range,
    unsummed: list[Changes | None],
) -> Changes:
    """Sweep the partitions on all threads, and replace their states, which frees the old ones.

    `unsummed` has each one's changes that the group's table lacks, and is kept up to date.
    """

    def one(index: int) -> tuple[State, Changes]:
        known = group.table.snapshot, group.priors, run.sampling.seed
        group.states[index], changes = sweep_partition(
            partitions[index], group.states[index], *known, sweeps, unsummed[index]
        )
        unsummed[index] = changes if run.sampling.overlap else None
        return group.states[index], changes

    return in_waves(run.shape, len(partitions), one)[1]


def _averaged(run: Run, partitions: list[Partition], group: Group) -> Averaged:
    documents, shard, glossed = group.averaged
    present = (state.real_documents(run.shape.width) for state in group.states)
    return Averaged(
        [list(map(add, zip(*both, strict=True))) for both in zip(documents, present, strict=True)],
        summed([shard, group.table.shard], run.shape),
        add([glossed, count_glosses(run, partitions, group.states)]),
    )


def sweep_partition(
    partition: Partition,
    state: State,
    snapshot: Snapshot,
    priors: Priors,
    seed: int,
    sweeps: range,
    unsummed: Changes | None = None,
) -> tuple[State, Changes]:
    """Sweep against the snapshot plus the partition's own changes, both new and `unsummed`.

    There is a `RECORD` per sweep and language. The changes' tables are summed here only where a
    later step of the round must see them.
    """
    shape, alpha = snapshot.shape, padded_alpha(priors.alpha)
    topics = [side.astype(np.uint16) for side in state.topics]
    documents = list(state.documents)
    earlier, moves, _ = unsummed or Changes([], np.zeros_like(snapshot.totals))
    totals = (snapshot.totals + moves).astype(np.int32)
    changes: list[list[Counts]] = [[] for _ in shape.n_words]
    records, alpha_sum = [], float(priors.alpha.sum())
    stream = seeded(seed, partition.number)
    for number, language in product(sweeps, range(len(documents))):
        began, sides = time.perf_counter(), range(language, len(topics), len(documents))
        others = add(documents[:language] + documents[language + 1 :])
        mixes = mix(documents[language], others, state.lambdas, alpha)
        cells = max(len(documents[language].cells), len(others.cells))
        singles: Callable[..., Outcome] = (
            sweep_sparse if suits_sparse(cells, len(state.lambdas), priors.alpha) else sweep_singles
        )
        beta = float(priors.beta[language])
        smoothing = alpha, beta, beta * shape.n_words[language], shape.n_topics
        sizes = partition.n_tokens[language], partition.n_segments
        likelihood, moved = -log_norms(*sizes, language, state.lambdas, alpha_sum), 0
        for side in sides:  # the language's documents, and then any glosses in it
            layout = partition.layouts[side]
            alone, together = layout.split(topics[side])
            steps: list[tuple[Callable[..., Outcome], Any, np.ndarray]] = [
                (sweep_multiples, layout.multiples, together),
                (singles, layout.singles, alone),
            ]
            for step, (resample, segments, their_topics) in enumerate(steps):
                if len(their_topics):
                    own = add(changes[language])
                    known = add([own, *(shape.of_language(each, language) for each in earlier)])
                    view = View(
                        snapshot.topic_word, snapshot.starts, known, totals[language], *smoothing
                    )
                    generator = np.uint64(derive(stream, (number * len(topics) + side) * 2 + step))
                    outcome = resample(segments, their_topics, mixes, view, generator)
                    changes[language] = [own, outcome.changes]
                    if side == language:
                        likelihood += outcome.log_weight
                        moved += int(outcome.moved)
        size = sum(len(topics[side]) for side in sides)
        documents[language] = unmix(mixes, others, state.lambdas, alpha, size)
        done = len(topics[language]), moved, likelihood, time.perf_counter() - began
        records.append((partition.number, number, language, *done))
    tables = [table for own in changes for table in own if len(table.cells)]
    made = Changes(tables, totals - snapshot.totals - moves, np.array(records, RECORD))
    topics = [side.astype(shape.topic_type, copy=False) for side in topics]
    return state._replace(topics=topics, documents=documents), made
