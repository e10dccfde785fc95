import tempfile
from contextlib import nullcontext
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated, Any

import typer

import dtopics
from dtopics.cli.options import Overwrite, options
from dtopics.cli.topics import topics
from dtopics.settings import Cluster

commands = typer.Typer()

_NEXT = """
Now with your own pairs: a .jsonl, .csv, .tsv or .parquet file with a text column per language.

    dtopics prepare pairs.jsonl --langs en,es --out corpus
    dtopics train corpus --model segbilda-b --topics 100 --out model
    dtopics topics model
    dtopics report model --out report.html"""


@commands.command()
@options(Cluster, "workers")
def demo(
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Keep the sample, corpus and model here.")
    ] = None,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Prepare, train and print topics on a small bundled sample."""
    place = tempfile.TemporaryDirectory(prefix="dtopics-") if out is None else nullcontext(out)
    with place as folder, as_file(files("dtopics.cli") / "sample" / "pairs.jsonl") as sample:
        corpus = dtopics.prepare(
            sample, ["en", "es"], f"{folder}/corpus", min_count=2, overwrite=overwrite, **settings
        )
        if not (copy := Path(folder, sample.name)).exists():  # it may be the user's own by now
            copy.write_bytes(sample.read_bytes())
        print(f"The sample has {corpus.n_pairs} model-written English and Spanish pairs.")
        typer.echo(
            "The first run compiles the sampler for this machine, which takes some seconds.",
            err=True,
        )
        with dtopics.training_progress() as callback:
            dtopics.TopicModel("bilda", 5).fit(
                corpus, out=f"{folder}/model", overwrite=overwrite, callback=callback, **settings
            )
        print()
        topics(f"{folder}/model", n=8)
    if out is not None:
        print(f"\nThe sample, its corpus and its model are in {out}.")
    print(_NEXT)
