"""The documents whose topics and words are closest to a text's."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtopics import cluster, threads
from dtopics.errors import InputError, notice
from dtopics.lexicon.bags import Bags, summed
from dtopics.model.collection import Collection
from dtopics.model.fitted import FittedModel
from dtopics.model.inference import Inference
from dtopics.readers import metadata
from dtopics.readers.frames import text_columns
from dtopics.sampler.documents import offsets
from dtopics.search.signatures import SHARES, Signer, usable
from dtopics.search.topic_index import Roots
from dtopics.search.word_index import WordIndex
from dtopics.settings import Evidence
from dtopics.storage import Path, filesystem

_RESULTS = ("score", "topics", "words")
# A title says what its document is about, so each of its words counts this many times as much.
_TITLE_USES = 4


class _Part(NamedTuple):
    roots: Roots
    bags: Bags | None


@dataclass(frozen=True)
class Index:
    """Documents, ready to be searched from one language."""

    key: tuple[str, ...]  # the same only for the same documents and search
    lang: str
    by: Evidence
    topics: list[Roots]  # per block
    words: WordIndex | None
    labels: pa.Table  # id, title, opening and metadata

    def search(self, model: FittedModel, query: str, top: int) -> pd.DataFrame:
        hits = self._hits(model, query, top)
        rows = pa.array([hit["row"] for hit in hits], pa.int64())
        frame = self.labels.take(rows).to_pandas(integer_object_nulls=True)
        for place, name in zip((2, 3, 5), _RESULTS, strict=True):
            frame.insert(place, name, [hit[name] for hit in hits])
        return frame

    @property
    def _hint(self) -> str:
        has_all_words = self.words is None or self.labels["opening"].null_count == len(self.labels)
        advice = " It keeps few of the rarest words: for those, search a collection from infer."
        return "" if has_all_words else advice

    def _hits(self, model: FittedModel, query: str, top: int) -> list[dict[str, Any]]:
        """The best documents, best first and in their own order on ties."""
        if not isinstance(query, str):
            raise InputError(f"The query must be one text, not a {type(query).__name__}.")
        model.check_tools([self.lang])
        (text,) = text_columns({self.lang: [query]}, "query").values()
        inferred, bags = Inference(model).with_bags(text, self.lang)
        known, unknown = int(inferred.known.sum()), int(inferred.unknown.sum())
        roots = np.sqrt(inferred.theta[0, 0] * bool(known), dtype=np.float32)
        parts = [SHARES[self.by][0] * block.scores(roots) for block in self.topics]
        if words := self.words and self.words.ask(bags):
            parts = list(map(np.add, parts, words.scores()))
        scores = np.concatenate([np.empty(0, np.float32), *parts])
        least = np.partition(scores, -top)[-top] if top < len(scores) else 0
        rows = np.flatnonzero((scores >= least) & (scores > 0))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:top]]

        if not known and not len(rows):
            notice(
                f"The model knows no {self.lang} word of the query, so nothing is found."
                + self._hint
            )
        elif unknown > known > 0:
            told = f"{known} of the query's {known + unknown} words"
            notice(f"The model knows only {told} as {self.lang}.")
        starts = offsets(list(map(len, parts)))
        return [
            {
                "row": row,
                "score": min(float(scores[row]), 1.0),
                "topics": self.topics[block].shared(roots, row - starts[block], model.names),
                "words": words.shared(block, row - starts[block]) if words else [],
            }
            for row, block in zip(rows, starts.searchsorted(rows, "right") - 1, strict=True)
        ]


def index_of(
    model: FittedModel,
    langs: tuple[str, str | None],
    collection: Path | None,
    by: Evidence,
    last: Index | None,
) -> Index:
    """The index for a search from one language in another, which is `last` if that is it."""
    lang, in_lang = langs
    model.language(lang)
    found = None if collection is None else Collection.open(collection, model)
    if found is None:
        in_lang, where = in_lang or _other_language(model, lang), [model.url]
        model.language(in_lang)
    elif in_lang in (None, found.lang):
        fs, inner = filesystem(found.url)
        in_lang, where = found.lang, [found.url, fs.ukey(inner)]
    else:
        raise InputError(
            f"{collection} holds {found.lang} documents, not {in_lang}. Leave out `in_lang`."
        )
    model.tell_if_unaligned(lang, in_lang)
    by = usable(by, model, [] if found is None else [found])
    key = (model.fingerprint, *where, lang, in_lang, by)
    if last and last.key == key:
        return last
    if found is None:
        parts, labels = _training_parts(model, in_lang, by != "topics")
    else:
        parts, labels = _collection_parts(model, found, by != "topics")
    bags = list(_with_titles(model, in_lang, parts, labels)) if by != "topics" else []
    words = WordIndex.of(Signer(model, by, (lang, in_lang), (in_lang,)), bags) if bags else None
    return Index(key, lang, by, [part.roots for part in parts], words, labels)


def _other_language(model: FittedModel, lang: str) -> str:
    others = [each for each in model.langs if each != lang] or [lang]
    if len(others) > 1:
        raise InputError(f"Say where to search with `in_lang`: {', '.join(model.langs)}.")
    return others[0]


def _training_parts(model: FittedModel, lang: str, with_bags: bool) -> tuple[list[_Part], pa.Table]:
    def one(part: int) -> tuple[_Part, pa.Table]:
        given, openings, _ = model.labels(lang, part)
        bags = model.bags(lang, part) if with_bags else None
        return _Part(Roots.of_training(model, lang, part), bags), _labels(given, openings)

    found = threads.run_with(cluster.local_cores(None), threads.spread, one, model.parts)
    parts, labels = zip(*found, strict=True)
    return list(parts), pa.concat_tables(labels)


def _collection_parts(
    model: FittedModel, collection: Collection, with_bags: bool
) -> tuple[list[_Part], pa.Table]:
    blocks = collection.blocks(with_bags=with_bags)
    parts = [_Part(Roots.of_block(model, block), block.bags) for block in blocks]
    return parts, _labels(collection.labels(), pa.nulls(len(collection)))


def _with_titles(
    model: FittedModel, lang: str, parts: list[_Part], labels: pa.Table
) -> Iterable[Bags]:
    start = 0
    for roots, bags in parts:
        assert bags
        own, start = labels.slice(start, len(roots.blank)), start + len(roots.blank)
        is_empty = np.diff(bags.counts.indptr) == 0
        untitled = pc.or_(pc.equal(own["title"], own["id"]), is_empty)
        titles = Bags.of_texts(pc.if_else(untitled, None, own["title"]), lang, model.text)
        yield summed(bags, titles._replace(counts=titles.counts * _TITLE_USES))


def _labels(given: pa.Table, openings: pa.Array) -> pa.Table:
    """With room for the results, whose names no metadata may take."""
    ours = {**dict.fromkeys(_RESULTS, pa.nulls(len(given))), "opening": openings}
    return metadata.around(given, pa.table(ours)).drop_columns(list(_RESULTS))
