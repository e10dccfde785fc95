"""Deciding which articles form pairs, from titles and language links, or Wikidata items."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

#: MediaWiki follows one redirect. Longer chains last only until a bot fixes them.
MAX_REDIRECTS = 4

# A link's rank. When several compete for an article, the lowest wins.
DIRECT, REDIRECTED, TO_SECTION = 0, 1, 2

Rows = NDArray[np.int64]


class Titles(NamedTuple):
    """One wiki: `articles` (page, title), `redirects` (title, target), `links` (page, lang, title).

    `articles` holds only those that may be paired. Those of a Cirrus dump also have an `item`.
    """

    lang: str
    articles: pa.Table
    redirects: pa.Table
    links: pa.Table


def match(first: Titles, other: Titles) -> tuple[Rows, Counter[str]]:
    """For each article of `first`, the row of its partner in `other` or -1, and a tally.

    A link in either direction counts, and each article is used once. Links to whole articles
    come before links to sections, then mutual before one-way, then direct before redirected.
    """
    if all("item" in wiki.articles.column_names for wiki in (first, other)):
        return _match_items(first.articles["item"], other.articles["item"])
    counts: Counter[str] = Counter()
    forward, backward = _follow(first, other, counts), _follow(other, first, counts)
    edges = pa.concat_tables(
        [
            pa.table(forward, names=["first", "other", "rank"]),
            pa.table(backward, names=["other", "first", "rank"]).select(["first", "other", "rank"]),
        ]
    )
    edges = edges.group_by(["first", "other"], use_threads=False).aggregate(
        [("rank", "min"), ("rank", "count")]
    )
    firsts, others, rank, directions = (
        edges[name].to_numpy() for name in ("first", "other", "rank_min", "rank_count")
    )
    # Page ids break ties, as rows would follow the way the dump was cut into files.
    pages = other.articles["page"].to_numpy()[others], first.articles["page"].to_numpy()[firsts]
    partners = np.full(first.articles.num_rows, -1)
    taken = np.zeros(other.articles.num_rows, bool)
    for edge in np.lexsort((*pages, rank, -directions, rank == TO_SECTION)):
        if partners[firsts[edge]] >= 0 or taken[others[edge]]:
            counts["lost_to_a_better_link"] += 1
            continue
        partners[firsts[edge]], taken[others[edge]] = others[edge], True
        counts[("direct", "through_redirect", "to_section")[rank[edge]]] += 1
    return partners, counts


def _match_items(items: pa.ChunkedArray, others: pa.ChunkedArray) -> tuple[Rows, Counter[str]]:
    """An item has one article in a wiki. Where the index lags and shows two, the first counts."""
    partners = np.where(items.is_valid().to_numpy(), _rows(items, others), -1)
    repeated = (partners >= 0) & ~is_first(items)
    partners[repeated] = -1
    counts = {
        "direct": (partners >= 0).sum(),
        "lost_to_a_better_link": repeated.sum(),
        "without_an_item": items.null_count + others.null_count,
    }
    return partners, Counter({name: int(count) for name, count in counts.items()})


def is_first(values: pa.ChunkedArray) -> NDArray[np.bool_]:
    """Which values have no equal before them."""
    return _rows(values, values) == np.arange(len(values))


def _follow(origin: Titles, target: Titles, counts: Counter[str]) -> list[Rows]:
    """The links that join two articles: their rows in `origin`, in `target`, and their ranks."""
    links = origin.links.filter(pc.field("lang") == target.lang)
    origins = _rows(links["page"], origin.articles["page"])
    counts["not_from_an_article"] += int((origins < 0).sum())
    targets, ranks = _resolve(links["title"].filter(pa.array(origins >= 0)), target)
    counts["not_to_an_article"] += int((targets < 0).sum())
    return [column[targets >= 0] for column in (origins[origins >= 0], targets, ranks)]


def _resolve(titles: pa.ChunkedArray, wiki: Titles) -> tuple[Rows, Rows]:
    """The row of the article that each title leads to or -1, and the rank of the way there."""
    rows, ranks = np.full(len(titles), -1), np.full(len(titles), DIRECT)
    pending = np.arange(len(titles))
    for _ in range(MAX_REDIRECTS + 1):
        ranks[pending[pc.match_substring(titles, "#").to_numpy()]] = TO_SECTION
        titles = pc.replace_substring_regex(titles, r"(?s)^[ _:]+|[ _]*(#.*)?$", "")
        titles = pc.replace_substring_regex(titles, "[ _]+", " ")
        articles = _rows_by_title(titles, wiki.articles["title"])
        rows[pending] = articles
        pending, titles = pending[articles < 0], titles.filter(pa.array(articles < 0))
        redirects = _rows_by_title(titles, wiki.redirects["title"])
        pending = pending[redirects >= 0]
        if not len(pending):
            break
        titles = wiki.redirects["target"].take(redirects[redirects >= 0])
        ranks[pending] = np.maximum(ranks[pending], REDIRECTED)
    return rows, ranks


def _rows_by_title(titles: pa.ChunkedArray, known: pa.ChunkedArray) -> Rows:
    # The first letter of a title has no case, except in scripts that never capitalise.
    head, tail = pc.utf8_slice_codeunits(titles, 0, 1), pc.utf8_slice_codeunits(titles, 1)
    capitalised = pc.binary_join_element_wise(pc.utf8_upper(head), tail, "")
    both = pa.chunked_array([*titles.chunks, *capitalised.chunks], pa.string())
    exact, loose = _rows(both, known).reshape(2, -1)
    return np.where(exact >= 0, exact, loose)


def _rows(values: pa.ChunkedArray, known: pa.ChunkedArray) -> Rows:
    return pc.index_in(values, known).fill_null(-1).to_numpy().astype(np.int64)
