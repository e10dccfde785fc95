"""The one plugin that dtopics gives each worker. It holds their mail, and knows their tasks."""

import asyncio
import concurrent.futures
import queue
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from distributed import Worker, WorkerPlugin, get_worker

#: The entry of a worker's heartbeat that says whether it is compiling.
COMPILING = "dtopics_compiling"

#: A queue of letters for each sender.
Mailbox = list[queue.SimpleQueue[bytes]]


class Plugin(WorkerPlugin):
    name = "dtopics"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        self._worker, self._loop = worker, asyncio.get_running_loop()
        self.threads = int(worker.identity()["nthreads"])
        self.is_compiling: Callable[[], bool] = bool
        self.mailboxes: dict[str, Mailbox] = {}
        self._owners: dict[Hashable, str] = {}  # the task that opened each mailbox
        self._cancelled: set[Hashable] = set()
        self._is_closed = False
        worker.handlers["dtopics_letter"] = self._receive
        # A new dictionary, since the worker may be going through the old one.
        worker.metrics = {**worker.metrics, COMPILING: lambda _: self.is_compiling()}

    def teardown(self, worker: Worker) -> None:
        self._is_closed = True

    def transition(self, key: Hashable, start: str, finish: str, **_: Any) -> None:
        is_cancelled = start in ("executing", "long-running") and finish in (
            "released",
            "cancelled",
        )
        (self._cancelled.add if is_cancelled else self._cancelled.discard)(key)
        if finish in ("released", "forgotten") and key in self._owners:
            self.mailboxes.pop(self._owners.pop(key), None)

    def open_mailbox(self, team: str, senders: int) -> None:
        """Within a task. The mailbox lasts as long as its result, which a client holds."""
        self.mailboxes[team] = [queue.SimpleQueue() for _ in range(senders)]
        self._owners[self._worker.get_current_task()] = team

    def send(
        self, team: str, sender: int, letters: Mapping[str, bytes]
    ) -> concurrent.futures.Future[str]:
        """Post a letter to each of these workers. The result says why one failed, if any did."""

        async def post() -> str:
            calls = (
                self._worker.rpc(to).dtopics_letter(team=team, sender=sender, letter=letter)
                for to, letter in letters.items()
            )
            results = await asyncio.gather(*calls, return_exceptions=True)
            return next((repr(each) for each in results if isinstance(each, BaseException)), "")

        return asyncio.run_coroutine_threadsafe(post(), self._loop)

    def task_is_wanted(self) -> Callable[[], bool]:
        """Within a task: tells whether its result is still awaited, since Dask cannot stop it."""
        key = self._worker.get_current_task()
        return lambda: not self._is_closed and key not in self._cancelled

    def _receive(self, team: str, sender: int, letter: bytes) -> None:
        if mailbox := self.mailboxes.get(team):
            mailbox[sender].put(letter)


def here() -> Plugin:
    """Within a task: its worker's plugin, which `connect` has registered."""
    found: Plugin = get_worker().plugins[Plugin.name]
    return found
