"""Whether a difference is real. `compare`, `effects` and the report all ask `judge`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from dtopics.errors import InputError
from dtopics.findings.artefacts import OF_LANGUAGES, WITHIN_ARTEFACTS, Artefacts, what_would_help
from dtopics.findings.documents import Observed
from dtopics.findings.statistics import RISK, Spread, holm
from dtopics.model.fitted import FittedModel
from dtopics.settings import Listing

TOO_FEW = "Too few independent documents to show how much they vary."
DRIFTED = "In this language the topic has drifted from its keywords."

# Of a difference, so much may come from languages in which its topic has drifted.
_MOST_DRIFTED = 0.25
_MOST_PANELS = 60
_WORDS = Listing(5, relevance=0.6)


class Estimates(NamedTuple):
    """Some differences in the share of each topic. Arrays have a row per difference."""

    parts: np.ndarray  #: what each language adds to it, as (differences, languages, topics)
    spread: Spread
    is_testable: np.ndarray  #: one for all topics, as is the next
    compares_languages: np.ndarray
    #: Which ones it compares, as (differences, languages), where that is not all that add to it.
    compared: np.ndarray | None = None
    #: Where a finding would rest on the assumption that a few clusters vary as all the others do.
    is_thin: np.ndarray | bool = False
    #: Each is the best of so many that were tried, as (differences, 1).
    tries: np.ndarray | int = 1

    @property
    def values(self) -> np.ndarray:
        return self.parts.sum(axis=1)


def judge(estimates: Estimates, artefacts: Artefacts) -> dict[str, pa.Array]:
    """The columns p, p_adjusted, finding and reason, with a row per difference and topic.

    A difference is a finding if it is beyond chance, allowing for all the tests. One between
    languages must also be beyond what the model alone could cause. Where that is unknown, or only
    chance is ruled out, there is no verdict.
    """
    values, shape = estimates.values, estimates.values.shape
    (allowance, largest), reasons = np.zeros((2, *shape)), np.full(shape, None, object)
    for row in np.flatnonzero(estimates.compares_languages):
        compared = 1 if estimates.compared is None else estimates.compared[row][:, None]
        allowance[row], largest[row], reasons[row] = artefacts.allow(
            estimates.parts[row] * compared
        )
    parts = abs(estimates.parts)
    reasons[(parts * artefacts.drifted).sum(axis=1) > _MOST_DRIFTED * parts.sum(axis=1)] = DRIFTED
    reasons[~estimates.is_testable] = TOO_FEW
    is_tested = np.equal(reasons, None)  # type: ignore[call-overload]

    def test(differences: np.ndarray) -> np.ndarray:
        found = np.full((2, *shape), np.nan)
        p = (estimates.spread.p_values(differences) * estimates.tries).clip(max=1)[is_tested]
        found[:, is_tested] = p, holm(p)
        return found

    of_chance, of_both = test(values), test((abs(values) - allowance).clip(0))
    is_finding = (of_both[1] < RISK) & (abs(values) > largest)
    reasons[(of_chance[1] < RISK) & ~is_finding & (allowance > 0)] = WITHIN_ARTEFACTS
    reasons[is_finding & estimates.is_thin] = TOO_FEW
    has_none = np.not_equal(reasons, None).ravel()  # type: ignore[call-overload]
    p, adjusted = np.where(is_finding | (allowance == 0), of_both, of_chance)
    columns = {"p": p, "p_adjusted": adjusted, "finding": is_finding}
    columns = {name: pa.array(each.ravel(), mask=has_none) for name, each in columns.items()}
    return columns | {"reason": pa.array(reasons.ravel(), pa.string())}


def words_of(model: FittedModel, estimates: Estimates) -> dict[str, pa.Array]:
    """The columns words and words_in: a topic's words in the language that a difference is from.

    Within languages that is the one which adds most to it. Between them it is the group's own.
    """
    direction = np.where((estimates.values < 0) & ~estimates.compares_languages[:, None], -1, 1)
    direction[~estimates.is_testable] = 1
    languages = np.where(
        estimates.parts == 0, -np.inf, estimates.parts * direction[:, None]
    ).argmax(axis=1)
    lists = [model.top_words(lang, _WORDS, shown=True) for lang in model.langs]
    words = pa.array([", ".join(own) for topics in lists for own in topics], pa.string())
    places = languages * languages.shape[1] + np.arange(languages.shape[1])
    return {
        "words": words.take(places.ravel()),
        "words_in": pa.array(model.langs).take(languages.ravel()),
    }


def summarise(opening: str, table: pa.Table, model: FittedModel, documents: Observed) -> list[str]:
    """A table of `judge`'s verdicts in a few lines, with what would give more of them."""
    sentences = outcome(opening, table, model)
    if set(table["reason"].unique().to_pylist()) & set(OF_LANGUAGES):
        sentences.append(
            f"{what_would_help(model, documents)} Groups within one language can be compared in "
            "any case."
        )
    return sentences


def outcome(opening: str, table: pa.Table, model: FittedModel) -> list[str]:
    """How many topics differ, and why some tests have no verdict."""
    rows = table.select(["topic", "finding", "reason"]).to_pandas()
    judged, n_topics = int(rows["finding"].count()), len(model.names.shown)
    differing = rows["topic"][rows["finding"].eq(True)].nunique()
    count = {max(n_topics, 2): "all", 0: "none"}.get(differing, differing)
    if not judged:
        result = "no verdict can be given"
    elif differing or judged == len(rows):
        result = (
            f"{count} of the {n_topics} topics differ{'s' * (differing < 2)} by more than chance "
            f"would give in {judged:,} test{'s' * (judged > 1)}"
        )
    else:
        result = f"only {judged:,} of {len(rows):,} tests can be judged, and those find nothing"
    sentences = [f"{opening}, {result}."]
    for reason, number in rows["reason"].value_counts().items():
        sentences.append(
            f"No verdict in {number:,} of {len(rows):,} tests: {reason[0].lower()}{reason[1:]}"
        )
    return sentences


def cautions(rows: pd.DataFrame) -> dict[int, str]:
    """A reason for each topic that has no verdict at all, or none on some of its languages."""
    has_none = rows.groupby("topic")["finding"].transform("count") == 0
    doubtful = rows[has_none | rows["reason"].isin(OF_LANGUAGES)]
    return dict(doubtful.groupby("topic")["reason"].first().items())


class Panel(NamedTuple):
    """A topic in a figure."""

    topic: int
    title: str


def panels(
    ranked: pa.Table, model: FittedModel, topics: Sequence[int] | None, usual: int = 12
) -> list[Panel]:
    """These topics, or the first of a table of verdicts, each with the words of its first row."""
    rows = ranked.select(["topic", "finding", "reason", "words", "words_in"]).to_pandas()
    judged_first = rows.sort_values("finding", key=pd.isna, kind="stable")
    firsts = judged_first.groupby("topic", sort=False)[["words", "words_in"]].first()
    doubts = cautions(rows)
    topics = model.names.checked(topics, "topics") if topics else list(firsts.index[:usual])
    if len(topics) > _MOST_PANELS:
        raise InputError(f"A figure shows up to {_MOST_PANELS} topics. Give `topics` fewer.")
    found = []
    for topic in topics:
        words, lang = firsts.loc[topic]
        words = ", ".join(words.split(", ")[:3]) + f" ({lang})" * (len(model.langs) > 1)
        name = model.names.name(topic)
        called = words if name is None else f"{name}: {words}" if len(model.langs) > 1 else name
        found.append(Panel(topic, f"{topic}{'†' * (topic in doubts)} · {called}"))
    return found
