"""The report's comparisons: by language, and by each column of the metadata that makes groups."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from dtopics.cluster import OnStage
from dtopics.errors import InputError, LeftOut
from dtopics.findings import dates
from dtopics.findings.compare import Comparison, compare_observed
from dtopics.findings.documents import observe
from dtopics.findings.verdicts import cautions
from dtopics.model.fitted import FittedModel
from dtopics.settings import Clustering, Comparing

_MOST_COLUMNS, _MOST_GROUPS, _MOST_YEARS = 4, 60, 300
_MOST_CELLS = 100_000
_OF_A_FINDING = ("topic", "share", "low", "high", "others", "words", "words_in", "against")
_LONGEST_NAME = 80


def describe_groups(model: FittedModel, tell: OnStage) -> list[dict[str, Any]]:
    """A comparison that the data cannot support has its reason in place of its figures."""
    columns = [*["language"] * (len(model.langs) > 1), *_columns(model)]
    with warnings.catch_warnings(record=True, action="always") as left_out:
        documents = observe(model) if columns else None
    found: list[dict[str, Any]] = []
    for done, column in enumerate(columns):
        assert documents
        tell("Comparing groups", done, len(columns))
        try:
            with warnings.catch_warnings(record=True, action="always") as notices:
                comparison = compare_observed(model, documents, Comparing((column,)), Clustering())
                described = _describe(comparison)
        except InputError as error:
            found.append({"by": column, "verdict": str(error).replace("`", "")})
            continue
        notes = [str(each.message) for each in [*left_out, *notices] if each.category is LeftOut]
        notes += [f"{comparison.clusters.describe()}."] * bool(comparison.clusters.columns)
        found.append({"by": column, "notes": notes, **described})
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
    table, verdict = comparison.groups.table, comparison.verdict.replace("`", "")
    if len(table) * len(comparison.model.names.shown) > _MOST_CELLS or len(table) > 2 * _MOST_YEARS:
        return {"verdict": f"{verdict} For its groups, run dtopics compare."}
    names = [comparison.group_name(row) for row in table.to_pylist()]
    rows = comparison.differences
    # One for each topic, or the list could be all of one.
    firsts = rows[rows["finding"].fillna(False)].drop_duplicates("topic").to_dict("records")
    values, is_adjusted = comparison.comparable_shares
    values = np.where(np.isnan(values), np.array(None), values.round(5)).transpose(2, 0, 1)
    scale = comparison.groups.scale
    return {
        "verdict": verdict,
        "groups": [name[:_LONGEST_NAME] for name in names],
        "documents": comparison.sizes.tolist(),
        "sparse": comparison.is_sparse.tolist(),
        "places": scale and table[scale].to_numpy().astype(float).tolist(),
        "shares": dict(zip(comparison.model.names.shown, values.tolist(), strict=True)),
        "adjusted": is_adjusted,
        "findings": [
            {name: row[name] for name in _OF_A_FINDING}
            | {"group": comparison.group_name(row)[:_LONGEST_NAME]}
            for row in firsts
        ],
        "reasons": cautions(rows),
    }
