"""The live page: a scheduler plugin that serves it from the scheduler's own HTTP server."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from time import time
from typing import Any
from urllib.parse import urljoin
from weakref import WeakKeyDictionary

from distributed import Client, Scheduler, SchedulerPlugin
from tornado import web, websocket

from dtopics.cluster import internals
from dtopics.cluster.event_log import TOPIC, Message, ignore_errors
from dtopics.cluster.health import Health
from dtopics.display.board import Board
from dtopics.display.pages import build_page
from dtopics.errors import notice, say

#: The time between two states sent to a page. They also show it that the scheduler still runs.
PUSH_SECONDS = 0.7
#: The longest that a closing scheduler waits for open pages to take the last state.
CLOSE_SECONDS = 1.0

# Dask logs the coming and going of workers and clients under "all".
_TOPICS = TOPIC, "all"

_announced: WeakKeyDictionary[Client, set[str]] = WeakKeyDictionary()


def dashboard(client: Client) -> str:
    """Have the client's scheduler serve a live page of all its runs, and return the page's URL.

    Call it before, during or after training. The page starts from what the scheduler's event log
    still holds, which by default is its last 1,000 messages. Calling it again changes nothing.

    Examples
    --------
    >>> from distributed import Client
    >>> local = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    >>> with Client(processes=False, **local) as client:
    ...     dtopics.dashboard(client)
    'http://127.0.0.1:.../dtopics/'
    """
    client.register_plugin(DashboardPlugin())
    host, link = client.run_on_scheduler(internals.http_address)
    # Dask's own link names the scheduler's host even where only loopback is served.
    return urljoin(link if _is_loopback(host) else client.dashboard_link, "dtopics/")


def announce(client: Client, run: str = "") -> None:
    """Print once, on standard error, the URL of a run, or else one that follows the client's runs.

    A failure is only a note.
    """
    printed, chosen = _announced.setdefault(client, set()), run or client.id
    if chosen in printed:
        return
    printed.add(chosen)
    try:
        say(f"Dashboard: {dashboard(client)}#{chosen}")
    except Exception as error:
        notice(f"The work goes on without a dashboard, which failed to start: {error}")


class DashboardPlugin(SchedulerPlugin):
    name = "dtopics-dashboard"
    idempotent = True

    def __init__(self) -> None:
        self.board = Board()
        self.feeds: set[_Feed] = set()
        self.closed = False
        # Only the page can read this, so other sites that the user visits cannot open its feed.
        self.key = secrets.token_hex(16)

    async def start(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler
        past: list[Any] = [
            (*event, topic) for topic in _TOPICS for event in scheduler.get_events(topic)
        ]
        for then, message, topic in sorted(past, key=lambda event: event[0]):
            self._update(topic, message, then)
        for client in self.board.clients() - scheduler.clients.keys():
            self.board.client_left(client, time())
        # Any prefix, since a proxy may put one before the scheduler's pages.
        handlers = {"": _Page, "state": _State, "feed": _Feed, "dask": _DaskPages}
        routes: list[Any] = [
            (r".*/dtopics", web.RedirectHandler, {"url": "dtopics/", "permanent": False}),
            *((f".*/dtopics/{path}", each, {"plugin": self}) for path, each in handlers.items()),
        ]
        internals.add_routes(scheduler, web.Application(routes, log_function=_no_log))

    def log_event(self, topic: str, msg: Any) -> None:
        self._update(topic, msg, time())

    async def before_close(self) -> None:
        """A local cluster closes as its run ends, so this is how a page learns of the end."""
        self.closed = True
        for client in self.board.clients():
            self.board.client_left(client, time(), "The scheduler was shut down.")
        await asyncio.gather(*(feed.send_final_state() for feed in self.feeds))

    def state(self, chosen: str) -> Message:
        scheduler, now = self.scheduler, time()
        return {
            **self.board.state(chosen, Health.of(scheduler, now), now),
            "workers": len(scheduler.workers),
            "threads": scheduler.total_nthreads,
            "chosen": chosen,
            "closed": self.closed,
            "now": now,
        }

    def _update(self, topic: str, message: Any, now: float) -> None:
        if topic not in _TOPICS:
            return
        with ignore_errors():
            if topic == TOPIC:
                self.board.update(message, now)
            elif message["action"] == "add-worker":
                self.board.worker_joined(message["worker"])
            elif message["action"] == "remove-worker":
                self.board.worker_left(message["worker"], message["expected"], now)
            elif message["action"] == "remove-client":
                self.board.client_left(message["client"], now)


class _Handler(web.RequestHandler):
    def initialize(self, plugin: DashboardPlugin) -> None:
        self.plugin = plugin

    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")


class _Page(_Handler):
    def get(self) -> None:
        data = {"feed": f"feed?key={self.plugin.key}"}
        self.write(build_page("dashboard", data, ["dashboard-topics", "dashboard-grids"]))


class _State(_Handler):
    def get(self) -> None:
        self.write(self.plugin.state(self.get_argument("run", "")))


class _Feed(_Handler, websocket.WebSocketHandler):
    """Sends states to one page, which answers each with the name of what it wants to see.

    The pace is kept here, as browsers slow the timers of a hidden tab. A page that has not answered
    is sent nothing more but the last state, which a sleeping tab then finds when it wakes.
    """

    def check_origin(self, origin: str) -> bool:
        """By the key, since a proxy may change the host's name that Tornado would compare."""
        given = self.get_argument("key", "")
        return secrets.compare_digest(given.encode(), self.plugin.key.encode())

    def open(self, *_: str, **__: str) -> None:
        self._chosen: str | None = None
        self._next: asyncio.TimerHandle | None = None
        self._gone = asyncio.Event()
        self.plugin.feeds.add(self)

    def on_message(self, message: str | bytes) -> None:
        wait, self._chosen = PUSH_SECONDS if message == self._chosen else 0, str(message)
        self._cancel()
        if not self.plugin.closed:
            self._next = asyncio.get_running_loop().call_later(wait, self._push)

    def on_close(self) -> None:
        if self in self.plugin.feeds:
            self.plugin.feeds.remove(self)
            self._cancel()
            self._gone.set()

    async def send_final_state(self) -> None:
        """Send the last state, then runs to look through later. The page then hangs up."""
        self._cancel()
        self._push()
        self._send(lambda: {"final_runs": self.plugin.board.final_runs(time())})
        with suppress(TimeoutError):
            await asyncio.wait_for(self._gone.wait(), CLOSE_SECONDS)

    def _cancel(self) -> None:
        if self._next:
            self._next.cancel()

    def _push(self) -> None:
        self._send(lambda: self.plugin.state(self._chosen or ""))

    @ignore_errors()
    def _send(self, compose: Callable[[], Message]) -> None:
        sending = self.write_message(compose())
        # A page may close at any moment, and asyncio logs an error that nobody has looked at.
        sending.add_done_callback(lambda sent: sent.cancelled() or sent.exception())


class _DaskPages(_Handler):
    """Goes to Dask's own dashboard, starting it first if need be: Bokeh is slow to import."""

    async def get(self) -> None:
        start = await asyncio.to_thread(internals.dask_pages)
        start(self.plugin.scheduler)
        self.redirect("../status")


def _is_loopback(host: str) -> bool:
    address = ip_address(host)
    return address.version == 4 and address.is_loopback


def _no_log(_: web.RequestHandler) -> None:
    """Requests for the state would fill the scheduler's log."""
