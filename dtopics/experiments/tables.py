"""From the tidy results to tables of means and spreads, and paired tests between models."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtopics.experiments.cells import Row
from dtopics.findings.statistics import holm

_REPEATS = ["fold", "seed"]
_BY = {"kl": "KL divergence", "hellinger": "Hellinger distance", "js": "Jensen-Shannon divergence"}
_BY["tfidf"] = "TF-IDF on shared spellings, with no model"
_BY |= {"all": "topics and words", "words": "words"}
_RANKS = {"mrr": "MRR", "recall_at_1": "Recall at 1", "recall_at_10": "Recall at 10"}


class Style(NamedTuple):
    title: str
    scale: float = 1
    digits: int = 0
    headline: bool = False  #: printed by the command, and tested


STYLES = {
    "perplexity_linked": Style("Perplexity, linked fold-in (lower is better)", headline=True),
    "perplexity_completion": Style("Perplexity, document completion (lower is better)", 1, 0, True),
    "npmi": Style("nPMI", 1, 3, True),
    "cross_npmi": Style("Cross-lingual nPMI", 1, 3, True),
    "diversity": Style("Topic diversity", 1, 3),
    "uniqueness": Style("Topic uniqueness", 1, 3),
    "alignment": Style("Alignment of the topics", 1, 2),
    **{
        f"{rank}_{method}": Style(f"{name} ×100, by {by}", 100, 1, rank == "mrr")
        for rank, name in _RANKS.items()
        for method, by in _BY.items()
    },
    "ranked_among": Style("Pairs in a draw of retrieval"),
    "similarity": Style("Word similarity, Spearman ×100", 100, 1, True),
    "similarity_coverage": Style("Word similarity, % of pairs known", 100, 1),
    "translation_at_1": Style("Word translation, % precision at 1", 100, 1, True),
    "translation_at_5": Style("Word translation, % precision at 5", 100, 1),
    "translation_coverage": Style("Word translation, % of entries known", 100, 1),
    "classification": Style("Document classification, % accuracy", 100, 1, True),
    "top_words": Style("Top words", headline=True),
    "neighbours": Style("Nearest words", headline=True),
    **{size: Style(f"Training {size}", headline=True) for size in ("pairs", "tokens", "words")},
    **{f"text_{size}": Style(f"Parallel text, {size}") for size in ("pairs", "tokens", "words")},
}


class ResultTable(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str]]


def of_measure(results: pd.DataFrame, measure: str) -> tuple[pd.DataFrame, list[str]]:
    """A measure's rows, and the settings that vary between them, other than the model.

    `model` takes in the source of λ, where a corpus has several.
    """
    rows = results[results["measure"] == measure].copy()
    if rows.empty:
        return rows, []
    if "lambdas" in rows:
        several = rows.groupby("corpus")["lambdas"].transform("nunique") > 1
        rows["model"] += (" (" + rows["lambdas"].astype("string") + ")").where(several).fillna("")
    others = {"model", "lambdas", "cell", *_REPEATS, *Row._fields}
    return rows, [name for name in rows if name not in others and rows[name].nunique() > 1]


def summaries(results: pd.DataFrame, *, headlines: bool = False) -> Iterator[ResultTable]:
    """A table per measure, with a column per model or, if there is one model, per language."""
    for measure, style in STYLES.items():
        rows, settings = of_measure(results, measure)
        if rows.empty or (headlines and not style.headline):
            continue
        if rows["text"].notna().any():
            rows["topic"] = rows["step"]
            keys, across = ["model", *settings, "topic"], "lang"
            if measure == "neighbours":
                keys, across = [*settings, "lang"], "model"
        elif rows["model"].nunique() > 1:
            keys, across = [*settings, "lang"], "model"
        else:
            keys, across = ["model", *settings], "lang"
        columns, lines = list(rows[across].unique()), []
        for key, group in groups(rows, keys):
            cells = [_summary(group[group[across] == column], style) for column in columns]
            lines.append([*map(label, key), *cells])
        yield ResultTable(style.title, [*keys, *columns], lines)


def paired_tests(results: pd.DataFrame) -> pd.DataFrame:
    """Two-sided t-tests between models on the same folds and seeds, a row for each two models.

    `p_holm` is corrected by Holm's method for all the tests of one measure.
    """
    from scipy.stats import t

    found: list[dict[str, Any]] = []
    for measure, style in STYLES.items():
        rows, settings = of_measure(results, measure)
        if not style.headline or (not style.digits and "perplexity" not in measure):
            continue
        tests = []
        for key, group in groups(rows, [*settings, "lang"]):
            repeats = [name for name in _REPEATS if name in group and group[name].notna().all()]
            wide = group.pivot(index=repeats, columns="model", values="value")
            for a, b in combinations(group["model"].unique(), 2):
                gaps = (wide[b] - wide[a]).dropna()
                if len(gaps) < 2:
                    continue
                mean, error = gaps.mean(), gaps.sem()
                p = 2 * t.sf(abs(mean) / error, len(gaps) - 1) if error else float(mean == 0)
                where = dict(zip([*settings, "lang"], key, strict=True))
                test = {"model_a": a, "model_b": b, "n": len(gaps), "difference": mean, "p": p}
                tests.append({"measure": measure, **where, **test})
        adjusted = holm(np.array([test["p"] for test in tests]))
        found += [test | {"p_holm": p} for test, p in zip(tests, adjusted, strict=True)]
    last = ["lang", "model_a", "model_b", "n", "difference", "p", "p_holm"]
    first = dict.fromkeys(
        ["measure", *(name for test in found for name in test if name not in last)]
    )
    return pd.DataFrame(found, columns=[*first, *last])


def tables_of_tests(tests: pd.DataFrame) -> Iterator[ResultTable]:
    for (measure,), group in groups(tests, ["measure"]):
        style, group = STYLES[measure], group.dropna(axis=1, how="all").drop(columns="measure")
        rows = [
            [*map(label, key), f"{gap * style.scale:+,.{style.digits}f}", f"{p:.2g}", f"{holm:.2g}"]
            for *key, gap, p, holm in group.itertuples(index=False)
        ]
        yield ResultTable(style.title, [*group.columns[:-3], "b − a", "p", "p, Holm"], rows)


def groups(rows: pd.DataFrame, keys: list[str]) -> Iterator[tuple[tuple[Any, ...], pd.DataFrame]]:
    """The rows that share their keys, in the order of the config."""
    if len(rows):
        yield from rows.groupby(keys, sort=False, dropna=False) if keys else [((), rows)]


def label(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:g}" if isinstance(value, float | np.floating) else str(value)


def _summary(rows: pd.DataFrame, style: Style) -> str:
    """Mean ± standard deviation over folds and seeds, or for one run, over retrieval's draws."""
    if rows["text"].notna().any():
        return str(rows["text"].iloc[0])
    if not len(values := rows["value"].dropna()):
        return ""
    spread = values.std() if len(values) > 1 else rows["spread"].iloc[0]
    shown = [values.mean(), *([spread] if spread > 0 else [])]
    return " ± ".join(f"{number * style.scale:,.{style.digits}f}" for number in shown)
