"""The word vectors on real data: their quality, their λ, their aligner and their speed."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from gensim.models import Word2Vec
from sklearn.metrics import roc_auc_score
from typer import Option

import dtopics
from dtopics.cluster import local_cores, no_progress
from dtopics.readers.files import read_lines
from dtopics.vectors.aligner import align, link_words
from dtopics.vectors.encoded import EncodedText, encode
from dtopics.vectors.files import WordVectors, is_vectors
from dtopics.vectors.methods import DEFAULTS, Method
from dtopics.vectors.parallel import ParallelText
from dtopics.vectors.trainer import train
from scripts.command import Data, Kept, run
from scripts.measuring import timed
from scripts.pairs import Pairs, europarl

LANGS = ["en", "fr"]
MIN_COUNT = 5
METHODS: dict[str, dict[str, Any]] = {
    "MonoAlign": {"align": "mono"},
    "UnsupAlign": {"align": "auto"},
    "BilBOWA": {"method": "bilbowa"},
}
First = Annotated[int | None, Option("--pairs", help="Use only the first pairs of Europarl.")]


def first_lines(data: Path, pairs: int | None, folder: Path) -> list[str]:
    """Europarl's two files, cut short."""
    folder.mkdir(parents=True, exist_ok=True)
    for lang, file in europarl(data).items():
        (folder / lang).write_text("".join(islice(read_lines(file), pairs)), "utf-8")
    return [str(folder / lang) for lang in LANGS]


def trained(data: Path, out: Path, pairs: int | None, paper: bool = False) -> dict[str, Path]:
    """Each method's folder of vectors, which is trained unless it is there."""
    en, fr = first_lines(data, pairs, out := out / str(pairs or "all"))
    folders = {name: out / (f"{name}-paper" if paper else name) for name in METHODS}
    for name, folder in folders.items():
        if not is_vectors(folder):
            dtopics.embed(en, fr, LANGS, folder, paper=paper, **METHODS[name])
    return folders


@contextmanager
def word_ids(data: Path, pairs: int | None) -> Iterator[EncodedText]:
    """Europarl as the trainer takes it, with its words linked by the diagonal."""
    with tempfile.TemporaryDirectory() as scratch:
        text = ParallelText(first_lines(data, pairs, Path(scratch)), LANGS)
        encoded = encode(text, MIN_COUNT, scratch, 1, no_progress)
        link_words(encoded, "mono", 1, no_progress)
        yield encoded


def scores(data: Data, out: Kept, pairs: First = None, paper: bool = False) -> None:
    """Translation, similarity and classification, with the defaults or the papers' settings."""
    table = {}
    for method, folder in trained(data, out, pairs, paper).items():
        spaces, column = dtopics.load_vectors(folder, LANGS), {}
        for part in ("test", "train"):
            dictionary = data / "dictionaries" / f"xling.en-fr.{part}.tsv"
            for way in dtopics.word_translation(spaces, dictionary, LANGS):
                name = f"XLING {part} {way.from_lang}→{way.to_lang}"
                column[f"{name}, P@1", f"{way.coverage:.0%}"] = way.different.at_1
                column[f"{name}, P@5", f"{way.coverage:.0%}"] = way.different.at_5
        for name in ("ws353", "mc", "rg", "scws", "rw"):
            found = dtopics.word_similarity(spaces, data / "wordsim" / f"{name}.en.tsv", "en")
            column[name.upper(), f"{found.coverage:.0%}"] = found.spearman
        labelled = data / "classification" / "sib200.jsonl.gz"
        for task in dtopics.classify_documents(spaces, labelled, LANGS):
            name = f"SIB-200 {task.train_lang}→{task.test_lang}, majority {task.majority:.1%}"
            column[name, f"{task.coverage:.0%}"] = task.accuracy
        table[method] = column
    print((100 * pd.DataFrame(table)).rename_axis(["measure", "coverage"]).round(1).to_string())


def lambdas(data: Data, out: Kept, pairs: First = None, draws: int = 3) -> None:
    """How well each kind of λ tells true pairs of biographies from shuffled ones."""
    folders, records = trained(data, out, pairs), []
    biographies = pd.DataFrame(Pairs.read(data / "wikipedia" / "bios-en-fr.jsonl.gz").rows)
    for within in (None, "label"):
        for seed in range(draws):
            mixed, true = shuffle_half(biographies, seed, within)
            corpus = dtopics.prepare(mixed, LANGS)
            found = {
                f"{means}, {name}": dtopics.pair_lambdas(corpus, folder, means=means).values
                for means in ("centred", "plain")
                for name, folder in folders.items()
            }
            found["auto"] = dtopics.TopicModel("lambda-bilda", seed=seed).fit(corpus).lambdas
            for name, values in found.items():
                row = {"AUC, same occupation" if within else "AUC": roc_auc_score(true, values)}
                if not within:
                    row["median, true"] = np.median(values[true])
                    row["median, shuffled"] = np.median(values[~true])
                records.append({"λ": name, **row})
    print(pd.DataFrame(records).groupby("λ", sort=False).mean().round(3).to_string())


