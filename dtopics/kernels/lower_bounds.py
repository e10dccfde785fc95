"""Exact draws for a batch of tokens, which have only the totals Ψ[k] in common.

All are drawn at once, with each total replaced by a lower bound that holds for the whole batch.
Each draw is then accepted, in turn, with probability bound / total, and the rare rejected one is
made again from the true weights. That is an exact Gibbs step for every token. Most draws are sure
to be accepted whatever the others do, so only the tokens that move need any work of their own.
"""

from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import inlined, inner
from dtopics.kernels.draw import BATCH
from dtopics.kernels.simd import (
    LANES,
    aligned_zeros,
    at_most_bits,
    exponent,
    gather,
    lane_numbers,
    load,
    mantissa,
    maximum,
    pointer,
    splat,
    store,
    where_at_most,
)

#: The bounds are set again after a batch in which some total has drifted further than this.
DRIFT = 6
_SLACK = DRIFT + BATCH


class LowerBounds(NamedTuple):
    centres: np.ndarray  # int32: the totals when the bounds were set
    values: np.ndarray  # float32: at most Ψ[k] + V·β
    inverses: np.ndarray  # float32, and then a vector of zeros

    @classmethod
    def of(cls, width: int) -> "LowerBounds":
        return cls(
            np.empty(width, np.int32),
            *aligned_zeros(2 * (width + LANES), np.float32).reshape(2, -1),
        )


@inner
def set_lower_bounds(lower: LowerBounds, totals: np.ndarray, beta_sum: float) -> None:
    for k in range(0, len(totals), LANES):
        bound = maximum(load(totals, k) - splat(_SLACK), splat(0)) + splat(beta_sum)
        store(lower.values, k, bound)
        store(lower.inverses, k, splat(1) / bound)
    centres, present = pointer(lower.centres), pointer(totals)
    for k in range(len(totals)):
        centres[k] = present[k]


@inlined
def may_reject(totals: Any, beta_sum: float, topics: Any, trials: Any) -> tuple[int, Any]:
    """A bit for each draw that may be rejected, and each one's approximate chance to pass."""
    total, smoothing = gather(totals, splat(0), 0, topics), splat(beta_sum)
    least = maximum(total - splat(_SLACK + DRIFT), splat(0)) + smoothing
    unsure = at_most_bits(least, trials * (total + smoothing + splat(BATCH)))
    return unsure, (maximum(total - splat(_SLACK), splat(0)) + smoothing) / (total + smoothing)


@inlined
def multiply(mantissas: Any, exponents: Any, factors: Any, size: int) -> tuple[Any, Any]:
    """Multiply the first `size` lanes of a product that would soon underflow."""
    product = mantissas * where_at_most(splat(size), lane_numbers(), splat(1), factors)
    return mantissa(product), exponents + exponent(product)


@inner
def log_product(spare: Any, mantissas: Any, exponents: Any) -> float:
    store(spare, 0, mantissas)
    store(spare, LANES, exponents)
    product, power = 1.0, 0.0
    for lane in range(LANES):
        product *= spare[lane]
        power += spare[LANES + lane]
    return np.log(product) + power * np.log(2.0)
