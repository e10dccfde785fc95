from itertools import zip_longest
from typing import Annotated, Any

import typer

import dtopics
from dtopics.cli.options import Json, ModelPath, options
from dtopics.cli.output import print_json, print_table
from dtopics.settings import Listing

commands = typer.Typer()


@commands.command()
@options(Listing)
def topics(model: ModelPath, as_json: Json = False, **settings: Any) -> None:
    """Print each topic's most likely words, with the languages side by side."""
    from dtopics.model.fitted import FittedModel
    from dtopics.model.topics import shown_topics, topic_alignment

    fitted = FittedModel.open(model)
    found, alignment = shown_topics(fitted, Listing.of(**settings)), fitted.alignment()
    if alignment:
        for each, score in zip_longest(found, topic_alignment(fitted) or []):
            each["alignment"] = score
    fitted.tell_if_unaligned()
    if as_json:
        print_json(found)
        return
    columns = {"topic": ["+".join(map(str, [t["topic"], *t.get("merged", ())])) for t in found]}
    if any(each.get("name") for each in found):
        columns["name"] = [each["name"] or "" for each in found]
    columns["share"] = [f"{each['share']:.1%}" for each in found]
    columns |= {lang: [" ".join(each["words"][lang]) for each in found] for lang in fitted.langs}
    if alignment and alignment.aligned and fitted.had_glosses:
        columns["alignment"] = [f"{each['alignment']:.2f}" for each in found]
    print_table(list(columns), zip(*columns.values(), strict=True))
    if hidden := int((fitted.names.owners < 0).sum()):
        typer.echo(f"Hidden: {hidden} of {fitted.shape.n_topics} topics.", err=True)


@commands.command()
def name(
    model: ModelPath,
    names: Annotated[
        str,
        typer.Argument(
            metavar="NAMES.csv",
            help="The columns topic and any of name, hide and merge_into, as export topics writes.",
        ),
    ],
) -> None:
    """Name, hide and merge a model's topics. The file replaces what was said before."""
    said = dtopics.load(model).name(names).names
    counts = said["name"].count(), said["hide"].sum(), said["merge_into"].count()
    typer.echo("Topics named: {}. Hidden: {}. Merged into others: {}.".format(*counts), err=True)
