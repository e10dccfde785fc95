"""Training cross-lingual word vectors: one run here, or several side by side as Dask tasks."""

import time
import uuid
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import Any

from distributed import Client, get_worker

from dtopics import cluster, storage
from dtopics.cluster import OnStage, plugin
from dtopics.errors import InputError, notice
from dtopics.vectors.files import KIND
from dtopics.vectors.job import EmbedJob, EmbedResult, Plan, make_plan, run_plan

#: The least time between two reports of one stage by a task.
_REPORT_SECONDS = 0.25


def embed(
    text_a: storage.Path,
    text_b: storage.Path,
    langs: Sequence[str],
    out: storage.Path,
    *,
    client: Client | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: OnStage | None = None,
    **settings: Any,
) -> EmbedResult:
    """Train word vectors for two languages in one space, from sentence-aligned text.

    The arguments are those of `EmbedJob`, with `settings` such as ``method="bilbowa"`` or
    ``dim=40``. The vectors repeat exactly only with ``workers=1``.

    Returns
    -------
    An `EmbedResult`.

    Examples
    --------
    >>> dtopics.embed("text.en", "text.es", ["en", "es"], "small", dim=16, min_count=2).pairs
    60
    """
    job = EmbedJob(text_a, text_b, langs, out, **settings)
    (result,) = embed_many(
        [job], client=client, workers=workers, overwrite=overwrite, progress=progress
    )
    return result


def embed_many(
    jobs: Sequence[EmbedJob],
    *,
    client: Client | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: OnStage | None = None,
) -> list[EmbedResult]:
    """Run jobs side by side, each as one Dask task with its share of a worker's threads.

    One job never spans machines, and all workers must see its files.

    Returns
    -------
    An `EmbedResult` for each job.

    Examples
    --------
    >>> texts = "text.en", "text.es", ["en", "es"]
    >>> jobs = [dtopics.EmbedJob(*texts, f"dim-{dim}", dim=dim) for dim in (8, 16)]
    >>> [result.settings["dim"] for result in dtopics.embed_many(jobs)]
    [8, 16]
    """
    plans = [make_plan(job) for job in jobs]
    for out, writers in Counter(plan.out for plan in plans).items():
        if writers > 1:
            raise InputError(f"{writers} runs would write {out}. Give each its own folder.")
    progress = progress or cluster.no_progress
    with ExitStack() as stack:
        drafts = [stack.enter_context(storage.Draft(plan.out, KIND, overwrite)) for plan in plans]
        if client is None and len(plans) <= 1:
            threads = cluster.local_cores(workers)
            results = [
                _commit(plan, draft, run_plan(plan, draft.folder, threads, progress))
                for plan, draft in zip(plans, drafts, strict=True)
            ]
        else:
            with cluster.connect(client, workers) as client:
                results = _run_tasks(client, plans, drafts, progress)
    for plan, result in zip(plans, results, strict=True):
        if result.one_sided:
            notice(
                f"{result.one_sided:,} lines of {' and '.join(plan.text.paths)} have words on one "
                "side only. They trained that language alone."
            )
    return results


def _commit(plan: Plan, draft: storage.Draft, facts: dict[str, Any]) -> EmbedResult:
    draft.commit({**facts, "langs": plan.text.langs})
    return EmbedResult(plan.out, **facts)


def _run_tasks(
    client: Client, plans: Sequence[Plan], drafts: Sequence[storage.Draft], progress: OnStage
) -> list[EmbedResult]:
    for url in dict.fromkeys(url for plan in plans for url in plan.text.files):
        cluster.check_readable(client, url)
    for plan in plans:
        cluster.check_writable(client, plan.out)
    threads = max(1, cluster.count_threads(client) // max(1, len(plans)))
    topic = f"dtopics-embed-{uuid.uuid4().hex}"

    def relay(event: tuple[float, Sequence[Any]]) -> None:
        name, stage, done, total = event[1]
        progress(f"{name}: {stage}" if len(plans) > 1 else stage, done, total)

    results: dict[int, EmbedResult] = {}

    def commit_finished(*_: object) -> None:
        for index, future in enumerate(futures):
            if future.status == "finished" and index not in results:
                results[index] = _commit(plans[index], drafts[index], future.result())

    client.subscribe_topic(topic, relay)
    try:
        futures = [
            client.submit(_task, plan, draft.folder, threads, topic, key=f"embed-{uuid.uuid4()}")
            for plan, draft in zip(plans, drafts, strict=True)
        ]
        cluster.gather(client, futures, progress=commit_finished)
        commit_finished()
        return [results[index] for index in range(len(plans))]
    finally:
        with suppress(Exception):
            client.unsubscribe_topic(topic)


def _task(plan: Plan, draft: storage.Folder, threads: int, topic: str) -> dict[str, Any]:
    worker, is_wanted = get_worker(), plugin.here().task_is_wanted()
    reported: dict[str, float] = {}

    def report(stage: str, done: int, total: int) -> None:
        # Left alone, a cancelled run could go on for an hour and then write.
        if not is_wanted():
            raise CancelledError
        now = time.monotonic()
        if stage not in reported or now - reported[stage] > _REPORT_SECONDS or 0 < done == total:
            reported[stage] = now
            worker.log_event(topic, [plan.out.rpartition("/")[2], stage, done, total])

    threads = min(threads, plugin.here().threads)
    return run_plan(plan, draft, threads, report, worker.local_directory)
