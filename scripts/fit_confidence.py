"""Fit the constants of dtopics/search/confidence.py, and print them.

    python scripts/fit_confidence.py en-es.jsonl.gz --out FOLDER

Held-out documents, whole, shortened and respelled, are drawn into collections of many sizes in
which any share has a counterpart.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pairs import Pairs
from sklearn.linear_model import LogisticRegression

from dtopics.kernels.best import Best, offer_tile
from dtopics.model.collection import Block
from dtopics.model.inference import Inference
from dtopics.search.confidence import NEIGHBOURS, corrected, predictors
from dtopics.search.neighbours import Nearest
from dtopics.search.scoring import WEIGHTS, Vectoriser, similarities
from dtopics.topic_model import as_fitted

HELD_OUT = 2500
#: Documents a side, and how many such jobs.
JOBS = {1: 1000, 3: 400, 10: 100, 30: 100, 100: 50, 300: 30, 1000: 10}
TOP = 2


def tables(pairs: Pairs, folder: Path) -> dict[str, np.ndarray]:
    """The scores between all held-out documents, for each ranking."""
    model, blocks, found = as_fitted(pairs.model(folder, HELD_OUT)), {}, {}
    for lang in pairs.langs:
        texts = pa.array([row[lang] for row in pairs.rows[:HELD_OUT]])
        inferred, bags = Inference(model).with_bags(texts, lang)
        blocks[lang] = Block(inferred.theta[0], inferred.known[0] == 0, bags)
    for by in WEIGHTS:
        vectoriser = Vectoriser.for_match(model, by, tuple(pairs.langs))
        first, second = (vectoriser.pruned(blocks[lang], lang) for lang in blocks)
        found[by] = similarities(first.factored(), second)
    return found


def examples(table: np.ndarray, by: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Predictors as (documents, matches, predictors), and which of the matches are true."""
    random = np.random.default_rng(0)
    for size, jobs in JOBS.items():
        for job in range(jobs):
            drawn = random.permutation(HELD_OUT)
            rows = drawn[:size]
            columns = np.where(random.random(size) < job / (jobs - 1), rows, drawn[size : 2 * size])
            if size < 1000 and random.random() < 0.3:  # a few documents against many
                columns = np.append(columns, drawn[2 * size : 2 * size + random.integers(2000)])
            near = Nearest(Best.none(size, NEIGHBOURS), Best.none(len(columns), NEIGHBOURS))
            offer_tile(table[np.ix_(rows, columns)], 0, 0, *near)
            matches = corrected(near, by)
            ids = matches.forward.ids[:, :TOP]
            yield predictors(matches, TOP, by), (columns[ids] == rows[:, None]) & (ids >= 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    whole = Pairs.read(options.pairs)
    found = [tables(each, options.out) for each in (whole, whole.shortened(), whole.respelled())]
    for by in WEIGHTS:
        drawn = (example for each in found for example in examples(each[by], by))
        known, true = map(np.concatenate, zip(*drawn, strict=True))
        fit = LogisticRegression(C=100, fit_intercept=False, max_iter=1000)
        fit.fit(known.reshape(true.size, -1), true.ravel())
        weights = tuple(fit.coef_[0].round(2).tolist())
        print(f'    "{by}": {weights},')


if __name__ == "__main__":
    main()
