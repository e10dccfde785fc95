"""Write a corpus with the shape of the paper's largest, with Zipf frequencies and planted topics.

It has 938,000 pairs, 391M + 209M tokens, and 895,000 + 500,000 words. A word is spelt like
`t42r1234`: it belongs to topic 42, in either language, and has about rank 1,234. Each pair has a
date and an outlet, and its texts are only openings.
"""

import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
from typer import Option

from dtopics import Corpus, TopicModel, cluster
from dtopics.corpus.origin import of_text
from dtopics.corpus.parts import Part
from dtopics.corpus.vocabulary import unknown_phrases
from dtopics.corpus.writer import Provisional, Recipe, finish
from dtopics.model.coupling import Coupling
from dtopics.sampler.documents import Documents, offsets
from dtopics.settings import Preparing, Sampling, Training
from dtopics.storage import Draft, Folder
from dtopics.text.analyzer import TextSettings
from dtopics.training.job import Job
from scripts.command import run

PAIRS = 938_000
TOKENS = {"en": 391_000_000, "fr": 209_000_000}
LANGS = list(TOKENS)
PART_PAIRS = 2000
SENTENCE_WORDS, OPENING_WORDS = 14, 20
OFF_TOPIC = 0.05
# Frequency is proportional to 1 / (rank + SHIFT), as in text without its stop words.
SHIFT = 100


@dataclass(frozen=True)
class Synthetic:
    n_pairs: int
    n_topics: int = 100
    topics_of_pair: int = 3
    n_words: tuple[int, int] = 895_000, 500_000

    def write_corpus(self, out: Path) -> Corpus:
        """Write the documents as word ids, which is far quicker than preparing texts."""
        text = TextSettings.resolve(LANGS, pretokenized=True)
        recipe = Recipe(LANGS, text, (how := Preparing(min_count=1)), of_text([], [], how))
        with Draft(out, "corpus", overwrite=False) as draft, cluster.connect() as client:
            parts = client.map(self._part, range(len(self._rows)), folder=draft.folder, pure=False)
            words = dict(zip(LANGS, client.map(self._words, self.n_words, pure=False), strict=True))
            provisional = Provisional(parts, list(map(len, self._rows)), words, whole_texts=False)
            return finish(client, draft, recipe, provisional)

    def write_model(self, corpus: Corpus, out: Path) -> TopicModel:
        """Write the planted topics as a checkpoint, and train one sweep from there."""
        lambdas = Coupling().key(corpus.n_pairs)
        job = Job.plan(corpus, Sampling(n_topics=self.n_topics), Training(), lambdas)
        with tempfile.TemporaryDirectory() as scratch:
            self._write_checkpoint(job, scratch)
            model = TopicModel(n_topics=self.n_topics)
            return model.fit(corpus, 1, out=out, checkpoint=scratch, resume=True)

    @property
    def _rows(self) -> list[range]:
        """The pairs of each part."""
        rows = range(self.n_pairs)
        return [rows[first : first + PART_PAIRS] for first in rows[::PART_PAIRS]]

    def _draw(self, number: int) -> dict[str, tuple[Documents, np.ndarray]]:
        """One part's documents in each language, and the topic of each of their tokens."""
        rng, n_pairs, sides = np.random.default_rng(number), len(self._rows[number]), {}
        own = rng.integers(self.n_topics, size=(n_pairs, self.topics_of_pair))
        for lang, n_words in zip(LANGS, self.n_words, strict=True):
            lengths = (rng.lognormal(-0.5, 1, n_pairs) * TOKENS[lang] / PAIRS).astype(int) + 1
            starts, size = offsets(lengths), lengths.sum()
            ranks = (SHIFT * (n_words / SHIFT + 1) ** rng.random(size) - SHIFT).astype(np.int32)
            topics = own[np.arange(n_pairs).repeat(lengths), rng.integers(own.shape[1], size=size)]
            on_topic = (ranks - ranks % self.n_topics + topics) % n_words
            words = np.where(rng.random(size) < OFF_TOPIC, ranks, on_topic).astype(np.int32)
            sentences = np.union1d(starts, np.arange(0, size, SENTENCE_WORDS))
            sides[lang] = Documents(words, starts, sentences), topics.astype(np.uint16)
        return sides

    def _spelling(self, word: int) -> str:
        return f"t{word % self.n_topics}r{word}"

    def _words(self, n_words: int) -> pa.Table:
        terms = list(map(self._spelling, range(n_words)))
        columns = [terms, terms, [[term] for term in terms], unknown_phrases(len(terms))]
        return pa.table(columns, ["term", "spelling", "variants", "phrases"])

    def _part(self, number: int, folder: Folder) -> Part:
        """One part of the corpus. Its texts are written at once."""
        sides = {lang: documents for lang, (documents, _) in self._draw(number).items()}
        texts = {}
        for lang, (words, starts, _) in sides.items():
            firsts = (words[a:b][:OPENING_WORDS].tolist() for a, b in pairwise(starts))
            texts[lang] = [" ".join(map(self._spelling, own)) for own in firsts]
        folder.write("texts", number, pa.table(texts), plain=True)
        rng, ids = np.random.default_rng(number), list(map(str, self._rows[number]))
        columns = {"id": ids, "title": ids, **{f"opening_{lang}": texts[lang] for lang in texts}}
        metadata = {
            "outlet": rng.choice(list("ABCDEFGH"), len(ids)),
            "date": np.datetime64("2000") + rng.integers(9000, size=len(ids)).astype("m8[D]"),
        }
        return Part(pa.table(columns | metadata), sides)

    def _write_checkpoint(self, job: Job, folder: str) -> None:
        tables = []
        for sides in map(self._draw, range(len(self._rows))):
            lists = (
                pa.LargeListArray.from_arrays(d.starts, topics) for d, topics in sides.values()
            )
            tables.append(pa.table(list(lists), [f"topics_{lang}" for lang in sides]))
        assignments, (alpha, beta) = pa.concat_tables(tables), job.run.first_priors
        with Draft(folder, "checkpoint", overwrite=False) as draft:
            for part, (start, stop) in enumerate(pairwise(job.bounds)):
                draft.folder.write("assignments", part, assignments[start:stop], plain=True)
                draft.folder.write("lambdas", part, pa.table({"lambda": np.ones(stop - start)}))
            draft.folder.write("history", 0, pa.table({"sweep": []}))
            priors = {"alpha": alpha.tolist(), "beta": beta.tolist()}
            draft.commit({"sweeps": 0, "run": job.identity(), "names": [], **priors})


def main(out: Path, share: Annotated[float, Option(help="Of the pairs.")] = 1) -> None:
    print(Synthetic(round(PAIRS * share)).write_corpus(out).summary())


if __name__ == "__main__":
    run(main)
