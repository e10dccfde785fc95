"""Saying what a job waits for, since Dask waits for workers, memory and answers in silence."""

import threading
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from distributed import Client

from dtopics import threads
from dtopics.cluster import health
from dtopics.errors import notice

POLL_SECONDS = 5.0
# Time is counted in polls, so that suspending this process does not look like a stall.
_POLLS_TO_TELL = 6
_POLLS_TO_REPEAT = 120


@threads.shared
@contextmanager
def watched(client: Client) -> Iterator[None]:
    """Keep an adaptive cluster from having no workers, and tell when a cluster stands still."""
    # A waiting task asks for the first worker, and its result keeps the last from being retired.
    placeholder = client.submit(int, key=f"dtopics-placeholder-{uuid.uuid4().hex}")
    ended = threading.Event()
    thread = threading.Thread(None, _watch, "dtopics-watchdog", (client, ended), daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        placeholder.release()


def _watch(client: Client, ended: threading.Event) -> None:
    polls: Counter[str] = Counter()  # how many in a row have found each kind of stall
    for stalls in _poll(client, ended):
        had_told = max(polls.values(), default=0) >= _POLLS_TO_TELL
        polls = Counter({stall.kind: polls[stall.kind] + 1 for stall in stalls})
        for kind, reason, _ in stalls:
            if polls[kind] % _POLLS_TO_REPEAT == _POLLS_TO_TELL:
                waited = timedelta(seconds=round(polls[kind] * POLL_SECONDS))
                notice(f"{reason} This has lasted {waited}, and the job waits.")
        if had_told and not stalls:
            notice("The cluster is working again.")


def _poll(client: Client, ended: threading.Event) -> Iterator[list[health.Stall]]:
    """The stalls at each interval, until the block or the client ends."""
    question, latest, now = None, 0.0, 0.0
    while True:
        # In the background, since the answer may never come.
        if question is None or question.done():
            question = threads.in_background(_ask, client)
        if ended.wait(POLL_SECONDS) or client.status in ("closing", "closed"):
            return
        if not question.done() or question.exception():
            yield [health.SILENT_SCHEDULER]
            continue
        workers = question.result()
        # This machine's clock may differ from the scheduler's, which dates each heartbeat.
        before, latest = latest, max((each["last_seen"] for each in workers.values()), default=0.0)
        now = now + POLL_SECONDS if latest == before else latest
        yield health.worker_stalls(workers, now)


def _ask(client: Client) -> health.Workers:
    client.nthreads()  # or the next gives what it last knew of a scheduler that is gone
    return dict(client.scheduler_info(n_workers=-1)["workers"])
