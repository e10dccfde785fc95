"""The little that dtopics takes from Dask beyond its manual: facts of memory, logs and web pages.

No job depends on the attributes that are read here, so each is read in a way that survives their
loss.
"""

import logging
import os
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from typing import Any

import dask
import distributed.utils
from dask.system import CPU_COUNT
from dask.utils import format_bytes
from distributed import Client, Scheduler, SpecCluster, Worker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError
from distributed.system import MEMORY_LIMIT, memory_limit
from distributed.utils import format_dashboard_link, silence_logging_cmgr

__all__ = [
    "CPU_COUNT",
    "DISCONNECTED",
    "MEMORY_LIMIT",
    "format_bytes",
    "memory_limit",
    "silence_logging_cmgr",
]

DISCONNECTED = (CommClosedError, ClosedClientError)
# After a crash in compiled code, `faulthandler` says where it was.
_WORKER_CODE = """import faulthandler; faulthandler.enable(all_threads=False)
from distributed.cli.dask_worker import main; main()"""
WORKER_COMMAND = [sys.executable, "-P", "-c", _WORKER_CODE]


def pause_threshold(worker: Worker) -> int | None:
    """The bytes above which Dask starts no task on a worker, if it has a limit."""
    limit, manager = worker.identity()["memory_limit"], getattr(worker, "memory_manager", None)
    return limit and int(limit * (getattr(manager, "memory_pause_fraction", None) or 1))


def spillable_bytes(worker: Worker) -> int:
    """The results in a worker's memory, which Dask can move to disk."""
    return int(getattr(getattr(worker.data, "fast", None), "total_weight", 0))


def is_inherited(client: Client) -> bool:
    """Whether another process made the client. Its id holds the low 14 bits of that one's id."""
    with suppress(ValueError):
        made = uuid.UUID(client.id[-36:])
        return made.clock_seq != os.getpid() % 2**14
    return False


def recover_from_fork() -> None:
    """Start Dask's shared threads again. A forked child has their pool, but none of them."""
    for pool in vars(distributed.utils).values():
        if isinstance(pool, ThreadPoolExecutor) and not all(t.is_alive() for t in pool._threads):
            ThreadPoolExecutor.__init__(pool, 1)


def quieten_loop(owner: Client | SpecCluster) -> None:
    """Keep asyncio from printing the errors that Dask's coroutines leave behind when it closes."""

    def log(_: object, context: dict[str, Any]) -> None:
        logging.getLogger(__name__).debug(context["message"], exc_info=context.get("exception"))

    owner.loop.asyncio_loop.set_exception_handler(log)


def inherited_config() -> dict[str, str]:
    """The environment that gives a child process this one's Dask settings."""
    return {"DASK_INTERNAL_INHERIT_CONFIG": dask.config.serialize(dask.config.config)}


def add_routes(scheduler: Scheduler, application: Any) -> None:
    """Serve a Tornado application from the scheduler's own HTTP server."""
    scheduler.http_application.add_application(application)


def http_address(dask_scheduler: Scheduler) -> tuple[str, str]:
    """The address that the scheduler's pages are served on, and a link by that address."""
    server = dask_scheduler.http_server
    return server.address, format_dashboard_link(server.address, server.port)


def dask_pages() -> Callable[[Scheduler], None]:
    """What starts Dask's own dashboard on a scheduler that lacks it. This import is slow."""
    pages = import_module("distributed.dashboard.scheduler")

    def start(scheduler: Scheduler) -> None:
        router = scheduler.http_application
        if not any(hasattr(application, "app_paths") for application in router.applications):
            pages.connect(router, scheduler.http_server, scheduler)

    return start
