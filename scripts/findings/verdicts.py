"""How often `compare` and `effects` find what is not there, and what is.

python -m scripts.findings.verdicts DATA --out models [--seeds 10]
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dtopics
from scripts import truths
from scripts.command import Data, Kept, run

#: The name of a case, and the verdicts that matter in one run of it.
Case = tuple[str, pd.DataFrame]
#: The share of one language's documents on a subject that a planted set drops.
PLANTED = 0.7


def languages(data: Path, model: truths.Models, seed: int) -> Iterator[Case]:
    """No topic should differ."""

    def europarl() -> pd.DataFrame:
        return truths.by_coin(truths.passages(data, "europarl.en-fr", 60_000), seed)

    def news() -> pd.DataFrame:
        return truths.by_coin(truths.passages(data, "mixed.en-de", 34_000), seed)

    def comments() -> pd.DataFrame:
        return truths.matched_comments(truths.collection(data, "xstance"), seed)

    dictionary = data / "dictionaries/xling.en-fr.train.tsv"
    models = {
        "Europarl by a coin": model("europarl", europarl, "en fr", 30, seed),
        "The same, with a dictionary": model(
            "dictionary", europarl, "en fr", 30, seed, dictionary=dictionary
        ),
        "News by a coin": model("news", news, "en de", 20, seed),
        "x-stance, matched by question": model("matched", comments, "de fr", 20, seed),
        "The same, linked by question": model(
            "linked", comments, "de fr", 20, seed, link_by="question_id"
        ),
        "Translations with music added": model(
            "music", partial(truths.with_music, data, seed), "en fr", 30, seed
        ),
    }
    for name, each in models.items():
        yield f"Languages: {name}", each.differences("language")
    yield (
        "Languages: Europarl by a coin, by effects",
        models["Europarl by a coin"].effects("language"),
    )


def encoded(data: Path, model: truths.Models, seed: int) -> Iterator[Case]:
    """With an encoder: no topic should differ, and then those of the subject that is thinned."""
    comments = truths.matched_comments(model.encoded(data, "xstance"), seed)
    sets = [("x-stance", comments, comments["label"] == "Healthcare", "de fr", 20)]
    for name, file, lines, words, n_topics in [
        ("Europarl", "europarl.en-fr", 60_000, r"\bfish", 30),
        ("News", "mixed.en-de", 34_000, r"\b[Pp]olice\b", 20),
    ]:
        pairs = truths.passages(data, file, lines)
        vectors = model.vectors(file, pd.concat([pairs[lang] for lang in pairs])).to_numpy()
        rows = truths.by_coin(pairs, seed)
        rows["vector"] = vectors[rows.index + len(rows) * (rows["language"] != "en")]
        sets.append((name, rows, pairs["en"].str.contains(words), " ".join(pairs), n_topics))
    for name, rows, is_subject, langs, n_topics in sets:
        null = model(f"encoded-{name}", rows.copy, langs, n_topics, seed)
        yield f"Encoder, null: {name}", null.differences("language")
        rows = rows.assign(subject=is_subject)
        is_second = rows["language"] == langs.split()[1]
        rows = truths.thinned(rows, is_subject & is_second, PLANTED, seed + 100)
        planted = model(f"planted-{name}", rows.copy, langs, n_topics, seed)
        shares = planted.compare("subject").pivot(index="topic", columns="subject", values="share")
        found = planted.differences("language")
        is_its = found["topic"].isin(shares.index[shares[True] > 3 * shares[False]])
        yield f"Encoder, planted: {name}, the subject's topics", found[is_its]
        yield f"Encoder, planted: {name}, the others", found[~is_its]


def placebos(data: Path, model: truths.Models, seed: int) -> Iterator[Case]:
    """No topic should differ."""
    rows = truths.collection(data, "manifestos")
    manifestos = model("manifestos", lambda: rows, "en fr nl de es", 20, seed)
    whole = truths.dealt(rows, ["country", "party", "year"], seed)
    yield "Placebo: whole manifestos", manifestos.differences("group", metadata=whole)
    yield "Placebo: whole manifestos, by effects", manifestos.effects("group", metadata=whole)
    parties = truths.dealt(rows, ["country", "party"], seed, 4)
    yield (
        "Placebo: whole parties, in four groups",
        manifestos.differences("group", metadata=parties),
    )
    by_year = manifestos.differences("year")
    yield "Manifestos of 2004, which are all Spanish", by_year[by_year["year"] == 2004]
    rows = truths.collection(data, "xstance")
    comments = model("xstance", lambda: rows, "de fr it", 20, seed)
    for unit in ("author", "question_id"):
        groups = truths.dealt(rows, [unit], seed)
        yield f"Placebo: x-stance by {unit}", comments.differences("group", metadata=groups)
    news = truths.collection(data, "bbc-news").drop_duplicates("text")
    copied = pd.concat([news, *[news.sample(random_state=seed)] * 150]).assign(
        id=lambda t: range(len(t))
    )
    groups = np.append(truths.dealt(news, ["id"], seed)["group"], [0] * 150)
    copies = model("copies", lambda: copied.assign(group=groups), "en", 20, seed)
    yield "Placebo: 150 copies of a text in one group", copies.differences("group")


def real(data: Path, model: truths.Models, seed: int) -> Iterator[Case]:
    """The topics that are given should differ."""
    news = truths.collection(data, "bbc-news")
    bbc = model("bbc", lambda: news, "en", 20, seed)
    yield "Real: BBC's labels", bbc.differences("label")
    addresses = partial(truths.table, data / "dated/state-of-the-union.jsonl.gz")
    union = model("union", addresses, "en", 30, seed)
    yield "Real: the State of the Union's decades", union.differences("date", every="decade")
    eras = addresses().assign(era=lambda t: t["date"].str.extract(r"(\d{4})")[0].astype(int) // 50)
    yield "Real: its half centuries", union.differences("era", metadata=eras[["id", "era"]])
    yield "Real: its trend, by effects", union.effects("date")
    comments = truths.collection(data, "xstance")
    for name, rows, fitted, subject in [
        ("BBC's sport", news, bbc, "sport"),
        (
            "x-stance's health care",
            comments,
            model("xstance", lambda: comments, "de fr it", 20, seed),
            "Healthcare",
        ),
    ]:
        groups = truths.dealt(rows, ["id"], seed)
        kept = truths.thinned(
            groups, (groups["group"] == 0) & (rows["label"] == subject), 0.5, seed + 100
        )
        found = fitted.differences("group", metadata=kept)
        shares = fitted.compare("label").pivot(index="topic", columns="label", values="share")
        its_topics = shares.index[shares.idxmax(axis=1) == subject]
        yield f"Real: {name} halved in one group", found[found["topic"].isin(its_topics)]


def main(
    data: Data, out: Kept, seeds: int = 10, only: str = "languages,encoded,placebos,real"
) -> None:
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    results = defaultdict(list)
    for cases in (languages, encoded, placebos, real):
        for seed in range(seeds * (cases.__name__ in only)):
            for name, found in cases(data, truths.Models(out), seed):
                topics = found["topic"][found["finding"].fillna(False)].nunique()
                results[name].append((topics > 0, topics, found["finding"].notna().mean()))
    print("| Case | Runs with a finding | Topics with one | Tests with a verdict |")
    print("|---|---:|---:|---:|")
    for name, runs in results.items():
        any_found, topics, judged = np.transpose(runs)
        figures = f"{any_found.sum():.0f} of {seeds} | {topics.mean():.1f} | {judged.mean():.0%}"
        print(f"| {name} | {figures} |")


if __name__ == "__main__":
    run(main)
