"""All the commands. The library loads only when a command uses it, so help is quick."""

import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dtopics import __version__
from dtopics.cli.wording import spell_settings

#: The commands as the help lists them. Each module of `_MODULES` defines a few.
_SECTIONS = {
    "Start here": "prepare train topics compare",
    "Try it on a sample": "demo",
    "Read, choose and name the topics": "documents keywords tune stability name",
    "Use a model": "effects report infer search match lexicon export",
    "Research and large corpora": "subset embed lambdas evaluate experiment wikipedia",
}
_MODULES = """corpus train topics compare demo tune report infer search export vectors experiment
wikipedia"""


class _InSections(TyperGroup):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        given, self.commands = self.commands, {}
        for section, names in _SECTIONS.items():
            for name in names.split():
                self.commands[name] = given.pop(name)
                self.commands[name].rich_help_panel = section  # type: ignore[attr-defined]
        self.commands.update(given)


app = typer.Typer(
    cls=_InSections, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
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
    """Topic models for text in several languages.

    From a table of texts to findings, run prepare, train, topics and compare, in that order.
    """


def with_flags(message: str) -> str:
    """A message of the library, with the settings that it names spelt for the running command."""
    return spell_settings(message, typer.main.get_command(app), sys.argv[1:])
