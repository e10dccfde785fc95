"""The prose of a page of wikitext, in time proportional to its length.

A full parser backtracks on unclosed markup, so that a few kilobytes of it can take seconds, and a
time limit would make the corpus depend on the machine's load. Here no pattern scans past the next
opening mark of its own kind, and the limits are on size and depth.
"""

import html
import re
from collections.abc import Collection

from dtopics.text.html import BLOCKS

#: Twice what MediaWiki lets an editor save.
MAX_CHARACTERS = 4 * 2**20
#: MediaWiki itself stops expanding templates at this depth.
MAX_DEPTH = 100
#: Real links nest two deep, in the caption of a picture.
MAX_LINK_DEPTH = 10

_NOT_PROSE = [
    *("ref", "references", "gallery", "imagemap", "timeline", "graph", "mapframe", "maplink"),
    *("math", "chem", "ce", "score", "hiero", "syntaxhighlight", "source", "pre"),
    *("includeonly", "templatedata", "inputbox", "categorytree"),
]
_CLOSERS = {name: re.compile(rf"</{name}\s*+>", re.I) for name in [*_NOT_PROSE, "nowiki"]}
_OPENER = re.compile(rf"<(?:!--|((?ai:{'|'.join(_CLOSERS)}))(?=[\s/>])[^<>]*+>)")
_AS_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "{}[]<>|'*#=!:;_&"}

_TEMPLATE_MARK = re.compile(r"\{\{|\}\}")
_TABLE_MARK = re.compile(r"\n(?:[ \t:]*+\{\||[ \t]*+\|\})")
_HTML_TABLE_MARK = re.compile(r"</?table\b[^<>]*+>", re.I)
_INNER_LINK = re.compile(r"\[\[((?:[^\[\]]++|\[(?!\[)|\](?!\]))*+)\]\]")
_MEDIA = re.compile(r"\.(?:jpe?g|png|svg|gif|tiff?|webp|og[gav]|webm|pdf|djvu|midi?)$", re.I)
_LANGUAGE_PREFIX = re.compile(r"[a-z]{2,3}(?:-[a-z]++)*+|simple")
_EXTERNAL_LINK = re.compile(r"\[(?:https?:|ftp:)?//[^\s\[\]]*+([^\[\]\n]*+)\]")
_URL = re.compile(r"https?://[^\s<>]++")
_PAGE_TAG = re.compile(r"</?([a-zA-Z][a-zA-Z0-9]*+)(?=[\s/>])[^<>]*+>")
_BREAKS = {*BLOCKS, "dd", "dt", "hr"}
_MARKS = re.compile(r"''++|__[A-Z]++(?:_[A-Z]++)?__|\{\{++|\}\}++|\[\[++|\]\]++")
# Headings, lists, rules, and the rows of a table that a template opened or closed.
_OTHER_LINES = ("=", "*", "#", ";", "----", "|", "!", "{|")


def plain_text(wikitext: str, hidden_namespaces: Collection[str] = ()) -> str:
    """The page's paragraphs, one per line.

    Templates, tables, references, formulas, pictures, headings and lists are left out.
    `hidden_namespaces` are the wiki's own names for files and categories, in lower case.
    A page that is past a limit of size or depth raises `ValueError`.
    """
    if len(wikitext) > MAX_CHARACTERS:
        raise ValueError(f"it has over {MAX_CHARACTERS:,} characters")
    text = _cut_nested(_cut_opaque(wikitext), _TEMPLATE_MARK, closing="}")
    text = _cut_nested(f"\n{text}", _TABLE_MARK, closing="|}")
    text = _cut_nested(text, _HTML_TABLE_MARK, closing="</")
    text = _replace_links(text, {"file", "image", "category", *hidden_namespaces})
    lines = (line.lstrip(": \t") for line in text.split("\n"))
    text = "\n".join(line for line in lines if not line.startswith(_OTHER_LINES))
    text = _URL.sub("", _EXTERNAL_LINK.sub(r"\1", text))
    text = _PAGE_TAG.sub(lambda tag: " " if tag[1].lower() in _BREAKS else "", text)
    text = html.unescape(_MARKS.sub("", text))
    # As on the rendered page, only an empty line ends a paragraph.
    paragraphs = (" ".join(block.split()) for block in text.split("\n\n"))
    return "\n".join(filter(None, paragraphs))


def _cut_opaque(text: str) -> str:
    """Remove comments and the tags whose content is not wikitext prose."""
    kept, position = [], 0
    never_closed = set()
    while opener := _OPENER.search(text, position):
        kept.append(text[position : opener.start()])
        position = opener.end()
        if opener[1] is None:
            end = text.find("-->", position)
            position = len(text) if end < 0 else end + len("-->")
            continue
        name = opener[1].lower()
        if opener[0].endswith("/>") or name in never_closed:
            continue
        closer = _CLOSERS[name].search(text, position)
        if closer is None:
            never_closed.add(name)
            continue
        if name == "nowiki":
            kept.append(html.unescape(text[position : closer.start()]).translate(_AS_ENTITIES))
        position = closer.end()
    return "".join([*kept, text[position:]])


def _cut_nested(text: str, marks: re.Pattern[str], closing: str) -> str:
    """Remove whatever lies between matching marks. A mark with no partner stays as text."""
    opened: list[int] = []
    cuts: list[tuple[int, int]] = []
    for mark in marks.finditer(text):
        if closing not in mark[0]:
            opened.append(mark.start())
            if len(opened) > MAX_DEPTH:
                raise ValueError(f"it nests templates or tables over {MAX_DEPTH} deep")
        elif opened:
            start = opened.pop()
            while cuts and cuts[-1][0] > start:
                cuts.pop()
            cuts.append((start, mark.end()))
    edges = [0, *(edge for cut in cuts for edge in cut), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _replace_links(text: str, hidden: set[str]) -> str:
    def shown(link: re.Match[str]) -> str:
        target, bar, label = link[1].partition("|")
        if ":" in target:
            prefix = target.partition(":")[0].strip()
            # Wikis have aliases for "File" that their dumps do not list, so see the name too.
            if prefix.lower() in hidden or _MEDIA.search(target.rstrip()):
                return ""
            if not bar and _LANGUAGE_PREFIX.fullmatch(prefix):
                return ""
        return label or target.lstrip(":")

    for _ in range(MAX_LINK_DEPTH + 1):
        text, replaced = _INNER_LINK.subn(shown, text)
        if not replaced:
            return text
    raise ValueError(f"it nests links over {MAX_LINK_DEPTH} deep")
