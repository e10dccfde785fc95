"""The memory that a run is estimated to need, against the peak that it adds to a worker."""

import tempfile
from typing import Annotated

from typer import Argument, Option

from dtopics import Corpus, TopicModel, cluster, subset
from dtopics.settings import Sampling, Training
from dtopics.training.job import Job
from dtopics.training.memory import Workload, estimate
from scripts.command import run
from scripts.measuring import in_new_process, peak_gib, reset_peak, show
from scripts.pairs import CorpusFolder


def measure(corpus: Corpus, small: Corpus, model: TopicModel, processes: bool) -> dict[str, float]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        cluster.connect(workers=2, processes=processes) as client,
    ):
        TopicModel(model.model, 4, partitions=2).fit(small, 2, client=client)  # loads the kernels
        job = Job.plan(corpus, Sampling.of(**model.get_params()), Training(), "")
        needs = estimate(Workload.of(job), client.nthreads())
        client.run(reset_peak)
        before = client.run(peak_gib)
        model.fit(corpus, 3, out=f"{scratch}/model", client=client)
        after = client.run(peak_gib)
    need = max(needs.values()) / 2**20
    added = 1024 * max(after[worker] - before[worker] for worker in needs)
    return {"estimate in MiB": round(need), "peak added": round(added), "ratio": added / need}


def main(
    corpus: CorpusFolder,
    runs: Annotated[list[str], Argument(help="As MODEL:TOPICS or MODEL:TOPICS:PARTITIONS.")],
    processes: Annotated[bool, Option(help="Use two workers, not two threads.")] = False,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small = subset(corpus, range(50), scratch)
        for each in runs:
            name, topics, *parts = each.split(":")
            model = TopicModel(name, int(topics), partitions=int(parts[0]) if parts else None)
            show(each, in_new_process(measure, corpus, small, model, processes))


if __name__ == "__main__":
    run(main)
