"""Finding dumps in a user's folder."""

import re
from collections.abc import Iterator, Sequence

from dtopics import storage
from dtopics.errors import InputError, notice
from dtopics.settings import Layout
from dtopics.wikipedia.dumps.files import (
    LAYOUTS,
    Dump,
    DumpFile,
    assemble,
    missing_shard,
    read_checksums,
    read_name,
)
from dtopics.wikipedia.dumps.wikis import wiki_name

#: The folders on the way to a wiki's files, in a mirror or any part of one.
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


def find_dumps(
    folder: storage.Path, langs: Sequence[str], date: str | None, layout: Layout | None
) -> list[Dump]:
    """A whole dump of each language, all of one layout if those can be paired."""
    if not storage.is_folder(folder):
        raise InputError(f"{folder} is not a folder. `dumps` takes a folder of dumps, or a URL.")
    found = [_whole_dumps(storage.locate(folder), lang, date, layout) for lang in langs]
    alike = [[best[each] for best in found] for each in LAYOUTS if all(each in b for b in found)]
    choices = [*alike, [next(iter(best.values())) for best in found]]
    chosen = next((dumps for dumps in choices if not _lacking_links(dumps)), None)
    if lone := _lacking_links(choices[0]):
        problem = f"{folder} lacks {wiki_name(lone.lang)}-{lone.date}-langlinks.sql.gz"
        if chosen is None:
            raise InputError(
                f"{problem}, which pairs the articles. Add it from the folder "
                f"{wiki_name(lone.lang)}/{lone.date} of Wikimedia's site."
            )
        notice(f"{problem}, so the {chosen[0].layout} dumps are used.")
    assert chosen is not None
    for dump, best in zip(chosen, found, strict=True):
        newest = max(best.values(), key=lambda each: each.date)
        if newest.date > dump.date and not lone:
            notice(f"Using {dump} for {dump.lang}. For {newest}, give `layout={newest.layout}`.")
        if doubt := _doubt(dump):
            notice(f"Some files of {dump} for {dump.lang} may be missing: {doubt}.")
    return chosen


def _lacking_links(dumps: list[Dump]) -> Dump | None:
    """A dump whose language links are needed, and are not there."""
    first, *others = dumps
    for other in others:
        if not (first.langlinks or other.langlinks or first.layout == other.layout == "cirrus"):
            return first if other.layout == "cirrus" else other
    return None


def _whole_dumps(
    folder: str, lang: str, date: str | None, layout: Layout | None
) -> dict[Layout, Dump]:
    """The newest of each layout, in the order of preference."""
    whole, gaps = dict[Layout, Dump](), []
    for dump in assemble(lang, _files(folder, lang, _DEEPEST)):
        if date not in (None, dump.date) or layout not in (None, dump.layout):
            continue
        if not (name := missing_shard(dump) or _missing_piece(dump)):
            whole.setdefault(dump.layout, dump)
        elif not whole:
            gaps.append(f"In {folder}, {dump} lacks {name}.")
    if whole and gaps:
        notice(f"{gaps[0]} It is passed over.")
    if whole:
        return whole
    if gaps:
        raise InputError(f"{gaps[0]} Download the rest of it.")
    names = " or ".join(_EXAMPLES[each] for each in LAYOUTS if layout in (None, each))
    raise InputError(
        f"{folder} has no pages of the {lang} Wikipedia. It needs files under Wikimedia's own "
        f"names, such as {names.format(wiki=wiki_name(lang), date=date or 'YYYYMMDD')}."
    )


def _files(folder: str, lang: str, depth: int) -> Iterator[DumpFile]:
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


def _beside(dump: Dump, name: str) -> str:
    return f"{dump.pages[0].url.rpartition('/')[0]}/{name}"


def _export_pieces(dump: Dump) -> list[str]:
    """The files of an export, if a SHA256SUMS beside it lists them."""
    if dump.layout != "export" or not storage.is_file(url := _beside(dump, "SHA256SUMS")):
        return []
    with storage.open_file(url) as file:
        names = {name: read_name(dump.lang, name) for name in read_checksums(file.read())}
    return [name for name, facts in names.items() if facts and facts.date == dump.date]


def _missing_piece(dump: Dump) -> str | None:
    # They may have been unpacked.
    here = {file.name.partition(".")[0] for file in dump.pages}
    return next((name for name in _export_pieces(dump) if name.partition(".")[0] not in here), None)


def _doubt(dump: Dump) -> str | None:
    """Why the folder cannot show that it holds the whole dump."""
    if dump.layout == "export" and not _export_pieces(dump):
        return "its SHA256SUMS, which lists them, is not beside them"
    if "_content-" in dump.pages[0].name and not storage.is_file(_beside(dump, "_SUCCESS")):
        return f"the last here is {dump.pages[-1].name}, and no _SUCCESS is beside it"
    return None
