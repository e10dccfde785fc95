"""The form that every reader gives its rows in."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.cluster import OnStage, no_progress
from dtopics.settings import Columns, Files
from dtopics.storage import Folder
from dtopics.text.languages import check_langs

#: A batch ends at about this much text, or this many rows.
BATCH_CHARACTERS = 4_000_000
BATCH_ROWS = 50_000

#: As `langs`, it leaves them to the source. Until then, it stands for a document's language.
AUTO = "auto"


class Long(NamedTuple):
    """The columns of a long table, which has a row per document. A wide one has a row per pair."""

    text: str
    lang: str | None  #: None if there is no such column
    pair: str | None
    detect: bool = False  #: whether the texts must then tell, since the file has no one language


class Origin(NamedTuple):
    """Where a batch's rows come from, and how to read them."""

    name: str
    unit: str  #: such as "line", "row" or "file"
    numbers: Sequence[int] | np.ndarray  #: of each row in those units, for messages
    rows: Sequence[int] | np.ndarray  #: counted from 0 over the whole source
    langs: Sequence[str]
    long: Long | None = None
    ignored: Sequence[str] = ()  #: as in `Reading`
    is_text: bool = False  #: whether numbers are written as text, as they are in CSV

    @property
    def source(self) -> str:
        """A `place` without its number."""
        return f"{self.name}, {self.unit}"

    @property
    def size(self) -> int:
        return len(self.rows)

    def place(self, row: int) -> str:
        return f"{self.source} {self.numbers[row]}"

    def take(self, rows: np.ndarray) -> "Origin":
        return self._replace(numbers=np.take(self.numbers, rows), rows=np.take(self.rows, rows))


class PairBatch(NamedTuple):
    """Consecutive pairs of the input, or consecutive documents in one language."""

    labels: pa.Table  #: id and title, which are null where none is given, and then metadata
    texts: dict[str, pa.Array]  #: strings by language, which are null where a pair has no document
    origin: Origin
    pairs: pa.Array | None = None  #: the values of a long table's pair column
    tags: pa.Array | None = None  #: those of its language column, if the language is `AUTO`

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def ids(self) -> pa.Array:
        """Each row's id. If it has none, its pair's name serves, or else its row number."""
        numbers = pa.array(np.asarray(self.origin.rows, np.int64)).cast(pa.string())
        pairs = [] if self.pairs is None else [self.pairs]
        return pc.coalesce(self.labels["id"].combine_chunks(), *pairs, numbers)


class DocumentBatch(NamedTuple):
    """Consecutive rows of a long table."""

    sides: list[PairBatch]  #: the rows of each wanted language that has any
    others: Counter[str]  #: the other rows, by their language


Loaded = PairBatch | DocumentBatch
Loader = Callable[[], Loaded]


@dataclass
class Reading:
    """One pass over a source: what to read, and how far it has got."""

    langs: list[str]
    encoding: str | None = None  #: None where the user has no such setting
    format: str | None = None
    columns: Columns | None = None  #: None where the user cannot name them
    ignored: Sequence[str] = ()  #: the text columns of languages that are not wanted now
    scratch: Folder | None = None  #: a draft that the workers share, for grouping documents
    progress: OnStage = no_progress
    file_lang: str | None = None  #: the language of the file now being read, if it has only one
    checks_language: bool = False  #: whether to detect languages even if only one is wanted
    is_long: bool | None = None  #: None until the first table is seen
    rows: int = 0
    passed_over: int = 0  #: how many of those rows were in other languages
    skipped: Counter[str] = field(default_factory=Counter)  #: input that held no pair, by reason
    orders: dict[str, list[str]] = field(default_factory=dict)  #: of columns of ordered categories
    files: int = 1
    files_done: int = 0
    share_of_file: Callable[[], float] = float

    @classmethod
    def of(
        cls,
        langs: Sequence[str],
        encoding: str | None,
        format: str | None = None,
        columns: Columns | None = None,
    ) -> "Reading":
        """Check a user's settings, and start a pass with them."""
        files = Files.of(encoding=Files.encoding if encoding is None else encoding, format=format)
        return cls(check_langs(langs), encoding and files.encoding, files.format, columns)

    @property
    def unpaired(self) -> bool:
        return bool(self.columns and self.columns.unpaired)

    @property
    def sheet(self) -> str | None:
        return self.columns.sheet if self.columns else None

    @property
    def is_auto(self) -> bool:
        return self.langs == [AUTO]

    @property
    def must_detect(self) -> bool:
        """Whether documents that come with no language have theirs detected."""
        return self.file_lang is None or (len(self.langs) == 1 and self.checks_language)

    @property
    def by_document(self) -> bool:
        """Whether the source lists documents, rather than pairs."""
        return bool(self.is_long or self.unpaired)

    def watch(self, share_of_file: Callable[[], float]) -> None:
        self.share_of_file = share_of_file

    def expect(self, rows: int) -> None:
        """Say that the file now being read holds this many rows."""
        before = self.rows
        self.watch(lambda: (self.rows - before) / max(rows, 1))

    def estimate(self) -> int:
        """About how many rows of the source are wanted, or 0 if nothing tells."""
        share = (self.files_done + self.share_of_file()) / self.files
        return round((self.rows - self.passed_over) / min(share, 1)) if share else 0

    def claim(
        self, name: str, unit: str, numbers: Sequence[int], long: Long | None = None
    ) -> Origin:
        """Count a batch of rows as the next of the source."""
        rows = range(self.rows, self.rows + len(numbers))
        self.rows = rows.stop
        langs = self.langs
        if long and not long.lang:
            langs = [AUTO if long.detect else str(self.file_lang)]
        return Origin(name, unit, numbers, rows, langs, long, self.ignored)


def in_batches(
    items: Iterable[Any], size: Callable[[Any], int], limits: tuple[int, int] | None = None
) -> Iterator[list[Any]]:
    """Cut items into runs that each fill a batch, or reach other `limits`: (size, items)."""
    most_size, most_items = limits or (BATCH_CHARACTERS, BATCH_ROWS)
    run, filled = [], 0
    for item in items:
        run.append(item)
        filled += size(item)
        if filled >= most_size or len(run) >= most_items:
            yield run
            run, filled = [], 0
    if run:
        yield run


def cell_size(cell: Any) -> int:
    """About how many characters a text, or a list of tokens or sentences, has."""
    if isinstance(cell, list | tuple | np.ndarray):
        return len(cell) * (1 + cell_size(cell[0])) if len(cell) else 0
    return len(cell) if isinstance(cell, str) else 0
