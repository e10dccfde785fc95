"""MALLET's polylingual topic model on a dtopics corpus, for the scripts that compare with it."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from dtopics import Corpus
from dtopics.sampler.documents import Documents


@dataclass(frozen=True)
class Mallet:
    """A corpus imported into `folder`. Its tokens are dtopics's word ids."""

    command: str
    folder: Path
    corpus: Corpus

    @classmethod
    def export(cls, corpus: Corpus, folder: Path, command: str = "mallet") -> "Mallet":
        if (found := shutil.which(command)) is None:
            raise SystemExit(
                f"Cannot find {command}. Put MALLET on PATH, or name it with --mallet."
            )
        folder.mkdir(parents=True, exist_ok=True)
        mallet = cls(os.path.abspath(found), folder, corpus)
        for lang in corpus.langs:
            mallet._import(corpus.documents(lang), lang, "--token-regex", r"\S+")
        return mallet

    def train(
        self, name: str, n_topics: int, sweeps: int, seed: int = 0, *, keep: bool = True
    ) -> float:
        """Train with α = 1/K and β = 0.01, both fixed, and give the seconds it took.

        `keep` writes the files that `topic_word` and `infer` read under `name`.
        """
        arguments = ["--language-inputs", *(f"{lang}.sequences" for lang in self.corpus.langs)]
        arguments += ["--num-topics", n_topics, "--num-iterations", sweeps]
        # MALLET's α is the sum over the topics, and its seed 0 means the clock.
        arguments += ["--alpha", 1.0, "--beta", 0.01, "--random-seed", seed + 1]
        arguments += ["--optimize-interval", 0, "--show-topics-interval", 0]
        if keep:
            arguments += ["--output-state", f"{name}.state.gz"]
            arguments += ["--inferencer-filename", f"{name}.inferencer"]
        began = time.perf_counter()
        self._run("run", "cc.mallet.topics.PolylingualTopicModel", *arguments)
        return time.perf_counter() - began

    def topic_word(self, name: str, n_topics: int) -> dict[str, np.ndarray]:
        """φ of each language as (topics, words), in the corpus's word ids."""
        columns = ["document", "language", "position", "index", "word", "topic"]
        state = pd.read_csv(self.folder / f"{name}.state.gz", sep=" ", comment="#", names=columns)
        phi = {}
        for language, lang in enumerate(self.corpus.langs):
            own, n_words = state[state["language"] == language], self.corpus.n_words(lang)
            if len(own) != self.corpus.n_tokens(lang):
                raise SystemExit(f"MALLET did not train on the same {lang} tokens.")
            cells = own["topic"].to_numpy() * n_words + own["word"].to_numpy()
            counts = np.bincount(cells, minlength=n_topics * n_words).reshape(n_topics, -1) + 0.01
            phi[lang] = counts / counts.sum(axis=1, keepdims=True)
        return phi

    def infer(self, name: str, sides: Mapping[str, Documents], *options: object) -> dict:
        """θ of each side alone as (pairs, topics), by MALLET's own inferencer."""
        theta = {}
        for language, lang in enumerate(self.corpus.langs):
            held, out = f"held-{lang}", f"{name}.{lang}.theta"
            self._import(sides[lang], held, "--use-pipe-from", f"{lang}.sequences")
            files = ["--inferencer", f"{name}.inferencer.{language}", "--output-doc-topics", out]
            self._run(
                "infer-topics", "--input", f"{held}.sequences", *files, "--random-seed", 1, *options
            )
            theta[lang] = np.loadtxt(self.folder / out, ndmin=2)[:, 2:]
        return theta

    def _import(self, documents: Documents, name: str, *options: str) -> None:
        with open(self.folder / f"{name}.txt", "w") as file:
            for row, (start, stop) in enumerate(pairwise(documents.starts)):
                print(row, "-", *documents.words[start:stop].tolist(), file=file)
        files = ["--input", f"{name}.txt", "--output", f"{name}.sequences"]
        self._run("import-file", *files, "--keep-sequence", *options)

    def _run(self, *arguments: object) -> None:
        # conda installs Java beside MALLET.
        path = os.pathsep.join([os.path.dirname(self.command), os.environ["PATH"]])
        done = subprocess.run(
            [self.command, *map(str, arguments)],
            cwd=self.folder,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise SystemExit(f"MALLET failed:\n{done.stderr[-2000:]}")
