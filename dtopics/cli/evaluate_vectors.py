"""`dtopics evaluate` for word vectors."""

from dataclasses import asdict
from itertools import zip_longest
from typing import Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import Json, Langs, Overwrite, connected, options
from dtopics.cli.output import print_json, print_results, print_table
from dtopics.settings import Cluster, Files, Nearness
from dtopics.validation import split

commands = typer.Typer()

VectorsPath = Annotated[str, Argument(metavar="VECTORS", help="A folder of aligned .vec files.")]
Words = Annotated[list[str], Argument(metavar="WORD...", help="Words of --lang.")]
Lang = Annotated[str, Option(metavar="CODE", help="The language of the words.")]
InLangs = Annotated[
    str | None, Option("--in", metavar="CODES", help="Languages to look in.", show_default="all")
]

_DICTIONARIES = "Files of word, translation, as in --langs."
_FEATURES = "A topic model, or a folder of aligned .vec files."
_DOCUMENTS = "A table with a label, and a text column per language or a row per document."


@commands.command()
@options(Nearness, "max_words")
@options(Files, "encoding")
def similarity(
    vectors: VectorsPath,
    files: Annotated[list[str], Argument(metavar="SCORES...", help="Files of word, word, score.")],
    lang: Lang,
    json: Json = False,
    **settings: Any,
) -> None:
    """Correlate word vectors' cosines with people's similarity scores."""
    spaces = dtopics.load_vectors(vectors, [lang], Nearness.of(**settings).max_words)
    results = {file: dtopics.word_similarity(spaces, file, lang, **settings) for file in files}
    if json:
        print_json([{"file": file, **asdict(result)} for file, result in results.items()])
        return
    rows = (
        (file, f"{100 * r.spearman:.1f}", f"{r.known:,} of {r.pairs:,}", _percent(r.coverage))
        for file, r in results.items()
    )
    print_table(["file", "Spearman ×100", "known pairs", "coverage"], rows)


@commands.command()
@options(Nearness, "metric", "max_words")
@options(Files, "encoding")
def translation(
    vectors: VectorsPath,
    files: Annotated[list[str], Argument(metavar="DICTIONARY...", help=_DICTIONARIES)],
    langs: Langs,
    json: Json = False,
    **settings: Any,
) -> None:
    """Translate words by their nearest vectors, and report precision at 1 and 5."""
    spaces = dtopics.load_vectors(vectors, split(langs), Nearness.of(**settings).max_words)
    results = {file: dtopics.word_translation(spaces, file, langs, **settings) for file in files}
    ways = [(file, way) for file in files for way in results[file]]
    if json:
        print_json([{"file": file, **asdict(way)} for file, way in ways])
        return
    rows = []
    for file, way in ways:
        direction, coverage = f"{way.from_lang} → {way.to_lang}", _percent(way.coverage)
        for name, found in (("different", way.different), ("identical", way.identical)):
            figures = _percent(found.at_1), _percent(found.at_5), f"{found.words:,}"
            rows.append((file, direction, name, *figures, coverage))
    print_table(["file", "direction", "spelling", "P@1", "P@5", "words", "coverage"], rows)


@commands.command()
@options(Nearness, "label", "seed", "max_words")
@options(Files)
@options(Cluster)
def classification(
    vectors: Annotated[str, Argument(metavar="MODEL|VECTORS", help=_FEATURES)],
    documents: Annotated[str, Argument(metavar="DOCUMENTS", help=_DOCUMENTS)],
    langs: Langs,
    json: Json = False,
    **settings: Any,
) -> None:
    """Train a classifier on topics or word vectors in one language, and test it in the other."""
    columns = {
        "train → test": "{train_lang} → {test_lang}",
        "accuracy": "{accuracy:.1%}",
        "majority class": "{majority:.1%}",
        "tested": "{tested:,}",
        "token coverage": "{coverage:.1%}",
        "no known word": "{unknown_documents:,}",
    }
    with connected(settings.pop("scheduler")) as client:
        found = dtopics.classify_documents(vectors, documents, langs, client=client, **settings)
    print_results(found, columns, json)


@commands.command()
@options(Nearness, "top", "metric", "max_words")
def neighbours(
    vectors: VectorsPath,
    words: Words,
    lang: Lang,
    in_langs: InLangs = None,
    json: Json = False,
    **settings: Any,
) -> None:
    """List words' nearest neighbours, in their own language and in the others."""
    result = dtopics.nearest_words(vectors, words, lang, in_langs=in_langs or None, **settings)
    if json:
        print_json(asdict(result))
        return
    for word, by_lang in result.found.items():
        columns = [[f"{score:.3f} {near}" for near, score in found] for found in by_lang.values()]
        print_table([f"{word} in {own}" for own in by_lang], zip_longest(*columns, fillvalue=""))
        print()
    print(_known(result))


@commands.command()
@options(Nearness, "top", "metric", "seed", "max_words")
def tsne(
    vectors: VectorsPath,
    words: Words,
    lang: Lang,
    out: Annotated[str, Option(metavar="PICTURE", help="An .svg, .png or .pdf to write.")],
    in_langs: InLangs = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Draw words and their neighbours in both languages as a t-SNE picture."""
    settings.update(in_langs=in_langs or None, overwrite=overwrite)
    result = dtopics.draw_words(vectors, words, lang, out, **settings)
    if json:
        print_json({"out": out, **asdict(result)})
    else:
        print(f"Wrote {out}. {_known(result)}")


def _known(result: Any) -> str:
    return f"{len(result.found)} of {len(result.found) + len(result.unknown)} words are known."


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
