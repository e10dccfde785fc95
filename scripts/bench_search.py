"""Search, match, compare and the report, on a synthetic model the size of a whole Wikipedia.

python scripts/bench_search.py FOLDER [--pairs 1000000] [--topics 500] [--only search,report]

The model and its collections are made in FOLDER once, and used again by later runs.
"""

import argparse
import json
import os
import shutil
import statistics
import time
from collections.abc import Callable
from dataclasses import asdict
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from speed_runs import peak_gib

import dtopics
from dtopics.corpus.vocabulary import Vocabulary, lone_variants, unknown_phrases, write_vocabularies
from dtopics.display.report.write import write_report
from dtopics.findings.export import write_theta
from dtopics.model.collection import Collection
from dtopics.settings import Sampling
from dtopics.storage import Draft, Folder
from dtopics.text.analyzer import TextSettings
from dtopics.topic_model import as_fitted

WORDS = {"en": 895_000, "es": 500_000}
PARTS = 256
TOKENS = 300  # in a document
TOPICS_OF_PAIR = 16
MATCHED = 50_000
LETTERS = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz", "S1")

random = np.random.default_rng(0)


def strings(count: int, length: int) -> pa.Array:
    letters = random.choice(LETTERS, (count, length))
    letters[:, 9::10] = b" "
    return pa.array(letters.view(f"S{length}").ravel()).cast(pa.string())


def lists(values: np.ndarray, size: int) -> pa.Array:
    return pa.LargeListArray.from_arrays(np.arange(0, values.size + 1, size), values.ravel())


def write_words(folder: Folder, n_pairs: int, n_topics: int) -> None:
    """Zipf frequencies, and more topics for a more frequent word."""
    vocabularies, tables = {}, []
    for lang, size in WORDS.items():
        weights = 1 / np.arange(1, size + 1)
        counts = np.maximum(n_pairs * TOKENS * weights / weights.sum(), 4).astype(np.int64)
        words = np.arange(size).repeat(np.minimum(counts**0.4, n_topics).astype(int))
        cells = np.unique(words * n_topics + random.integers(n_topics, size=len(words)))
        words, topics = np.divmod(cells, n_topics)
        shares = random.gamma(0.3, size=len(cells)) + 1e-9
        values = np.ceil(counts[words] * shares / np.bincount(words, shares)[words])
        columns = [words.astype(np.int32), topics.astype(np.uint16), values.astype(np.int32)]
        names = ["language", "word", "topic", "count"]
        tables.append(pa.table([pa.repeat(lang, len(cells)), *columns], names))
        terms, none = strings(size, 8).to_pylist(), np.empty((0, 2), np.int32)
        rest = (
            none,
            np.empty(0, np.int64),
            lang,
            lone_variants(pa.array(terms)),
            unknown_phrases(len(terms)),
        )
        vocabularies[lang] = Vocabulary(terms, terms, counts, counts, *rest)
    write_vocabularies(folder, vocabularies)
    folder.write("topic_word", 0, pa.concat_tables(tables))


def write_pairs(folder: Folder, part: int, rows: range, n_topics: int) -> None:
    size, ids = len(rows), pa.array(map(str, rows))
    pairs = {"id": ids, "title": strings(size, 25)}
    pairs["outlet"] = pa.array(random.choice(list("ABCDEFGH"), size))
    pairs["date"] = pa.array(
        np.datetime64("2000") + random.integers(9000, size=size).astype("m8[D]")
    )
    documents, assignments = {"id": ids}, {"id": ids}
    step = n_topics // TOPICS_OF_PAIR
    topics = random.integers(step, size=(size, TOPICS_OF_PAIR)) + step * np.arange(TOPICS_OF_PAIR)
    topics = np.sort((topics + random.integers(n_topics, size=(size, 1))) % n_topics).astype("u2")
    theta = random.dirichlet(np.full(TOPICS_OF_PAIR, 0.3), size)
    for lang, n_words in WORDS.items():
        counts = 1 + random.multinomial(TOKENS - TOPICS_OF_PAIR, theta)
        pairs |= {f"opening_{lang}": strings(size, 200), f"tokens_{lang}": np.full(size, TOKENS)}
        documents[f"topics_{lang}"] = lists(topics, TOPICS_OF_PAIR)
        documents[f"counts_{lang}"] = lists(counts.astype(np.int32), TOPICS_OF_PAIR)
        if part == 0:
            words = (n_words ** random.random(size * TOKENS) - 1).astype(np.int32)
            assignments[f"words_{lang}"] = lists(words, TOKENS)
            assignments[f"topics_{lang}"] = lists(topics.ravel().repeat(counts.ravel()), TOKENS)
    folder.write("pairs", part, pa.table(pairs))
    folder.write("doc_topics", part, pa.table(documents))
    folder.write("lambdas", part, pa.table({"id": ids, "lambda": random.beta(5, 2, size)}))
    if part == 0:
        folder.write("assignments", part, pa.table(assignments), plain=True)
    else:
        # Only the report's bigrams read the tokens, and real ones would fill gigabytes.
        os.link(folder.file("assignments", 0), folder.file("assignments", part))


