"""How well the topics follow people's labels: with and without an encoder, and beside BERTopic.

    python -m scripts.quality.labelled DATA --out models [--seeds 3] [--only encoder,bertopic]

θ is inferred afresh from each document's words. NMI is of its largest topic, and accuracy is of a
linear SVM on √θ that is trained in the first language. BERTopic must be installed. It has the same
vectors and as many topics, and its outliers go to the topic with the nearest vector.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import normalized_mutual_info_score
from sklearn.svm import LinearSVC

import dtopics
from dtopics.corpus.sample import sample_rows
from dtopics.corpus.vectors.job import enough_to_encode
from scripts import truths
from scripts.command import Data, Kept, run
from scripts.measuring import timed

#: Gives θ of a table's rows, and the seconds that fitting took, for a seed.
Method = Callable[[int], tuple[np.ndarray, float]]


def ours(rows: pd.DataFrame, n_topics: int, fit: Any = None, **settings: Any) -> Method:
    langs = list(rows["language"].value_counts().index)
    corpus = dtopics.prepare(rows, langs, embedding_column="vector" if "vector" in rows else None)

    def one(seed: int) -> tuple[np.ndarray, float]:
        model = dtopics.TopicModel(n_topics=n_topics, seed=seed, **settings)
        seconds, theta = (
            timed(model.fit, corpus, **fit or {}).seconds,
            np.zeros((len(rows), n_topics)),
        )
        for lang in langs:
            is_own = (rows["language"] == lang).to_numpy()
            theta[is_own] = model.transform(rows["text"][is_own], lang)
        return theta, seconds

    return one


def bertopic(rows: pd.DataFrame, n_topics: int) -> Method:
    from bertopic import BERTopic
    from umap import UMAP

    texts, vectors = list(rows["text"]), np.stack(list(rows["vector"]))

    def one(seed: int) -> tuple[np.ndarray, float]:
        umap = UMAP(15, 5, metric="cosine", min_dist=0, random_state=seed)  # its own, but seeded
        model = BERTopic("multilingual", nr_topics=n_topics + 1, umap_model=umap)
        (topics, _), seconds, _ = timed(model.fit_transform, texts, vectors)
        if -1 in topics:
            topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
        return np.eye(n_topics + 1)[topics], seconds

    return one


def cases(data: Path, models: truths.Models) -> Iterator[tuple[str, str, pd.DataFrame, Any]]:
    comments = models.encoded(data, "xstance")
    news = models.encoded(data, "masakhanews.en-fr")
    bbc = models.encoded(data, "bbc-news").assign(language="en")
    for name, rows, n_topics in [
        ("x-stance sample", truths.comments_sample(comments), 30),
        ("x-stance", comments, 20),
        ("MasakhaNEWS", news, 12),
        ("BBC", bbc, 5),
        ("BBC", bbc, 20),
    ]:
        plain = partial(ours, rows.drop(columns="vector"), n_topics)
        methods = {
            "defaults": plain,
            "beta 0.01": partial(plain, beta=0.01),
            "optimize_priors": partial(plain, optimize_priors=True),
            "encoder": partial(ours, rows, n_topics),
            "bertopic": partial(bertopic, rows, n_topics),
        }
        if name == "x-stance":
            every = rows.groupby("language").indices
            chosen = sample_rows(every, enough_to_encode([{"any": np.ones(len(rows), bool)}]))
            is_encoded = np.isin(np.arange(len(rows)), np.concatenate([*chosen.values()]))
            part = rows.assign(vector=rows["vector"].where(is_encoded, None))
            methods["as many encoded as by default"] = partial(ours, part, n_topics)
            methods["link_by"] = partial(plain, {"link_by": "question_id"})
        for method, make in methods.items():
            yield f"{name}, K = {n_topics}", method, rows, make


def scores(rows: pd.DataFrame, theta: np.ndarray) -> list[float]:
    """NMI, and then the accuracy in each further language."""
    labels, roots = rows["label"].to_numpy(), np.sqrt(theta)
    first, *others = (
        rows["language"].to_numpy() == k for k in rows["language"].value_counts().index
    )
    classifier = LinearSVC(random_state=0).fit(roots[first], labels[first])
    accuracies = [classifier.score(roots[own], labels[own]) for own in others]
    return [normalized_mutual_info_score(labels, theta.argmax(axis=1)), *accuracies]


def main(data: Data, out: Kept, seeds: int = 3, only: str = "", corpora: str = "") -> None:
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    print("| Corpus | Method | NMI | Accuracy in the other languages | Seconds to fit |")
    print("|---|---|---:|---:|---:|")
    for name, method, rows, make in cases(data, truths.Models(out)):
        if (only and method not in only.split(",")) or corpora not in name:
            continue
        thetas, seconds = zip(*map(make(), range(seeds)), strict=True)
        nmi, *others = 100 * np.mean([scores(rows, theta) for theta in thetas], axis=0)
        accuracies = " / ".join(f"{each:.1f}" for each in others)
        print(f"| {name} | {method} | {nmi:.1f} | {accuracies} | {min(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    run(main)
