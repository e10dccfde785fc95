"""Joining the articles of several languages into a Parquet folder of pairs, on Dask.

One task sees every title and decides the pairs. The texts are a thousand times larger, so they are
shuffled through files and never meet in one place.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from distributed import Client

from dtopics import cluster, storage
from dtopics.errors import InputError, notice
from dtopics.readers import shuffle
from dtopics.settings import Selection
from dtopics.wikipedia.dumps import extract, links, sql
from dtopics.wikipedia.dumps.files import Dump

KIND = "set of pairs"

_PART_CHARACTERS = 2**26
_SHARE_CHARACTERS = 2**28
_ROW_GROUP_PAIRS = 500


class PartPlan(NamedTuple):
    """`parts` names each part's table, "pairs" or "held_out", and its number there."""

    shares: list[shuffle.Share]
    parts: list[tuple[str, int]]
    counts: dict[str, Any]


def join(
    dumps: Sequence[Dump],
    articles: Sequence[storage.Path],
    out: storage.Path,
    selection: Selection,
    client: Client,
    progress: cluster.OnStage | None = None,
) -> dict[str, Any]:
    """Write the pairs to `out`, replacing earlier ones, and return the manifest.

    `articles` holds the folder that `extract` wrote for each dump. A pair has an article in every
    language, each linked with the first language's.
    """
    langs = [dump.lang for dump in dumps]
    for file in (file for dump in dumps for file in dump.tables):
        cluster.check_readable(client, file.url)
    with storage.Draft(out, KIND, overwrite=True) as draft:
        cluster.check_writable(client, draft.folder.url)
        stored = [storage.open_folder(path, extract.KIND) for path in articles]
        titles = [
            client.submit(read_titles, dump, folder, facts["parts"], langs, selection, pure=False)
            for dump, (folder, facts) in zip(dumps, stored, strict=True)
        ]
        plan = client.submit(plan_pairs, titles, [folder for folder, _ in stored], selection)
        shares, *small = client.map(getattr, [plan] * len(PartPlan._fields), PartPlan._fields)
        parts, counts = cluster.gather(client, small, "Matching titles", progress)
        del titles
        counts["pages"] = {manifest["lang"]: manifest["counts"] for _, manifest in stored}
        _check_counts(counts, dumps, selection)
        shuffled = shuffle.shuffle(client, shares, draft.folder, "Sorting articles", progress)
        writes = [
            client.submit(write_pairs, part, langs, draft.folder.name(*name), pure=False)
            for part, name in zip(shuffled, parts, strict=True)
        ]
        cluster.gather(client, writes, "Writing pairs", progress)
        return draft.commit(
            {
                "langs": langs,
                "dates": {dump.lang: dump.date for dump in dumps},
                "selection": asdict(selection),
                "counts": counts,
                "parts": {"held_out": 0, **Counter(table for table, _ in parts)},
            }
        )


def part_files(path: storage.Path, table: str) -> list[str]:
    """The Parquet files of "pairs" or of "held_out" in a folder that `join` wrote."""
    folder, manifest = storage.open_folder(path, KIND)
    return [folder.file(table, part) for part in range(manifest["parts"][table])]


def read_titles(
    dump: Dump, folder: storage.Folder, parts: list[int], langs: list[str], selection: Selection
) -> tuple[links.Titles, dict[str, int]]:
    """All that matching needs of one wiki, and how many articles it may not use."""
    tables, columns = [], ["page", "title", "characters", "disambiguation"]
    for part in parts:
        table = folder.read("articles", part, columns + ["item"] * (dump.layout == "cirrus"))
        table = table.append_column("part", pa.array(np.full(len(table), part)))
        tables.append(table.append_column("row", pa.array(np.arange(len(table)))))
    every = pa.concat_tables(tables)
    marked = every["disambiguation"]
    if dump.page_props:
        marked = pc.is_in(every["page"], sql.read_disambiguations(dump.page_props.url))
    prose = every.filter(pc.invert(marked))
    long = prose.filter(pc.field("characters") >= selection.min_characters)
    # A page that was moved during the dump can leave two of one title, and titles become ids.
    usable = long.filter(pa.array(links.is_first(long["title"]), pa.bool_()))
    redirects = pa.concat_tables(folder.read("redirects", part) for part in parts)
    found = sql.read_langlinks(dump.langlinks.url, langs) if dump.langlinks else None
    titles = links.Titles(dump.lang, usable, redirects, found or sql.LINKS.empty_table())
    return titles, {
        "disambiguation": len(every) - len(prose),
        "short": len(prose) - len(long),
        "repeated": len(long) - len(usable),
    }


