"""Texts and pairs that a caller holds in lists or in a frame."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError
from dtopics.readers import cells
from dtopics.readers.cells import column_key, require_columns


def text_columns(columns: Mapping[str, Any], name: str) -> dict[str, pa.Array]:
    """Each language's texts as Arrow strings, with missing ones empty."""
    lists = {}
    for lang, texts in columns.items():
        if isinstance(texts, str | bytes | Mapping) or not isinstance(texts, Iterable):
            raise InputError(f"{name} must be a list of texts. For one text, pass [text].")
        if hasattr(texts, "columns"):
            raise InputError(f"{name} must be a list of texts, such as frame[{lang!r}].")
        lists[lang] = texts if isinstance(texts, pa.Array | pa.ChunkedArray) else list(texts)
    sizes = set(map(len, lists.values()))
    if len(sizes) > 1:
        raise InputError(f"{name} must have as many texts in one language as in another.")
    return {
        lang: cells.texts(cells.plain(own), lang, lambda row: f"{name}, item {row}").fill_null("")
        for lang, own in lists.items()
    }


def pair_columns(pairs: Any, langs: Sequence[str]) -> dict[str, pa.Array]:
    """Columns from a DataFrame, a dict of lists, or a list of dicts or of tuples."""
    if isinstance(pairs, Mapping) or hasattr(pairs, "columns"):
        names = (
            pairs if isinstance(pairs, Mapping) else getattr(pairs, "column_names", pairs.columns)
        )
        require_columns(names, langs, "pairs")
        spelt = {column_key(name): name for name in names}
        return text_columns({lang: pairs[spelt[column_key(lang)]] for lang in langs}, "pairs")
    if isinstance(pairs, str) or not isinstance(pairs, Iterable):
        raise InputError(f"pairs must be a DataFrame or a list of pairs, not {pairs!r:.60}.")
    rows, keys = [], list(map(column_key, langs))
    for number, pair in enumerate(pairs):
        if isinstance(pair, Mapping):
            rows.append({column_key(name): text for name, text in pair.items()})
        elif isinstance(pair, tuple | list | np.ndarray) and len(pair) == len(langs):
            rows.append(dict(zip(keys, pair, strict=True)))
        else:
            raise InputError(
                f"pairs, item {number}: a pair needs a text for each of {', '.join(langs)}, as a "
                f"tuple or a dict, not {pair!r:.60}."
            )
    if rows:
        require_columns(dict.fromkeys(name for row in rows for name in row), langs, "pairs")
    columns = {lang: [row.get(column_key(lang)) for row in rows] for lang in langs}
    return text_columns(columns, "pairs")
