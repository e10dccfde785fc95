"""Resampling the segments of one token: the sampler's inner loop."""

from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import inlined, inner, lean
from dtopics.kernels.counts import STRIDE, Counts, drain, reserve, trimmed
from dtopics.kernels.draw import BATCH, draw_one
from dtopics.kernels.layout import BLOCK_WORDS, SLOT_BITS, Singles
from dtopics.kernels.lower_bounds import (
    LowerBounds,
    log_product,
    may_reject,
    multiply,
    set_lower_bounds,
)
from dtopics.kernels.random import advance, uniform, uniforms
from dtopics.kernels.simd import (
    LANES,
    aligned_empty,
    aligned_zeros,
    at_most_bits,
    gather,
    lane_numbers,
    load,
    load_bits,
    lowest_bit,
    maximum,
    opaque,
    pick_lanes,
    pointer,
    pointer_at,
    splat,
    store,
    store_multiples,
    store_whole,
    total,
    where_equal,
)
from dtopics.kernels.view import Outcome, View, expand


class _Scratch(NamedTuple):
    rows: np.ndarray  # float32: Ψ + β of a block's words, over the lower bounds of the totals
    moves: np.ndarray  # int32: the changes to Ψ
    sums: np.ndarray  # float32: running sums, as (vectors of a row, tokens of a batch, lanes)
    floats: np.ndarray  # float32: vectors whose lanes are read one at a time
    wholes: np.ndarray  # int32: more such vectors


# Where each vector starts in `floats`, and in `wholes`.
_OLDS, _TRIALS, _RESTS, _FITS = range(0, 4 * LANES, LANES)
_ROWS, _MIXES, _NEWS = range(0, 3 * LANES, LANES)


def sweep_singles(
    singles: Singles, topics: np.ndarray, mixes: np.ndarray, view: View, state: np.uint64
) -> Outcome:
    """Update `topics`, `mixes` and the view's totals."""
    width = len(view.totals)
    cells = min(BLOCK_WORDS, len(singles.words)) * width
    scratch = _Scratch(
        aligned_empty(cells, np.float32),
        aligned_zeros(cells + STRIDE, np.int32),
        aligned_zeros(BATCH * width, np.float32),
        aligned_empty(4 * LANES, np.float32),
        aligned_empty(3 * LANES, np.int32),
    )
    changes = reserve(min(2 * len(topics), len(singles.words) * width))
    size, *found = _sample_singles(
        singles, topics, mixes, view, LowerBounds.of(width), scratch, changes, state
    )
    return Outcome(trimmed(changes, size), *found)


@lean
def _sample_singles(
    singles: Singles,
    all_topics: np.ndarray,
    all_mixes: np.ndarray,
    view: View,
    lower: LowerBounds,
    scratch: _Scratch,
    changes: Counts,
    state: np.uint64,
) -> tuple[np.int64, float, np.int64]:
    """A block of words at a time, and within it a batch at a time, as in `lower_bounds`."""
    places, topics, mixes = pointer(singles.places), pointer(all_topics), pointer(all_mixes)
    rows, moves, sums = pointer(scratch.rows), pointer(scratch.moves), pointer(scratch.sums)
    floats, wholes, totals = pointer(scratch.floats), pointer(scratch.wholes), pointer(view.totals)
    inverses, bounds = pointer(lower.inverses), pointer(lower.values)
    floors, ceilings = pointer(lower.floors), pointer(lower.ceilings)
    width, beta_sum, one = len(view.totals), np.float32(view.beta_sum), np.float32(1)
    n_changes = token = moved = np.int64(0)
    log_weight, sizes = 0.0, pointer(singles.batch_sizes)
    for block in range(len(singles.block_words) - 1):
        first, last = singles.block_words[block], singles.block_words[block + 1]
        words, cells = pointer_at(singles.words, first), (last - first) * width
        for at in range(0, cells, LANES):
            store(rows, at, splat(view.beta))
        expand(rows, words, last - first, view, None)
        set_lower_bounds(lower, view.totals, beta_sum)
        _scale(rows, cells, inverses, width)
        mantissas, exponents = splat(1), splat(0)
        for batch in range(singles.block_batches[block], singles.block_batches[block + 1]):
            size, room = np.int64(sizes[batch]), np.int32(0)
            slots = load_bits(places, token, size, 0, SLOT_BITS)
            documents = load_bits(places, token, size, SLOT_BITS, 32 - SLOT_BITS)
            olds = load_bits(topics, token, size, 0, 16)
            store(floats, _OLDS, olds)
            store_multiples(wholes, _ROWS, slots, width)
            store_multiples(wholes, _MIXES, documents, width)

            # The old topic's weight, without the token itself, lies beside the others'.
            own = gather(inverses, splat(0), 0, olds)
            stays = maximum(gather(mixes, documents, width, olds) - splat(1), splat(0))
            stays *= maximum(gather(rows, slots, width, olds) - own, splat(0))
            state, chances, trials = uniforms(state)
            unsure, acceptances = may_reject(own, trials)
            _weigh(wholes, floats, size, rows, mixes, sums, width)
            columns, rests, fits = pick_lanes(sums, (width - LANES) * BATCH, LANES, chances, stays)
            mantissas, exponents = multiply(mantissas, exponents, fits * acceptances, size)
            store_whole(wholes, _NEWS, columns)
            store(floats, _TRIALS, trials)
            store(floats, _RESTS, rests)
            store(floats, _FITS, fits * acceptances)

            # The searches have a loop of their own, so that they need not wait for each other.
            busy = unfound = (at_most_bits(splat(0), rests) | unsure) & (1 << size) - 1
            while unfound:
                i = lowest_bit(unfound)
                unfound &= unfound - 1
                column, rest = np.int64(wholes[_NEWS + i]), floats[_RESTS + i]
                wholes[_NEWS + i] = _search(pointer_at(sums, i * LANES), column, width, rest)
            while busy:
                i = lowest_bit(busy)
                busy &= busy - 1
                row, mix = np.int64(wholes[_ROWS + i]), np.int64(wholes[_MIXES + i])
                old = np.int64(topics[token + i])
                new = np.int64(wholes[_NEWS + i]) if floats[_RESTS + i] >= 0 else old
                rows[row + old] = max(rows[row + old] - inverses[old], np.float32(0))
                mixes[mix + old] -= one
                moves[row + old] -= 1
                totals[old] -= 1
                true_total = np.float32(totals[new]) + beta_sum
                if new >= view.n_topics or floats[_TRIALS + i] * true_total >= bounds[new]:
                    state, bits = advance(state)
                    word, document = pointer_at(rows, row), pointer_at(mixes, mix)
                    new, fit = _draw_exactly(word, document, view, lower, sums, uniform(bits))
                    log_weight += np.log(max(fit, 1e-36) / max(floats[_FITS + i], 1e-36))
                rows[row + new] += inverses[new]
                mixes[mix + new] += one
                moves[row + new] += 1
                totals[new] += 1
                topics[token + i] = new
                moved += new != old
                room |= np.int32(totals[old] - floors[old]) | np.int32(ceilings[new] - totals[new])
            if room < 0:
                _scale(rows, cells, bounds, width)
                set_lower_bounds(lower, view.totals, beta_sum)
                _scale(rows, cells, inverses, width)
            token += size
        log_weight += log_product(floats, mantissas, exponents)
        n_changes = drain(moves, words, last - first, width, width, changes, n_changes)
    return n_changes, log_weight, moved


