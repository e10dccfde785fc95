"""Resampling the segments of several tokens: bigrams and sentences."""

from typing import Any

import numpy as np

from dtopics.kernels.compiling import inlined, kernel, lean
from dtopics.kernels.counts import Counts, add
from dtopics.kernels.layout import Multiples
from dtopics.kernels.random import advance, uniform
from dtopics.kernels.simd import (
    LANES,
    aligned_empty,
    aligned_zeros,
    exponent,
    largest,
    load,
    mantissa,
    maximum,
    pointer,
    power_of_two,
    prefetch,
    splat,
    store,
    total,
)
from dtopics.kernels.view import Outcome, View, expand

# Rows are fetched this many tokens ahead.
_AHEAD = 16
# A topic whose product is 2⁹⁰ under the best has no chance, whatever its prior.
_HOPELESS = -90


def sweep_multiples(
    segments: Multiples, topics: np.ndarray, mixes: np.ndarray, view: View, state: np.uint64
) -> Outcome:
    """Update `topics`, `mixes` and the view's totals."""
    width = len(view.totals)
    rows = aligned_empty(len(segments.words) * width, np.float32)
    before = topics.copy()
    scratch = aligned_zeros(4 * width + LANES, np.float32)
    log_weight = _sample_multiples(segments, topics, rows, mixes, view, scratch, state)
    moved = np.flatnonzero(topics != before)
    changes = []
    for sign, its_topics in ((-1, before), (1, topics)):
        cells = _cells(segments, moved, its_topics, width)
        cells.sort()
        changes.append(Counts(cells, np.full(len(cells), sign, np.int32)))
    return Outcome(add(changes), log_weight, len(moved))


@kernel
def _cells(segments: Multiples, chosen: np.ndarray, topics: np.ndarray, width: int) -> np.ndarray:
    """The cell of Ψ that each token of the chosen segments counts in."""
    size = 0
    for segment in chosen:
        size += segments.starts[segment + 1] - segments.starts[segment]
    cells = np.empty(size, np.uint32)
    for segment in chosen:
        for token in range(segments.starts[segment], segments.starts[segment + 1]):
            size -= 1
            cells[size] = segments.words[segments.slots[token]] * width + topics[segment]
    return cells


