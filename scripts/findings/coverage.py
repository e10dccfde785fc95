"""How often the 95% intervals of `compare` and `effects` hold the truth, on real θ.

    python -m scripts.findings.coverage DATA --out models

A model's documents stand for a population, whose true values are therefore known. Samples of its
documents, or of its clusters, are drawn with replacement. In brackets is the coverage of the
rarest fifth of the topics.
"""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

import dtopics
from dtopics.findings.documents import observe
from dtopics.findings.regression import Regression
from dtopics.findings.shares import Shares
from dtopics.findings.statistics import Intervals, members
from dtopics.sampler.documents import offsets, ranges
from dtopics.topic_model import as_fitted
from scripts import truths
from scripts.command import Data, Kept, run


def samples(units: np.ndarray, size: int, runs: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows of `size` random units, and which draw each row is from."""
    random, order = np.random.default_rng(size), np.argsort(units, kind="stable")
    bounds = offsets(np.bincount(units))
    for _ in range(runs):
        rows, starts = ranges(bounds, random.integers(len(bounds) - 1, size=size))
        yield order[rows], np.arange(size).repeat(np.diff(starts))


def of_shares(theta: Shares, units: np.ndarray, size: int, runs: int) -> np.ndarray:
    """For each topic, the share of the intervals that cover. A refusal is not counted."""
    dense = theta.dense(np.arange(len(theta.prior)))
    truth, found = dense.mean(axis=0), []
    for rows, clusters in samples(units, size, runs):
        strength = theta.take(rows).in_clusters(members(clusters)).strength
        _, low, high = Intervals(np.zeros(len(rows), int), clusters)(dense[rows], strength)[:, 0]
        found.append(np.where(np.isnan(low), np.nan, (low <= truth) & (truth <= high)))
    return np.nanmean(found, axis=0)


def of_effects(theta: Shares, units: np.ndarray, x: np.ndarray, size: int, runs: int) -> np.ndarray:
    """The same for the coefficients of the columns of `x`, as (columns, topics)."""
    matrix, found = np.column_stack([np.ones(len(x)), x]), []
    truth = np.linalg.lstsq(matrix, theta.dense(np.arange(len(theta.prior))))[0][1:]
    for rows, clusters in samples(units, size, runs):
        regression = Regression(matrix[rows], np.zeros(len(rows), int), clusters, 1)
        fitted = regression.estimate(
            regression.weights[1:], theta.take(rows).in_clusters(members(clusters))
        )
        low, high = fitted.interval()
        is_refused = np.isnan(low) | ~regression.kept.all()
        found.append(np.where(is_refused, np.nan, (low <= truth) & (truth <= high)))
    return np.nanmean(found, axis=0)


def main(data: Data, out: Kept, runs: int = 300) -> None:
    warnings.simplefilter("ignore", dtopics.DtopicsWarning)
    model = truths.Models(out)
    comments = model("xstance", lambda: truths.collection(data, "xstance"), "de fr it", 20, 0)
    manifestos = model(
        "manifestos", lambda: truths.collection(data, "manifestos"), "en fr nl de es", 20, 0
    )
    news = model("bbc-100", lambda: truths.collection(data, "bbc-news"), "en", 100, 0)
    print("| Population | Interval | 10 | 30 | 100 | 1,000 |\n|---|---|---:|---:|---:|---:|")
    for name, fitted, cluster, predictors in [
        ("BBC's articles, K = 100", news, ["id"], "label == 'sport'; label == 'tech'"),
        ("x-stance's comments", comments, ["id"], "stance == 'FAVOR'; question_id"),
        ("x-stance's authors", comments, ["author"], "stance == 'FAVOR'; question_id"),
        ("x-stance's questions", comments, ["question_id"], "stance == 'FAVOR'; question_id"),
        ("Whole manifestos", manifestos, ["country", "party", "year"], "year; country == 'be'"),
    ]:
        documents = observe(as_fitted(fitted))
        labels: pd.DataFrame = documents.labels.to_pandas()
        units = labels.groupby(cluster, dropna=False).ngroup().to_numpy()
        x = np.column_stack([labels.eval(each.strip()) for each in predictors.split(";")]).astype(
            float
        )
        theta = documents.theta
        rare = np.argsort(theta.counted.sum(axis=0))[: len(theta.prior) // 5]
        for kind in ("share", "effect"):
            cells = []
            for size in (10, 30, 100, 1000):
                n = runs // (4 if size == 1000 else 1)
                found = (
                    of_shares(theta, units, size, n)
                    if kind == "share"
                    else of_effects(theta, units, x, size, n)
                )
                cells.append(f"{found.mean():.1%} ({found[..., rare].mean():.1%})")
            print(f"| {name} | {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    run(main)
