"""Time and memory. Memory is read from Linux's /proc."""

import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Generic, NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Timed(NamedTuple, Generic[T]):
    result: T
    seconds: float
    cpu_seconds: float  #: of all threads in this process


def timed(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> Timed[T]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*args, **kwargs)
    return Timed(result, time.perf_counter() - wall, time.process_time() - cpu)


def in_new_process(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Call a function where no earlier run has left caches, threads or freed memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def peak_gib() -> float:
    """The most memory that this process has held since its start, or since `reset_peak`."""
    [kib] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kib) / 2**20


def reset_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")


def show(name: str, figures: Mapping[str, float]) -> None:
    """Print one run's figures at once, since the next run may take long."""
    cells = (f"{key} {round(value, 3):,}" for key, value in figures.items())
    print(f"{name}: {', '.join(cells)}", flush=True)
