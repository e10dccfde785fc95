"""The model's tables that are about words. One worker writes them, so Ψ never meets the client."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dtopics.corpus.vocabulary import write_vocabularies
from dtopics.kernels.counts import Counts, add, chain, subtract
from dtopics.sampler.state import Group, Partition, Snapshot
from dtopics.storage import Folder, MemoryFolder
from dtopics.training.bridge import Bridge, Learned
from dtopics.training.job import Job
from dtopics.training.tables import glossed


class Estimate(NamedTuple):
    """A group's part of the model's Ψ."""

    shard: Counts
    glossed: Counts  #: to be taken off it, in any shard


def estimate(job: Job, partitions: list[Partition], group: Group) -> Estimate:
    if job.run.training.average > 1:
        return Estimate(group.averaged.shard, group.averaged.glossed)
    return Estimate(group.table.shard, glossed(job, partitions, group))


def write_words(
    job: Job, bridged: tuple[Bridge, Learned], pairs: list[Folder], estimates: list[Estimate]
) -> tuple[Folder, dict[str, Any]]:
    """Complete the folder that the groups wrote their pairs to, and give the manifest's facts."""
    corpus, run, folder = job.corpus, job.run, pairs[0]
    if isinstance(folder, MemoryFolder):
        folder = MemoryFolder(
            files={k: v for each in pairs for k, v in vars(each)["files"].items()}
        )
    shards, glosses = zip(*estimates, strict=True)
    topic_word, (bridge, learned) = subtract(chain(shards), add(glosses)), bridged
    write_vocabularies(folder, {lang: corpus.vocabulary(lang) for lang in corpus.langs})
    folder.write("topic_word", 0, _as_table(job, topic_word))
    return folder, {
        "average": run.training.average,
        "samples": run.samples,
        "n_words": list(run.n_words),
        "pruning": {key: corpus.manifest[key] for key in ("min_count", "max_df")},
        "text": corpus.text.to_json(),
        "document_columns": corpus.document_columns,
        "origin": corpus.manifest.get("origin"),
        **bridge.write(folder, learned, job, Snapshot.of(run.shape, topic_word)),
    }


def _as_table(job: Job, topic_word: Counts) -> pa.Table:
    rows, topics = np.divmod(topic_word.cells, job.run.shape.width)
    firsts = np.cumsum([0, *job.run.n_words], dtype=np.uint32)
    languages = (firsts.searchsorted(rows, "right") - 1).astype(np.int16)
    columns = {
        "language": pa.DictionaryArray.from_arrays(languages, job.corpus.langs),
        "word": (rows - firsts[languages]).astype(np.int32),
        "topic": topics.astype(np.uint16),
        "count": topic_word.values,
    }
    return pa.table(columns)
