"""Gibbs sampling of new documents' topics with φ fixed."""

from typing import NamedTuple

import numpy as np

from dtopics.kernels.compiling import kernel
from dtopics.kernels.draw import BATCH, draw_batch
from dtopics.kernels.random import advance, derive, uniform
from dtopics.kernels.simd import (
    LANES,
    aligned_zeros,
    load,
    pointer,
    prefetch,
    splat,
    store,
    store_whole,
)

# Keeps a long segment's hopeless topics clear of subnormal floats, which are slow.
_NEGLIGIBLE = 1e-25


class Chains(NamedTuple):
    """Pairs to infer, each a Markov chain of its own. Arrays of offsets go (languages, pairs)."""

    likelihoods: np.ndarray  # float32 rows of `width`: Π φ[k,w] of a segment, up to a factor
    rows: np.ndarray  # int32 per segment: its row of `likelihoods`
    starts: np.ndarray  # int64: each document's first segment
    stops: np.ndarray  # int64: the end of its segments
    lambdas: np.ndarray  # float64 per pair
    states: np.ndarray  # uint64 per pair: its generator


@kernel
def absorb(states: np.ndarray, words: np.ndarray, starts: np.ndarray) -> None:
    """Make each generator depend on its document's words."""
    for document in range(len(states)):
        state = derive(states[document], starts[document + 1] - starts[document])
        for token in range(starts[document], starts[document + 1]):
            state = derive(state, words[token])
        states[document] = state


@kernel
def multiply_rows(
    table: np.ndarray, slots: np.ndarray, starts: np.ndarray, stops: np.ndarray, out: np.ndarray
) -> None:
    """Set `out[i]` to the product of rows `slots[starts[i]:stops[i]]`, up to a factor."""
    width = table.shape[1]
    product, logs = np.empty(width), np.empty(width)
    for segment in range(len(starts)):
        product[:] = 1
        logs[:] = 0
        size = stops[segment] - starts[segment]
        for step in range(size):
            row = table[slots[starts[segment] + step]]
            for k in range(width):
                product[k] *= row[k]
            # φ is above 1e-18, so sixteen factors fit a float64.
            if size > 16 and (step % 16 == 15 or step == size - 1):
                logs += np.log(product)
                product[:] = 1
        if size > 16:
            product[:] = np.exp(logs - logs.max())
        scale = 1 / product.max()
        for k in range(width):
            out[segment, k] = product[k] * scale if product[k] * scale > _NEGLIGIBLE else 0


@kernel
def fold_in(
    chains: Chains, alpha: np.ndarray, n_topics: int, sweeps: int, burn_in: int
) -> np.ndarray:
    """Ω summed over the sweeps after burn-in, as (languages, pairs, width).

    `BATCH` lanes each work through one pair at a time, in step, so that their draws overlap. A
    pair's result does not depend on its lane or its neighbours.
    """
    (n_languages, n_pairs), width = chains.starts.shape, len(alpha)
    stride = width + LANES
    summed = np.zeros((n_languages, n_pairs, width))
    # Topic `width` is a spare cell, from which the first sweep takes each segment.
    topics = np.full(len(chains.rows), width, np.uint16)
    mixes = aligned_zeros(BATCH * stride, np.float32)
    sums = aligned_zeros(BATCH * width + BATCH, np.float32)  # then each lane's random number
    counts = np.zeros((BATCH, n_languages, width), np.float32)
    priors = np.zeros((BATCH, width), np.float32)  # α + λ·Ω' of the lane's present document
    pairs, visits = np.full(BATCH, -1), np.zeros(BATCH, np.int64)
    at, ends = np.zeros(BATCH, np.int64), np.zeros(BATCH, np.int64)
    states, drawn = np.zeros(BATCH, np.uint64), np.zeros(BATCH, np.int32)
    active = np.zeros(BATCH, np.int64)
    waiting = 0
    while True:
        n_active, steps = 0, len(topics)
        for lane in range(BATCH):
            mix, prior = mixes[lane * stride : (lane + 1) * stride], priors[lane]
            while at[lane] == ends[lane] and (pairs[lane] >= 0 or waiting < n_pairs):
                if pairs[lane] < 0:
                    pairs[lane], visits[lane], states[lane] = waiting, 0, chains.states[waiting]
                    counts[lane] = 0
                    waiting += 1
                else:
                    sweep, language = divmod(visits[lane], n_languages)
                    own, total = counts[lane, language], summed[language, pairs[lane]]
                    for k in range(width):
                        own[k] = np.int32(mix[k] - prior[k] + np.float32(0.5))
                    if sweep >= burn_in:
                        for k in range(width):
                            total[k] += own[k]
                    visits[lane] += 1
                if visits[lane] == sweeps * n_languages:
                    pairs[lane] = -1
                    continue
                pair, language = pairs[lane], visits[lane] % n_languages
                _enter(counts[lane], language, chains.lambdas[pair], alpha, prior, mix)
                at[lane], ends[lane] = chains.starts[language, pair], chains.stops[language, pair]
            if at[lane] < ends[lane]:
                active[n_active] = lane
                n_active += 1
                steps = min(steps, ends[lane] - at[lane])
        if n_active == 0:
            return summed
        _step(chains, topics, mixes, sums, active[:n_active], at, states, drawn, steps, n_topics)


