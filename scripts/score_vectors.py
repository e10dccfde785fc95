"""Score the word vectors, the aligner and λ on real data.

    python scripts/score_vectors.py DATA --work vectors-work             # everything
    python scripts/score_vectors.py DATA --work vectors-work --only aligner
    python scripts/score_vectors.py DATA --work vectors-work --paper     # the papers' settings

Vectors are trained on Europarl en-fr into the work folder, and used again if they are there.
"""

import argparse
import tempfile
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import dtopics
from dtopics.cli.output import print_table
from dtopics.cluster import connect, no_progress
from dtopics.evaluation.classification import classify_documents
from dtopics.evaluation.vectors.similarity import word_similarity
from dtopics.evaluation.vectors.translation import word_translation
from dtopics.readers.files import read_lines
from dtopics.vectors.aligner import align, link_words
from dtopics.vectors.cosines import pair_lambdas
from dtopics.vectors.embed import embed_many
from dtopics.vectors.encoded import encode
from dtopics.vectors.files import is_vectors, load_vectors
from dtopics.vectors.job import EmbedJob
from dtopics.vectors.parallel import ParallelText

LANGS = ["en", "fr"]
METHODS = {
    "biskip-auto": {"align": "auto"},
    "biskip-mono": {"align": "mono"},
    "bilbowa": {"method": "bilbowa"},
}


def trained(data, work, paper, methods, pairs):
    texts = [data / "parallel" / f"europarl.en-fr.{lang}.gz" for lang in LANGS]
    if pairs:
        work = work / f"first-{pairs}"
        work.mkdir(parents=True, exist_ok=True)
        for lang, text in zip(LANGS, texts, strict=True):
            (work / lang).write_text("".join(islice(read_lines(text), pairs)), encoding="utf-8")
        texts = [work / lang for lang in LANGS]
    folders = {name: work / (f"{name}-paper" if paper else name) for name in methods}
    missing = {name: out for name, out in folders.items() if not is_vectors(out)}
    embed_many(
        [EmbedJob(*texts, LANGS, out, paper=paper, **METHODS[n]) for n, out in missing.items()]
    )
    return folders


def score_vectors(data, folders):
    columns = []
    for folder in folders.values():
        spaces, rows = load_vectors(folder, LANGS), {}
        for part in ("test", "train"):
            dictionary = data / "dictionaries" / f"xling.en-fr.{part}.tsv"
            for r in word_translation(spaces, dictionary, LANGS):
                name = (
                    f"XLING {part} {r.from_lang}→{r.to_lang} P@1 / P@5, {r.different.words} words"
                )
                rows[name, r.coverage] = (
                    f"{100 * r.different.at_1:.1f} / {100 * r.different.at_5:.1f}"
                )
        for name in ("ws353", "mc", "rg", "scws", "rw"):
            r = word_similarity(spaces, data / "wordsim" / f"{name}.en.tsv", "en")
            rows[name.upper(), r.coverage] = f"{100 * r.spearman:.1f}"
        for r in classify_documents(spaces, data / "classification" / "sib200.jsonl.gz", LANGS):
            name = f"SIB-200 {r.train_lang}→{r.test_lang}, majority {100 * r.majority:.1f}"
            rows[name, r.coverage] = f"{100 * r.accuracy:.1f}"
        columns.append(rows)
    print_table(
        ["measure", "coverage", *folders],
        [(key[0], f"{key[1]:.0%}", *(column[key] for column in columns)) for key in columns[0]],
    )


def link_set(blocks):
    """(pair, position in the first language, position in the second) for every word's link."""
    found, first = set(), 0
    for _, starts, links in blocks:
        for sentence, own in enumerate(np.split(links, starts[1:-1])):
            for ends in enumerate(own.tolist()):
                if ends[1] >= 0:
                    found.add((first + sentence // 2, *(ends[::-1] if sentence % 2 else ends)))
        first += len(starts) // 2
    return found


def score_aligner(data):
    en, de, links = (
        str(data / "parallel" / f"bivec10k.en-de.{n}.gz") for n in ("en", "de", "align")
    )
    reference = set()
    for pair, line in enumerate(read_lines(links)):
        numbers = list(map(int, line.split()))  # German first
        reference |= {(pair, e, d) for d, e in zip(numbers[::2], numbers[1::2], strict=True)}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        text = ParallelText([en, de], ["en", "de"], pretokenized=True)
        encoded = encode(text, 5, scratch, 1, no_progress)
        for name, link in [
            ("diagonal", lambda: link_words(encoded, "mono", 1, no_progress)),
            ("built-in aligner", lambda: align(encoded, 1, no_progress)),
        ]:
            link()
            found = link_set(encoded.blocks)
            sizes = len(found), len(reference), (len(found) + len(reference)) / 2
            rows.append([name, *(f"{len(found & reference) / size:.3f}" for size in sizes)])
    print_table(["links against bivec10k's", "precision", "recall", "F1"], rows)


def shuffle_half(pairs, seed, within=None):
    """Give half the pairs another pair's French side; with `within`, one of the same label."""
    wrong = np.random.default_rng(seed).permutation(len(pairs))[: len(pairs) // 2]
    groups = pairs[within].to_numpy()[wrong] if within else np.zeros(len(wrong))
    source = np.arange(len(pairs))
    for group in np.unique(groups):
        source[wrong[groups == group]] = np.roll(wrong[groups == group], 1)
    return pairs.assign(fr=pairs["fr"].to_numpy()[source]), source == np.arange(len(pairs))


def score_lambdas(data, folders, draws):
    pairs = pd.read_json(data / "wikipedia" / "bios-en-fr.jsonl.gz", lines=True)
    records = []
    with tempfile.TemporaryDirectory() as scratch, connect() as client:
        for within in (None, "label"):
            for seed in range(draws):
                mixed, true = shuffle_half(pairs, seed, within)
                corpus = dtopics.prepare(mixed, LANGS, scratch, overwrite=True, client=client)
                found = {
                    f"{means}, {name}": pair_lambdas(
                        corpus, folder, means=means, client=client
                    ).values
                    for name, folder in folders.items()
                    for means in ("plain", "centred")
                }
                model = dtopics.TopicModel("lambda-bilda", seed=seed)
                found["auto"] = model.fit(corpus, lambdas="auto", client=client).lambdas
                for name, values in found.items():
                    scores = {
                        "AUC, same occupation" if within else "AUC": roc_auc_score(true, values)
                    }
                    if not within:
                        scores["median, true"] = np.median(values[true])
                        scores["median, shuffled"] = np.median(values[~true])
                    records.append({"λ": name, **scores})
    table = pd.DataFrame(records).groupby("λ", sort=False).mean()
    print_table(["λ", *table.columns], [(n, *(f"{v:.3f}" for v in r)) for n, r in table.iterrows()])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("vectors-work"))
    parser.add_argument("--only", choices=["vectors", "aligner", "lambdas"])
    parser.add_argument("--methods", nargs="+", choices=list(METHODS), default=list(METHODS))
    parser.add_argument("--pairs", type=int, help="train on only the first pairs")
    parser.add_argument("--paper", action="store_true")
    parser.add_argument("--draws", type=int, default=3, help="shufflings to average λ's AUC over")
    given = parser.parse_args()
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    if given.only in (None, "aligner"):
        score_aligner(given.data)
    if given.only != "aligner":
        folders = trained(given.data, given.work, given.paper, given.methods, given.pairs)
        if given.only in (None, "vectors"):
            score_vectors(given.data, folders)
        if given.only in (None, "lambdas"):
            score_lambdas(given.data, folders, given.draws)


if __name__ == "__main__":
    main()
