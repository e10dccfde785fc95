"""Options: those that `settings` declares, and a few that only commands have."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import Field
from typing import Annotated, Any, TypeVar, get_args, get_origin

from typer import Argument, Context, Option

import dtopics
from dtopics.errors import InputError
from dtopics.settings import Cluster
from dtopics.validation import SettingsGroup, flag, listed

T = TypeVar("T")

Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing output.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Langs = Annotated[str, Option(metavar="CODES", help="Language codes, such as en,es.")]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="A folder written by train.")]
CorpusPath = Annotated[str, Argument(metavar="CORPUS", help="A folder written by prepare.")]
Collections = Annotated[
    list[str] | None,
    Option(
        "--collection",
        metavar="THETA.parquet",
        help="Use this file written by infer. Repeat for several.",
        show_default="the training documents",
    ),
]
Metadata = Annotated[
    str | None,
    Option(metavar="FILE", help="A table of more columns, with id or a column of the documents."),
]
KeywordFiles = Annotated[
    list[str] | None,
    Option(
        "--keywords",
        metavar="[LANG=]FILE",
        help="Name the first topics by keywords: a table with topic and keywords, or a quanteda "
        "YAML or LIWC dictionary. Repeat for several.",
    ),
]
MovedCorpus = Annotated[
    str | None, Option("--corpus", metavar="CORPUS", help="The model's corpus, if it has moved.")
]


def options(group: type[SettingsGroup], *names: str, **defaults: Any) -> Callable[[T], T]:
    """Give a command the flags of a group's settings, which it takes as `**settings`.

    That is all of the group, or else those that are named or given another default.
    """

    def extend(command: Any) -> Any:
        declared, old = group.declared(), inspect.signature(command).parameters.values()
        new = [_parameter(declared[name], defaults) for name in [*names, *defaults] or declared]
        kept = [each for each in old if each.kind is not each.VAR_KEYWORD]
        command.__signature__ = inspect.Signature(sorted(new + kept, key=lambda each: each.kind))
        return command

    return extend


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """A client of the cluster that --scheduler names, or None for this machine."""
    from dtopics import cluster

    with cluster.remote(scheduler) as client:
        yield client


def run(function: Callable[..., T], *arguments: Any, scheduler: str | None, **named: Any) -> T:
    """Call the library on the cluster that the options name, with progress bars."""
    with connected(scheduler) as client, dtopics.stage_progress() as progress:
        return function(*arguments, **named, client=client, progress=progress)


@contextmanager
def with_dashboard(command: str, scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """A client of the cluster that the options name, whose dashboard follows the command."""
    from dtopics import cluster

    where = Cluster.of(scheduler=scheduler, workers=workers)
    with (
        connected(where.scheduler) as given,
        cluster.connect(given, where.workers) as client,
        followed(command, client),
    ):
        yield client


@contextmanager
def followed(command: str, client: Any) -> Iterator[None]:
    """Print the URL of the command's page, and tell that page how the command ends."""
    from dtopics.cluster import event_log

    with event_log.command(client, f"dtopics {command}"):
        announce_dashboard(client)
        yield


def announce_dashboard(client: Any) -> None:
    from dtopics.display.dashboard import announce

    announce(client)


def refuse_taken(path: str | None, overwrite: bool, suffixes: tuple[str, ...]) -> None:
    """Check an optional output file before the work, for a command that writes several."""
    from dtopics.storage import refuse_existing

    if path is not None:
        refuse_existing(path, overwrite, *suffixes)


def typed(context: Context, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that the user gave, rather than left at their defaults."""
    sources = {name: context.get_parameter_source(name) for name in settings}
    return {name: settings[name] for name, at in sources.items() if at and at.name != "DEFAULT"}


def _parameter(setting: Field[Any], defaults: dict[str, Any]) -> inspect.Parameter:
    facts, parts = setting.metadata, list(_parts(setting.type))
    default = defaults.get(setting.name, setting.default)
    plain = {part for part in parts if part in (bool, int, float, str, tuple)}
    plain |= {str for part in parts if isinstance(part, str)}
    kind: Any = next(iter(plain)) if plain in ({bool}, {int}, {float}) else str
    choices = ", ".join(part for part in parts if isinstance(part, str))
    # A default of None leaves the choice to the library, and so to the declared one.
    shown = _typed(setting.default) or False if default is None else kind is not bool
    option = Option(
        flag(setting),
        help=facts["description"] + (f" Of: {choices}." if "," in choices else ""),
        metavar=facts.get("metavar"),
        show_default=facts.get("unset", shown),
        callback=_number_or_text if plain == {float, str} else None,
    )
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=_typed(default) if isinstance(default, tuple) else default,
        annotation=Annotated[kind, option],
    )


def _typed(value: Any) -> str:
    return ",".join(str(each) for each in listed(value) if each is not None)


def _parts(kind: Any) -> Iterator[Any]:
    """The types and the literal values that an annotation is made of."""
    yield get_origin(kind) or kind
    for inner in get_args(kind)[: 1 if get_origin(kind) is Annotated else None]:
        yield from _parts(inner)


def _number_or_text(value: Any) -> Any:
    try:
        return float(value)
    except (TypeError, ValueError):
        return value


def keyword_sources(items: list[str] | None) -> list[Any] | None:
    """What --keywords names, as the library takes it."""
    found = [re.fullmatch(r"([A-Za-z][\w-]{1,19})=(.+)", item) for item in items or []]
    return items and [{m[1]: m[2]} if m else item for m, item in zip(found, items, strict=True)]


def by_language(items: list[str] | None, flag: str, example: str) -> dict[str, str]:
    """The files of an option that is repeated as LANG=FILE."""
    files = dict(item.partition("=")[::2] for item in items or [])
    if not all(files.values()) or len(files) < len(items or []):
        raise InputError(f"{flag} takes LANG=FILE, such as {example}, once per language.")
    return files
