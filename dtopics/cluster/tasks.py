"""Spreading tasks, merging their results, and waiting for them."""

import asyncio
import concurrent.futures
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from distributed import Client, Future, as_completed

from dtopics.cluster.graph import Graph
from dtopics.errors import InputError

#: A callback that gets (stage, units done, units in all) as a job goes on.
OnStage = Callable[[str, int, int], None]

#: How many results one task merges.
FAN_IN = 16

# By default, Dask adds a core for ten tasks that it has not timed. A job's own tasks count too.
_TASKS_PER_CORE, _MOST_CORES = 9, 512


def no_progress(*_: object) -> None:
    """The `OnStage` of a caller who gave none."""


def count_threads(client: Client) -> int:
    """How many tasks the cluster runs at once."""
    return max(1, sum(client.nthreads().values()))


def usable_workers(client: Client) -> dict[str, int]:
    """The threads of each worker that is not being retired."""
    threads = client.nthreads()  # unlike the next, this raises if the scheduler is gone
    workers = client.scheduler_info(n_workers=-1).get("workers", {})
    leaving = {name for name, each in workers.items() if each["status"].startswith("clos")}
    return {name: own for name, own in threads.items() if name not in leaving}


def wait_for_workers(client: Client) -> dict[str, int]:
    """Each worker's threads, once there is one. Dask's own wait can outlast a closed client."""
    while not (workers := usable_workers(client)):
        time.sleep(0.05)
    return workers


def wait_until_settled(client: Client, seconds: float) -> None:
    """Wait until no worker has left for `seconds`, since they often leave one after another."""
    while True:
        before = set(client.nthreads())
        time.sleep(seconds)
        if before <= set(client.nthreads()):
            return


@contextmanager
def asking_for(client: Client, cores: int) -> Iterator[None]:
    """Have an adaptive cluster grow to so many cores, and keep them.

    It counts waiting tasks, and a few long ones make no queue. These wait for a resource that no
    worker has.
    """
    name, size = uuid.uuid4().hex, _TASKS_PER_CORE * min(cores, _MOST_CORES)
    keys = [("dtopics-demand-" + name, number) for number in range(size)]
    waiting = client.map(abs, range(size), key=keys, resources={"dtopics-demand": 1})
    try:
        yield
    finally:
        for future in waiting:
            future.release()


def start_gathering(client: Client, futures: Sequence[Future]) -> concurrent.futures.Future[Any]:
    """Without waiting for the results, since they may never come."""
    gathering = client.gather(list(futures), asynchronous=True)
    return asyncio.run_coroutine_threadsafe(gathering, client.loop.asyncio_loop)


def gather(
    client: Client, futures: Sequence[Future], stage: str = "", progress: OnStage | None = None
) -> list[Any]:
    """The futures' results in order, with progress. On failure the rest are cancelled."""
    try:
        if progress is not None:
            progress(stage, 0, len(futures))
            for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
                if future.status == "error":
                    break
                progress(stage, done, len(futures))
        return client.gather(list(futures))
    except BaseException:
        with suppress(Exception):
            client.cancel(list(futures))
        raise


def call(client: Client, function: Callable[..., Any], *arguments: Any) -> Any:
    """The result of one task, which may use all the threads of its worker."""
    graph = Graph(client)
    (futures,) = graph.send([graph.call(function, *arguments)])
    return gather(client, futures)[0]


def hold(client: Client, value: Any) -> Future:
    """Something large, in a task of its own, so that it is sent once."""
    return client.submit(partial(_itself, value), pure=False)


def _itself(value: Any) -> Any:
    return value


def spread(client: Client) -> Callable[[Callable[..., Any], Sequence[Any]], list[Any]]:
    """A `map` that runs on the workers."""
    return lambda function, items: gather(client, client.map(function, items, pure=False))


def groups(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[start : start + FAN_IN] for start in range(0, len(items), FAN_IN)]


def merge_tree(client: Client, merge: Callable[[Any], Any], futures: Sequence[Future]) -> Future:
    """The future of all results, merged on the workers a group at a time."""
    while len(futures) > 1:
        futures = client.map(merge, groups(futures), pure=False)
    return futures[0]


def in_order(client: Client, futures: Iterable[Future]) -> Iterator[Any]:
    """The results of futures that are submitted as they are asked for.

    Only a few are under way at once, and the cluster forgets each when its result is yielded.
    """
    window = 2 * count_threads(client) + 1
    running: deque[Future] = deque()
    try:
        for future in futures:
            running.append(future)
            while running and (len(running) >= window or running[0].done()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except InputError:
        # A running task cannot be cancelled, and might write after the caller has tidied up.
        for future in running:
            future.exception()
        raise
    finally:
        with suppress(Exception):
            client.cancel(list(running))
