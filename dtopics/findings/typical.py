"""A topic's most typical documents, for people to read."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array, diags_array

from dtopics.corpus.tables import take_texts
from dtopics.errors import LeftOut, notice
from dtopics.findings.documents import Observed
from dtopics.findings.selection import Source, select
from dtopics.findings.tables import to_frame
from dtopics.lexicon import sparse
from dtopics.model.fitted import FittedModel
from dtopics.model.topics import with_names
from dtopics.readers import metadata

# A short document is easily all one topic. So it is ranked as if it had this share of the usual
# length more, on other topics.
_PADDING = 0.5
# A document is a near copy of a better one if it has this share of the shorter's word trigrams.
_NEAR_COPY = 0.5
# So many documents are looked at for each one that is wanted, since some are near copies.
_SPARE = 4


class Example(NamedTuple):
    """A document that is typical of a topic."""

    topic: int
    row: int  #: among the documents that it was chosen from
    share: float
    text: str


def typical_documents(
    model: FittedModel, topics: Sequence[int] | None, source: Source, top: int
) -> pd.DataFrame:
    topics = model.names.shown if topics is None else model.names.checked(topics, "topic")
    with warnings.catch_warnings(action="ignore", category=LeftOut):  # they would not be typical
        documents = select(model, source)
    if not model.corpus.manifest["whole_texts"]:
        notice(
            "The corpus has only the openings of its texts. For whole ones, prepare it again and "
            "give it as `corpus`."
        )
    tables = [
        _as_table(model, own, examples(model, own, lang, topics, top))
        for lang, own in by_language(model, documents)
    ]
    table = pa.concat_tables(tables)
    order = pd.Index(topics).get_indexer(table["topic"].to_numpy()).argsort(kind="stable")
    return to_frame(table.take(order))


def by_language(model: FittedModel, documents: Observed) -> Iterator[tuple[str, Observed]]:
    """The documents of each language that has some, with one of each set of exact copies."""
    with warnings.catch_warnings(action="ignore", category=LeftOut):
        firsts = documents.first_copies(documents.languages)
    for index, lang in enumerate(model.langs):
        if len(rows := firsts[documents.languages[firsts] == index]):
            yield lang, documents.take(rows)


def examples(
    model: FittedModel, documents: Observed, lang: str, topics: Sequence[int], top: int
) -> list[Example]:
    """Among one language's documents, by topic and then by falling share."""
    theta, places = documents.theta, np.searchsorted(model.names.shown, topics)
    trust = documents.tokens / (documents.tokens + _PADDING * np.median(documents.tokens))
    scores = csr_array(diags_array(trust) @ theta.counted[:, places]).T.tocsr()
    candidates = sparse.heaviest(scores.sorted_indices(), top * _SPARE)
    wanted = np.unique(candidates.indices)
    texts = take_texts(model.corpus, lang, documents.pairs[wanted]).to_pylist()
    text_of = dict(zip(wanted.tolist(), texts, strict=True))
    # A long document is a candidate for many topics.
    trigrams = cache(lambda row: _trigrams(text_of[row]))
    found = []
    for number, (topic, place) in enumerate(zip(topics, places, strict=True)):
        own = candidates[[number]]
        rows = _distinct(own.indices[np.argsort(-own.data, kind="stable")].tolist(), trigrams, top)
        shares = theta.take(np.array(rows, int)).dense(np.array([place]))[:, 0]
        found += [
            Example(topic, rows[at], float(shares[at]), text_of[rows[at]])
            for at in np.argsort(-shares, kind="stable")
        ]
    return found


def is_near_copy(text: str, others: Iterable[str]) -> bool:
    return _repeats(_trigrams(text), map(_trigrams, others))


def _as_table(model: FittedModel, documents: Observed, found: list[Example]) -> pa.Table:
    chosen = pd.DataFrame(found, columns=Example._fields).astype(
        {"topic": int, "row": int, "share": float}
    )
    labels = documents.labels.take(chosen["row"].to_numpy())
    columns = {"topic": chosen["topic"], "id": labels["id"], "language": labels["language"]}
    columns |= {
        "share": chosen["share"],
        "text": pa.array([each.text for each in found], pa.large_string()),
    }
    return metadata.beside(
        with_names(pa.table(columns), model), labels.drop_columns(["id", "language"])
    )


def _distinct(rows: list[int], trigrams: Callable[[int], np.ndarray], top: int) -> list[int]:
    kept: dict[int, np.ndarray] = {}
    for row in rows:
        if not _repeats(own := trigrams(row), kept.values()):
            kept[row] = own
        if len(kept) == top:
            break
    return list(kept)


def _trigrams(text: str) -> np.ndarray:
    """The hashes of the distinct ones."""
    words = re.findall(r"\w+", text.casefold())
    found = {hash(tuple(words[at : at + 3])) for at in range(max(len(words) - 2, 1))}
    return np.sort(np.fromiter(found, np.int64))


def _repeats(own: np.ndarray, others: Iterable[np.ndarray]) -> bool:
    return any(
        len(np.intersect1d(own, each, assume_unique=True)) >= _NEAR_COPY * min(len(own), len(each))
        for each in others
    )
