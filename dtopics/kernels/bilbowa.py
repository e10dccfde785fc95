"""BilBOWA: skip-gram in each language, and a pull between each pair's mean input vectors."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from dtopics.kernels.compiling import cached
from dtopics.kernels.links import SentencePairs
from dtopics.kernels.random import advance, below, derive
from dtopics.kernels.simd import (
    LANES,
    aligned_zeros,
    fma,
    load,
    maximum,
    pointer,
    splat,
    store,
    vector,
)
from dtopics.kernels.skipgram import (
    WordDraws,
    draw_targets,
    fetch_row,
    prediction_errors,
    subsample,
)

#: No single step moves a coordinate further.
CLIP = np.float32(0.1)
#: The sums of squared gradients start here.
FIRST_SQUARE = np.float32(1e-6)


class Tables(NamedTuple):
    """Each is float32[words, width]. The squares are AdaGrad's sums of squared gradients."""

    inputs: np.ndarray
    outputs: np.ndarray
    input_squares: np.ndarray
    output_squares: np.ndarray


@intrinsic
def _sqrt(_: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type])
        root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.call(root, args)

    return vector(vector), codegen


@cached(nogil=True)
def adagrad(
    table: Any, squares: Any, row: int, ascent: Any, at: int, width: int, rate: Any
) -> None:
    """Move the row at offset `row` along ascent[at : at + width], by a clipped AdaGrad step."""
    for lane in range(0, width, LANES):
        slope = load(ascent, at + lane)
        square = fma(slope, slope, load(squares, row + lane))
        store(squares, row + lane, square)
        step = maximum(splat(rate) * slope / _sqrt(square), splat(-CLIP))
        descent = maximum(splat(0.0) - step, splat(-CLIP))
        store(table, row + lane, load(table, row + lane) - descent)


@cached(nogil=True)
def window_step(
    tables: Tables,
    context: np.ndarray,
    targets: np.ndarray,
    rate: np.float32,
    ascent: np.ndarray,
    errors: np.ndarray,
) -> None:
    """The words of `context` predict targets[0] against the rest: one step for every row.

    `ascent` is scratch space of a row per target and one more.
    """
    inputs, outputs, width = pointer(tables.inputs), pointer(tables.outputs), tables.inputs.shape[1]
    size, slopes, rows, error_of = len(targets), pointer(ascent), pointer(targets), pointer(errors)
    ascent[: size * width] = 0
    for word in context:
        row = word * width
        prediction_errors(inputs, row, outputs, rows, size, width, np.float32(1), error_of)
        for lane in range(0, width, LANES):
            x, slope = load(inputs, row + lane), splat(0.0)
            for t in range(size):
                at, error = t * width + lane, splat(error_of[t])
                slope = fma(error, load(outputs, rows[t] + lane), slope)
                store(slopes, at, fma(error, x, load(slopes, at)))
            store(slopes, size * width + lane, slope)
        adagrad(inputs, pointer(tables.input_squares), row, slopes, size * width, width, rate)
    for t in range(size):
        adagrad(outputs, pointer(tables.output_squares), rows[t], slopes, t * width, width, rate)


@cached(nogil=True)
def pull_together(
    tables: Tables, a: np.ndarray, b: np.ndarray, rate: np.float32, ascent: np.ndarray
) -> None:
    """Step each word down the gradient of ½‖mean(a) − mean(b)‖² by its sentence's mean."""
    inputs, squares, width = (
        pointer(tables.inputs),
        pointer(tables.input_squares),
        tables.inputs.shape[1],
    )
    slopes = pointer(ascent)
    for lane in range(0, width, LANES):
        sum_a = sum_b = splat(0.0)
        for word in a:
            sum_a += load(inputs, word * width + lane)
        for word in b:
            sum_b += load(inputs, word * width + lane)
        gap = sum_b / splat(len(b)) - sum_a / splat(len(a))
        store(slopes, lane, gap)
        store(slopes, width + lane, splat(0.0) - gap)
    for word in a:
        adagrad(inputs, squares, word * width, slopes, 0, width, rate)
    for word in b:
        adagrad(inputs, squares, word * width, slopes, width, width, rate)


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
    """Train on the pairs in `order` at rates[0], since AdaGrad lowers the rate itself.

    Returns the number of (word, context) updates.
    """
    kept, starts, _ = subsample(sampler.keep, block.words, block.starts, derive(state, 0))
    width, rate = tables.inputs.shape[1], np.float32(rates[0])
    targets, coming = (
        np.empty(sampler.negatives + 1, np.int64),
        np.empty(sampler.negatives + 1, np.int64),
    )
    errors = np.empty(sampler.negatives + 3, np.float32)
    ascent = aligned_zeros((sampler.negatives + 2) * width, np.float32)
    context = np.empty(2 * sampler.window, np.int64)
    updates = 0
    for pair in order:
        a = kept[starts[2 * pair] : starts[2 * pair + 1]]
        b = kept[starts[2 * pair + 1] : starts[2 * pair + 2]]
        for words in (a, b):
            if len(words) < 2:
                continue
            state, coming_size = draw_targets(sampler, words[0], width, coming, state)
            for centre in range(len(words)):
                targets, coming, size = coming, targets, coming_size
                if centre + 1 < len(words):
                    state, coming_size = draw_targets(
                        sampler, words[centre + 1], width, coming, state
                    )
                    for t in range(coming_size):
                        fetch_row(pointer(tables.outputs), coming[t], width)
                        fetch_row(pointer(tables.output_squares), coming[t], width)
                state, bits = advance(state)
                reach, found = 1 + below(bits, sampler.window), 0
                for near in range(max(0, centre - reach), min(len(words), centre + reach + 1)):
                    if near != centre:
                        context[found] = words[near]
                        found += 1
                window_step(tables, context[:found], targets[:size], rate, ascent, errors)
                updates += found
        if cross_weight > 0 and len(a) and len(b):
            pull_together(tables, a, b, np.float32(rate * cross_weight), ascent)
    return updates
