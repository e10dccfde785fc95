"""Files of format 1 open with the right values. Never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import dtopics

V1 = Path(__file__).parent / "v1"


def test_corpus():
    corpus = dtopics.Corpus.open(V1 / "corpus")
    assert corpus.pairs()["id"].to_pylist() == ["owl", "goal", "moon", "half"]
    assert corpus.pairs()["year"].to_pylist() == [2001, 2002, 2003, 2004]
    words = corpus.vocabulary("es")
    assert (words.terms, words.spellings) == (["buh", "caz", "gol"], ["búho", "caza", "gol"])
    assert (words.counts.tolist(), words.bigrams.tolist()) == ([3, 3, 2], [[0, 1]])
    tokens, starts, sentences = map(np.ndarray.tolist, corpus.documents("es"))
    assert tokens == [0, 1, 0, 1, 2, 2, 0, 1]
    assert (starts, sentences) == ([0, 4, 6, 8, 8], [0, 2, 4, 5, 6, 8])
    bigrams = corpus.documents("en", segmentation="bigram").segments
    assert bigrams.tolist() == [0, 2, 4, 6, 7, 8, 9, 11, 13, 14, 15]


@pytest.fixture(params=["model", "checkpoint"])
def model(request, tmp_path, client):
    if request.param == "model":
        return dtopics.load(V1 / "model")
    shutil.copytree(V1 / "checkpoint", tmp_path / "checkpoint")
    return dtopics.TopicModel("lambda-segbilda-b", 2, partitions=2, seed=1).fit(
        V1 / "corpus",
        30,
        lambdas=[1, 0.5, 0.25, 0],
        checkpoint=tmp_path / "checkpoint",
        resume=True,
        callback=lambda _: pytest.fail("the checkpoint holds all 30 sweeps"),
        client=client,
    )


def test_model_and_checkpoint(model):
    assert (model.model, model.n_topics, model.seed) == ("lambda-segbilda-b", 2, 1)
    assert model.lambdas.tolist() == [1, 0.5, 0.25, 0]
    assert model.top_words("en", 2) == [["team", "goal"], ["hunt", "owls"]]
    topics = model.assignments("es").compute(scheduler="sync")["topic"]
    assert topics.tolist() == [1, 1, 1, 1, 0, 0, 1, 1]
    expected = [[0.01 / 2.03, 0.01 / 2.03, 2.01 / 2.03], [3.01 / 6.03, 3.01 / 6.03, 0.01 / 6.03]]
    np.testing.assert_allclose(model.topic_word("es"), expected)
    np.testing.assert_allclose(model.doc_topics("es")[:, 0], [1 / 10, 10 / 11, 2 / 9, 1 / 2])
    assert len(model.history) == 30
    assert model.history["log_likelihood"].iloc[-1] == -1.2617944870029176
    assert model.transform(["Los goles"], "es").argmax() == 0


def test_new_pairs_get_auto_lambda_since_it_trained_with_a_list():
    model, pairs = dtopics.load(V1 / "model"), [("Owls hunt.", "Los goles")]
    with pytest.warns(dtopics.DtopicsWarning, match="trained with a list of λ"):
        theta = model.transform_pairs(pairs)["en"]
    np.testing.assert_array_equal(theta, model.transform_pairs(pairs, "auto")["en"])


@pytest.mark.filterwarnings("ignore:Documents are ranked by their topics alone")
def test_inferred_topics():
    model = dtopics.load(V1 / "model")
    hits = model.search("The team scored.", "en", collection=V1 / "theta.parquet", top=1)
    assert hits["id"].tolist() == ["goal"]


def test_format_1_ranks_without_a_lexicon_and_says_so(client):
    model, both = dtopics.load(V1 / "model"), [V1 / "theta.parquet"] * 2
    with pytest.warns(dtopics.DtopicsWarning, match="no lexicon between en and es"):
        assert model.search("The team scored.", "en")["id"][0] == "goal"
    with pytest.warns(dtopics.DtopicsWarning, match="topics alone"):
        found = model.match(*both, client=client)
    assert found.equals(model.match(*both, by="topics", client=client))
    assert model.alignment is None
    with pytest.raises(dtopics.InputError, match="no reliable translations from en to es"):
        model.lexicon("en", "es")
