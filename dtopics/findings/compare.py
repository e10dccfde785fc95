"""`compare`: one pass over the documents, and the tables that come of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings import statistics
from dtopics.findings.documents import blocks, find_sides
from dtopics.findings.groups import Groups, check_columns, chosen, group
from dtopics.findings.tables import to_frame, write_table
from dtopics.model.fitted import FittedModel
from dtopics.model.topics import with_names
from dtopics.readers import metadata
from dtopics.readers.cells import column_key, label
from dtopics.settings import Comparing, Plotting
from dtopics.storage import Path

#: The most groups × topics.
MOST_ROWS = 2_000_000

_SHARES = ("topic", "documents", "share", "low", "high")
_DIFFERENCES = ("others", "difference", "ratio", "p", "p_adjusted", "finding")


_PERIODS = {
    "decade": "{0.year}s",
    "year": "{0.year}",
    "quarter": "{0.year} Q{1}",
    "month": "{0.year}-{0.month:02}",
    "week": "week of {0}",
    "day": "{0}",
}


@dataclass(frozen=True)
class Comparison:
    """Each topic's share in each group of documents, and the tests of their differences."""

    model: FittedModel
    groups: Groups
    compared: str  #: the column whose values are compared, within each value of any other
    sums: statistics.Sums

    @cached_property
    def intervals(self) -> tuple[np.ndarray, np.ndarray]:
        return statistics.intervals(self.sums)

    @cached_property
    def contrasts(self) -> statistics.Contrasts:
        return statistics.contrasts(self.sums)

    @property
    def scale(self) -> str | None:
        """The column that a line can run along: the time, or else one of five numbers or more."""
        for name, column in zip(
            self.groups.table.column_names, self.groups.table.columns, strict=True
        ):
            is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
            if is_number and len(column.unique()) >= 5:
                return self.groups.time or str(name)
        return self.groups.time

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

    def write(self, out: Path, *, differences: bool = False, overwrite: bool = False) -> None:
        """Write the shares, or else the differences, to a .csv, .tsv or .parquet file."""
        write_table(out, [self.differences_table if differences else self.shares_table], overwrite)

    def plot(
        self, out: Path, *, topics: Sequence[int] | None = None, overwrite: bool = False
    ) -> None:
        """Draw the shares of these topics, or of those that differ most, as .png, .svg or .pdf."""
        from dtopics.findings.plot import plot

        plot(self, out, Plotting.of(topics=topics).topics, overwrite)

    def group_name(self, row: Mapping[str, Any]) -> str:
        table, _, time, every = self.groups
        values = {name: row[name] for name in table.column_names}
        if time and every:
            values[time] = _PERIODS[every].format(row[time], (row[time].month + 2) // 3)
        return ", ".join(str(label(value)) for value in values.values())

    @property
    def verdict(self) -> str:
        adjusted, groups = self.contrasts.adjusted, self.groups
        names = {groups.time: groups.every}
        by = names.get(self.compared, self.compared)
        others = [names.get(n, n) for n in groups.table.column_names if n != self.compared]
        by = f"{by}, within each {others[0]}" if others else by
        if not adjusted.size:
            return (
                f"By {by}, nothing can be tested: that takes several groups of several documents."
            )
        differing = int((adjusted < statistics.RISK).any(axis=0).sum())
        count = {0: "none", adjusted.shape[1]: "all"}.get(differing, differing)
        return (
            f"By {by}, {count} of the {adjusted.shape[1]} topics differ{'s' * (differing < 2)} by "
            f"more than chance would give in {adjusted.size:,} tests."
        )

    @cached_property
    def shares_table(self) -> pa.Table:
        """A row per group and topic."""
        if lone := int((~self.sums.has_spread).sum()):
            notice(
                f"{lone:,} of the {len(self.groups.table):,} groups have one document or pair, so "
                "they have no interval and no test."
                + " A longer `every` has more."
                * (self.groups.every not in (None, "decade"))
            )
        columns = dict(zip(("low", "high"), self.intervals, strict=True))
        return self._table(np.arange(len(self.groups.table)), columns)

    @cached_property
    def differences_table(self) -> pa.Table:
        """A row per tested group and topic: the findings, and then the rest, largest first."""
        rows, others, p, adjusted = self.contrasts
        shares, found = self.sums.shares[rows], adjusted < statistics.RISK
        values = others, shares - others, shares / others, p, adjusted, found
        ends = {"low": self.intervals[0][rows], "high": self.intervals[1][rows]}
        table = self._table(rows, ends | dict(zip(_DIFFERENCES, values, strict=True)))
        return table.take(np.lexsort((-abs(shares - others).ravel(), ~found.ravel())))

    def leading_topics(self, n: int) -> list[int]:
        """Those with the largest findings, or else with the most varied shares."""
        ranked = self.differences_table["topic"].to_pylist()
        spread = np.ptp(self.sums.shares, axis=0) + 1e-9 * self.sums.shares.mean(axis=0)
        ranked += [self.model.names.shown[place] for place in np.argsort(-spread, kind="stable")]
        return list(dict.fromkeys(ranked))[:n]

    def _table(self, rows: np.ndarray, columns: dict[str, np.ndarray]) -> pa.Table:
        shown, sums = self.model.names.shown, self.sums
        table = self.groups.table.take(rows.repeat(len(shown)))
        table = table.append_column("topic", pa.array(np.tile(shown, len(rows))))
        sizes = sums.documents[rows, 0].astype(np.int64).repeat(len(shown))
        for name, values in {"documents": sizes, "share": sums.shares[rows], **columns}.items():
            table = table.append_column(name, pa.array(values.ravel(), from_pandas=True))
        return with_names(table, self.model)


def compare(
    model: FittedModel, how: Comparing, collections: Path | Sequence[Path] = ()
) -> Comparison:
    by = ["language" if column_key(name) in ("language", "lang") else name for name in how.by]
    how, known = Comparing(tuple(dict.fromkeys(by)), how.every), dict[str, None]()
    batches, tables = [], []
    for sides in find_sides(model, collections):
        known |= dict.fromkeys(name for side in sides for name in side.labels.column_names)
        # Of the labels, only the chosen ones are kept for the pass over θ.
        tables += [chosen(side.labels, [*how.by, "language"]) for side in sides]
        batches.append([side._replace(labels=side.labels.select([])) for side in sides])
    check_columns(how.by, list(known))
    schema = metadata.common_types(table.schema for table in tables)
    labels = pa.concat_tables(metadata.conform(table, schema) for table in tables)
    is_there = np.concatenate([side.is_there for sides in batches for side in sides])
    has_words = np.concatenate([side.has_words for sides in batches for side in sides])
    if not has_words.any():
        raise InputError("No document has a word that the model knows, so none can be compared.")
    if blank := int((is_there & ~has_words).sum()):
        notice(f"Left out documents that have no known word: {blank:,}.", LeftOut)
    groups = group(labels, has_words, how, model.langs)
    compared = _compared(model, groups, labels["language"].filter(has_words).unique().to_pylist())
    groups = _with_free_names(groups, model)
    if (size := len(groups.table) * len(model.names.shown)) > MOST_ROWS:
        raise InputError(
            f"{len(groups.table):,} groups make {size:,} rows, and the limit is {MOST_ROWS:,}. "
            "Compare by a column with fewer values, or give `every` a longer period."
        )
    strata = np.zeros(len(groups.table), int)
    if len(how.by) == 2:
        strata = np.array(groups.table[1 - compared].combine_chunks().dictionary_encode().indices)
    sums, start = statistics.Sums(strata, len(model.names.shown)), 0
    for sides in batches:
        size = len(sides) * len(sides[0].is_there)
        own, start = groups.of_documents[start : start + size].reshape(len(sides), -1), start + size
        for rows, theta in blocks(sides, model.n_topics):
            folded = model.names.fold(theta.reshape(-1, theta.shape[2]))
            sums.add(folded.reshape(*theta.shape[:2], -1), own[:, rows])
    return Comparison(model, groups, groups.table.column_names[compared], sums)


def _compared(model: FittedModel, groups: Groups, langs: list[str]) -> int:
    """The first column that is not the time. Topics that are not aligned rule out the language."""
    names = groups.table.column_names
    ranked = sorted(names, key=lambda name: name == groups.time)
    if problem := model.unaligned(*langs):
        if "language" not in names or len(names) == 1:
            advice = "Compare by a column and the language, which keeps the languages apart."
            raise InputError(f"{problem} {advice}")
        notice(f"{problem} So the languages are not tested against each other.")
        ranked.remove("language")
    return int(names.index(ranked[0]))


def _with_free_names(groups: Groups, model: FittedModel) -> Groups:
    """Where a user's column is called as one of the results is, it gets `input_` before it."""
    taken = {*_SHARES, *_DIFFERENCES, *["name"] * bool(model.names)}
    new = {name: f"input_{name}" for name in groups.table.column_names if name in taken}
    return groups._replace(
        table=groups.table.rename_columns(new), time=new.get(groups.time or "", groups.time)
    )
