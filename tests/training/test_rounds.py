"""Whole runs on Dask: the counts add up, topics are found, and the cluster changes no bit."""

import os
import subprocess
import sys

import numpy as np
import pytest

import dtopics
from dtopics import TopicModel
from dtopics.sampler.documents import even_bounds
from dtopics.settings import MODELS
from dtopics.training.job import default_partitions
from dtopics.training.workers import share_out
from tests.planted import TOPICS, WORDS, assert_same_model, planted_pairs, prepare


def recount(model, corpus, lang, segmentation):
    tokens = model.assignments(lang).compute(scheduler="sync")
    side = corpus.documents(lang, segmentation=segmentation)
    assert tokens["word"].tolist() == side.words.tolist()
    topics, firsts = tokens["topic"].to_numpy(), side.segments[:-1]
    assert (topics == topics[firsts].repeat(np.diff(side.segments))).all()
    words = np.zeros((model.n_topics, corpus.n_words(lang)))
    np.add.at(words, (topics, side.words), 1)
    documents = np.zeros((corpus.n_pairs, model.n_topics))
    np.add.at(documents, (side.starts.searchsorted(firsts, "right") - 1, topics[firsts]), 1)
    return words, documents


def normalised(table):
    return table / table.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("name", "segmentation"),
    [("bilda", "token"), ("segbilda-s", "sentence"), ("segbilda-b", "bigram")],
)
@pytest.mark.parametrize(
    ("n_topics", "how", "sweeps"),
    [(7, {}, 1), (19, {"sync_every": 3}, 7), (700, {"sync_every": 2, "overlap": True}, 12)],
)
def test_estimates_equal_a_recount(planted, client, name, segmentation, n_topics, how, sweeps):
    lambdas = np.random.default_rng(0).random(planted.n_pairs)
    model = TopicModel(f"lambda-{name}", n_topics, partitions=3, **how)
    model.fit(planted, sweeps, lambdas=lambdas, client=client)
    counts = {lang: recount(model, planted, lang, segmentation) for lang in planted.langs}
    for lang, other in [("en", "es"), ("es", "en")]:
        words, documents = counts[lang]
        np.testing.assert_allclose(
            model.topic_word(lang), normalised(words + model.priors[1][lang]), rtol=1e-12
        )
        weights = documents + 1 / n_topics + lambdas[:, None] * counts[other][1]
        np.testing.assert_allclose(model.doc_topics(lang), normalised(weights), rtol=1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_planted_topics_get_one_number_in_both_languages(planted, client, name):
    # A few spare topics, since a chain that starts with two subjects in one topic stays so.
    model = TopicModel(name, 2 * TOPICS, partitions=2).fit(planted, 100, client=client)
    theta = model.doc_topics("en")
    for subject in range(TOPICS):
        topic = theta[subject::TOPICS].mean(axis=0).argmax()
        for lang in planted.langs:
            top = model.top_words(lang, WORDS // 2)[topic]
            assert all(word.startswith(f"{lang}{subject}w") for word in top)


@pytest.mark.parametrize("name", ["bilda", "segbilda-s", "segbilda-b"])
def test_lambda_one_is_the_plain_model(planted, client, name):
    plain = TopicModel(name, 9, partitions=2).fit(planted, 10, client=client)
    coupled = TopicModel(f"lambda-{name}", 9, partitions=2).fit(
        planted, 10, lambdas=1, client=client
    )
    assert_same_model(plain, coupled)


def test_sentences_of_one_token_are_the_token_model(tmp_path, client):
    corpus = prepare(planted_pairs(30).replace(" ", "\n", regex=True), tmp_path / "corpus", client)
    models = [
        TopicModel(name, 5).fit(corpus, 10, client=client) for name in ("bilda", "segbilda-s")
    ]
    assert_same_model(*models)


@pytest.fixture(scope="module")
def long_pairs(tmp_path_factory, client):
    return prepare(planted_pairs(150, sentences=120), tmp_path_factory.mktemp("long"), client)


@pytest.mark.parametrize("name", ["bilda", "segbilda-s", "segbilda-b"])
def test_log_likelihood_is_that_of_the_words_under_theta_and_phi(long_pairs, client, name):
    model = TopicModel(name, 4).fit(long_pairs, 40, client=client)
    for lang in model.langs:
        side = long_pairs.documents(lang)
        theta = model.doc_topics(lang).repeat(np.diff(side.starts), axis=0)
        direct = np.log((theta * model.topic_word(lang).T[side.words]).sum(axis=1)).mean()
        # The history leaves each segment out of its own estimate, so it is a little lower.
        assert direct - 0.06 < model.history[f"log_likelihood_{lang}"].iloc[-1] < direct + 0.005


@pytest.mark.parametrize(
    ("settings", "run"),
    [
        ({"model": "bilda", "n_topics": 400}, {"sweeps": 12}),
        ({"model": "segbilda-s", "n_topics": 6, "sync_every": 3}, {"sweeps": 10}),
        ({"model": "segbilda-b", "n_topics": 6, "overlap": True}, {"sweeps": 23}),
        (
            {"model": "lambda-bilda", "n_topics": 5},
            {"sweeps": 5, "lambdas": np.linspace(0, 1, 120)},
        ),
        (
            {"model": "lambda-segbilda-b", "n_topics": 9, "optimize_priors": True, "sync_every": 4},
            {"sweeps": 45, "average": 8},
        ),
    ],
)
def test_the_cluster_changes_no_bit(planted, client, process_client, settings, run):
    def fitted(**where):
        return TopicModel(**settings, seed=3, partitions=7).fit(planted, **run, **where)

    one_thread = fitted(workers=1)
    assert_same_model(one_thread, fitted(client=client))
    assert_same_model(one_thread, fitted(client=process_client))


@pytest.mark.parametrize("name", ["bilda", "segbilda-s", "segbilda-b"])
def test_overlap_delays_only_the_changes_of_other_partitions(planted, client, name):
    def fitted(sweeps, **how):
        return TopicModel(name, 9, **how).fit(planted, sweeps, client=client)

    def topics(sweeps, **how):
        return fitted(sweeps, partitions=3, **how).assignments("en")["topic"].compute().tolist()

    assert_same_model(fitted(13, partitions=1), fitted(13, partitions=1, overlap=True))
    # The first sweep's changes are too late for the second, but not for the third.
    assert topics(2, overlap=True) == topics(2, sync_every=3) != topics(2)
    assert topics(3, overlap=True) != topics(3, sync_every=3)


def test_an_overlapped_run_resumes_to_the_same_bits(planted, client, tmp_path):
    def fitted(sweeps, **where):
        model = TopicModel(n_topics=9, partitions=3, overlap=True)
        return model.fit(planted, sweeps, client=client, **where)

    fitted(10, out=tmp_path / "model")
    assert_same_model(fitted(25, out=tmp_path / "model", resume=True), whole := fitted(25))
    assert whole.history["sweep"].tolist() == list(range(1, 26))


def test_the_seed_changes_the_model(planted, client):
    models = [TopicModel("bilda", 5, seed=seed).fit(planted, 2, client=client) for seed in (0, 1)]
    assert not np.array_equal(*(model.topic_word("en") for model in models))


@pytest.mark.slow
def test_a_generic_cpu_gives_the_same_bits(planted, client, tmp_path):
    """With no AVX, LLVM lowers the vectors to four registers of four lanes, as it does on Arm."""
    script = (
        "import sys, numpy, dtopics\n"
        "for name, k in [('segbilda-s', 21), ('segbilda-b', 400)]:\n"
        "    model = dtopics.TopicModel(name, k)\n"
        "    model.fit(sys.argv[1], 15, out=f'{sys.argv[2]}/{name}')\n"
        "numpy.save(f'{sys.argv[2]}/theta.npy', model.transform(['en0w1 en0w2 en1w3'], 'en'))"
    )
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-c", script, planted.url, tmp_path]
    subprocess.run(command, env=os.environ | generic, check=True)
    for name, n_topics in [("segbilda-s", 21), ("segbilda-b", 400)]:
        here = TopicModel(name, n_topics).fit(planted, 15, client=client)
        there = dtopics.load(tmp_path / name)
        np.testing.assert_array_equal(here.topic_word("en"), there.topic_word("en"))
    theta = here.transform(["en0w1 en0w2 en1w3"], "en")
    np.testing.assert_array_equal(theta, np.load(tmp_path / "theta.npy"))


def test_averages_are_the_mean_of_the_last_states(planted, client):
    def fitted(sweeps, **run):
        return TopicModel("bilda", 6, partitions=2).fit(planted, sweeps, client=client, **run)

    models = map(fitted, (4, 5, 6))
    states = [[recount(each, planted, lang, "token") for lang in planted.langs] for each in models]
    words = np.mean([state[0][0] for state in states], axis=0)
    documents = np.mean([state[0][1] + state[1][1] for state in states], axis=0)
    averaged = fitted(6, average=3)
    np.testing.assert_allclose(
        averaged.topic_word("en"), normalised(words + averaged.priors[1]["en"])
    )
    np.testing.assert_allclose(averaged.doc_topics("en"), normalised(documents + 1 / 6))


@pytest.mark.parametrize("seed", range(20))
def test_work_is_shared_out_whole(seed):
    rng = np.random.default_rng(seed)
    weights = rng.choice([0, 1, 5, 1000], rng.integers(1, 40))
    parts = int(rng.integers(1, len(weights) + 1))
    bounds = even_bounds(weights, parts)
    assert (bounds[0], bounds[-1], len(bounds)) == (0, len(weights), parts + 1)
    assert np.diff(bounds).min() >= 1
    workers = {str(i): int(threads) for i, threads in enumerate(rng.integers(1, 9, seed + 1))}
    shares = share_out(parts, workers)
    assert [number for share in shares.values() for number in share] == list(range(parts))


def test_small_corpora_get_several_partitions_and_large_ones_over_256():
    sizes = (10**4, 6 * 10**5, 4 * 10**6, 6 * 10**8, 4 * 10**9)
    assert list(map(default_partitions, sizes)) == [1, 4, 8, 256, 512]
