from typing import Annotated, Any

import typer
from typer import Option

import dtopics
from dtopics.cli.options import Json, ModelPath, MovedCorpus, Overwrite, options, refuse_taken
from dtopics.cli.output import print_json, print_table, records, topic_labels
from dtopics.errors import InputError
from dtopics.settings import FIGURES, TABLES, Comparing, Plotting

commands = typer.Typer()

_PRINTED = 15


@commands.command()
@options(Comparing)
@options(Plotting)
def compare(
    model: ModelPath,
    collections: Annotated[
        list[str] | None,
        Option(
            "--collection",
            metavar="THETA.parquet",
            help="Compare this file written by infer. Repeat for several.",
            show_default="the training documents",
        ),
    ] = None,
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write the table: .csv, .tsv or .parquet.")
    ] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Write a figure: .png, .svg or .pdf.")
    ] = None,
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
    topics = settings.pop("topics")
    if topics and plot is None:
        raise InputError("--topics chooses the topics of a figure. Add --plot FILE.")
    refuse_taken(out, overwrite, TABLES)
    refuse_taken(plot, overwrite, FIGURES)
    fitted = dtopics.load(model, corpus)
    found = fitted.comparison(collections=collections or (), **settings)
    if plot is not None:
        found.plot(plot, topics=topics, overwrite=overwrite)
        typer.echo(f"Wrote {plot}.", err=True)
    table = found.differences if differences else found.shares
    if out is not None:
        found.write(out, differences=differences, overwrite=overwrite)
        typer.echo(f"Wrote {len(table):,} rows to {out}.", err=True)
    if as_json:
        print_json(records(table))
    else:
        _print_findings(found, topic_labels(fitted))


def _print_findings(found: "dtopics.Comparison", called: dict[int, str]) -> None:
    print(found.verdict)
    rows = []
    for row in records(found.differences[:_PRINTED]):
        rows.append(
            [
                f"{row['topic']} {called[row['topic']]}",
                found.group_name(row),
                "{share:.1%} ({low:.1%} to {high:.1%})".format_map(row),
                f"{row['others']:.1%}",
                f"{row['ratio']:.2f}",
                "<0.001" if row["p_adjusted"] < 0.001 else f"{row['p_adjusted']:.3f}",
                "yes" if row["finding"] else "",
            ]
        )
    if rows:
        by = ", ".join(found.by)
        headers = ["share (95% interval)", "the others", "ratio", "adjusted p", "finding"]
        print_table(["topic", by, *headers], rows)
