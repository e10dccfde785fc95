from itertools import pairwise

import numpy as np
import pytest

from dtopics.sampler.documents import Documents, concatenate, offsets, resegment


def flat(documents):
    sentences = [sentence for document in documents for sentence in document]
    return Documents(
        np.array([word for sentence in sentences for word in sentence], np.int32),
        offsets([sum(map(len, document)) for document in documents]),
        offsets([len(sentence) for sentence in sentences]),
    )


def nested(documents):
    words, starts, segments = documents
    assert documents.is_sound(100)
    assert [array.dtype for array in documents] == [np.int32, np.int64, np.int64]
    return [
        [words[a:b].tolist() for a, b in pairwise(segments) if start <= a < stop]
        for start, stop in pairwise(starts)
    ]


@pytest.fixture(params=range(25))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def documents(rng):
    return [
        [rng.integers(4, size=rng.integers(1, 9)).tolist() for _ in range(rng.integers(3))]
        for _ in range(rng.integers(6))
    ]


def test_take_slice_and_concatenate(documents, rng):
    rows = rng.permutation(len(documents))[: rng.integers(5)]
    assert nested(flat(documents).take(rows)) == [documents[row] for row in rows]
    cut = len(documents) // 2
    halves = [flat(documents).slice(0, cut), flat(documents).slice(cut, len(documents))]
    assert nested(halves[1]) == documents[cut:]
    assert nested(concatenate(halves)) == documents


def test_remap_drops_tokens_and_emptied_segments(documents, rng):
    ids = rng.integers(-1, 2, size=4)
    mapped = [[[ids[w] for w in s if ids[w] >= 0] for s in document] for document in documents]
    assert nested(flat(documents).remap(ids)) == [[s for s in d if s] for d in mapped]


def test_bigrams_are_matched_left_to_right_within_sentences(documents, rng):
    bigrams = rng.integers(3, size=(rng.integers(6), 2), dtype=np.int32)

    def cut(sentence):
        while sentence:
            size = 2 if sentence[:2] in bigrams.tolist() else 1
            yield sentence[:size]
            sentence = sentence[size:]

    expected = [[piece for s in document for piece in cut(s)] for document in documents]
    assert nested(resegment(flat(documents), "bigram", bigrams)) == expected
    tokens = [[[word] for s in document for word in s] for document in documents]
    assert nested(resegment(flat(documents), "token", bigrams)) == tokens


@pytest.mark.parametrize(
    ("words", "starts", "segments"),
    [
        ([0, 3], [0, 2], [0, 2]),
        ([0, -1], [0, 2], [0, 2]),
        ([0, 1], [0, 3], [0, 2]),
        ([0, 1], [0, 1, 2], [0, 2]),
        ([0, 1], [0, 2], [0, 1, 1, 2]),
        ([0, 1], [0, 9, 2], [0, 2]),
        ([0, 1], [], [0, 2]),
    ],
)
def test_unsound_documents_are_noticed(words, starts, segments):
    assert not Documents(np.array(words), np.array(starts), np.array(segments)).is_sound(3)
