"""Clusters on this machine, which listen on loopback and last for one block."""

import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import dask
from distributed import Client, Scheduler, SpecCluster, Worker

from dtopics import threads
from dtopics.cluster import internals
from dtopics.cluster.worker_exits import WorkerProcess, exits_reported
from dtopics.errors import ClusterError
from dtopics.settings import Cluster

_START_SECONDS = 120

# A local cluster lives for one job and shares its cores with it, so Dask's periodic work is off.
_LOCAL_CONFIG = {
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.worker-ttl": None,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.large-graph-warning-threshold": "1GB",
}


def local_cores(workers: int | None) -> int:
    return Cluster.of(workers=workers).workers or internals.CPU_COUNT


@contextmanager
def local_client(cores: int, processes: bool) -> Iterator[Client]:
    with (
        _configured(),
        tempfile.TemporaryDirectory(prefix="dtopics-", ignore_cleanup_errors=True) as scratch,
        in_process_cluster(0 if processes else cores, scratch) as cluster,
        Client(cluster, set_as_default=False) as client,
        ExitStack() as stack,
    ):
        if processes:
            starts = (worker_process(cluster.scheduler_address, scratch) for _ in range(cores))
            workers = list(map(stack.enter_context, starts))
            _await_start(client, workers)
            stack.enter_context(exits_reported(client, workers))
        yield client


@contextmanager
def in_process_cluster(threads: int, scratch: str) -> Iterator[SpecCluster]:
    """A scheduler and one worker in this process; with no threads, a scheduler for TCP workers.

    `LocalCluster` would open the worker's status port on every interface.
    """
    common = {"dashboard_address": "127.0.0.1:0"}
    network = {"protocol": "inproc://"} if threads else {"host": "127.0.0.1", "port": 0}
    worker = {"nthreads": threads, "memory_limit": 0, "local_directory": scratch}
    workers = {0: {"cls": Worker, "options": {**common, **network, **worker}}} if threads else {}
    scheduler = {"cls": Scheduler, "options": {**common, **network, "dashboard": False}}
    with quiet():
        cluster = SpecCluster(workers, scheduler)
        try:
            internals.quieten_loop(cluster)
            yield cluster
        finally:
            _close(cluster)


@contextmanager
def worker_process(address: str, scratch: str) -> Iterator[WorkerProcess]:
    """Run a one-thread worker for this block.

    It is a fresh interpreter rather than a `multiprocessing` child, which would run the user's
    script again. It leaves by itself if the scheduler dies.
    """
    command = [*internals.WORKER_COMMAND, address, "--no-nanny"]
    command += ["--nthreads=1", "--memory-limit=0", "--host=127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address=127.0.0.1:0", "--death-timeout=30"]
    environment = {
        **os.environ,
        **internals.inherited_config(),
        "DASK_LOGGING__DISTRIBUTED": "error",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONIOENCODING": "utf-8",  # as `describe_exit` reads it
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
    }
    with tempfile.TemporaryFile(dir=scratch) as errors:
        # Its own session keeps the terminal's Ctrl-C from it: this process ends it instead.
        child = WorkerProcess(
            [*command, f"--local-directory={scratch}"],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # Windows' way
        )
        child.errors = errors
        try:
            yield child
        finally:
            child.kill()
            child.wait()


@threads.shared
@contextmanager
def quiet() -> Iterator[None]:
    """A failure becomes one error of ours, rather than pages of Dask's log."""
    # Dask names an in-process address after the machine's route out, and warns if there is none.
    # `catch_warnings` would also undo what other threads do meanwhile.
    warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")
    ours = warnings.filters[0]
    try:
        with (
            internals.silence_logging_cmgr(logging.CRITICAL),
            internals.silence_logging_cmgr(logging.CRITICAL, root="bokeh"),
        ):
            yield
    finally:
        with suppress(ValueError):
            warnings.filters.remove(ours)  # type: ignore[attr-defined]


@threads.shared
def _configured() -> dask.config.set:
    return dask.config.set(_LOCAL_CONFIG)


def _await_start(client: Client, workers: list[WorkerProcess]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while len(client.nthreads()) < len(workers):
        dead = [worker for worker in workers if worker.poll() is not None]
        if dead or time.monotonic() > deadline:
            why = dead[0].describe_exit() if dead else f"They had {_START_SECONDS} seconds."
            raise ClusterError(
                f"The local workers did not start. Pass `workers=1` to do without them. {why}"
            )
        time.sleep(0.02)


def _close(cluster: SpecCluster) -> None:
    # After Ctrl-C a kernel may still be running, and nobody wants its result.
    for worker in list(cluster.workers.values()):
        cluster.sync(worker.close, executor_wait=False)
    cluster.close()
