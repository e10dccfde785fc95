"""The memory that a run is estimated to need, against the peak that it adds to a worker. Linux.

python scripts/bench_memory.py CORPUS bilda:100 segbilda-s:2000:1    # model:topics[:partitions]
"""

import argparse
import multiprocessing
import re
import tempfile
from pathlib import Path

from dtopics import Corpus, TopicModel, cluster, subset
from dtopics.settings import Sampling, Training
from dtopics.training.job import Job
from dtopics.training.memory import Workload, estimate


def measure(options: argparse.Namespace, small: str, run: str) -> None:
    # Nested, so that it travels to the workers by value.
    def peak() -> int:
        """Since the last call."""
        found = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        Path("/proc/self/clear_refs").write_text("5")
        return 1024 * int(found[1])

    name, *numbers = run.split(":")
    settings = dict(zip(["n_topics", "partitions"], map(int, numbers), strict=False))
    corpus = Corpus.open(options.corpus)
    with (
        tempfile.TemporaryDirectory() as scratch,
        cluster.connect(workers=2, processes=options.processes) as client,
    ):
        TopicModel(name, 4, partitions=2).fit(small, 2, client=client)  # loads the kernels
        job = Job.plan(corpus, Sampling.of(model=name, **settings), Training(), "")
        needs = estimate(Workload.of(job), client.nthreads())
        client.run(peak)
        before = client.run(peak)
        TopicModel(name, **settings).fit(corpus, 3, out=f"{scratch}/m", client=client)
        after = client.run(peak)
    need, added = max(needs.values()), max(after[each] - before[each] for each in needs)
    print(f"{run}: estimate {need / 2**20:.0f} MiB, peak {added / 2**20:.0f}, {added / need:.2f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--processes", action="store_true", help="two workers, not two threads")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small = subset(Corpus.open(options.corpus), range(50), f"{scratch}/small").url
        for run in options.runs:
            # A process of its own, which has no freed memory to use again.
            spawned = multiprocessing.get_context("spawn")
            child = spawned.Process(target=measure, args=(options, small, run))
            child.start()
            child.join()


if __name__ == "__main__":
    main()
