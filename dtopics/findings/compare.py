"""`compare`: one pass over the documents, and the tables that come of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings import statistics
from dtopics.findings.documents import blocks, find_sides
from dtopics.findings.groups import Groups, check_columns, chosen, group
from dtopics.model.fitted import FittedModel
from dtopics.model.topics import with_names
from dtopics.readers import metadata
from dtopics.readers.cells import column_key
from dtopics.settings import Comparing
from dtopics.storage import Path

#: The most groups × topics.
MOST_ROWS = 2_000_000

_SHARES = ("topic", "documents", "share", "low", "high")
_DIFFERENCES = ("others", "difference", "ratio", "p", "p_adjusted", "finding")


@dataclass(frozen=True)
class Comparison:
    """Arrays have a row per group, and a column per shown topic."""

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

    def shares(self) -> pa.Table:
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

    def differences(self) -> pa.Table:
        """A row per tested group and topic: the findings, and then the rest, largest first."""
        rows, others, p, adjusted = self.contrasts
        shares, found = self.sums.shares[rows], adjusted < statistics.RISK
        values = others, shares - others, shares / others, p, adjusted, found
        ends = {"low": self.intervals[0][rows], "high": self.intervals[1][rows]}
        table = self._table(rows, ends | dict(zip(_DIFFERENCES, values, strict=True)))
        return table.take(np.lexsort((-abs(shares - others).ravel(), ~found.ravel())))

    def leading_topics(self, n: int) -> list[int]:
        """Those with the largest findings, or else with the most varied shares."""
        ranked = self.differences()["topic"].to_pylist()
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
        for rows, theta in blocks(sides, model.shape.n_topics):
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
