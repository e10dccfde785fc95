"""How often a document's largest keyword topic is its label, beside counting and keyATM.

    python -m scripts.quality.keywords DATA --out models [--seeds 3] [--only counting,keyatm]

θ is inferred afresh from each document's words. The peers get the same terms, and only the
documents in the keywords' language. keyATM is topica's, which must be installed. The English
keywords are model-written.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import dtopics
from dtopics.keywords.patterns import Keywords
from scripts import truths
from scripts.command import Data, Kept, run
from scripts.measuring import timed
from scripts.quality.labelled import Method, ours

FREE, KEYATM_SWEEPS = 5, 1500
NEWS = {
    "business": "company market shares profit economy",
    "entertainment": "film music actor album award",
    "politics": "election minister party government parliament",
    "sport": "match team coach champion cup",
    "tech": "software computer internet mobile technology",
}
WORLD_NEWS = {
    "business": "company market prices bank economy",
    "entertainment": "film music actor album singer",
    "health": "hospital disease doctor patients vaccine",
    "politics": NEWS["politics"],
    "sports": NEWS["sport"],
    "technology": "software computer internet app technology",
}


def as_terms(rows: pd.DataFrame, lists: dict[str, str]) -> tuple[list[list[str]], dict[str, Any]]:
    """The documents and the keywords, as dtopics analyses them."""
    lang = rows["language"].iloc[0]
    corpus = dtopics.prepare(rows, [lang])
    terms, (words, starts, _) = np.array(corpus.vocabulary(lang).terms), corpus.documents(lang)
    keywords = Keywords.of({lang: lists}, corpus, len(lists))
    assert keywords
    found: dict[str, Any] = {name: [] for name in lists}
    for each in (each for each in keywords.patterns if each.words):
        found[keywords.names[each.topic]] += terms[each.words[0]].tolist()
    return [terms[words[a:b]].tolist() for a, b in pairwise(starts)], found


def counting(rows: pd.DataFrame, lists: dict[str, str]) -> Method:
    """Ties, and documents with no keyword, are settled by chance."""
    documents, keywords = as_terms(rows, lists)
    counts = np.array(
        [[sum(map(each.count, own)) for own in keywords.values()] for each in documents]
    )
    return lambda seed: (counts + np.random.default_rng(seed).random(counts.shape) / 2, 0)


def keyatm(rows: pd.DataFrame, lists: dict[str, str], free: int = 0) -> Method:
    import topica

    documents, keywords = as_terms(rows, lists)
    filled = np.flatnonzero(list(map(len, documents)))

    def one(seed: int) -> tuple[np.ndarray, float]:
        model = topica.KeyATM(keywords, num_topics=len(lists) + free, seed=seed)
        seconds = timed(model.fit, [documents[i] for i in filled], iters=KEYATM_SWEEPS).seconds
        theta = np.zeros((len(documents), len(lists) + free))
        theta[filled] = model.doc_topic
        return theta, seconds

    return one


def corpora(data: Path, models: truths.Models) -> Iterator[tuple[str, pd.DataFrame, str, Any]]:
    german = pd.read_csv(data / "keywords/xstance.de.csv").set_index("topic")["keywords"]
    yield "x-stance", models.encoded(data, "xstance"), "de", german.to_dict()
    yield "BBC", models.encoded(data, "bbc-news").assign(language="en"), "en", NEWS
    yield "MasakhaNEWS", models.encoded(data, "masakhanews.en-fr"), "en", WORLD_NEWS


def main(data: Data, out: Kept, seeds: int = 3, only: str = "", corpus: str = "") -> None:
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    print("| Corpus | Method | Accuracy, by language | Seconds to fit |\n|---|---|---:|---:|")
    for name, rows, lang, lists in corpora(data, truths.Models(out)):
        plain, size, fit = rows.drop(columns="vector"), len(lists), {"keywords": {lang: lists}}
        own = plain[plain["language"] == lang]
        methods = {
            "counting": (own, partial(counting, own, lists)),
            "keyatm": (own, partial(keyatm, own, lists)),
            "no keywords": (rows, partial(ours, plain, size)),
            "dtopics": (rows, partial(ours, plain, size, fit)),
            "free topics": (rows, partial(ours, plain, size + FREE, fit)),
            "encoder": (rows, partial(ours, rows, size, fit)),
            "encoder and free topics": (rows, partial(ours, rows, size + FREE, fit)),
        }
        for method, (used, make) in methods.items():
            if (only and method not in only.split(",")) or corpus not in name:
                continue
            thetas, seconds = zip(*map(make(), range(seeds)), strict=True)
            guesses = np.array(list(lists))[np.array(thetas)[:, :, :size].argmax(axis=2)]
            right = pd.Series((guesses == used["label"].to_numpy()).mean(axis=0), used.index)
            means = right.groupby(used["language"]).mean()
            scores = ", ".join(f"{k} {100 * each:.1f}" for k, each in means.items())
            print(f"| {name} | {method} | {scores} | {min(seconds):.1f} |", flush=True)


if __name__ == "__main__":
    run(main)
