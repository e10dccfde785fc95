"""Each training token's topic, as a lazy table."""

from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

from dtopics.corpus.vocabulary import read_vocabulary
from dtopics.model.fitted import FittedModel
from dtopics.storage import Folder


def lazy_assignments(model: FittedModel, lang: str) -> dd.DataFrame:
    read = partial(_read, lang, model.n_words(lang))
    words = [("vocabulary", 0), ("bigrams", 0)]
    folders = [model.folder.only(("assignments", part), *words) for part in model.parts]
    meta = _frame(pa.array([], pa.string()), pa.array([], pa.string()), *np.zeros((3, 0), int))
    return dd.from_map(read, folders, list(model.parts), meta=meta)


def _read(lang: str, n_words: int, folder: Folder, part: int) -> pd.DataFrame:
    table = folder.read("assignments", part, ["id", f"words_{lang}", f"topics_{lang}"])
    ids, words, topics = (column.combine_chunks() for column in table.columns)
    rows, word_ids = words.value_parent_indices().to_numpy(), words.flatten().to_numpy()
    if not ((word_ids >= 0) & (word_ids < n_words)).all():
        raise folder.damaged("assignments", part)
    terms = pa.array(read_vocabulary(folder, lang, n_words).terms, pa.string()).take(word_ids)
    positions = np.arange(len(rows)) - words.offsets.to_numpy()[rows]
    return _frame(ids.take(rows), terms, positions, word_ids, topics.flatten().to_numpy())


def _frame(ids: pa.Array, terms: pa.Array, *numbers: np.ndarray) -> pd.DataFrame:
    positions, words, topics = (column.astype(np.int32) for column in numbers)
    columns = {"id": ids, "position": positions, "word": words, "term": terms, "topic": topics}
    return pa.table(columns).to_pandas()
