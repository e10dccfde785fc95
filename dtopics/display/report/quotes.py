"""The documents that the report quotes for each topic, and how much of the corpus that is."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_array

from dtopics.cluster import OnStage
from dtopics.corpus.encoding import encode
from dtopics.display.report.columns import shortened
from dtopics.display.report.excerpts import PASSAGE_BYTES, Sentences, in_sentences
from dtopics.findings.documents import Observed
from dtopics.findings.typical import Example, by_language, examples
from dtopics.model.fitted import FittedModel
from dtopics.readers import cells

# These bound the file: the quotations, the bytes of all their text, and the bytes of one's.
_MOST_QUOTES, _MOST_BYTES, _LONGEST_EXCERPT = 6000, 4_000_000, 6000
_LONGEST_TITLE, _LONGEST_VALUE = 200, 80


class _Plan(NamedTuple):
    top: int  #: documents for each topic and language
    is_quoted: np.ndarray  #: as (languages, shown topics)
    size: int  #: the bytes of an excerpt, which is a passage and the text around it


class Quotes:
    """Each topic's typical documents in each language, as `dtopics documents` gives them."""

    def __init__(self, model: FittedModel, columns: Sequence[str], top: int) -> None:
        self._model, self._columns, self._plan = model, list(columns), _plan(model, top)
        #: For each language and shown topic, the quotations, or None if there is no room for any.
        self._found: list[list[list[Any] | None]] = [
            [[] if is_quoted else None for is_quoted in own] for own in self._plan.is_quoted
        ]
        #: The quoted tokens of each document, by its language and its row in the corpus.
        self._tokens: dict[tuple[str, int], int] = {}

    def add_typical(self, documents: Observed, tell: OnStage) -> None:
        model = self._model
        for lang, own in by_language(model, documents):
            language = model.language(lang)
            tell("Choosing documents", language, len(model.langs))
            if topics := np.compress(self._plan.is_quoted[language], model.names.shown).tolist():
                self._quote(lang, own, examples(model, own, lang, topics, self._plan.top))

    def count_openings(self, rows: np.ndarray, pairs: Sequence[Sequence[str]]) -> None:
        """Of pairs that the report shows elsewhere, each given as its title and its openings."""
        model = self._model
        for lang, texts in zip(model.langs, list(zip(*pairs, strict=True))[1:], strict=False):
            sizes = np.diff(encode(texts, lang, model.text, model.vocabulary(lang)).known.starts)
            for row, size in zip(rows.tolist(), sizes.tolist(), strict=True):
                self._tokens[lang, row] = max(self._tokens.get((lang, row), 0), size)

    def describe(self, documents: Observed) -> dict[str, Any]:
        return {
            "columns": self._columns,
            "typical": self._found,
            "whole_texts": self._model.corpus.manifest["whole_texts"],
            "extent": self._extent(documents),
        }

    def _extent(self, documents: Observed) -> str:
        if not self._tokens:
            return "The report quotes no document."
        share = min(sum(self._tokens.values()) / documents.tokens.sum(), 1)
        amount = f"about {share:.0%}" if share >= 0.01 else "under 1%"
        return (
            f"The report quotes {len(self._tokens):,} of the {len(documents):,} documents, whole "
            f"or in part, which is {amount} of all the text. It gives their titles or ids"
            + f", and their {', '.join(self._columns)}" * bool(self._columns)
            + "."
        )

    def _quote(self, lang: str, documents: Observed, found: list[Example]) -> None:
        model, texts = self._model, {each.row: each.text for each in found}
        sentences = dict(zip(texts, in_sentences(model, lang, list(texts.values())), strict=True))
        labels = documents.labels.select(["title", *self._columns])
        about = dict(zip(texts, _labels(labels.take(pa.array(texts, pa.int64()))), strict=True))
        weights = _weights(model, lang)
        quoted: dict[int, set[int]] = defaultdict(set)
        for topic, own in groupby(found, lambda each: each.topic):
            place = model.names.shown.index(topic)
            quotes: list[dict[str, Any]] = []
            weight = weights[:, [place]].toarray()[:, 0]
            for _, row, share, _ in own:
                whole = sentences[row]
                if passage := whole.best_passage(weight, [each["text"][1] for each in quotes]):
                    excerpt = whole.around(passage, self._plan.size)
                    quoted[row].update(excerpt)
                    quotes.append(
                        {**about[row], "share": round(share, 3), **_parts(whole, passage, excerpt)}
                    )
            self._found[model.language(lang)][place] = quotes
        for row, shown in quoted.items():
            sizes = np.diff(sentences[row].known.starts)
            self._tokens[lang, int(documents.pairs[row])] = int(sizes[list(shown)].sum())


def _plan(model: FittedModel, top: int) -> _Plan:
    """A large model gets shorter excerpts, then fewer, and at last not in every language."""
    totals = model.names.fold(model.topic_totals)
    each_topic = _MOST_QUOTES // totals.shape[1]
    top = min(top, max(each_topic // len(totals), 1))
    ranks = (-totals).argsort(axis=0, kind="stable").argsort(axis=0)
    is_quoted = (ranks < each_topic) & (top > 0)
    size = _MOST_BYTES // max(top * int(is_quoted.sum()), 1)
    return _Plan(top, is_quoted, int(np.clip(size, PASSAGE_BYTES, _LONGEST_EXCERPT)))


def _weights(model: FittedModel, lang: str) -> csc_array:
    """As (words, shown topics): a word speaks for a topic if it is mostly in it, and often."""
    counts = model.word_topics(lang) / model.manifest["samples"]
    own = model.names.fold(counts)
    return csc_array(own * own.log1p() / counts.sum(axis=1).clip(1)[:, None])


def _labels(table: pa.Table) -> Iterable[dict[str, Any]]:
    for title, *values in zip(*(column.to_pylist() for column in table.columns), strict=True):
        # A spreadsheet's dates are times at midnight.
        texts = ((cells.label(value) or "").removesuffix(" 00:00:00") for value in values)
        yield {
            "title": shortened(title or "", _LONGEST_TITLE),
            "values": [shortened(text.strip(), _LONGEST_VALUE) for text in texts],
        }


def _parts(whole: Sentences, passage: range, excerpt: range) -> dict[str, Any]:
    """The text before the passage, in it and after it, and whether the document has more."""
    cuts = excerpt.start, passage.start, passage.stop, excerpt.stop
    return {
        "text": [whole.text(*cuts[at : at + 2]) for at in range(3)],
        "cut": [excerpt.start > 0, excerpt.stop < len(whole.texts)],
    }
