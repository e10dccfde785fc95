"""`dtopics evaluate` for topic models."""

from dataclasses import asdict
from typing import Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import (
    Collections,
    Json,
    Metadata,
    ModelPath,
    MovedCorpus,
    by_language,
    options,
    run,
)
from dtopics.cli.output import print_json, print_results, print_table, records
from dtopics.errors import InputError
from dtopics.settings import (
    Cluster,
    Counting,
    Coupled,
    Files,
    Inferring,
    Labelling,
    Ranking,
    Selecting,
)
from dtopics.validation import split

commands = typer.Typer()

Pairs = Annotated[
    list[str], Argument(metavar="PAIRS...", help="Held-out pairs: text, or a prepared corpus.")
]

_PATHS = "A model, then the reference: text or a prepared corpus. With --words, no model."
_WORDS = (
    "Score these word lists in place of a model: a topic per line, or MALLET's polylingual topic "
    "keys. Once per language."
)


@commands.command()
@options(Labelling)
@options(Selecting)
def labels(
    model: ModelPath,
    collections: Collections = None,
    metadata: Metadata = None,
    corpus: MovedCorpus = None,
    json: Json = False,
    **settings: Any,
) -> None:
    """Score the topics against a column of labels: purity, NMI, and accuracy across languages."""
    settings.update(collections=collections or (), metadata=metadata)
    found = dtopics.evaluate_labels(dtopics.load(model, corpus), **settings)
    if json:
        print_json({name: records(table) for name, table in vars(found).items()})
        return
    rows = found.clustering.itertuples(index=False)
    print_table(
        ["language", "documents", "purity", "NMI"],
        [(lang, f"{n:,}", f"{purity:.3f}", f"{nmi:.3f}") for lang, n, purity, nmi in rows],
    )
    print()
    rows = found.transfer.itertuples(index=False)
    print_table(
        ["train → test", "accuracy", "commonest label"],
        [(f"{a} → {b}", f"{right:.1%}", f"{majority:.1%}") for a, b, right, majority in rows],
    )


@commands.command()
@options(Coupled)
@options(Inferring)
@options(Files)
@options(Cluster)
def perplexity(model: ModelPath, pairs: Pairs, json: Json = False, **settings: Any) -> None:
    """Held-out perplexity, by linked fold-in and by document completion.

    Without --lambdas, the pairs get their λ as the training pairs did.
    """
    columns = {
        "language": "{lang}",
        "linked": "{linked:,.1f}",
        "completion": "{completion:,.1f}",
        "tokens": "{tokens:,}",
        "unknown tokens": "{unknown_tokens:,}",
    }
    print_results(run(dtopics.perplexity, model, pairs, **settings), columns, json)


@commands.command()
@options(Counting)
@options(Files)
@options(Cluster)
def coherence(
    paths: Annotated[list[str], Argument(metavar="[MODEL] REFERENCE...", help=_PATHS)],
    words: Annotated[list[str] | None, Option(metavar="LANG=FILE", help=_WORDS)] = None,
    langs: Annotated[
        str | None, Option(metavar="CODES", help="Languages to score.", show_default="all")
    ] = None,
    per_topic: Annotated[bool, Option("--per-topic", help="Also print each topic's.")] = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """nPMI of the top words in a reference corpus, within and across languages, and diversity."""
    files = by_language(words, "--words", "en=topics.txt")
    if not files and len(paths) < 2:
        raise InputError("Name a model and then a reference corpus, or give --words LANG=FILE.")
    scored = (files, paths) if files else (paths[0], paths[1:])
    result = run(dtopics.coherence, *scored, langs=langs and split(langs), **settings)
    if json:
        print_json(asdict(result))
        return
    measures = result.npmi, result.diversity, result.uniqueness
    rows = [
        (lang, *(f"{each[lang]:.3f}" for each in measures), len(result.absent[lang]))
        for lang in result.npmi
    ]
    across = {} if result.topic_cross_npmi is None else {"across": result.topic_cross_npmi}
    if per_topic:
        columns = {**result.topic_npmi, **across}
        topics = enumerate(zip(*columns.values(), strict=True))
        print_table(["topic", *columns], [(k, *(f"{s:.3f}" for s in each)) for k, each in topics])
        print()
    last = [("across", f"{result.cross_npmi:.3f}", "", "", "")] if across else []
    print_table(["language", "nPMI", "diversity", "uniqueness", "absent words"], [*rows, *last])


@commands.command()
@options(Ranking)
@options(Inferring)
@options(Files)
@options(Cluster)
def retrieval(model: ModelPath, pairs: Pairs, json: Json = False, **settings: Any) -> None:
    """Find each held-out document's partner in the other language: MRR and recall."""
    columns = {
        "method": "{method}",
        "direction": "{from_lang} → {to_lang}",
        "MRR ×100": lambda r: f"{100 * r.mrr:.1f} ± {100 * r.spread:.1f}",
        "recall at 1": "{recall_at_1:.1%}",
        "recall at 10": "{recall_at_10:.1%}",
        "among": "{size:,}",
    }
    print_results(run(dtopics.retrieval, model, pairs, **settings), columns, json)