def shuffle_half(
    pairs: pd.DataFrame, seed: int, within: str | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Give half the pairs another pair's French side; with `within`, one of the same label."""
    wrong = np.random.default_rng(seed).permutation(len(pairs))[: len(pairs) // 2]
    groups = pairs[within].to_numpy()[wrong] if within else np.zeros(len(wrong))
    source = np.arange(len(pairs))
    for group in np.unique(groups):
        source[wrong[groups == group]] = np.roll(wrong[groups == group], 1)
    return pairs.assign(fr=pairs["fr"].to_numpy()[source]), source == np.arange(len(pairs))


def aligner(data: Data) -> None:
    """The built-in aligner's word links, and the diagonal's, against those of bivec's sample."""
    *files, links = (f"{data}/parallel/bivec10k.en-de.{end}.gz" for end in ("en", "de", "align"))
    reference = set()
    for pair, line in enumerate(read_lines(links)):
        numbers = list(map(int, line.split()))  # German first
        reference |= {(pair, e, d) for d, e in zip(numbers[::2], numbers[1::2], strict=True)}
    with tempfile.TemporaryDirectory() as scratch:
        text = ParallelText(files, ["en", "de"], pretokenized=True)
        encoded = encode(text, MIN_COUNT, scratch, 1, no_progress)
        link_words(encoded, "mono", 1, no_progress)
        linked = {"diagonal": link_set(encoded)}
        align(encoded, 1, no_progress)
        linked["built-in aligner"] = link_set(encoded)
    for name, found in linked.items():
        right = len(found & reference)
        print(
            f"{name}: precision {right / len(found):.3f}, recall {right / len(reference):.3f}, "
            f"F1 {2 * right / (len(found) + len(reference)):.3f}"
        )


def link_set(encoded: EncodedText) -> set[tuple[int, ...]]:
    """(pair, position in the first language, position in the second) for every word's link."""
    found, first = set(), 0
    for _, starts, links in encoded.blocks:
        for sentence, own in enumerate(np.split(links, starts[1:-1])):
            for ends in enumerate(own.tolist()):
                if ends[1] >= 0:
                    found.add((first + sentence // 2, *(ends[::-1] if sentence % 2 else ends)))
        first += len(starts) // 2
    return found


def speed(data: Data, pairs: First = 100_000, threads: int | None = None, repeats: int = 3) -> None:
    """Millions of (word, context) updates a second, beside gensim's Word2Vec.

    All get the same tokens, vocabulary, dimension, window, negatives, subsampling and threads, and
    only their epochs are timed. Gensim runs both from memory and from a file, and the faster
    counts.
    """
    threads = local_cores(threads)
    settings = {
        name: replace(own, dim=128, negatives=5, epochs=1) for name, own in DEFAULTS.items()
    }
    with word_ids(data, pairs) as encoded, tempfile.TemporaryDirectory() as scratch:
        peer, sentences = gensim_model(encoded, settings["biskip"], threads)
        Path(file := f"{scratch}/tokens").write_text("".join(f"{' '.join(s)}\n" for s in sentences))
        updates, tokens = gensim_updates(peer, encoded), sum(map(len, sentences))

        def theirs(**source: Any) -> float:
            return updates / timed(peer.train, **source, total_words=tokens, epochs=1).seconds

        def ours(method: Method) -> float:
            done = train(encoded, method, threads, no_progress)
            return done.updates / done.seconds

        runs: dict[str, Callable[[], float]] = {
            "gensim, from memory": partial(theirs, corpus_iterable=sentences),
            "gensim, from a file": partial(theirs, corpus_file=file),
            **{name: partial(ours, method) for name, method in settings.items()},
        }
        rounds = [{name: each() / 1e6 for name, each in runs.items()} for _ in range(repeats)]
    medians = pd.DataFrame(rounds).median()
    table = {"M updates/s": medians, "× gensim": medians / medians.filter(like="gensim").max()}
    print(pd.DataFrame(table).round(2).to_string())


def negatives(data: Data, pairs: First = 100_000) -> None:
    """Word similarity of plain skip-gram, with negatives drawn for each pair or each window."""
    method = replace(DEFAULTS["biskip"], dim=128, negatives=5, cross_weight=0.0, epochs=10)
    with word_ids(data, pairs) as encoded:
        words, (peer, sentences) = encoded.words[0], gensim_model(encoded, method, 1)
        peer.train(sentences[::2], total_examples=len(sentences) // 2, epochs=method.epochs)
        rows = [peer.wv.get_index(str(word)) for word in range(len(words))]
        matrices = {
            "for each pair (gensim)": (peer.wv.vectors + peer.syn1neg)[rows],
            "for each window": train(encoded, method, 1, no_progress).matrix[: len(words)],
        }
    for name, matrix in matrices.items():
        space = {"en": WordVectors(words, matrix)}
        for test in ("ws353", "scws", "rw"):
            found = dtopics.word_similarity(space, data / "wordsim" / f"{test}.en.tsv", "en")
            print(f"{name}, {test.upper()}: {100 * found.spearman:.1f}")


def gensim_model(
    encoded: EncodedText, method: Method, threads: int
) -> tuple[Word2Vec, list[list[str]]]:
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
        vector_size=method.dim,
        window=method.window,
        negative=method.negatives,
        sample=method.sample / 2,
        alpha=method.rate,
        min_count=1,
        workers=threads,
    )
    counts = dict(zip(names, np.concatenate(encoded.counts).tolist(), strict=True))
    model.build_vocab_from_freq(counts)
    return model, sentences


def gensim_updates(model: Word2Vec, encoded: EncodedText) -> float:
    """The expected (word, context) pairs of one epoch, which gensim does not count itself."""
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


if __name__ == "__main__":
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    run(scores, lambdas, aligner, speed, negatives)
