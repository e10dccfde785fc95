from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from dtopics.corpus.vocabulary import read_vocabulary, unknown_phrases, write_vocabularies
from dtopics.sampler.documents import resegment
from dtopics.storage import Draft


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


def test_a_vocabulary_may_have_no_bigrams_and_no_record_of_phrases(sample_corpus, tmp_path):
    whole = sample_corpus.vocabulary("en")
    none = {"bigrams": whole.bigrams[:0], "bigram_counts": whole.bigram_counts[:0]}
    with Draft(tmp_path / "words", "model", False) as draft:
        bare = replace(whole, phrases=unknown_phrases(len(whole)), **none)
        write_vocabularies(draft.folder, {"en": bare})
        draft.commit({})
    read = read_vocabulary(draft.folder, "en", len(whole))
    assert (read.terms, read.bigrams.shape) == (whole.terms, (0, 2))
    assert read.written(0, 1) == " ".join(whole.spellings[:2])
