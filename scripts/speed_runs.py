"""The single runs of bench_speed.py."""

import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from completion import completion_perplexity
from scipy.io import mmwrite
from scipy.sparse import hstack

from dtopics import Corpus, TopicModel, cluster
from dtopics.evaluation.heldout import HeldOut
from dtopics.lexicon.sparse import word_counts
from dtopics.topic_model import as_fitted

INFER_TEXTS = 4000
INFER_SWEEPS = 100


class Split(NamedTuple):
    whole: Corpus
    training: Corpus
    held: int  # the first pairs of `whole`

    def perplexity(self, topic_word: dict[str, np.ndarray]) -> float:
        """By document completion, as the geometric mean over the languages."""
        sides = HeldOut.of_corpus(self.whole, np.arange(self.held)).known_to(self.training)
        alpha = 1 / len(next(iter(topic_word.values())))
        return float(
            np.exp(np.log([*completion_perplexity(topic_word, alpha, sides).values()]).mean())
        )

    def documents(self, lang: str, names: list[str], stop: int | None = None) -> list[list[str]]:
        side = self.training.documents(lang, 0, stop)
        tokens = np.array(names, object)[side.words]
        return [tokens[a:b].tolist() for a, b in pairwise(side.starts)]


def run_dtopics(
    split: Split,
    n_topics: int,
    sweeps: int,
    name: str = "bilda",
    *,
    workers: int | None = None,
    processes: int | None = None,
    infer: bool = False,
    first_core: int = 0,
) -> dict:
    if workers and hasattr(os, "sched_setaffinity"):
        # Or Dask's own threads would run on cores that the run is not meant to have.
        cores = sorted(os.sched_getaffinity(0))[first_core : first_core + workers]
        for thread in psutil.Process().threads():
            os.sched_setaffinity(thread.id, cores)
    corpus, began = split.training, time.perf_counter()
    with cluster.connect(None, processes, processes=True) if processes else nullcontext() as client:
        started = time.perf_counter()
        model = TopicModel(name, n_topics).fit(corpus, sweeps, client=client, workers=workers)
    found = {
        "seconds": time.perf_counter() - began,
        "rounds": float(model.history["seconds"].sum()),
    }
    if processes:
        found["starting"] = started - began
    found["perplexity"] = split.perplexity({lang: model.topic_word(lang) for lang in corpus.langs})
    if infer:
        # Spellings, so that the clock also covers splitting and stemming, which tomotopy is spared.
        lang = corpus.langs[0]
        words = split.documents(lang, as_fitted(model).vocabulary(lang).spellings, INFER_TEXTS)
        texts, began = list(map(" ".join, words)), time.perf_counter()
        model.transform(texts, lang, sweeps=INFER_SWEEPS)
        found["infer"] = time.perf_counter() - began
    return found


def run_tomotopy(
    split: Split, n_topics: int, sweeps: int, *, marks: tuple[int, ...] = (), infer: bool = False
) -> dict:
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    corpus, cores = split.training, cluster.local_cores(None)
    names = {lang: [f"{lang}:{w}" for w in range(corpus.n_words(lang))] for lang in corpus.langs}
    model = tomotopy.LDAModel(k=n_topics, alpha=1 / n_topics, eta=0.01, seed=0)
    model.optim_interval = 0
    for sides in zip(*(split.documents(lang, names[lang]) for lang in names), strict=True):
        model.add_doc([word for side in sides for word in side])
    seconds, curve = 0.0, []
    for done, mark in pairwise([0, *marks, sweeps]):
        began = time.perf_counter()
        model.train(mark - done, workers=cores)
        seconds += time.perf_counter() - began
        assert model.num_words == sum(map(corpus.n_tokens, corpus.langs))
        column = {word: i for i, word in enumerate(model.used_vocabs)}
        phi = np.array([model.get_topic_word_dist(k) for k in range(n_topics)])
        sides = {lang: phi[:, [column[word] for word in names[lang]]] for lang in names}
        curve.append((mark, seconds, split.perplexity(sides)))
    found = {"seconds": seconds, "perplexity": curve[-1][2], "curve": curve}
    if infer:
        lang = corpus.langs[0]
        documents = [
            model.make_doc(d) for d in split.documents(lang, names[lang], INFER_TEXTS) if d
        ]
        began = time.perf_counter()
        model.infer(documents, iterations=INFER_SWEEPS, workers=cores)
        found["infer"] = time.perf_counter() - began
    return found


def run_warplda(split: Split, n_topics: int, marks: list[int], rscript: str) -> dict:
    """On one core, which is all that it can use. The clock covers only its sweeps."""
    corpus = split.training
    sides = [word_counts(*corpus.documents(x)[:2], corpus.n_words(x)) for x in corpus.langs]
    with tempfile.TemporaryDirectory() as scratch:
        mmwrite(path := f"{scratch}/counts.mtx", hstack(sides).astype(int))
        command = [rscript, Path(__file__).with_name("warplda.R"), path, n_topics, *marks]
        times, curve = subprocess.check_output(list(map(str, command))).split(), []
        for mark, seconds in zip(marks, times, strict=True):
            counts = np.fromfile(f"{path}.{mark}", np.int32).reshape(-1, n_topics).T
            assert counts.sum() == sum(map(corpus.n_tokens, corpus.langs))
            tables = np.split(counts + 0.01, np.cumsum([side.shape[1] for side in sides[:-1]]), 1)
            perplexity = split.perplexity(dict(zip(corpus.langs, tables, strict=True)))
            curve.append((mark, float(seconds), perplexity))
    return {"seconds": curve[-1][1], "perplexity": curve[-1][2], "curve": curve}


def cold_demo(folder: Path) -> dict:
    """`dtopics demo` from the package in this folder, with nothing in Numba's cache."""
    command = [sys.executable, "-m", "dtopics", "demo"]
    with tempfile.TemporaryDirectory() as cache:
        began, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
        return {"seconds": time.perf_counter() - began}


def peak_gib() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30
