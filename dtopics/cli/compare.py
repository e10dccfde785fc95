"""`dtopics compare`, `effects` and `documents`."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import (
    Collections,
    Json,
    Metadata,
    ModelPath,
    MovedCorpus,
    Overwrite,
    options,
    refuse_taken,
)
from dtopics.cli.output import print_json, print_table, print_text, records, topic_words
from dtopics.cli.wording import spell_settings
from dtopics.errors import InputError
from dtopics.settings import FIGURES, TABLES, Clustering, Comparing, Plotting, Selecting, Typical

commands = typer.Typer()

Table = Annotated[
    str | None, Option(metavar="FILE", help="Write the table: .csv, .tsv or .parquet.")
]
Figure = Annotated[str | None, Option(metavar="FILE", help="Write a figure: .png, .svg or .pdf.")]

_PRINTED = 15
_PRINTED_WORDS = 3
_VERDICTS = {True: "yes", False: "no", None: "no verdict"}


@commands.command()
@options(Comparing)
@options(Clustering)
@options(Selecting)
@options(Plotting)
def compare(
    context: typer.Context,
    model: ModelPath,
    collections: Collections = None,
    metadata: Metadata = None,
    out: Table = None,
    plot: Figure = None,
    differences: Annotated[
        bool,
        Option("--differences", help="Give --out and --json the ranked tests, not the shares."),
    ] = False,
    corpus: MovedCorpus = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Compare the topics' shares between languages, groups or periods, and test the differences."""
    topics = _check_outputs(out, plot, settings.pop("topics"), overwrite)
    fitted = dtopics.load(model, corpus)
    found = fitted.comparison(collections=collections or (), metadata=metadata, **settings)
    if plot is not None:
        found.plot(plot, topics=topics, overwrite=overwrite)
        typer.echo(f"Wrote {plot}.", err=True)
    if out is not None:
        found.write(out, differences=differences, overwrite=overwrite)
        typer.echo(f"Wrote {out}.", err=True)
    if as_json:
        print_json(records(found.differences if differences else found.shares))
        return
    print_text(_with_flags(found.verdict, context))
    rows = [
        [
            _topic(row, fitted),
            found.group_name(row),
            f"{row['share']:.1%}" + _optional(" ({low:.1%}-{high:.1%})", row, "low"),
            _optional("{others:.1%}", row, "others"),
            *_test(row),
        ]
        for row in records(found.differences[:_PRINTED])
    ]
    print_table(["topic", ", ".join(found.by), "share (95%)", "others", "adj. p", "finding"], rows)


@commands.command()
@options(Clustering)
@options(Selecting)
@options(Plotting)
def effects(
    context: typer.Context,
    model: ModelPath,
    formula: Annotated[
        str, Argument(metavar="FORMULA", help='Columns of the metadata, as in "s(year) + party".')
    ],
    collections: Collections = None,
    metadata: Metadata = None,
    out: Table = None,
    plot: Figure = None,
    corpus: MovedCorpus = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Estimate how the topics' shares go with several things at once, by regression."""
    topics = _check_outputs(out, plot, settings.pop("topics"), overwrite)
    fitted = dtopics.load(model, corpus)
    found = fitted.regression(formula, collections=collections or (), metadata=metadata, **settings)
    if plot is not None:
        found.plot(plot, topics=topics, overwrite=overwrite)
        typer.echo(f"Wrote {plot}.", err=True)
    if out is not None:
        found.write(out, overwrite=overwrite)
        typer.echo(f"Wrote {out}.", err=True)
    if as_json:
        print_json(records(found.table))
        return
    print_text(_with_flags(found.verdict, context))
    rows = [
        [_topic(row, fitted), row["term"], _points(row), *_test(row)]
        for row in records(found.table.sort_values("p", kind="stable")[:_PRINTED])
    ]
    print_table(["topic", "term", "points of share (95%)", "adj. p", "finding"], rows)


@commands.command()
@options(Typical)
@options(Selecting, "where")
def documents(
    model: ModelPath,
    topic: Annotated[
        list[int] | None,
        Option(metavar="N", help="A topic. Repeat for several.", show_default="all"),
    ] = None,
    lang: Annotated[
        str | None, Option(metavar="CODE", help="A language.", show_default="all")
    ] = None,
    metadata: Metadata = None,
    corpus: MovedCorpus = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Print the most typical documents of each topic, whole and with their metadata."""
    fitted = dtopics.load(model, corpus)
    found = records(fitted.documents(topic or None, lang, metadata=metadata, **settings))
    if as_json:
        print_json(found)
        return
    words, last = topic_words(fitted, 8), None
    for row in found:
        number, code, text = row.pop("topic"), row.pop("language"), row.pop("text")
        name = row.pop("name", None) if fitted.names["name"].any() else None
        if (number, code) != last:
            called = f"{number} ({name})" if name else number
            print_text(f"Topic {called}, in {code}: {' '.join(words[number][code])}\n")
        last, share = (number, code), row.pop("share")
        about = [
            f"{key}: {value}"
            for key, value in row.items()
            if value is not None and (key, value) != ("title", row["id"])
        ]
        print_text(" · ".join([f"{share:.0%}", *about]), indent=2)
        print_text(f"{text.strip()}\n", indent=4)


def _check_outputs(out: str | None, plot: str | None, topics: Any, overwrite: bool) -> Any:
    if topics and plot is None:
        raise InputError("--topics chooses the topics of a figure. Add --plot FILE.")
    refuse_taken(out, overwrite, TABLES)
    refuse_taken(plot, overwrite, FIGURES)
    return topics


def _with_flags(message: str, context: typer.Context) -> str:
    return spell_settings(message, context.find_root().command, [context.info_name or ""]) + "\n"


def _topic(row: dict[str, Any], model: "dtopics.TopicModel") -> str:
    words = ", ".join(row["words"].split(", ")[:_PRINTED_WORDS])
    name = f"{row['name']}: " if model.names["name"].any() and row["name"] else ""
    return f"{row['topic']} {name}{words}" + f" ({row['words_in']})" * (len(model.langs) > 1)


def _test(row: dict[str, Any]) -> list[str]:
    p = row["p_adjusted"]
    return ["" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}", _VERDICTS[row["finding"]]]


def _points(row: dict[str, Any]) -> str:
    values = {
        name: None if row[name] is None else 100 * row[name] for name in ("estimate", "low", "high")
    }
    return _optional("{estimate:+.3g}", values, "estimate") + _optional(
        " ({low:.3g} to {high:.3g})", values, "low"
    )


def _optional(form: str, row: dict[str, Any], needed: str) -> str:
    return "" if row[needed] is None else form.format_map(row)
