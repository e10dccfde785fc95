"""Encoding a corpus's texts as Dask tasks, whose results outlast a stop."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pickle import PicklingError
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client

from dtopics import cluster, storage
from dtopics.cluster import plugin
from dtopics.corpus.sample import sample_rows
from dtopics.corpus.vectors.encoder import Encoder
from dtopics.corpus.vectors.table import DocumentVectors, Written, write_part
from dtopics.errors import InputError, notice
from dtopics.storage import Folder, paths

_DOCUMENTS_IN_TASK = 1024
_USUALLY_ENCODED, _MOST_ENCODED = 8000, 30_000
# What an encoder makes of these tells it from any other, whatever its name.
_PROBE = ["The council voted on the new budget.", "Il pleut depuis trois jours."]
_SAVED = re.compile(r"[0-9a-f]{64}\.parquet|\.[0-9a-f]{40}\..*\.tmp")


class _Chunk(NamedTuple):
    part: int
    lang: str
    rows: np.ndarray  # within the part


def saved_work(corpus_url: str) -> str:
    """Where vectors wait until their corpus is complete."""
    return f"{corpus_url}.encoding"


def forget_work(corpus_url: str) -> None:
    if storage.is_folder(saved := saved_work(corpus_url)):
        for name in filter(_SAVED.fullmatch, storage.names_in(saved)):
            storage.remove(f"{saved}/{name}")
        paths.remove_if_empty(saved)


def enough_to_encode(has_text: Sequence[Mapping[str, np.ndarray]]) -> int:
    """The other documents are placed nearly as well by their words, in a tiny part of the time."""
    documents = sum(int(own.sum()) for part in has_text for own in part.values())
    return min(max(documents // 10, _USUALLY_ENCODED), _MOST_ENCODED)


def encode_corpus(
    client: Client,
    folder: Folder,
    encoder: Encoder,
    has_text: Sequence[Mapping[str, np.ndarray]],
    most: int,
    is_kept: bool,
    progress: cluster.OnStage,
) -> list[Written]:
    """Write the vectors of at most so many of a draft's texts, given which there are by part."""
    chunks, saved = _chunks(has_text, most), saved_work(folder.url) if is_kept else None
    if saved and storage.is_folder(saved):
        notice(f"Encoding goes on from the vectors that an earlier run left in {saved}.")
    try:
        held = cluster.hold(client, encoder)
    except (TypeError, PicklingError) as error:
        raise InputError(
            "`encoder` cannot be sent to the workers, since it holds something that cannot be "
            "pickled. Open its connections within the function, or give `embedding_column`."
        ) from error
    # The first task goes alone, so that one download serves the workers of a machine.
    encode = partial(_encode, folder, saved)
    tasks = client.map(encode, chunks[:1], encoder=held, pure=False)
    cluster.gather(client, client.map(len, tasks), "Loading the encoder", progress)
    tasks += client.map(encode, chunks[1:], encoder=held, pure=False)
    cluster.gather(client, client.map(len, tasks), "Encoding", progress)
    by_part: list[dict[str, list[object]]] = [{} for _ in has_text]
    for chunk, task in zip(chunks, tasks, strict=True):
        by_part[chunk.part].setdefault(chunk.lang, []).append(task)
    writes = client.map(partial(_write, folder), range(len(by_part)), by_part, pure=False)
    return cluster.gather(client, writes)


def _chunks(has_text: Sequence[Mapping[str, np.ndarray]], most: int) -> list[_Chunk]:
    langs = list(has_text[0])
    bounds = np.cumsum([0, *(len(part[langs[0]]) for part in has_text)])
    every = {k: np.flatnonzero(np.concatenate([part[k] for part in has_text])) for k in langs}
    chunks = []
    for lang, rows in sample_rows(every, most).items():
        for part, own in enumerate(np.split(rows, rows.searchsorted(bounds[1:-1]))):
            starts = range(0, len(own), _DOCUMENTS_IN_TASK)
            runs = (own[start : start + _DOCUMENTS_IN_TASK] - bounds[part] for start in starts)
            chunks += [_Chunk(part, lang, run) for run in runs]
    return chunks


def _encode(folder: Folder, saved: str | None, chunk: _Chunk, encoder: Encoder) -> DocumentVectors:
    texts = folder.read("texts", chunk.part, [chunk.lang])[0].take(chunk.rows).combine_chunks()
    encode = partial(encoder.encode, threads=plugin.here().threads)
    if saved is None:
        return DocumentVectors.of(chunk.rows, encode(texts))
    # A function is given none but the user's texts, since it may look them up.
    probe = encode(texts[:1] if encoder.name is None else pa.array(_PROBE)).round(2) + 0.0
    key = hashlib.sha256(repr([encoder.name, probe.tolist(), texts.to_pylist()]).encode())
    if storage.exists(file := f"{saved}/{key.hexdigest()}.parquet"):
        table = pq.read_table(pa.BufferReader(paths.read_bytes(file)))
        vectors = table["value"].to_numpy().reshape(len(texts), -1)
    else:
        vectors = encode(texts)
        storage.write_bytes(file, storage.to_parquet(pa.table({"value": vectors.ravel()})))
    return DocumentVectors.of(chunk.rows, vectors)


def _write(folder: Folder, part: int, chunks: Mapping[str, list[DocumentVectors]]) -> Written:
    return write_part(folder, part, {k: DocumentVectors.joined(own) for k, own in chunks.items()})
