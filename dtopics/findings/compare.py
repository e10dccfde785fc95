"""`compare`: each topic's share in each group of documents, and the tests of their differences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings import verdicts
from dtopics.findings.artefacts import Artefacts
from dtopics.findings.clusters import Clusters, find_clusters
from dtopics.findings.contrasts import Contrasts, against_the_rest
from dtopics.findings.documents import Observed
from dtopics.findings.groups import Groups, group
from dtopics.findings.selection import Source, select
from dtopics.findings.sources import Question
from dtopics.findings.statistics import Intervals, cells_of, members
from dtopics.findings.tables import to_frame, write_table
from dtopics.model.fitted import FittedModel
from dtopics.model.topics import with_names
from dtopics.settings import Clustering, Comparing, Plotting
from dtopics.storage import Path

#: The most groups × topics.
MOST_ROWS = 2_000_000
NO_OTHERS = "There is no other group to compare this one with."

_RESULTS = """topic documents share low high others difference ratio p p_adjusted finding reason
words words_in against""".split()  # noqa: SIM905
# Groups differ in their languages if this share of a group's documents would have to change.
_UNEVEN_MIX = 0.1


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each topic's share in each group of documents, and the tests of their differences.

    `TopicModel.comparison` makes one.

    Examples
    --------
    >>> print(model.comparison("subject").verdict)
    By subject, all of the 5 topics differ by more than chance would give in 25 tests.
    Each document counts as independent. If several have one source, give `cluster`.
    """

    model: FittedModel
    documents: Observed
    groups: Groups
    compared: str  #: the column whose values are compared, within each value of any other
    clusters: Clusters

    @property
    def shares(self) -> pd.DataFrame:
        """What `TopicModel.compare` gives."""
        return to_frame(self.shares_table, date_as_object=False)

    @property
    def differences(self) -> pd.DataFrame:
        """What `TopicModel.differences` gives."""
        return to_frame(self.differences_table, date_as_object=False)

    @property
    def by(self) -> list[str]:
        """The columns of both tables that say which group a row is about."""
        return list(self.groups.table.column_names)

    @property
    def verdict(self) -> str:
        """The result in a few sentences, with the reasons for any tests that have no verdict."""
        opening = what_is_compared(self)
        lines = verdicts.summarise(opening, self.differences_table, self.model, self.documents)
        return "\n".join([*lines, *self.clusters.caveats])

    def write(self, out: Path, *, differences: bool = False, overwrite: bool = False) -> None:
        """Write the shares, or else the differences, to a .csv, .tsv or .parquet file."""
        write_table(out, [self.differences_table if differences else self.shares_table], overwrite)

    def plot(
        self, out: Path, *, topics: Sequence[int] | None = None, overwrite: bool = False
    ) -> None:
        """Draw the shares of these topics, or of those that differ most, as .png, .svg or .pdf."""
        from dtopics.findings import figures, plot

        panels = verdicts.panels(
            self.differences_table, self.model, Plotting.of(topics=topics).topics
        )
        values, is_adjusted = self.comparable_shares
        marks = self.is_sparse, self._lacks_verdict
        chart = plot.Chart(self.groups, values, *marks, is_adjusted, self.model.names.shown)
        figures.write(out, overwrite, lambda: plot.draw(chart, panels))

    def group_name(self, row: Mapping[str, Any]) -> str:
        """What the group of a row of either table is called."""
        return self.groups.name(row)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups.of_documents)

    @property
    def is_sparse(self) -> np.ndarray:
        """The groups whose shares rest on so few clusters that figures should play them down."""
        clusters = self._intervals.clusters[:, 0]
        return (clusters < 4.5) & (4 * self.sizes < np.quantile(self.sizes, 0.9))

    @cached_property
    def estimates(self) -> np.ndarray:
        """The shares and the ends of their intervals, as (3, groups, topics)."""
        theta = self.documents.theta
        blocks = [self._intervals(dense, theta.strength[own]) for own, dense in theta.blocks()]
        return np.concatenate(blocks, 2)

    @cached_property
    def comparable_shares(self) -> tuple[np.ndarray, bool]:
        """`estimates` for figures, and whether they were adjusted for the groups' languages.

        A year with only Spanish texts would otherwise peak in every topic that Spanish uses more.
        A share is scaled by how much of it the group's languages alone would lead one to expect.
        """
        documents, in_group = self.documents, members(self.groups.of_documents)
        in_language = members(documents.languages, len(self.model.langs))
        mixes = (in_group @ in_language.T).toarray() / self.sizes[:, None]
        usual = in_language.sum(axis=1) / len(documents)
        across = self._contrasts.groups[self._contrasts.compares_languages]
        if (
            "language" in self.by
            or (abs(mixes - usual).sum(axis=1) < 2 * _UNEVEN_MIX).all()
            or self.sizes[across].sum() > _UNEVEN_MIX * len(documents)
        ):
            return self.estimates, False
        by_language = documents.theta.means(in_language)
        return (self.estimates * (usual @ by_language) / (mixes @ by_language)).clip(max=1), True

    @cached_property
    def shares_table(self) -> pa.Table:
        if lone := int(np.isnan(self.estimates[1, :, 0]).sum()):
            notice(
                f"{lone:,} of the {len(self.sizes):,} groups rest on about one document, pair or "
                "cluster, so they have no interval and no test."
                + " A longer `every` has more."
                * (self.groups.every not in (None, "decade"))
            )
        if problem := self._doubt_on_languages():
            notice(problem)
        columns = dict(zip(("share", "low", "high"), self.estimates, strict=True))
        return self._table(np.arange(len(self.sizes)), self.sizes, columns)

    @cached_property
    def differences_table(self) -> pa.Table:
        """The findings first, and within those and within the rest, the largest first."""
        found = self._contrasts
        if unused := int((self.sizes[found.groups] - found.documents).sum()):
            notice(
                f"The tests leave out {unused:,} documents, in languages in which their group has "
                "too few others to be compared with.",
                LeftOut,
            )
        difference = found.share - found.others
        columns = {name: getattr(found, name) for name in ("share", "low", "high", "others")}
        columns |= {"difference": difference, "ratio": found.share / found.others}
        columns |= self._verdicts
        columns |= verdicts.words_of(self.model, found.estimates)
        columns["against"] = _name_languages(found.against, self.model.langs)
        is_alone = np.isnan(found.others).ravel()
        columns["reason"] = pc.if_else(is_alone, NO_OTHERS, columns["reason"])
        table = self._table(found.groups, found.documents, columns)
        is_untested = np.repeat(~found.is_testable, difference.shape[1])
        is_finding = np.array(table["finding"].fill_null(False))
        return table.take(np.lexsort((-abs(difference).ravel(), is_untested, ~is_finding)))

    @cached_property
    def _verdicts(self) -> dict[str, pa.Array]:
        return verdicts.judge(self._contrasts.estimates, self._artefacts)

    @property
    def _lacks_verdict(self) -> np.ndarray:
        """As (groups, topics)."""
        found = np.zeros((len(self.sizes), len(self.model.names.shown)), bool)
        is_missing = np.array(self._verdicts["finding"].is_null())
        found[self._contrasts.groups] = is_missing.reshape(-1, found.shape[1])
        return found | found.any(axis=0) if len(found) == 2 else found

    @cached_property
    def _artefacts(self) -> Artefacts:
        return Artefacts.of(self.model, self.documents)

    @cached_property
    def _intervals(self) -> Intervals:
        return Intervals(self.groups.of_documents, self.clusters.numbers)

    @cached_property
    def _contrasts(self) -> Contrasts:
        strata = self.groups.codes(next((n for n in self.by if n != self.compared), None))
        return against_the_rest(
            self.documents, self.groups.of_documents, strata, self.clusters.numbers, self._artefacts
        )

    def _doubt_on_languages(self) -> str | None:
        if len(np.unique(self.documents.languages)) < 2:
            return None
        if "language" in self.by or self._contrasts.compares_languages.any():
            return (
                "The model alone can make the shares of two languages differ. Rely on a difference "
                "between them only where `differences` has a finding."
            )
        if self.comparable_shares[1]:
            return (
                "The groups differ in their languages, and so their plain shares do too. The "
                "tests and the figure allow for that. For the shares in each language, add "
                "language to `by`."
            )
        return None

    def _table(self, rows: np.ndarray, sizes: np.ndarray, columns: dict[str, Any]) -> pa.Table:
        shown = self.model.names.shown
        table = self.groups.table.take(rows.repeat(len(shown)))
        columns = {
            "topic": np.tile(shown, len(rows)),
            "documents": sizes.repeat(len(shown)),
        } | columns
        for name, values in columns.items():
            is_plain = isinstance(values, np.ndarray)
            table = table.append_column(
                name, pa.array(values.ravel(), from_pandas=True) if is_plain else values
            )
        return with_names(table, self.model)


