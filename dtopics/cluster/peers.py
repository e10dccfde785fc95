"""Tasks on several workers that send each other messages while they run.

Through the scheduler, an exchange among W workers would take W² tasks. This way it takes none. The
price is that Dask cannot repeat one such task alone: when a worker is lost, their caller starts
them all again. Actors would serve too, but Dask does not retire a worker that holds one.
"""

import concurrent.futures
import pickle
import queue
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, NamedTuple

from distributed import Client, Future, secede

from dtopics.cluster import plugin
from dtopics.cluster.tasks import start_gathering, usable_workers
from dtopics.errors import ClusterError

# How often a wait checks whether a worker was lost or its task cancelled.
_LOOK_SECONDS = 0.25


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
        """Within a task on one of the workers, which listens until that task is released."""
        plugin.here().open_mailbox(self.token, len(self.addresses))

    @contextmanager
    def swapping(self, rank: int, turn: int) -> Iterator[Callable[[list[Any]], list[Any]]]:
        """Within the `turn`-th task of worker `rank`: a function that sends and receives.

        Given something for each worker, it gives what each has for this one.
        """
        own, address, steps = plugin.here(), self.addresses[rank], count()
        is_wanted = own.task_is_wanted()
        if (mailbox := own.mailboxes.get(self.token)) is None:
            raise WorkerLost(f"Worker {address} was started again.")

        def wait(get: Callable[..., Any]) -> Any:
            while is_wanted():
                with suppress(queue.Empty, concurrent.futures.TimeoutError):
                    return get(timeout=_LOOK_SECONDS)
            # A task that was cancelled also ends here, but Dask then discards its error.
            raise WorkerLost(f"Worker {address} is leaving.")

        def swap(parts: list[Any]) -> list[Any]:
            stamp = turn, next(steps)
            others = (other for other in range(len(parts)) if other != rank)
            letters = {self.addresses[i]: pickle.dumps((stamp, parts[i]), 5) for i in others}
            if failure := wait(own.send(self.token, rank, letters).result):
                raise WorkerLost(f"Worker {address} cannot reach another: {failure}")
            received = [
                (stamp, parts[rank]) if sender == rank else pickle.loads(wait(box.get))
                for sender, box in enumerate(mailbox)
            ]
            if any(theirs != stamp for theirs, _ in received):
                raise WorkerLost("Dask repeated a task of one worker alone.")
            return [part for _, part in received]

        # A task that waits for others gives up its thread, or two teams could block each other.
        secede()
        yield swap

    def gather(
        self, client: Client, futures: Sequence[Future], team: Sequence[Future]
    ) -> list[Any]:
        """The futures' results, unless a worker leaves or one of the `team`'s tasks fails."""
        results = start_gathering(client, futures)
        try:
            while concurrent.futures.wait([results], _LOOK_SECONDS).not_done:
                self._check(client, team)
        except BaseException:
            # That ends the gathering, which would leave errors behind if it were cancelled.
            for future in futures:
                future.release()
            raise
        return list(results.result())

    def wait(self, client: Client, futures: Sequence[Future], team: Sequence[Future]) -> None:
        """As `gather`, for results that stay on the workers."""
        for future in futures:
            # Waiting on the future itself raises at each timeout, and those tracebacks would keep
            # it, and so its counts, alive until the garbage collector next runs.
            is_done = _when_done(future)
            while future.status == "pending" and not is_done.wait(_LOOK_SECONDS):
                self._check(client, team)
            if future.status != "finished":
                self._check(client, [*team, future])
                future.result()

    def left_on_purpose(self, client: Client) -> bool:
        """Whether some of the workers have gone, and all of those were told to."""
        gone = set(self.addresses) - set(usable_workers(client))
        lost = (
            event
            for address in gone
            for _, event in client.get_events(address)
            if event.get("action") == "remove-worker" and not event.get("expected")
        )
        return bool(gone) and not any(lost)

    def _check(self, client: Client, team: Sequence[Future]) -> None:
        if gone := set(self.addresses) - set(usable_workers(client)):
            raise WorkerLost(f"Worker {min(gone)} is gone.")
        if any(future.status == "lost" for future in team):
            raise WorkerLost("A worker is gone, with counts that it was handing over.")
        for failed in (future for future in team if future.status == "error"):
            failed.result()


def _when_done(future: Future) -> threading.Event:
    event = threading.Event()
    future.add_done_callback(lambda _: event.set())
    return event
