"""`effects`: how each topic's share goes with several things at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse.csgraph import connected_components

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings import dates, formula, verdicts
from dtopics.findings.artefacts import Artefacts
from dtopics.findings.clusters import Clusters, find_clusters
from dtopics.findings.documents import Observed
from dtopics.findings.regression import Fitted, Regression
from dtopics.findings.selection import Source, select
from dtopics.findings.sources import Question
from dtopics.findings.statistics import RISK, cells_of, members
from dtopics.findings.tables import to_frame, write_table
from dtopics.model.fitted import FittedModel
from dtopics.model.topics import with_names
from dtopics.settings import Clustering, Plotting
from dtopics.storage import Path

ALIASED = "The earlier terms already determine this one."

# A curve as a whole is tested by the differences between so many of its points.
_TESTED_POINTS = 6
_CURVE_POINTS = 40
_FAR_OUT = 3  # interquartile ranges
# A language takes part in an interaction if it carries this share of its weights.
_TAKES_PART = 0.02


@dataclass(frozen=True, repr=False)
class Effects:
    """A regression of each topic's share on the documents' metadata.

    `TopicModel.regression` makes one.

    Examples
    --------
    >>> found = model.regression("subject")
    >>> found.write("effects.csv")
    >>> found.plot("effects.pdf")
    """

    model: FittedModel
    documents: Observed
    predictors: formula.Predictors
    clusters: Clusters

    @property
    def table(self) -> pd.DataFrame:
        """What `TopicModel.effects` gives."""
        return to_frame(self._table)

    @property
    def verdict(self) -> str:
        """The result in a few sentences, with the reasons for any tests that have no verdict."""
        by = ", ".join(dict.fromkeys(self.predictors.columns.values()))
        lines = verdicts.summarise(f"By {by}", self._table, self.model, self.documents)
        return "\n".join([*lines, *self.clusters.caveats, *self._units()])

    def write(self, out: Path, *, overwrite: bool = False) -> None:
        """Write the table to a .csv, .tsv or .parquet file."""
        write_table(out, [self._table], overwrite)

    def plot(
        self, out: Path, *, topics: Sequence[int] | None = None, overwrite: bool = False
    ) -> None:
        """Draw a row for each of these topics, or of those with the surest effects.

        A number gets a curve of the expected share, with all else as it is on average. Any other
        term gets its estimates. The file is a .png, .svg or .pdf.
        """
        from dtopics.findings import figures, plot_effects

        ranked = self._table.sort_by("p")
        chosen = Plotting.of(topics=topics).topics
        panels = verdicts.panels(ranked, self.model, chosen, usual=6)
        terms = [
            self._curve(term)
            or plot_effects.Levels(self._against(term), [self.predictors.names[at] for at in own])
            for term, own in self.predictors.terms.items()
        ]
        shown = self.model.names.shown
        figures.write(out, overwrite, lambda: plot_effects.draw(self.table, terms, panels, shown))

    @cached_property
    def _regression(self) -> Regression:
        """Each language gets a level of its own, so that terms are estimated within languages.

        The smallest come first, so that a term which only repeats languages keeps the largest.
        """
        languages = self.documents.languages
        present, sizes = np.unique(languages, return_counts=True)
        levels = languages[:, None] == present[np.argsort(sizes, kind="stable")]
        matrix = np.hstack([self.predictors.matrix, levels, *self._slopes(levels[:, :-1])])
        return Regression(matrix, languages, self.clusters.numbers, len(self.model.langs))

    def _slopes(self, levels: np.ndarray) -> Iterator[np.ndarray]:
        """Each language's own slopes for the parts of an interaction.

        The model's artefacts scale a language's slopes, which would pass for an interaction with
        whatever goes with the language. They are centred, so the terms are the mean language's.
        """
        matrix, terms = self.predictors.matrix, self.predictors.terms
        for term, own in terms.items():
            if any(set(term) < set(other) for other in terms):
                centred = matrix[:, own] - matrix[:, own].mean(axis=0)
                yield from (centred * (level - level.mean())[:, None] for level in levels.T)

    @cached_property
    def _table(self) -> pa.Table:
        regression, shown = self._regression, self.model.names.shown
        names, own = self.predictors.names[1:], slice(1, len(self.predictors.names))
        pieces = [regression.estimate(regression.weights[own], self.documents.theta)]
        compared, tries = [self._compared_languages(regression.weights[own])], [1] * len(names)
        for term in filter(self._has_curve, [(name,) for name in sorted(self.predictors.splines)]):
            points = self._along(term, _TESTED_POINTS)[1]
            rises = np.array([later - earlier for earlier, later in combinations(points, 2)])
            pieces.append(regression.estimate(rises, self.documents.theta).surest())
            compared.append(np.array([regression.sets_apart(rises).any(axis=0)]))
            names, tries = [*names, f"{term[0]}[rise]"], [*tries, len(rises)]
        fitted, languages = Fitted.joined(pieces), np.concatenate(compared)
        is_kept = np.append(regression.kept[own], np.ones(len(pieces) - 1, bool))
        estimates = verdicts.Estimates(
            fitted.parts,
            fitted.spread,
            fitted.is_testable,
            np.asarray(languages.any(axis=1)),
            languages,
            tries=np.array(tries)[:, None],
        )
        columns: dict[str, Any] = {
            "topic": np.tile(shown, len(names)),
            "term": np.repeat(names, len(shown)),
        }
        values = np.where(is_kept[:, None], fitted.values, np.nan)
        ends = fitted.interval(RISK / estimates.tries)
        for name, each in zip(("estimate", "low", "high"), [values, *ends], strict=True):
            columns[name] = pa.array(each.ravel(), from_pandas=True)
        columns |= verdicts.judge(estimates, Artefacts.of(self.model, self.documents))
        columns |= verdicts.words_of(self.model, estimates)
        columns["reason"] = pc.if_else(is_kept.repeat(len(shown)), columns["reason"], ALIASED)
        return with_names(pa.table(columns).sort_by("topic"), self.model)

    def _compared_languages(self, weights: np.ndarray) -> np.ndarray:
        """For each coefficient, the languages that it sets against each other, if any.

        It does so if a language's weights do not cancel. So does an interaction with such a term,
        since the model's artefacts scale a language's slopes as they do its levels.
        """
        regression, predictors = self._regression, self.predictors
        mass, compared = regression.by_language(abs(weights)), regression.sets_apart(weights)
        languages = self.documents.languages
        tied = {
            name
            for name, values in predictors.values.items()
            if _splits_languages(values, languages)
        }
        for term, own in predictors.terms.items():
            if len(term) > 1 and tied & set(term):
                rows = np.array(own) - 1
                takes_part = mass[rows] > _TAKES_PART * mass[rows].sum(axis=1, keepdims=True)
                compared[rows] |= takes_part & (takes_part.sum(axis=1, keepdims=True) > 1)
        return compared

    def _units(self) -> Iterator[str]:
        for name, values in self.predictors.values.items():
            if values.dtype == "category":
                baseline, column = values.cat.categories[0], self.predictors.columns[name]
                yield (
                    f"Each {column} is set against {baseline} ({(values == baseline).sum():,} "
                    f"documents). For another, write C({column}, 'value')."
                )
            elif name in self.predictors.splines:
                yield f"{name}[rise] is the surest difference between two points of the curve."
            elif name in self.predictors.dated:
                yield f"The slope of {name} is for a year."

    def _against(self, term: tuple[str, ...]) -> str:
        values = self.predictors.values[term[0]]
        if len(term) == 1 and values.dtype == "category":
            return f"{self.predictors.columns[term[0]]}, against {values.cat.categories[0]}"
        return ":".join(term)

    def _has_curve(self, term: tuple[str, ...]) -> bool:
        """Whether it is a number that takes part in no interaction."""
        terms = self.predictors.terms
        is_alone = term in terms and not any(set(term) < set(other) for other in terms)
        return len(term) == 1 and is_alone and self.predictors.values[term[0]].dtype != "category"

    def _along(self, term: tuple[str, ...], n_points: int) -> tuple[np.ndarray, np.ndarray]:
        """Some values of a number, and the documents' weights in the expected share at each."""
        values, own = self.predictors.values[term[0]], self.predictors.terms[term]
        distinct, firsts = np.unique(values, return_index=True)
        # Among far outliers the band is huge, and the rest of the curve would be squeezed.
        low, high = np.quantile(values, [0.25, 0.75])
        reach = _FAR_OUT * (high - low) or np.inf
        inside = np.flatnonzero((distinct >= low - reach) & (distinct <= high + reach))
        places = np.linspace(distinct[inside[0]], distinct[inside[-1]], n_points)
        chosen = np.unique(distinct.searchsorted(places).clip(max=inside[-1]))
        columns = self.predictors.matrix[:, own]
        away = columns[firsts[chosen]] - columns.mean(axis=0)
        return distinct[chosen], away @ self._regression.weights[own] + 1 / len(values)

    def _curve(self, term: tuple[str, ...]) -> Any:
        from dtopics.findings.plot_effects import Curve

        if not self._has_curve(term):
            return None
        (name,), (places, weights) = term, self._along(term, _CURVE_POINTS)
        fitted = self._regression.estimate(weights, self.documents.theta)
        if not name.startswith("log("):
            places = formula.as_days(places) if name in self.predictors.dated else places
            name = self.predictors.columns[name]
        return Curve(name, places, np.array([fitted.values, *fitted.interval()]))


