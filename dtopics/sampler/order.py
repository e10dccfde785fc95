"""A partition in the kernels' order, and the way between that and the order of its text."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from dtopics.kernels.layout import arrange
from dtopics.sampler.codes import Codes
from dtopics.sampler.documents import offsets
from dtopics.sampler.glosses import Glossary
from dtopics.sampler.run import Run
from dtopics.sampler.state import Partition


def lay_out(
    run: Run, number: int, glossary: Glossary | None = None, codes: Codes | None = None
) -> Partition:
    sides = run.documents(number)
    sides = [*sides, codes.side(sides)] if codes else sides
    sides = [*sides, *glossary.glosses(sides)] if glossary else sides
    first_rows = cycle(map(run.shape.first_row, range(len(run.shape.n_words))))
    firsts = [side.segments.searchsorted(side.starts) for side in sides]
    layouts, positions = [], []
    for side, first in zip(sides, firsts, strict=True):
        layout, order = arrange(*side, next(first_rows))
        within = order - first[layout.documents()]
        layouts.append(layout)
        positions.append(within.astype(np.min_scalar_type(within.max(initial=0))))
    n_tokens = np.array([np.diff(side.starts) for side in sides])
    return Partition(number, layouts, n_tokens, np.diff(firsts), positions)


def token_topics(partition: Partition, topics: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each side, each token's topic in text order, from the segments' in layout order."""
    by_token = []
    for side, own in enumerate(topics):
        by_segment = np.empty(len(own), np.uint16)
        by_segment[_numbers(partition, side)] = own
        is_plain = len(own) == partition.n_tokens[side].sum()
        by_token.append(by_segment if is_plain else by_segment.repeat(sizes(partition, side)))
    return by_token


def layout_topics(partition: Partition, by_token: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The reverse of `token_topics`."""
    found = []
    for side, topics in enumerate(by_token):
        is_plain = len(topics) == len(partition.positions[side])
        by_segment = topics if is_plain else topics[offsets(sizes(partition, side))[:-1]]
        found.append(by_segment.take(_numbers(partition, side)))
    return found


def sizes(partition: Partition, side: int) -> np.ndarray:
    """The tokens of each segment, in text order."""
    layout, found = partition.layouts[side], np.ones(len(partition.positions[side]), np.int64)
    if len(layout.multiples.documents):
        found[layout.split(_numbers(partition, side))[1]] = np.diff(layout.multiples.starts)
    return found


def _numbers(partition: Partition, side: int) -> np.ndarray:
    """Where each segment of a layout is in the text."""
    firsts = offsets(partition.n_segments[side]).astype(np.uint32)
    return firsts.take(partition.layouts[side].documents()) + partition.positions[side]
