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

_SAMPLES = ("comments.csv", "dictionary.csv", "pairs.jsonl")
# The comments have five subjects. One more topic takes the words that all of them use.
_TOPICS = 6

_ABOUT = """\
The sample is a table of {:,} model-written comments from a made-up town council, in English or
Spanish. None is a translation of another, so a small dictionary links the two languages."""
_NEXT = """
Your own table needs a row per document, with the columns text and language. It may have others,
such as party. The dictionary has a word and its translation on each line. These commands repeat
what you saw, and then compare the parties. Put your own files in place of the sample's:

    dtopics prepare comments.csv --langs en,es --out my-corpus
    dtopics train my-corpus --topics {} --dictionary dictionary.csv --out my-model
    dtopics topics my-model
    dtopics compare my-model --by party
"""


@commands.command()
@options(Cluster, "workers")
def demo(
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Keep the samples, corpus and model here.")
    ] = None,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Prepare, train and print topics on a small bundled sample."""
    place = tempfile.TemporaryDirectory(prefix="dtopics-") if out is None else nullcontext(out)
    samples = files("dtopics.cli") / "sample"
    settings.update(overwrite=overwrite)
    with (
        place as folder,
        as_file(samples / "comments.csv") as comments,
        as_file(samples / "dictionary.csv") as dictionary,
    ):
        corpus = dtopics.prepare(comments, ["en", "es"], f"{folder}/corpus", **settings)
        for name in _SAMPLES:
            if not (copy := Path(folder, name)).exists():  # it may be the user's own by now
                copy.write_bytes((samples / name).read_bytes())
        print(_ABOUT.format(corpus.n_pairs))
        typer.echo(
            "The first run compiles the sampler for this machine, which takes some seconds.",
            err=True,
        )
        with dtopics.training_progress() as callback:
            dtopics.TopicModel(n_topics=_TOPICS).fit(
                corpus, dictionary=dictionary, out=f"{folder}/model", callback=callback, **settings
            )
        print()
        topics(f"{folder}/model", n=6)
    print(_NEXT.format(_TOPICS))
    if out is None:
        print("To get the sample's files, run: dtopics demo --out demo")
    else:
        print(f"Run them in the folder {out}, which has the samples, a corpus and a model.")
