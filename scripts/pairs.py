"""Real pairs as the scripts use them: whole, shortened or respelled, with the first held out."""

import gzip
import json
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Annotated

from typer import Argument

import dtopics
from dtopics.corpus.encoding import tokenise
from dtopics.text.analyzer import TextSettings, to_terms


@dataclass(frozen=True)
class Pairs:
    name: str
    langs: list[str]
    rows: list[dict]
    pretokenized: list[str] | None = None

    @classmethod
    def read(cls, path: Path | str) -> "Pairs":
        """From a file named like en-es.jsonl.gz, with an id and a text in each language."""
        name = Path(path).name.split(".")[0]
        with gzip.open(path, "rt", encoding="utf-8") as file:
            langs, rows = name.split("-")[-2:], list(map(json.loads, file))
        # As `data.pooled` writes it, xx is terms already.
        return cls(name, langs, rows, ["xx"] if "xx" in langs else None)

    @property
    def usual_held_out(self) -> int:
        """How many of the first pairs to hold out. The files have them in random order."""
        return 1000 if len(self.rows) > 3000 else min(500, len(self.rows) // 2)

    def shortened(self) -> "Pairs":
        """Each text's first 30 to 100 words."""
        rows = [
            row | {lang: " ".join(row[lang].split()[: 30 + n * 37 % 71]) for lang in self.langs}
            for n, row in enumerate(self.rows)
        ]
        return replace(self, name=f"{self.name}-short", rows=rows)

    def respelled(self) -> "Pairs":
        """The second language's terms in letters that the first never has, and with no numbers."""
        lang = self.langs[1]
        settings = TextSettings.resolve([lang])
        (words, starts, _), spellings = tokenise([row[lang] for row in self.rows], lang, settings)
        terms = to_terms(spellings, lang, settings).to_pylist()
        terms = ["".join(chr(0xA000 + ord(letter) % 1024) for letter in term) for term in terms]
        texts = (" ".join(terms[w] for w in words[a:b]) for a, b in pairwise(starts))
        rows = [row | {lang: text} for row, text in zip(self.rows, texts, strict=True)]
        return Pairs(f"{self.name}-respelled", self.langs, rows, [lang])

    def corpus(self, folder: Path, held_out: int) -> dtopics.Corpus:
        """Of all but the first pairs. It is kept in `folder` for later runs."""
        out = folder / f"{self.name}-{held_out}.corpus"
        if out.exists():
            return dtopics.Corpus.open(out)
        rows = self.rows[held_out:]
        return dtopics.prepare(rows, self.langs, out, pretokenized_langs=self.pretokenized)

    def model(self, folder: Path, held_out: int) -> dtopics.TopicModel:
        """With the defaults. It is kept too."""
        out = folder / f"{self.name}-{held_out}.model"
        if out.exists():
            return dtopics.load(out)
        return dtopics.TopicModel().fit(self.corpus(folder, held_out), out=out)


PairsFile = Annotated[
    Pairs, Argument(parser=Pairs.read, help="A file such as DATA/wikipedia/en-es.jsonl.gz.")
]
CorpusFolder = Annotated[
    dtopics.Corpus, Argument(parser=dtopics.Corpus.open, help="A folder from dtopics prepare.")
]


def europarl(data: Path) -> dict[str, Path]:
    """Each language's file of aligned sentences."""
    return {lang: data / "parallel" / f"europarl.en-fr.{lang}.gz" for lang in ("en", "fr")}
