from typing import Annotated, Any

import typer
from typer import Option

import dtopics
from dtopics.cli.options import CorpusPath, Langs, ModelPath, MovedCorpus, Overwrite, options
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
    rows = dtopics.load(model).export_topics(out, by_word=by_word, overwrite=overwrite, **settings)
    typer.echo(f"Wrote {rows:,} rows to {out}.", err=True)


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
    corpus: MovedCorpus = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a row per document, with its topic proportions."""
    rows = dtopics.load(model, corpus).export_theta(
        out, lang, collection=collection, linked=not unlinked, overwrite=overwrite
    )
    typer.echo(f"Wrote {rows:,} rows to {out}.", err=True)


@export.command()
@options(Listing)
def methods(
    model: ModelPath,
    out: Annotated[str, Option(metavar="FILE.md", help="A Markdown file to write.")],
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Write a paragraph on how the model was made, and a table of its topics, for a paper."""
    dtopics.load(model).export_methods(out, overwrite=overwrite, **settings)
    typer.echo(f"Wrote {out}.", err=True)


@commands.command()
@options(Translating)
def lexicon(
    model: ModelPath, langs: Langs, out: Table, overwrite: Overwrite = False, **settings: Any
) -> None:
    """Write the translations that the model has learned, from the first language to the second."""
    if len(codes := split(langs)) != 2:
        raise InputError(f"--langs takes two codes, such as en,es, not {langs!r}.")
    table = dtopics.load(model).lexicon(
        codes[0], codes[1], out=out, overwrite=overwrite, **settings
    )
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
    paths = dtopics.export_gensim(corpus, lang, out, overwrite=overwrite)
    typer.echo(f"Wrote {', '.join(paths)}.", err=True)
