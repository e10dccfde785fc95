from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from dtopics.cli.options import Json, ModelPath, Overwrite, options
from dtopics.cli.output import print_json, print_table
from dtopics.errors import InputError
from dtopics.settings import Comparing, Plotting

if TYPE_CHECKING:
    from dtopics.findings.compare import Comparison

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
    overwrite: Overwrite = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Compare the topics' shares between languages, groups or periods, and test the differences."""
    from dtopics.findings import compare as comparing
    from dtopics.findings import plot as plotting
    from dtopics.findings.figures import FIGURES
    from dtopics.findings.tables import TABLES, write_table
    from dtopics.model.fitted import FittedModel
    from dtopics.storage import refuse_existing

    how, topics = Comparing.of(**settings), Plotting.of(**settings).topics
    if topics and plot is None:
        raise InputError("--topics chooses the topics of a figure. Add --plot FILE.")
    for path, suffixes in ((out, TABLES), (plot, FIGURES)):
        if path is not None:
            refuse_existing(path, overwrite, *suffixes)
    found = comparing.compare(FittedModel.open(model), how, collections or ())
    table = found.differences() if differences else found.shares()
    if plot is not None:
        plotting.plot(found, plot, topics, overwrite)
        typer.echo(f"Wrote {plot}.", err=True)
    if out is not None:
        write_table(out, [table], overwrite)
        typer.echo(f"Wrote {len(table):,} rows to {out}.", err=True)
    if as_json:
        print_json(table.to_pylist())
    else:
        _print_findings(found)


def _print_findings(found: "Comparison") -> None:
    from dtopics.findings.words import group_name, verdict
    from dtopics.model.topics import labels

    print(verdict(found))
    called, rows = labels(found.model), []
    for row in found.differences()[:_PRINTED].to_pylist():
        rows.append(
            [
                f"{row['topic']} {called[row['topic']]}",
                group_name(found, row),
                "{share:.1%} ({low:.1%} to {high:.1%})".format_map(row),
                f"{row['others']:.1%}",
                f"{row['ratio']:.2f}",
                "<0.001" if row["p_adjusted"] < 0.001 else f"{row['p_adjusted']:.3f}",
                "yes" if row["finding"] else "",
            ]
        )
    if rows:
        by = ", ".join(found.groups.table.column_names)
        headers = ["share (95% interval)", "the others", "ratio", "adjusted p", "finding"]
        print_table(["topic", by, *headers], rows)
