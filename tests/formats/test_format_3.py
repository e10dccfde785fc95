"""Files of format 3 open with the right values. Never write them again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import dtopics

V3 = Path(__file__).parent / "v3"

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")


def test_corpus():
    corpus = dtopics.Corpus.open(V3 / "corpus")
    assert corpus.pairs()["id"].to_pylist() == ["owl", "goal", "night", "team", "lone", "solo"]
    assert corpus.texts("es")[5].as_py() == "El equipo marca el gol."
    assert corpus.labels("es").given["outlet"].to_pylist() == ["Clarín"] * 6
    assert corpus.vocabulary("es").terms == ["buh", "equip", "gol", "caz", "marc", "noch"]
    tokens, starts, sentences = map(np.ndarray.tolist, corpus.documents("es"))
    assert tokens == [0, 3, 5, 0, 3, 1, 4, 2, 1, 2, 0, 5, 0, 3, 1, 4, 2, 1, 4, 2]
    assert (starts, sentences) == ([0, 5, 10, 14, 17, 17, 20], [0, 3, 5, 8, 10, 12, 14, 17, 20])


@pytest.mark.parametrize("kind", ["model", "checkpoint"])
def test_model_and_checkpoint(kind, tmp_path, client):
    model = dtopics.load(V3 / "model")
    if kind == "checkpoint":
        model = dtopics.TopicModel("segbilda-b", 3, partitions=2, seed=1).fit(
            V3 / "corpus",
            30,
            dictionary=V3 / "dictionary.txt",
            checkpoint=shutil.copytree(V3 / "checkpoint", tmp_path / "checkpoint"),
            resume=True,
            callback=lambda _: pytest.fail("the checkpoint holds all 30 sweeps"),
            client=client,
        )
    assert model.top_words("es", 2) == [["búho", "caza"], ["equipo", "marca"], ["gol", "noche"]]
    topics = model.assignments("es").compute(scheduler="sync")["topic"]
    assert topics.tolist() == [0, 0, 2, 0, 0, 1, 1, 2, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2]
    counts = np.array([4, 0, 0, 3, 0, 1])
    np.testing.assert_allclose(model.topic_word("es")[0], (counts + 0.12) / 8.72)
    shares = [16 / 21, 1 / 27, 19 / 21, 1 / 15, 5 / 6, 1 / 9]
    np.testing.assert_allclose(model.doc_topics("es")[:, 0], shares)
    assert model.history["log_likelihood"].iloc[-1] == -1.413419341789278
    assert model.alignment.topics == [0.988, 0.99, 0.0]
    lexicon = model.lexicon("en", "es", top=1).set_index("word")["translation"]
    assert lexicon[["owls", "night", "team"]].tolist() == ["búho", "noche", "equipo"]


def test_inferred_topics():
    model = dtopics.load(V3 / "model")
    hits = model.search("The team scored.", "en", collection=V3 / "theta.parquet", top=2)
    assert hits[["id", "year"]].values.tolist() == [["team", 2002], ["solo", 2002]]


def test_names_priors_averages_and_lambdas():
    model = dtopics.load(V3 / "updated")
    assert model.names["name"][0] == "First"
    assert model.priors[1] == pytest.approx({"en": 0.407577918593535, "es": 0.44497209798244414})
    assert model.topic_word("es")[0, 1] == pytest.approx(0.04019682271157742)
    assert model.doc_topics("es")[1, 0] == pytest.approx(0.0008549682757382845)
    np.testing.assert_allclose(model.lambdas, 1, atol=1e-6)


def test_vectors_orders_and_keywords():
    corpus, model = dtopics.Corpus.open(V3 / "encoded"), dtopics.load(V3 / "guided")
    directions = [[1, 0, 0, 0], np.array([0, 3, 1, 1]) / np.sqrt(11)]
    np.testing.assert_allclose(corpus.vectors("en")[:2], directions, atol=1e-3)
    assert (model.overlap, len(model.history)) == (True, 166)
    assert model.topic_word("en")[0, 0] == pytest.approx(0.4592030360531309)
    first = model.keywords().iloc[0]
    assert (first["name"], list(first["keywords"])) == ("Owls", ["owl*"])
    shares = model.compare("time").query("topic == 0")
    assert shares["time"].tolist() == ["night", "day"]
    assert shares["share"].tolist() == pytest.approx([0.901667, 0.114583], abs=1e-6)
