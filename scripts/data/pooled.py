"""Write the largest real corpus that the data folder can give, as en-xx.jsonl.gz.

It has all the Wikipedia pairs, and Europarl and the news in passages of 20 sentences. The second
side pools five languages, so it is written as terms, which each language's own rules have made.
"""

import gzip
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from dtopics.corpus.encoding import tokenise
from dtopics.text.analyzer import TextSettings, to_terms
from scripts.command import run
from scripts.pairs import Pairs

PASSAGE = 20


def sources(data: Path) -> Iterator[Pairs]:
    yield from map(Pairs.read, sorted(data.glob("wikipedia/*.jsonl.gz")))
    for english in sorted(data.glob("parallel/[em]*.en.gz")):
        langs = english.name.split(".")[1].split("-")
        sides = []
        for lang in langs:
            with gzip.open(
                str(english).replace(".en.gz", f".{lang}.gz"), "rt", newline="\n"
            ) as file:
                lines = file.readlines()
            sides.append(["".join(lines[i : i + PASSAGE]) for i in range(0, len(lines), PASSAGE)])
        rows = [dict(zip(langs, pair, strict=True)) for pair in zip(*sides, strict=True)]
        yield Pairs(english.name, langs, rows)


def as_terms(pairs: Pairs) -> list[str]:
    lang = pairs.langs[1]
    settings = TextSettings.resolve([lang])
    (words, starts, _), spellings = tokenise([row[lang] for row in pairs.rows], lang, settings)
    terms = np.array(
        [f"{t}_{lang}" for t in to_terms(spellings, lang, settings).to_pylist()], object
    )
    return [" ".join(terms[words[a:b]]) for a, b in pairwise(starts)]


def main(data: Path, folder: Path) -> None:
    rows = [
        {"en": row["en"], "xx": terms}
        for pairs in sources(data)
        for row, terms in zip(pairs.rows, as_terms(pairs), strict=True)
        if terms
    ]
    with gzip.open(folder / "en-xx.jsonl.gz", "wt", 1, encoding="utf-8") as file:
        for number in np.random.default_rng(0).permutation(len(rows)).tolist():
            print(json.dumps({"id": str(number), **rows[number]}), file=file)


if __name__ == "__main__":
    run(main)
