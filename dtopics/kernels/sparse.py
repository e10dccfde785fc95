"""Resampling one-token segments at a cost that follows the topics a pair uses, not K.

A token's weights split into Σ (Ω + λ·Ω')[k]·φ[k,w], over the pair's listed topics, and
Σ α[k]·φ[k,w], over all K. The second sum is tiny, so a bound stands in for it, and it is worked out
only when a draw lands under the bound. That is exact.
"""

from typing import Any, NamedTuple

import numpy as np

from dtopics.kernels.compiling import inner, lean
from dtopics.kernels.counts import STRIDE, Counts, reserve, trimmed
from dtopics.kernels.draw import BATCH, draw_batch, draw_one
from dtopics.kernels.layout import BLOCK_WORDS, SLOT_BITS, Singles
from dtopics.kernels.lists import CHUNK, Lists, count_in, list_topics, unlist_topics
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
    equal_bits,
    gather,
    lane_numbers,
    largest,
    load,
    load_bits,
    lowest_bit,
    maximum,
    pointer,
    pointer_at,
    splat,
    store,
    total,
    where_at_most,
    where_equal,
)
from dtopics.kernels.view import Outcome, View, expand

# Bounds are raised by this factor, which covers the rounding of their sums.
_MARGIN = 1.001


class _Scratch(NamedTuple):
    rows: np.ndarray  # float32: Ψ + β of a block's words, which is β where nothing is marked
    moves: np.ndarray  # int32: the changes to them
    marks: np.ndarray  # int64: a bit for each of their cells that has been touched
    shares: np.ndarray  # float32: α[k] over the lower bound of its total at the block's start
    bounds: np.ndarray  # float32: for each word, at least Σ shares[k] · (Ψ + β)[k]
    sums: np.ndarray  # float32: a row of running sums for each token of a batch
    listed: np.ndarray  # float32: the topics that those sums go with
    lanes: np.ndarray  # float32: vectors whose lanes are read one at a time


def suits_sparse(cells: int, n_documents: int, alpha: np.ndarray) -> bool:
    """Whether this kernel is the quicker, with `cells` counts in the documents.

    It goes by counts, never by timings, so that the choice is part of what the seed decides.
    """
    return bool((cells / n_documents + alpha.sum()) * 5 + 170 < len(alpha))


