"""From Wikipedia dumps to trained and scored models, doing only what is not yet done."""

from collections.abc import Callable
from contextlib import nullcontext
from itertools import groupby
from typing import Any

from distributed import Client

from dtopics import cluster, storage
from dtopics.corpus.tables import Corpus
from dtopics.errors import InputError
from dtopics.experiments.stages import Runner, Stage, State, Status, pending
from dtopics.training.events import Progress
from dtopics.wikipedia.choosing import Dumps
from dtopics.wikipedia.config import load_config
from dtopics.wikipedia.estimate import estimate, worker_threads
from dtopics.wikipedia.recipe import Recipe


def run_wikipedia(
    out: storage.Path,
    *,
    config: storage.Path | None = None,
    dry_run: bool = False,
    client: Client | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: cluster.OnStage | None = None,
    callback: Callable[[Progress], object] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Download Wikipedias, pair their articles, and prepare, train and evaluate on the pairs.

    Stages that are up to date are skipped, and one that was stopped goes on.

    Parameters
    ----------
    out
        The run's folder: a path or an fsspec URL that all workers reach.
    config
        A TOML file of settings.
    dry_run
        Write nothing, and return the downloads and an estimate of disk, memory and time.
    overwrite
        Replace output that was made with other settings or by another release, rather than refuse.
    callback
        Called after each sweep of each model, as by `TopicModel.fit`.
    **settings
        Any key of a config file, such as ``langs=["en", "fr"]`` or ``pairs=10_000``. These come
        before the file's.

    Returns
    -------
    What `dtopics wikipedia --json` prints.

    Examples
    --------
    With a folder as `dumps`, nothing is downloaded. A dry run reads only the files' names and
    sizes, so empty ones will do here.

    >>> Path("dumps").mkdir()
    >>> for name in ("pages-articles.xml", "langlinks.sql"):
    ...     for wiki in ("enwiki", "frwiki"):
    ...         Path(f"dumps/{wiki}-20260101-{name}").touch()
    >>> dtopics.run_wikipedia("en-fr", langs=["en", "fr"], dumps="dumps", dry_run=True)["dates"]
    {'en': '20260101', 'fr': '20260101'}
    """
    chosen, url = load_config(config, settings), storage.locate(out)
    if storage.is_file(url):
        raise InputError(f"{url} is a file. Name a folder for the run.")
    if manifest := storage.read_manifest(url):
        raise InputError(f"{url} holds a {manifest['kind']}. Name another folder for the run.")
    with nullcontext() if dry_run else storage.locked(url, overwrite) as lock:
        dumps = Dumps.choose(chosen, url)
        recipe = Recipe(chosen, dumps, overwrite, callback)
        # Only the join reads the articles, so the user may delete them once it is done.
        todo = pending(
            recipe.stages, [each for each in recipe.stages if each not in recipe.articles]
        )
        missing = dumps.missing(file for stage in todo for file in recipe.reads.get(stage, ()))
        sources = {
            "dates": {dump.lang: dump.date for dump in dumps.chosen},
            "layouts": {dump.lang: dump.layout for dump in dumps.chosen},
        }
        if dry_run:
            statuses = {stage.name: todo.get(stage, Status(State.DONE)) for stage in recipe.stages}
            threads = worker_threads(client, workers)
            return {**sources, **estimate(chosen, dumps.chosen, statuses, missing, threads)}

        if not overwrite:
            _refuse_stale(todo, recipe, dumps.cache)
        if todo and client is not None:
            # Before the downloads, which take hours.
            with cluster.connect(client, workers):
                for folder in {url, dumps.cache}:
                    cluster.check_writable(client, folder)
        dumps.fetch(missing, progress)
        for holds_gil, stages in groupby(todo, lambda stage: stage in recipe.reads):
            with cluster.connect(client, workers, processes=holds_gil) as connected:
                for stage in stages:
                    Runner(connected, progress or cluster.no_progress, lock=lock).make(stage)
        return {
            **sources,
            "stages": {
                stage.name: "ran" if stage in todo else "skipped" for stage in recipe.stages
            },
            "join": (storage.read_manifest(recipe.pairs.output) or {})["counts"],
            "corpus": {"path": recipe.corpus.output, **Corpus.open(recipe.corpus.output).summary()},
            "models": {
                label: {"path": model.output, **(storage.read_json(scores.output) or {})}
                for label, (model, scores) in recipe.models.items()
            },
        }


def _refuse_stale(todo: dict[Stage, Status], recipe: Recipe, cache: str) -> None:
    if stale := [stage for stage, status in todo.items() if status.state is State.STALE]:
        elsewhere = f"`out`, with `cache` set to {cache} so that the downloads there are used"
        if stale[0] in recipe.articles:
            elsewhere = "`out` and `cache`"
        raise InputError(
            f"{stale[0].output} {todo[stale[0]].why}. Pass `overwrite=True` to do these stages "
            f"again: {', '.join(each.name for each in stale)}. To keep their results, copy them "
            f"first, or choose another {elsewhere}."
        )
