"""The epochs of BiSkip or BilBOWA over encoded text, on the threads of one machine."""

import time
from typing import Any, NamedTuple

import numpy as np
import psutil

from dtopics.cluster import OnStage
from dtopics.errors import InputError
from dtopics.kernels import bilbowa, biskip
from dtopics.kernels.random import seeded
from dtopics.kernels.simd import aligned_zeros, padded
from dtopics.kernels.skipgram import WordDraws, alias_table
from dtopics.threads import stream
from dtopics.vectors.encoded import EncodedText
from dtopics.vectors.methods import Method

#: Negatives are drawn by word counts raised to this power, as in word2vec.
NOISE_POWER = 0.75


class Trained(NamedTuple):
    matrix: np.ndarray  # float32[words of both languages, dim]
    updates: int  # (word, context) updates
    seconds: float


def train(encoded: EncodedText, settings: Method, threads: int, progress: OnStage) -> Trained:
    """Train on blocks whose links are final. Each epoch takes them in a new order."""
    blocks, sampler = encoded.blocks, make_sampler(encoded, settings)
    tables = _make_tables(int(encoded.bounds[-1]), settings)
    is_biskip = settings.method == "biskip"
    kernel = biskip.train_pairs if is_biskip else bilbowa.train_pairs
    steps = settings.epochs * len(blocks)
    random = np.random.default_rng([settings.seed, 1])
    schedule = (block for _ in range(settings.epochs) for block in random.permutation(len(blocks)))

    def run(item: tuple[int, int]) -> int:
        step, block = item[0], blocks[item[1]]
        order = np.random.default_rng([settings.seed, 2, step]).permutation(len(block.starts) // 2)
        left = (1 - step / steps, 1 - (step + 1) / steps) if is_biskip else (1.0, 1.0)
        rates = (settings.rate * left[0], settings.rate * left[1])
        state = seeded(settings.seed, step)
        return int(kernel(tables, sampler, block, order, rates, settings.cross_weight, state))

    progress("Training", 0, steps)
    # A call with no pairs compiles the kernel, so that the time below is the training's alone.
    kernel(tables, sampler, blocks[0], np.arange(0), (0.0, 0.0), 0.0, seeded(0))
    updates, start = 0, time.perf_counter()
    for done, made in enumerate(stream(run, enumerate(schedule), threads), 1):
        updates += made
        progress("Training", done, steps)
    seconds = time.perf_counter() - start

    # BilBOWA's cross-lingual loss aligns only the input vectors.
    matrix = tables.inputs[:, : settings.dim]
    if not np.abs(matrix).max() < 1e6:
        raise InputError("Training diverged. Lower `rate` or `cross_weight`.")
    if is_biskip:
        matrix += tables.outputs[:, : settings.dim]
    return Trained(matrix, updates, seconds)


def make_sampler(encoded: EncodedText, settings: Method) -> WordDraws:
    keep, accept, alias = [], [], []
    for counts, first in zip(encoded.counts, encoded.bounds, strict=False):
        ratio = (settings.sample or 1.0) * counts.sum() / counts
        keep.append(np.minimum(np.sqrt(ratio) + ratio, 1).astype(np.float32))
        own_accept, own_alias = alias_table(counts**NOISE_POWER)
        accept.append(own_accept)
        alias.append(own_alias + np.int32(first))
    joined = (np.concatenate(keep), np.concatenate(accept), np.concatenate(alias))
    return WordDraws(encoded.bounds, *joined, settings.window, settings.negatives)


def _make_tables(n_words: int, settings: Method) -> Any:
    kind = biskip.Tables if settings.method == "biskip" else bilbowa.Tables
    width = padded(settings.dim)
    needed, memory = 4 * len(kind._fields) * n_words * width, psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"Vectors for {n_words:,} words need {needed / 2**30:.1f} GiB, and this machine has "
            f"{memory / 2**30:.1f}. Lower `dim` or raise `min_count`."
        )
    tables = [aligned_zeros(n_words * width, np.float32).reshape(-1, width) for _ in kind._fields]
    inputs = tables[0]
    np.random.default_rng([settings.seed, 0]).random(dtype=np.float32, out=inputs)
    inputs -= 0.5
    inputs /= settings.dim
    inputs[:, settings.dim :] = 0
    for squares in tables[2:]:
        squares[:] = bilbowa.FIRST_SQUARE
    return kind(*tables)
