"""Inferring a collection of any size, from its files to one Parquet file, as Dask tasks."""

import os
import tempfile
from dataclasses import dataclass, field
from itertools import starmap

import pyarrow as pa
import pyarrow.compute as pc
from distributed import Client

from dtopics import cluster
from dtopics.corpus.review import some_of, tell_other_languages
from dtopics.errors import InputError
from dtopics.model.collection import labelled, topic_columns
from dtopics.model.inference import Inference
from dtopics.readers import metadata
from dtopics.readers.batch import PairBatch, Reading
from dtopics.readers.files import extension
from dtopics.readers.ids import IdCheck
from dtopics.readers.pairs import Source, map_batches
from dtopics.storage import Folder, Path, refuse_existing, write_parquet

_LABELS, _ROWS = "staged-labels", "staged-rows"


@dataclass
class Summary:
    documents: int = 0
    known_tokens: int = 0
    unknown_tokens: int = 0
    no_known_words: int = 0  #: documents that got the prior
    skipped: dict[str, int] = field(default_factory=dict)  #: input rows, by reason

    def add(self, rows: pa.Table) -> None:
        self.documents += len(rows)
        for name in ("known_tokens", "unknown_tokens", "no_known_words"):
            setattr(self, name, getattr(self, name) + pc.sum(rows[name], min_count=0).as_py())


def check_out(out: Path, overwrite: bool) -> None:
    if extension(os.fspath(out)) in ("csv", "tsv", "json", "jsonl", "txt", "xlsx"):
        raise InputError(
            f"infer writes Parquet, so name {out} .parquet. Then, for CSV, run "
            "dtopics export theta on it."
        )
    refuse_existing(out, overwrite)


def write_collection(
    client: Client,
    inference: Inference,
    source: Source,
    reading: Reading,
    out: Path,
    progress: cluster.OnStage | None,
) -> Summary:
    model, (lang,) = inference.model, reading.langs
    model.check_tools([lang])
    reading.ignored = [other for other in model.langs if other != lang]
    summary, ids, types = Summary(), IdCheck(), []
    batches = map_batches(client, _infer_rows, source, reading, inference.on_workers(client), lang)
    # The types of the metadata are known only at the end, so the rows wait in files until then.
    with tempfile.TemporaryDirectory(prefix="dtopics-") as scratch:
        waiting = Folder(scratch, 0)
        for number, (batch, rows) in enumerate(batches):
            if not number and not model.text.is_pretokenized(lang):
                tell_other_languages(batch.texts[lang], lang)
            ids.add(batch)
            types.append(batch.labels.schema)
            waiting.stage(_LABELS, number, batch.labels)
            waiting.stage(_ROWS, number, rows)
            summary.add(rows)
            if progress:
                progress("Inferring topics", summary.documents, reading.estimate())
        schema = metadata.common_types(types)
        own = [] if reading.is_long else metadata.document_columns(schema, model.langs)
        orders = metadata.by_document(reading.orders, model.langs)

        def block(number: int, names: pa.Array) -> pa.Table:
            given = metadata.conform(waiting.staged(_LABELS, number), schema)
            labels = metadata.of_side(given.set_column(0, "id", names), lang, model.langs, own)
            return labelled(labels, waiting.staged(_ROWS, number), model, lang, orders)

        write_parquet(out, starmap(block, enumerate(ids.distinct())))
    summary.skipped = dict(reading.skipped)
    return summary


def _infer_rows(
    number: int, batch: PairBatch, inference: Inference, lang: str
) -> tuple[PairBatch, pa.Table]:
    found, bags = inference.with_bags(batch.texts[lang].fill_null(""), lang)
    (theta,), (known,), (unknown,) = found
    sample = {lang: some_of(batch.texts[lang])} if number == 0 else {}
    return batch._replace(texts=sample), topic_columns(theta, known, unknown, bags)
