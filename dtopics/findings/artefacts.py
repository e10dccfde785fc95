"""How far the model alone could make languages differ, and why that is often unknown."""

from typing import NamedTuple

import numpy as np

from dtopics.findings.documents import Observed
from dtopics.lexicon.table import MOST_LANGUAGES
from dtopics.model.alignment import advice
from dtopics.model.fitted import FittedModel
from dtopics.model.keywords import drifted

NEW_DOCUMENTS = "The languages were tested on the training documents, and these are others."
NOT_ALIGNED = "The topics are not aligned between these languages."
NOT_SHOWN = "Nothing shows that this topic means the same in these languages."
NOT_MEASURED_ALIKE = "A second measure of this topic does not confirm its shares."
WITHIN_ARTEFACTS = "The model alone could make the languages differ this much."
#: The reasons that concern languages, with the weightiest first.
OF_LANGUAGES = (NEW_DOCUMENTS, NOT_ALIGNED, NOT_SHOWN, NOT_MEASURED_ALIKE, WITHIN_ARTEFACTS)

# An encoder's own bias is at worst 1.3 times, and typically 1.05.
_WORST_OVER_TYPICAL = 1.3 / 1.05


class Artefacts(NamedTuple):
    """What the model alone could do to a shown topic, as (languages, languages, topics)."""

    ratio: np.ndarray  #: the highest of the first's share to the second's, or infinity
    typical: np.ndarray  #: the test allows for this ratio, and the estimate must exceed the highest
    reason: np.ndarray  #: where that is infinite, an index into `OF_LANGUAGES`
    drifted: np.ndarray  #: as (languages, topics), where a keyword topic has left its subject

    @classmethod
    def of(cls, model: FittedModel, documents: Observed) -> "Artefacts":
        size = len(model.langs), len(model.langs), model.n_topics
        untested = NOT_SHOWN if documents.are_of_training else NEW_DOCUMENTS
        ratio, reason = np.full(size, np.inf), np.full(size, OF_LANGUAGES.index(untested))
        slack = np.ones((*size[:2], 1))
        for found in model.alignments if documents.are_of_training else ():
            a, b = map(model.language, found.langs)
            low, high = np.transpose([ends or (-np.inf, np.inf) for ends in found.artefacts])
            ratio[a, b], ratio[b, a] = np.exp(high), np.exp(-low)
            slack[a, b] = slack[b, a] = _WORST_OVER_TYPICAL if found.evidence == "vectors" else 1
            why = [NOT_MEASURED_ALIKE if each else NOT_SHOWN for each in found.aligned_topics]
            why = [NOT_ALIGNED] * len(why) if found.aligned is False else why
            reason[a, b] = reason[b, a] = list(map(OF_LANGUAGES.index, why))
        ratio[np.diag_indices(len(model.langs))] = 1
        # A topic into which others were merged is as doubtful as the worst of them.
        merged = list(map(model.names.members, model.names.shown))
        ratio = np.stack([ratio[..., topics].max(axis=2) for topics in merged], axis=2)
        reason = np.stack([reason[..., topics].min(axis=2) for topics in merged], axis=2)
        return cls(ratio, ratio / slack, reason, model.names.fold(drifted(model).astype(int)) > 0)

    @property
    def is_bounded(self) -> np.ndarray:
        return np.isfinite(self.ratio)

    def among(self, languages: np.ndarray) -> "Artefacts":
        ratio, typical, reason = (table[np.ix_(languages, languages)] for table in self[:3])
        return Artefacts(ratio, typical, reason, self.drifted[languages])

    def allow(self, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each topic of one difference: the model's typical and largest part, or why not known.

        `parts` is what each language adds to the difference, as (languages, topics).
        """
        parts = parts * np.where(parts.sum(axis=0) < 0, -1, 1)
        is_opposed = (parts > 0)[:, None] & (parts < 0)
        # Where no language pulls the other way, all of them must still mean the same by the topic.
        is_involved = np.where(
            is_opposed.any(axis=(0, 1)), is_opposed, (parts > 0)[:, None] & (parts > 0)
        )
        unbounded = is_involved & ~self.is_bounded
        first_reason = np.where(unbounded, self.reason, len(OF_LANGUAGES)).min(axis=(0, 1))
        ratios = np.where(is_opposed & self.is_bounded, [self.typical, self.ratio], 1).max(
            axis=(1, 2)
        )
        typical, largest = (ratios - 1) * -parts.clip(max=0).sum(axis=0)
        return typical, largest, np.array([*OF_LANGUAGES, None], object)[first_reason]


def what_would_help(model: FittedModel, documents: Observed) -> str:
    langs = [model.langs[each] for each in np.unique(documents.languages)]
    if not documents.are_of_training:
        return "To compare their languages, train on them, with `start_from` to keep the topics."
    if model.manifest["release"] is None:
        return "The model has no test of its single topics. Train it again to get one."
    if (weakest := model.alignment(*langs)) is None:
        return f"Of over {MOST_LANGUAGES} languages, each is tested only against {model.langs[0]}."
    vectors = model.manifest["vectors"]
    if vectors and sum(vectors["documents"].values()) == vectors["max_encoded"]:
        return "Only some documents were encoded. Prepare again with a higher `max_encoded`."
    return advice(weakest, model.manifest["bridge"]["kind"])
