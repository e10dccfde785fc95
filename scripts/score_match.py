"""How well search, match and the lexicon do on held-out Wikipedia pairs, with the defaults.

    python scripts/score_match.py DATA --out FOLDER [--corpora en-es,en-pt]

DATA holds wikipedia/en-es.jsonl.gz and the like, and dictionaries/muse.en-es.{train,test}.tsv.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from pairs import Pairs

import dtopics
from dtopics.topic_model import as_fitted

CANDIDATES = 500
LEAST_USES = 20


def mrr(lists: list[tuple[str, list[str]]]) -> float:
    """Of (wanted id, ids found). What is not among them counts as 0."""
    return 100 * np.mean([1 / (ids.index(own) + 1) if own in ids else 0 for own, ids in lists])


def ranking(model: dtopics.TopicModel, rows: list[dict], folder: Path) -> dict[str, float]:
    a, rows = model.langs[0], rows[:CANDIDATES]
    files = [folder / f"{lang}.parquet" for lang in model.langs]
    for lang, file in zip(model.langs, files, strict=True):
        model.infer(rows, lang, file, overwrite=True)
    found = {}
    for by in ("topics", "all"):
        lists = model.match(*files, top=100, by=by).groupby("id")["match_id"].agg(list)
        found[f"match by {by}"] = mrr(list(lists.items()))
    # An id is the English title, and is not searched.
    for name, field in (("document", a), ("title", "id")):
        hits = (model.search(row[field], a, collection=files[1])["id"] for row in rows)
        found[f"search by {name}"] = mrr(
            [(r["id"], list(h)) for r, h in zip(rows, hits, strict=True)]
        )
    return found


def trust(model: dtopics.TopicModel, rows: list[dict]) -> dict[str, float]:
    """Half of each side has no counterpart."""
    third = len(rows) // 3
    found = model.match(rows[: 2 * third], rows[third : 3 * third], langs=model.langs)
    true, chances = found["id"] == found["match_id"], found["confidence"].fillna(0)
    gaps = (true - chances).groupby(chances.round(1)).sum().abs().sum() / len(found)
    sure = true[chances >= 0.9]
    return {"precision": 100 * sure.mean(), "recall": 100 * sure.sum() / third, "error": 100 * gaps}


def lexicon(model: dtopics.TopicModel, files: list[Path]) -> dict[str, float]:
    """P@1, where the spelling must be the dictionary's, and where its stem must."""
    wanted = defaultdict(list)
    for line in (line for file in files for line in file.read_text("utf-8").splitlines()):
        word, translation = line.split("\t")
        wanted[word].append(translation)
    text, (ours, theirs) = as_fitted(model).text, map(as_fitted(model).vocabulary, model.langs)
    best = model.lexicon(*model.langs, top=1).set_index("word")["translation"].to_dict()
    words = [w for w in ours.spellings[: (ours.counts >= LEAST_USES).sum()] if w in wanted]
    terms = (theirs.recognise([best.get(word, ""), *wanted[word]], text) for word in words)
    return {
        "P@1": 100 * np.mean([best.get(word) in wanted[word] for word in words]),
        "P@1 by stem": 100 * np.mean([given in right for given, *right in terms]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--corpora", default="en-es,en-pt,en-de")
    options = parser.parse_args()
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    table = {}
    for name in options.corpora.split(","):
        whole = Pairs.read(options.data / "wikipedia" / f"{name}.jsonl.gz")
        size = 1000 if len(whole.rows) > 3000 else CANDIDATES
        dictionaries = sorted(options.data.glob(f"dictionaries/muse.{name}.*.tsv"))
        for pairs in (whole, whole.respelled(), whole.shortened()):
            model, held = pairs.model(options.out, size), pairs.rows[:size]
            table[pairs.name] = ranking(model, held, options.out) | trust(model, held)
            if pairs is whole and dictionaries:
                table[pairs.name] |= lexicon(model, dictionaries)
    print(pd.DataFrame(table).T.round(1).to_string())


if __name__ == "__main__":
    main()
