"""λ as training finds it, and as a model hands it on to new pairs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import dtopics
from dtopics import DtopicsWarning, TopicModel
from dtopics.kernels.counts import Counts, add
from dtopics.model.coupling import histogram
from dtopics.sampler.agreement import agreement
from dtopics.sampler.foldin import FixedTopics
from dtopics.sampler.run import COUPLE_AT
from dtopics.sampler.state import Snapshot
from dtopics.topic_model import as_fitted
from tests.planted import TOPICS, WORDS, planted_pairs, prepare

NEW = planted_pairs(40, seed=5).assign(id=lambda pairs: "new" + pairs["id"])
NEW.loc[:9, "es"] = np.roll(NEW["es"][:10], 1)


@pytest.mark.parametrize("seed", range(3))
def test_auto_lambda_finds_mismatched_pairs(tmp_path, client, seed):
    pairs = planted_pairs(400, seed=seed, sentences=30)
    pairs.loc[:39, "es"] = np.roll(pairs["es"][:40], 1)
    corpus = prepare(pairs, tmp_path / "corpus", client)
    # A large α, or the wrong pairs could grow topics of their own, on which their sides agree.
    model = TopicModel("lambda-bilda", TOPICS, seed=seed, alpha=2)
    assert roc_auc_score(np.arange(400) >= 40, model.fit(corpus, 50, client=client).lambdas) > 0.85


def test_auto_lambda_sees_each_pair_without_its_own_counts(planted, client):
    model = TopicModel("lambda-bilda", 12, partitions=2).fit(planted, COUPLE_AT, client=client)
    topics, expected = as_fitted(model).topics, []
    whole, shape = topics.snapshot, topics.snapshot.shape
    tokens = [model.assignments(lang).compute(scheduler="sync") for lang in model.langs]
    for row, name in enumerate(model.pair_ids[:20]):
        own = [side[side["id"] == name] for side in tokens]
        cells = [(o.word + shape.first_row(i)) * shape.width + o.topic for i, o in enumerate(own)]
        cells, counts = np.unique(np.concatenate(cells), return_counts=True)
        less = add([whole.topic_word, Counts(cells.astype(np.uint32), -counts.astype(np.int32))])
        without = Snapshot.of(shape, less)._replace(totals=whole.totals)
        sides = [planted.documents(lang, row, row + 1) for lang in model.langs]
        expected += [*agreement(FixedTopics(without, topics.priors, topics.seed), sides)]
    np.testing.assert_allclose(model.lambdas[:20], expected)


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("vectors"), np.random.default_rng(0)
    for lang in ("en", "es"):
        rows = [
            f"{lang}{k}w{w} " + " ".join(map(str, np.eye(TOPICS)[k] + rng.normal(0, 0.3, TOPICS)))
            for k in range(TOPICS)
            for w in range(WORDS)
        ]
        (folder / f"{lang}.vec").write_text("\n".join([f"{len(rows)} {TOPICS}", *rows, ""]))
    return folder


@pytest.mark.parametrize("given", ["folder", "result", "file"])
def test_new_pairs_get_lambda_from_the_training_vectors(
    planted, client, process_client, vectors, given, tmp_path, cli
):
    lambdas = (
        vectors if given == "folder" else dtopics.pair_lambdas(planted, vectors, client=client)
    )
    if given == "file":
        lambdas = tmp_path / "lambdas.parquet"
        cli("lambdas", planted.url, "--vectors", vectors, "--out", lambdas, "--workers", 1)
    fitted = TopicModel("lambda-bilda", 6).fit(planted, 10, lambdas=lambdas, client=client)
    wanted, auto = (
        dtopics.perplexity(fitted, NEW, lambdas=x, client=client) for x in (vectors, "auto")
    )
    assert dtopics.perplexity(fitted, NEW, client=process_client) == wanted != auto
    fitted.save(tmp_path / "model")
    theta = fitted.transform_pairs(NEW, vectors)["en"]
    hidden = vectors.rename(tmp_path / "gone")
    try:
        model = dtopics.load(tmp_path / "model")
        np.testing.assert_array_equal(model.transform_pairs(NEW)["en"], theta)
    finally:
        hidden.rename(vectors)
    # The training pairs, given as new ones, get the λ that they trained with.
    pairs = planted_pairs()
    again, listed = (model.transform_pairs(pairs, x)["es"] for x in (None, model.lambdas))
    np.testing.assert_allclose(again, listed)


def test_a_list_says_nothing_of_new_pairs(planted, client):
    lambdas = pd.Series(np.linspace(0, 1, planted.n_pairs))
    model = TopicModel("lambda-bilda", 6).fit(planted, 5, lambdas=lambdas, client=client)
    with pytest.warns(DtopicsWarning, match="they get auto λ"):
        found = model.transform_pairs(NEW)["en"]
    np.testing.assert_array_equal(found, model.transform_pairs(NEW, "auto")["en"])


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_round_lambda_is_in_the_bar_that_it_begins(kind):
    typed = np.array([f"0.{hundredths:02}" for hundredths in range(100)] + ["1"], kind)
    assert histogram(typed).tolist() == [5] * 19 + [6]
