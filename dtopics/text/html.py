"""The text of a web page or a mail, as a browser would show it."""

import html
import re
from collections.abc import Sequence
from html.entities import html5

import pyarrow as pa

from dtopics.text import rewriting

#: Tags that put the words on either side of them on different lines.
BLOCKS = ("p", "br", "div", "li", "blockquote")

_LINES = {*BLOCKS, "ul", "ol", "dd", "dt", "hr", "pre", "tr", "td", "th", "caption", "title"}
_LINES |= {f"h{level}" for level in range(1, 7)}
# These may stand within a word. Any other tag parts two words.
_INLINE = {"b", "i", "u", "em", "strong", "span", "font", "mark", "small", "sub", "wbr"}
_HIDDEN = ("script", "style", "math", "svg", "template", "xml")
_ENCLOSING = (*_HIDDEN, "title", "textarea", "iframe", "noframes")

# A tag must be well formed, or all from "x<y" to a later "z>0" would pass for one.
_FLAG = r"\w+-[\w-]+|checked|compact|disabled|hidden|itemscope|nowrap|open|required|selected"
_ATTRIBUTES = rf"""\s[^<>]*=\s*["']|(?:\s+(?:[\w:-]+\s*=\s*[^\s<>]+|{_FLAG}))*\s*/?>"""
_TAG = rf"(?i)<(/?[a-z][\w:-]*(?:{_ATTRIBUTES})|[!?][a-z\[][^<>]*>|!--)"
# So the parser is shown no other < than a tag's. Entities are decoded afterwards.
_ONLY_TAGS = [("&", "&amp;"), ("\0", " "), (_TAG, "\0\\1"), ("<", "&lt;"), ("\0", "<")]
# A text that only mentions one of these does not end there.
_CLOSERS = {"!--": "-->", **{tag: f"</{tag}" for tag in _ENCLOSING}}
# Any other end tag parts words as its start tag does. The parser would search all open elements
# for its partner, and drop what follows </html>, as in a thread of mails.
_END_TAG = re.compile(rf"</(?!(?:{'|'.join(_ENCLOSING)})\b)", re.IGNORECASE)
_PAGE_TAG = re.compile(r"<(?:html|head|body)\b", re.IGNORECASE)

_ENTITY = re.compile(r"&(#?\w+;?)", re.ASCII)

#: Every text that `page_text` would change holds this.
SUSPECT = r"<[a-zA-Z/!?]|&[#a-zA-Z]"


def page_text(texts: pa.Array) -> pa.Array:
    """The texts without tags, scripts and styles, and with their entities decoded."""
    return rewriting.where(rewriting.where(texts, _TAG, _parsed), "&", _decoded)


class _Shown:
    """Collects what the parser finds. It builds no tree, so pages may be nested to any depth."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._hidden = 0

    def start(self, tag: str, _: object) -> None:
        self._hidden += tag in _HIDDEN
        self._part(tag)

    def end(self, tag: str) -> None:
        self._hidden -= tag in _HIDDEN
        self._part(tag)

    def data(self, text: str) -> None:
        if not self._hidden:
            self._pieces.append(text)

    def close(self) -> str:
        text, self._pieces, self._hidden = "".join(self._pieces), [], 0
        return text.strip()

    def _part(self, tag: str) -> None:
        self.data("" if tag in _INLINE else "\n" if tag in _LINES else " ")


def _parsed(texts: pa.Array) -> Sequence[str]:
    from lxml import etree

    parser = etree.HTMLParser(target=_Shown(), encoding="utf-8", huge_tree=True)
    pages = map(_for_parser, rewriting.replace(texts, _ONLY_TAGS).to_pylist())
    return [etree.fromstring(page.encode(), parser) for page in pages]


def _for_parser(page: str) -> str:
    lowered = page.lower()
    for opener, closer in _CLOSERS.items():
        if f"<{opener}" in lowered and closer not in lowered:
            page = re.sub(f"(?i)<(?={opener})", "&lt;", page)
    return "<body>" + _PAGE_TAG.sub("<div", _END_TAG.sub("<", page))


def _decoded(texts: pa.Array) -> Sequence[str]:
    return [_ENTITY.sub(_decode, text) for text in texts.to_pylist()]


def _decode(entity: re.Match[str]) -> str:
    # Whole names only: `html.unescape` reads "town&region" as "town®ion".
    if entity[1][0] != "#":
        return html5.get(entity[1], entity[0])
    return html.unescape(entity[0]) if len(entity[1]) < 9 + entity[1].endswith(";") else " "
