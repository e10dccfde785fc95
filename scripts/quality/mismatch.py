"""Does λ protect the topics when some training pairs are about different subjects?

A share of the training pairs swap their second sides. The held-out pairs stay true.
"""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from typer import Option

import dtopics
from scripts.command import Kept, run
from scripts.pairs import PairsFile

MEASURES = ["mrr_kl", "mrr_hellinger", "perplexity_completion", "npmi", "cross_npmi"]


def main(
    pairs: PairsFile,
    out: Kept,
    vectors: Annotated[Path | None, Option(help="A folder from dtopics embed.")] = None,
    share: float = 0.3,
    topics: int = 50,
    seeds: int = 2,
) -> None:
    langs, held_out, out = pairs.langs, pairs.usual_held_out, out / f"{pairs.name}-{share}"
    out.mkdir(parents=True, exist_ok=True)
    frame = pd.DataFrame(pairs.rows)
    training = np.random.default_rng(0).permutation(np.arange(held_out, len(frame)))
    swapped = training[: round(share * len(training))]
    is_true = ~np.isin(np.arange(len(frame)), swapped)
    # Writing them again would make the experiment run its cells again.
    if not (out / "oracle.csv").exists():
        frame.to_parquet(out / "true.parquet")
        frame.loc[swapped, langs[1]] = frame[langs[1]].to_numpy()[np.roll(swapped, 1)]
        frame.to_parquet(out / "mismatched.parquet")
        # The λ of someone who knows which pairs are wrong.
        frame[["id"]].assign(**{"lambda": 1 * is_true}).to_csv(out / "oracle.csv", index=False)

    lambdas = ["auto", *([str(vectors.resolve())] if vectors else [])]
    settings = {
        "models": ["bilda", "lambda-bilda"],
        "topics": topics,
        "seeds": list(range(seeds)),
        "held_out": held_out,
        "shuffle": False,
        "methods": ["kl", "hellinger"],
        "keep_models": True,
    }
    for name, own in (("mismatched", [*lambdas, "oracle.csv"]), ("true", ["auto"])):
        table = {"source": f"{name}.parquet", "langs": langs, "lambdas": own}
        settings |= {f"corpora.{name}.{key}": value for key, value in table.items()}
    (out / "grid.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
    with dtopics.stage_progress() as progress:
        done = dtopics.run_experiment(out / "grid.toml", out / "results", progress=progress)
    if done.failed:
        raise SystemExit(f"Failed: {done.failed}")

    rows = done.results.fillna({"lambdas": "none"})
    keys = ["corpus", "lambdas", "cell"]
    cells = rows.pivot_table("value", keys, "measure", sort=False)[MEASURES]
    cells[["mrr_kl", "mrr_hellinger"]] *= 100
    for key in cells.index:
        found, kept = dtopics.load(out / "results" / "models" / key[2]).lambdas, is_true[held_out:]
        cells.loc[key, "λ true"] = found[kept].mean()
        if key[0] == "mismatched":
            cells.loc[key, "λ swapped"] = found[~kept].mean()
            cells.loc[key, "AUC"] = roc_auc_score(kept, found)
    print("Means over languages and directions, then mean and deviation over seeds:")
    print(cells.groupby(keys[:2], sort=False).agg(["mean", "std"]).round(3).to_string())


if __name__ == "__main__":
    run(main)
