"""The dumps of one wiki that a site or a folder offers."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from dtopics import storage
from dtopics.errors import InputError
from dtopics.settings import Layout
from dtopics.wikipedia.dumps.download import Absent, Refused, Site
from dtopics.wikipedia.dumps.files import (
    Dump,
    DumpFile,
    assemble,
    days_apart,
    read_checksums,
    read_name,
)
from dtopics.wikipedia.dumps.wikis import wiki_name

#: Dumps are monthly and take weeks. One this far behind the site's newest is no longer kept up.
STALE_DAYS = 75

_PAGE_JOBS = ("articlesmultistreamdump", "articlesdump")
_TABLE_JOBS = ("langlinkstable", "pagepropstable")
_UNKNOWN_SIZE = -1

# The folders on the way to a wiki's files, in a mirror or any part of one.
_ON_THE_WAY = (
    r"dumps\.wikimedia\.org|other|mediawiki_content_current|cirrussearch|cirrus_search_index"
    r"|{wiki}|index_name(=|%3D){wiki}_content|[\d-]{{8,10}}|xml|bzip2"
)
_DEEPEST = 7
_EXAMPLES = {
    "classic": "{wiki}-{date}-pages-articles-multistream.xml.bz2",
    "export": "{wiki}-{date:.4}-MM-01-p1p9999.xml.bz2",
    "cirrus": "{wiki}_content-{date}-00000.json.bz2",
}

#: Dumps from the best to the worst. In place of one that cannot be used stands the reason.
Offers = Iterator[Dump | str]


def offers(
    source: Site | storage.Path, lang: str, date: str | None, layout: Layout | None
) -> Offers:
    """By layout, and then from the newest. A site is asked about each only when it is reached."""
    if isinstance(source, Site):
        return _Mirror(source, lang).offers(date, layout)
    if not storage.is_folder(source):
        raise InputError(f"{source} is not a folder. `dumps` takes a folder of dumps, or a URL.")
    return _folder_offers(storage.locate(source), lang, date, layout)


def doubts(dump: Dump, source: Site | storage.Path) -> Iterator[str]:
    """What a dump lacks, though it can be used."""
    if dump.langlinks and f"-{dump.date}-" not in dump.langlinks.name:
        yield (
            f"There are no language links of {dump.date}, so {dump.langlinks.name} is used. "
            "It may miss pages that are new or renamed."
        )
    unchecked = [file for file in (*dump.pages, *dump.tables) if not file.stamp]
    if unchecked and dump.layout != "cirrus":  # which never has checksums
        yield (
            f"No checksum is published for {unchecked[0].name}. It is checked by its size, and by "
            "its compression as it is read."
        )
    if isinstance(source, Site):  # which offers no dump without the following
        return
    maybe = f"Some files of {dump} for {dump.lang} may be missing"
    if dump.layout == "export" and not _export_pieces(dump):
        yield f"{maybe}: its SHA256SUMS, which lists them, is not beside them."
    if "_content-" in dump.pages[0].name and not storage.is_file(dump.beside("_SUCCESS")):
        yield f"{maybe}: the last here is {dump.pages[-1].name}, and no _SUCCESS is beside it."


def _folder_offers(folder: str, lang: str, date: str | None, layout: Layout | None) -> Offers:
    dumps = assemble(lang, _files(folder, lang, _DEEPEST))
    dumps = [each for each in dumps if date in (None, each.date) and layout in (None, each.layout)]
    if not dumps:
        names = " or ".join(name for each, name in _EXAMPLES.items() if layout in (None, each))
        names = names.format(wiki=wiki_name(lang), date=date or "YYYYMMDD")
        yield f"it needs files under Wikimedia's own names, such as {names}"
    for dump in dumps:
        here = {file.name.partition(".")[0] for file in dump.pages}  # they may have been unpacked
        missing = [name for name in _export_pieces(dump) if name.partition(".")[0] not in here]
        yield f"{dump.beside(missing[0])} does not exist" if missing else dump


def _files(folder: str, lang: str, depth: int) -> Iterator[DumpFile]:
    """fsspec's `walk` would not follow links to folders, and its `glob` lists every other wiki."""
    wiki = wiki_name(lang)
    fs, inner = storage.filesystem(folder)
    for name in storage.names_in(folder):
        url, path = f"{folder}/{name}", f"{inner}/{name}"
        if read_name(lang, name):
            info = fs.info(path)
            stamp = str(info.get("ETag") or fs.modified(path).isoformat())
            yield DumpFile(url, info["size"], stamp)
        elif folder.endswith(f"/{wiki}") or re.fullmatch(_ON_THE_WAY.format(wiki=wiki), name):
            yield from _files(url, lang, depth - 1) if depth and fs.isdir(path) else ()


