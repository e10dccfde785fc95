"""Retrieval and perplexity beside MALLET's polylingual model, on the same tokens and split.

MALLET gets as many more sweeps as dtopics's warm-up costs. Its models are kept, since each takes
minutes.
"""

import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from typer import Option

from dtopics import Corpus, TopicModel
from dtopics.evaluation.retrieval import rank_pairs
from dtopics.model.inference import Inference
from dtopics.sampler.documents import Documents
from dtopics.settings import Inferring, Ranking, Sampling, Training
from dtopics.topic_model import as_fitted
from dtopics.training.job import Job
from scripts.command import Kept, run
from scripts.completion import Split, completion_perplexity
from scripts.pairs import PairsFile

#: The options with which MALLET averages θ over its sweeps as dtopics does.
AVERAGING = ["--num-iterations", Inferring.sweeps, "--burn-in", Inferring.sweeps // 5]
AVERAGING += ["--sample-interval", 1]
#: By name: whether to optimise the priors, and how many sweeps to average.
OURS = {"bilda": (False, 1), "bilda, optimised priors, average 50": (True, 50)}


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
    ) -> None:
        """Train with α = 1/K and β = 0.01, both fixed.

        `keep` writes the files that `topic_word` and `infer` read under `name`.
        """
        inputs = [f"{lang}.sequences" for lang in self.corpus.langs]
        arguments: list[object] = ["--language-inputs", *inputs]
        arguments += ["--num-topics", n_topics, "--num-iterations", sweeps]
        # MALLET's α is the sum over the topics, and its seed 0 means the clock.
        arguments += ["--alpha", 1.0, "--beta", 0.01, "--random-seed", seed + 1]
        arguments += ["--optimize-interval", 0, "--show-topics-interval", 0]
        if keep:
            arguments += ["--output-state", f"{name}.state.gz"]
            arguments += ["--inferencer-filename", f"{name}.inferencer"]
        self._run("run", "cc.mallet.topics.PolylingualTopicModel", *arguments)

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


def score(split: Split, theta: dict, phi: dict, alpha: Any) -> dict[str, float]:
    found = {}
    for method in ("kl", "hellinger"):
        ways = rank_pairs(theta, method, Ranking())
        found[f"MRR by {method}"] = 100 * np.mean([way.mrr for way in ways])
    perplexities = completion_perplexity(phi, alpha, split.held)
    return found | {f"completion {lang}": value for lang, value in perplexities.items()}


def main(
    pairs: PairsFile,
    out: Kept,
    mallet: Annotated[str, Option(help="The MALLET command.")] = "mallet",
    topics: int = 100,
    sweeps: int = 200,
    seeds: int = 2,
    short: Annotated[bool, Option(help="Keep each text's first 30 to 100 words.")] = False,
) -> None:
    split = Split.of(pairs.shortened() if short else pairs, pairs.usual_held_out, out)
    corpus, held = split
    peer, scores = Mallet.export(corpus, out / corpus.fingerprint[:16], mallet), {}
    warm_up = Job.plan(corpus, Sampling(n_topics=topics), Training(sweeps), "").stages[:-1]
    more = round(sum(stage.share * stage.sweeps * stage.tries for stage in warm_up))
    for seed in range(seeds):
        kept = f"k{topics}-s{sweeps}-{seed}"
        if not (peer.folder / f"{kept}.inferencer.{len(held) - 1}").exists():
            peer.train(kept, topics, sweeps + more, seed)
        phi = peer.topic_word(kept, topics)
        for name, options in (("MALLET", []), ("MALLET, every sweep averaged", AVERAGING)):
            scores[name, seed] = score(split, peer.infer(kept, held, *options), phi, 1 / topics)
        for name, (optimize, average) in OURS.items():
            model = TopicModel(n_topics=topics, seed=seed, beta=0.01, optimize_priors=optimize)
            inference = Inference(as_fitted(model.fit(corpus, sweeps, average=average)))
            theta = {lang: inference.of_documents({lang: held[lang]})[0] for lang in held}
            phi = {lang: model.topic_word(lang) for lang in held}
            scores[name, seed] = score(split, theta, phi, model.priors[0])
    by_tool = pd.DataFrame(scores).T.groupby(level=0, sort=False)
    print(by_tool.agg(["mean", "std"]).round(1).to_string())


if __name__ == "__main__":
    run(main)
