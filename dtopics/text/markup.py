"""Taking markup out of text, in time proportional to its length.

It takes out what looks like HTML, wiki markup or an address, and leaves what only might be.
"""

import html
import re
from collections.abc import Sequence
from html.entities import html5

import pyarrow as pa
import pyarrow.compute as pc

from dtopics.text import debris, rewriting

#: Tags that part the words on either side of them.
BLOCKS = ("p", "br", "div", "li", "blockquote")

#: Every text that `strip_markup` would change holds this.
SUSPECT = r"<[a-zA-Z/!?]|&[#a-zA-Z]|\[\[|\{[{|]|://|www\.|\S@\S|\x1b|" + debris.SUSPECT

#: Templates and links nested deeper than this leave their outer words in the text.
_NESTING = 4

# Arrow's regular expressions take linear time. These stay apart, since as alternatives an unclosed
# one would be followed to the end of the text again before every match of another.
_HIDDEN = [
    r"(?s)<!--.*?-->",
    r"(?i)<ref\b[^<>]*/>|&#\d{8,};?",
    *(rf"(?is)<{tag}\b[^<>]*>.*?</{tag}>" for tag in ("script", "style", "math", "table", "ref")),
]
_TEMPLATE = r"\{\{[^{}]*\}\}|\{\|[^{}]*\|\}"
# A colon with no space after it marks a file, a category or another namespace.
_NAMESPACE_LINK = r"\[\[[^\[\]|: ]+:[^\[\] ][^\[\]]*\]\]"
_LINK = r"\[\[(?:[^\[\]|]*\|)?([^\[\]]*)\]\]"
# Attributes must be well formed, or all from "x<y" to a later "z>0" would pass for one tag.
_FLAG = r"\w+-[\w-]+|checked|compact|disabled|hidden|itemscope|nowrap|open|required|selected"
_ATTRIBUTES = rf"""(?:\s[^<>]*=\s*["'][^<>]*|(?:\s+(?:[\w:-]+\s*=\s*[^\s<>]+|{_FLAG}))*\s*/?)"""
_BLOCK_TAG = rf"(?i)</?(?:{'|'.join(BLOCKS)}|ul|ol|h[1-6]|tr|td|th|title){_ATTRIBUTES}>"
_TAG = rf"(?i)</?[a-z][\w:-]*{_ATTRIBUTES}>|<[!?][a-z][^<>]*>"

_COLOUR = r"\x1b\[[0-9;]*m"
_ENTITY = re.compile(r"&(#?\w+;?)", re.ASCII)

_RULES = [
    (_COLOUR, ""),
    *((pattern, " ") for pattern in _HIDDEN),
    *[(_TEMPLATE, " "), (_NAMESPACE_LINK, " "), (_LINK, r"\1")] * _NESTING,
    (_BLOCK_TAG, "\n"),
    (_TAG, " "),
]


def has_markup(texts: pa.Array) -> pa.Array:
    """Which texts may hold markup."""
    return pc.match_substring_regex(texts, SUSPECT)


def strip_markup(texts: pa.Array) -> pa.Array:
    """The texts as a reader would see them. Plain texts cost one scan."""
    return rewriting.where(texts, SUSPECT, _stripped)


def _stripped(texts: pa.Array) -> pa.Array:
    texts = rewriting.rewrite(texts, [*debris.ESCAPES, *debris.PAGE_LINKS, *_RULES])
    return rewriting.rewrite(rewriting.where(texts, "&", _decoded), debris.LEFT_OVER)


def _decoded(texts: pa.Array) -> Sequence[str]:
    return [_ENTITY.sub(_decode, text) for text in texts.to_pylist()]


def _decode(entity: re.Match[str]) -> str:
    # Whole names only: `html.unescape` reads "town&region" as "town®ion".
    return html.unescape(entity[0]) if entity[1][0] == "#" else html5.get(entity[1], entity[0])