@kernel
def _enter(
    counts: np.ndarray,
    language: int,
    coupling: float,
    alpha: np.ndarray,
    prior: np.ndarray,
    mix: np.ndarray,
) -> None:
    for k in range(len(prior)):
        prior[k] = alpha[k]
    for other in range(len(counts)):
        if other != language:
            for k in range(len(prior)):
                prior[k] += np.float32(coupling) * counts[other, k]
    for k in range(len(prior)):
        mix[k] = counts[language, k] + prior[k]


@kernel
def _step(
    chains: Chains,
    all_topics: np.ndarray,
    lane_mixes: np.ndarray,
    running_sums: np.ndarray,
    active: np.ndarray,
    positions: np.ndarray,
    generators: np.ndarray,
    choices: np.ndarray,
    steps: int,
    n_topics: int,
) -> None:
    """Resample the next `steps` segments of every active lane."""
    table, rows, topics = pointer(chains.likelihoods), pointer(chains.rows), pointer(all_topics)
    mixes, sums, drawn = pointer(lane_mixes), pointer(running_sums), pointer(choices)
    lanes, at, states = pointer(active), pointer(positions), pointer(generators)
    stride, last, one = len(lane_mixes) // BATCH, len(all_topics) - 1, np.float32(1)
    width = stride - LANES
    for _ in range(steps):
        for i in range(len(active)):
            lane = lanes[i]
            mixes[lane * stride + topics[at[lane]]] -= one
            states[lane], bits = advance(states[lane])
            sums[BATCH * width + i] = uniform(bits)
        for i in range(len(active)):
            lane = lanes[i]
            row, coming = rows[at[lane]] * width, rows[min(at[lane] + 1, last)] * width
            running = splat(0)
            for k in range(0, width, LANES):
                running += load(mixes, lane * stride + k) * load(table, row + k)
                store(sums, i * width + k, running)
                prefetch(table, coming + k)
        chances = load(sums, BATCH * width)
        store_whole(drawn, 0, draw_batch(sums, width, width, chances, splat(0))[0])
        for i in range(len(active)):
            lane, topic = lanes[i], min(drawn[i], n_topics - 1)
            mixes[lane * stride + topic] += one
            topics[at[lane]] = topic
            at[lane] += 1


@kernel
def to_likelihoods(counts: np.ndarray, beta: float, masses: np.ndarray, out: np.ndarray) -> None:
    """φ from rows of Ψ. The padding gets less than any real topic can, but more than zero."""
    inverses = (1 / masses).astype(np.float32)
    for word in range(len(counts)):
        source, target = counts[word], out[word]
        for k in range(len(inverses)):
            target[k] = (np.float32(source[k]) + np.float32(beta)) * inverses[k]
        target[len(inverses) :] = 1e-18
