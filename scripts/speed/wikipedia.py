"""Time the reading of Wikipedia dumps on one core, with mwparserfromhell as the peer.

DATA/formats holds a real pages-articles file of the English Wikipedia and a real langlinks file.
Titles are matched on made-up tables of the size of the English and French Wikipedias.
"""

import tempfile
from functools import partial

import mwparserfromhell
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.settings import Selection
from dtopics.storage import Folder
from dtopics.wikipedia.dumps import extract, join, links, sql
from dtopics.wikipedia.dumps.pages import Page, read_pages
from dtopics.wikipedia.dumps.spans import Span
from dtopics.wikipedia.dumps.wikitext import plain_text
from scripts.command import Data, run
from scripts.measuring import peak_gib, timed


def seconds(work, repeats=3):
    return min(timed(work).cpu_seconds for _ in range(repeats))


def compare(name, texts):
    ours = seconds(lambda: [plain_text(text) for text in texts])
    peer = seconds(lambda: [mwparserfromhell.parse(text).strip_code() for text in texts], 1)
    size = f"{sum(map(len, texts)):,} characters"
    print(f"{name}, {size}: {ours:.3f} s, mwparserfromhell {peer:.2f} s, {peer / ours:.0f} times")


def made_up_wiki(lang, n_articles, n_redirects, other, pages, targets):
    def titles(prefix, numbers):
        parts = (pa.array(part).cast(pa.string()) for part in np.array_split(numbers, 1500))
        return pa.chunked_array(pc.binary_join_element_wise(prefix, part, " ") for part in parts)

    ids, more = np.arange(n_articles), np.arange(n_redirects)
    places = {"characters": np.full(n_articles, 5000), "part": ids // 5000, "row": ids % 5000}
    articles = {"page": ids, "title": titles(f"Some {lang} title", ids), **places}
    redirects = {
        "title": titles("Another name of", more),
        "target": titles(f"Some {lang} title", more % n_articles),
    }
    linked = {
        "page": pages,
        "lang": pa.repeat(other, len(pages)),
        "title": titles(f"Some {other} title", targets),
    }
    return links.Titles(lang, *map(pa.table, (articles, redirects, linked))), {}


def main(data: Data) -> None:
    formats = data / "formats"
    [dump], [langlinks] = formats.glob("enwiki-*.bz2"), formats.glob("*-langlinks.sql.gz")

    span = Span(str(dump))
    pages = (page for page in read_pages(span) if isinstance(page, Page))
    compare("real articles", [page.wikitext for page in pages if page.redirect is None])
    compare("unclosed tags", ["<a " * 2000])
    with tempfile.TemporaryDirectory() as scratch:
        read = partial(extract.read_xml, hidden=frozenset())
        spent = seconds(lambda: extract.extract_span(read, span, 0, Folder(scratch, 0)))
    print(f"extracting: {spent / dump.stat().st_size * 1e6:.2f} s per MB of bzip2")
    spent = seconds(lambda: sql.read_langlinks(str(langlinks), ["fr"]))
    print(f"language links: {spent / langlinks.stat().st_size * 1e6:.3f} s per MB of gzip")

    generator = np.random.default_rng(0)
    english, french = (generator.permutation(n)[:2_000_000] for n in (7_000_000, 2_600_000))
    wikis = [
        made_up_wiki("en", 7_000_000, 11_000_000, "fr", english, french),
        made_up_wiki("fr", 2_600_000, 2_000_000, "en", french, english),
    ]
    no_texts: list = [None, None]  # the plan only says where they are
    spent = seconds(lambda: join.plan_pairs(wikis, no_texts, Selection()), 1)
    print(f"matching 22.6M titles into 2M pairs: {spent:.0f} s, {peak_gib():.1f} GiB")


if __name__ == "__main__":
    run(main)
