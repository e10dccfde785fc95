"""Tables of real text in which the truth is known: nothing differs, or one subject does."""

import gzip
import json
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import dtopics

PASSAGE_LINES = 10
MUSIC = "musique|album|orchestre|chanteur|guitare|compositeur"


def collection(data: Path, name: str) -> pd.DataFrame:
    return table(data / f"collections/{name}.jsonl.gz")


def table(path: Path) -> pd.DataFrame:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return pd.DataFrame(map(json.loads, file))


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


def matched_comments(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """As many German as French comments of x-stance on each question."""
    rows = rows.query("language != 'it'").sample(frac=1, random_state=seed)
    sizes = pd.crosstab(rows["question_id"], rows["language"]).min(axis=1)
    places = rows.groupby(["question_id", "language"]).cumcount()
    return rows[places < rows["question_id"].map(sizes)].sort_index()


def thinned(rows: pd.DataFrame, chosen: pd.Series, share: float, seed: int) -> pd.DataFrame:
    """Without a share of the chosen rows."""
    return rows[~(chosen & (np.random.default_rng(seed).random(len(rows)) < share))]


def with_music(data: Path, seed: int) -> pd.DataFrame:
    """Translated passages, with sentences from musicians' biographies on every French side."""
    lives = table(data / "wikipedia/bios-en-fr.jsonl.gz")["fr"]
    sentences = lives.str.split(r"\. ").explode()
    music, random = sentences[sentences.str.contains(MUSIC)].to_numpy(), np.random.default_rng(seed)
    pairs = passages(data, "europarl.en-fr", 15_000)
    return pairs.assign(fr=[" ".join([text, *random.choice(music, 6)]) for text in pairs["fr"]])


def dealt(rows: pd.DataFrame, columns: list[str], seed: int, n_groups: int = 2) -> pd.DataFrame:
    """Each row's id and a random group, which the rows with the same `columns` share."""
    units = rows.groupby(columns, dropna=False).ngroup().to_numpy()
    groups = np.random.default_rng(seed).integers(n_groups, size=units.max() + 1)
    return pd.DataFrame({"id": rows["id"], "group": groups[units]})


def comments_sample(rows: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Of x-stance: 4,000 German comments, 2,500 French ones and all the Italian."""
    sizes = {"de": 4000, "fr": 2500, "it": 1446}
    some = [rows[rows["language"] == k].sample(n, random_state=seed) for k, n in sizes.items()]
    return pd.concat(some).sort_index()


class Models:
    """Models with the default settings, kept in a folder so that each is trained once."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(
        self,
        name: str,
        rows: Callable[[], pd.DataFrame],
        langs: str,
        n_topics: int,
        seed: int,
        **fit: Any,
    ) -> dtopics.TopicModel:
        if not (out := self.folder / f"{name}-{seed}").exists():
            table = rows()
            how: Any = {"embedding_column": "vector"} if "vector" in table else {}
            corpus = dtopics.prepare(table, langs.split(), f"{out}.corpus", overwrite=True, **how)
            dtopics.TopicModel(n_topics=n_topics, seed=seed).fit(corpus, out=out, **fit)
        return dtopics.load(out)

    def vectors(self, name: str, texts: pd.Series) -> pd.Series:
        """By the default encoder, which runs once for each name."""
        if not (file := self.folder / f"{name}.npy").exists():
            rows = pd.DataFrame({"en": texts.to_numpy()})  # the language plays no part
            corpus = dtopics.prepare(rows, ["en"], encoder="auto", max_encoded=len(rows))
            self.folder.mkdir(parents=True, exist_ok=True)
            np.save(file, np.nan_to_num(corpus.vectors("en")))
        return pd.Series(list(np.load(file).astype(np.float32)), texts.index)

    def encoded(self, data: Path, name: str) -> pd.DataFrame:
        """A collection, with the column `vector`."""
        rows = collection(data, name)
        return rows.assign(vector=self.vectors(name, rows["text"]))
