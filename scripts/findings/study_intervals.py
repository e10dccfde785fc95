"""How often `compare`'s intervals cover, and how often shuffled labels give a finding.

    python -m scripts.findings.study_intervals MODEL...

A model's training pairs stand for a population, whose mean θ is therefore known. Groups are drawn
from it at random, so none differs from another.
"""

import argparse

import numpy as np
from scipy import stats

import dtopics
from dtopics.findings.statistics import RISK, Sums, contrasts, intervals

SIZES = (5, 10, 30, 100, 1000)


def summed(theta, groups):
    sums = Sums(np.zeros(groups.max() + 1, int), theta.shape[2])
    sums.add(theta, groups)
    return sums


def coverage(theta, size, random):
    """Of our intervals, and of the textbook's t interval over documents."""
    count = max(50, 20_000 // size)
    drawn = theta[:, random.integers(theta.shape[1], size=count * size)]
    groups = np.broadcast_to(np.arange(count).repeat(size), drawn.shape[:2])
    sums, truth = summed(drawn, groups), theta.mean(axis=(0, 1))
    low, high = intervals(sums)
    error = np.sqrt((sums.second / sums.documents - sums.shares**2).clip(0) / (sums.documents - 1))
    textbook = abs(sums.shares - truth) <= stats.t.isf(RISK / 2, sums.documents - 1) * error
    return ((low <= truth) & (truth <= high)).mean(), textbook.mean()


def false_findings(theta, draw, shuffles):
    """The share of shuffles with any finding."""
    found = (contrasts(summed(theta, draw())).adjusted < RISK for _ in range(shuffles))
    return np.mean([each.any() for each in found])


def shuffles(shape, random):
    def by_pair(chances):
        return lambda: np.broadcast_to(random.choice(len(chances), shape[1], p=chances), shape)

    ways = {"halves": by_pair([0.5] * 2), "a twentieth": by_pair([0.05, 0.95])}
    ways["20 groups"] = by_pair([0.05] * 20)
    if shape[0] > 1:
        ways["sides"] = lambda: random.random(shape).argsort(axis=0)
    return ways


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--shuffles", type=int, default=200)
    options, random = parser.parse_args(), np.random.default_rng(0)
    for model in map(dtopics.load, options.models):
        theta = np.array([model.doc_topics(lang, linked=False) for lang in model.langs])
        theta = theta[:, ~np.isnan(theta).any(axis=(0, 2))]
        print(f"{theta.shape[1]:,} pairs in {', '.join(model.langs)}, {model.n_topics} topics")
        for size in SIZES:
            ours, textbook = coverage(theta, size, random)
            print(f"  groups of {size}: {ours:.1%} covered; t interval {textbook:.1%}")
        theta = theta[:, random.permutation(theta.shape[1])[:2000]]
        for name, draw in shuffles(theta.shape[:2], random).items() if options.shuffles else ():
            print(f"  {name}: findings in {false_findings(theta, draw, options.shuffles):.1%}")


if __name__ == "__main__":
    main()
