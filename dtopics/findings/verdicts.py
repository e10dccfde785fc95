"""Whether a difference is real. `compare`, `effects` and the report all ask `judge`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError
from dtopics.findings.statistics import RISK, Spread, holm
from dtopics.model.alignment import advice
from dtopics.model.fitted import FittedModel
from dtopics.settings import Listing

TOO_FEW = "Too few independent documents to show how much they vary."
WITHIN_ARTEFACTS = "The model alone could make the languages differ this much."
NOT_ALIGNED = "The topics are not aligned between these languages."
NOT_SHOWN = "Nothing shows that this topic means the same in these languages."
NOT_MEASURED_ALIKE = "The counts of this topic's translated words do not confirm its shares."
#: The reasons that a closer tie between the languages would remove.
OF_LANGUAGES = (NOT_ALIGNED, NOT_SHOWN, NOT_MEASURED_ALIKE, WITHIN_ARTEFACTS)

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

    @property
    def values(self) -> np.ndarray:
        return self.parts.sum(axis=1)


class Artefacts(NamedTuple):
    """What the model alone could do to a shown topic, as (languages, languages, topics)."""

    ratio: np.ndarray  #: the highest of the first's share to the second's, or infinity
    reason: np.ndarray  #: where that is infinite, an index into `OF_LANGUAGES`

    @classmethod
    def of(cls, model: FittedModel) -> "Artefacts":
        size = len(model.langs), len(model.langs), model.n_topics
        ratio, reason = np.full(size, np.inf), np.full(size, OF_LANGUAGES.index(NOT_SHOWN))
        for found in model.alignments:
            a, b = map(model.language, found.langs)
            low, high = np.transpose([ends or (-np.inf, np.inf) for ends in found.artefacts])
            ratio[a, b], ratio[b, a] = np.exp(high), np.exp(-low)
            why = [NOT_MEASURED_ALIKE if each else NOT_SHOWN for each in found.aligned_topics]
            why = [NOT_ALIGNED] * len(why) if found.aligned is False else why
            reason[a, b] = reason[b, a] = list(map(OF_LANGUAGES.index, why))
        ratio[np.diag_indices(len(model.langs))] = 1
        # A topic into which others were merged is as doubtful as the worst of them.
        merged = list(map(model.names.members, model.names.shown))
        return cls(
            np.stack([ratio[..., topics].max(axis=2) for topics in merged], axis=2),
            np.stack([reason[..., topics].min(axis=2) for topics in merged], axis=2),
        )

    @property
    def is_bounded(self) -> np.ndarray:
        return np.isfinite(self.ratio)

    def among(self, languages: np.ndarray) -> "Artefacts":
        return Artefacts(*(table[np.ix_(languages, languages)] for table in self))


def judge(estimates: Estimates, model: FittedModel) -> dict[str, pa.Array]:
    """The columns p, p_adjusted, finding and reason, with a row per difference and topic.

    A difference is a finding if it is beyond chance, allowing for all the tests. One between
    languages must also be beyond what the model alone could cause. Where that is unknown, or only
    chance is ruled out, there is no verdict.
    """
    values, shape = estimates.values, estimates.values.shape
    allowance, reasons = np.zeros(shape), np.full(shape, None, object)
    artefacts = Artefacts.of(model)
    for row in np.flatnonzero(estimates.compares_languages):
        compared = 1 if estimates.compared is None else estimates.compared[row][:, None]
        allowance[row], reasons[row] = _allow(estimates.parts[row] * compared, artefacts)
    reasons[~estimates.is_testable] = TOO_FEW
    is_tested = np.equal(reasons, None)  # type: ignore[call-overload]

    def test(differences: np.ndarray) -> np.ndarray:
        found = np.full((2, *shape), np.nan)
        p = estimates.spread.p_values(differences)[is_tested]
        found[:, is_tested] = p, holm(p)
        return found

    of_chance, of_both = test(values), test((abs(values) - allowance).clip(0))
    is_finding = of_both[1] < RISK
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


def summarise(opening: str, table: pa.Table, model: FittedModel) -> str:
    """A table of `judge`'s verdicts in a few lines."""
    rows = table.select(["topic", "finding", "reason"]).to_pandas()
    judged, n_topics = int(rows["finding"].count()), len(model.names.shown)
    differing = rows["topic"][rows["finding"].eq(True)].nunique()
    count = {0: "none", n_topics: "all"}.get(differing, differing)
    if not judged:
        result = "no verdict can be given"
    elif differing or judged == len(rows):
        result = (
            f"{count} of the {n_topics} topics differ{'s' * (differing < 2)} by more than chance "
            f"would give in {judged:,} test{'s' * (judged > 1)}"
        )
    else:
        result = f"no difference is found. The tests with a verdict are {judged:,} of {len(rows):,}"
    sentences = [f"{opening}, {result}."]
    for reason, number in rows["reason"].value_counts().items():
        sentences.append(
            f"No verdict in {number:,} of {len(rows):,} tests: {reason[0].lower()}{reason[1:]}"
        )
    if rows["reason"].isin(OF_LANGUAGES).any():
        sentences.append(_what_would_help(model))
    return "\n".join(sentences)


