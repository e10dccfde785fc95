from typing import Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import Json, options, with_dashboard
from dtopics.cli.output import print_json, print_table, records
from dtopics.errors import DtopicsError
from dtopics.settings import Cluster
from dtopics.validation import split

commands = typer.Typer()


@commands.command()
@options(Cluster)
def experiment(
    config: Annotated[str, Argument(metavar="CONFIG.toml", help="The grid to run.")],
    out: Annotated[str, Option(metavar="RESULTS", help="Folder to write, or to go on with.")],
    data: Annotated[
        str | None,
        Option(metavar="DIR", help="Where the config's paths start.", show_default="its folder"),
    ] = None,
    only: Annotated[
        str | None, Option(metavar="NAMES", help="Run only these corpora, such as en-es,en-pt.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Run finished cells again.")] = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Train and score a grid of corpora, models, topics, folds and seeds."""
    names = [] if only is None else split(only)
    chosen: Any = {"data": data, "only": names, "overwrite": overwrite}
    with with_dashboard("experiment", **settings) as client, dtopics.stage_progress() as progress:
        done = dtopics.run_experiment(config, out, **chosen, client=client, progress=progress)
    if json:
        print_json({**vars(done), "results": records(done.results)})
    else:
        for table in done.headlines():
            print(table.title)
            print_table(table.headers, table.rows)
            print()
    typer.echo(f"Ran {done.ran} cells and kept {done.kept}. See {out}/tables.md.", err=True)
    if done.failed:
        cell, reason = next(iter(done.failed.items()))
        raise DtopicsError(
            f"{len(done.failed)} of the cells failed, and run again next time. "
            f"The first is {cell}: {reason}"
        )