def _export_pieces(dump: Dump) -> list[str]:
    """The files of an export in a folder, if a SHA256SUMS beside it lists them."""
    if dump.layout != "export" or not storage.is_file(url := dump.beside("SHA256SUMS")):
        return []
    with storage.open_file(url) as file:
        names = {name: read_name(dump.lang, name) for name in read_checksums(file.read())}
    return [name for name, facts in names.items() if facts and facts.date == dump.date]


class _Unusable(Exception):
    """Why a site's dump must be passed over."""


class _Series(NamedTuple):
    """A folder of the site with a folder for each date."""

    layout: Layout
    url: str
    files: Callable[[str], list[DumpFile]]  #: of the dump of a date


class _Mirror:
    """One wiki's part of dumps.wikimedia.org or a mirror."""

    def __init__(self, site: Site, lang: str) -> None:
        self.site, self.lang, self._name = site, lang, wiki_name(lang)
        self._home, other = f"{site.url}/{self._name}", f"{site.url}/other"
        self._exports = f"{other}/mediawiki_content_current/{self._name}"
        self._shards, self._wholes = f"{other}/cirrus_search_index", f"{other}/cirrussearch"

    def offers(self, date: str | None, layout: Layout | None) -> Offers:
        """Stale dumps come last. Each series gives a reason only for its newest date."""
        every = [
            _Series("classic", self._home, self._classic),
            _Series("export", self._exports, self._export),
            _Series("cirrus", self._shards, self._cirrus_shards),
            _Series("cirrus", self._wholes, self._cirrus_whole),
        ]
        wanted = [series for series in every if layout in (None, series.layout)]
        dates = {series: self._dates(series.url, series is wanted[0]) for series in wanted}
        newest = date or max((day for days in dates.values() for day in days), default="")
        current, stale = [], []
        for series, days in dates.items():
            matching = [day for day in days if date in (None, day)]
            fresh = [day for day in matching if days_apart(day, newest) <= STALE_DAYS]
            current += [(series, day) for day in fresh or [""]]
            stale += [(series, day) for day in matching if day not in fresh]
        for series, day in current + stale:
            offer = self._offer(series, day) if day else _lacks(series, dates[series], date)
            if isinstance(offer, Dump) or day in ("", date) or day == dates[series][0]:
                yield offer

    def _offer(self, series: _Series, date: str) -> Dump | str:
        try:
            sized = (
                replace(file, size=self.site.size(file.url)) if file.size == _UNKNOWN_SIZE else file
                for file in series.files(date)
            )
            return assemble(self.lang, sized)[0]
        except _Unusable as why:
            return str(why)
        except Absent as error:
            return f"{error.url} does not exist"

    def _classic(self, date: str) -> list[DumpFile]:
        jobs = self._jobs(date)
        tables = self._tables_in(jobs, date)
        why: Exception = _Unusable(f"{self._home}/{date}/ has no finished pages-articles")
        for job in _PAGE_JOBS:
            for dump in assemble(self.lang, jobs.get(job, ())):
                try:
                    # A mirror may copy the listing, and only some of the files.
                    self.site.size(dump.pages[-1].url)
                    return [*dump.listed, *tables]
                except Absent as error:
                    why = error
        raise why

    def _export(self, date: str) -> list[DumpFile]:
        url = f"{self._exports}/{date[:4]}-{date[4:6]}-{date[6:]}/xml/bzip2"
        try:
            checksums = read_checksums(self.site.read(f"{url}/SHA256SUMS"))
        except Absent:
            raise _Unusable(f"{url}/ has no SHA256SUMS, so it is not finished") from None
        if unknown := [n for n in checksums if ".xml" in n and not read_name(self.lang, n)]:
            raise _Unusable(f"{url}/SHA256SUMS lists {unknown[0]}, which is a new kind of name")
        pages = self._pages(url, checksums, "export")
        tables = self._nearest_tables(date)
        return [*(replace(file, stamp=checksums[file.name]) for file in pages), *tables]

    def _cirrus_shards(self, date: str) -> list[DumpFile]:
        url = f"{self._shards}/{date}/index_name={self._name}_content"
        if "_SUCCESS" not in (names := self._names(url)):
            raise _Unusable(f"{url}/ has no _SUCCESS, so it is not finished")
        return self._pages(url, names, "cirrus")

    def _cirrus_whole(self, date: str) -> list[DumpFile]:
        name = f"{self._name}-{date}-cirrussearch-content.json.gz"
        return self._pages(f"{self._wholes}/{date}", [name], "cirrus")

    def _pages(self, url: str, names: Iterable[str], layout: Layout) -> list[DumpFile]:
        names = [n for n in names if (facts := read_name(self.lang, n)) and facts.layout == layout]
        if not names:
            raise _Unusable(f"{url}/ lists no pages")
        return [DumpFile(f"{url}/{name}", _UNKNOWN_SIZE, "") for name in names]

    def _nearest_tables(self, date: str) -> list[DumpFile]:
        for day in sorted(self._classic_dates, key=lambda day: days_apart(day, date)):
            try:
                return self._tables_in(self._jobs(day), day)
            except (_Unusable, Absent):
                continue
        raise _Unusable(f"an export needs the language links in {self._home}/, which has none")

    @cached_property
    def _classic_dates(self) -> list[str]:
        return self._dates(self._home, is_first=False)

    def _tables_in(self, jobs: dict[str, list[DumpFile]], date: str) -> list[DumpFile]:
        if not all(jobs.get(job) for job in _TABLE_JOBS):
            raise _Unusable(f"{self._home}/{date}/ has no finished langlinks and page_props")
        return [file for job in _TABLE_JOBS for file in jobs[job]]

    def _jobs(self, date: str) -> dict[str, list[DumpFile]]:
        """The files of each finished job of a classic dump."""

        def file(name: str, facts: dict[str, Any]) -> DumpFile:
            checksum = str(facts.get("sha1") or facts.get("md5") or "").lower()
            return DumpFile(f"{url}/{name}", int(facts.get("size", _UNKNOWN_SIZE)), checksum)

        url = f"{self._home}/{date}"
        listing = self.site.read(f"{url}/dumpstatus.json")
        try:
            return {
                job: [file(*each) for each in state["files"].items()]
                for job, state in json.loads(listing)["jobs"].items()
                if job in _PAGE_JOBS + _TABLE_JOBS and state.get("status") == "done"
            }
        except (ValueError, KeyError, TypeError, AttributeError):
            raise _Unusable(f"{url}/dumpstatus.json is not a list of jobs and files") from None

    def _dates(self, url: str, is_first: bool) -> list[str]:
        """The newest first. After the first request, a refusal may only mean no such folder."""
        try:
            names = self._names(url)
        except (Absent, Refused) as error:
            if is_first and isinstance(error, Refused):
                raise
            return []
        dated = (name for name in names if re.fullmatch(r"\d{8}|\d{4}-\d\d-\d\d", name, re.ASCII))
        return sorted({name.replace("-", "") for name in dated}, reverse=True)

    def _names(self, url: str) -> list[str]:
        """What the page of a folder links to."""
        page = self.site.read(f"{url}/").decode(errors="replace")
        links = re.findall(r"""href=["']?([^"'\s>?#]+)""", page, re.I)
        return sorted({unquote(link).rstrip("/").rpartition("/")[2] for link in links})


def _lacks(series: _Series, dates: list[str], wanted: str | None) -> str:
    if not dates:
        return f"{series.url}/ is absent or empty"
    if wanted:
        return f"{series.url}/ has only {', '.join(dates)}"
    return f"{series.url}/ has nothing after {dates[0]}"
