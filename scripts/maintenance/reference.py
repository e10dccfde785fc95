"""Write docs/reference/ from the docstrings of the public names and the help of the commands.

python -m scripts.maintenance.reference
"""

import dataclasses
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import dtopics
from dtopics.cli.app import app
from dtopics.model.alignment import Alignment
from scripts.command import run

FOLDER = Path(dtopics.__file__).parents[1] / "docs/reference"
NOTE = "<!-- Written by scripts/maintenance/reference.py. Edit the source, and run that again. -->"

#: The order of the page. A public name that is not here comes last.
PUBLIC: list[str] = vars(dtopics)["__all__"]
SECTIONS = {
    "Corpora": "prepare Corpus subset export_gensim",
    "Models": "TopicModel load Comparison Effects write_report tune stability",
    "Evaluation": "evaluate_labels perplexity coherence retrieval classify_documents "
    "run_experiment",
    "Word vectors": "embed embed_many EmbedJob load_vectors pair_lambdas nearest_words draw_words "
    "word_similarity word_translation",
    "Wikipedia": "run_wikipedia",
    "Watching a job": "training_progress stage_progress Progress dashboard",
    "Errors and warnings": "DtopicsError InputError ClusterError DtopicsWarning",
}
#: The members that are meant for users, of the classes whose others serve the rest of dtopics.
MEMBERS = {
    "Corpus": "open save langs n_pairs n_tokens n_words summary pairs texts vocabulary text "
    "fingerprint to_gensim",
    "Comparison": "shares differences verdict by write plot",
    "Effects": "table verdict write plot",
}
#: An option that so many commands have is described once.
COMMON = 5


def python_page() -> Iterator[str]:
    yield "# Python reference"
    yield from docstring(dtopics)
    sections = {title: names.split() for title, names in SECTIONS.items()}
    if others := [name for name in PUBLIC if name not in " ".join(SECTIONS.values()).split()]:
        sections["Others"] = others
    links = (
        [title, ", ".join(f"[`{n}`](#{n.lower()})" for n in sections[title])] for title in sections
    )
    yield table(["Subject", "Names"], list(links))
    for title, names in sections.items():
        yield f"## {title}"
        for name in names:
            yield from entry(name, getattr(dtopics, name), "###")
            for member, value in members(name):
                yield from entry(f"{name}.{member}", value, "####")
    yield "## Results"
    yield "Functions return these. They are not imported from `dtopics`."
    for result in results():
        yield f"### `{result.__name__}`"
        yield from docstring(result)
        yield from fields(result)


def members(name: str) -> list[tuple[str, Any]]:
    owner = getattr(dtopics, name)
    if name in MEMBERS:
        return [(member, getattr(owner, member)) for member in MEMBERS[name].split()]
    own = vars(owner).items() if inspect.isclass(owner) else ()
    return [
        (member, value)
        for member, value in own
        if not member.startswith("_") and (inspect.isroutine(value) or isinstance(value, property))
    ]


def results() -> list[type]:
    """The dataclasses that public functions return."""
    found = {"Alignment": Alignment}
    public = [getattr(dtopics, name) for name in PUBLIC]
    for function in [each for each in public if inspect.isfunction(each)]:
        known = inspect.unwrap(function).__globals__
        for word in re.findall(r"\w+", str(inspect.signature(function).return_annotation)):
            if dataclasses.is_dataclass(known.get(word)) and word not in PUBLIC:
                found[word] = known[word]
    return [found[name] for name in sorted(found)]


def entry(name: str, value: Any, level: str) -> Iterator[str]:
    yield f"{level} `{name}`"
    if inspect.isroutine(value) or name in ("TopicModel", "EmbedJob"):
        yield f"```text\n{signature(name, value)}\n```"
    yield from docstring(value)
    if name == "Progress":
        yield from fields(value)


def signature(name: str, value: Any) -> str:
    """Without annotations, whose aliases mean nothing to a user."""
    given = inspect.signature(value).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return textwrap.fill(f"{name}{inspect.Signature(plain)}", 100, subsequent_indent="    ")


