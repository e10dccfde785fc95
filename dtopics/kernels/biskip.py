"""BiSkip: a word predicts its own neighbours, and those of the word it is aligned to."""

from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import cached
from dtopics.kernels.links import UNLINKED, SentencePairs
from dtopics.kernels.random import advance, below, derive
from dtopics.kernels.simd import LANES, fma, load, pointer, splat, store
from dtopics.kernels.skipgram import (
    WordDraws,
    draw_targets,
    fetch_row,
    prediction_errors,
    subsample,
)


class Tables(NamedTuple):
    inputs: np.ndarray  # float32[words, width]
    outputs: np.ndarray  # float32[words, width]


@cached(nogil=True)
def predict(
    inputs: Any, row: int, outputs: Any, targets: Any, size: int, width: int, rate: Any, errors: Any
) -> None:
    """One gradient step for the input at offset `row`, towards target 0 and from the others."""
    prediction_errors(inputs, row, outputs, targets, size, width, rate, errors)
    paired = width - width % (2 * LANES)
    for lane in range(0, paired, 2 * LANES):
        low = new_low = load(inputs, row + lane)
        high = new_high = load(inputs, row + lane + LANES)
        for t in range(size):
            at, error = targets[t] + lane, splat(errors[t])
            output_low, output_high = load(outputs, at), load(outputs, at + LANES)
            new_low, new_high = fma(error, output_low, new_low), fma(error, output_high, new_high)
            store(outputs, at, fma(error, low, output_low))
            store(outputs, at + LANES, fma(error, high, output_high))
        store(inputs, row + lane, new_low)
        store(inputs, row + lane + LANES, new_high)
    if paired < width:
        low = new_low = load(inputs, row + paired)
        for t in range(size):
            at, error = targets[t] + paired, splat(errors[t])
            output_low = load(outputs, at)
            new_low = fma(error, output_low, new_low)
            store(outputs, at, fma(error, low, output_low))
        store(inputs, row + paired, new_low)


@cached(nogil=True)
def linked_words(
    block: SentencePairs, places: np.ndarray, sentence: int, n_kept: int
) -> tuple[np.ndarray, np.ndarray]:
    """The kept words of a sentence's translation, sorted by the place they are linked to.

    Those linked to place p (in `subsample`'s half steps) are words[offsets[p] : offsets[p + 1]].
    A word whose partner was dropped stands in the gap that the partner left.
    """
    own, first, end = (
        block.starts[sentence],
        block.starts[sentence ^ 1],
        block.starts[(sentence ^ 1) + 1],
    )
    offsets = np.zeros(2 * n_kept + 3, np.int64)
    for token in range(first, end):
        if places[token] & 1 and block.links[token] != UNLINKED:
            offsets[places[own + block.links[token]] + 2] += 1
    for place in range(2, len(offsets)):
        offsets[place] += offsets[place - 1]
    words = np.empty(offsets[-1], np.int32)
    for token in range(first, end):
        if places[token] & 1 and block.links[token] != UNLINKED:
            place = places[own + block.links[token]]
            words[offsets[place + 1]] = block.words[token]
            offsets[place + 1] += 1
    return words, offsets[:-1]


@cached(nogil=True)
def train_pairs(
    tables: Tables,
    sampler: WordDraws,
    block: SentencePairs,
    order: np.ndarray,
    rates: tuple[float, float],
    cross_weight: float,
    state: np.uint64,
) -> int:
    """Train on the pairs in `order`, as the rate falls from rates[0] to rates[1].

    Returns the number of (word, context) updates.
    """
    kept, starts, places = subsample(sampler.keep, block.words, block.starts, derive(state, 0))
    inputs, outputs, width = pointer(tables.inputs), pointer(tables.outputs), tables.inputs.shape[1]
    # The next window's targets are drawn early, so that their rows arrive while this one trains.
    targets, coming = (
        np.empty(sampler.negatives + 1, np.int64),
        np.empty(sampler.negatives + 1, np.int64),
    )
    errors = np.empty(sampler.negatives + 3, np.float32)
    updates = 0
    for step in range(2 * len(order)):
        sentence = 2 * order[step // 2] + step % 2
        words = kept[starts[sentence] : starts[sentence + 1]]
        if len(words) == 0:
            continue
        rate = np.float32(rates[0] + (rates[1] - rates[0]) * step / (2 * len(order)))
        cross_rate = np.float32(rate * cross_weight)
        linked, offsets = linked_words(block, places, sentence, len(words))
        state, coming_size = draw_targets(sampler, words[0], width, coming, state)
        for centre in range(len(words)):
            targets, coming, size = coming, targets, coming_size
            if centre + 1 < len(words):
                state, coming_size = draw_targets(sampler, words[centre + 1], width, coming, state)
                for t in range(coming_size):
                    fetch_row(outputs, coming[t], width)
            state, bits = advance(state)
            reach = 1 + below(bits, sampler.window)
            at, scratch = pointer(targets), pointer(errors)
            for near in range(max(0, centre - reach), min(len(words), centre + reach + 1)):
                if near != centre:
                    predict(inputs, words[near] * width, outputs, at, size, width, rate, scratch)
                    updates += 1
            if cross_weight > 0:
                place = 2 * centre + 1
                low, high = max(0, place - 2 * reach), min(2 * len(words), place + 2 * reach)
                for other in range(offsets[low], offsets[high + 1]):
                    if not offsets[place] <= other < offsets[place + 1]:
                        row = linked[other] * width
                        predict(inputs, row, outputs, at, size, width, cross_rate, scratch)
                        updates += 1
    return updates
