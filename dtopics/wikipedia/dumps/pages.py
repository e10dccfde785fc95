"""The pages of a MediaWiki XML dump.

Page text is escaped, so `</page>` always ends a page. Each is parsed alone: a broken one costs
only itself, and no document type, and so no entity, can be in force.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from dtopics.errors import InputError
from dtopics.wikipedia.dumps.files import damaged, open_dump
from dtopics.wikipedia.dumps.spans import Span, records

#: Of one page's XML. Escaping makes it longer than its text, which MediaWiki caps at 2 MiB.
MAX_PAGE_BYTES = 2**23

_HEAD_BYTES = 2**16
_FILES_AND_CATEGORIES = re.compile(rb"""<namespace [^<>]*key=["'](?:6|14)["'][^<>]*>([^<]+)""")
_TITLE = re.compile(rb"<title>([^<]{0,1000})")


class Page(NamedTuple):
    id: int
    namespace: int
    title: str
    redirect: str | None
    wikitext: str


class BrokenPage(NamedTuple):
    title: str
    why: str


def hidden_namespaces(url: str) -> frozenset[str]:
    """The wiki's names for files and categories, in lower case, from the head of its dump."""
    with open_dump(url) as file:
        head = file.read(_HEAD_BYTES)
    if b"<mediawiki" not in head:
        raise InputError(
            f"{url} is not a MediaWiki XML dump in UTF-8. Use the file as Wikimedia publishes it."
        )
    return frozenset(_decode(name).lower() for name in _FILES_AND_CATEGORIES.findall(head))


def read_pages(span: Span) -> Iterator[Page | BrokenPage]:
    """Every page of a span, in order."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    for xml in records(span, b"</page>", MAX_PAGE_BYTES + _HEAD_BYTES):
        if xml.endswith(b"</page>"):
            yield _parse(xml[max(xml.find(b"<page>"), 0) :], parser)
        elif b"<page>" in xml or b"</mediawiki>" not in xml:
            raise damaged(span.url, "it stops before its last page ends")


def _parse(xml: bytes, parser: etree.XMLParser) -> Page | BrokenPage:
    try:
        if len(xml) > MAX_PAGE_BYTES:
            raise ValueError(f"it has over {MAX_PAGE_BYTES:,} bytes")
        page = etree.fromstring(xml, parser)
        fields = {child.tag: child for child in page}
        if not {"id", "ns", "title", "revision"} <= fields.keys():
            raise ValueError("it lacks an id, a namespace, a title or a revision")
        redirect = fields.get("redirect")
        return Page(
            int(fields["id"].text or ""),
            int(fields["ns"].text or ""),
            fields["title"].text or "",
            None if redirect is None else redirect.get("title", ""),
            fields["revision"].findtext("text") or "",
        )
    except (etree.XMLSyntaxError, ValueError) as error:
        title = _TITLE.search(xml)
        why = "its XML is ill-formed" if isinstance(error, etree.XMLSyntaxError) else str(error)
        return BrokenPage(_decode(title[1]) if title else "", why)


def _decode(text: bytes) -> str:
    return html.unescape(text.decode(errors="replace"))
