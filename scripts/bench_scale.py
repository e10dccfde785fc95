"""How time, memory, bytes and tasks grow with the corpus and the cluster.

python scripts/bench_scale.py large CORPUS --beside EN_ES --keep MODEL  # from make_large_corpus.py
python scripts/bench_scale.py tenfold CORPUS             # the corpus against ten copies of it
python scripts/bench_scale.py rounds CORPUS              # worker processes over 1,000 rounds
python scripts/bench_scale.py team CORPUS --workers 64   # what a round costs with little to sample
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context

import numpy as np
import psutil
from make_large_corpus import write_corpus
from speed_runs import peak_gib

from dtopics import Corpus, TopicModel, cluster, load
from dtopics.topic_model import as_fitted


def _run_until(corpus: Corpus, out: str, sweeps: int, last: int) -> None:
    def tell(progress) -> None:
        seconds = time.perf_counter() - began
        print(f"sweep {progress.sweep} at {seconds:.0f} s, peak {peak_gib():.2f} GiB", flush=True)
        if last == progress.sweep < sweeps:
            raise InterruptedError

    began = time.perf_counter()
    with suppress(InterruptedError):
        TopicModel().fit(
            corpus, sweeps, out=out, checkpoint_every=sweeps // 2, resume=True, callback=tell
        )
    print(f"ended at {time.perf_counter() - began:.0f} s, peak {peak_gib():.2f} GiB", flush=True)


def large(corpus: Corpus, options: argparse.Namespace, scratch: str) -> None:
    """A process that is stopped after a checkpoint, and another that resumes."""
    sweeps, out = options.sweeps or 20, options.keep or f"{scratch}/m"
    for last in (sweeps // 2 + 1, sweeps):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(_run_until, corpus, out, sweeps, last).result()
    model = load(out)
    print(model.history.drop(columns=[f"log_likelihood_{x}" for x in corpus.langs]).to_string())
    print(
        f"Ψ has {len(as_fitted(model).topics.snapshot.topic_word.cells):,} cells that are not zero"
    )

    def nanoseconds(corpus: Corpus, history) -> float:
        """For a token on a core, in the last quarter of the sweeps."""
        seconds = history["seconds"][3 * sweeps // 4 : sweeps].median()
        return 1e9 * seconds * cluster.local_cores(None) / sum(map(corpus.n_tokens, corpus.langs))

    print(f"{nanoseconds(corpus, model.history):.0f} ns a token and core")
    for _ in range(3 if options.beside else 0):
        # A longer run, so that the lexicon is not learned during these sweeps.
        history = TopicModel().fit(options.beside, 3 * sweeps).history
        print(f"{nanoseconds(options.beside, history):.0f} ns beside it")


def sides_of(corpus: Corpus) -> dict:
    return {lang: corpus.documents(lang) for lang in corpus.langs}


def tenfold(corpus: Corpus, options: argparse.Namespace, scratch: str) -> None:
    terms = {lang: corpus.vocabulary(lang).terms for lang in corpus.langs}
    ten = write_corpus([partial(sides_of, corpus)] * 10, terms, f"{scratch}/ten")
    seconds = []
    for each, sweeps in [(corpus, 1), *((c, options.sweeps or 50) for c in (corpus, ten, corpus))]:
        began = time.perf_counter()
        TopicModel().fit(each, sweeps)
        seconds.append(time.perf_counter() - began)
    _, before, larger, after = seconds
    print(f"once {before:.1f} and {after:.1f} s, tenfold {larger:.1f} s")
    print(f"ratio {2 * larger / (before + after):.1f}")


def rounds(corpus: Corpus, options: argparse.Namespace, scratch: str) -> None:
    def ask(dask_scheduler) -> tuple[int, int]:
        return len(dask_scheduler.tasks), dask_scheduler.n_tasks

    def look(progress) -> None:
        if progress.sweep % 10 == 0:
            memory = max(child.memory_info().rss for child in psutil.Process().children())
            seen.append((*progress.client.run_on_scheduler(ask), memory / 2**20))

    seen: list[tuple] = []
    sweeps = options.sweeps or 1000
    with cluster.connect(workers=options.workers, processes=True) as client:
        model, began = TopicModel(partitions=8), time.process_time()
        model.fit(corpus, sweeps, out=f"{scratch}/m", callback=look, client=client)
        spent = time.process_time() - began
    for fifth, part in enumerate(np.array_split(seen, 5), 1):
        tasks, _, memory = part.max(axis=0)
        print(f"fifth {fifth}: at most {tasks:.0f} tasks, and {memory:.0f} MiB on a worker")
    tasks = seen[-1][1]
    print(f"{tasks / sweeps:.1f} tasks a round, {1e3 * spent / tasks:.2f} ms each of CPU time in")
    print("the process that is client and scheduler. The last rounds' mean:")
    print(model.history.tail(100).mean().to_string())


def team(corpus: Corpus, options: argparse.Namespace, scratch: str) -> None:
    """The second quarter of a run with a partition for each worker process."""

    def ask(dask_scheduler) -> int:
        return dask_scheduler.n_tasks

    def look(progress) -> None:
        if progress.sweep in (sweeps // 4, sweeps // 2):
            theirs = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
            tasks = progress.client.run_on_scheduler(ask)
            seen.append((tasks, time.perf_counter(), time.process_time(), theirs))

    seen: list[tuple] = []
    sweeps, workers = options.sweeps or 100, options.workers
    with cluster.connect(workers=workers, processes=True) as client:
        before = client.run_on_scheduler(ask)
        model = TopicModel(partitions=workers).fit(corpus, sweeps, callback=look, client=client)
        print(
            f"{workers} workers: {client.run_on_scheduler(ask) - before:,} tasks in the whole run"
        )
    tasks, seconds, ours, theirs = np.diff(seen, axis=0)[0] / (sweeps // 2 - sweeps // 4)
    size = model.history["bytes_exchanged"].iloc[-1]
    print(f"a round: {tasks:.0f} tasks, {seconds:.2f} s, {size:,} bytes")
    print(
        f"CPU: {1e3 * ours:.0f} ms for client and scheduler, {1e3 * theirs / workers:.0f} a worker"
    )


def main() -> None:
    studies = {study.__name__: study for study in (large, tenfold, rounds, team)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=studies)
    parser.add_argument("corpus", type=Corpus.open)
    parser.add_argument("--sweeps", type=int)
    parser.add_argument("--workers", type=int, default=2, help="processes")
    parser.add_argument("--beside", type=Corpus.open, help="a corpus to time as well, for large")
    parser.add_argument("--keep", help="a folder for the model of large")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        studies[options.study](options.corpus, options, scratch)


if __name__ == "__main__":
    main()
