"""Which documents stand for a corpus that is too large to be taken whole."""

from collections.abc import Mapping

import numpy as np

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def scattered(rows: np.ndarray) -> np.ndarray:
    """A number under 1 for each row, in a sequence that no period in the input can follow."""
    return rows * _GOLDEN_RATIO % 1


def first_scattered(rows: np.ndarray, most: int) -> np.ndarray:
    """The places of at most so many of the rows, rising. Each language picks the same pairs."""
    return np.sort(np.argsort(scattered(rows), kind="stable")[:most])


def sample_rows(rows: Mapping[str, np.ndarray], most: int) -> dict[str, np.ndarray]:
    """At most so many documents in all: as many in each language, or all of a small one."""
    chosen, langs = dict(rows), sorted(rows, key=lambda lang: len(rows[lang]))
    for done, lang in enumerate(langs):
        chosen[lang] = rows[lang][first_scattered(rows[lang], most // (len(langs) - done))]
        most -= len(chosen[lang])
    return chosen
