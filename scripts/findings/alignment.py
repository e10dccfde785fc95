"""Whether the test of alignment predicts that a classifier carries over between two languages.

    python -m scripts.findings.alignment DATA --out models [--seeds 3]

What is *kept* is the accuracy in the second language of a classifier trained in the first, as a
share of that of one trained in the second. Both count from always guessing the commonest label.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import dtopics
from scripts import truths
from scripts.command import Data, Kept, run


def models(data: Path, model: truths.Models, seed: int) -> Iterator[dtopics.TopicModel]:
    """From well linked to not linked at all."""
    comments = partial(truths.collection, data, "xstance")
    news = partial(truths.collection, data, "masakhanews.en-fr")
    yield model("xstance", comments, "de fr it", 20, seed)
    yield model("xstance-none", comments, "de fr it", 20, seed, dictionary="none")
    for size in (3000, 8000):
        sample = comments().sample(size, random_state=seed)
        yield model(f"xstance-{size}", sample.copy, "de fr it", 20, seed)
    # A dictionary of another language, which a header keeps from being refused.
    (wrong := model.folder / "wrong.tsv").write_text(
        "en\tfr\n" + (data / "dictionaries/xling.en-de.train.tsv").read_text("utf-8"), "utf-8"
    )
    for name, dictionary in {
        "auto": "auto",
        "none": "none",
        "french": data / "dictionaries/xling.en-fr.train.tsv",
        "german": wrong,
    }.items():
        yield model(f"masakha-{name}", news, "en fr", 12, seed, dictionary=dictionary)


def kept(model: dtopics.TopicModel) -> Iterator[tuple[str, float | None, float]]:
    """For each couple of languages: the verdict, the score, and what a classifier keeps."""
    transfer = dtopics.evaluate_labels(model).transfer.set_index(["train", "test"])
    for found in model.alignments:
        second = found.langs[1]
        across, within = transfer.loc[found.langs], transfer.loc[second, second]
        gains = [each["accuracy"] - across["majority"] for each in (across, within)]
        yield str(found.aligned), found.score, gains[0] / gains[1]


def main(data: Data, out: Kept, seeds: int = 3) -> None:
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    fitted = (model for seed in range(seeds) for model in models(data, truths.Models(out), seed))
    rows = pd.DataFrame(
        [row for model in fitted for row in kept(model)], columns=["aligned", "score", "kept"]
    )
    print("| `aligned` | Couples | Kept: lowest | median | highest |\n|---|---:|---:|---:|---:|")
    for verdict, own in rows.groupby("aligned")["kept"]:
        print(
            f"| {verdict} | {len(own)} | {own.min():.0%} | {own.median():.0%} | {own.max():.0%} |"
        )
    print(f"\nSpearman's ρ with the score: {rows['score'].corr(rows['kept'], 'spearman'):.2f}")


if __name__ == "__main__":
    run(main)
