"""A script's command line, which is made from the signatures of its functions."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

Data = Annotated[Path, Argument(help="The folder that holds wikipedia/, parallel/ and so on.")]
Kept = Annotated[Path, Option(help="A folder for what is trained, which later runs use again.")]


def run(*commands: Callable[..., None]) -> None:
    """Run the only function, or the one that the first argument names."""
    app = Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    about = sys.modules[commands[0].__module__].__doc__
    app.info.help = about
    for command in commands:
        app.command(help=command.__doc__ or about)(command)
    app()