def write_model(path: Path, n_pairs: int, n_topics: int) -> None:
    bounds = np.linspace(0, n_pairs, PARTS + 1).astype(int).tolist()
    settings = Sampling("lambda-bilda", n_topics, 0, 1 / n_topics, 0.01, False, PARTS, 1)
    sweeps = np.arange(1, 201)
    history = {"sweep": sweeps, "seconds": np.ones(200), "moved": 0.4 + 0.6 / sweeps}
    history |= {f"log_likelihood_{lang}": -8 - 1 / sweeps for lang in WORDS}
    text = {"stem": False, "pretokenized": True, "stopwords": {lang: [] for lang in WORDS}}
    with Draft(path, "model", overwrite=False) as draft:
        write_words(draft.folder, n_pairs, n_topics)
        draft.folder.write("history", 0, pa.table(history))
        for part, (start, stop) in enumerate(pairwise(bounds)):
            write_pairs(draft.folder, part, range(start, stop), n_topics)
        manifest = {
            "langs": list(WORDS),
            "n_words": list(WORDS.values()),
            "sweeps": 200,
            "run": {**asdict(settings), "corpus": "synthetic", "lambdas": "auto"},
            "part_bounds": bounds,
            "alpha": [settings.alpha] * n_topics,
            "beta": [settings.beta] * len(WORDS),
            "average": 1,
            "samples": 1,
            "pruning": {"min_count": 4, "max_df": 1.0},
            "text": TextSettings.from_json(text).to_json(),
        }
        draft.commit(manifest)


def write_collections(folder: Path, model: dtopics.TopicModel) -> None:
    write_theta(as_fitted(model), "es", folder / "all.parquet", overwrite=True)
    whole = pq.ParquetFile(folder / "all.parquet")
    batches = list(islice(whole.iter_batches(1000), MATCHED // 1000))
    pq.write_table(pa.Table.from_batches(batches), folder / "some.parquet", row_group_size=4000)


def timed(call: Callable[..., Any], *arguments: Any, **named: Any) -> float:
    began = time.perf_counter()
    call(*arguments, **named)
    return time.perf_counter() - began


def search(folder: Path, model: dtopics.TopicModel, collection: Path | None = None) -> Any:
    """The peer is NumPy's product of the query with a dense float32 table of the same shape."""
    terms = model.vocabulary("en")
    queries = [" ".join(terms[w] for w in random.integers(5000, size=20)) for _ in range(11)]
    first, *later = (
        timed(model.search, query, "en", collection=collection, by="topics") for query in queries
    )
    dense = np.ones((as_fitted(model).n_pairs, model.n_topics), np.float32)
    peer = statistics.median(timed(dense.dot, dense[0]) for _ in range(3))
    median = statistics.median(later)
    return {
        "seconds to load and answer": first,
        "median seconds per query": median,
        "most seconds per query": max(later),
        "times as fast as a dense scan": peer / median,
    }


def collection(folder: Path, model: dtopics.TopicModel) -> Any:
    return search(folder, model, folder / "all.parquet")


def match(folder: Path, model: dtopics.TopicModel) -> Any:
    """The peer is the bare products, with nothing read or ranked, timed on a tenth of the rows."""
    some = folder / "some.parquet"
    size, seconds = (
        len(Collection.open(some, as_fitted(model))),
        timed(model.match, some, some, by="topics"),
    )
    dense = np.ones((size, model.n_topics), np.float32)
    peer = 10 * timed(np.dot, dense[: size // 10], dense.T)
    return {"documents a side": size, "seconds": seconds, "times the products": seconds / peer}


def compare(folder: Path, model: dtopics.TopicModel) -> Any:
    found = {"seconds by language": timed(model.compare, "language")}
    found["seconds by year and outlet"] = timed(model.compare, "date,outlet", every="year")
    return found | {"peak GiB": peak_gib()}


def report(folder: Path, model: dtopics.TopicModel) -> Any:
    from playwright.sync_api import sync_playwright

    out = folder.resolve() / "report.html"
    found = {"seconds to write": timed(write_report, model, out, overwrite=True)}
    found["MB"] = out.stat().st_size / 1e6
    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(offline=True)
        page.wait_for_timeout(3000)  # a browser that has just started is busy with itself
        found["seconds to open"] = timed(page.goto, out.as_uri())
        assert page.locator("#map circle").count() == model.n_topics
        found["seconds to find a word"] = timed(page.fill, "#query", "ab")
    return found


def main() -> None:
    parts = {part.__name__: part for part in (compare, search, collection, match, report)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--topics", type=int, default=500)
    parser.add_argument("--only", default=",".join(parts), help="default: %(default)s")
    options = parser.parse_args()
    folder = options.folder / f"{options.pairs}-{options.topics}"
    if not (folder / "model" / "manifest.json").exists():
        write_model(folder / "model", options.pairs, options.topics)
    if not (folder / "some.parquet").exists():
        write_collections(folder, dtopics.load(folder / "model"))
    for name in filter(None, options.only.split(",")):
        found = parts[name](folder, dtopics.load(folder / "model"))
        print(name, json.dumps({key: round(value, 3) for key, value in found.items()}), flush=True)


if __name__ == "__main__":
    main()
