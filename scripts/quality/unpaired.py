"""What lone documents cost and give: against as many tokens in pairs, and against leaving them out.

Times cover the whole of `fit`. MRR is by θ and Hellinger distance, on held-out pairs.
"""

import numpy as np

import dtopics
from scripts.command import run
from scripts.measuring import timed
from scripts.pairs import PairsFile

#: One pair in this many stays whole, so that a tenth of the documents have a counterpart.
ONE_IN = 20


def main(pairs: PairsFile) -> None:
    held, rows = pairs.rows[: pairs.usual_held_out], pairs.rows[pairs.usual_held_out :]
    lone = [row | {pairs.langs[n % 2]: None} for n, row in enumerate(rows)]
    tenth = [lone[n] if n % ONE_IN else row for n, row in enumerate(rows)]
    runs = {
        "paired": (rows[::2], "none"),
        "unpaired": (lone, "auto"),
        "unpaired, no dictionary": (lone, "none"),
        "a tenth paired": (tenth, "auto"),
        "a tenth paired, no dictionary": (tenth, "none"),
        "those pairs alone": (rows[::ONE_IN], "none"),
    }
    for name, (own, dictionary) in runs.items():
        corpus, model = dtopics.prepare(own, pairs.langs), dtopics.TopicModel(optimize_priors=True)
        model.fit(corpus, 1, dictionary=dictionary)  # loads the kernels
        seconds = timed(model.fit, corpus, dictionary=dictionary).seconds
        ways = dtopics.retrieval(model, held, methods=["hellinger"])
        mrr = 100 * np.mean([way.mrr for way in ways])
        alignment = model.alignment and f"{model.alignment.score} ({model.alignment.aligned})"
        print(
            f"{name}: {corpus.lengths().sum():,} tokens, {seconds:.1f} s, MRR {mrr:.1f}, "
            f"alignment {alignment}",
            flush=True,
        )


if __name__ == "__main__":
    run(main)
