from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from dtopics.sampler.documents import resegment


def zipf_texts(seed, n_tokens):
    """Texts of five sentences of ten words, which favour some words of their own."""
    rng = np.random.default_rng(seed)
    words = (rng.zipf(1.2, n_tokens) + rng.integers(2, size=n_tokens) * seed * 100) % 3000
    texts = np.char.add("w", words.astype(str)).reshape(-1, 5, 10)
    return ["\n".join(map(" ".join, text)) for text in texts]


@pytest.mark.parametrize(("n_parts", "n_tokens"), [(1, 500), (3, 40_000), (20, 5000)])
def test_the_bigrams_are_exactly_the_most_frequent(prepare_rows, monkeypatch, n_parts, n_tokens):
    # A part for each seed, so that local and overall leaders differ.
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", n_tokens // 50)
    texts = [text for seed in range(n_parts) for text in zipf_texts(seed, n_tokens)]
    corpus = prepare_rows([{"xx": text} for text in texts], ["xx"], pretokenized=True, min_count=1)
    assert len(corpus.part_bounds) == n_parts + 1
    documents, vocabulary = corpus.documents("xx"), corpus.vocabulary("xx")
    words = documents.words.tolist()
    assert [vocabulary.terms[word] for word in words] == " ".join(texts).split()

    counts = Counter(b for i, j in pairwise(documents.segments) for b in pairwise(words[i:j]))
    ranked = sorted((b for b in counts if counts[b] > 1), key=lambda b: (-counts[b], b))[:1000]
    assert list(map(tuple, vocabulary.bigrams.tolist())) == ranked
    assert vocabulary.bigram_counts.tolist() == [counts[bigram] for bigram in ranked]
    stored = corpus.documents("xx", segmentation="bigram")
    assert np.array_equal(stored[2], resegment(documents, "bigram", vocabulary.bigrams)[2])
