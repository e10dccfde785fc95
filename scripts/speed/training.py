"""The speed of training: beside tomotopy, topica, WarpLDA and MALLET, and by model and cores.

Every run is a new process. The clock covers the whole of `fit`, with the start of its cluster, but
only the sweeps of the other tools. They get each pair as one document, the same priors and no prior
optimisation. All train on the same tokens, and one scorer judges them on a held-out twentieth.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated, Any, NamedTuple
from unittest import mock

import numpy as np
import psutil
from matplotlib.figure import Figure
from scipy.io import mmwrite
from scipy.sparse import hstack
from typer import Option

from dtopics import Corpus, DtopicsWarning, TopicModel, cluster, subset
from dtopics.lexicon.sparse import word_counts
from dtopics.settings import MODELS
from scripts import truths
from scripts.command import Data, run
from scripts.completion import Split, completion_perplexity
from scripts.measuring import in_new_process, show, timed
from scripts.pairs import Pairs, PairsFile
from scripts.quality.mallet import Mallet

#: The topics of the runs that also time inference and MALLET, and whose perplexity is drawn.
USUAL = 100
#: The topics at which dtopics races to the best perplexity of its peers.
RACED = USUAL, 1000
OUR_MARKS = 1, 3, 10, 25, 50, 100
INFER_TEXTS, INFER_SWEEPS = 4000, 100
COLOURS = {"dtopics": "#1f6fb2", "tomotopy": "#e08a2e", "topica": "#9356a8", "WarpLDA": "#2f9469"}


class Point(NamedTuple):
    """How far a run has come."""

    sweeps: int
    seconds: float
    perplexity: float


@contextmanager
def prepared(pairs: Pairs) -> Iterator[Split]:
    """The split, once Numba's cache is filled."""
    warnings.simplefilter("ignore", DtopicsWarning)
    with tempfile.TemporaryDirectory() as scratch:
        split = Split.of(pairs, len(pairs.rows) // 20, Path(scratch))
        part = subset(split.training, range(100), f"{scratch}/part")
        for name, n_topics in [("bilda", 500), ("lambda-segbilda-b", 20)]:
            TopicModel(name, n_topics).fit(part, 41)
        yield split


def perplexity(split: Split, phi: Sequence[np.ndarray]) -> float:
    """Of each language's φ, as one mean."""
    topic_word = dict(zip(split.training.langs, phi, strict=True))
    return geometric_mean(completion_perplexity(topic_word, 1 / len(phi[0]), split.held).values())


def token_lists(corpus: Corpus, lang: str, names: list[str]) -> list[list[str]]:
    words, starts, _ = corpus.documents(lang)
    tokens = np.array(names, object)[words]
    return [tokens[a:b].tolist() for a, b in pairwise(starts)]


def run_dtopics(
    split: Split,
    model: TopicModel,
    sweeps: int | str,
    cores: Sequence[int] = (),
    processes: bool = False,
    infer: bool = False,
) -> Point:
    """On all cores, or on those with these numbers."""
    # Or Dask's own threads would run on cores that the run is not meant to have.
    for thread in psutil.Process().threads() if cores else ():
        os.sched_setaffinity(thread.id, cores)
    warnings.simplefilter("ignore", DtopicsWarning)
    corpus, began = split.training, time.perf_counter()
    with cluster.connect(None, len(cores) or None, processes=processes) as client:
        model.fit(corpus, sweeps, client=client)
    seconds = time.perf_counter() - began
    if infer:
        # Spellings, so that the clock also covers splitting and stemming, which tomotopy is spared.
        lang = corpus.langs[0]
        words = token_lists(corpus, lang, corpus.vocabulary(lang).spellings)[:INFER_TEXTS]
        spent = timed(model.transform, list(map(" ".join, words)), lang, sweeps=INFER_SWEEPS)
        show("dtopics, inference", {"seconds": spent.seconds})
    phi = list(map(model.topic_word, corpus.langs))
    return Point(len(model.history), seconds, perplexity(split, phi))


def pooled_documents(corpus: Corpus) -> tuple[list[list[str]], list[list[list[str]]]]:
    """Each language's words under names of their own, and its documents in those."""
    names = [[f"{lang}:{w}" for w in range(corpus.n_words(lang))] for lang in corpus.langs]
    return names, [token_lists(corpus, *each) for each in zip(corpus.langs, names, strict=True)]


def by_language(whole: np.ndarray, words: Sequence[str], names: list[list[str]]) -> list:
    column = {word: i for i, word in enumerate(words)}
    return [whole[:, [column[word] for word in own]] for own in names]


def run_topica(split: Split, n_topics: int, sweeps: int) -> list[Point]:
    """Its plain LDA, which unlike its polylingual one uses every core."""
    import topica

    names, sides = pooled_documents(split.training)
    documents = [[*chain(*pair)] for pair in zip(*sides, strict=True) if any(pair)]
    how: Any = {"optimize_interval": 0, "num_threads": cluster.local_cores(None)}
    model, corpus = (
        topica.LDA(n_topics, alpha_sum=1, **how),
        topica.Corpus.from_documents(documents),
    )
    once: Any = {
        "num_samples": 1,
        "sample_interval": 1,
        "keep_theta_draws": False,
        "progress": False,
    }
    seconds = timed(model.fit, corpus, iters=sweeps - 1, **once).seconds
    phi = by_language(np.asarray(model.topic_word), model.vocabulary, names)
    return [Point(sweeps, seconds, perplexity(split, phi))]


def run_tomotopy(split: Split, n_topics: int, marks: Sequence[int]) -> list[Point]:
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    corpus, cores = split.training, cluster.local_cores(None)
    names, sides = pooled_documents(corpus)
    model = tomotopy.LDAModel(k=n_topics, alpha=1 / n_topics, eta=0.01, seed=0)
    model.optim_interval = 0
    for pair in zip(*sides, strict=True):
        if words := [word for side in pair for word in side]:
            model.add_doc(words)
    seconds, curve = 0.0, []
    for done, mark in pairwise([0, *marks]):
        seconds += timed(model.train, mark - done, workers=cores).seconds
        assert model.num_words == corpus.lengths().sum()
        whole = np.array([model.get_topic_word_dist(k) for k in range(n_topics)])
        phi = by_language(whole, model.used_vocabs, names)
        curve.append(Point(mark, seconds, perplexity(split, phi)))
    if n_topics == USUAL:
        documents = [model.make_doc(words) for words in sides[0][:INFER_TEXTS] if words]
        spent = timed(model.infer, documents, iterations=INFER_SWEEPS, workers=cores)
        show("tomotopy, inference", {"seconds": spent.seconds})
    return curve


def run_warplda(split: Split, n_topics: int, marks: Sequence[int], rscript: str) -> list[Point]:
    """On one core, which is all that it can use."""
    corpus, curve = split.training, []
    sides = [word_counts(*corpus.documents(x)[:2], corpus.n_words(x)) for x in corpus.langs]
    with tempfile.TemporaryDirectory() as scratch:
        mmwrite(path := f"{scratch}/counts.mtx", hstack(sides).astype(int))
        command = [rscript, Path(__file__).with_name("warplda.R"), path, n_topics, *marks]
        times = subprocess.check_output(list(map(str, command))).split()
        for mark, seconds in zip(marks, times, strict=True):
            counts = np.fromfile(f"{path}.{mark}", np.int32).reshape(-1, n_topics).T
            assert counts.sum() == corpus.lengths().sum()
            phi = np.split(counts + 0.01, np.cumsum([side.shape[1] for side in sides[:-1]]), 1)
            curve.append(Point(mark, float(seconds), perplexity(split, phi)))
    return curve


def tell(name: str, point: Point, other: Point) -> None:
    show(name, point._asdict() | {"times as fast": other.seconds / point.seconds})


def peers(
    pairs: PairsFile,
    topics: str = "25,100,500,1000",
    sweeps: int = 200,
    topica: Annotated[bool, Option(help="Also topica, which must be installed.")] = False,
    rscript: Annotated[str | None, Option(help="Of an R that has text2vec, for WarpLDA.")] = None,
    mallet: Annotated[str | None, Option(help="The MALLET command.")] = None,
    chart: Annotated[Path | None, Option(help="A picture to draw.")] = None,
) -> None:
    """Time beside tomotopy, and beside the other peers that are asked for."""
    marks, curves = [eighths * sweeps // 8 for eighths in (1, 2, 3, 4)], {}
    with prepared(pairs) as split:
        for k in map(int, topics.split(",")):
            steps, model = (
                [*marks, sweeps] if k == USUAL else [sweeps],
                TopicModel(n_topics=k, beta=0.01),
            )
            found = curves[k] = {"tomotopy": in_new_process(run_tomotopy, split, k, steps)}
            ours = in_new_process(run_dtopics, split, model, sweeps, infer=k == USUAL)
            if topica and k == USUAL:
                found["topica"] = in_new_process(run_topica, split, k, sweeps)
            if rscript and k == USUAL:
                found["WarpLDA"] = run_warplda(split, k, [*marks, sweeps, 2 * sweeps], rscript)
            for tool, curve in found.items():
                show(f"{tool}, K={k}", curve[-1]._asdict())
                tell(f"dtopics against {tool}, K={k}", ours, curve[-1])
            best = min((curve[-1] for curve in found.values()), key=lambda end: end.perplexity)
            found["dtopics"] = [ours]
            for mark in OUR_MARKS if k in RACED else ():
                found["dtopics"].insert(
                    -1, early := in_new_process(run_dtopics, split, model, mark)
                )
                tell(f"dtopics against the best peer, K={k}", early, best)
                if early.perplexity <= best.perplexity:
                    break
            if mallet and k == USUAL:
                with tempfile.TemporaryDirectory() as scratch:
                    peer = Mallet.export(split.training, Path(scratch), mallet)
                    spent = timed(peer.train, "timed", k, sweeps, keep=False).seconds
                show(f"MALLET, K={k}", {"seconds": spent, "times dtopics": spent / ours.seconds})
    if chart:
        draw(curves, chart)


def comments(data: Data, topics: str = str(USUAL)) -> None:
    """`peers` on x-stance's German comments, which are short and in one language."""
    texts = truths.collection(data, "xstance").query("language == 'de'")["text"]
    rows = [{"de": text} for text in texts.sample(frac=1, random_state=0)]
    peers(Pairs("x-stance", ["de"], rows), topics)


def from_random(split: Split, model: TopicModel) -> Point:
    """200 sweeps, with the start that a small corpus has."""
    with mock.patch.multiple("dtopics.training.warm_up", _LEAST_PAIRS=np.inf):
        return run_dtopics(split, model, 200)


def auto(pairs: PairsFile, topics: int = USUAL, seeds: int = 3) -> None:
    """The default fit, against 200 sweeps over the whole corpus from random topics."""
    with prepared(pairs) as split:
        models = [TopicModel(n_topics=topics, seed=seed) for seed in range(seeds)]
        ends = [
            (
                in_new_process(from_random, split, each),
                in_new_process(run_dtopics, split, each, "auto"),
            )
            for each in models
        ]
    fixed, default = (Point(*each) for each in np.mean(ends, axis=0))
    show("200 sweeps from random topics", fixed._asdict())
    tell("the default", default, fixed)


def draw(curves: dict[int, dict[str, list[Point]]], out: Path) -> None:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    times, quality = figure.subplots(1, 2, width_ratios=[3, 2])
    for k, found in curves.items():
        for tool in ("dtopics", "tomotopy"):
            bar = times.barh(f"{tool} K={k}", found[tool][-1].seconds, color=COLOURS[tool])
            times.bar_label(bar, fmt="%.0f s", padding=3)
    times.invert_yaxis()
    times.set(title="Time to train", xlabel="seconds")
    for tool, curve in curves.get(USUAL, {}).items():
        _, seconds, perplexities = zip(*curve, strict=True)
        quality.plot(seconds, perplexities, "o-", color=COLOURS[tool], label=tool)
    quality.set(title=f"Held-out perplexity, K={USUAL}", xlabel="seconds", xlim=0)
    quality.legend(frameon=False)
    for axes in (times, quality):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(out, dpi=100)


def models(pairs: PairsFile, sweeps: int = 200) -> None:
    """The time of each of the six models, against that of bilda."""
    with prepared(pairs) as split:
        ends = {}
        for name in MODELS:
            end = ends[name] = in_new_process(run_dtopics, split, TopicModel(name, USUAL), sweeps)
            show(name, end._asdict() | {"times bilda": end.seconds / ends["bilda"].seconds})


def cores(pairs: PairsFile, sweeps: int = 200) -> None:
    """What a second core gives, as a thread and as a process."""
    both = sorted(os.sched_getaffinity(0))[:2]
    with prepared(pairs) as split:

        def on(cores: list[int], processes: bool = False) -> Point:
            model = TopicModel(n_topics=USUAL)
            return in_new_process(run_dtopics, split, model, sweeps, cores, processes)

        show("one thread", (one := on(both[:1]))._asdict())
        tell("two threads", on(both), one)
        tell("two processes", on(both, processes=True), one)
        with ThreadPoolExecutor(2) as pool:
            rates = [1 / end.seconds for end in pool.map(on, [both[:1], both[1:]])]
        show("two runs at once that share nothing", {"times as fast": one.seconds * sum(rates)})


def cold() -> None:
    """The time of `dtopics demo` with nothing in Numba's cache."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "dtopics", "demo"]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        spent = timed(subprocess.check_output, command, env=environment)
    show("first demo", {"seconds": spent.seconds})


if __name__ == "__main__":
    run(peers, comments, auto, models, cores, cold)
