"""Compare retrieval and perplexity with MALLET's polylingual model, on the same tokens and split.

    python scripts/compare_mallet.py CORPUS --out FOLDER [--mallet PATH]

MALLET gets as many more sweeps as dtopics warms up for. Its models are kept in FOLDER, since each
takes minutes.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from completion import completion_perplexity
from mallet import Mallet

import dtopics
from dtopics.corpus.subset import subset
from dtopics.evaluation.heldout import HeldOut
from dtopics.evaluation.retrieval import rank_pairs
from dtopics.model.inference import Inference
from dtopics.sampler.run import WARM_SWEEPS
from dtopics.settings import Inferring, Ranking
from dtopics.topic_model import as_fitted

HELD_OUT = 1000
SWEEPS = Inferring.sweeps
#: A name, then the settings of TopicModel and of fit.
OURS = [
    ("dtopics bilda", {}, {}),
    ("dtopics bilda, optimized priors, average 50", {"optimize_priors": True}, {"average": 50}),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a folder written by dtopics prepare")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--mallet", default="mallet")
    parser.add_argument("--topics", type=int, default=100)
    parser.add_argument("--sweeps", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    whole = dtopics.Corpus.open(options.corpus)
    langs, n_topics = whole.langs, options.topics
    corpus = subset(
        whole, np.arange(HELD_OUT, whole.n_pairs), options.out / "train", overwrite=True
    )
    sides = HeldOut.of_corpus(whole, np.arange(HELD_OUT)).known_to(corpus)
    mallet = Mallet.export(corpus, options.out / corpus.fingerprint[:16], options.mallet)
    scores = defaultdict(list)

    def score(name: str, theta: dict, phi: dict, alpha: np.ndarray | float) -> None:
        ranked = [rank_pairs(theta, method, Ranking()) for method in ("kl", "hellinger")]
        mrr = [100 * np.mean([way.mrr for way in ways]) for ways in ranked]
        scores[name].append([*mrr, *completion_perplexity(phi, alpha, sides).values()])
        print(name, np.round(scores[name][-1], 1), file=sys.stderr)

    for seed in range(options.seeds):
        run = f"k{n_topics}-s{options.sweeps}-{seed}"
        if not (mallet.folder / f"{run}.inferencer.{len(langs) - 1}").exists():
            mallet.train(run, n_topics, options.sweeps + WARM_SWEEPS, seed)
        phi = mallet.topic_word(run, n_topics)
        score("MALLET, default inference", mallet.infer(run, sides), phi, 1 / n_topics)
        alike = ["--num-iterations", SWEEPS, "--burn-in", SWEEPS // 5, "--sample-interval", 1]
        score("MALLET, every sweep averaged", mallet.infer(run, sides, *alike), phi, 1 / n_topics)
        for name, settings, fitting in OURS:
            model = dtopics.TopicModel(n_topics=n_topics, seed=seed, **settings)
            model.fit(corpus, options.sweeps, **fitting)
            theta = {
                lang: Inference(as_fitted(model)).of_documents({lang: side})[0]
                for lang, side in sides.items()
            }
            score(name, theta, {lang: model.topic_word(lang) for lang in langs}, model.priors[0])

    columns = ["MRR KL", "MRR Hellinger", *(f"completion {lang}" for lang in langs)]
    print(f"| tool | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, runs in scores.items():
        cells = [
            f"{np.mean(v):,.1f} ± {np.std(v, ddof=len(v) > 1):.1f}" for v in np.transpose(runs)
        ]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
