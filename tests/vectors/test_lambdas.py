import warnings
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from dtopics import DtopicsWarning, InputError, prepare
from dtopics.vectors.cosines import cosines, pair_lambdas
from dtopics.vectors.files import WordVectors
from tests.folders import write_vectors

LANGS = ["aa", "bb", "cc"]
WORDS = [f"w{n}" for n in range(30)]
PAIRS = 40

pytestmark = pytest.mark.filterwarnings("ignore:.*no known word")


def corpus_of(folder, texts, client, **options):
    with warnings.catch_warnings(action="ignore"):
        frame = pd.DataFrame(texts)
        return prepare(frame, list(texts), folder, min_count=1, client=client, **options)


@pytest.fixture(scope="module")
def texts():
    random = np.random.default_rng(0)
    made = {
        lang: [" ".join(random.choice(WORDS, random.integers(3, 12))) for _ in range(PAIRS)]
        for lang in LANGS
    }
    made["aa"][3], made["bb"][5] = "", WORDS[-1]
    return made


@pytest.fixture(scope="module")
def matrices():
    """The last five words have no vector, and the rest share a direction."""
    random = np.random.default_rng(1)
    return {lang: np.round(random.normal(0.5, 1, (25, 4)), 2) for lang in LANGS}


@pytest.fixture(scope="module")
def vectors(tmp_path_factory, matrices):
    folder = tmp_path_factory.mktemp("vectors")
    write_vectors(folder, {lang: WordVectors(WORDS[:25], m) for lang, m in matrices.items()})
    return folder


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, texts, client):
    two = {lang: texts[lang] for lang in LANGS[:2]}
    return corpus_of(tmp_path_factory.mktemp("corpus"), two, client, pretokenized=True)


def directions(texts, matrix, means):
    """Each text's unit mean vector, or NaN."""
    documents = [[WORDS.index(w) for w in text.split() if w in WORDS[:25]] for text in texts]
    weights, centre = np.ones(25), 0
    if means == "centred":
        holders = Counter(word for document in documents for word in set(document))
        weights = np.log((len(texts) + 1) / np.array([holders[word] for word in range(25)]))
        tokens = [word for document in documents for word in document]
        centre = np.average(matrix[tokens], 0, weights[tokens])
    found = [
        np.average(matrix[d], 0, weights[d]) - centre if d else [np.nan] * 4 for d in documents
    ]
    return np.array(found) / np.linalg.norm(found, axis=1, keepdims=True)


@pytest.mark.parametrize("means", ["plain", "centred"])
def test_lambda_is_the_clipped_cosine_of_the_means(corpus, vectors, texts, matrices, client, means):
    a, b = (directions(texts[lang], matrices[lang], means) for lang in LANGS[:2])
    expected = np.clip((a * b).sum(axis=1), 0, 1)
    median = np.nanmedian(expected)
    with pytest.warns(DtopicsWarning, match="2 of 40 pairs .* median"):
        found = pair_lambdas(corpus, vectors, means=means, client=client)
    np.testing.assert_allclose(found.values, np.nan_to_num(expected, nan=median), atol=1e-5)
    assert np.flatnonzero(found.unscored).tolist() == [3, 5]
    tokens = " ".join(texts["aa"]).split()
    assert found.coverage["aa"] == pytest.approx((25 / 30, np.isin(tokens, WORDS[:25]).mean()))

    # Other pairs are scored with the fitted statistics, not their own.
    others = {
        "aa": corpus.documents("aa").take([0, 3, 9]),
        "bb": corpus.documents("bb").take([7, 1, 2]),
    }
    expected = np.clip((a[[0, 3, 9]] * b[[7, 1, 2]]).sum(axis=1), 0, 1)
    np.testing.assert_allclose(cosines(found._terms, others), expected, atol=1e-5)


def test_three_languages_average_the_sides_they_have(tmp_path, texts, matrices, vectors, client):
    corpus = corpus_of(tmp_path, texts, client, pretokenized=True)
    a, b, c = (directions(texts[lang], matrices[lang], "plain") for lang in LANGS)
    expected = np.nanmean([(x * y).sum(axis=1) for x, y in [(a, b), (a, c), (b, c)]], axis=0)
    found = pair_lambdas(corpus, vectors, means="plain", client=client)
    np.testing.assert_allclose(found.values, np.clip(expected, 0, 1), atol=1e-5)


@pytest.mark.slow
def test_worker_processes_give_the_same_bits(corpus, vectors, client, process_client):
    here, there = (pair_lambdas(corpus.url, vectors, client=c) for c in (client, process_client))
    assert np.asarray(here).tolist() == there.values.tolist()


def test_a_stem_takes_its_usual_spelling_or_else_a_sibling(tmp_path, client):
    texts = {"en": ["Running running runs", "elections"], "es": ["correr", "votaciones"]}
    corpus = corpus_of(tmp_path / "corpus", texts, client)
    (tmp_path / "en.vec").write_text("runs 0 1\nRunning 1 0\nelection 3 4\n")
    (tmp_path / "es.vec").write_text("correr 1 0\nvotaciones 0 1\n")
    found = pair_lambdas(corpus, tmp_path, means="plain", client=client)
    np.testing.assert_allclose(found.values, [1, 0.8], atol=1e-6)


def test_vectors_that_miss_the_corpus_are_refused_or_noted(corpus, matrices, tmp_path, client):
    def run(known):
        words = [*WORDS[:known], "other"]
        sides = {lang: WordVectors(words, matrices[lang][: known + 1]) for lang in LANGS}
        write_vectors(tmp_path, sides)
        return pair_lambdas(corpus, tmp_path, client=client)

    for known in (0, 1):
        with pytest.raises(InputError, match=r"aa.vec has vectors for only \d\.\d% of the corpus"):
            run(known)
    with pytest.warns(DtopicsWarning, match="λ will be noisy"):
        run(10)