class Panel(NamedTuple):
    """A topic in a figure."""

    topic: int
    title: str


def panels(
    ranked: pa.Table, model: FittedModel, topics: Sequence[int] | None, usual: int = 12
) -> list[Panel]:
    """These topics, or the first of a table of verdicts, each with the words of its first row."""
    rows = (
        ranked.select(["topic", "finding", "words", "words_in"])
        .to_pandas()
        .groupby("topic", sort=False)
    )
    firsts, has_verdict = rows[["words", "words_in"]].first(), rows["finding"].count() > 0
    topics = model.names.checked(topics, "topics") if topics else list(firsts.index[:usual])
    if len(topics) > _MOST_PANELS:
        raise InputError(f"A figure shows up to {_MOST_PANELS} topics. Give `topics` fewer.")
    found = []
    for topic in topics:
        words, lang = firsts.loc[topic]
        words = ", ".join(words.split(", ")[:3]) + f" ({lang})" * (len(model.langs) > 1)
        name = model.names.name(topic)
        called = words if name is None else f"{name}: {words}" if len(model.langs) > 1 else name
        found.append(Panel(topic, f"{topic}{'' if has_verdict[topic] else '†'} · {called}"))
    return found


def _what_would_help(model: FittedModel) -> str:
    if (weakest := model.alignment()) is None or model.manifest["release"] is None:
        return "The model has no test of its single topics. Train it again to get one."
    return (
        f"{advice(weakest, model.manifest['bridge']['kind'])} Groups within one language can be "
        "compared in any case."
    )


def _allow(parts: np.ndarray, artefacts: Artefacts) -> tuple[np.ndarray, np.ndarray]:
    """For each topic of one difference: how much of it the model could cause, or why not known."""
    parts = parts * np.where(parts.sum(axis=0) < 0, -1, 1)
    is_opposed = (parts > 0)[:, None] & (parts < 0)
    # Where no language pulls the other way, all of them must still mean the same by the topic.
    is_involved = np.where(
        is_opposed.any(axis=(0, 1)), is_opposed, (parts > 0)[:, None] & (parts > 0)
    )
    unbounded = is_involved & ~artefacts.is_bounded
    first_reason = np.where(unbounded, artefacts.reason, len(OF_LANGUAGES)).min(axis=(0, 1))
    ratio = np.where(is_opposed & artefacts.is_bounded, artefacts.ratio, 1).max(axis=(0, 1))
    allowance = (ratio - 1) * -parts.clip(max=0).sum(axis=0)
    return allowance, np.array([*OF_LANGUAGES, None], object)[first_reason]
