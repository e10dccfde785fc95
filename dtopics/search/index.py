"""The documents whose topics and words are closest to a text's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from dtopics import cluster, threads
from dtopics.errors import InputError, notice
from dtopics.lexicon.bags import Bags, summed
from dtopics.model.collection import Block, Collection
from dtopics.model.fitted import FittedModel
from dtopics.model.inference import Inference
from dtopics.readers import metadata
from dtopics.readers.frames import text_columns
from dtopics.search import roots
from dtopics.search.explaining import shared_topics, shared_words
from dtopics.search.scoring import Factored, Vectoriser, similarities, topic_roots, usable
from dtopics.settings import Evidence
from dtopics.storage import Path, filesystem

_RESULTS = ("score", "topics", "words")
# A title says what its document is about, so each of its words counts this many times as much.
_TITLE_USES = 4

#: For each block of documents, the first factor of its √θ and its words, if they are wanted.
_Blocks = list[tuple[csr_array, Bags | None]]


@dataclass(frozen=True)
class Index:
    """Documents, ready to be searched from one language."""

    key: tuple[str, ...]  # the same only for the same documents and search
    lang: str
    vectoriser: Vectoriser
    documents: Factored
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
        is_collection = self.labels["opening"].null_count == len(self.labels)
        advice = " It keeps few of the rarest words: for those, search a collection from infer."
        return advice if self.documents.words and not is_collection else ""

    def _hits(self, model: FittedModel, query: str, top: int) -> list[dict[str, Any]]:
        """The best documents, best first and in their own order on ties."""
        if not isinstance(query, str):
            raise InputError(f"The query must be one text, not a {type(query).__name__}.")
        model.check_tools([self.lang])
        (text,) = text_columns({self.lang: [query]}, "query").values()
        inferred, bags = Inference(model).with_bags(text, self.lang)
        known, unknown = int(inferred.known.sum()), int(inferred.unknown.sum())
        block = Block(inferred.theta[0], inferred.known[0] == 0, bags)
        asked = self.vectoriser.of_block(block, self.lang)
        scores = similarities(self.documents, asked.multiplied())[:, 0]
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
        return [
            {
                "row": row,
                "score": min(float(scores[row]), 1.0),
                "topics": shared_topics(asked, self.documents, row, model.names),
                "words": shared_words(asked, self.documents, row),
            }
            for row in rows.tolist()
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
    by = usable(by, model, (lang, in_lang), [] if found is None else [found])
    key = (model.fingerprint, *where, lang, in_lang, by)
    if last and last.key == key:
        return last
    vectoriser = Vectoriser.for_search(model, by, (lang, in_lang))
    if found is None:
        blocks, labels = _training_blocks(model, in_lang, vectoriser.uses_words)
    else:
        blocks, labels = _collection_blocks(model, found, vectoriser.uses_words)
    topics = roots.factors(model, (first for first, _ in blocks))
    bags = _with_titles(model, in_lang, [each for _, each in blocks if each], labels)
    del blocks
    return Index(key, lang, vectoriser, vectoriser.factored(topics, bags, in_lang), labels)


def _other_language(model: FittedModel, lang: str) -> str:
    others = [each for each in model.langs if each != lang] or [lang]
    if len(others) > 1:
        raise InputError(f"Say where to search with `in_lang`: {', '.join(model.langs)}.")
    return others[0]


def _training_blocks(model: FittedModel, lang: str, with_bags: bool) -> tuple[_Blocks, pa.Table]:
    def one(part: int) -> tuple[tuple[csr_array, Bags | None], pa.Table]:
        given, openings, _ = model.labels(lang, part)
        bags = model.bags(lang, part) if with_bags else None
        return (roots.of_training(model, lang, part), bags), _labels(given, openings)

    found = threads.run_with(cluster.local_cores(None), threads.spread, one, model.parts)
    blocks, labels = zip(*found, strict=True)
    return list(blocks), pa.concat_tables(labels)


def _collection_blocks(
    model: FittedModel, collection: Collection, with_bags: bool
) -> tuple[_Blocks, pa.Table]:
    read = collection.blocks(with_bags=with_bags)
    blocks = [(roots.of_dense(model, topic_roots(block)), block.bags) for block in read]
    return blocks, _labels(collection.labels(), pa.nulls(len(collection)))


def _with_titles(model: FittedModel, lang: str, blocks: list[Bags], labels: pa.Table) -> list[Bags]:
    titled, start = [], 0
    for bags in blocks:
        is_empty = np.diff(bags.counts.indptr) == 0
        own, start = labels.slice(start, len(is_empty)), start + len(is_empty)
        texts = pc.if_else(pc.or_(pc.equal(own["title"], own["id"]), is_empty), None, own["title"])
        titles = Bags.of_texts(texts, model.vocabulary(lang), model.text)
        titled.append(summed(bags, titles._replace(counts=titles.counts * _TITLE_USES)))
    return titled


def _labels(given: pa.Table, openings: pa.Array) -> pa.Table:
    """With room for the results, whose names no metadata may take."""
    ours = {**dict.fromkeys(_RESULTS, pa.nulls(len(given))), "opening": openings}
    return metadata.around(given, pa.table(ours)).drop_columns(list(_RESULTS))
