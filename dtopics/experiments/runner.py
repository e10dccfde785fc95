"""Running an experiment's cells side by side, and keeping each as it finishes.

Threads of the client drive the cells and only they ever wait, so one worker thread is enough.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd
from distributed import Client

from dtopics import cluster, storage
from dtopics.cluster.event_log import Grid
from dtopics.errors import DtopicsError
from dtopics.experiments.cells import describe, read_results
from dtopics.experiments.config import Config, read_config
from dtopics.experiments.reports import write_reports
from dtopics.experiments.stages import Runner, Stage, record_release
from dtopics.experiments.tables import ResultTable, summaries
from dtopics.experiments.topic_cells import CorpusGrid
from dtopics.experiments.vector_cells import VectorGrid

# Each cell under way holds a model on the client.
_MOST_CELLS_AT_ONCE = 32


@dataclass(frozen=True)
class Experiment:
    """What a run of an experiment found.

    Attributes
    ----------
    results
        A row per figure: the cell's settings, then measure, lang, value, spread, step and text.
    ran, kept
        The cells that this run finished, and those that earlier runs had.
    failed
        The reason for each cell that failed, by its description.
    """

    out: str
    results: pd.DataFrame
    ran: int
    kept: int
    failed: dict[str, str]

    def headlines(self) -> list[ResultTable]:
        """The main figures as tables, each with a `title`, `headers` and `rows`."""
        return list(summaries(self.results, headlines=True))


def run_experiment(
    config: storage.Path,
    out: storage.Path,
    *,
    data: storage.Path | None = None,
    only: Sequence[str] = (),
    overwrite: bool = False,
    client: Client | None = None,
    workers: int | None = None,
    progress: cluster.OnStage | None = None,
) -> Experiment:
    """Run the grid of a TOML file, and write its tables, paired tests and plots.

    Cells that `out` already holds are not run again. A cell that fails does not stop the others.

    Parameters
    ----------
    data
        The folder that the file's relative paths start from. By default it is the file's own.
    only
        Names of the file's corpora and vectors to run. By default all.
    overwrite
        Run every cell again.

    Returns
    -------
    An `Experiment`.

    Examples
    --------
    >>> with open("grid.toml", "w") as file:
    ...     print('models = "bilda"', "topics = [3, 5]", "sweeps = 20", sep="\\n", file=file)
    ...     print('corpora.sample.source = "corpus"', file=file)
    >>> dtopics.run_experiment("grid.toml", "results").ran
    2
    """
    plan = read_config(config, data, [only] if isinstance(only, str) else only)
    with finished_grid(plan, out, "experiment", overwrite, client, workers, progress) as found:
        done, draft = found
        write_reports(draft, plan.title, done.results, done.failed)
    return done


@contextmanager
def finished_grid(
    plan: Config,
    out: storage.Path,
    kind: str,
    overwrite: bool,
    client: Client | None,
    workers: int | None,
    progress: cluster.OnStage | None,
) -> Iterator[tuple[Experiment, storage.Folder]]:
    """Run the cells in a folder of this kind, and yield their results and a draft for reports."""
    url = storage.locate(out)
    # Inputs are found before any work, so that a wrong path fails at once.
    vectors = {name: VectorGrid(plan, name, url) for name in plan.vectors}
    corpora = [CorpusGrid(plan, name, url, vectors) for name in plan.corpora]
    with storage.locked(out) as lock, cluster.connect(client, workers) as client:
        _mark_as_ours(lock, kind, plan.title, overwrite)
        record_release(url, overwrite)
        cluster.check_writable(client, url)
        run = Runner(client, progress or cluster.no_progress, redo=overwrite)
        cells = [cell for each in vectors.values() for cell in each.cells]
        cells += [cell for each in corpora for cell in each.cells(run)]
        stages, places = [cell.stage(url) for cell in cells], describe(cells)
        waiting = {index: stage for index, stage in enumerate(stages) if not run.is_done(stage)}
        kept = [index for index in range(len(cells)) if index not in waiting]
        with Grid(client, plan.title, places, kept) as grid:
            errors = _side_by_side(run, waiting, grid)
            failed = {", ".join(filter(None, places[i])): errors[i] for i in sorted(errors)}
            results = read_results([cell for i, cell in enumerate(cells) if i not in errors], url)
            done = Experiment(url, results, len(waiting) - len(errors), len(kept), failed)
            with storage.Draft(lock, kind, overwrite=True) as draft:
                yield done, draft.folder
                draft.commit({"title": plan.title})


def _mark_as_ours(lock: storage.Lock, kind: str, title: str, overwrite: bool) -> None:
    """A manifest from the start lets a stopped run go on in its folder."""
    if (storage.read_manifest(lock.url) or {}).get("kind") != kind:
        with storage.Draft(lock, kind, overwrite) as draft:
            draft.commit({"title": title})


def _side_by_side(run: Runner, cells: dict[int, Stage], grid: Grid) -> dict[int, str]:
    """Run cells, and give the reasons of those that failed."""

    def make(index: int) -> None:
        with grid.cell(index):
            run.make(cells[index])

    # One more than the cluster has threads, so that it has work while a cell is between steps.
    at_once = min(cluster.count_threads(run.client) + 1, _MOST_CELLS_AT_ONCE)
    pool, reasons = ThreadPoolExecutor(at_once, thread_name_prefix="dtopics-cell"), {}
    try:
        run.progress("Cells", 0, len(cells))
        jobs = {pool.submit(make, index): index for index in cells}
        for done, job in enumerate(as_completed(jobs), 1):
            if (error := job.exception()) is not None:
                kind = "" if isinstance(error, DtopicsError) else f"{type(error).__name__}: "
                reasons[jobs[job]] = f"{kind}{error}"
            run.progress("Cells", done, len(cells))
    finally:
        run.stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)
    return reasons
