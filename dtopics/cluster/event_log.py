"""Messages to the scheduler's event log, which the dashboard reads. None of it can stop a run."""

import logging
import math
import queue
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import groupby
from typing import Any

from distributed import Client

from dtopics.errors import DtopicsError

#: The event log's topic.
TOPIC = "dtopics"

#: The grid, the index and the name of the cell that this thread is working on.
CELL: ContextVar[tuple[str, int, str] | None] = ContextVar("cell", default=None)

#: Of a run's history, in a message or on the dashboard.
MOST_ROWS = 400

_BACKLOG = 256
# The longest wait for the last message to be sent. After a failure the scheduler may well be gone.
_FLUSH_SECONDS = 10.0
_FLUSH_SECONDS_ON_ERROR = 2.0
_ERROR_CHARACTERS = 1000

logger = logging.getLogger(__name__)

Message = dict[str, Any]


@contextmanager
def ignore_errors() -> Iterator[None]:
    """Log an error in monitoring and go on. It also works as a decorator."""
    try:
        yield
    except Exception:
        logger.debug("Monitoring failed", exc_info=True)


def new_id() -> str:
    """A name for a run or a grid, short enough for a URL that people copy."""
    return uuid.uuid4().hex[:12]


def valid_unicode(text: str) -> str:
    """A file's name need not be valid Unicode, and a message must be."""
    return text.encode(errors="replace").decode()


def thinned(rows: Sequence[Message]) -> list[Message]:
    """At most `MOST_ROWS` evenly spread rows of a history, with the first and the last.

    Of neighbouring rows, one that has a log-likelihood is kept before one that has none. What is
    not a number becomes None, which JSON can hold.
    """
    if len(rows) > MOST_ROWS:
        # A power of two, so that thinning a longer history again keeps to the same rows.
        stride = 2 ** math.ceil(math.log2(rows[-1]["sweep"] / (MOST_ROWS - 3)))
        spans = groupby(rows[1:-1], lambda row: row["sweep"] // stride)
        rows = [rows[0], *(max(span, key=_has_likelihood) for _, span in spans), rows[-1]]
    return [{name: finite(value) for name, value in row.items()} for row in rows]


def finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _has_likelihood(row: Message) -> bool:
    return finite(row.get("log_likelihood")) is not None


def outcome(error: BaseException | None) -> Message:
    """How a run, a cell, a grid or a command ended, and why."""
    if error is None:
        return {"state": "done"}
    if isinstance(error, KeyboardInterrupt):
        return {"state": "stopped", "error": "Interrupted by Ctrl-C."}
    # The exact type, since Dask raises a subclass of it when a connection is lost.
    cancelled = CancelledError in (type(error), type(error.__cause__))
    if cancelled or not isinstance(error, Exception):
        return {"state": "stopped", "error": "The program that started it has stopped it."}
    kind = "" if isinstance(error, DtopicsError) else type(error).__name__
    reason = ": ".join(filter(None, [kind, str(error)]))
    return {"state": "failed", "error": valid_unicode(reason[:_ERROR_CHARACTERS])}


class EventSender:
    """Sends messages in order from its own thread, so that a slow scheduler holds nothing up."""

    def __init__(self, client: Client, heading: Message) -> None:
        self._client, self._heading = client, {**heading, "client": client.id}
        self._queue: queue.SimpleQueue[Callable[[], Message] | None] = queue.SimpleQueue()
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._send_all, name="dtopics-events", daemon=True)

    def post(self, **message: Any) -> None:
        """Send a change of state. Those are few, and never dropped."""
        self._put(lambda: message)

    def post_later(self, compose: Callable[[], Message]) -> None:
        """Compose the message on the sending thread too. It is dropped if too many are waiting."""
        if self._queue.qsize() < _BACKLOG:
            self._put(compose)

    def close(self, error: BaseException | None) -> None:
        """Send how the work ended, and wait until all is sent, since the cluster may close."""
        self._put(lambda: outcome(error))
        self._put(None)
        self._thread.join(_FLUSH_SECONDS if error is None else _FLUSH_SECONDS_ON_ERROR)

    def _put(self, compose: Callable[[], Message] | None) -> None:
        # The thread starts with the first message, so a run that fails to start leaves none behind.
        with self._starting:
            if self._thread.ident is None:
                self._thread.start()
        self._queue.put(compose)

    def _send_all(self) -> None:
        while compose := self._queue.get():
            with ignore_errors():
                self._client.log_event(TOPIC, {**self._heading, **compose()})


@contextmanager
def command(client: Client, name: str) -> Iterator[None]:
    """Tell of a command and of its end, which may come before it has a run or a grid to show."""
    sender, failure = EventSender(client, {"command": name}), None
    sender.post()
    try:
        yield
    except BaseException as error:
        failure = error
        raise
    finally:
        sender.close(failure)


class Grid:
    """An experiment's cells, given as (row, column, label), for the dashboard to fill in."""

    def __init__(
        self,
        client: Client,
        title: str,
        cells: Sequence[tuple[str, str, str]],
        kept: Iterable[int] = (),
    ) -> None:
        self._id, self._cells = new_id(), [list(map(str, cell)) for cell in cells]
        self._sender = EventSender(client, {"grid": self._id})
        self._sender.post(title=title, cells=self._cells, kept=list(map(int, kept)))

    def __enter__(self) -> "Grid":
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: object) -> None:
        self._sender.close(error)

    @contextmanager
    def cell(self, index: int) -> Iterator[None]:
        """Work on a cell. A run that this thread starts meanwhile takes the cell's name."""
        token = CELL.set((self._id, index, ", ".join(filter(None, self._cells[index]))))
        self._sender.post(index=index, state="running")
        try:
            yield
        except BaseException as error:
            self._sender.post(index=index, **outcome(error))
            raise
        else:
            self._sender.post(index=index, **outcome(None))
        finally:
            CELL.reset(token)
