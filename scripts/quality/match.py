"""How well search, match and the lexicon do on held-out pairs, and what match costs."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any, get_args
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.linear_model import LogisticRegression

from dtopics import DtopicsWarning, TopicModel
from dtopics.kernels.best import Best, offer_tile
from dtopics.model.collection import Block
from dtopics.model.inference import Inference
from dtopics.readers.files import read_lines
from dtopics.search import neighbours
from dtopics.search.confidence import NEIGHBOURS, corrected, predictors
from dtopics.search.scoring import Vectoriser, similarities
from dtopics.settings import Evidence
from dtopics.topic_model import as_fitted
from scripts.command import Data, Kept, run
from scripts.measuring import timed
from scripts.pairs import Pairs, PairsFile, europarl

CANDIDATES, TOP = 500, 10
#: The lexicon is scored on words that occur at least this often.
LEAST_USES = 20
ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SENTENCES_A_PAIR = 4
#: What `confidence` is fitted on: the held-out pairs, and how many jobs have each size a side.
CALIBRATION_PAIRS = 2500
JOBS = {1: 1000, 3: 400, 10: 100, 30: 100, 100: 50, 300: 30, 1000: 10}


def mrr(lists: Iterable[tuple[str, list[str]]]) -> float:
    """Of (wanted id, ids found). What is not among them counts as 0."""
    return 100 * fmean(1 / (ids.index(own) + 1) if own in ids else 0 for own, ids in lists)


def mrr_of_match(found: pd.DataFrame) -> float:
    return mrr(found.groupby("id")["match_id"].agg(list).items())


def ranking(data: Data, out: Kept, corpora: str = "en-es,en-pt,en-de") -> None:
    """Score the defaults on Wikipedia pairs: whole, respelled and shortened."""
    table = {}
    for name in corpora.split(","):
        whole = Pairs.read(data / "wikipedia" / f"{name}.jsonl.gz")
        dictionaries = sorted(data.glob(f"dictionaries/muse.{name}.*.tsv"))
        for pairs in (whole, whole.respelled(), whole.shortened()):
            model, held = pairs.model(out, pairs.usual_held_out), pairs.rows[: pairs.usual_held_out]
            table[pairs.name] = score_ranks(model, held[:CANDIDATES], out)
            table[pairs.name] |= score_confidence(model, held)
            if pairs is whole and dictionaries:
                table[pairs.name] |= score_lexicon(model, dictionaries)
    print(pd.DataFrame(table).T.round(1).to_string())


def score_ranks(model: TopicModel, rows: list[dict], folder: Path) -> dict[str, float]:
    lang, found = model.langs[0], {}
    first, second = files = [folder / f"{each}.parquet" for each in model.langs]
    for each, file in zip(model.langs, files, strict=True):
        model.infer(rows, each, file, overwrite=True)
    for by in ("topics", "all"):
        found[f"match by {by}"] = mrr_of_match(model.match(first, second, top=100, by=by))
    # An id is the English title, and is not searched.
    for name, field in (("document", lang), ("title", "id")):
        found[f"search by {name}"] = mrr(
            (row["id"], list(model.search(row[field], lang, collection=second)["id"]))
            for row in rows
        )
    return found


def score_confidence(model: TopicModel, rows: Any) -> dict[str, float]:
    """Of the matches that are 90% sure, when half of each side has no counterpart."""
    third = len(rows) // 3
    found = model.match(rows[: 2 * third], rows[third : 3 * third], langs=model.langs)
    true, chances = found["id"] == found["match_id"], found["confidence"].fillna(0)
    gaps = (true - chances).groupby(chances.round(1)).sum().abs().sum() / len(found)
    sure = true[chances >= 0.9]
    return {"precision": 100 * sure.mean(), "recall": 100 * sure.sum() / third, "error": 100 * gaps}


def score_lexicon(model: TopicModel, files: list[Path]) -> dict[str, float]:
    """P@1, where the spelling must be the dictionary's, and where its stem must."""
    entries = pd.concat(pd.read_table(f, header=None, na_filter=False, dtype=str) for f in files)
    wanted, fitted = entries.groupby(0)[1].agg(list).to_dict(), as_fitted(model)
    ours, theirs = map(fitted.vocabulary, model.langs)
    best = model.lexicon(ours.lang, theirs.lang, 1).set_index("word")["translation"].to_dict()
    words = [w for w in ours.spellings[: (ours.counts >= LEAST_USES).sum()] if w in wanted]
    terms = (theirs.recognise([best.get(word, ""), *wanted[word]], fitted.text) for word in words)
    return {
        "P@1": 100 * fmean(best.get(word) in wanted[word] for word in words),
        "P@1 by stem": 100 * fmean(given in right for given, *right in terms),
    }


