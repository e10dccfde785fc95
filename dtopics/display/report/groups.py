"""The report's comparisons: by language, and by each column of the metadata that makes groups."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from dtopics.cluster import OnStage
from dtopics.errors import InputError, LeftOut
from dtopics.findings import dates
from dtopics.findings.compare import Comparison, compare
from dtopics.model.fitted import FittedModel
from dtopics.settings import Comparing

_MOST_COLUMNS, _MOST_GROUPS, _MOST_YEARS = 4, 60, 300
_MOST_CELLS = 100_000
_FINDINGS = 10
_LONGEST_NAME = 80


def describe_groups(model: FittedModel, tell: OnStage) -> list[dict[str, Any]]:
    """A comparison that the data cannot support has its reason in place of its figures."""
    is_multilingual = len(model.langs) > 1
    columns = [*["language"] * is_multilingual, *_columns(model)]
    found: list[dict[str, Any]] = []
    is_unaligned = bool(model.unaligned())
    for done, column in enumerate(columns[is_unaligned:]):
        tell("Comparing groups", done, len(columns))
        by = (column, "language") if is_unaligned else (column,)
        try:
            with warnings.catch_warnings(record=True, action="always") as notices:
                comparison = compare(model, Comparing(by))
        except InputError as error:
            found.append({"by": column, "verdict": str(error).replace("`", "")})
            continue
        left_out = [str(each.message) for each in notices or () if each.category is LeftOut]
        found.append({"by": column, "notes": left_out, **_describe(comparison)})
    return found


def _columns(model: FittedModel) -> list[str]:
    """The first column of dates, and then those whose few values each have several documents."""
    own = ["id", "title", "language"]
    parts = model.parts[:: -(-len(model.parts) // 8)]
    tables = [model.labels(lang, part).given for lang in model.langs for part in parts]

    def fitting() -> Iterator[tuple[bool, str]]:
        for name in dict.fromkeys(n for t in tables for n in t.column_names if n not in own):
            chunks = [t[name].combine_chunks() for t in tables if name in t.column_names]
            column = pa.concat_arrays([c for c in chunks if c.type == chunks[0].type]).drop_null()
            if pa.types.is_nested(column.type) or (values := len(column.unique())) < 2:
                continue
            is_year = pa.types.is_integer(column.type) and "year" in name.lower()
            if dates.look_like_dates(column, model.langs) or (is_year and values <= _MOST_YEARS):
                yield False, name
            elif values <= min(_MOST_GROUPS, len(column) / len(model.langs) / 2):
                yield True, name

    found = list(fitting())
    time = [name for is_group, name in found if not is_group][:1]
    return [*time, *(name for is_group, name in found if is_group)][:_MOST_COLUMNS]


def _describe(comparison: Comparison) -> dict[str, Any]:
    table, ranked = comparison.groups.table, comparison.differences_table
    if comparison.sums.shares.size > _MOST_CELLS or len(table) > 2 * _MOST_YEARS:
        return {"verdict": f"{comparison.verdict} For its groups, run dtopics compare."}
    names = [comparison.group_name(row) for row in table.to_pylist()]
    firsts: dict[int, dict[str, Any]] = {}  # one for each topic, or the list could be all of one
    for row in ranked.filter(ranked["finding"]).to_pylist():
        firsts.setdefault(row["topic"], row)
    findings = [
        [names.index(comparison.group_name(row)), row["topic"], row["others"]]
        for row in list(firsts.values())[:_FINDINGS]
    ]
    values = np.array([comparison.sums.shares, *comparison.intervals]).round(5)
    scale = comparison.scale if table.num_columns == 1 else None
    return {
        "verdict": comparison.verdict,
        "groups": [name[:_LONGEST_NAME] for name in names],
        "documents": comparison.sums.documents[:, 0].tolist(),
        "places": scale and table[scale].to_numpy().astype(float).tolist(),
        "shares": dict(
            zip(
                comparison.model.names.shown,
                np.where(np.isnan(values), np.array(None), values).transpose(2, 0, 1).tolist(),
                strict=True,
            )
        ),
        "findings": findings,
    }
