"""Each training token's topic, as a lazy table."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from dtopics.model.fitted import FittedModel
from dtopics.sampler.documents import owners


def lazy_assignments(model: FittedModel, lang: str) -> dd.DataFrame:
    model.language(lang)
    pieces = [
        FittedModel(model.folder.only(("assignments", part)), model.manifest, model.corpus)
        for part in model.parts
    ]
    meta = _frame(pa.array([], pa.string()), pa.array([], pa.string()), *np.zeros((3, 0), int))
    return dd.from_map(_read, pieces, list(model.parts), lang=lang, meta=meta)


def _read(model: FittedModel, part: int, lang: str) -> pd.DataFrame:
    words, starts, _ = model.documents(lang, part)
    topics, rows = model.token_topics(lang, part).flatten().to_numpy(), owners(starts)
    if len(topics) != len(words):
        raise model.folder.damaged("assignments", part)
    start, stop = model.part_bounds[part : part + 2]
    ids = model.corpus.pairs(start, stop, ["id"])["id"].take(rows)
    terms = pa.array(model.corpus.vocabulary(lang).terms, pa.string()).take(words)
    return _frame(ids, terms, np.arange(len(rows)) - starts[rows], words, topics)


def _frame(ids: pa.Array, terms: pa.Array, *numbers: np.ndarray) -> pd.DataFrame:
    positions, words, topics = (column.astype(np.int32) for column in numbers)
    columns = {"id": ids, "position": positions, "word": words, "term": terms, "topic": topics}
    return pa.table(columns).to_pandas()
