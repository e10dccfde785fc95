"""All the commands. The library loads only when a command uses it, so help is quick."""

import sys
from importlib import import_module
from typing import Annotated

import typer

from dtopics import __version__
from dtopics.cli.wording import spell_settings

_MODULES = """demo corpus train tune topics compare infer search report export vectors experiment
wikipedia"""

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
evaluate = typer.Typer(no_args_is_help=True, help="Score a topic model or word vectors.")
for group, modules in ((app, _MODULES), (evaluate, "evaluate_topics evaluate_vectors")):
    for module in modules.split():
        group.add_typer(import_module(f"dtopics.cli.{module}").commands)
app.add_typer(evaluate, name="evaluate")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"dtopics {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Bilingual topic models for comparable corpora. Start with: dtopics demo"""


def with_flags(message: str) -> str:
    """A message of the library, with the settings that it names spelt for the running command."""
    return spell_settings(message, typer.main.get_command(app), sys.argv[1:])
