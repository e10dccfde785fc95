"""Resampling the segments of one token: the sampler's inner loop."""

from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import inlined, inner, lean
from dtopics.kernels.counts import STRIDE, Counts, drain, reserve, trimmed
from dtopics.kernels.draw import BATCH, draw_batch, draw_one
from dtopics.kernels.layout import BLOCK_WORDS, SLOT_BITS, Singles
from dtopics.kernels.lower_bounds import (
    DRIFT,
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
    pointer,
    pointer_at,
    splat,
    store,
    store_whole,
    total,
    where_at_most,
    where_equal,
)
from dtopics.kernels.view import Outcome, View, expand


class _Scratch(NamedTuple):
    rows: np.ndarray  # float32: Ψ + β of a block's words
    moves: np.ndarray  # int32: the changes to them
    sums: np.ndarray  # float32: a row of running sums for each token of a batch
    lanes: np.ndarray  # float32: vectors whose lanes are read one at a time
    drawn: np.ndarray  # int32: one more such vector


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
        aligned_empty(3 * LANES, np.float32),
        aligned_empty(LANES, np.int32),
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
    lanes, totals, sizes = (
        pointer(scratch.lanes),
        pointer(view.totals),
        pointer(singles.batch_sizes),
    )
    inverses, centres, drawn = (
        pointer(lower.inverses),
        pointer(lower.centres),
        pointer(scratch.drawn),
    )
    width, beta_sum, one = len(view.totals), np.float32(view.beta_sum), np.float32(1)
    n_changes = token = moved = np.int64(0)
    log_weight, has_drifted = 0.0, True
    for block in range(len(singles.block_words) - 1):
        first, last = singles.block_words[block], singles.block_words[block + 1]
        words = pointer_at(singles.words, first)
        for at in range(0, (last - first) * width, LANES):
            store(rows, at, splat(view.beta))
        expand(rows, words, last - first, view, None)
        mantissas, exponents = splat(1), splat(0)
        for batch in range(singles.block_batches[block], singles.block_batches[block + 1]):
            if has_drifted:
                set_lower_bounds(lower, view.totals, beta_sum)
            size, has_drifted = np.int64(sizes[batch]), False
            slots = load_bits(places, token, size, 0, SLOT_BITS)
            documents = load_bits(places, token, size, SLOT_BITS, 32 - SLOT_BITS)
            olds = load_bits(topics, token, size, 0, 16)
            store(lanes, 0, olds)
            _weigh(
                pointer_at(singles.places, token), size, lanes, rows, mixes, inverses, sums, width
            )

            # The old topic's weight, without the token itself, lies beside the others'.
            stays = maximum(gather(mixes, documents, width, olds) - splat(1), splat(0))
            stays *= maximum(gather(rows, slots, width, olds) - splat(1), splat(0))
            stays *= gather(inverses, splat(0), 0, olds)
            state, chances, trials = uniforms(state)
            others, rests, wholes = draw_batch(sums, width, width, chances, stays)
            news = where_at_most(splat(0), rests, others, olds)
            unsure, acceptances = may_reject(totals, beta_sum, news, trials)
            unsure |= at_most_bits(splat(view.n_topics), news)
            mantissas, exponents = multiply(mantissas, exponents, wholes * acceptances, size)
            store_whole(drawn, 0, news)
            store(lanes, LANES, trials)
            store(lanes, 2 * LANES, wholes * acceptances)

            busy = (at_most_bits(splat(0), rests) | unsure) & (1 << size) - 1
            while busy:
                i = lowest_bit(busy)
                busy &= busy - 1
                row, mix = _locate(places[token + i], width)
                old, new = np.int64(topics[token + i]), np.int64(drawn[i])
                rows[row + old] -= one
                mixes[mix + old] -= one
                moves[row + old] -= 1
                totals[old] -= 1
                if unsure >> i & 1 and (
                    new >= view.n_topics
                    or lanes[LANES + i] * (totals[new] + beta_sum) >= lower.values[new]
                ):
                    state, bits = advance(state)
                    own = pointer_at(scratch.rows, row), pointer_at(all_mixes, mix)
                    new, whole = _draw_exactly(own[0], own[1], view, sums, uniform(bits))
                    log_weight += np.log(max(whole, 1e-36) / max(lanes[2 * LANES + i], 1e-36))
                rows[row + new] += one
                mixes[mix + new] += one
                moves[row + new] += 1
                totals[new] += 1
                topics[token + i] = new
                moved += new != old
                has_drifted |= max(centres[old] - totals[old], totals[new] - centres[new]) > DRIFT
            token += size
        log_weight += log_product(lanes, mantissas, exponents)
        n_changes = drain(moves, words, last - first, width, width, changes, n_changes)
    return n_changes, log_weight, moved


@inlined
def _weigh(
    places: Any, size: int, olds: Any, rows: Any, mixes: Any, inverses: Any, sums: Any, width: int
) -> None:
    """Each token's running sums, without its old topic. Four at a time keep the loads busy."""
    for i in range(0, size, 4):
        row_a, mix_a = _locate(places[i], width)
        row_b, mix_b = _locate(places[min(i + 1, size - 1)], width)
        row_c, mix_c = _locate(places[min(i + 2, size - 1)], width)
        row_d, mix_d = _locate(places[min(i + 3, size - 1)], width)
        old_a, old_b = splat(olds[i]), splat(olds[i + 1])
        old_c, old_d = splat(olds[i + 2]), splat(olds[i + 3])
        a = b = c = d = zero = splat(0)
        ks = lane_numbers()
        for k in range(0, width, LANES):
            by = load(inverses, k)
            a += where_equal(ks, old_a, zero, load(mixes, mix_a + k) * load(rows, row_a + k) * by)
            b += where_equal(ks, old_b, zero, load(mixes, mix_b + k) * load(rows, row_b + k) * by)
            c += where_equal(ks, old_c, zero, load(mixes, mix_c + k) * load(rows, row_c + k) * by)
            d += where_equal(ks, old_d, zero, load(mixes, mix_d + k) * load(rows, row_d + k) * by)
            store(sums, i * width + k, a)
            store(sums, (i + 1) * width + k, b)
            store(sums, (i + 2) * width + k, c)
            store(sums, (i + 3) * width + k, d)
            ks += splat(LANES)


@inlined
def _locate(place: np.uint32, width: int) -> tuple[np.int64, np.int64]:
    """The offsets of a token's word row and document row."""
    return (np.int64(place) & BLOCK_WORDS - 1) * width, (np.int64(place) >> SLOT_BITS) * width


@inner
def _draw_exactly(row: Any, mix: Any, view: View, sums: Any, chance: float) -> tuple[int, float]:
    """A topic from the true weights, and their sum."""
    running, width = splat(0), len(view.totals)
    for k in range(0, width, LANES):
        running += load(mix, k) * load(row, k) / (load(view.totals, k) + splat(view.beta_sum))
        store(sums, k, running)
    whole = total(running)
    return min(draw_one(sums, width, chance * whole), view.n_topics - 1), whole
