"""How long a run's next sweeps will take."""

import statistics
from collections import deque
from itertools import pairwise

# The pace is that of the last so many batches of sweeps, and is trusted from so many on.
_MOST_BATCHES = 16
_LEAST_BATCHES = 5


class Pace:
    """The median time of recent sweeps.

    A mean would not do: a batch that loads the corpus or compiles a kernel can take a thousand
    times as long as the rest, and says nothing of them.
    """

    def __init__(self) -> None:
        self._batches: deque[tuple[int, float]] = deque(maxlen=_MOST_BATCHES)

    def add(self, sweeps: int, seconds: float) -> None:
        """A batch of sweeps has ended."""
        self._batches.append((sweeps, seconds))

    @property
    def seconds(self) -> float:
        """Per sweep."""
        # Batches are timed in twos: a busy worker often reports two at once, the second in no time.
        twos = [(m + n, s + t) for (m, s), (n, t) in pairwise(self._batches)] or self._batches
        return statistics.median_low(time / sweeps for sweeps, time in twos for _ in range(sweeps))

    @property
    def is_known(self) -> bool:
        return len(self._batches) >= _LEAST_BATCHES
