"""Files of format 2 open with the right values. Never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import dtopics
from dtopics.topic_model import as_fitted

V2 = Path(__file__).parent / "v2"

pytestmark = pytest.mark.filterwarnings("ignore:The dictionary covers")


def test_corpus():
    corpus = dtopics.Corpus.open(V2 / "corpus")
    assert corpus.pairs()["id"].to_pylist() == ["owl", "goal", "night", "team", "lone", "solo"]
    assert corpus.labels("es").given["outlet"].to_pylist() == ["Clarín"] * 6
    words = corpus.vocabulary("es")
    assert words.terms == ["buh", "equip", "gol", "caz", "marc", "noch"]
    assert (words.counts.tolist(), words.variants[2].as_py()) == (
        [4, 4, 4, 3, 3, 2],
        ["gol", "goles"],
    )
    tokens, starts, sentences = map(np.ndarray.tolist, corpus.documents("es"))
    assert tokens == [0, 3, 5, 0, 3, 1, 4, 2, 1, 2, 0, 5, 0, 3, 1, 4, 2, 1, 4, 2]
    assert (starts, sentences) == ([0, 5, 10, 14, 17, 17, 20], [0, 3, 5, 8, 10, 12, 14, 17, 20])


@pytest.fixture(params=["model", "checkpoint"])
def model(request, tmp_path, client):
    if request.param == "model":
        return dtopics.load(V2 / "model")
    shutil.copytree(V2 / "checkpoint", tmp_path / "checkpoint")
    return dtopics.TopicModel("segbilda-b", 3, partitions=2, seed=1).fit(
        V2 / "corpus",
        30,
        dictionary=V2 / "dictionary.txt",
        checkpoint=tmp_path / "checkpoint",
        resume=True,
        callback=lambda _: pytest.fail("the checkpoint holds all 30 sweeps"),
        client=client,
    )


def test_model_and_checkpoint(model):
    assert model.top_words("es", 2) == [["gol", "búho"], ["equipo", "marca"], ["búho", "caza"]]
    topics = model.assignments("es").compute(scheduler="sync")["topic"]
    assert topics.tolist() == [2, 2, 2, 2, 2, 1, 1, 0, 1, 0, 2, 2, 2, 2, 1, 1, 0, 1, 1, 0]
    np.testing.assert_allclose(model.topic_word("es")[0], (np.eye(6)[2] * 4 + 0.01) / 4.06)
    shares = [1 / 21, 13 / 27, 1 / 21, 7 / 15, 1 / 12, 4 / 9]
    np.testing.assert_allclose(model.doc_topics("es")[:, 0], shares)
    assert model.history["log_likelihood"].iloc[-1] == -1.3937851950075626
    assert model.alignment.topics == [1.0, 0.997, 1.0]
    lexicon = model.lexicon("en", "es", top=1).set_index("word")["translation"]
    assert lexicon[["owls", "night", "team"]].tolist() == ["búho", "noche", "equipo"]
    assert model.transform(["Los goles"], "es").argmax() == 0


def test_inferred_topics(model):
    hits = model.search("The team scored.", "en", collection=V2 / "theta.parquet", top=2)
    assert hits[["id", "year"]].values.tolist() == [["team", 2002], ["solo", 2002]]


def test_names_priors_averages_and_vectors():
    model = dtopics.load(V2 / "updated")
    assert model.names["name"][0] == dtopics.load(V2 / "model").names["name"][0] == "First"
    assert model.top_words("en", 2) == [["team", "score"], ["goal", "score"], ["owls", "hunt"]]
    assert model.topic_word("es")[0, 1] == pytest.approx(0.2847433957133675)
    assert model.doc_topics("es")[1, 0] == pytest.approx(0.2708803116970082)
    coupling = as_fitted(model).coupling
    assert (coupling.kind, coupling.vectors["es"].table.shape) == ("vectors", (2, 2))
    np.testing.assert_allclose(model.lambdas, 1, atol=1e-6)
