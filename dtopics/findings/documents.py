"""The documents to compare: those of training, or collections. They come in sides of pairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError
from dtopics.model.collection import Collection
from dtopics.model.fitted import BLOCK_CELLS, FittedModel
from dtopics.storage import Path
from dtopics.validation import listed


class LabelledSide(NamedTuple):
    """Documents in one language. Row i of the sides that come together is one pair."""

    labels: pa.Table  #: with the language
    is_there: np.ndarray  #: false where a pair has no document in the language
    has_words: np.ndarray
    theta: Callable[[], Iterator[np.ndarray]]  #: unlinked, in blocks


def find_sides(
    model: FittedModel, collections: Path | Sequence[Path]
) -> Iterator[list[LabelledSide]]:
    if not (paths := listed(collections)):
        for part in model.parts:
            yield [_of_training(model, lang, part) for lang in model.langs]
        return
    found = [Collection.open(path, model) for path in paths]
    if len({each.url for each in found}) < len(found):
        raise InputError("`collections` names one file twice. Name each once.")
    # Collections of the same ids, such as two languages of one table, are the sides of pairs.
    sides = [_of_collection(found, each) for each in found]
    ids = [side.labels["id"] for side in sides]
    firsts = list(map(ids.index, ids))
    for first in dict.fromkeys(firsts):
        yield [side for side, own in zip(sides, firsts, strict=True) if own == first]


def blocks(sides: Sequence[LabelledSide], n_topics: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Ranges of rows, and their θ as (sides, rows, topics)."""
    streams, size = [side.theta() for side in sides], len(sides[0].labels)
    held, start = [np.empty((0, n_topics))] * len(sides), 0
    while start < size:
        held = [own if len(own) else next(more) for own, more in zip(held, streams, strict=True)]
        step = min(*map(len, held), max(1, BLOCK_CELLS // (n_topics * len(sides))))
        yield slice(start, start + step), np.array([own[:step] for own in held])
        held, start = [own[step:] for own in held], start + step


def _of_training(model: FittedModel, lang: str, part: int) -> LabelledSide:
    labels = model.labels(lang, part)
    theta = partial(model.doc_topics, lang, [part], linked=False)
    has_words = np.array(labels.tokens) > 0
    return LabelledSide(_with(labels.given, "language", lang), labels.is_there, has_words, theta)


def _of_collection(every: list[Collection], collection: Collection) -> LabelledSide:
    names = [each.url.rpartition("/")[2] for each in every]
    name = names[every.index(collection)] if len(set(names)) == len(names) else collection.url
    labels = _with(_with(collection.labels(), "language", collection.lang), "collection", name)
    has_words = ~np.array(collection.table(["no_known_words"])[0], bool)

    def theta() -> Iterator[np.ndarray]:
        return (block.theta for block in collection.blocks())

    return LabelledSide(labels, np.ones(len(collection), bool), has_words, theta)


def _with(labels: pa.Table, name: str, value: str) -> pa.Table:
    """A column of the user's own with this name wins, unless it is the language."""
    if name == "language" and name in labels.column_names:
        labels = labels.rename_columns({name: f"input_{name}"})
    if name in labels.column_names:
        return labels
    return labels.append_column(name, pa.repeat(value, len(labels)))