def compare(
    model: FittedModel, how: Comparing, source: Source, clustering: Clustering
) -> Comparison:
    return compare_observed(model, select(model, source), how, clustering)


def compare_observed(
    model: FittedModel, documents: Observed, how: Comparing, clustering: Clustering
) -> Comparison:
    groups = group(documents, how, model.langs)
    if (size := len(groups.table) * len(model.names.shown)) > MOST_ROWS:
        raise InputError(
            f"{len(groups.table):,} groups make {size:,} rows, and the limit is {MOST_ROWS:,}. "
            "Compare by a column with fewer values, or give `every` a longer period."
        )
    rows = np.flatnonzero(groups.of_documents >= 0)
    rows = rows[documents.take(rows).first_copies(groups.of_documents[rows])]
    documents, groups = (
        documents.take(rows),
        groups._replace(of_documents=groups.of_documents[rows]),
    )
    compared = _compared(model, groups)
    name = groups.table.column_names[compared]
    called = groups.every if name == groups.time else name
    question = Question({str(called): groups.codes(name)[groups.of_documents]}, [])
    clusters = find_clusters(documents, clustering.cluster, question)
    documents, groups = documents.in_clusters(clusters.numbers), _with_free_names(groups, model)
    return Comparison(model, documents, groups, groups.table.column_names[compared], clusters)


