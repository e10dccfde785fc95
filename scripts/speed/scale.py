"""How time, memory, bytes and tasks grow with the corpus and the cluster."""

import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
from distributed import Client
from typer import Option

from dtopics import Corpus, Progress, TopicModel, cluster, load, prepare
from dtopics.settings import Preparing
from dtopics.topic_model import as_fitted
from scripts.command import run
from scripts.measuring import in_new_process, peak_gib, show, timed
from scripts.pairs import CorpusFolder, PairsFile


def large(
    corpus: CorpusFolder,
    keep: Annotated[Path, Option(help="The folder to write the model to.")],
    beside: Annotated[Path | None, Option(help="A corpus of real text to time as well.")] = None,
    sweeps: int = 20,
) -> None:
    """A process that is stopped after a checkpoint, and another that resumes."""
    for last in (sweeps // 2 + 1, sweeps):
        in_new_process(train_until, corpus, keep, sweeps, last)
    model = load(keep)
    print(model.history.drop(columns=[f"log_likelihood_{x}" for x in corpus.langs]).to_string())
    cells = sum(as_fitted(model).word_topics(lang).nnz for lang in model.langs)
    print(f"The topic-word table has {cells:,} cells that are not zero")

    def nanoseconds(model: TopicModel) -> float:
        """For a token on a core, in the last quarter of the sweeps."""
        seconds = model.history["seconds"][3 * sweeps // 4 : sweeps].median()
        return 1e9 * seconds * cluster.local_cores(None) / as_fitted(model).corpus.lengths().sum()

    print(f"{nanoseconds(model):.0f} ns a token and core")
    if beside:
        for _ in range(3):
            print(f"{nanoseconds(TopicModel().fit(beside, sweeps)):.0f} ns beside it")


def train_until(corpus: Corpus, out: Path, sweeps: int, last: int) -> None:
    def tell(stage: str) -> None:
        show(stage, {"seconds": round(time.perf_counter() - began), "peak GiB": peak_gib()})

    def look(progress: Progress) -> None:
        tell(f"sweep {progress.sweep}")
        if last == progress.sweep < sweeps:
            raise InterruptedError

    began = time.perf_counter()
    with suppress(InterruptedError):
        TopicModel().fit(
            corpus, sweeps, out=out, checkpoint_every=sweeps // 2, resume=True, callback=look
        )
    tell("ended")


def tenfold(pairs: PairsFile, sweeps: int = 40) -> None:
    """The time to train on ten copies of the pairs, against that on one."""
    rows = [row | {"id": f"{row['id']}#{copy}"} for copy in range(10) for row in pairs.rows]
    with tempfile.TemporaryDirectory() as scratch:
        one = pairs.corpus(Path(scratch), 0)
        # Ten times the usual threshold keeps the same words.
        ten = prepare(rows, pairs.langs, f"{scratch}/ten", min_count=10 * Preparing.min_count)
        TopicModel().fit(one, 1)  # loads the kernels
        before, larger, after = (
            timed(TopicModel().fit, c, sweeps).seconds for c in (one, ten, one)
        )
    print(f"once {before:.1f} and {after:.1f} s, tenfold {larger:.1f} s")
    print(f"ratio {2 * larger / (before + after):.1f}")


def count_tasks(client: Client) -> tuple[int, int]:
    """The tasks that the scheduler holds now, and all that it has been given."""
    return client.run_on_scheduler(
        lambda dask_scheduler: (len(dask_scheduler.tasks), dask_scheduler.n_tasks)
    )


def rounds(corpus: CorpusFolder, sweeps: int = 1000, workers: int = 2) -> None:
    """Whether the scheduler's tasks and the worker processes' memory grow over many rounds."""

    def look(progress: Progress) -> None:
        if progress.sweep % 10 == 0:
            memory = max(child.memory_info().rss for child in psutil.Process().children())
            seen.append((*count_tasks(progress.client), memory / 2**20))

    seen: list[tuple] = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        cluster.connect(workers=workers, processes=True) as client,
    ):
        model, out = TopicModel(partitions=8), f"{scratch}/model"
        spent = timed(model.fit, corpus, sweeps, out=out, callback=look, client=client).cpu_seconds
        history = model.history
    for fifth, part in enumerate(np.array_split(seen, 5), 1):
        tasks, _, memory = part.max(axis=0)
        print(f"fifth {fifth}: at most {tasks:.0f} tasks, and {memory:.0f} MiB on a worker")
    tasks = seen[-1][1]
    print(f"{tasks / sweeps:.1f} tasks a round, {1e3 * spent / tasks:.2f} ms each of CPU time in")
    print("the process that is client and scheduler. The last rounds' mean:")
    print(history.tail(100).mean().to_string())


def team(corpus: CorpusFolder, sweeps: int = 100, workers: int = 2) -> None:
    """What a round costs with a partition for each worker process, and little to sample.

    It is measured over the second quarter of the run.
    """

    def look(progress: Progress) -> None:
        if progress.sweep in (sweeps // 4, sweeps // 2):
            theirs = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
            _, tasks = count_tasks(progress.client)
            seen.append((tasks, time.perf_counter(), time.process_time(), theirs))

    seen: list[tuple] = []
    with cluster.connect(workers=workers, processes=True) as client:
        model = TopicModel(partitions=workers).fit(corpus, sweeps, callback=look, client=client)
        print(f"{workers} workers: {count_tasks(client)[1]:,} tasks in the whole run")
    tasks, seconds, ours, theirs = np.diff(seen, axis=0)[0] / (sweeps // 2 - sweeps // 4)
    size = model.history["bytes_exchanged"].iloc[-1]
    print(f"a round: {tasks:.1f} tasks, {seconds:.2f} s, {size:,} bytes")
    print(
        f"CPU: {1e3 * ours:.0f} ms for client and scheduler, {1e3 * theirs / workers:.0f} a worker"
    )


if __name__ == "__main__":
    run(large, tenfold, rounds, team)