def encoder(pairs: PairsFile, out: Kept) -> None:
    """CPU time from texts to matches, beside a neural encoder.

    It needs `pip install sentence-transformers`, and downloads the encoder.
    """
    from sentence_transformers import SentenceTransformer

    model, held = pairs.model(out, pairs.usual_held_out), pairs.rows[: pairs.usual_held_out]
    peer = SentenceTransformer(ENCODER)

    def ours(rows: Any) -> float:
        return mrr_of_match(model.match(rows, rows, langs=pairs.langs, top=TOP))

    def theirs(rows: Any) -> float:
        first, second = (peer.encode([row[lang] for row in rows]) for lang in pairs.langs)
        scores = np.asarray(peer.similarity(first, second))
        ranks = (scores >= scores.diagonal()[:, None]).sum(axis=1)
        return 100 * np.mean((ranks <= TOP) / ranks)

    costs = []
    for name, tool in (("dtopics", ours), ("encoder", theirs)):
        tool(held[:20])  # loads what it needs
        score, _, cost = timed(tool, held)
        costs.append(cost)
        print(f"{name}: {cost:.1f} CPU seconds for {2 * len(held):,} texts, MRR {score:.1f}")
    print(f"The encoder takes {costs[1] / costs[0]:.1f} times as long.")


def growth(data: Data, out: Kept, size: int = 20_000) -> None:
    """Time to match `size` Europarl sentences a side, and ten times as many.

    The model is trained on the rest. Scoring every cell, to compare with, takes most of the time.
    """
    sides = {lang: list(map(str.strip, read_lines(file))) for lang, file in europarl(data).items()}
    table = pd.DataFrame(sides).drop_duplicates("en")
    table = table.sample(frac=1, random_state=0, ignore_index=True)
    rest = table[10 * size :]
    rows = rest.groupby(rest.index // SENTENCES_A_PAIR).agg(" ".join).to_dict("records")
    model = Pairs(f"europarl-{size}", list(sides), rows).model(out, 0)
    for count in (100, size, 10 * size):  # the first run loads the kernels
        first, second = files = [out / f"{lang}.parquet" for lang in sides]
        for lang, file in zip(sides, files, strict=True):
            model.infer(table[:count], lang, file, overwrite=True)
        for name, cells in (("by the index", 0), ("every cell scored", count**2)):
            with mock.patch.object(neighbours, "WHOLE_CELLS", cells):
                found, seconds, _ = timed(model.match, first, second, top=TOP)
            if count >= size:
                print(f"{count:,} a side, {name}: {seconds:.1f} s, MRR {mrr_of_match(found):.1f}")


def confidence(pairs: PairsFile, out: Kept) -> None:
    """Fit the constants of dtopics/search/confidence.py, and print them.

    Held-out documents, whole, shortened and respelled, are drawn into collections of many sizes in
    which any share has a counterpart.
    """
    tables = [all_scores(each, out) for each in (pairs, pairs.shortened(), pairs.respelled())]
    for by in get_args(Evidence):
        drawn = (example for each in tables for example in draw_jobs(each[by], by))
        known, true = map(np.concatenate, zip(*drawn, strict=True))
        fit = LogisticRegression(C=100, fit_intercept=False, max_iter=1000)
        fit.fit(known.reshape(true.size, -1), true.ravel())
        print(f'    "{by}": {tuple(fit.coef_[0].round(2).tolist())},')


def all_scores(pairs: Pairs, folder: Path) -> dict[str, np.ndarray]:
    """The similarities between all held-out documents, for each kind of evidence."""
    model, blocks, found = as_fitted(pairs.model(folder, CALIBRATION_PAIRS)), {}, {}
    for lang in pairs.langs:
        texts = pa.array([row[lang] for row in pairs.rows[:CALIBRATION_PAIRS]])
        inferred, bags = Inference(model).with_bags(texts, lang)
        blocks[lang] = Block(inferred.theta[0], inferred.known[0] == 0, bags)
    for by in get_args(Evidence):
        vectoriser = Vectoriser.for_match(model, by, (pairs.langs[0], pairs.langs[1]))
        first, second = (vectoriser.pruned(blocks[lang], lang) for lang in blocks)
        found[by] = similarities(first.factored(), second)
    return found


def draw_jobs(table: np.ndarray, by: Evidence) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Predictors of each document's two best matches, and which of those matches are true."""
    random = np.random.default_rng(0)
    for size, jobs in JOBS.items():
        for job in range(jobs):
            drawn = random.permutation(CALIBRATION_PAIRS)
            rows = drawn[:size]
            columns = np.where(random.random(size) < job / (jobs - 1), rows, drawn[size : 2 * size])
            if size < 1000 and random.random() < 0.3:  # a few documents against many
                columns = np.append(columns, drawn[2 * size : 2 * size + random.integers(2000)])
            near = neighbours.Nearest(*(Best.none(len(own), NEIGHBOURS) for own in (rows, columns)))
            offer_tile(table[np.ix_(rows, columns)], 0, 0, *near)
            matches = corrected(near, by)
            ids = matches.forward.ids[:, :2]
            yield predictors(matches, 2, by), (columns[ids] == rows[:, None]) & (ids >= 0)


if __name__ == "__main__":
    warnings.simplefilter("ignore", DtopicsWarning)
    run(ranking, encoder, growth, confidence)
