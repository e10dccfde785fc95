"""The share of each model's topics whose second side best translates their own first side.

    python -m scripts.quality.translated_topics en-es.jsonl.gz muse.en-es.train.tsv --out FOLDER

The dictionary has a word and a translation a line, with a tab between. Training never sees it.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import dtopics
from dtopics.settings import MODELS
from dtopics.topic_model import as_fitted
from scripts.pairs import Pairs

HELD_OUT, TOPICS, SWEEPS, LAMBDA = 1000, 25, 100, 0.7


def aligned_share(model: dtopics.TopicModel, dictionary: pd.DataFrame) -> float:
    sides = []
    for lang in model.langs:
        vocabulary = as_fitted(model).vocabulary(lang)
        terms = vocabulary.recognise(list(dictionary[lang]), as_fitted(model).text)
        sides.append(vocabulary.ids(terms))
    entries = np.unique(np.compress(np.min(sides, axis=0) >= 0, sides, axis=1), axis=1)
    first, second = (
        np.sqrt(model.topic_word(lang)[:, words])
        for lang, words in zip(model.langs, entries, strict=True)
    )
    alike = first @ second.T / np.linalg.norm(second, axis=1)
    return np.mean(alike.argmax(axis=1) == np.arange(TOPICS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("dictionary", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    pairs = Pairs.read(options.pairs)
    corpus = pairs.corpus(options.out, HELD_OUT)
    dictionary = pd.read_table(options.dictionary, names=pairs.langs, na_filter=False, dtype=str)
    for name in MODELS:
        lambdas = LAMBDA if name.startswith("lambda") else None
        model = dtopics.TopicModel(name, TOPICS).fit(corpus, SWEEPS, lambdas=lambdas)
        print(f"{name}: {aligned_share(model, dictionary):.2f}", flush=True)


if __name__ == "__main__":
    main()
