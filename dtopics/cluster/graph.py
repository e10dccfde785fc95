"""Sending many small tasks at once."""

import uuid
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import dask
from dask.task_spec import List, Task, TaskRef
from distributed import Client, Future

from dtopics import threads
from dtopics.cluster import plugin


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

    own = plugin.here()
    own.is_compiling = compiling.listener().is_compiling
    return threads.run_with(own.threads, function, *arguments)
