"""Finding a finished dump on dumps.wikimedia.org or a mirror."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from dtopics.errors import InputError, notice
from dtopics.settings import Layout
from dtopics.wikipedia.dumps.download import Absent, Refused, Site
from dtopics.wikipedia.dumps.files import (
    Dump,
    DumpFile,
    assemble,
    days_apart,
    missing_shard,
    read_checksums,
    read_name,
)
from dtopics.wikipedia.dumps.wikis import wiki_name

#: Dumps are monthly and take weeks. One this far behind the site's newest is no longer kept up.
STALE_DAYS = 75

_PAGE_JOBS = ("articlesmultistreamdump", "articlesdump")
_TABLE_JOBS = ("langlinkstable", "pagepropstable")
_UNKNOWN_SIZE = -1


class _Unusable(Exception):
    """Why a dump must be passed over."""


class _Shelf(NamedTuple):
    """A folder of the site with a folder for each date."""

    layout: Layout
    url: str
    files: Callable[[str], list[DumpFile]]  #: of the dump of a date


def find_dump(site: Site, lang: str, date: str | None = None, layout: Layout | None = None) -> Dump:
    """The newest finished dump of the first layout that has one, unless that is stale."""
    return _Wiki(site, lang).find(date, layout)


@dataclass
class _Wiki:
    site: Site
    lang: str

    def __post_init__(self) -> None:
        self._name = wiki_name(self.lang)
        self._home, other = f"{self.site.url}/{self._name}", f"{self.site.url}/other"
        self._exports = f"{other}/mediawiki_content_current/{self._name}"
        self._shards, self._wholes = f"{other}/cirrus_search_index", f"{other}/cirrussearch"

    def find(self, date: str | None, layout: Layout | None) -> Dump:
        shelves = [
            _Shelf("classic", self._home, self._classic),
            _Shelf("export", self._exports, self._export),
            _Shelf("cirrus", self._shards, self._cirrus_shards),
            _Shelf("cirrus", self._wholes, self._cirrus_whole),
        ]
        shelves = [shelf for shelf in shelves if layout in (None, shelf.layout)]
        dates = {shelf: self._dates(shelf.url, shelf is shelves[0]) for shelf in shelves}
        tries = [(shelf, day) for shelf in shelves for day in dates[shelf] if date in (None, day)]
        newest = max((day for _, day in tries), default="")
        reasons: dict[_Shelf, str] = {}
        for shelf, day in sorted(tries, key=lambda both: days_apart(both[1], newest) > STALE_DAYS):
            try:
                dump = self._dump(shelf.files(day))
            except (_Unusable, Absent) as why:
                missing = f"{why.url} does not exist" if isinstance(why, Absent) else why
                reasons.setdefault(shelf, str(missing))
                continue
            better = shelves[: shelves.index(shelf) + (shelf in reasons)]
            if passed := [reasons.get(each) or _lacks(each, dates[each], date) for each in better]:
                notice(f"Using {dump} for {self.lang}, since {'; '.join(passed)}.")
            _mention_gaps(dump)
            return dump
        raise InputError(
            f"{self.site.url} has no finished {f'{layout} ' if layout else ''}dump of the "
            f"{self.lang} Wikipedia{f' of {date}' if date else ''}:\n"
            + "".join(f"- {reasons.get(s) or _lacks(s, dates[s], date)}\n" for s in shelves)
            + f"Check that {self.lang!r} is the code of a Wikipedia, and that `dumps` names the "
            "top of a dump site. Or choose another `date` or `layout`, or try again later."
        )

    def _dump(self, files: list[DumpFile]) -> Dump:
        sized = (
            replace(file, size=self.site.size(file.url)) if file.size == _UNKNOWN_SIZE else file
            for file in files
        )
        dump = assemble(self.lang, sized)[0]
        if name := missing_shard(dump):
            raise _Unusable(f"{dump.pages[0].url.rpartition('/')[0]}/{name} does not exist")
        return dump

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
        """The newest first. A site that has let us in may still forbid a folder that it lacks."""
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


def _lacks(shelf: _Shelf, dates: list[str], wanted: str | None) -> str:
    if not dates:
        return f"{shelf.url}/ is absent or empty"
    if wanted:
        return f"{shelf.url}/ has only {', '.join(dates)}"
    return f"{shelf.url}/ has nothing after {dates[0]}"


def _mention_gaps(dump: Dump) -> None:
    """Tell of what the dump lacks, though it can be used."""
    if dump.langlinks and f"-{dump.date}-" not in dump.langlinks.name:
        notice(
            f"No language links of {dump.date} are finished, so {dump.langlinks.name} is used. "
            "It may miss pages that are new or renamed."
        )
    # Cirrus dumps never have checksums.
    if dump.layout != "cirrus" and (
        bare := [f for f in (*dump.pages, *dump.tables) if not f.stamp]
    ):
        notice(
            f"No checksum is published for {bare[0].name}. It is checked by its size, and by "
            "its compression as it is read."
        )