@lean
def _sample_multiples(
    segments: Multiples,
    topics: np.ndarray,
    word_rows: np.ndarray,
    document_rows: np.ndarray,
    view: View,
    scratch: np.ndarray,
    state: np.uint64,
) -> float:
    """Each topic's product keeps its own binary exponent, so no length of segment underflows.

    Exponents are split off every four factors, which the limits on β and on counts keep in range.
    """
    slots, repeats, starts = (
        pointer(segments.slots),
        pointer(segments.repeats),
        pointer(segments.starts),
    )
    rows, mixes, work = pointer(word_rows), pointer(document_rows), pointer(scratch)
    totals, width, one = pointer(view.totals), len(view.totals), np.float32(1)
    shares, products, exponents, padding = 0, width, 2 * width, 3 * width
    beta_sum, last = splat(view.beta_sum), len(segments.slots) - 1
    for at in range(0, len(word_rows), LANES):
        store(rows, at, splat(view.beta))
    expand(rows, pointer(segments.words), len(segments.words), view, None)
    for k in range(view.n_topics, width):
        work[padding + k] = -1e30
    log_weight, weight = 0.0, 1.0
    for segment in range(len(topics)):
        start, stop = starts[segment], starts[segment + 1]
        mix, old = segments.documents[segment] * width, np.int64(topics[segment])
        for token in range(start, stop):
            rows[slots[token] * width + old] -= one
        mixes[mix + old] -= one
        totals[old] -= stop - start

        lane_sums = splat(0)
        if stop - start == 2:
            a, b = slots[start] * width, slots[start + 1] * width
            coming, after = slots[min(start + 4, last)], slots[min(start + 5, last)]
            fit_a = fit_b = splat(0)
            for k in range(0, width, LANES):
                mass = load(totals, k) + beta_sum
                share = load(mixes, mix + k) / mass
                first, second = load(rows, a + k) * share, load(rows, b + k)
                fit_a += first
                fit_b += second * share
                # Two factors need no exponent: a fixed scale keeps them within float32.
                both = first * splat(2.0**40) * (second + splat(repeats[start + 1]))
                both /= mass + splat(1)
                store(work, products + k, both)
                lane_sums += both
                prefetch(rows, coming * width + k)
                prefetch(rows, after * width + k)
            weight *= np.float64(total(fit_a)) * total(fit_b)
        else:
            for k in range(0, width, LANES):
                store(work, shares + k, load(mixes, mix + k) / (load(totals, k) + beta_sum))
                store(work, products + k, splat(1))
                store(work, exponents + k, load(work, padding + k))
            for token in range(start, stop - 3, 4):
                a, b = slots[token] * width, slots[token + 1] * width
                c, d = slots[token + 2] * width, slots[token + 3] * width
                again_a, again_b = splat(repeats[token]), splat(repeats[token + 1])
                again_c, again_d = splat(repeats[token + 2]), splat(repeats[token + 3])
                coming = min(token + _AHEAD, last - 3)
                e, f = slots[coming] * width, slots[coming + 1] * width
                g, h = slots[coming + 2] * width, slots[coming + 3] * width
                offset = beta_sum + splat(token - start)
                fit_a = fit_b = fit_c = fit_d = splat(0)
                for k in range(0, width, LANES):
                    share, mass = load(work, shares + k), load(totals, k) + offset
                    row_a, row_b = load(rows, a + k), load(rows, b + k)
                    row_c, row_d = load(rows, c + k), load(rows, d + k)
                    fit_a += row_a * share
                    fit_b += row_b * share
                    fit_c += row_c * share
                    fit_d += row_d * share
                    above = (row_a + again_a) * (row_b + again_b)
                    above *= (row_c + again_c) * (row_d + again_d)
                    outer = mass * (mass + splat(3))
                    _multiply(work, products + k, exponents + k, above, outer * (outer + splat(2)))
                    prefetch(rows, e + k)
                    prefetch(rows, f + k)
                    prefetch(rows, g + k)
                    prefetch(rows, h + k)
                weight *= np.float64(total(fit_a)) * total(fit_b) * total(fit_c) * total(fit_d)
                if not 1e-100 < weight < 1e100:
                    log_weight, weight = log_weight + np.log(weight), 1.0
            for token in range(stop - (stop - start) % 4, stop):
                a, coming = slots[token] * width, slots[min(token + _AHEAD, last)] * width
                offset, fit_a = beta_sum + splat(token - start), splat(0)
                for k in range(0, width, LANES):
                    row_a = load(rows, a + k)
                    fit_a += row_a * load(work, shares + k)
                    above, below = row_a + splat(repeats[token]), load(totals, k) + offset
                    store(work, products + k, load(work, products + k) * (above / below))
                    prefetch(rows, coming + k)
                    _multiply(work, products + k, exponents + k, splat(1), splat(1))
                weight *= total(fit_a)
            highest = load(work, exponents)
            for k in range(LANES, width, LANES):
                highest = maximum(highest, load(work, exponents + k))
            highest = splat(largest(highest))
            for k in range(0, width, LANES):
                scale = power_of_two(maximum(load(work, exponents + k) - highest, splat(_HOPELESS)))
                both = load(mixes, mix + k) * load(work, products + k) * scale
                store(work, products + k, both)
                lane_sums += both
        if not 1e-100 < weight < 1e100:
            log_weight, weight = log_weight + np.log(weight), 1.0

        state, bits = advance(state)
        new = _draw(work, products, 4 * width, lane_sums, old, view.n_topics, uniform(bits))
        for token in range(start, stop):
            rows[slots[token] * width + new] += one
        mixes[mix + new] += one
        totals[new] += stop - start
        topics[segment] = new
    return log_weight + np.log(weight)


@inlined
def _multiply(work: Any, mantissas: int, exponents: int, above: Any, below: Any) -> None:
    """Multiply a vector, kept as mantissas and exponents, by above / below."""
    product = load(work, mantissas) * above / mantissa(below)
    store(work, mantissas, mantissa(product))
    store(work, exponents, load(work, exponents) + (exponent(product) - exponent(below)))


@inlined
def _draw(
    work: Any, weights: int, spare: int, lane_sums: Any, old: int, n_topics: int, chance: Any
) -> int:
    """A topic from the weights at `work[weights]`. Most segments stay, so `old` is tried first."""
    stay = work[weights + old]
    rest = chance * total(lane_sums) - stay
    topic = old
    if rest >= 0:
        store(work, spare, lane_sums)
        work[spare + old % LANES] -= stay
        work[weights + old] = 0
        topic = 0
        while topic < LANES - 1 and rest >= work[spare + topic]:
            rest -= work[spare + topic]
            topic += 1
        while topic < n_topics and rest >= work[weights + topic]:
            rest -= work[weights + topic]
            topic += LANES
    # Only rounding leads past the end.
    return topic if topic < n_topics else old
