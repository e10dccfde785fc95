"""A cell is a model to train and score: a stage whose output is a table of figures."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from dtopics import storage
from dtopics.errors import InputError
from dtopics.experiments.stages import Runner, Stage


class Row(NamedTuple):
    """One figure of a cell."""

    measure: str
    lang: str  #: a language, a direction, or nothing
    value: float | None
    spread: float | None = None  #: between the draws of retrieval
    step: int | None = None  #: a sweep, a bin of λ, or a topic
    text: str | None = None


_TYPES = [pa.string(), pa.string(), pa.float64(), pa.float64(), pa.int64(), pa.string()]
_SCHEMA = pa.schema(zip(Row._fields, _TYPES, strict=True))


class Cell(NamedTuple):
    key: str  #: of all that decides its figures
    labels: dict[str, Any]  #: its columns in the table of results
    figures: Callable[[Runner], Iterable[Row]]

    def stage(self, out: str) -> Stage:
        def work(run: Runner, url: str) -> None:
            table = pa.Table.from_pylist([row._asdict() for row in self.figures(run)], _SCHEMA)
            storage.write_bytes(url, storage.to_parquet(table))

        return Stage(f"{out}/cells/{self.key}.parquet", work)


def read_results(cells: Sequence[Cell], out: str) -> pd.DataFrame:
    """A row for each figure of these finished cells."""
    tables = [_read(cell.stage(out).output) for cell in cells]
    names = dict.fromkeys(name for cell in cells for name in cell.labels)
    rows = [{**names, **cell.labels, "cell": cell.key} for cell in cells]
    labels = pd.DataFrame(rows, dtype=object).convert_dtypes()
    labels = labels.loc[labels.index.repeat(list(map(len, tables)))]
    figures = pa.concat_tables([_SCHEMA.empty_table(), *tables]).to_pandas()
    figures["step"] = figures["step"].astype("Int64")
    return pd.concat([labels.reset_index(drop=True), figures], axis=1)


def describe(cells: Sequence[Cell]) -> list[tuple[str, str, str]]:
    """Each cell's model, the settings that tell it from the others, and its fold and seed."""
    values: dict[str, set[Any]] = {}
    for cell in cells:
        for name, value in cell.labels.items():
            values.setdefault(name, set()).update([] if value is None else [value])
    repeats = ["fold", "seed"]
    settings = [n for n in values if len(values[n]) > 1 and n not in ("corpus", "model", *repeats)]

    def words(labels: dict[str, Any], names: list[str]) -> str:
        return ", ".join(f"{name} {labels[name]}" for name in names if labels.get(name) is not None)

    return [
        (f"{labels['corpus']} {labels['model']}", words(labels, settings), words(labels, repeats))
        for labels in (cell.labels for cell in cells)
    ]


def _read(url: str) -> pa.Table:
    try:
        with storage.open_file(url) as file:
            return pq.ParquetFile(file).read(use_threads=False)
    except (OSError, pa.ArrowException) as error:
        advice = "Delete it, and that cell runs again."
        raise InputError(f"Cannot read {url}: {error}. {advice}") from None
