"""One language's dump as a Parquet folder of plain-text articles, written by Dask tasks.

Tables: `articles` (page, title, characters, disambiguation, item, text) and `redirects` (title,
target), in the parts that the manifest lists. `disambiguation` is a guess from the page's
templates. `item` is its Wikidata item, which only a Cirrus dump gives.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
from distributed import Client

from dtopics import cluster, storage
from dtopics.errors import InputError, notice
from dtopics.wikipedia.dumps import cirrus
from dtopics.wikipedia.dumps.files import Dump
from dtopics.wikipedia.dumps.pages import BrokenPage, hidden_namespaces, read_pages
from dtopics.wikipedia.dumps.spans import Span, can_split, split
from dtopics.wikipedia.dumps.wikitext import plain_text

KIND = "set of articles"

_ARTICLES = pa.schema(
    {
        "page": pa.int64(),
        "title": pa.string(),
        "characters": pa.int64(),
        "disambiguation": pa.bool_(),
        "item": pa.string(),
        "text": pa.string(),
    }
)
_REDIRECTS = pa.schema({"title": pa.string(), "target": pa.string()})
_TO_SECTION = re.compile(r"[^\[]*+\[\[[^\]|#]*+#")
_PART_CHARACTERS = 2**26
# A gzip file is one span of unknown length, so each span owns a range of part numbers.
_PARTS_PER_SPAN = 10_000
_NAMED_PAGES = 100
_SLOW_GZIP_BYTES = 2**30
_ROW_CHARACTERS = 100  # about what a row costs beside its text

# The page_props table is the authority. These serve where a dump lacks it.
_DISAMBIGUATION = re.compile(
    r"\{\{\s*+(?:"
    r"(?!italic )(?:[a-z]++ ){0,2}disambiguation|disambig|disamb|dab|hndis|geodis|numberdis"  # en
    r"|homonymie|homonymes|patronymie|toponymie"  # fr
    r"|begriffsklärung"  # de
    r"|disambigua"  # it
    r"|desambiguación|desambig|des"  # es
    r"|desambiguação"  # pt
    r")\s*+[|}]",
    re.I,
)


class Article(NamedTuple):
    page: int
    title: str
    disambiguation: bool
    item: str | None
    text: str


class Redirect(NamedTuple):
    title: str
    target: str


#: What a span holds, with None for a page of another namespace.
Found = Iterator[Article | Redirect | BrokenPage | None]
Reader = Callable[[Span], Found]
_COUNTED_AS = {
    Article: "articles",
    Redirect: "redirects",
    BrokenPage: "pathological",
    type(None): "other_namespaces",
}


def extract(
    dump: Dump,
    out: storage.Path | storage.Lock,
    client: Client,
    progress: cluster.OnStage | None = None,
) -> dict[str, Any]:
    """Write the articles of `dump` to `out`, replacing earlier ones, and return the manifest."""
    read: Reader = read_cirrus
    if dump.layout == "cirrus":
        cirrus.check_start(dump.pages[0].url)
    else:
        read = partial(read_xml, hidden=hidden_namespaces(dump.pages[0].url))
    for file in dump.pages:
        cluster.check_readable(client, file.url)
        if not can_split(file) and file.size > _SLOW_GZIP_BYTES:
            notice(f"Only one core can read the gzip file {file.name}. Unpack it to use all.")
    with storage.Draft(out, KIND, overwrite=True) as draft:
        cluster.check_writable(client, draft.folder.url)
        tasks = [
            client.submit(extract_span, read, span, number, draft.folder, pure=False)
            for number, span in enumerate(split(dump.pages))
        ]
        results = cluster.gather(client, tasks, f"Extracting {dump.lang} articles", progress)
        counts = sum((result.counts for result in results), Counter[str]())
        broken = [page for result in results for page in result.broken][:_NAMED_PAGES]
        if not counts["articles"]:
            raise InputError(f"{dump.pages[0].url} holds no articles. Check the file.")
        if broken:
            notice(
                f"Skipped {counts['pathological']:,} of the {dump.lang} pages, such as "
                f"{broken[0].title!r}: {broken[0].why}. See {draft.lock.name}/{storage.MANIFEST}."
            )
        return draft.commit(
            {
                "lang": dump.lang,
                "layout": dump.layout,
                "date": dump.date,
                "counts": dict(sorted(counts.items())),
                "pathological": [page._asdict() for page in broken],
                "parts": [part for result in results for part in result.parts],
            }
        )


@dataclass
class Extracted:
    """What became of a span's pages."""

    parts: list[int] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    broken: list[BrokenPage] = field(default_factory=list)


def extract_span(read: Reader, span: Span, number: int, folder: storage.Folder) -> Extracted:
    result = Extracted()
    articles: list[dict[str, Any]] = []
    redirects: list[dict[str, str]] = []
    held = 0

    def write() -> None:
        part = number * _PARTS_PER_SPAN + len(result.parts)
        folder.write("articles", part, pa.Table.from_pylist(articles, _ARTICLES))
        folder.write("redirects", part, pa.Table.from_pylist(redirects, _REDIRECTS))
        result.parts.append(part)
        articles.clear()
        redirects.clear()

    for page in read(span):
        result.counts[_COUNTED_AS[type(page)]] += 1
        if isinstance(page, Article):
            articles.append({**page._asdict(), "characters": len(page.text)})
            held += _ROW_CHARACTERS + len(page.text)
        elif isinstance(page, Redirect):
            redirects.append(page._asdict())
            held += _ROW_CHARACTERS
        elif page and len(result.broken) < _NAMED_PAGES:
            result.broken.append(page)
        if held > _PART_CHARACTERS:
            write()
            held = 0
    write()
    return result


def read_xml(span: Span, hidden: frozenset[str]) -> Found:
    for page in read_pages(span):
        if isinstance(page, BrokenPage):
            yield page
        elif page.namespace != 0:
            yield None
        elif page.redirect is not None:
            # The dump's own field leaves the section out.
            section = "#" if _TO_SECTION.match(page.wikitext) else ""
            yield Redirect(page.title, page.redirect + section)
        else:
            try:
                text = plain_text(page.wikitext, hidden)
                yield Article(page.id, page.title, is_disambiguation(page.wikitext), None, text)
            except ValueError as error:
                yield BrokenPage(page.title, str(error))


def read_cirrus(span: Span) -> Found:
    for page in cirrus.read_pages(span):
        if isinstance(page, BrokenPage):
            yield page
        elif page.namespace != 0:
            yield None
        elif page.page_type != "redirect":  # Those come with the page that they lead to.
            guess, item = is_disambiguation(page.source_text or ""), page.wikibase_item or None
            yield Article(page.page_id or 0, page.title, guess, item, page.text or "")
            names = (name for name in page.redirect or () if name.namespace == 0)
            yield from (Redirect(name.title, page.title) for name in names)


def is_disambiguation(wikitext: str) -> bool:
    return "__DISAMBIG__" in wikitext or _DISAMBIGUATION.search(wikitext) is not None
