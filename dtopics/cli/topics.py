from typing import Annotated, Any

import typer

import dtopics
from dtopics.cli.options import Json, ModelPath, options
from dtopics.cli.output import print_json, print_table, records
from dtopics.settings import Listing

commands = typer.Typer()


@commands.command()
@options(Listing)
def topics(model: ModelPath, as_json: Json = False, **settings: Any) -> None:
    """Print each topic's words in every language."""
    fitted = dtopics.load(model)
    found, langs = records(fitted.topics(**settings)), fitted.langs
    if as_json:
        print_json([_with_words_by_language(topic, langs) for topic in found])
        return
    columns = {
        "topic": ["+".join(map(str, [row["topic"], *row.get("merged", ())])) for row in found],
        "name": [row.get("name") or "" for row in found],
        "share": [f"{row['share']:.1%}" for row in found],
        "alignment": [_score(row.get("alignment")) for row in found],
    }
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    rows = []
    for topic, about in zip(found, zip(*columns.values(), strict=True), strict=True):
        for lang in langs:  # a line each, so that any number of languages fits the screen
            first = about if lang == langs[0] else [""] * len(about)
            rows.append([*first, lang, " ".join(topic[lang])])
    print_table([*columns, "language", "words"], rows)
    if hidden := fitted.names["hide"].sum():
        typer.echo(f"Hidden: {hidden} of {fitted.n_topics} topics.", err=True)


@commands.command()
@options(Listing)
def keywords(model: ModelPath, as_json: Json = False, **settings: Any) -> None:
    """Print what each keyword topic took up in each language, and how much of it keywords are."""
    found = records(dtopics.load(model).keywords(**settings))
    if as_json:
        print_json(found)
        return
    rows, last = [], None
    for row in found:
        title = f"{row['topic']} {row['name']}{' (rare)' * row['rare']}" * (row["topic"] != last)
        words = ", ".join(row["keywords"][: settings["n"]]) + " …" * (
            len(row["keywords"]) > settings["n"]
        )
        words += f" (unseen: {', '.join(row['unseen'])})" * bool(row["unseen"])
        part = "" if row["keyword_share"] is None else f"{row['keyword_share']:.1%}"
        shares = row["language"] + " (drifted)" * row["drifted"], f"{row['share']:.1%}", part
        rows.append([title, *shares, words, " ".join(row["taken_up"])])
        last = row["topic"]
    print_table(["topic", "language", "share", "in keywords", "keywords", "taken up"], rows)


def _with_words_by_language(topic: dict[str, Any], langs: list[str]) -> dict[str, Any]:
    about = {name: value for name, value in topic.items() if name not in langs}
    return about | {"words": {lang: topic[lang] for lang in langs}}


def _score(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


@commands.command()
def name(
    model: ModelPath,
    names: Annotated[
        str,
        typer.Argument(
            metavar="NAMES.csv",
            help="The columns topic and any of name, hide and merge_into, as export topics writes.",
        ),
    ],
) -> None:
    """Name, hide and merge a model's topics. The file replaces what was said before."""
    said = dtopics.load(model).name(names).names
    counts = said["name"].count(), said["hide"].sum(), said["merge_into"].count()
    typer.echo("Topics named: {}. Hidden: {}. Merged into others: {}.".format(*counts), err=True)
