"""A run's state as Parquet tables, in text order, so that no file depends on the kernels."""

from collections import ChainMap
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtopics import threads
from dtopics.kernels.counts import Counts, add, chain, subtract
from dtopics.sampler.documents import offsets
from dtopics.sampler.estimates import Priors
from dtopics.sampler.order import layout_topics, token_topics
from dtopics.sampler.run import COUPLE_AT, Run
from dtopics.sampler.start import count_glosses, counted
from dtopics.sampler.state import Group, Partition, State
from dtopics.sampler.sums import Team
from dtopics.storage import Folder, MemoryFolder
from dtopics.training.job import Job


def write_checkpoint(job: Job, folder: Folder, partitions: list[Partition], group: Group) -> None:
    threads.spread(partial(_write_state, job, folder), partitions, group.states)


def write_pairs(
    job: Job, folder: Folder | None, partitions: list[Partition], group: Group
) -> Folder:
    """Write a group's tables of the model, to memory if there is no folder."""
    target, langs = folder or MemoryFolder(), job.corpus.langs

    def write(partition: Partition, state: State, averaged: list[Counts]) -> None:
        _write_state(job, target, partition, state)
        n_pairs, columns = len(state.lambdas), {}
        documents = averaged if job.run.average > 1 else state.real_documents(job.run.shape.width)
        for lang, (cells, counts) in zip(langs, documents[: len(langs)], strict=True):
            rows, topics = np.divmod(cells, job.run.shape.width)
            starts = rows.searchsorted(np.arange(n_pairs + 1))
            for name, values in (("topics", topics.astype(np.uint16)), ("counts", counts)):
                columns[f"{name}_{lang}"] = pa.LargeListArray.from_arrays(starts, values)
        target.write("doc_topics", partition.number, pa.table(columns))

    threads.spread(write, partitions, group.states, group.averaged.documents)
    return target


def glossed(job: Job, partitions: list[Partition], group: Group) -> Counts:
    """A group's glosses' part of Ψ."""
    return count_glosses(job.run, partitions, group.states)


class Estimate(NamedTuple):
    """A group's part of the model's Ψ."""

    shard: Counts
    glossed: Counts  #: to be taken off it, in any shard


def estimate(job: Job, partitions: list[Partition], group: Group) -> Estimate:
    if job.run.average > 1:
        return Estimate(group.averaged.shard, group.averaged.glossed)
    return Estimate(group.table.shard, glossed(job, partitions, group))


def write_topics(job: Job, pairs: list[Folder], estimates: list[Estimate]) -> Folder:
    """Add Ψ to the folder that the groups wrote to. One worker does it, and never the client."""
    folder = pairs[0]
    if isinstance(folder, MemoryFolder):
        folder = MemoryFolder(files=dict(ChainMap(*(vars(each)["files"] for each in pairs))))
    shards, glosses = zip(*estimates, strict=True)
    end = sum(job.run.n_words) * job.run.shape.width  # any codes follow
    cells, counts = subtract(chain(shards), add(glosses)).between(0, end)
    rows, topics = np.divmod(cells, job.run.shape.width)
    firsts = np.cumsum([0, *job.run.n_words], dtype=np.uint32)
    languages = (firsts.searchsorted(rows, "right") - 1).astype(np.int16)
    columns = {
        "language": pa.DictionaryArray.from_arrays(languages, job.corpus.langs),
        "word": (rows - firsts[languages]).astype(np.int32),
        "topic": topics.astype(np.uint16),
        "count": counts,
    }
    folder.write("topic_word", 0, pa.table(columns))
    return folder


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
        table = folder.read("assignments", number, _topic_columns(run, langs)[: len(n_tokens)])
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

    return counted(run, team, partitions, read, run.with_codes(priors))


def _topic_columns(run: Run, langs: Sequence[str]) -> list[str]:
    """One for each side that a run may have. The codes' glosses are always empty."""
    return [
        name
        for kind in ("topics", "glosses")
        for name in [*(f"{kind}_{lang}" for lang in langs), *[f"code_{kind}"] * bool(run.n_codes)]
    ]


def _write_state(job: Job, folder: Folder, partition: Partition, state: State) -> None:
    names, by_token = (
        _topic_columns(job.run, job.corpus.langs),
        token_topics(partition, state.topics),
    )
    columns = {
        name: pa.LargeListArray.from_arrays(offsets(sizes), topics)
        for name, sizes, topics in zip(names, partition.n_tokens, by_token, strict=False)
    }
    folder.write("assignments", partition.number, pa.table(columns), plain=True)
    folder.write("lambdas", partition.number, pa.table({"lambda": state.lambdas}))
