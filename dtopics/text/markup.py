"""Taking markup out of text, in time proportional to its length.

It takes out what looks like HTML, wiki markup, an address or a handle, and leaves what only might.
"""

import pyarrow as pa
import pyarrow.compute as pc

from dtopics.text import debris, html, rewriting, wiki

#: Every text that `strip_markup` would change holds this.
SUSPECT = "|".join([html.SUSPECT, wiki.SUSPECT, debris.SUSPECT])


def has_markup(texts: pa.Array) -> pa.Array:
    """Which texts may hold markup."""
    return pc.match_substring_regex(texts, SUSPECT)


def strip_markup(texts: pa.Array) -> pa.Array:
    """The texts as a reader would see them. Plain texts cost one scan."""
    return rewriting.where(texts, SUSPECT, _stripped)


def _stripped(texts: pa.Array) -> pa.Array:
    texts = rewriting.rewrite(texts, debris.ESCAPES)
    texts = rewriting.where(texts, wiki.SIGNS, _of_wiki, otherwise=html.page_text)
    return rewriting.rewrite(texts, debris.LEFT_OVER)


def _of_wiki(texts: pa.Array) -> pa.Array:
    return rewriting.rewrite(html.page_text(rewriting.rewrite(texts, wiki.WHOLE)), wiki.LEFT_OVER)
