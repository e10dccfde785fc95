"""The threads of one machine: running kernels on them, and sharing the process among them."""

import os
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache, wraps
from typing import Any, TypeVar

T = TypeVar("T")

#: The threads that `spread` may use here.
AVAILABLE = ContextVar("threads", default=1)
_IS_BESIDE = ContextVar("beside", default=False)


def run_with(threads: int, function: Callable[..., T], *arguments: Any) -> T:
    """Call a function, and let it spread its work over this many threads."""
    context = copy_context()
    context.run(AVAILABLE.set, threads)
    return context.run(function, *arguments)


def spread(function: Callable[..., T], *columns: Iterable[Any]) -> list[T]:
    """`map` over the available threads. The caller's is one, since waking another takes time."""
    calls = list(zip(*columns, strict=True))
    if (threads := AVAILABLE.get()) == 1 or len(calls) < 2:
        return [function(*arguments) for arguments in calls]
    results: list[Any] = [None] * len(calls)
    waiting = deque(enumerate(calls))

    def work() -> None:
        try:
            for index, arguments in _taken_from(waiting):
                results[index] = run_with(1, function, *arguments)
        finally:
            waiting.clear()  # after an error, no other call starts

    helpers = [_pool(threads - 1, _IS_BESIDE.get()).submit(work) for _ in calls[1:threads]]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def _taken_from(shared: deque[T]) -> Iterator[T]:
    with suppress(IndexError):
        while True:
            yield shared.popleft()


def stream(function: Callable[[Any], T], items: Iterable[Any], threads: int) -> Iterator[T]:
    """A lazy `map` over threads of its own. Few items are in hand at once, so a stop is prompt."""
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[T]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_background(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Start a call on a thread of its own, which the process does not wait for when it ends."""
    future: Future[T] = Future()

    def call() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(None, copy_context().run, "dtopics-background", (call,), daemon=True).start()
    return future


@contextmanager
def beside(function: Callable[..., T], *arguments: Any) -> Iterator[Future[T]]:
    """Make a call during the block. What it spreads does not queue behind the block's own work."""
    context = copy_context()
    context.run(_IS_BESIDE.set, True)
    with ThreadPoolExecutor(1, "dtopics-beside") as pool:
        yield pool.submit(context.run, function, *arguments)


def shared(
    change: Callable[..., AbstractContextManager[Any]],
) -> Callable[..., AbstractContextManager[None]]:
    """Let blocks that overlap, in any threads, share one context for the same arguments.

    The first to come enters it and the last to go leaves it. Otherwise a block that changes the
    whole process would restore another block's change, for good.
    """
    users: Counter[tuple[Any, ...]] = Counter()
    entered: dict[tuple[Any, ...], ExitStack] = {}
    # By process, since a fork can copy a lock while another thread holds it.
    locks: dict[int, threading.Lock] = {}

    @wraps(change)
    @contextmanager
    def share(*arguments: Any) -> Iterator[None]:
        lock = locks.setdefault(os.getpid(), threading.Lock())
        with lock:
            if not users[arguments]:
                stack = ExitStack()
                stack.enter_context(change(*arguments))
                entered[arguments] = stack
            users[arguments] += 1
        try:
            yield
        finally:
            with lock:
                users[arguments] -= 1
                if not users[arguments]:
                    del users[arguments]
                    entered.pop(arguments).close()

    return share


@cache
def _pool(threads: int, is_beside: bool) -> ThreadPoolExecutor:
    # Shared, so that runs side by side do not each start as many kernels as the worker has threads.
    return ThreadPoolExecutor(threads, thread_name_prefix="dtopics")


if hasattr(os, "register_at_fork"):
    # A forked child has the pools but none of their threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
