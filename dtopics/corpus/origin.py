"""How a corpus was made from its text, as far as its other settings do not tell.

A report's commands are written from this. It holds no path.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dtopics.errors import InputError
from dtopics.settings import Preparing
from dtopics.validation import SettingsGroup

# Every task carries the manifest, so a long list of rows is not kept.
_LONGEST_ROWS = 20_000


def of_text(
    stop_lists: Iterable[str], extra_lists: Iterable[str], how: Preparing, *reading: SettingsGroup
) -> dict[str, Any]:
    """The settings for reading that are not the defaults, and the languages with own stop words."""
    changed = {
        name: value
        for group in reading
        for name, value in vars(group).items()
        if value != group.declared()[name].default
    }
    lists = {"stop_lists": list(stop_lists), "extra_stop_lists": list(extra_lists)}
    return {"reading": changed, **lists, "drop_duplicates": how.drop_duplicates, "subsets": []}


def of_subset(whole: dict[str, Any], rows: np.ndarray | None) -> dict[str, Any]:
    """A subset's rows are None where they are too many to keep, or do not say all that it is."""
    text = None if rows is None else write_rows(rows)
    kept = text if len(text or "") <= _LONGEST_ROWS else None
    return whole | {"subsets": [*whole["subsets"], kept]}


def write_rows(rows: np.ndarray) -> str:
    """As in 0-99,120."""
    breaks = np.flatnonzero(np.diff(rows) != 1)
    spans = zip(rows[[0, *(breaks + 1)]].tolist(), rows[[*breaks, -1]].tolist(), strict=True)
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in spans)


def read_rows(text: str, n_pairs: int) -> np.ndarray:
    spans = [[end.strip() for end in span.split("-")] for span in text.split(",")]
    if not all(len(span) <= 2 and all(end.isdecimal() for end in span) for span in spans):
        raise InputError(f"`rows` takes numbers and ranges, as in 0-99,120, not {text!r:.60}.")
    ranges = [range(int(span[0][:19]), int(span[-1][:19]) + 1) for span in spans]
    if not all(0 <= r.start < r.stop <= n_pairs for r in ranges) or sum(map(len, ranges)) > n_pairs:
        raise InputError(
            f"`rows` must be different rows from 0 to {n_pairs - 1}, in rising ranges."
        )
    return np.concatenate([np.arange(each.start, each.stop) for each in ranges])
