from typing import Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import Json, ModelPath, MovedCorpus, Overwrite, options, run
from dtopics.cli.output import print_json, print_table, records, topic_words
from dtopics.settings import Cluster, Columns, Files, Matching, Searching
from dtopics.validation import split

commands = typer.Typer()

_SIDE = "A file written by infer, or with --langs, texts."
_LABEL_WORDS = 3
# So much of the metadata is printed. JSON has all of it.
_SHOWN_COLUMNS, _SHOWN_CHARACTERS = 4, 30


@commands.command()
@options(Searching)
def search(
    model: ModelPath,
    query: Annotated[str, Argument(metavar="QUERY", help="A few words, or a whole text.")],
    lang: Annotated[str, Option(metavar="CODE", help="Language of the query.")],
    in_lang: Annotated[
        str | None,
        Option("--in", metavar="CODE", help="Language to search.", show_default="the other one"),
    ] = None,
    collection: Annotated[
        str | None,
        Option(
            metavar="THETA.parquet",
            help="Search this file written by infer.",
            show_default="the training pairs",
        ),
    ] = None,
    corpus: MovedCorpus = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Find the documents in one language that are closest to a text in another."""
    fitted = dtopics.load(model, corpus)
    found = fitted.search(query, lang, in_lang, collection=collection, **settings)
    hits = records(found)
    words = topic_words(fitted, _LABEL_WORDS)
    for hit in hits:
        for shared in hit["topics"]:
            shared["words"] = words[shared["topic"]]
    if as_json:
        print_json(hits)
        return
    rows, extra = [], list(found.loc[:, "words":])[1 : 1 + _SHOWN_COLUMNS]
    by_words = any(hit["words"] for hit in hits)
    for hit in hits:
        topics = (
            f"{each['topic']} {each.get('name') or ' '.join(each['words'][lang])} "
            f"({each['share']:.0%})"
            for each in hit["topics"]
        )
        rows.append([f"{hit['score']:.3f}", _label(hit["id"], hit["title"]), "; ".join(topics)])
        rows[-1] += [", ".join(map(_couple, hit["words"][:_LABEL_WORDS]))] * by_words
        rows[-1] += [_short(hit[name]) for name in extra]
    if rows:
        why = ["shared topics", *["shared words"] * by_words]
        print_table(["score", "document", *why, *extra], rows)


@commands.command()
@options(Matching)
@options(Columns)
@options(Files)
@options(Cluster)
def match(
    model: ModelPath,
    first: Annotated[str, Argument(metavar="FIRST", help=_SIDE)],
    second: Annotated[str, Argument(metavar="SECOND", help=_SIDE)],
    langs: Annotated[
        str | None, Option(metavar="CODES", help="Languages of FIRST and SECOND, such as en,es.")
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write a .csv, .tsv or .parquet file instead.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Pair each document of one collection with the closest in another."""
    settings.update(langs=langs and split(langs), out=out, overwrite=overwrite)
    table = run(dtopics.load(model).match, first, second, **settings)
    if out is not None:
        mutual = int(table["mutual"].sum())
        if as_json:
            print_json({"rows": len(table), "mutual": mutual})
        else:
            print(f"Wrote {len(table):,} rows to {out}. In {mutual:,}, each is the other's best.")
    elif as_json:
        print_json(records(table))
    else:
        rows = (
            [
                _label(row["id"], row["title"]),
                _label(row["match_id"], row["match_title"]),
                "" if row["score"] is None else f"{row['score']:.3f}",
                "yes" if row["mutual"] else "",
                "" if row["confidence"] is None else f"{row['confidence']:.2f}",
            ]
            for row in records(table)
        )
        print_table(["document", "match", "score", "mutual", "confidence"], rows)


def _label(name: str | None, title: str | None) -> str:
    return f"{title} [{name}]" if title and title != name else name or ""


def _couple(words: dict[str, Any]) -> str:
    return "=".join(dict.fromkeys([words["query"], words["document"]]))


def _short(cell: object) -> str:
    text = "" if cell is None else str(cell)
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"
