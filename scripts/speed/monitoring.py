"""What monitoring costs: whole fits with the dashboard open, beside fits with no monitoring."""

import asyncio
import json
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any
from unittest import mock
from urllib.request import ProxyHandler, build_opener

from tornado.websocket import websocket_connect

import dtopics
from dtopics import cluster
from dtopics.training import trainer
from scripts.command import run
from scripts.measuring import timed
from scripts.pairs import CorpusFolder


class Silent(nullcontext):
    """`Events` with every hook empty."""

    def __init__(self, *_: Any) -> None:
        super().__init__(self)

    def __getattr__(self, _: str) -> Any:
        return lambda *_: None


async def watch(url: str) -> None:
    """Do what an open page does, until the cluster closes."""
    page = build_opener(ProxyHandler({})).open(url).read().decode()
    feed = await websocket_connect(
        url.replace("http", "ws") + re.findall(r"feed\?key=\w+", page)[0]
    )
    while True:
        await feed.write_message("")
        if "final_runs" in json.loads(await feed.read_message() or ""):
            return feed.close()


def fit(corpus: dtopics.Corpus, sweeps: int, monitored: bool) -> None:
    """Train on a cluster that starts and ends here."""
    with ThreadPoolExecutor(1) as browser, cluster.connect() as client:
        page = browser.submit(asyncio.run, watch(dtopics.dashboard(client))) if monitored else None
        with mock.patch.object(trainer, "Events", trainer.Events if monitored else Silent):
            dtopics.TopicModel().fit(corpus, sweeps, client=client)
    if page:
        page.result()  # a feed that failed would make monitoring look cheap


def main(corpus: CorpusFolder, sweeps: int = 200, repeats: int = 7) -> None:
    fit(corpus, 20, True)  # loads the kernels
    runs: dict[bool, list] = {False: [], True: []}
    for repeat in range(repeats):
        # In turns, so that a drift of the machine falls on both alike.
        for monitored in (False, True) if repeat % 2 else (True, False):
            runs[monitored].append(timed(fit, corpus, sweeps, monitored))
    for clock in ("seconds", "cpu_seconds"):
        without, watched = ([getattr(each, clock) for each in runs[key]] for key in (False, True))
        costs = [b / a - 1 for a, b in zip(without, watched, strict=True)]
        error = statistics.stdev(costs) / len(costs) ** 0.5
        print(
            f"{clock}: {statistics.median(without):.2f} without, {statistics.median(watched):.2f} "
            f"with; cost {statistics.mean(costs):+.1%} ± {error:.1%} (mean and standard error)"
        )


if __name__ == "__main__":
    run(main)
