"""The priors, and θ from counts. Reading a model needs these, so they load no kernel."""

from typing import Any, NamedTuple

import numpy as np


class Priors(NamedTuple):
    alpha: np.ndarray  # float64, one per topic
    beta: np.ndarray  # float64, one per language


def mixture(sides: Any, side: int, lambdas: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """θ ∝ Ω + α + λ·Ω' of one side, from counts as (sides, pairs, topics)."""
    weights = sides[side] + alpha + lambdas[:, None] * np.delete(sides, side, 0).sum(0)
    return weights / weights.sum(axis=-1, keepdims=True)
