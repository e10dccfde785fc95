"""Search, match, compare and the report, on a synthetic model the size of a whole Wikipedia.

The corpus, the model and its collections are made in the folder once, and used again by later runs.
"""

import shutil
import statistics
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import dtopics
from scripts.command import run
from scripts.data.synthetic import Synthetic
from scripts.measuring import in_new_process, peak_gib, show, timed

TOPICS_OF_PAIR = 16
MATCHED = 50_000
Figures = dict[str, float]


def write_inputs(folder: Path, synthetic: Synthetic) -> None:
    model = synthetic.write_model(synthetic.write_corpus(folder / "corpus"), folder / "model")
    model.export_theta(folder / "all.parquet", "fr")
    batches = islice(pq.ParquetFile(folder / "all.parquet").iter_batches(1000), MATCHED // 1000)
    pq.write_table(pa.Table.from_batches(batches), folder / "some.parquet", row_group_size=4000)


def compare(folder: Path) -> Figures:
    model = dtopics.load(folder / "model")
    return {
        "seconds by language": timed(model.compare, "language").seconds,
        "seconds by year and outlet": timed(model.compare, "date,outlet", every="year").seconds,
        "peak GiB": peak_gib(),
    }


def search(folder: Path, collection: Path | None = None) -> Figures:
    """The peer is NumPy's product of the query with a dense float32 table of the same shape."""
    model = dtopics.load(folder / "model")
    queries = map(
        " ".join, np.random.default_rng(0).choice(model.vocabulary("en")[:5000], (11, 20))
    )
    first, *later = (
        timed(model.search, query, "en", collection=collection, by="topics").seconds
        for query in queries
    )
    dense = np.ones((len(model.lambdas), model.n_topics), np.float32)
    peer = statistics.median(timed(dense.dot, dense[0]).seconds for _ in range(3))
    return {
        "seconds to load and answer": first,
        "median seconds per query": statistics.median(later),
        "most seconds per query": max(later),
        "times as fast as a dense scan": peer / statistics.median(later),
    }


def collection(folder: Path) -> Figures:
    return search(folder, folder / "all.parquet")


def match(folder: Path) -> Figures:
    """The peer is the bare products, with nothing read or ranked, timed on a tenth of the rows."""
    model, some = dtopics.load(folder / "model"), folder / "some.parquet"
    found, seconds, _ = timed(model.match, some, some, by="topics")
    size = len(found)
    dense = np.ones((size, model.n_topics), np.float32)
    peer = 10 * timed(np.dot, dense[: size // 10], dense.T).seconds
    return {"documents a side": size, "seconds": seconds, "times the products": seconds / peer}


def report(folder: Path) -> Figures:
    from playwright.sync_api import sync_playwright

    model, out = dtopics.load(folder / "model"), folder.resolve() / "report.html"
    found = {"seconds to write": timed(dtopics.write_report, model, out, overwrite=True).seconds}
    found["MB"] = out.stat().st_size / 1e6
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(offline=True)
        page.wait_for_timeout(3000)  # a browser that has just started is busy with itself
        found["seconds to open"] = timed(page.goto, out.as_uri()).seconds
        assert page.locator("#map circle").count() == model.n_topics
        found["seconds to find a word"] = timed(page.fill, "#query", "t1").seconds
    return found


PARTS = {part.__name__: part for part in (compare, search, collection, match, report)}


def main(
    folder: Path, pairs: int = 1_000_000, topics: int = 500, only: str = ",".join(PARTS)
) -> None:
    folder /= f"{pairs}-{topics}"
    if not (folder / "some.parquet").exists():
        in_new_process(write_inputs, folder, Synthetic(pairs, topics, TOPICS_OF_PAIR))
    for name in only.split(","):
        show(name, in_new_process(PARTS[name], folder))


if __name__ == "__main__":
    run(main)
