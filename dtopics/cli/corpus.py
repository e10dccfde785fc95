"""`dtopics prepare` and `dtopics subset`."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import (
    CorpusPath,
    Json,
    Overwrite,
    by_language,
    connected,
    options,
    run,
)
from dtopics.cli.output import print_json, print_table, print_text
from dtopics.settings import Cluster, Columns, Files, Preparing, Vectorising

commands = typer.Typer()

_SOURCES = "Tables (CSV, Excel, JSON, Parquet), a folder of documents, or a file per language."
_LANGS = "Language codes, such as en,es, or auto for those that have enough documents."
_STOPWORDS = "Use this stop list in place of the built-in one. Repeat for each language."
_EXTRA = "Add these stop words. Repeat for each language."


@commands.command()
@options(Preparing, "min_count", "max_df", "drop_duplicates", "pretokenized", "pretokenized_langs")
@options(Vectorising)
@options(Columns)
@options(Files)
@options(Cluster)
def prepare(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help=_SOURCES)],
    out: Annotated[str, Option(metavar="CORPUS", help="The folder to write.")],
    langs: Annotated[str, Option(metavar="CODES|auto", help=_LANGS)] = "auto",
    stopwords: Annotated[list[str] | None, Option(metavar="LANG=FILE", help=_STOPWORDS)] = None,
    extra_stopwords: Annotated[list[str] | None, Option(metavar="LANG=FILE", help=_EXTRA)] = None,
    no_stem: Annotated[bool, Option("--no-stem", help="Keep words whole.")] = False,
    overwrite: Overwrite = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Turn texts, in pairs or alone, into a corpus."""
    files = by_language(stopwords, "--stopwords", "en=stop.txt")
    extra = by_language(extra_stopwords, "--extra-stopwords", "en=stop.txt")
    settings.update(stopwords=files, extra_stopwords=extra, stem=not no_stem, overwrite=overwrite)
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
    n_paired, lone = summary["paired"], corpus.n_pairs - summary["paired"]
    if as_json:
        alone = {"lone_documents": lone} if lone and len(sizes) > 1 else {}
        print_json({"corpus": corpus.url, **summary, **alone})
        return
    kinds = {"pair": n_paired, "lone document" if n_paired else "document": lone}
    counted = (f"{n:,} {kind}{'s' * (n > 1)}" for kind, n in kinds.items() if n)
    print(" and ".join(counted), "in", corpus.url)
    for own in sizes.values():
        own["with no word"] = own["documents"] - (corpus.n_pairs - own["empty"])
    columns = ["documents", "with no word", "tokens", "words", "sentences"]
    print_table(
        ["language", *columns],
        ([lang, *(f"{sizes[lang][key]:,}" for key in columns)] for lang in sizes),
    )
    if entry := summary.get("vectors"):
        n_encoded = sum(entry["documents"].values())
        print(f"{n_encoded:,} documents have a vector of {entry['dimensions']:,} numbers.")
        if n_encoded == entry["max_encoded"]:
            print("Any others are placed by their words. Raise --max-encoded to encode more.")
    reasons = {
        "rare_tokens": f"seen fewer than {corpus.manifest['min_count']} times",
        "common_tokens": f"in more than {corpus.manifest['max_df']:.0%} of the documents",
    }
    for key, reason in reasons.items():
        if counts := [f"{sizes[lang][key]:,} {lang}" for lang in sizes if sizes[lang][key]]:
            print_text(f"Dropped the tokens of words {reason}: {', '.join(counts)}.")
    for reason, count in summary["skipped"].items():
        print(f"Skipped {reason}: {count:,}.")
    if any((copies := summary["copies"] or {}).values()):
        print_text(
            f"Kept {copies['exact']:,} exact and {copies['near']:,} near copies of earlier texts. "
            "To drop them, add --drop-duplicates."
        )
