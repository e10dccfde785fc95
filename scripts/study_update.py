"""`fit(start_from=...)` against a fresh fit: held-out perplexity, and whether topics stay put.

    python scripts/study_update.py DATA/wikipedia/en-es.jsonl.gz [--earlier 0.8,0.5] [--topics 100]

Every tenth pair is held out. The earlier model has the first share of the others.
"""

import argparse
import tempfile
from pathlib import Path

from pairs import Pairs

import dtopics

SWEEPS = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--earlier", default="0.8,0.5")
    parser.add_argument("--topics", type=int, default=100)
    options = parser.parse_args()
    _, langs, rows, _ = Pairs.read(options.pairs)
    held, rows = rows[::10], [row for number, row in enumerate(rows) if number % 10]
    with tempfile.TemporaryDirectory() as scratch:
        corpus = dtopics.prepare(rows, langs, f"{scratch}/training")

        def fit(corpus, sweeps, **start):
            return dtopics.TopicModel(n_topics=options.topics).fit(corpus, sweeps, **start)

        def perplexity(model):
            return " / ".join(f"{each.completion:,.0f}" for each in dtopics.perplexity(model, held))

        for sweeps in (SWEEPS, SWEEPS // 4):
            print(f"fresh, {sweeps} sweeps: {perplexity(fit(corpus, sweeps))}")
        for share in map(float, options.earlier.split(",")):
            part = dtopics.subset(corpus, range(int(share * corpus.n_pairs)), f"{scratch}/{share}")
            earlier = fit(part, SWEEPS)
            updated = fit(corpus, SWEEPS // 4, start_from=earlier)
            found = dtopics.stability(earlier, updated)
            print(
                f"from {share:.0%} of the pairs, {SWEEPS // 4} sweeps: {perplexity(updated)}; "
                f"{(found['match_1'] == found['topic']).sum()} topics match their own number, "
                f"and {found['survives'].sum()} survive"
            )


if __name__ == "__main__":
    main()
