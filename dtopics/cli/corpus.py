"""`dtopics prepare` and `dtopics subset`."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import (
    CorpusPath,
    Json,
    Langs,
    Overwrite,
    by_language,
    connected,
    options,
    run,
)
from dtopics.cli.output import print_json, print_table
from dtopics.settings import Cluster, Columns, Files, Preparing, Vectorising

commands = typer.Typer()

_SOURCES = "JSON Lines, CSV, TSV, Parquet or XML; or one text file or folder per language."
_STOPWORDS = "Use this stop list. Repeat for each language."
_COLUMNS = {"tokens": "tokens", "words": "words", "sentences": "sentences", "empty": "empty sides"}


@commands.command()
@options(Preparing, "min_count", "max_df", "pretokenized", "pretokenized_langs")
@options(Vectorising)
@options(Columns)
@options(Files)
@options(Cluster)
def prepare(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help=_SOURCES)],
    langs: Langs,
    out: Annotated[str, Option(metavar="CORPUS", help="The folder to write.")],
    stopwords: Annotated[list[str] | None, Option(metavar="LANG=FILE", help=_STOPWORDS)] = None,
    no_stem: Annotated[bool, Option("--no-stem", help="Keep words whole.")] = False,
    overwrite: Overwrite = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Turn texts, in pairs or alone, into a corpus."""
    files = by_language(stopwords, "--stopwords", "en=stop.txt")
    settings.update(stopwords=files, stem=not no_stem, overwrite=overwrite)
    corpus = run(dtopics.prepare, sources, langs, out, **settings)
    print_summary(corpus, json)


@commands.command()
@options(Cluster)
def subset(
    corpus: CorpusPath,
    rows: Annotated[str, Option(metavar="0-99,120", help="The pairs to keep, counted from 0.")],
    out: Annotated[str, Option(metavar="CORPUS", help="The folder to write.")],
    overwrite: Overwrite = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Write some of a corpus's pairs as a corpus of their own."""
    with connected(settings.pop("scheduler")) as client:
        part = dtopics.subset(corpus, rows, out, overwrite=overwrite, client=client, **settings)
    print_summary(part, json)


def print_summary(corpus: "dtopics.Corpus", as_json: bool = False) -> None:
    """Print a corpus's sizes, and what was left out of it."""
    summary = corpus.summary()
    sizes = summary["languages"]
    lengths = corpus.lengths()
    lone = int(((lengths > 0).sum(axis=0) == 1).sum()) * (len(sizes) > 1)
    if as_json:
        print_json({"corpus": corpus.url, **summary, **({"lone_documents": lone} if lone else {})})
        return
    kinds = {"pair": corpus.n_pairs - lone, "lone document": lone}
    counted = (f"{n:,} {kind}{'s' * (n > 1)}" for kind, n in kinds.items() if n)
    print(" and ".join(counted), "in", corpus.url)
    print_table(
        ["language", *_COLUMNS.values()],
        ([lang, *(f"{sizes[lang][key]:,}" for key in _COLUMNS)] for lang in sizes),
    )
    if entry := summary.get("vectors"):
        n_encoded = sum(entry["documents"].values())
        print(f"{n_encoded:,} documents have a vector of {entry['dimensions']:,} numbers.")
    reasons = {
        "rare_tokens": f"seen fewer than {corpus.manifest['min_count']} times",
        "common_tokens": f"in more than {corpus.manifest['max_df']:.0%} of the documents",
    }
    for key, reason in reasons.items():
        if counts := [f"{sizes[lang][key]:,} {lang}" for lang in sizes if sizes[lang][key]]:
            print(f"Dropped {' and '.join(counts)} tokens of words {reason}.")
    for reason, count in summary["skipped"].items():
        print(f"Skipped {reason}: {count:,}.")
