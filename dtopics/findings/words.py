"""A comparison in words, for the terminal and the report."""

from collections.abc import Mapping
from typing import Any

from dtopics.findings.compare import Comparison
from dtopics.findings.statistics import RISK
from dtopics.readers.cells import label

_PERIODS = {
    "decade": "{0.year}s",
    "year": "{0.year}",
    "quarter": "{0.year} Q{1}",
    "month": "{0.year}-{0.month:02}",
    "week": "week of {0}",
    "day": "{0}",
}


def group_name(comparison: Comparison, row: Mapping[str, Any]) -> str:
    table, _, time, every = comparison.groups
    values = {name: row[name] for name in table.column_names}
    if time and every:
        values[time] = _PERIODS[every].format(row[time], (row[time].month + 2) // 3)
    return ", ".join(str(label(value)) for value in values.values())


def verdict(comparison: Comparison) -> str:
    adjusted, groups = comparison.contrasts.adjusted, comparison.groups
    names = {groups.time: groups.every}
    by = names.get(comparison.compared, comparison.compared)
    others = [names.get(n, n) for n in groups.table.column_names if n != comparison.compared]
    by = f"{by}, within each {others[0]}" if others else by
    if not adjusted.size:
        return f"By {by}, nothing can be tested: that takes several groups of several documents."
    differing = int((adjusted < RISK).any(axis=0).sum())
    count = {0: "none", adjusted.shape[1]: "all"}.get(differing, differing)
    return (
        f"By {by}, {count} of the {adjusted.shape[1]} topics differ{'s' * (differing < 2)} by more "
        f"than chance would give in {adjusted.size:,} tests."
    )
