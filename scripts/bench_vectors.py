"""Time BiSkip and BilBOWA beside gensim's Word2Vec, in (word, context) updates per second.

    python scripts/bench_vectors.py DATA
    python scripts/bench_vectors.py DATA --negatives 30 --threads 1
    python scripts/bench_vectors.py DATA --quality    # does sharing negatives cost quality?

All three get the same tokens, vocabulary, dimension, window, negatives, subsampling and threads,
and only their epochs are timed. Gensim is run both from memory and from its `corpus_file`, and the
faster one counts. It does not count its updates, so they are computed from its own subsampling
rates, as an expectation over the window sizes.
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec

from dtopics.cluster import local_cores, no_progress
from dtopics.evaluation.vectors.similarity import word_similarity
from dtopics.readers.files import read_lines
from dtopics.vectors.aligner import link_words
from dtopics.vectors.encoded import encode
from dtopics.vectors.files import WordVectors
from dtopics.vectors.methods import DEFAULTS
from dtopics.vectors.parallel import ParallelText
from dtopics.vectors.trainer import train


def gensim_updates(model, encoded):
    """The (word, context) pairs of one epoch."""
    names = map(str, range(encoded.bounds[-1]))
    keep = np.array([model.wv.get_vecattr(name, "sample_int") for name in names]) / 2**32
    random, updates = np.random.default_rng(0), 0.0
    for words, starts, _ in encoded.blocks:
        kept = np.append(0, np.cumsum(random.random(len(words)) < keep[words]))
        sizes = np.diff(kept[starts])
        for distance in range(1, model.window + 1):
            reached = 1 - (distance - 1) / model.window
            updates += 2 * reached * np.maximum(sizes - distance, 0).sum()
    return updates


def gensim_model(encoded, settings, threads):
    """An untrained model whose words are our ids, and the sentences of both languages."""
    names = [str(word) for word in range(encoded.bounds[-1])]
    sentences = [
        [names[word] for word in sentence.tolist()]
        for words, starts, _ in encoded.blocks
        for sentence in np.split(words, starts[1:-1])
    ]
    # Its threshold is a share of both languages' tokens, and ours of one language's.
    model = Word2Vec(
        sg=1,
        vector_size=settings.dim,
        window=settings.window,
        negative=settings.negatives,
        sample=settings.sample / 2,
        alpha=settings.rate,
        min_count=1,
        workers=threads,
    )
    counts = dict(zip(names, np.concatenate(encoded.counts).tolist(), strict=True))
    model.build_vocab_from_freq(counts)
    return model, sentences


def gensim_runs(encoded, settings, threads, folder):
    """Functions that each train one epoch and give updates per second."""
    model, sentences = gensim_model(encoded, settings, threads)
    file = folder / "tokens"
    file.write_text("".join(" ".join(sentence) + "\n" for sentence in sentences))
    updates, tokens = gensim_updates(model, encoded), sum(map(len, sentences))

    def run(**source):
        start = time.perf_counter()
        model.train(**source, total_words=tokens, epochs=1)
        return updates / (time.perf_counter() - start)

    return {
        "gensim, from memory": lambda: run(corpus_iterable=sentences),
        "gensim, corpus_file": lambda: run(corpus_file=str(file)),
    }


def compare_quality(encoded, settings, threads, data):
    """English word similarity of plain skip-gram, with negatives drawn per pair and per window."""
    settings, words = replace(settings, cross_weight=0.0, epochs=10), encoded.words[0]
    model, sentences = gensim_model(encoded, settings, threads)
    model.train(sentences[::2], total_examples=len(sentences) // 2, epochs=settings.epochs)
    rows = [model.wv.get_index(str(word)) for word in range(len(words))]
    matrices = {
        "gensim, per pair": (model.wv.vectors + model.syn1neg)[rows],
        "dtopics, per window": train(encoded, settings, threads, no_progress).matrix[: len(words)],
    }
    for name, matrix in matrices.items():
        space = {"en": WordVectors(words, matrix)}
        scores = {
            test: round(
                100 * word_similarity(space, data / "wordsim" / f"{test}.en.tsv", "en").spearman, 1
            )
            for test in ("ws353", "scws", "rw")
        }
        print(f"{name:20} {scores}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--pairs", type=int, default=100_000)
    parser.add_argument("--dim", type=int, default=128)
    parser.add_argument("--negatives", type=int, default=5)
    parser.add_argument("--threads", type=int, default=local_cores(None))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quality", action="store_true", help="compare quality, not speed")
    given = parser.parse_args()
    shared = {"dim": given.dim, "negatives": given.negatives, "epochs": 1}

    with tempfile.TemporaryDirectory() as scratch:
        folder, langs = Path(scratch), ["en", "fr"]
        for lang in langs:
            lines = read_lines(given.data / "parallel" / f"europarl.en-fr.{lang}.gz")
            (folder / lang).write_text("".join(islice(lines, given.pairs)), encoding="utf-8")
        text = ParallelText([str(folder / lang) for lang in langs], langs)
        encoded = encode(text, 5, scratch, given.threads, no_progress)
        link_words(encoded, "mono", given.threads, no_progress)

        if given.quality:
            compare_quality(
                encoded, replace(DEFAULTS["biskip"], **shared), given.threads, given.data
            )
            return

        def ours(method):
            settings = replace(DEFAULTS[method], **shared)
            trained = train(encoded, settings, given.threads, no_progress)
            return trained.updates / trained.seconds

        runs = gensim_runs(encoded, replace(DEFAULTS["biskip"], **shared), given.threads, folder)
        runs |= {"BiSkip": lambda: ours("biskip"), "BilBOWA": lambda: ours("bilbowa")}
        rounds = [{name: run() for name, run in runs.items()} for _ in range(given.repeats)]

    speeds = {name: statistics.median(found[name] for found in rounds) for name in runs}
    peer = max(speed for name, speed in speeds.items() if name.startswith("gensim"))
    print(f"{encoded.pairs:,} pairs, {given.threads} threads, {shared}")
    for name, speed in speeds.items():
        print(f"{name:20} {speed / 1e6:6.2f} M updates/s  {speed / peer:5.2f} × gensim")


if __name__ == "__main__":
    main()
