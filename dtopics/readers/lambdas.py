"""A file of λ: Parquet or CSV, with the columns id and lambda."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from dtopics.errors import InputError
from dtopics.readers.cells import decimal
from dtopics.readers.files import extension
from dtopics.readers.tables import PARQUET, open_parquet, read_table
from dtopics.storage import Path, new_file, to_parquet

_COLUMNS = ["id", "lambda"]
_ORIGIN = b"dtopics"


def write_lambdas(path: Path, ids: Any, values: np.ndarray, origin: dict[str, str]) -> None:
    """Write CSV if the name says so, or else Parquet, which also keeps where λ came from."""
    table = pa.table([ids, values], _COLUMNS, metadata={_ORIGIN: json.dumps(origin)})
    with new_file(path) as file:
        if extension(path) == "csv":
            pyarrow.csv.write_csv(table, file)
        else:
            file.write(to_parquet(table))


def read_origin(path: Path) -> dict[str, str]:
    """The `origin` that the file was written with, if it has kept one."""
    if extension(path) not in PARQUET:
        return {}
    with open_parquet(path) as file:
        return json.loads((file.schema_arrow.metadata or {}).get(_ORIGIN, "{}"))


def read_lambdas(path: Path, wanted: Sequence[str]) -> NDArray[np.float64]:
    """The λ of each id. The file may hold other pairs too, so that it serves subsets."""
    table = read_table(path, _COLUMNS)
    found: dict[str, tuple[float, str]] = {}
    for row, (pair, cell) in enumerate(zip(*map(table.text, _COLUMNS), strict=True)):
        place = table.place(row)
        if not pair:
            raise InputError(f"{path}, {place} has no id. Each λ needs its pair's id.")
        if not 0 <= (value := _number(cell)) <= 1:
            shown = repr(cell) if cell else "empty"
            raise InputError(
                f"{path}, {place}: λ of {pair!r} is {shown}. It must be a number from 0 to 1."
            )
        if pair in found:
            raise InputError(
                f"{path}, {place}: id {pair!r} already has a λ, in {found[pair][1]}. "
                "Keep one of them."
            )
        found[pair] = value, place
    if missing := [pair for pair in wanted if pair not in found]:
        raise InputError(
            f"{path} has no λ for {len(missing):,} of the {len(wanted):,} pairs, such as "
            f"{missing[0]!r}. Add a row for each, under the id that the corpus gives it."
        )
    return np.array([found[pair][0] for pair in wanted], np.float64)


def _number(cell: str) -> float:
    """A cell's value, or NaN. Below 1 a comma can only be a decimal one."""
    if cell.endswith("%"):
        return decimal(cell[:-1]) / 100
    return {"true": 1.0, "false": 0.0}.get(cell, decimal(cell))