def sweep_sparse(
    singles: Singles, topics: np.ndarray, mixes: np.ndarray, view: View, state: np.uint64
) -> Outcome:
    """As `sweep_singles`."""
    width = len(view.totals)
    cells = min(BLOCK_WORDS, len(singles.words)) * width + STRIDE
    scratch = _Scratch(
        np.full(cells, view.beta, np.float32),
        np.zeros(cells, np.int32),
        np.zeros(cells // STRIDE, np.int64),
        aligned_zeros(width, np.float32),
        aligned_zeros(BLOCK_WORDS, np.float32),
        aligned_zeros(BATCH * width, np.float32),
        aligned_zeros(BATCH * width, np.float32),
        aligned_empty(5 * LANES, np.float32),
    )
    lists, changes = (
        Lists.room(mixes, width),
        reserve(min(2 * len(topics), len(singles.words) * width)),
    )
    list_topics(mixes, view.alpha, lists)
    size, *found = _sample_sparse(
        singles, topics, lists, view, LowerBounds.of(width), scratch, changes, state
    )
    unlist_topics(mixes, view.alpha, lists)
    return Outcome(trimmed(changes, size), *found)


@lean
def _sample_sparse(
    singles: Singles,
    all_topics: np.ndarray,
    lists: Lists,
    view: View,
    lower: LowerBounds,
    scratch: _Scratch,
    changes: Counts,
    state: np.uint64,
) -> tuple[np.int64, float, np.int64]:
    places, topics, totals = pointer(singles.places), pointer(all_topics), pointer(view.totals)
    rows, moves, marks = pointer(scratch.rows), pointer(scratch.moves), pointer(scratch.marks)
    sums, lanes, bounds = pointer(scratch.sums), pointer(scratch.lanes), pointer(scratch.bounds)
    floors, ceilings, shares = (
        pointer(lower.floors),
        pointer(lower.ceilings),
        pointer(scratch.shares),
    )
    width, beta_sum, one = len(view.totals), np.float32(view.beta_sum), np.float32(1)
    n_changes = token = moved = np.int64(0)
    log_weight = 0.0
    set_lower_bounds(lower, view.totals, beta_sum)
    for block in range(len(singles.block_words) - 1):
        first, last = singles.block_words[block], singles.block_words[block + 1]
        words = pointer_at(singles.words, first)
        expand(rows, words, last - first, view, marks)
        _set_word_bounds(scratch, last - first, view, lower)
        mantissas, exponents, growth = splat(1), splat(0), np.float32(_MARGIN)
        for batch in range(singles.block_batches[block], singles.block_batches[block + 1]):
            size, has_drifted = np.int64(singles.batch_sizes[batch]), False
            olds = load_bits(topics, token, size, 0, 16)
            store(lanes, 0, olds)
            depth = _weigh(pointer_at(singles.places, token), size, lists, lower, scratch, width)

            slots = load_bits(places, token, size, 0, SLOT_BITS)
            extra = gather(bounds, splat(0), 0, slots) * splat(growth)
            state, chances, trials = uniforms(state)
            entries, past, wholes = draw_batch(sums, width, depth, chances, extra)
            news = gather(scratch.listed, lane_numbers(), width, entries)
            is_odd = at_most_bits(past, splat(0)) | at_most_bits(splat(view.n_topics), news)
            news = where_at_most(splat(view.n_topics), news, olds, news)
            unsure, acceptances = may_reject(gather(lower.inverses, splat(0), 0, news), trials)
            fits = maximum(wholes - extra, extra) * acceptances
            mantissas, exponents = multiply(mantissas, exponents, fits, size)
            store(lanes, LANES, news)
            store(lanes, 2 * LANES, trials)
            store(lanes, 3 * LANES, fits)
            store(lanes, 4 * LANES, where_at_most(past, splat(0), past + extra, wholes))

            busy = (~equal_bits(news, olds) | unsure | is_odd) & (1 << size) - 1
            while busy:
                i = lowest_bit(busy)
                busy &= busy - 1
                place = np.int64(places[token + i])
                slot, document = place & BLOCK_WORDS - 1, place >> SLOT_BITS
                row, old, new = (
                    slot * width,
                    np.int64(topics[token + i]),
                    np.int64(lanes[LANES + i]),
                )
                rows[row + old] -= one
                moves[row + old] -= 1
                totals[old] -= 1
                count_in(lists, document, old, -one, width)
                if is_odd >> i & 1 or (
                    unsure >> i & 1
                    and lanes[2 * LANES + i] * (totals[new] + beta_sum) >= lower.values[new]
                ):
                    state, bits = advance(state)
                    under = lanes[4 * LANES + i] if is_odd >> i & 1 else np.float32(np.inf)
                    own = pointer_at(scratch.rows, row)
                    new, whole = _draw_exactly(
                        own, lists, document, view, sums, under, uniform(bits)
                    )
                    log_weight += np.log(max(whole, 1e-36) / max(lanes[3 * LANES + i], 1e-36))
                rows[row + new] += one
                moves[row + new] += 1
                marks[(row + new) >> 6] |= 1 << ((row + new) & 63)
                totals[new] += 1
                count_in(lists, document, new, one, width)
                bounds[slot] += shares[new]
                topics[token + i] = new
                moved += new != old
                has_drifted |= (totals[old] < floors[old]) | (totals[new] > ceilings[new])
            token += size
            if has_drifted:
                set_lower_bounds(lower, view.totals, beta_sum)
                growth = _growth(scratch, view, lower)
        log_weight += log_product(lanes, mantissas, exponents)
        n_changes = _clear(scratch, words, last - first, view, changes, n_changes)
    return n_changes, log_weight, moved


@inner
def _weigh(
    places: Any, size: int, lists: Lists, lower: LowerBounds, scratch: _Scratch, width: int
) -> int:
    """Each token's running sums over its list, without itself. Gives the longest list's length."""
    chunks, entries, step = pointer(lists.chunks), pointer(lists.entries), len(lists.chunks) * CHUNK
    olds, depth = pointer(scratch.lanes), 1
    for i in range(size):
        depth = max(depth, chunks[np.int64(places[i]) >> SLOT_BITS])
    for i in range(size):
        slot, document = np.int64(places[i]) & BLOCK_WORDS - 1, np.int64(places[i]) >> SLOT_BITS
        row, old, running = pointer_at(scratch.rows, slot * width), splat(olds[i]), splat(0)
        ks = splat(width)
        for chunk in range(depth):
            if chunk < chunks[document]:
                at = chunk * step + document * CHUNK
                ks = load(entries, at)
                itself = where_equal(ks, old, splat(1), splat(0))
                weights = maximum(load(entries, at + LANES) - itself, splat(0))
                weights *= maximum(gather(row, splat(0), 0, ks) - itself, splat(0))
                running += weights * gather(lower.inverses, splat(0), 0, ks)
            store(scratch.sums, i * width + chunk * LANES, running)
            store(scratch.listed, i * width + chunk * LANES, ks)
    return depth * LANES


@inner
def _draw_exactly(
    row: Any, lists: Lists, document: int, view: View, sums: Any, under: float, chance: float
) -> tuple[int, float]:
    """A topic, and the true sum of the weights.

    If `under` falls within the α terms it picks one. Otherwise the draw is made again.
    """
    width, beta_sum, running = len(view.totals), np.float32(view.beta_sum), splat(0)
    for k in range(0, width, LANES):
        running += load(view.alpha, k) * load(row, k) / (load(view.totals, k) + splat(beta_sum))
        store(sums, k, running)
    prior = whole = total(running)
    entries, step = pointer_at(lists.entries, document * CHUNK), len(lists.chunks) * CHUNK
    running, own = splat(0), lists.chunks[document] * LANES
    for k in range(0, own, LANES):
        ks = load(entries, k // LANES * step)
        ks = where_at_most(splat(width), ks, splat(0), ks)
        masses = gather(view.totals, splat(0), 0, ks) + splat(beta_sum)
        running += load(entries, k // LANES * step + LANES) * gather(row, splat(0), 0, ks) / masses
        store(sums, width + k, running)
    whole += total(running)
    target = under if under < prior else chance * whole
    if target < prior:
        return min(draw_one(sums, width, target), view.n_topics - 1), whole
    entry = draw_one(pointer_at(sums, width), own, target - prior)
    return min(int(entries[entry // LANES * step + entry % LANES]), view.n_topics - 1), whole


@inner
def _set_word_bounds(scratch: _Scratch, n_words: int, view: View, lower: LowerBounds) -> None:
    width, summed = len(view.totals), splat(0)
    for k in range(0, width, LANES):
        store(scratch.shares, k, load(view.alpha, k) * load(lower.inverses, k))
        summed += load(scratch.shares, k)
    bounds, rows, shares = pointer(scratch.bounds), pointer(scratch.rows), pointer(scratch.shares)
    for word in range(n_words):
        bounds[word] = total(summed) * view.beta
    for stride in range((n_words * width + STRIDE - 1) // STRIDE):
        bits = scratch.marks[stride]
        while bits:
            at = stride * STRIDE + lowest_bit(bits)
            bits &= bits - 1
            slot = np.int64(np.uint32(at) // np.uint32(width))
            bounds[slot] += rows[at] * shares[at - slot * width]


@inner
def _growth(scratch: _Scratch, view: View, lower: LowerBounds) -> np.float32:
    """The factor by which the words' bounds must grow, as totals have fallen in this block."""
    most = splat(1)
    for k in range(0, len(view.totals), LANES):
        share = load(view.alpha, k) * load(lower.inverses, k)
        most = maximum(share / maximum(load(scratch.shares, k), splat(1e-30)), most)
    return np.float32(largest(most) * _MARGIN)


@inner
def _clear(scratch: _Scratch, words: Any, n_words: int, view: View, out: Counts, size: int) -> int:
    """As `drain`, for the marked cells alone, which get their β back."""
    rows, moves, marks = pointer(scratch.rows), pointer(scratch.moves), pointer(scratch.marks)
    cells, values, width = pointer(out.cells), pointer(out.values), len(view.totals)
    for stride in range((n_words * width + STRIDE - 1) // STRIDE):
        bits, marks[stride] = marks[stride], 0
        while bits:
            at = stride * STRIDE + lowest_bit(bits)
            bits &= bits - 1
            slot = np.int64(np.uint32(at) // np.uint32(width))
            cells[size], values[size] = (words[slot] - slot) * width + at, moves[at]
            size += moves[at] != 0
            rows[at], moves[at] = view.beta, 0
    return size
