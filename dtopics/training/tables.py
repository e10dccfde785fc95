"""A run's state as Parquet tables, in text order, so that no file depends on the kernels."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dtopics import threads
from dtopics.corpus.parts import word_lists
from dtopics.kernels.counts import Counts
from dtopics.sampler.documents import offsets
from dtopics.sampler.order import layout_topics, token_topics
from dtopics.sampler.run import COUPLE_AT, Run
from dtopics.sampler.start import count_glosses, counted
from dtopics.sampler.state import Group, Partition, Priors, State
from dtopics.sampler.sums import Team
from dtopics.storage import Folder, MemoryFolder
from dtopics.training.job import Job


def write_checkpoint(job: Job, folder: Folder, partitions: list[Partition], group: Group) -> None:
    threads.spread(partial(_write_state, job, folder, words=False), partitions, group.states)


def write_pairs(
    job: Job, folder: Folder | None, partitions: list[Partition], group: Group
) -> Folder:
    """Write a group's tables of the model, to memory if there is no folder."""
    target, langs = folder or MemoryFolder(), job.corpus.langs

    def write(partition: Partition, state: State, averaged: list[Counts]) -> None:
        _write_state(job, target, partition, state, words=True)
        number = partition.number
        pairs = job.corpus.pairs(job.bounds[number], job.bounds[number + 1])
        target.write("pairs", number, pairs)
        columns = {"id": pairs["id"]}
        documents = (
            averaged if job.run.training.average > 1 else state.real_documents(job.run.shape.width)
        )
        for lang, (cells, counts) in zip(langs, documents, strict=True):
            rows, topics = np.divmod(cells, job.run.shape.width)
            starts = rows.searchsorted(np.arange(len(pairs) + 1))
            for name, values in (("topics", topics.astype(np.uint16)), ("counts", counts)):
                columns[f"{name}_{lang}"] = pa.LargeListArray.from_arrays(starts, values)
        target.write("doc_topics", number, pa.table(columns))

    threads.spread(write, partitions, group.states, group.averaged.documents)
    return target


def glossed(job: Job, partitions: list[Partition], group: Group) -> Counts:
    """A group's glosses' part of Ψ."""
    return count_glosses(job.run, partitions, group.states)


def restore(
    run: Run,
    team: Team,
    partitions: list[Partition],
    langs: Sequence[str],
    folder: Folder,
    sweep: int,
    priors: Priors,
) -> Group:
    """The state in a checkpoint or a model, checked so that a kernel may trust it."""

    def read(index: int) -> tuple[list[np.ndarray], np.ndarray]:
        number, _, n_tokens, *_ = partitions[index]
        table = folder.read("assignments", number, _topic_columns(langs)[: len(n_tokens)])
        stored = [np.asarray(column.combine_chunks().flatten()) for column in table.columns]
        lambdas = folder.read("lambdas", number)["lambda"].to_numpy().astype(np.float64)
        if not (
            [len(topics) for topics in stored] == n_tokens.sum(axis=1).tolist()
            and all(((t >= 0) & (t < run.shape.n_topics)).all() for t in stored)
            and len(lambdas) == n_tokens.shape[1]
            and ((lambdas >= 0) & (lambdas <= 1)).all()
        ):
            raise folder.damaged("assignments", number, "or its λ does not fit the corpus")
        if run.auto_lambda and sweep < min(COUPLE_AT, run.sweeps):
            lambdas[:] = 1  # a run that ended in burn-in set them early, for its own model
        return layout_topics(partitions[index], stored), lambdas

    return counted(run, team, partitions, read, priors)


def _topic_columns(langs: Sequence[str]) -> list[str]:
    """One for each side that a run may have."""
    return [f"{kind}_{lang}" for kind in ("topics", "glosses") for lang in langs]


def _write_state(job: Job, folder: Folder, partition: Partition, state: State, words: bool) -> None:
    number, langs = partition.number, job.corpus.langs
    ids = job.corpus.pairs(job.bounds[number], job.bounds[number + 1], ["id"])["id"]
    columns = {"id": ids}
    for lang, side in zip(langs, job.run.documents(number) if words else (), strict=False):
        columns[f"words_{lang}"] = word_lists(side)
    by_token = token_topics(partition, state.topics)
    for name, sizes, topics in zip(
        _topic_columns(langs), partition.n_tokens, by_token, strict=False
    ):
        columns[name] = pa.LargeListArray.from_arrays(offsets(sizes), topics)
    folder.write("assignments", number, pa.table(columns), plain=True)
    folder.write("lambdas", number, pa.table({"id": ids, "lambda": state.lambdas}))
