"""Which files make up one wiki's dump, in each of Wikimedia's layouts, and opening them."""

import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, NamedTuple, get_args

from dtopics import storage
from dtopics.errors import InputError
from dtopics.settings import Layout
from dtopics.wikipedia.dumps.wikis import wiki_name

#: In the order of preference. Exports are twice the size, and Cirrus's text is more than prose.
LAYOUTS: tuple[Layout, ...] = get_args(Layout)

_DATE, _PACKED = r"-(?P<date>\d{8}|latest)-", r"(?P<packed>\.bz2|\.gz)?"
#: What follows the wiki's name in the names of its files.
_NAMES: list[tuple[Layout, str]] = [
    ("classic", _DATE + r"(?P<table>langlinks|page_props)\.sql(?:\.gz)?"),
    (
        "classic",
        _DATE + r"pages-articles(?P<multistream>-multistream)?(?P<index>-index)?(?P<number>\d*)"
        r"\.(?:xml|txt)(?P<pages>-p\d+p\d+(?:-\w+)?)?" + _PACKED,
    ),
    (
        "export",
        r"-(?P<date>\d{4}-\d\d-\d\d)-p(?P<number>\d+)(?P<pages>p\d+|r\d+r\d+)\.xml" + _PACKED,
    ),
    ("cirrus", "_content" + _DATE + r"(?P<number>\d+)\.json" + _PACKED),
    ("cirrus", _DATE + r"cirrussearch-content\.json" + _PACKED),
]


@dataclass(frozen=True)
class DumpFile:
    """`stamp` changes with the content. On a site it is the published checksum, if there is one,
    and in a folder the time of writing."""

    url: str
    size: int
    stamp: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Dump:
    """One language's files."""

    lang: str
    layout: Layout
    date: str
    pages: tuple[DumpFile, ...]
    #: The pages and their indexes. No index is read, but stages' records hold a hash of this list.
    listed: tuple[DumpFile, ...]
    langlinks: DumpFile | None
    page_props: DumpFile | None

    @property
    def tables(self) -> list[DumpFile]:
        return [file for file in (self.langlinks, self.page_props) if file]

    def __str__(self) -> str:
        return f"the {self.layout} dump of {self.date}"

    def beside(self, name: str) -> str:
        """The URL of a file in the folder of the pages."""
        return f"{self.pages[0].url.rpartition('/')[0]}/{name}"

    def moved_to(self, folder: str) -> "Dump":
        def move(file: DumpFile) -> DumpFile:
            return replace(file, url=f"{folder}/{file.name}")

        return replace(
            self,
            pages=tuple(map(move, self.pages)),
            langlinks=self.langlinks and move(self.langlinks),
            page_props=self.page_props and move(self.page_props),
        )


class Name(NamedTuple):
    """What its name says of a file."""

    layout: Layout
    date: str
    role: str  #: "pages", "index", or the name of a table
    form: tuple[bool, bool]  #: whether it is multistream, and whether it is the only piece
    piece: tuple[int, str]


def read_name(lang: str, name: str) -> Name | None:
    """None unless it names a file that we use, of this language."""
    for layout, pattern in _NAMES:
        if found := re.fullmatch(wiki_name(lang) + pattern, name, re.ASCII):
            part = found.groupdict("").get
            return Name(
                layout,
                found["date"].replace("-", ""),
                part("table") or ("index" if part("index") else "pages"),
                (bool(part("multistream")) and part("packed") == ".bz2", not part("number")),
                (int(part("number") or 0), part("pages", "")),
            )
    return None


def assemble(lang: str, files: Iterable[DumpFile]) -> list[Dump]:
    """The language's dumps among `files`, by layout and then from the newest.

    Wikimedia publishes the same pages in up to four forms. Only one is taken: multistream
    before plain, and one whole file before numbered pieces.
    """
    by_url = sorted(files, key=lambda file: file.url)
    named = {name: file for file in by_url if (name := read_name(lang, file.name))}
    dated = sorted({(n.date, n.layout) for n in named if n.role == "pages"}, reverse=True)
    dumps = [_assemble(lang, layout, date, named) for date, layout in dated]
    return sorted(dumps, key=lambda dump: LAYOUTS.index(dump.layout))


def _assemble(lang: str, layout: Layout, date: str, named: dict[Name, DumpFile]) -> Dump:
    def table(role: str) -> DumpFile | None:
        dates = {name.date: file for name, file in named.items() if name.role == role}
        # An export has no tables of its own. Page ids never change, so another day's will do.
        if layout == "export" and dates:
            return dates[min(dates, key=lambda other: days_apart(date, other))]
        return dates.get(date) if layout == "classic" else None

    own = [name for name in named if name[:2] == (layout, date)]
    multistream, _ = form = max(name.form for name in own if name.role == "pages")
    indexes = {name.piece: named[name] for name in own if name.role == "index" and multistream}
    pieces = sorted(name for name in own if (name.role, name.form) == ("pages", form))
    pages = tuple(named[name] for name in pieces)
    listed = tuple(f for name in pieces for f in (named[name], indexes.get(name.piece)) if f)
    return Dump(lang, layout, date, pages, listed, table("langlinks"), table("page_props"))


def days_apart(date: str, other: str) -> int:
    """Roughly, with 31 days to a month. "latest" could be any day, so it is far from all."""
    days = [
        int(each[:4]) * 372 + int(each[4:6]) * 31 + int(each[6:]) if each.isdigit() else 0
        for each in (date, other)
    ]
    return abs(days[0] - days[1])


def read_checksums(text: bytes) -> dict[str, str]:
    """The checksum of each file that a SHA256SUMS file names."""
    rows = re.findall(r"([0-9a-fA-F]{64})[ \t]+\*?(?:\./)?(\S+)", text.decode(errors="replace"))
    return {name: checksum.lower() for checksum, name in rows}


def missing_shard(dump: Dump) -> str | None:
    """The name of a file that the numbers of a Cirrus dump's shards leave out."""
    for expected, file in enumerate(dump.pages if dump.layout == "cirrus" else ()):
        if (name := read_name(dump.lang, file.name)) and name.piece[0] != expected:
            return re.sub(r"\d+(?=\.json)", f"{expected:05d}", file.name)
    return None


@contextmanager
def open_dump(url: str, compression: str | None = "infer") -> Iterator[IO[bytes]]:
    """Open a file of a dump. Damage found while reading it is reported with its name."""
    try:
        with storage.open_file(url, compression=compression) as file:
            yield file
    except (OSError, EOFError, zlib.error) as error:
        raise damaged(url, str(error)) from None


def damaged(url: str, why: str) -> InputError:
    return InputError(f"Cannot read {url}: {why}. Delete the file and download it again.")
