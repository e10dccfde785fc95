"""A run's state as Parquet tables, in text order, so that no file depends on the kernels."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dtopics import threads
from dtopics.corpus.parts import word_lists
from dtopics.corpus.vocabulary import write_vocabularies
from dtopics.kernels.counts import Counts
from dtopics.sampler.run import COUPLE_AT
from dtopics.sampler.start import TextOrder, count_glosses, counted
from dtopics.sampler.state import Group, Partition, State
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

    threads.spread(write, partitions, group.states, group.averaged)
    return target


def glossed(job: Job, is_final: bool, partitions: list[Partition], group: Group) -> Counts:
    """A group's glosses' part of Ψ: of the present one, or of the model's."""
    if is_final and job.run.training.average > 1:
        return group.glossed
    return count_glosses(job.run, partitions, group.states)


def write_words(job: Job, folder: Folder, topic_word: Counts) -> dict[str, Any]:
    """Write the model's vocabulary and Ψ, and give what its manifest says of them."""
    corpus, run = job.corpus, job.run
    write_vocabularies(folder, {lang: corpus.vocabulary(lang) for lang in corpus.langs})
    rows, topics = np.divmod(topic_word.cells, run.shape.width)
    firsts = np.cumsum([0, *run.n_words], dtype=np.uint32)
    languages = (firsts.searchsorted(rows, "right") - 1).astype(np.int16)
    columns = {
        "language": pa.DictionaryArray.from_arrays(languages, corpus.langs),
        "word": (rows - firsts[languages]).astype(np.int32),
        "topic": topics.astype(np.uint16),
        "count": topic_word.values,
    }
    folder.write("topic_word", 0, pa.table(columns))
    return {
        "average": run.training.average,
        "samples": run.samples,
        "n_words": list(run.n_words),
        "pruning": {key: corpus.manifest[key] for key in ("min_count", "max_df")},
        "text": corpus.text.to_json(),
        "document_columns": corpus.document_columns,
        "origin": corpus.manifest.get("origin"),
    }


def restore(job: Job, folder: Folder, sweep: int, partitions: list[Partition]) -> Group:
    """The state in a checkpoint or a model, checked so that a kernel may trust it."""
    run = job.run

    def read(index: int) -> tuple[list[np.ndarray], np.ndarray]:
        number, _, n_tokens, *_ = partitions[index]
        table = folder.read("assignments", number, _topic_columns(job)[: len(n_tokens)])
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
        return TextOrder.of(run, partitions[index]).layout_topics(stored), lambdas

    return counted(run, partitions, read)


def _topic_columns(job: Job) -> list[str]:
    """One for each side that a run may have."""
    return [f"{kind}_{lang}" for kind in ("topics", "glosses") for lang in job.corpus.langs]


def _write_state(job: Job, folder: Folder, partition: Partition, state: State, words: bool) -> None:
    text, number = TextOrder.of(job.run, partition), partition.number
    ids = job.corpus.pairs(job.bounds[number], job.bounds[number + 1], ["id"])["id"]
    columns = {"id": ids}
    for lang, side in zip(job.corpus.langs if words else (), text.sides, strict=False):
        columns[f"words_{lang}"] = word_lists(side)
    sides = zip(_topic_columns(job), text.sides, text.token_topics(state), strict=False)
    for name, side, topics in sides:
        columns[name] = pa.LargeListArray.from_arrays(side.starts, topics)
    folder.write("assignments", number, pa.table(columns), plain=True)
    folder.write("lambdas", number, pa.table({"id": ids, "lambda": state.lambdas}))