def plan_pairs(
    read: list[tuple[links.Titles, dict[str, int]]],
    folders: list[storage.Folder],
    selection: Selection,
) -> PartPlan:
    wikis = [titles for titles, _ in read]
    matches = [links.match(wikis[0], other) for other in wikis[1:]]
    rows = np.stack([np.arange(len(wikis[0].articles)), *(partners for partners, _ in matches)])
    rows = rows[:, (rows >= 0).all(axis=0)]
    linked = rows.shape[1]
    held = min(selection.held_out, linked // 10)
    held = held if held > 1 else 0  # Retrieval cannot rank one pair.
    order = _random_order(wikis[0].articles["title"].take(rows[0]), selection.seed)
    rows = rows[:, order[: None if selection.pairs is None else held + selection.pairs]]
    sides = [wiki.articles.take(side) for wiki, side in zip(wikis, rows, strict=True)]

    sizes = sum(side["characters"].to_numpy() for side in sides)
    aside, kept = (_batches(some, _PART_CHARACTERS) for some in np.split(sizes, [held]))
    parts = [("held_out", n) for n in range(aside.max(initial=-1) + 1)]
    destinations = np.concatenate([aside, kept + len(parts)])
    parts += [("pairs", n) for n in range(kept.max(initial=-1) + 1)]

    shares = []
    for number, (folder, side) in enumerate(zip(folders, sides, strict=True)):
        routes = {
            "file": side["part"],
            "row": side["row"],
            "part": destinations,
            "pair": np.arange(len(side)),
            "side": np.full(len(side), number),
        }
        by_file = np.argsort(side["part"].to_numpy(), kind="stable")
        share = _batches(side["characters"].to_numpy()[by_file], _SHARE_CHARACTERS)
        shares += shuffle.split(partial(_articles, folder), pa.table(routes).take(by_file), share)
    counts = {
        "linked": linked,
        "pairs": rows.shape[1] - held,
        "held_out": held,
        "left_out": {titles.lang: left_out for titles, left_out in read},
        "links": {
            wiki.lang: dict(sorted(tally.items()))
            for wiki, (_, tally) in zip(wikis[1:], matches, strict=True)
        },
    }
    return PartPlan(shares, parts, counts)


def _articles(folder: storage.Folder, part: int) -> pa.Table:
    return folder.read("articles", part, ["title", "text"])


def write_pairs(part: shuffle.Part, langs: list[str], name: str) -> None:
    sides = dict(zip(langs, part.load(len(langs)), strict=True))
    first, *others = sides
    columns = {
        **dict.fromkeys(["id", "title"], sides[first]["title"]),
        **{lang: side["text"] for lang, side in sides.items()},
        **{f"title_{lang}": sides[lang]["title"] for lang in others},
    }
    with part.folder.create(name) as file:
        pq.write_table(pa.table(columns), file, _ROW_GROUP_PAIRS, compression="zstd")


def _random_order(titles: pa.ChunkedArray, seed: int) -> links.Rows:
    """An order drawn from each title alone, so that a subset barely changes with the dump."""
    digests = b"".join(
        hashlib.blake2b(f"{seed} {title}".encode(), digest_size=8).digest()
        for title in titles.to_pylist()
    )
    return np.argsort(np.frombuffer(digests, "<u8"), kind="stable")


def _batches(sizes: links.Rows, limit: int) -> links.Rows:
    """Number runs of items from 0, so that each run's sizes add up to about `limit`."""
    return np.unique((np.cumsum(sizes) - sizes) // limit, return_inverse=True)[1]


def _check_counts(counts: dict[str, Any], dumps: Sequence[Dump], selection: Selection) -> None:
    if not counts["pairs"]:
        by_links = any(dump.langlinks for dump in dumps)
        check = (
            "the langlinks files belong to these dumps" if by_links else "pages have wikibase_item"
        )
        raise InputError(
            f"No articles of at least {selection.min_characters} characters are linked in "
            f"{', '.join(dump.lang for dump in dumps)}. Check that {check}."
        )
    if selection.pairs is not None and counts["pairs"] < selection.pairs:
        notice(
            f"`pairs` asks for {selection.pairs:,}, but there are only {counts['pairs']:,} beside "
            f"the {counts['held_out']:,} held out. Using them all."
        )
