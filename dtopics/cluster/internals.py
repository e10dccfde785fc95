"""All that dtopics takes from Dask beyond its documented interface.

Read this module against a new Dask before raising the bound in pyproject.toml.
"""

import asyncio
import concurrent.futures
import logging
import os
import sys
import uuid
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from itertools import count
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.task_spec import List, Task, TaskRef
from dask.utils import format_bytes
from distributed import Client, Future, Scheduler, SpecCluster, Worker, get_worker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError
from distributed.protocol.serialize import ToPickle as Pickled
from distributed.system import MEMORY_LIMIT, memory_limit
from distributed.utils import _offload_executor, format_dashboard_link, silence_logging_cmgr

from dtopics import threads

__all__ = [
    "CPU_COUNT",
    "DISCONNECTED",
    "MEMORY_LIMIT",
    "Pickled",
    "format_bytes",
    "memory_limit",
    "silence_logging_cmgr",
]

DISCONNECTED = (CommClosedError, ClosedClientError)
# After a crash in compiled code, `faulthandler` says where it was.
_WORKER_CODE = """import faulthandler; faulthandler.enable(all_threads=False)
from distributed.cli.dask_worker import main; main()"""
WORKER_COMMAND = [sys.executable, "-P", "-c", _WORKER_CODE]
#: The entry of a worker's heartbeat that says whether it is compiling.
COMPILING = "dtopics_compiling"


class Graph:
    """Calls that are gathered as tasks and sent together, which costs far less than `submit`.

    Each task is named after its function, and may `spread` work over its worker's threads.
    """

    def __init__(self, client: Client) -> None:
        self._client, self._name, self._serials = client, uuid.uuid4().hex[:8], count()
        self._tasks: dict[Any, Any] = {}
        self._homes: dict[Any, list[str]] = {}
        # A future that is dropped before its dependents are sent would take its data with it.
        self._held: list[Any] = []

    def call(
        self, function: Callable[..., Any], *arguments: Any, home: str | None = None, name: str = ""
    ) -> Any:
        """What stands for the result. Such stand-ins and futures may be arguments, or in lists.

        With a `home`, the task runs on that worker and no other.
        """
        key = f"{name or function.__name__}-{self._name}", next(self._serials)
        self._tasks[key] = Task(key, _with_threads, function, *map(_argument, arguments))
        self._homes[key] = [home] if home else []
        self._held.append(arguments)
        return TaskRef(key)

    def send(self, *wanted: Sequence[Any]) -> list[list[Future]]:
        """Start the calls, and give the futures of these lists of results."""
        tasks, homes, self._tasks, self._homes = self._tasks, self._homes, {}, {}
        where = {"workers": homes.get} if any(homes.values()) else {}
        try:
            keys = [[each.key for each in refs] for refs in wanted]
            with dask.annotate(**where):
                return self._client.get(tasks, keys, sync=False)
        finally:
            self._held = []


def _argument(value: Any) -> Any:
    if isinstance(value, list):
        return List(*map(_argument, value))
    return TaskRef(value.key) if isinstance(value, Future | TaskRef) else value


def _with_threads(function: Callable[..., Any], *arguments: Any) -> Any:
    # Imported here, so that preparing a corpus does not wait for Numba to load.
    from dtopics.cluster import compiling

    # A new dictionary, since the worker's loop may be reading the old one.
    worker = get_worker()
    worker.metrics = {**worker.metrics, COMPILING: compiling.listener().is_compiling}
    return threads.run_with(worker_threads(), function, *arguments)


def worker_threads() -> int:
    return int(get_worker().state.nthreads)


def task_is_wanted() -> Callable[[], bool]:
    """Within a task: tells whether its result is still awaited, since Dask cannot stop it."""
    worker = get_worker()
    key = worker.get_current_task()

    def is_wanted() -> bool:
        state = worker.state.tasks.get(key)
        return bool(state and state.state != "cancelled" and worker.status.name[:4] != "clos")

    return is_wanted


def answer(worker: Worker, operation: str, handler: Callable[..., None] | None) -> None:
    """Have a worker's server answer one more kind of message, or no longer."""
    if handler:
        worker.handlers[operation] = handler
    else:
        worker.handlers.pop(operation, None)


def ask_peers(
    worker: Worker, operation: str, messages: Mapping[str, dict[str, Any]]
) -> concurrent.futures.Future[str]:
    """Send a message to each of these workers. The result says why one failed, if any did."""

    async def send() -> str:
        calls = (getattr(worker.rpc(to), operation)(**each) for to, each in messages.items())
        try:
            await asyncio.gather(*calls)
        except Exception as error:
            return repr(error)
        return ""

    return asyncio.run_coroutine_threadsafe(send(), worker.loop.asyncio_loop)


def unwrapped(value: Any) -> Any:
    """What was sent as `Pickled`. Within one process, nothing takes the wrapper off."""
    return value.data if isinstance(value, Pickled) else value


def tell_workers(client: Client, addresses: Sequence[str], operation: str) -> None:
    """Send workers a message. It waits for no answer, and ignores workers that are gone."""
    how = {"msg": {"op": operation}, "workers": list(addresses), "on_error": "ignore"}
    asyncio.run_coroutine_threadsafe(client.scheduler.broadcast(**how), client.loop.asyncio_loop)


def ask_results(client: Client, futures: Sequence[Future]) -> concurrent.futures.Future[list[Any]]:
    """Start a `gather` without waiting for it, since it may never end."""
    return asyncio.run_coroutine_threadsafe(client._gather(list(futures)), client.loop.asyncio_loop)


def ask_identity(client: Client) -> concurrent.futures.Future[dict[str, Any]]:
    """Ask for `scheduler_info` without waiting, since the answer may never come."""
    question = client.scheduler.identity(n_workers=-1)
    return asyncio.run_coroutine_threadsafe(question, client.loop.asyncio_loop)


def pause_threshold(worker: Worker) -> int | None:
    """The bytes above which Dask starts no task on a worker, if it has a limit."""
    manager = worker.memory_manager
    return manager.memory_limit and int(manager.memory_limit * (manager.memory_pause_fraction or 1))


def spillable_bytes(worker: Worker) -> int:
    """The results in a worker's memory, which Dask can move to disk."""
    return int(getattr(getattr(worker.data, "fast", None), "total_weight", 0))


def is_inherited(client: Client) -> bool:
    """Whether another process made the client. Its id holds the low 14 bits of that one's id."""
    return uuid.UUID(client.id[-36:]).clock_seq != os.getpid() % 2**14


def recover_from_fork() -> None:
    """Restart Dask's offload thread, which a forked child inherits as an object but not running."""
    if any(not thread.is_alive() for thread in list(_offload_executor._threads)):
        type(_offload_executor).__init__(_offload_executor, 1, "Dask-Offload")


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
