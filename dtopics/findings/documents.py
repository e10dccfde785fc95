"""The documents that a question is about: those of training, or those of collections."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings.order import in_order
from dtopics.findings.shares import Shares
from dtopics.findings.statistics import members
from dtopics.model.collection import Collection
from dtopics.model.fitted import FittedModel
from dtopics.readers import cells, metadata
from dtopics.storage import Path
from dtopics.validation import listed, suggest

_PLACES = re.compile("(?i)country|nation|iso|continent|region|land|pays|pa[ií]s|paese")


@dataclass(frozen=True)
class Observed:
    """A row for each document that has a known word."""

    labels: pa.Table  #: its id, title, metadata and language
    theta: Shares
    languages: np.ndarray  #: indices into the model's
    pairs: np.ndarray  #: a number that the sides of a pair share: for training, the corpus's row
    texts: np.ndarray  #: a number that exact copies share
    tokens: np.ndarray
    are_of_training: bool
    linked_by: str | None = None  #: the column by whose values training drew them together
    orders: dict[str, list[str]] = field(default_factory=dict)  #: of ordered categories

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Observed":
        """By rising row numbers."""
        if len(rows) == len(self):
            return self
        arrays = {
            name: vars(self)[name][rows] for name in ("languages", "pairs", "texts", "tokens")
        }
        return replace(self, labels=self.labels.take(rows), theta=self.theta.take(rows), **arrays)

    def in_clusters(self, clusters: np.ndarray) -> "Observed":
        return replace(self, theta=self.theta.in_clusters(members(clusters)))

    def column(self, name: str) -> pa.Array:
        """Whatever the letter case of its name, with null for blank text, NA and NaN."""
        own = self.spelling(name)
        values = plain_values(self.labels[own])
        # One of a user's own categories may be called None.
        is_stated = own in self.orders or own in ("id", "title", "language")
        if is_stated or values.type != pa.string():
            return values
        is_code = pc.match_substring_regex(values, "^[A-Z]{2}$")
        if _PLACES.search(own) and not is_code.false_count:  # NA is Namibia, or North America
            return values
        return cells.without_missing(values)

    def in_order(self, name: str, values: pa.Array, langs: Sequence[str]) -> pa.Array:
        """The distinct ones of some values of a column."""
        return in_order(values, self.orders.get(self.spelling(name), ()), langs)

    def spelling(self, name: str) -> str:
        """The name of the column that the user means."""
        known = self.labels.column_names
        otherwise = "language" if cells.column_key(name) == "lang" else None
        if (found := cells.find_column(name, known) or otherwise) is None:
            raise InputError(f"The documents have no column {name!r}. {suggest(name, known)}")
        return found

    def first_copies(self, groups: np.ndarray) -> np.ndarray:
        """The rows that are left when the copies of a text within one group count once."""
        rows = np.flatnonzero(~pd.DataFrame({"text": self.texts, "group": groups}).duplicated())
        if len(rows) < len(self):
            notice(
                f"Left out exact copies of a text in its group: {len(self) - len(rows):,}.", LeftOut
            )
        return rows


class _Stretch(NamedTuple):
    """Consecutive documents in one language, with or without words."""

    lang: str
    labels: pa.Table
    theta: Shares
    pairs: np.ndarray
    tokens: np.ndarray
    is_there: np.ndarray  #: false where a pair has no document in the language
    outline: np.ndarray  #: a hash that copies share, and few other texts do
    words: Callable[[np.ndarray], list[bytes]]  #: of some rows, to tell those apart


def observe(model: FittedModel, collections: Path | Sequence[Path] = ()) -> Observed:
    paths = listed(collections)
    runs = list(_of_collections(model, paths) if paths else _of_training(model))
    tokens = np.concatenate([run.tokens for run in runs])
    if not tokens.any():
        raise InputError("No document has a word that the model knows, so none can be compared.")
    if blank := sum(int((run.is_there & (run.tokens == 0)).sum()) for run in runs):
        notice(f"Left out documents that have no known word: {blank:,}.", LeftOut)
    schema = metadata.common_types(run.labels.schema for run in runs)
    everything = Observed(
        pa.concat_tables(metadata.conform(run.labels, schema) for run in runs),
        Shares.joined([run.theta for run in runs]),
        np.repeat([model.language(run.lang) for run in runs], [len(run.tokens) for run in runs]),
        np.concatenate([run.pairs for run in runs]),
        np.arange(len(tokens)),
        tokens,
        not paths,
        None if paths else model.manifest["link_by"],
        _orders(model, paths),
    )
    return replace(everything, texts=_number_texts(runs)).take(np.flatnonzero(tokens))


def plain_values(column: pa.ChunkedArray) -> pa.Array:
    """With null for blank text, and for numbers that are none."""
    values = cells.plain(column)
    assert isinstance(values, pa.Array)
    if pa.types.is_decimal(values.type) or pa.types.is_floating(values.type):
        numbers = values.cast(pa.float64())
        return pc.if_else(pc.is_finite(numbers), numbers, None)
    if pa.types.is_primitive(values.type):
        return values
    is_text = values.type in (pa.string(), pa.large_string())
    texts = values if is_text else metadata.as_text(values)
    texts = pc.utf8_trim(pc.replace_substring_regex(texts, r"[\pZ\p{Cc}]+", " "), " ")
    texts = pc.utf8_normalize(texts, "NFC")  # macOS writes é as two characters
    return pc.if_else(pc.equal(texts, ""), None, texts).cast(pa.string())


def _orders(model: FittedModel, collections: Sequence[Path]) -> dict[str, list[str]]:
    if not collections:
        return dict(model.corpus.manifest["orders"])
    each = (Collection.open(path, model).orders() for path in collections)
    return {name: order for own in each for name, order in own.items()}


def _of_training(model: FittedModel) -> Iterator[_Stretch]:
    for lang in model.langs:
        for part, span in enumerate(pairwise(model.part_bounds)):
            labels = model.labels(lang, part)
            given, tokens = _with(labels.given, "language", lang), np.array(labels.tokens)
            outline = _hashes(labels.openings.fill_null("").to_numpy(), tokens, lang)
            theta, words = (
                Shares.of_training(model, lang, part),
                partial(_tokens, model, lang, part),
            )
            yield _Stretch(
                lang, given, theta, np.arange(*span), tokens, labels.is_there, outline, words
            )


def _of_collections(model: FittedModel, paths: Sequence[Path]) -> Iterator[_Stretch]:
    found = [Collection.open(path, model) for path in paths]
    if len({each.url for each in found}) < len(found):
        raise InputError("`collections` names one file twice. Name each once.")
    names = [each.url.rpartition("/")[2] for each in found]
    names = names if len(set(names)) == len(names) else [each.url for each in found]
    seen_ids: list[pa.ChunkedArray] = []
    for collection, name in zip(found, names, strict=True):
        lang, labels = collection.lang, collection.labels()
        blocks = [Shares.of_dense(model, block.theta) for block in collection.blocks()]
        theta = Shares.joined(blocks or [Shares.of_dense(model, np.zeros((0, model.n_topics)))])
        # Collections of the same ids, such as two languages of one table, are the sides of pairs.
        seen_ids.append(labels["id"])
        first = sum(map(len, seen_ids[: seen_ids.index(labels["id"])]))
        tokens = np.array(collection.table(["known_tokens"])[0])
        # Only with its words could a copy be told by more than its θ, which its tokens decide.
        mixed = theta.counted @ np.sqrt(np.arange(2, len(theta.prior) + 2))
        outline = _hashes(np.zeros(len(tokens)) if collection.has_bags else mixed, tokens, lang)
        labels = _with(_with(labels, "language", lang), "collection", name)
        rows, words = first + np.arange(len(labels)), partial(_bags, collection)
        yield _Stretch(
            lang, labels, theta, rows, tokens, np.ones(len(labels), bool), outline, words
        )


def _number_texts(runs: list[_Stretch]) -> np.ndarray:
    """The words are read only of documents whose outlines are the same."""
    outlines = np.concatenate([run.outline for run in runs])
    is_doubtful = pd.Series(outlines).duplicated(keep=False).to_numpy()
    words, start = np.zeros(len(outlines), np.uint64), 0
    for run in runs:
        rows = np.flatnonzero(is_doubtful[start : start + len(run.tokens)] & (run.tokens > 0))
        if len(rows):
            digests = (hashlib.blake2b(each, digest_size=8).digest() for each in run.words(rows))
            words[start + rows] = np.frombuffer(b"".join(digests), np.uint64)
        start += len(run.tokens)
    return pd.factorize(outlines ^ words)[0]


def _hashes(values: np.ndarray, tokens: np.ndarray, lang: str) -> np.ndarray:
    table = pd.DataFrame({"value": values, "tokens": tokens, "lang": lang})
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _tokens(model: FittedModel, lang: str, part: int, rows: np.ndarray) -> list[bytes]:
    words, starts, _ = model.documents(lang, part)
    return [words[starts[row] : starts[row + 1]].tobytes() for row in rows]


def _bags(collection: Collection, rows: np.ndarray) -> list[bytes]:
    if not collection.has_bags:
        return [b""] * len(rows)
    blocks = (block.bags.to_table() for block in collection.blocks(with_bags=True) if block.bags)
    found, start = [], 0
    for block in blocks:
        own = rows[slice(*rows.searchsorted([start, start + len(block)]))] - start
        found += [repr(bag).encode() for bag in block.take(own).to_pylist()]
        start += len(block)
    return found


def _with(labels: pa.Table, name: str, value: str) -> pa.Table:
    """A column of the user's own with this name wins, unless it is the language."""
    if name == "language" and name in labels.column_names:
        labels = labels.rename_columns({name: f"input_{name}"})
    if name in labels.column_names:
        return labels
    return labels.append_column(name, pa.repeat(value, len(labels)))
