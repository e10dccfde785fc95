"""Whether a model's topics are about the same things in its languages, as training measured it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Alignment:
    """How well a model's topics agree between two languages.

    Attributes
    ----------
    aligned
        Whether findings across the languages can be trusted.
    score
        2p − 1, where p is the chance that a witness's topics are more like its counterpart's than
        like another's: 0 for unrelated topics, and near 1 for aligned ones. It is None where there
        are too few witnesses.
    witnesses
        The pairs, or else the known translations, that it rests on.
    topics
        For each topic, the overlap between its words and their translations, from 0 to 1.
    """

    langs: tuple[str, str]
    aligned: bool
    score: float | None
    witnesses: int
    topics: list[float]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Alignment":
        return cls(**{**stored, "langs": tuple(stored["langs"])})


def weakest(found: Sequence[Alignment], langs: Collection[str]) -> Alignment | None:
    """Among some languages. Two that were not compared go by their links to the others."""
    among = [each for each in found if set(each.langs) <= set(langs)]
    if not among and len(set(langs)) > 1:
        among = [each for each in found if set(each.langs) & set(langs)]
    return min(among, key=lambda a: (a.aligned, 1 if a.score is None else a.score), default=None)


def explain(found: Alignment, kind: str, is_paired: bool) -> str:
    """For topics that are not aligned, given the kind of the model's dictionary."""
    verdict = "are not aligned: too little is known that links their words"
    if found.score is not None:
        verdict = f"are not aligned: they score {found.score:.2f} on {found.witnesses} witnesses"
    advice = {
        "none": "Train with `dictionary='auto'` or with a dictionary, or add pairs",
        "auto": "Give `dictionary` a file of translations or aligned word vectors, or add pairs",
    }.get(kind, "Give `dictionary` more translations, or add pairs, or text on shared subjects")
    if is_paired:
        advice = "Check that the documents of each pair are on one subject, and that λ is not 0"
    return (
        f"The {' and '.join(found.langs)} topics {verdict}. Each language's topics can be used "
        f"alone, but one number may stand for different subjects in the two. {advice}."
    )
