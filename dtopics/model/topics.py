"""A model's topics as tables: their shares, their words, and what the user has said of them."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dtopics.model.fitted import FittedModel
from dtopics.settings import Listing


def shown_topics(model: FittedModel, listing: Listing) -> pd.DataFrame:
    """What `TopicModel.topics` gives."""
    names, totals = model.names, model.topic_totals.sum(axis=0)
    table = pd.DataFrame({"topic": names.shown})
    if names:
        table["name"] = list(map(names.name, names.shown))
        table["merged"] = [[k for k in names.members(own) if k != own] for own in names.shown]
    table["share"] = names.fold(totals) / totals.sum()
    for lang in model.langs:
        table[lang] = model.top_words(lang, listing, shown=True)
    if model.alignment():
        table["alignment"] = topic_alignment(model) or np.nan
    return table


def topic_alignment(model: FittedModel) -> list[float] | None:
    """Of each shown topic, if the model's are aligned. Merged ones count by their tokens."""
    if not (found := model.alignment()) or not found.aligned:
        return None
    weights = model.topic_totals.sum(axis=0).clip(1)
    return list((model.names.fold(weights * found.topics) / model.names.fold(weights)).round(3))


def labels(model: FittedModel) -> dict[int, str]:
    """What each shown topic is called: its name, or else a few of its words."""
    lists = model.top_words(model.langs[0], Listing(3, relevance=0.6), shown=True)
    topics = zip(model.names.shown, lists, strict=True)
    return {topic: model.names.name(topic) or ", ".join(words) for topic, words in topics}


def names_table(model: FittedModel) -> pa.Table:
    schema = {"topic": pa.int64(), "name": pa.string(), "hide": pa.bool_(), "merge_into": "int64"}
    return pa.Table.from_pylist([each._asdict() for each in model.names.entries], pa.schema(schema))


def topics_table(model: FittedModel, listing: Listing) -> pa.Table:
    """A row for every topic, with its own shares and words, which can be edited into names."""
    totals, names = model.topic_totals, names_table(model)
    columns = {"topic": names["topic"], "share": totals.sum(axis=0) / totals.sum()}
    for lang, own in zip(model.langs, totals, strict=True):
        columns[f"share_{lang}"] = own / own.sum()
    for lang in model.langs:
        lists = model.top_words(lang, listing)
        columns[f"words_{lang}"] = pa.array(map(" ".join, lists), pa.string())
    return pa.table(columns | {name: names[name] for name in names.column_names})


def words_table(model: FittedModel, listing: Listing) -> pa.Table:
    """A row per shown topic, language and word, with the word's probability in the topic."""
    names, rows = model.names, []
    for lang in model.langs:
        (beta, masses), table = model.smoothing(lang), model.word_topics(lang)
        spellings = model.vocabulary(lang).spellings
        for topic, ids in zip(names.shown, model.top_ids(lang, listing, shown=True), strict=True):
            members = names.members(topic)
            counts = table[ids].toarray()[:, members]
            phi = (counts + beta).sum(axis=1) / masses[members].sum()
            for rank, (word, p) in enumerate(zip(ids, phi.tolist(), strict=True), 1):
                rows.append((topic, lang, rank, spellings[word], p))
    columns = ["topic", "language", "rank", "word", "probability"]
    return with_names(pa.table(list(zip(*rows, strict=True)), columns).sort_by("topic"), model)


def with_names(table: pa.Table, model: FittedModel) -> pa.Table:
    """A table with a `topic` column and, if any topic has a name, a last one of the names."""
    if not any(entry.name for entry in model.names.entries):
        return table
    return table.append_column("name", names_table(model)["name"].take(table["topic"]))


def for_pyldavis(model: FittedModel, lang: str, phi: np.ndarray) -> dict[str, Any]:
    """It numbers topics by their place, so it gets them all, and is told to keep their order."""
    vocabulary, lengths = model.vocabulary(lang), model.lengths(lang)
    theta = np.concatenate(list(model.doc_topics(lang, linked=False)))
    return {
        "topic_term_dists": phi,
        "doc_topic_dists": theta[lengths > 0],
        "doc_lengths": lengths[lengths > 0],
        "vocab": list(vocabulary.spellings),
        "term_frequency": vocabulary.counts.copy(),
        "sort_topics": False,
        "start_index": 0,
    }