def what_is_compared(comparison: Comparison) -> str:
    """Such as "By party, within each decade"."""
    periods, compared = {comparison.groups.time: comparison.groups.every}, comparison.compared
    by = periods.get(compared, compared)
    others = [periods.get(name, name) for name in comparison.by if name != compared]
    return f"By {by}, within each {others[0]}" if others else f"By {by}"


def _compared(model: FittedModel, groups: Groups) -> int:
    """The first column that is not the time, nor a language that could get no verdict."""
    has_bounds = any(any(each.artefacts) for each in model.alignments)
    names = groups.table.column_names
    ranked = sorted(
        names, key=lambda name: (name == "language" and not has_bounds, name == groups.time)
    )
    return int(names.index(ranked[0]))


def _name_languages(marks: np.ndarray, langs: list[str]) -> pa.Array:
    """From bool (groups, languages, topics), a text for each group and topic."""
    marks = marks.swapaxes(1, 2).reshape(-1, len(langs))
    numbers, firsts = cells_of(*marks.T)
    names = [",".join(np.compress(marks[row], langs)) or None for row in firsts]
    return pa.array(names, pa.string()).take(numbers)


def _with_free_names(groups: Groups, model: FittedModel) -> Groups:
    """Where a user's column is called as one of the results is, it gets `input_` before it."""
    taken = {*_RESULTS, *["name"] * bool(model.names)}
    new = {name: f"input_{name}" for name in groups.table.column_names if name in taken}
    return groups._replace(
        table=groups.table.rename_columns(new), time=new.get(groups.time or "", groups.time)
    )
