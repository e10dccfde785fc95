"""The report's comparisons: by language, and by columns of the metadata."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from dtopics.cluster import OnStage
from dtopics.display.report.columns import Columns, shortened
from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings.compare import Comparison, compare_observed, what_is_compared
from dtopics.findings.documents import Observed
from dtopics.findings.verdicts import cautions, outcome
from dtopics.model.fitted import FittedModel
from dtopics.settings import Clustering, Comparing

# A comparison's chart has at most so many groups, and so many groups × topics.
_MOST_GROUPS, _MOST_CELLS = 600, 100_000
_OF_A_FINDING = "topic documents share low high others words words_in against".split()  # noqa: SIM905
_LONGEST_NAME = 80


def describe_groups(
    model: FittedModel, documents: Observed, columns: Columns, tell: OnStage
) -> list[dict[str, Any]]:
    """One that the user asked for must succeed. Another is left out if it fails, with a notice."""
    found = []
    for done, by in enumerate(columns.compared):
        tell("Comparing groups", done, len(columns.compared))
        try:
            found.append(_compare(model, documents, by))
        except InputError as error:
            if by in columns.asked:
                raise
            notice(f"The report does not compare by {by[0]!r}. {error}")
    return found


def _compare(model: FittedModel, documents: Observed, by: Sequence[str]) -> dict[str, Any]:
    """Its sentences are for a reader who has only the page, so they give no advice on settings."""
    with warnings.catch_warnings(record=True, action="always") as notices:
        comparison = compare_observed(model, documents, Comparing(tuple(by)), Clustering())
        rows, chart = comparison.differences, _chart(comparison)
    sources = " and ".join(comparison.clusters.columns)
    # One for each topic, or the list could be all of one.
    firsts = rows[rows["finding"].fillna(False)].drop_duplicates("topic").to_dict("records")
    return {
        "by": " and ".join(by),
        "verdict": outcome(what_is_compared(comparison), comparison.differences_table, model),
        "notes": [
            *(str(each.message) for each in notices if each.category is LeftOut),
            f"Documents with the same {sources} are alike, so they count as one source."
            if sources
            else "Each document counts as a source of its own.",
        ],
        "findings": [
            {name: row[name] for name in _OF_A_FINDING}
            | {"group": shortened(comparison.group_name(row), _LONGEST_NAME)}
            for row in firsts
        ],
        "reasons": cautions(rows),
        **chart,
    }


def _chart(comparison: Comparison) -> dict[str, Any]:
    """The shares of all groups or, if they are too many, of those with the most documents."""
    table, shown = comparison.groups.table, comparison.model.names.shown
    most = min(_MOST_GROUPS, _MOST_CELLS // len(shown))
    kept = np.sort(np.argsort(-comparison.sizes, kind="stable")[:most])
    names = map(comparison.group_name, table.take(kept).to_pylist())
    values, is_adjusted = comparison.comparable_shares
    values = values[:, kept].transpose(2, 0, 1).round(5)
    values = np.where(np.isnan(values), np.array(None), values)
    # With a second column, several groups would be at one place on the line.
    scale = comparison.groups.scale if table.num_columns == 1 else None
    return {
        "groups": [shortened(name, _LONGEST_NAME) for name in names],
        "n_groups": len(table),
        "documents": comparison.sizes[kept].tolist(),
        "sparse": comparison.is_sparse[kept].tolist(),
        "places": scale and table[scale].to_numpy()[kept].astype(float).tolist(),
        "shares": dict(zip(shown, values.tolist(), strict=True)),
        "adjusted": is_adjusted,
    }
