"""Progress on standard error: bars on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from typing import TYPE_CHECKING

from distributed import Client
from rich import progress as bars
from rich.console import Console

from dtopics.cluster.event_log import finite, ignore_errors
from dtopics.display.dashboard import announce
from dtopics.errors import say

if TYPE_CHECKING:  # importing it loads Numba, which preparing a corpus does not need
    from dtopics.training.events import Progress

#: Without a terminal, the least time between two lines about the same stage.
LOG_SECONDS = 10.0

_TEXT = bars.TextColumn("{task.description}", markup=False)


@contextmanager
def stage_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Give a callback for any function's `progress`, which shows its stages on standard error.

    A terminal gets bars, and a log gets plain lines. A callback of your own takes the same three
    arguments: the stage's name, the units done and the units in all.

    Examples
    --------
    >>> with dtopics.stage_progress() as progress:
    ...     prepared = dtopics.prepare(pairs, ["en", "es"], progress=progress)
    """
    if not sys.stderr.isatty():
        log = _Log()
        yield lambda stage, done, total: log.write(
            stage, stage + (f": {done / total:.0%}" if done and total else "")
        )
        return
    columns = (_TEXT, bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeRemainingColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as shown:
        task = cache(shown.add_task)
        yield lambda stage, done, all: shown.update(task(stage), completed=done, total=all or None)


@contextmanager
def training_progress() -> Iterator[Callable[["Progress"], None]]:
    """Give a callback for `TopicModel.fit`, which shows progress and prints the dashboard's URL.

    Examples
    --------
    >>> with dtopics.training_progress() as callback:
    ...     fitted = dtopics.TopicModel(n_topics=5).fit(corpus, callback=callback)
    """
    if not sys.stderr.isatty():
        log = _Log()
        # The last sweep is a subject of its own, so that it is always written.
        yield _Watcher(lambda now, line: log.write(now.sweep == now.sweeps, line))
        return
    columns = (bars.BarColumn(None), _TEXT)
    with bars.Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as shown:
        update = partial(shown.update, shown.add_task("starting", total=None))
        yield _Watcher(lambda p, line: update(description=line, completed=p.sweep, total=p.sweeps))


class _Log(dict[object, float]):
    """When a line on each subject was last written."""

    def write(self, subject: object, line: str) -> None:
        if subject not in self or time.monotonic() > self[subject] + LOG_SECONDS:
            self[subject] = time.monotonic()
            say(line)


@dataclass(frozen=True)
class _Watcher:
    show: Callable[["Progress", str], None]

    def watch(self, client: Client, run: str) -> None:
        announce(client, run)

    def __call__(self, progress: "Progress") -> None:
        announce(progress.client, progress.run)  # for a caller who wraps this in another callback
        # A closed terminal or pipe is no reason to lose a run.
        with ignore_errors():
            self.show(progress, _describe(progress))

    @ignore_errors()
    def repeated(self, progress: "Progress", reached: int) -> None:
        self.show(progress, _describe(progress, reached))


def _describe(progress: "Progress", repeating_to: int = 0) -> str:
    rate, is_timed = progress.tokens_per_second, not progress.warming_up
    parts = [f"sweep {progress.sweep}/{progress.sweeps}"]
    if repeating_to:
        parts.append(f"repeating up to {repeating_to}")
    elif is_timed:
        parts.append(f"{rate / 1e6:.1f}M tokens/s" if rate >= 1e6 else f"{rate:,.0f} tokens/s")
    if finite(progress.log_likelihood) is not None:
        parts.append(f"log-likelihood {progress.log_likelihood:.3f}")
    if is_timed:
        parts.append(f"{timedelta(seconds=round(progress.seconds_left))} left")
    return "  ".join(parts)
