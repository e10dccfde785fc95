"""Write a corpus with the shape of the paper's largest, with Zipf frequencies and planted topics.

    python scripts/make_large_corpus.py OUT [--share 0.1]

938,000 pairs, 391M + 209M tokens, 895,000 + 500,000 words. A pair has three of 100 topics. A word
is spelt like `t42r1234`: it belongs to topic 42, in either language, and has about rank 1,234.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from dtopics import Corpus, cluster, stage_progress
from dtopics.corpus.parts import Part
from dtopics.corpus.vocabulary import lone_variants, unknown_phrases
from dtopics.corpus.writer import Provisional, Recipe, finish
from dtopics.sampler.documents import Documents, offsets
from dtopics.settings import Preparing
from dtopics.storage import Draft
from dtopics.text.analyzer import TextSettings

PAIRS = 938_000
TOKENS = {"en": 391_000_000, "fr": 209_000_000}
WORDS = {"en": 895_000, "fr": 500_000}
TOPICS = 100
PART_PAIRS = 2000
SENTENCE = 14
OFF_TOPIC = 0.05
# Frequency is proportional to 1 / (rank + SHIFT), as in text without its stop words.
SHIFT = 100


def make_part(number: int, n_pairs: int) -> dict[str, Documents]:
    rng = np.random.default_rng(number)
    topics = rng.integers(TOPICS, size=3 * n_pairs)
    sides = {}
    for lang, n_words in WORDS.items():
        lengths = (rng.lognormal(-0.5, 1, n_pairs) * TOKENS[lang] / PAIRS).astype(int) + 1
        starts = offsets(lengths)
        size = starts[-1]
        ranks = (SHIFT * (n_words / SHIFT + 1) ** rng.random(size) - SHIFT).astype(np.int32)
        chosen = topics[np.repeat(3 * np.arange(n_pairs), lengths) + rng.integers(3, size=size)]
        words = np.where(rng.random(size) < OFF_TOPIC, ranks, ranks // TOPICS * TOPICS + chosen)
        sentences = np.union1d(starts, np.arange(0, size, SENTENCE))
        sides[lang] = Documents(words.astype(np.int32), starts, sentences)
    return sides


def write_corpus(
    parts: Sequence[Callable[[], dict[str, Documents]]],
    terms: Mapping[str, Sequence[str]],
    out: str,
    progress: cluster.OnStage | None = None,
) -> Corpus:
    """Write a corpus from documents that are word ids already, into each language's `terms`.

    The `parts` are called on the workers, and each gives a run of pairs by sentence.
    """
    langs = list(terms)
    recipe = Recipe(langs, TextSettings.resolve(langs, pretokenized=True), Preparing(min_count=1))
    with Draft(out, "corpus", overwrite=False) as draft, cluster.connect() as client:
        sides = [client.submit(part, pure=False) for part in parts]
        sizes = cluster.gather(client, client.map(count_pairs, sides), "Making", progress)
        made = client.map(number_pairs, sides, offsets(sizes)[:-1].tolist())
        del sides
        words = {lang: client.submit(word_table, own, pure=False) for lang, own in terms.items()}
        return finish(client, draft, recipe, Provisional(made, sizes, words), progress)


def word_table(terms):
    words = pa.array(terms)
    columns = [words, words, lone_variants(words), unknown_phrases(len(words))]
    return pa.table(columns, ["term", "spelling", "variants", "phrases"])


def count_pairs(sides: dict[str, Documents]) -> int:
    return len(next(iter(sides.values())).starts) - 1


def number_pairs(sides: dict[str, Documents], first: int) -> Part:
    ids = pa.array(np.arange(first, first + count_pairs(sides))).cast(pa.string())
    openings = {f"opening_{lang}": pa.repeat("", len(ids)) for lang in sides}
    return Part(pa.table({"id": ids, "title": ids, **openings}), sides)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out")
    parser.add_argument("--share", type=float, default=1.0, help="of the pairs")
    options = parser.parse_args()
    n_pairs = round(PAIRS * options.share)
    parts = [
        partial(make_part, number, min(PART_PAIRS, n_pairs - first))
        for number, first in enumerate(range(0, n_pairs, PART_PAIRS))
    ]
    terms = {lang: [f"t{w % TOPICS}r{w}" for w in range(size)] for lang, size in WORDS.items()}
    with stage_progress() as progress:
        print(write_corpus(parts, terms, options.out, progress=progress).summary())


if __name__ == "__main__":
    main()
