"""Choosing each language's dump, and keeping to that choice on later runs."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from dtopics import storage
from dtopics.cluster import OnStage
from dtopics.settings import Wikipedia
from dtopics.wikipedia.config import Config
from dtopics.wikipedia.dumps.download import Site
from dtopics.wikipedia.dumps.files import Dump, DumpFile, assemble
from dtopics.wikipedia.dumps.finding import find_dumps


@dataclass(frozen=True)
class Dumps:
    """The dumps of a run, one for each language."""

    chosen: list[Dump]
    site: Site | None  #: None where they are in a folder already
    out: str
    cache: str

    @classmethod
    def choose(cls, config: Config, out: str) -> "Dumps":
        """It writes nothing. A choice that an earlier run recorded needs no request to the site."""
        run, cache = config.run, storage.locate(config.run.cache or out)
        if run.dumps.lower().startswith(("http://", "https://")):
            site = Site(run.dumps.rstrip("/"), run.contact)
            found = [_choose(site, lang, run, [out, cache]) for lang in config.langs]
            return cls(found, site, out, cache)
        return cls(find_dumps(run.dumps, config.langs, run.date, run.layout), None, out, cache)

    def local(self, dump: Dump) -> Dump:
        """A dump with its files where the workers will read them."""
        return dump.moved_to(f"{self.cache}/dumps") if self.site else dump

    def missing(self, files: Iterable[DumpFile]) -> list[DumpFile]:
        """Those among `files` that are still to download."""
        fs, folder = storage.filesystem(f"{self.cache}/dumps")

        def is_here(file: DumpFile) -> bool:
            return fs.isfile(path := f"{folder}/{file.name}") and fs.size(path) == file.size

        return [file for file in files if self.site and not is_here(file)]

    def fetch(self, files: list[DumpFile], progress: OnStage | None) -> None:
        """Record the choice of dumps, and download `files`."""
        if self.site is None:
            return
        for dump in self.chosen:
            listing = [asdict(file) for file in (*dump.listed, *dump.tables)]
            choice = {"site": self.site.url, "date": dump.date, "files": listing}
            for root in {self.out, self.cache}:
                if storage.read_json(_choice_file(root, dump.lang)) != choice:
                    storage.write_json(_choice_file(root, dump.lang), choice)
        if files:
            # Locked, or two runs that share a cache would append to the same file.
            with storage.locked(folder := f"{self.cache}/dumps"):
                self.site.download(files, folder, progress)


def _choose(site: Site, lang: str, run: Wikipedia, roots: list[str]) -> Dump:
    date, layout = run.date, run.layout
    for root in roots:
        recorded = storage.read_json(_choice_file(root, lang)) or {"files": []}
        for dump in assemble(lang, (DumpFile(**file) for file in recorded["files"])):
            if date in (None, dump.date) and layout in (None, dump.layout):
                if recorded["site"] == site.url:
                    return dump
                date, layout = dump.date, dump.layout
    return find_dumps(site, [lang], date, layout)[0]


def _choice_file(root: str, lang: str) -> str:
    return f"{root}/stages/dump-{lang}.json"
