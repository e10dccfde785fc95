"""The parts of skip-gram with negative sampling that BiSkip and BilBOWA share.

Both work a window at a time. Every word that predicts the window's centre is set against the same
negatives, so those rows are fetched once and stay in cache. Threads update the tables with no
locks. Rows are padded with zeros to whole vectors, and no update changes the padding.
"""

from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import cached
from dtopics.kernels.random import advance, below, second_uniform, uniform
from dtopics.kernels.simd import LANES, fma, load, prefetch, splat, total

_REACH = np.float32(8.0)
_STEPS = np.float32(128.0)
_SIGMOID = (1 / (1 + np.exp(_REACH - (np.arange(2049) + 0.5) / _STEPS))).astype(np.float32)


class WordDraws(NamedTuple):
    """What is drawn at random, over the joint vocabulary of both languages."""

    bounds: np.ndarray  # int64[3]: language l has the ids from bounds[l] to bounds[l + 1]
    keep: np.ndarray  # float32[words]: the chance that a token survives subsampling
    accept: np.ndarray  # float32[words]: with `alias`, each language's table of negatives
    alias: np.ndarray  # int32[words]
    window: int
    negatives: int


@cached()
def alias_table(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walker's table: pick i evenly, keep it with chance accept[i], or else take alias[i]."""
    mass = weights * (len(weights) / weights.sum())
    accept, alias = np.ones(len(mass), np.float32), np.arange(len(mass)).astype(np.int32)
    light = [i for i in range(len(mass)) if mass[i] < 1]
    heavy = [i for i in range(len(mass)) if mass[i] >= 1]
    while light and heavy:
        small, large = light.pop(), heavy[-1]
        accept[small], alias[small] = mass[small], large
        mass[large] -= 1 - mass[small]
        if mass[large] < 1:
            light.append(heavy.pop())
    return accept, alias


@cached(nogil=True)
def subsample(
    keep: np.ndarray, words: np.ndarray, starts: np.ndarray, state: np.uint64
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Drop frequent words at random.

    Returns the kept words, the sentences' offsets in them, and each original token's place in
    half steps: 2r + 1 if it is kept as word r of its sentence, 2r if it is in the gap before.
    """
    kept, places = np.empty(len(words) + 1, np.int32), np.empty(len(words), np.int64)
    kept_starts = np.zeros(len(starts), np.int64)
    size = 0
    for sentence in range(len(starts) - 1):
        for token in range(starts[sentence], starts[sentence + 1]):
            state, bits = advance(state)
            stays = uniform(bits) < keep[words[token]]
            kept[size] = words[token]
            places[token] = 2 * (size - kept_starts[sentence]) + stays
            size += stays
        kept_starts[sentence + 1] = size
    return kept[:size], kept_starts, places


@cached(inline="always")
def draw_targets(
    sampler: WordDraws, word: int, width: int, targets: np.ndarray, state: np.uint64
) -> tuple[np.uint64, int]:
    """Fill `targets` with the row offsets of `word` and of negatives from its language.

    A negative that is the word itself is left out, so the number of targets is returned too.
    """
    side = np.int64(word >= sampler.bounds[1])
    low, high = sampler.bounds[side], sampler.bounds[side + 1]
    targets[0] = word * width
    size = 1
    for _ in range(sampler.negatives):
        state, bits = advance(state)
        pick = low + below(bits, high - low)
        other = np.int64(sampler.alias[pick])
        negative = pick if second_uniform(bits) < sampler.accept[pick] else other
        targets[size] = negative * width
        size += negative != word
    return state, size


@cached(inline="always")
def fetch_row(table: Any, row: int, width: int) -> None:
    for lane in range(0, width, LANES):
        prefetch(table, row + lane)


@cached(inline="always")
def _sigmoid(score: np.float32) -> np.float32:
    # Written so that NaN, from a run that has diverged, also gives an index in range.
    score = score if score > -_REACH else -_REACH
    score = score if score < _REACH else _REACH
    return _SIGMOID[np.uint32(np.int32((score + _REACH) * _STEPS))]


@cached(inline="always")
def prediction_errors(
    inputs: Any, row: int, outputs: Any, targets: Any, size: int, width: int, rate: Any, errors: Any
) -> None:
    """errors[t] = rate·(label − σ(input · output t)), where only target 0 has the label 1."""
    for t in range(0, size, 3):
        # Three at a time share the input's loads. Past the end the last target is repeated.
        a, b, c = targets[t], targets[min(t + 1, size - 1)], targets[min(t + 2, size - 1)]
        dot_a = dot_b = dot_c = splat(0.0)
        for lane in range(0, width, LANES):
            x = load(inputs, row + lane)
            dot_a = fma(x, load(outputs, a + lane), dot_a)
            dot_b = fma(x, load(outputs, b + lane), dot_b)
            dot_c = fma(x, load(outputs, c + lane), dot_c)
        errors[t] = -rate * _sigmoid(total(dot_a))
        errors[t + 1] = -rate * _sigmoid(total(dot_b))
        errors[t + 2] = -rate * _sigmoid(total(dot_c))
    errors[0] += rate
