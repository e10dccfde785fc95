"""Tables of real text in which the truth is known: nothing differs, or one subject does."""

import gzip
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

PASSAGE_LINES = 10
MUSIC = "musique|album|orchestre|chanteur|guitare|compositeur"


def collection(data: Path, name: str) -> pd.DataFrame:
    return pd.read_json(data / f"collections/{name}.jsonl.gz", lines=True, convert_dates=False)


def passages(data: Path, name: str, lines: int) -> pd.DataFrame:
    """Translated passages, with a column per language, from a name such as europarl.en-fr."""
    columns = {}
    for lang in name.partition(".")[2].split("-"):
        with gzip.open(data / f"parallel/{name}.{lang}.gz", "rt", encoding="utf-8") as file:
            rows = [line.strip() for line in islice(file, lines)]
        columns[lang] = [
            " ".join(rows[i : i + PASSAGE_LINES]) for i in range(0, lines, PASSAGE_LINES)
        ]
    return pd.DataFrame(columns)


def by_coin(pairs: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One language of each pair, so that the languages differ by chance alone."""
    sides = np.random.default_rng(seed).integers(2, size=len(pairs))
    texts = pairs.to_numpy()[np.arange(len(pairs)), sides]
    return pd.DataFrame({"language": pairs.columns[sides], "text": texts})


def matched_comments(data: Path, seed: int) -> pd.DataFrame:
    """As many German as French comments of x-stance on each question."""
    rows = collection(data, "xstance").query("language != 'it'").sample(frac=1, random_state=seed)
    sizes = pd.crosstab(rows["question_id"], rows["language"]).min(axis=1)
    places = rows.groupby(["question_id", "language"]).cumcount()
    return rows[places < rows["question_id"].map(sizes)].sort_index()


def thinned(rows: pd.DataFrame, chosen: pd.Series, share: float, seed: int) -> pd.DataFrame:
    """Without a share of the chosen rows."""
    return rows[~(chosen & (np.random.default_rng(seed).random(len(rows)) < share))]
