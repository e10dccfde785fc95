"""`tune`: train the grid, score each model, and write the table, the figure and the advice."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from distributed import Client

from dtopics import cluster, storage
from dtopics.codes import pooled
from dtopics.corpus.tables import Corpus, on_disk, open_corpus
from dtopics.errors import DtopicsError, InputError
from dtopics.evaluation.stability import MOST_TOPICS, match_topics
from dtopics.experiments.config import config_of
from dtopics.experiments.runner import finished_grid
from dtopics.experiments.tuning.advice import recommend
from dtopics.experiments.tuning.plot import draw
from dtopics.findings import figures
from dtopics.keywords.patterns import Keywords
from dtopics.model.fitted import FittedModel
from dtopics.model.similarity import SAME
from dtopics.settings import Bridging, Cluster, Coupled, Sampling, Training, Tuning
from dtopics.storage import Path
from dtopics.validation import documented

_KIND = "tuning run"
_LEAST_PAIRS = 20
_ONE_IN, _MOST_HELD_OUT = 10, 1000
_MEASURES = {"perplexity_completion": "perplexity", "npmi": "coherence", "alignment": "alignment"}


@dataclass(frozen=True)
class Tuned:
    """What `tune` found.

    Attributes
    ----------
    n_topics, reason
        The recommendation.
    table
        A row per number of topics, with the means of `models` over the seeds.
    models
        A row per model: topics, seed, perplexity, coherence, alignment, aligned, stability,
        surviving, and its path.
    ran, kept
        The models that this run trained, and those that earlier runs had.
    """

    out: str
    n_topics: int
    reason: str
    table: pd.DataFrame
    models: pd.DataFrame
    ran: int
    kept: int


@documented(Tuning, Sampling, Training, Coupled, Bridging, Cluster)
def tune(
    corpus: Corpus | Path,
    topics: Sequence[int] = Tuning.topics,
    *,
    out: Path,
    seeds: int = Tuning.seeds,
    model: str = Sampling.model,
    sweeps: int | str = Training.sweeps,
    alpha: float | None = Sampling.alpha,
    beta: float | None = Sampling.beta,
    optimize_priors: bool = Sampling.optimize_priors,
    lambdas: Path | float | None = None,
    dictionary: Path | None = None,
    link_by: str | None = None,
    keywords: Any = None,
    overwrite: bool = False,
    client: Client | None = None,
    workers: int | None = None,
    progress: cluster.OnStage | None = None,
) -> Tuned:
    """Train a model for each number of topics and each seed, and recommend a number.

    A tenth of the pairs, up to 1,000, is held out, so the corpus needs 20 or more. Models that
    `out` already holds are not trained again unless `overwrite` is given, so a run can be stopped,
    or given more numbers or seeds. `keywords` are as in `TopicModel.fit`.

    Returns
    -------
    `Tuned`. The folder `out` gets ``tuning.png``, ``tuning.csv``, ``recommendation.txt``, and
    ``models.csv`` with a row and a path for each model.

    Examples
    --------
    >>> tuned = dtopics.tune(corpus, [2, 5], out="tuning", seeds=1, sweeps=50)
    >>> tuned.table["topics"].tolist(), tuned.n_topics
    ([2, 5], 5)
    """
    given = dict(locals())
    grid, corpus = Tuning.of(**given), open_corpus(corpus)
    settings: dict[str, Any] = {}
    for group in (Sampling, Training, Coupled, Bridging):
        settings |= {
            k: v for k, v in vars(group.of(**given)).items() if k in given and v is not None
        }
    _check(corpus, grid, settings)
    named = Keywords.of(keywords, corpus, min(grid.topics))
    table = settings | {
        "models": settings["model"],
        "topics": sorted(grid.topics),
        "seeds": list(range(grid.seeds)),
        "held_out": min(corpus.n_pairs // _ONE_IN, _MOST_HELD_OUT),
        "measures": ["perplexity", "coherence"],
        "keep_models": True,
    }
    del table["model"]
    with ExitStack() as stack:
        url = stack.enter_context(on_disk(corpus)).url
        table["corpora"] = {
            "corpus": {"source": url, "reference": url, "keywords": named and named.lists}
        }
        plan = config_of(table, "The number of topics", os.getcwd())
        running = finished_grid(plan, out, _KIND, overwrite, client, workers, progress)
        done, draft = stack.enter_context(running)
        for cell, reason in done.failed.items():
            raise DtopicsError(f"Training failed for {cell}: {reason} Finished models are kept.")
        models = _score(done.results, done.out)
        means = models.drop(columns=["seed", "path"]).groupby("topics", as_index=False)
        found = means.mean().assign(aligned=means.min()["aligned"])
        chosen, reason = recommend(found)
        relative = models.assign(path=models["path"].str[len(done.out) + 1 :])
        texts = {
            "tuning.csv": found.to_csv(index=False, lineterminator="\n"),
            "recommendation.txt": f"{reason}\n",
            "models.csv": relative.to_csv(index=False, lineterminator="\n"),
        }
        for name, text in texts.items():
            with draft.create(name) as file:
                file.write(text.encode())
        with draft.create("tuning.png") as file:
            figures.save(draw(models, chosen), file, "tuning.png", dpi=200)
    return Tuned(done.out, chosen, reason, found, models, done.ran, done.kept)


def _check(corpus: Corpus, grid: Tuning, settings: dict[str, Any]) -> None:
    if corpus.n_pairs < _LEAST_PAIRS:
        raise InputError(
            f"The corpus has {corpus.n_pairs} pairs, too few to hold some out. Tuning takes "
            f"{_LEAST_PAIRS} or more: split long texts into parts."
        )
    if max(grid.topics) > MOST_TOPICS:
        raise InputError(f"`topics` can be {MOST_TOPICS:,} at most, since topics are matched.")
    if "lambdas" in settings and not Sampling.of(**settings).uses_lambdas:
        raise InputError("`lambdas` is for the lambda- models. Leave it out, or set `model`.")
    if "link_by" in settings:
        pooled.spelling(corpus, settings["link_by"])
    for name in ("dictionary", "lambdas"):
        path = settings.get(name)
        if (
            isinstance(path, str)
            and path not in ("auto", "none", "encoder")
            and not storage.exists(path)
        ):
            raise InputError(f"`{name}` {path} does not exist. Check the path.")


def _score(results: pd.DataFrame, out: str) -> pd.DataFrame:
    """A row per model. Its stability is against the next seed's model, or else seed 0's."""
    rows = []
    for topics, own in results.groupby("topics"):
        cells = own.drop_duplicates("cell").sort_values("seed")["cell"].tolist()
        for seed, (cell, following) in enumerate(zip(cells, [*cells[1:], cells[0]], strict=True)):
            model, other = (_open(out, name) for name in (cell, following))
            means = own[own["cell"] == cell].groupby("measure")["value"].mean()
            row = {new: means.get(name, np.nan) for name, new in _MEASURES.items()}
            is_usable = all(each.aligned is not False for each in model.alignments)
            row |= {"aligned": is_usable, "stability": np.nan, "surviving": np.nan}
            if len(cells) > 1:
                similarity = match_topics(model, other).similarity
                row |= {"stability": similarity.mean(), "surviving": (similarity >= SAME).mean()}
            rows.append({"topics": topics, "seed": seed, **row, "path": model.url})
    return pd.DataFrame(rows)


def _open(out: str, cell: str) -> FittedModel:
    if storage.read_manifest(url := f"{out}/models/{cell}") is None:
        raise InputError(f"The model {url} was removed. Train all again with `overwrite=True`.")
    return FittedModel.open(url)
