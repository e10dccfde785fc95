"""Whether a model's topics are about the same things in its languages, as training measured it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

WitnessKind = Literal["pairs", "words", "vectors"]
#: What the witnesses of each kind are called.
WITNESSES = {"pairs": "pairs", "words": "held-out translations", "vectors": "matching documents"}


@dataclass(frozen=True)
class Alignment:
    """How well a model's topics agree between two languages.

    Attributes
    ----------
    aligned
        Whether the topics as a whole are about the same things in both. It is None where there is
        too little evidence to tell.
    score
        2p − 1, where p is the chance that a witness's topics are more like its counterpart's than
        like another's: 0 for unrelated topics, and near 1 for aligned ones. It is None where there
        are too few witnesses.
    witnesses, evidence
        How many things it rests on: "pairs", documents whose "vectors" match, or translated
        "words" that training did not see.
    topics
        For each topic, the overlap between its words and their translations, from 0 to 1. With
        vectors, it is the topic's correlation between matching documents.
    aligned_topics
        `aligned` for each topic.
    artefacts
        For each topic, the lowest and the highest log ratio between its shares of the first and of
        the second language that the model alone could cause. It is None where no bound is known,
        and the languages then get no verdict on that topic.

    Examples
    --------
    >>> model.alignment.aligned
    True
    """

    langs: tuple[str, str]
    aligned: bool | None
    score: float | None
    witnesses: int
    evidence: WitnessKind
    topics: list[float] = field(repr=False)
    aligned_topics: list[bool | None] = field(repr=False)
    artefacts: list[list[float] | None] = field(repr=False)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Alignment":
        return cls(**{**stored, "langs": tuple(stored["langs"])})


def weakest(found: Sequence[Alignment], langs: Collection[str]) -> Alignment | None:
    """Of those that were measured among some languages."""

    def strength(each: Alignment) -> tuple[int, float]:
        return [False, None, True].index(each.aligned), each.score or 0

    return min(
        (each for each in found if set(each.langs) <= set(langs)), key=strength, default=None
    )


def explain(found: Sequence[Alignment], dictionary: str) -> str:
    """For couples of languages that are not shown to be aligned, given the kind of dictionary."""
    sentences = []
    for state, verdict in ((False, "are not aligned"), (None, "may or may not be aligned")):
        if couples := [_describe(each) for each in found if each.aligned is state]:
            more = f", and {len(couples) - 3} more couples" * (len(couples) > 3)
            sentences.append(f"The topics {verdict} between {'; '.join(couples[:3])}{more}.")
    return (
        f"{' '.join(sentences)} Each language's topics can be used alone, but one number may stand "
        f"for different subjects in two languages. {advice(found[0], dictionary)}"
    )


def advice(found: Alignment, dictionary: str) -> str:
    """What would tie two languages more closely."""
    if found.evidence == "pairs" and found.aligned is False:
        return "Check that the documents of each pair are on one subject, and that λ is not 0."
    if found.evidence == "pairs":
        return "More pairs would help."
    if found.evidence == "vectors":
        return (
            "More documents or fewer topics may help. If the vectors are yours, check their order."
        )
    otherwise = {
        "none": "Train with `dictionary='auto'` or with a dictionary, or add pairs.",
        "auto": "Give `dictionary` a file of translations or aligned word vectors, or add pairs.",
    }.get(dictionary, "Give `dictionary` more translations, or add pairs or more text.")
    return f"{otherwise} An `encoder` that knows the languages helps most."


def _describe(found: Alignment) -> str:
    kind = WITNESSES[found.evidence]
    basis = f"too few {kind} to test"
    if found.score is not None:
        basis = f"a score of {found.score:.2f} on {found.witnesses} {kind}"
    return f"{' and '.join(found.langs)} ({basis})"
