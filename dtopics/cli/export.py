from typing import Annotated, Any

import typer
from typer import Option

import dtopics
from dtopics.cli.options import CorpusPath, Langs, ModelPath, Overwrite, options
from dtopics.errors import InputError
from dtopics.settings import Listing, Translating
from dtopics.validation import split

commands = typer.Typer()
export = typer.Typer(no_args_is_help=True, help="Write topics, θ or a corpus for other tools.")
commands.add_typer(export, name="export")

Table = Annotated[str, Option(metavar="FILE", help="A .csv, .tsv or .parquet file to write.")]


@export.command()
@options(Listing, "relevance", n=20)
def topics(
    model: ModelPath,
    out: Table,
    by_word: Annotated[
        bool, Option("--by-word", help="A row per word, with its probability.")
    ] = False,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Write a row per topic, with its share and words. Edit it to name the topics."""
    from dtopics.findings.tables import write_table
    from dtopics.model.fitted import FittedModel
    from dtopics.model.topics import topics_table, words_table

    tabulate = words_table if by_word else topics_table
    table = tabulate(FittedModel.open(model), Listing.of(**settings))
    write_table(out, [table], overwrite)
    typer.echo(f"Wrote {len(table):,} rows to {out}.", err=True)


@export.command()
def theta(
    model: ModelPath,
    out: Table,
    lang: Annotated[
        str | None, Option(metavar="CODE", help="Export the training documents in this language.")
    ] = None,
    collection: Annotated[
        str | None, Option(metavar="THETA.parquet", help="Or export this file written by infer.")
    ] = None,
    unlinked: Annotated[
        bool, Option("--unlinked", help="From each document's own words, without its pair's.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a row per document, with its topic proportions."""
    from dtopics.findings.export import write_theta
    from dtopics.model.collection import Collection
    from dtopics.model.fitted import FittedModel

    stored = FittedModel.open(model)
    if (lang is None) == (collection is None):
        raise InputError(f"Give either --lang ({', '.join(stored.langs)}) or --collection.")
    source = str(lang) if collection is None else Collection.open(collection, stored)
    rows = write_theta(stored, source, out, overwrite, linked=not unlinked)
    typer.echo(f"Wrote {rows:,} rows to {out}.", err=True)


@commands.command()
@options(Translating)
def lexicon(
    model: ModelPath, langs: Langs, out: Table, overwrite: Overwrite = False, **settings: int
) -> None:
    """Write the translations that the model has learned, from the first language to the second."""
    from dtopics.findings.tables import write_table
    from dtopics.model.fitted import FittedModel
    from dtopics.model.translations import lexicon_table

    if len(codes := split(langs)) != 2:
        raise InputError(f"--langs takes two codes, such as en,es, not {langs!r}.")
    top = Translating.of(**settings).top
    table = lexicon_table(FittedModel.open(model), codes[0], codes[1], top)
    write_table(out, [table], overwrite)
    words = len(table["word"].unique())
    typer.echo(f"Wrote {len(table):,} translations of {words:,} words to {out}.", err=True)


@export.command()
def gensim(
    corpus: CorpusPath,
    lang: Annotated[str, Option(metavar="CODE", help="Language to export.")],
    out: Annotated[str, Option(metavar="DIR", help="Folder to write in.")],
    overwrite: Overwrite = False,
) -> None:
    """Write one language of a corpus as a gensim corpus, with its dictionary and its ids."""
    from dtopics.findings.export import write_gensim

    paths = write_gensim(dtopics.Corpus.open(corpus), lang, out, overwrite)
    typer.echo(f"Wrote {', '.join(paths)}.", err=True)