def docstring(value: Any) -> Iterator[str]:
    """A numpydoc docstring as Markdown, with its parameters together and its examples last."""
    opening, *rest = re.split(r"(?m)^(\w[\w ]*)\n-{4,}\n", inspect.cleandoc(value.__doc__))
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    yield prose(opening)
    parameters = sections.pop("Parameters", "") + "\n" + sections.pop("Other Parameters", "")
    for header, text in (("Parameter", parameters), ("Attribute", sections.pop("Attributes", ""))):
        if rows := re.findall(r"(?m)^(\S.*)\n((?: +.*\n?)+)", text):
            yield table([header, "Meaning"], [[code(*n.split(", ")), prose(m)] for n, m in rows])
    examples = sections.pop("Examples", "").strip()
    yield from (f"**{title}:** {prose(text)}" for title, text in sections.items())
    for block in filter(None, examples.split("\n\n")):
        yield f"```pycon\n{block}\n```" if block.startswith(">>>") else prose(block)


def fields(dataclass: type) -> Iterator[str]:
    """Each field's name, with its `#:` comment."""
    found = re.findall(r"(?m)^    ([a-z]\w*): .*?(?:#: (.*))?$", inspect.getsource(dataclass))
    named = (code(name) + (f" ({comment})" if comment else "") for name, comment in found)
    yield f"**Fields:** {', '.join(named)}."


def commands_page() -> Iterator[str]:
    found = dict(commands("dtopics", typer.main.get_command(app)))
    uses = Counter(row for command in found.values() for row in map(described, command.params))
    common = [row for row, n in uses.items() if n >= COMMON and row[0].startswith("`--")]
    yield "# Command reference"
    yield (
        "Results go to standard output, and progress and notes to standard error. A mistake ends "
        "with one message and the exit status 2. A path may be an fsspec URL. Every command "
        "prints its own help with `--help`."
    )
    yield ", ".join(f"[`{name[8:]}`](#{name.replace(' ', '-')})" for name in found)
    yield "## Common options"
    yield table(["Option", "Default", "Meaning"], common)
    for name, command in found.items():
        rows = list(map(described, command.params))
        yield f"## `{name}`"
        yield prose(inspect.cleandoc(command.help))
        yield table(
            ["Argument or option", "Default", "Meaning"], [r for r in rows if r not in common]
        )
        if shared := [row[0].strip("`").split()[0] for row in rows if row in common]:
            yield f"It also takes {code(*shared)}."


def commands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    if not hasattr(command, "commands"):
        yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", inner)


def described(parameter: Any) -> tuple[str, str, str]:
    """An argument or an option as it is typed, its default and its help."""
    typed, default = parameter.metavar or parameter.name.upper(), parameter.default
    if parameter.param_type_name == "option":
        value = "" if parameter.is_flag else f" {parameter.metavar or 'VALUE'}"
        typed = parameter.opts[0] + value
    if parameter.required:
        default = "required"
    elif isinstance(parameter.show_default, str):
        default = parameter.show_default
    return code(typed), "" if default is None or default is False else str(default), parameter.help


def prose(text: str) -> str:
    """Markdown marks code with one backtick, and would take <unk> for a tag."""
    pieces = text.strip().replace("``", "`").split("`")
    pieces[::2] = [piece.replace("<", "&lt;") for piece in pieces[::2]]
    return "`".join(pieces)


def code(*names: str) -> str:
    return ", ".join(f"`{name}`" for name in names)


def table(headers: list[str], rows: list[Any]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    cells = ([" ".join(prose(cell).split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def pages() -> dict[Path, str]:
    blocks = {"python.md": python_page(), "commands.md": commands_page()}
    return {FOLDER / name: "\n\n".join([NOTE, *blocks[name]]) + "\n" for name in blocks}


def main() -> None:
    for path, text in pages().items():
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    run(main)
