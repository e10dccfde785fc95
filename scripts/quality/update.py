"""`fit(start_from=...)` against a fresh fit: held-out perplexity, and whether topics stay put.

Every tenth pair is held out. The earlier model has the first share of the others.
"""

import tempfile

import dtopics
from scripts.command import run
from scripts.pairs import PairsFile

SHARES = 0.8, 0.5, 0.2


def main(pairs: PairsFile, topics: int = 50, sweeps: int = 200) -> None:
    held, rows = pairs.rows[::10], [row for number, row in enumerate(pairs.rows) if number % 10]
    corpus, fewer = dtopics.prepare(rows, pairs.langs), sweeps // 4

    def perplexity(model: dtopics.TopicModel) -> str:
        return " / ".join(f"{each.completion:,.0f}" for each in dtopics.perplexity(model, held))

    for length in (sweeps, fewer):
        fresh = dtopics.TopicModel(n_topics=topics).fit(corpus, length)
        print(f"fresh, {length} sweeps: {perplexity(fresh)}")
    for share in SHARES:
        with tempfile.TemporaryDirectory() as scratch:
            part = dtopics.subset(corpus, range(int(share * corpus.n_pairs)), scratch)
            earlier = dtopics.TopicModel(n_topics=topics).fit(part, sweeps)
        updated = dtopics.TopicModel().fit(corpus, fewer, start_from=earlier)
        found = dtopics.stability(earlier, updated)
        print(
            f"from {share:.0%} of the pairs, {fewer} sweeps: {perplexity(updated)}; "
            f"{(found['match_1'] == found['topic']).sum()} topics match their own number, "
            f"and {found['survives'].sum()} survive"
        )


if __name__ == "__main__":
    run(main)
