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
    lane_numbers,
    load,
    mantissa,
    maximum,
    splat,
    store,
    store_whole,
    where_at_most,
)

# The bounds are set again after a batch in which some total has drifted by more than this many
# tokens and this share of itself.
_DRIFT, _DRIFT_SHARE = 6, 2.0**-10


class LowerBounds(NamedTuple):
    floors: np.ndarray  # int32: the bounds hold for the next batch while no total is below these
    ceilings: np.ndarray  # int32: and are near enough while none is above these
    values: np.ndarray  # float32: at most Ψ[k] + V·β
    inverses: np.ndarray  # float32, and then a vector of zeros

    @classmethod
    def of(cls, width: int) -> "LowerBounds":
        return cls(
            *np.empty((2, width), np.int32),
            *aligned_zeros(2 * (width + LANES), np.float32).reshape(2, -1),
        )


@inner
def set_lower_bounds(lower: LowerBounds, totals: np.ndarray, beta_sum: float) -> None:
    for k in range(0, len(totals), LANES):
        total = load(totals, k)
        drift = total * splat(_DRIFT_SHARE) + splat(_DRIFT)
        store_whole(lower.floors, k, total - drift)
        store_whole(lower.ceilings, k, total + drift)
        bound = maximum(load(lower.floors, k) - splat(BATCH), splat(0)) + splat(beta_sum)
        store(lower.values, k, bound)
        store(lower.inverses, k, splat(1) / bound)


@inlined
def may_reject(inverses: Any, trials: Any) -> tuple[int, Any]:
    """A bit for each draw that may be rejected, and each one's approximate chance to pass.

    `inverses` has that of each drawn topic's bound.
    """
    slack = splat(_DRIFT + BATCH) * inverses + splat(_DRIFT_SHARE)
    unsure = at_most_bits(splat(1), trials * (splat(1) + splat(2.1) * slack))
    return unsure, splat(1) / (splat(1) + slack)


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
