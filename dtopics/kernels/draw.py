"""Drawing sixteen topics at once, without a branch that depends on the weights.

One draw alone is a chain of over a hundred cycles in which the core mostly waits. So the kernels
gather a batch of independent draws, and give each a lane.

Weights come as *running sums* down the vectors: element k is the sum of weights k, k − 16,
k − 32, ... So the last vector picks one of 16 columns, and the others pick within that.
"""

from typing import Any

from dtopics.kernels.compiling import inlined, inner
from dtopics.kernels.simd import (
    LANES,
    gather,
    lane_numbers,
    pick_lanes,
    splat,
    where_at_most,
)

BATCH = LANES


@inlined
def draw_batch(
    sums: Any, stride: int, width: int, chances: Any, extra: Any
) -> tuple[Any, Any, Any]:
    """From a row of running sums for each draw, and an `extra` weight beside each row.

    Gives each draw's place in its row; a number that is below 0 if it fell in the extra
    weight; and the sum of all its weights. Rounding can, about once in 10⁷ draws, give a
    place with no weight.
    """
    places, rest, wholes = pick_lanes(sums, width - LANES, stride, chances, extra)
    rows = width // LANES
    while rows > 1:
        further = places + splat((rows >> 1) * LANES)
        before = gather(sums, lane_numbers(), stride, further - splat(LANES))
        places = where_at_most(before, rest, further, places)
        rows -= rows >> 1
    return places, rest, wholes


@inner
def draw_one(sums: Any, width: int, target: float) -> int:
    """The place in one row of running sums that `target` falls in."""
    column = width - LANES
    while column < width - 1 and target >= sums[column]:
        target -= sums[column]
        column += 1
    place = column % LANES
    while place < column and target >= sums[place]:
        place += LANES
    return place
