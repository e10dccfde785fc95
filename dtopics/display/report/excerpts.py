"""Finding the passage of a document that is most about a topic, and the text around it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from icu4py.breakers import SentenceBreaker

from dtopics.corpus.encoding import encode
from dtopics.findings.typical import is_near_copy
from dtopics.model.fitted import FittedModel
from dtopics.sampler.documents import Documents
from dtopics.text import tokens
from dtopics.text.markup import strip_markup

#: In UTF-8, which follows how much a text says across scripts better than characters do.
PASSAGE_BYTES = 600

# A line that stops in mid-sentence at a page's width was only wrapped.
_WRAP = re.compile(r"(?<=[^\n]{40})(?<![.!?:;…。！？।؟])\n(?!\n)")
# A sentence that is longer than a passage is cut into parts, between words if it has spaces.
_PART = re.compile(rf"(?s).{{1,{PASSAGE_BYTES // 4 - 1}}}(?:\s|\Z)|.{{1,{PASSAGE_BYTES // 4}}}")
_TEXTS_AT_ONCE = 200
_MOST_TRIES = 20


class Sentences(NamedTuple):
    """One document. A stretch of it is a range of its sentences."""

    texts: list[str]  #: with the white space that follows each
    offsets: np.ndarray  #: in bytes, of each and of the end
    known: Documents  #: the words of each

    def text(self, start: int, stop: int) -> str:
        return "".join(self.texts[start:stop])

    def best_passage(self, weights: np.ndarray, taken: Sequence[str]) -> range | None:
        """The one whose words weigh most, of those that do not repeat a passage that is taken."""
        sums = np.append(0, np.cumsum(weights[self.known.words], dtype=float))[self.known.starts]
        stops = self.offsets.searchsorted(self.offsets[:-1] + PASSAGE_BYTES, "right") - 1
        scores = sums[stops] - sums[:-1]
        if self.offsets[-1] > PASSAGE_BYTES:
            # Its first sentence counts again, so that a passage opens on the subject.
            scores += np.diff(sums) / 2
        for start in np.argsort(-scores, kind="stable")[:_MOST_TRIES].tolist():
            if taken and not scores[start]:
                break
            if not is_near_copy(self.text(start, stops[start]), taken):
                return range(start, stops[start])
        return None

    def around(self, passage: range, size: int) -> range:
        """A passage with as much as fits in `size` bytes, most of it after the passage."""
        offsets = self.offsets
        spare = size - (offsets[passage.stop] - offsets[passage.start])
        start = offsets.searchsorted(min(offsets[passage.start] - spare // 4, offsets[-1] - size))
        return range(start, offsets.searchsorted(offsets[start] + size, "right") - 1)


def in_sentences(model: FittedModel, lang: str, texts: Sequence[str]) -> Iterator[Sentences]:
    """The texts as a reader would see them, with their words as the model knows them."""
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        some = pa.array(texts[first : first + _TEXTS_AT_ONCE], pa.large_string())
        some = some if model.text.is_pretokenized(lang) else strip_markup(some)
        cut = [_sentences(text or "") for text in some.to_pylist()]
        flat = pa.array([each for own in cut for each in own], pa.large_string())
        known = encode(flat, lang, model.text, model.vocabulary(lang)).known
        readable = tokens.unpack(flat).to_pylist()
        for start, stop in pairwise(np.cumsum([0, *map(len, cut)]).tolist()):
            sizes = [len(each.encode()) for each in readable[start:stop]]
            yield Sentences(readable[start:stop], np.cumsum([0, *sizes]), known.slice(start, stop))


def _sentences(text: str) -> list[str]:
    lines = "\n".join(" ".join(line.split()) for line in text.splitlines())
    text = re.sub(r"\n+", "\n", _WRAP.sub(" ", lines)).strip()
    return [
        part
        for each in SentenceBreaker(text, "en@ss=standard")
        for part in ([each] if len(each.encode()) <= PASSAGE_BYTES else _PART.findall(each))
    ]