def estimate_effects(
    model: FittedModel, text: str, source: Source, clustering: Clustering
) -> Effects:
    terms, variables = formula.parse(text)
    documents = select(model, source)
    names = list(dict.fromkeys(documents.spelling(each.column) for each in variables.values()))
    for name in names:
        if missing := (column := _without_missing_dates(documents, name, model.langs)).null_count:
            if missing == len(column):
                raise InputError(f"No document has a value in the column {name!r}. Choose another.")
            notice(f"Left out documents that have no {name}: {missing:,}.", LeftOut)
            documents = documents.take(np.flatnonzero(column.is_valid()))
    documents = documents.take(
        documents.first_copies(cells_of(*_codes(documents, names).values())[0])
    )
    predictors = formula.build(terms, variables, documents, model.langs)
    question = Question({}, [])
    for name, values in predictors.values.items():
        if values.dtype == "category" or values.nunique() == 2:
            question.groups[predictors.columns[name]] = values.factorize(sort=True)[0]
        else:
            question.scales.append(values.to_numpy())
    clusters = find_clusters(documents, clustering.cluster, question)
    return Effects(model, documents.in_clusters(clusters.numbers), predictors, clusters)


def _without_missing_dates(documents: Observed, name: str, langs: Sequence[str]) -> pa.Array:
    column = documents.column(name)
    if dates.look_like_dates(column, langs):
        return dates.periods(column, name, dates.shortest_period(column, langs), langs)
    return column


def _codes(documents: Observed, names: list[str]) -> dict[str, np.ndarray]:
    return {
        name: np.array(documents.column(name).dictionary_encode().indices, np.int64)
        for name in names
    }


def _splits_languages(values: pd.Series, languages: np.ndarray) -> bool:
    """Whether some of a factor's levels share no language with the others."""
    if values.dtype != "category":
        return bool(values.groupby(languages).nunique().max() == 1)
    shared = members(np.array(values.cat.codes, np.int64)) @ members(languages).T
    return bool(connected_components(shared @ shared.T, directed=False)[0] > 1)
