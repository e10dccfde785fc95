from typing import Annotated

import typer

import dtopics
from dtopics.cli.options import ModelPath, MovedCorpus, Overwrite

commands = typer.Typer()


@commands.command()
def report(
    model: ModelPath,
    out: Annotated[str, typer.Option(metavar="REPORT.html", help="File to write.")],
    corpus: MovedCorpus = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one HTML file for exploring a model. It works offline and can be mailed."""
    with dtopics.stage_progress() as progress:
        dtopics.write_report(model, out, corpus=corpus, overwrite=overwrite, progress=progress)
    typer.echo(f"Wrote {out}. Open it in a browser.", err=True)
