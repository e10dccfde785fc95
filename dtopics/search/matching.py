"""Pairing up two unaligned collections."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from distributed import Client
from threadpoolctl import threadpool_limits

from dtopics import cluster, threads
from dtopics.errors import InputError, notice
from dtopics.model.collection import Collection
from dtopics.model.fitted import FittedModel
from dtopics.model.infer import Summary, write_collection
from dtopics.model.inference import Inference
from dtopics.readers import metadata
from dtopics.readers.batch import Reading
from dtopics.search.confidence import NEIGHBOURS, confidence, corrected
from dtopics.search.neighbours import Nearest, find_neighbours
from dtopics.search.scoring import Vectoriser, usable
from dtopics.settings import Columns, Files, Matching
from dtopics.storage import Path, exists

_limit_threads = threads.shared(threadpool_limits)


def match(
    model: FittedModel,
    paths: Sequence[Path],
    langs: Sequence[str] | None,
    how: Matching,
    files: Files,
    columns: Columns,
    client: Client | None,
    workers: int | None,
    progress: cluster.OnStage | None,
) -> pa.Table:
    """A row for each document of the first collection and each of its `top` matches."""
    found = [_collection(model, path, texts=langs is not None) for path in paths]
    _check_languages(model, paths, found, langs)
    with ExitStack() as stack:
        if client is None:
            # The tasks are the threads here, and BLAS would start as many again in each.
            stack.enter_context(_limit_threads(1, "blas"))
        client = stack.enter_context(cluster.connect(client, workers))
        sides = []
        for side, (path, collection) in enumerate(zip(paths, found, strict=True)):
            if collection is None:
                assert langs is not None
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="dtopics-"))
                reading = Reading([langs[side]], **vars(files), columns=columns)
                out = f"{folder}/theta.parquet"
                summary = write_collection(client, Inference(model), path, reading, out, progress)
                _tell_losses(summary, langs[side])
                collection = Collection.open(out, model)
            cluster.check_readable(client, collection.url)
            sides.append(collection)
        first, second = sides
        couple = first.lang, second.lang
        model.tell_if_unaligned(*couple)
        how = replace(how, by=usable(how.by, model, couple, sides))
        vectoriser = Vectoriser.for_match(model.for_inference(), how.by, couple)
        near = find_neighbours(
            client, vectoriser, first, second, max(how.top, NEIGHBOURS), progress
        )
        return _table(first, second, near, how)


def _table(first: Collection, second: Collection, near: Nearest, how: Matching) -> pa.Table:
    """A document with no match keeps one row, whose match is null, unless confidence is asked."""
    forward, backward = matches = corrected(near, how.by)
    chances = confidence(matches, how.top, how.by).astype(np.float32)
    kept = forward.ids[:, : how.top] >= 0
    if unmatched := len(first) - kept[:, 0].sum():
        notice(
            f"{unmatched:,} of {len(first):,} documents have no match: they have no known word, "
            "or nothing in common with the other collection."
        )
    kept[:, 0] = True
    rows, ranks = np.nonzero(kept & (chances >= np.float64(how.min_confidence)))
    scores, partners = forward.scores[rows, ranks], forward.ids[rows, ranks]
    none = partners < 0
    mutual = ~none & (ranks == 0)
    mutual[mutual] = scores[mutual] >= backward.scores[partners[mutual], 0]
    ours = first.labels().take(rows)
    theirs = second.labels().take(pa.array(partners, mask=none))
    table = pa.table(
        {
            "id": ours["id"],
            "title": ours["title"],
            "match_id": theirs["id"],
            "match_title": theirs["title"],
            "rank": pa.array(ranks + 1, pa.int32(), mask=none),
            "score": pa.array(np.minimum(scores, 1), mask=none),
            "mutual": mutual,
            "confidence": pa.array(chances[rows, ranks], mask=none),
        }
    )
    table = metadata.beside(table, ours.drop_columns(["id", "title"]))
    return metadata.beside(table, theirs.drop_columns(["id", "title"]), "match_")


def _tell_losses(summary: Summary, lang: str) -> None:
    for reason, count in summary.skipped.items():
        notice(f"In the {lang} texts, skipped {reason}: {count:,}.")
    if summary.unknown_tokens > summary.known_tokens:
        share = summary.known_tokens / (summary.known_tokens + summary.unknown_tokens)
        notice(
            f"The model knows only {share:.0%} of the tokens of the {lang} texts. Check that "
            "`langs` is in the order of the two sides."
        )


def _collection(model: FittedModel, source: Any, texts: bool) -> Collection | None:
    """None for what may be texts, whose own reader knows best what is wrong with them."""
    if isinstance(source, str | os.PathLike):
        return Collection.find(source, model) if not texts or exists(source) else None
    if not texts:
        raise InputError(
            f"match takes the path of a collection, not a {type(source).__name__}. For a "
            "DataFrame of texts, also pass `langs`."
        )
    return None


def _check_languages(
    model: FittedModel,
    paths: Sequence[Path],
    found: Sequence[Collection | None],
    langs: Sequence[str] | None,
) -> None:
    if langs is None:
        if None in found:
            raise InputError(
                f"{paths[found.index(None)]} is not a collection written by infer. If it holds "
                "texts, name the language of each side in `langs`."
            )
        return
    if isinstance(langs, str) or len(langs) != len(paths):
        raise InputError(f"`langs` takes two codes, one for each side, not {langs!r}.")
    for path, collection, lang in zip(paths, found, langs, strict=True):
        model.language(lang)
        if collection is not None and collection.lang != lang:
            raise InputError(
                f"{path} holds {collection.lang} documents, not {lang}. Correct `langs`."
            )
