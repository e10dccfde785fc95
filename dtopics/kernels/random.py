"""The splitmix64 generator. Its whole state is one uint64, which callers hold and pass."""

from typing import Any

import numpy as np

from dtopics.kernels.compiling import cached, inlined
from dtopics.kernels.simd import LANES, mixed_bits, splat

_STEP = np.uint64(0x9E3779B97F4A7C15)
_MASK_24 = np.uint64(0xFFFFFF)


@cached(inline="always")
def advance(state: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The next state and 64 random bits."""
    state = np.uint64(state) + _STEP
    bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, bits ^ (bits >> np.uint64(31))


@cached(inline="always")
def derive(state: np.uint64, label: int) -> np.uint64:
    """The state of an unrelated stream, named by `label`."""
    return advance(advance(state)[1] ^ np.uint64(label))[1]


@cached(inline="always")
def uniform(bits: np.uint64) -> np.float32:
    """A number in [0, 1) from the top 24 bits."""
    return np.float32(np.int32(bits >> np.uint64(40))) * np.float32(2.0**-24)


@cached(inline="always")
def second_uniform(bits: np.uint64) -> np.float32:
    """A number in [0, 1) from the bottom 24 bits, independent of `uniform`."""
    return np.float32(np.int32(bits & _MASK_24)) * np.float32(2.0**-24)


@inlined
def uniforms(state: np.uint64) -> tuple[np.uint64, Any, Any]:
    """The state after sixteen steps, and two independent vectors of numbers in [0, 1)."""
    first, second = mixed_bits(state, _STEP)
    return state + np.uint64(LANES) * _STEP, first * splat(2.0**-24), second * splat(2.0**-24)


@cached(inline="always")
def below(bits: np.uint64, limit: int) -> np.int64:
    """A whole number in [0, limit), for a limit under 2³²."""
    return np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


def seeded(*labels: int) -> np.uint64:
    """The state of the stream named by whole numbers, such as (seed, partition, sweep)."""
    return np.random.SeedSequence([len(labels), *labels]).generate_state(1, np.uint64)[0]
