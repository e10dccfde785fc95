"""Whether Numba is compiling in this process, which a worker reports in its heartbeats."""

import time
from functools import cache

from numba.core import event

# A pause this short between two kernels still counts as compiling.
_PAUSE_SECONDS = 1.0


class _Listener(event.Listener):
    def __init__(self) -> None:
        self._open: set[int] = set()
        self._ended = -_PAUSE_SECONDS

    def on_start(self, started: event.Event) -> None:
        self._open.add(id(started.data))

    def on_end(self, ended: event.Event) -> None:
        self._open.discard(id(ended.data))
        self._ended = time.monotonic()

    def is_compiling(self) -> bool:
        return bool(self._open) or time.monotonic() < self._ended + _PAUSE_SECONDS


@cache
def listener() -> _Listener:
    """Loading a kernel from Numba's cache does not count."""
    event.register("numba:compile", listening := _Listener())
    return listening
