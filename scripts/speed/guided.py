"""What codes and keywords add to the time of `fit`, on the same corpus in the same run.

python -m scripts.speed.guided DATA --out models
"""

import warnings

import dtopics
from scripts import truths
from scripts.command import Data, Kept, run
from scripts.measuring import timed
from scripts.quality.keywords import corpora

TOPICS, REPEATS = 20, 3


def main(data: Data, out: Kept) -> None:
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    for name, rows, lang, lists in corpora(data, truths.Models(out)):
        langs = list(rows["language"].value_counts().index)
        plain = dtopics.prepare(rows.drop(columns="vector"), langs)
        encoded = dtopics.prepare(rows, langs, embedding_column="vector")
        runs = (plain, None), (encoded, None), (plain, {lang: lists})
        fit = dtopics.TopicModel(n_topics=TOPICS).fit
        turns = [[timed(fit, c, keywords=k).seconds for c, k in runs] for _ in range(REPEATS)]
        base, codes, keywords = map(min, zip(*turns, strict=True))
        ratios = f"with codes {codes / base:.2f} times that, with keywords {keywords / base:.2f}"
        print(f"{name}: {base:.1f} s, {ratios}", flush=True)


if __name__ == "__main__":
    run(main)
