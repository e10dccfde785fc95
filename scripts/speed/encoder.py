"""From x-stance's file to topics with the default encoder, beside BERTopic with the same one.

Each tool runs in a new process with its defaults, and its clock includes its imports. BERTopic must
be installed, and its outliers go to the topic with the nearest vector.
"""

import time
import warnings
from pathlib import Path

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.metrics import normalized_mutual_info_score

import dtopics
from dtopics.corpus.vectors.encoder import DEFAULT
from scripts import truths
from scripts.command import Data, run
from scripts.measuring import in_new_process, show

LANGS = ["de", "fr", "it"]


def ours(file: Path, n_topics: int) -> tuple[float, np.ndarray]:
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    began = time.perf_counter()
    model = dtopics.TopicModel(n_topics=n_topics).fit(dtopics.prepare(file, LANGS, encoder="auto"))
    seconds, rows = time.perf_counter() - began, truths.table(file)
    # The training documents' own topics, as BERTopic gives them.
    topics = np.zeros(len(rows), int)
    for lang in LANGS:
        is_own = (rows["language"] == lang).to_numpy()
        topics[is_own] = model.doc_topics(lang)[is_own].argmax(axis=1)
    return seconds, topics


def theirs(file: Path, n_topics: int) -> tuple[float, np.ndarray]:
    began = time.perf_counter()
    # PyTorch comes first. After BERTopic it can get another OpenMP, and encode 30 times as slowly.
    from sentence_transformers import SentenceTransformer

    # isort: split
    from bertopic import BERTopic

    texts = list(truths.table(file)["text"])
    vectors = SentenceTransformer(DEFAULT).encode(texts)
    model = BERTopic("multilingual", nr_topics=n_topics + 1)
    topics, _ = model.fit_transform(texts, vectors)
    topics = model.reduce_outliers(texts, topics, strategy="embeddings", embeddings=vectors)
    seconds = time.perf_counter() - began
    get_reusable_executor(reuse=True).shutdown()  # or its idle workers hold up this process's end
    return seconds, np.array(topics)


def main(data: Data, topics: int = 20) -> None:
    file = data / "collections/xstance.jsonl.gz"
    labels, seconds = truths.table(file)["label"], {}
    for name, tool in {"dtopics": ours, "BERTopic": theirs}.items():
        seconds[name], found = in_new_process(tool, file, topics)
        nmi = 100 * normalized_mutual_info_score(labels, found)
        show(name, {"seconds": seconds[name], "NMI": nmi})
    print(f"dtopics takes {seconds['dtopics'] / seconds['BERTopic']:.2f} of BERTopic's time")


if __name__ == "__main__":
    run(main)
