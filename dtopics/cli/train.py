from typing import Annotated, Any

import typer
from typer import Option

import dtopics
from dtopics.cli.options import (
    CorpusPath,
    KeywordFiles,
    Overwrite,
    connected,
    keyword_sources,
    options,
    typed,
)
from dtopics.settings import Bridging, Cluster, Coupled, Sampling, Training

commands = typer.Typer()


@commands.command()
@options(Sampling)
@options(Coupled, "lambdas")
@options(Bridging)
@options(Training)
@options(Cluster)
def train(
    context: typer.Context,
    corpus: CorpusPath,
    out: Annotated[str, Option(metavar="MODEL", help="Folder to write.")],
    start_from: Annotated[
        str | None,
        Option(
            "--from",
            metavar="MODEL",
            help="Start from this model's topics, and keep their numbers, names and priors.",
        ),
    ] = None,
    keywords: KeywordFiles = None,
    checkpoint: Annotated[
        str | None,
        Option(metavar="DIR", help="Keep checkpoints here.", show_default="MODEL.checkpoint"),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with a stopped run, or extend a finished one.")
    ] = False,
    overwrite: Overwrite = False,
    **settings: Any,
) -> None:
    """Train a topic model on a prepared corpus."""
    # What was not typed is left to the library, which may take it from the earlier model.
    model = dtopics.TopicModel(**typed(context, Sampling.among(settings)))
    how = {name: settings[name] for name in ("lambdas", "dictionary", "link_by", "workers")}
    how |= Training.among(settings) | {"start_from": start_from, "checkpoint": checkpoint}
    with connected(settings["scheduler"]) as client, dtopics.training_progress() as callback:
        how |= {"keywords": keyword_sources(keywords), "client": client, "callback": callback}
        model.fit(corpus, out=out, resume=resume, overwrite=overwrite, **how)
    also = f", and dtopics keywords {out}" if keywords else ""
    typer.echo(f"The model is in {out}. See its topics with: dtopics topics {out}{also}", err=True)
