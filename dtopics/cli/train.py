from typing import Annotated, Any

import typer
from typer import Option

import dtopics
from dtopics.cli.options import CorpusPath, Overwrite, options
from dtopics.settings import Bridging, Cluster, Coupled, Sampling, Training

commands = typer.Typer()

# With --from, these are the earlier model's unless they are given.
_INHERITED = ("model", "n_topics", "alpha", "beta", "optimize_priors")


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
    from dtopics import cluster
    from dtopics.model.fitted import FittedModel
    from dtopics.training import trainer
    from dtopics.training.output import Output
    from dtopics.training.start import with_start

    before = None if start_from is None else FittedModel.open(start_from)
    for name in _INHERITED:
        if before and getattr(context.get_parameter_source(name), "name", "") == "DEFAULT":
            settings[name] = getattr(before.sampling, name)
    how = Sampling.of(**settings), Training.of(**settings)
    pairs, output = dtopics.Corpus.open(corpus), Output(out, overwrite, checkpoint, resume)
    aids = with_start(
        trainer.Aids(settings["lambdas"], settings["dictionary"]), before, pairs, how[0]
    )
    with cluster.remote(settings["scheduler"]) as client, dtopics.training_progress() as callback:
        trainer.train(pairs, *how, aids, output, callback, client, settings["workers"])
    typer.echo(f"The model is in {out}. See its topics with: dtopics topics {out}", err=True)