@inner
def _scale(rows: Any, cells: int, factors: Any, width: int) -> None:
    for k in range(0, width, LANES):
        by = load(factors, k)
        for at in range(k, cells, width):
            store(rows, at, load(rows, at) * by)


@inlined
def _weigh(wholes: Any, olds: Any, size: int, rows: Any, mixes: Any, sums: Any, width: int) -> None:
    """Each token's running sums, without its old topic. Four at a time keep the loads busy."""
    for i in range(0, size, 4):
        row, mix = pointer_at(wholes, _ROWS + i), pointer_at(wholes, _MIXES + i)
        row_a, mix_a = pointer_at(rows, row[0]), pointer_at(mixes, mix[0])
        row_b, mix_b = pointer_at(rows, row[1]), pointer_at(mixes, mix[1])
        row_c, mix_c = pointer_at(rows, row[2]), pointer_at(mixes, mix[2])
        row_d, mix_d = pointer_at(rows, row[3]), pointer_at(mixes, mix[3])
        old_a, old_b = splat(olds[i]), splat(olds[i + 1])
        old_c, old_d = splat(olds[i + 2]), splat(olds[i + 3])
        a = b = c = d = splat(0)
        ks, out, k = lane_numbers(), pointer_at(sums, i * LANES), 0
        while k < width:
            a = where_equal(ks, old_a, a, a + load(mix_a, k) * load(row_a, k))
            b = where_equal(ks, old_b, b, b + load(mix_b, k) * load(row_b, k))
            c = where_equal(ks, old_c, c, c + load(mix_c, k) * load(row_c, k))
            d = where_equal(ks, old_d, d, d + load(mix_d, k) * load(row_d, k))
            store(out, 0, a)
            store(out, LANES, b)
            store(out, 2 * LANES, c)
            store(out, 3 * LANES, d)
            ks, out, k = ks + splat(LANES), pointer_at(out, BATCH * LANES), opaque(k + LANES)


@inlined
def _search(sums: Any, column: int, width: int, rest: float) -> int:
    """The topic in a column of a token's running sums that `rest` falls in."""
    first, size = 0, width >> 4
    while size > 1:
        half = size >> 1
        first += half * opaque(np.int64(sums[(first + half - 1) * BATCH * LANES + column] <= rest))
        size -= half
    return first * LANES + column


@inner
def _draw_exactly(
    row: Any, mix: Any, view: View, lower: LowerBounds, sums: Any, chance: float
) -> tuple[int, float]:
    """A topic from the true weights, and their sum."""
    running, width = splat(0), len(view.totals)
    for k in range(0, width, LANES):
        ratios = load(lower.values, k) / (load(view.totals, k) + splat(view.beta_sum))
        running += load(mix, k) * load(row, k) * ratios
        store(sums, k, running)
    whole = total(running)
    return min(draw_one(sums, width, chance * whole), view.n_topics - 1), whole
