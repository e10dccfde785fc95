from typing import Annotated, Any

import typer

import dtopics
from dtopics.cli.options import ModelPath, MovedCorpus, Overwrite, options
from dtopics.settings import Reporting

commands = typer.Typer()


@commands.command()
@options(Reporting)
def report(
    model: ModelPath,
    out: Annotated[str, typer.Option(metavar="REPORT.html", help="File to write.")],
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Also compare by this column of the metadata, or by two that a comma joins. "
            "Repeat for several.",
        ),
    ] = None,
    corpus: MovedCorpus = None,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Write one HTML file for exploring a model. It works offline and can be mailed."""
    with dtopics.stage_progress() as progress:
        quoted = dtopics.write_report(
            model, out, by=by, corpus=corpus, overwrite=overwrite, progress=progress, **settings
        )
    typer.echo(f"Wrote {out}. Open it in a browser.\n{quoted}", err=True)
