"""Ctrl-C: the command tidies up, says "interrupted" and exits 130, whatever else fails then."""

import _thread
import atexit
import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from dtopics.errors import say

_INTERRUPTED = 130
_INSIST_SECONDS = 0.2
# How long tidying is safe from another Ctrl-C, and how long other threads get for theirs.
_TIDY_SECONDS = 2.0


@contextmanager
def interruptible() -> Iterator[None]:
    """The whole life of a command."""
    handler = _Handler()
    # A shell's background job ignores Ctrl-C, and should go on doing so.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        handler.is_over = True
        if handler.pressed is not None:
            _exit()


def was_pressed() -> bool:
    return getattr(signal.getsignal(signal.SIGINT), "pressed", None) is not None


class _Handler:
    def __init__(self) -> None:
        self.pressed: float | None = None  # when the user last stopped something
        self.is_over = self._insists = False

    def __call__(self, *_: object) -> None:
        now, by_user, self._insists = time.monotonic(), not self._insists, False
        if self.pressed is None:
            self.pressed = now
            if self.is_over:  # and Python is waiting for threads, or tidying for itself
                _sign_off()
                os._exit(_INTERRUPTED)
            _silence()
            # Not `threading`, whose locks the interrupted code may hold.
            _thread.start_new_thread(self._insist, ())
        elif self.is_over:
            return
        elif sys.exception() is not None:  # the command is tidying up
            if not by_user or now < self.pressed + _TIDY_SECONDS:
                return
            self.pressed = now
        raise KeyboardInterrupt

    def _insist(self) -> None:
        """A finalizer, a callback from C or a guarded import can swallow the exception."""
        while not self.is_over:
            time.sleep(_INSIST_SECONDS)
            self._insists = True
            _thread.interrupt_main()


def _silence() -> None:
    """What was cut off half way has much to complain of, and none of it is news."""

    def ignore(*_: object, **__: object) -> None:
        pass

    sys.excepthook = sys.unraisablehook = threading.excepthook = warnings.showwarning = ignore
    logging.disable()


def _sign_off() -> None:
    with suppress(OSError, RuntimeError):  # a pipe's reader had the same Ctrl-C
        sys.stdout.flush()
    with suppress(OSError, RuntimeError):
        say("interrupted")


def _exit() -> NoReturn:
    """Python then waits for other threads, but here not for long: one may be in a kernel."""
    _sign_off()
    atexit.register(os._exit, _INTERRUPTED)
    timer = threading.Timer(_TIDY_SECONDS, os._exit, [_INTERRUPTED])
    timer.daemon = True
    timer.start()
    sys.exit(_INTERRUPTED)
