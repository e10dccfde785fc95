"""`dtopics embed` and `dtopics lambdas`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import product
from typing import Annotated, Any

import typer
from typer import Argument, Option

import dtopics
from dtopics.cli.options import CorpusPath, Json, Overwrite, options, run
from dtopics.cli.output import print_json, print_table
from dtopics.errors import InputError
from dtopics.settings import Cluster, Coupled, Embedding, Files
from dtopics.validation import split

commands = typer.Typer()

_TEXTS = "Two files with a sentence per line; two more for each further --langs."
_REPEATABLE = ("method", "align", "dim")
_BANDS, _BAR_WIDTH = 10, 40


def _repeatable(name: str, metavar: str, usual: str) -> Any:
    text = Embedding.declared()[name].metadata["description"]
    return Option(help=text, metavar=metavar, show_default=usual)


@commands.command()
@options(Embedding, *(name for name in Embedding.declared() if name not in _REPEATABLE))
@options(Files, "encoding")
@options(Cluster)
def embed(
    texts: Annotated[list[str], Argument(metavar="TEXT_A TEXT_B...", help=_TEXTS)],
    langs: Annotated[list[str], Option(metavar="CODES", help="Their languages, such as en,fr.")],
    out: Annotated[str, Option(metavar="VECTORS", help="The folder to write.")],
    method: Annotated[list[str] | None, _repeatable("method", "biskip|bilbowa", "biskip")] = None,
    align: Annotated[list[str] | None, _repeatable("align", "mono|auto|FILE", "mono")] = None,
    dim: Annotated[list[int] | None, _repeatable("dim", "N", "the method's")] = None,
    monolingual: Annotated[
        list[str] | None, Option(metavar="LANG=FILE", help="More text in one language.")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Train cross-lingual word vectors on sentence-aligned text.

    Repeat --langs, --method, --align or --dim to train every combination side by side.
    """
    if len(texts) != 2 * len(langs):
        raise InputError(
            f"Give two text files for each --langs: that is {2 * len(langs)}, not {len(texts)}."
        )
    if len(langs) > 1 and set(align or []) - {"mono", "auto"}:
        raise InputError("An alignment file fits one pair of texts. Run each --langs on its own.")
    pairs = list(zip(texts[::2], texts[1::2], map(split, langs), strict=True))
    more = _monolingual(monolingual or [], split(",".join(langs)))
    runs = list(product(pairs, _variants(method or [Embedding.method], align or [], dim or [])))
    where = {name: settings.pop(name) for name in Cluster.declared()}
    jobs = []
    for (text_a, text_b, codes), variant in runs:
        parts = [*codes, *(os.path.basename(str(value)) for value in variant.values() if value)]
        folder = out if len(runs) == 1 else f"{out.rstrip('/')}/{'-'.join(parts)}"
        variant = {**variant, "monolingual": {lang: more[lang] for lang in codes}}
        jobs.append(dtopics.EmbedJob(text_a, text_b, codes, folder, **variant, **settings))
    results = run(dtopics.embed_many, jobs, overwrite=overwrite, **where)
    if json:
        print_json(list(map(asdict, results)))
        return
    print_table(
        ["vectors", "method", "dim", "epochs", "pairs", "words", "updates/s"],
        [
            (
                job.out,
                " ".join(filter(None, [result.settings["method"], result.settings["align"]])),
                result.settings["dim"],
                result.settings["epochs"],
                f"{result.pairs:,}",
                ", ".join(f"{lang} {size:,}" for lang, size in result.words.items()),
                f"{result.updates / result.seconds:,.0f}",
            )
            for job, result in zip(jobs, results, strict=True)
        ],
    )


def _variants(
    methods: list[str], aligns: Sequence[str | None], dims: Sequence[int | None]
) -> Iterator[dict[str, Any]]:
    """Every combination. Beside BiSkip, BilBOWA runs once whatever the alignments."""
    methods = [method.lower() for method in methods]
    for method in methods:
        own = aligns if method == "biskip" or "biskip" not in methods else []
        for align, dim in product(own or [None], dims or [None]):
            yield {"method": method, "align": align, "dim": dim}


def _monolingual(items: list[str], langs: list[str]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {lang: [] for lang in langs}
    for item in items:
        lang, _, path = item.partition("=")
        if not path or lang not in files:
            raise InputError(f"--monolingual takes LANG=FILE with a code of --langs, not {item!r}.")
        files[lang].append(path)
    return files


@commands.command()
@options(Coupled, "means")
@options(Cluster)
def lambdas(
    corpus: CorpusPath,
    vectors: Annotated[str, Option(metavar="FOLDER", help="A folder of aligned .vec files.")],
    out: Annotated[str, Option(metavar="LAMBDAS", help="The .parquet or .csv file to write.")],
    top: Annotated[int, Option(min=0, help="Pairs to show from each end.")] = 5,
    overwrite: Overwrite = False,
    json: Json = False,
    **settings: Any,
) -> None:
    """Compute each pair's coupling λ from word vectors."""
    import numpy as np

    opened = dtopics.Corpus.open(corpus)
    found = run(dtopics.pair_lambdas, opened, vectors, out=out, overwrite=overwrite, **settings)
    pairs = opened.pairs(columns=["id", "title"]).append_column("lambda", [found.values])
    ranked = pairs.filter(~found.unscored).sort_by("lambda")
    counts, _ = np.histogram(found.values, np.arange(_BANDS + 1) / _BANDS)
    summary = {
        "out": out,
        "pairs": len(pairs),
        "means": found.means,
        "median": found.median,
        "unscored": int(found.unscored.sum()),
        "coverage": {lang: shares._asdict() for lang, shares in found.coverage.items()},
        "histogram": [
            {"from": band / _BANDS, "to": (band + 1) / _BANDS, "pairs": count}
            for band, count in enumerate(counts.tolist())
        ],
        "least_comparable": ranked[:top].to_pylist(),
        "most_comparable": ranked[::-1][:top].to_pylist(),
    }
    (print_json if json else _print_lambdas)(summary)


def _print_lambdas(summary: dict[str, Any]) -> None:
    print(
        "Wrote λ for {pairs:,} pairs to {out}: {means} means, median {median:.3f}, "
        "{unscored:,} with no known word on a side.\n".format(**summary)
    )
    tallest = max(band["pairs"] for band in summary["histogram"])
    bars = (
        (f"{low:.1f}–{high:.1f}", f"{pairs:,}", "█" * -(-_BAR_WIDTH * pairs // tallest))
        for low, high, pairs in map(dict.values, summary["histogram"])
    )
    print_table(["λ", "pairs", ""], bars)
    print()
    shares = summary["coverage"].items()
    print_table(
        ["language", "words with a vector", "tokens with a vector"],
        [(lang, f"{share['words']:.1%}", f"{share['tokens']:.1%}") for lang, share in shares],
    )
    for end in ("least", "most"):
        if pairs := summary[f"{end}_comparable"]:
            print()
            rows = [(f"{pair['lambda']:.3f}", pair["title"] or pair["id"]) for pair in pairs]
            print_table(["λ", f"{end} comparable"], rows)
