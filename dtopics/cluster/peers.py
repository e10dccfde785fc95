"""Tasks on several workers that send each other messages while they run.

Through the scheduler, an exchange among W workers would take W² tasks. This way it takes none. The
price is that Dask cannot repeat one such task alone: when a worker is lost, their caller starts
them all again.
"""

import concurrent.futures
import queue
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, NamedTuple

from distributed import Client, Future, get_worker, secede

from dtopics.cluster import internals
from dtopics.errors import ClusterError

# How often a wait checks whether a worker was lost or its task cancelled.
_LOOK_SECONDS = 0.25

#: By worker and team, a queue for each sender.
_BOXES: dict[tuple[str, str], list[queue.SimpleQueue[Any]]] = {}


class WorkerLost(ClusterError):
    """A worker of the team is gone, or cannot be reached."""


class Peers(NamedTuple):
    """Some workers. Each must `listen` before any of them swaps."""

    addresses: tuple[str, ...]
    token: str

    @classmethod
    def of(cls, addresses: Sequence[str]) -> "Peers":
        return cls(tuple(addresses), uuid.uuid4().hex)

    def listen(self) -> None:
        """Within a task on one of the workers."""
        worker = get_worker()
        key = worker.address, self.token
        _BOXES[key] = [queue.SimpleQueue() for _ in self.addresses]

        # Dask keeps a handler for ever, so this one must not hold the boxes.
        def receive(sender: int | None = None, letter: Any = None) -> None:
            if sender is None:
                _BOXES.pop(key, None)
                internals.answer(worker, self.token, None)
            elif boxes := _BOXES.get(key):
                boxes[sender].put(letter)

        internals.answer(worker, self.token, receive)

    def close(self, client: Client) -> None:
        """Drop the messages that nobody will read. It waits for no worker."""
        with suppress(Exception):
            internals.tell_workers(client, self.addresses, self.token)

    @contextmanager
    def swapping(self, rank: int, turn: int) -> Iterator[Callable[[list[Any]], list[Any]]]:
        """Within the `turn`-th task of worker `rank`: a function that sends and receives.

        Given something for each worker, it gives what each has for this one.
        """
        worker, steps, is_wanted = get_worker(), count(), internals.task_is_wanted()
        if (boxes := _BOXES.get((worker.address, self.token))) is None:
            raise WorkerLost(f"Worker {worker.address} was started again.")

        def wait(get: Callable[..., Any]) -> Any:
            while is_wanted():
                with suppress(queue.Empty, concurrent.futures.TimeoutError):
                    return get(timeout=_LOOK_SECONDS)
            internals.ask_peers(worker, self.token, {worker.address: {}})
            raise WorkerLost(f"Worker {worker.address} is leaving.")  # or nobody reads this

        def swap(parts: list[Any]) -> list[Any]:
            stamp = turn, next(steps)
            boxes[rank].put((stamp, parts[rank]))
            letters = {
                address: {"sender": rank, "letter": internals.Pickled((stamp, part))}
                for address, part in zip(self.addresses, parts, strict=True)
                if address != worker.address
            }
            if failure := wait(internals.ask_peers(worker, self.token, letters).result):
                raise WorkerLost(f"Worker {worker.address} cannot reach another: {failure}")
            stamps, found = zip(*(internals.unwrapped(wait(box.get)) for box in boxes), strict=True)
            if set(stamps) != {stamp}:
                raise WorkerLost("Dask repeated a task of one worker alone.")
            return list(found)

        # A task that waits for others gives up its thread, or two teams could block each other.
        secede()
        yield swap

    def gather(
        self,
        client: Client,
        futures: Sequence[Future],
        team: Sequence[Future],
        is_last: bool = False,
    ) -> list[Any]:
        """The futures' results, unless a worker is lost or one of the `team`'s tasks fails.

        After the `team`'s last tasks, a worker may leave if it has handed their results on.
        """
        results = internals.ask_results(client, futures)
        try:
            while concurrent.futures.wait([results], _LOOK_SECONDS).not_done:
                lost = set(self.addresses) - set(client.nthreads())
                if lost and not (is_last and all(each.status == "finished" for each in team)):
                    raise WorkerLost(f"Worker {min(lost)} is gone.")
                for failed in (future for future in team if future.status == "error"):
                    failed.result()
            return list(results.result())
        finally:
            results.cancel()
