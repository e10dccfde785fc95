import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.topic_model import as_fitted
from tests.planted import assert_same_model

NAMES = "topic,name,hide,merge_into\n0,=Owls; -night,,\n1,,yes,\n3,,,0\n"


@pytest.fixture
def model(studied, tmp_path):
    studied.save(tmp_path / "model")
    return dtopics.load(tmp_path / "model")


def write(folder, text):
    (folder / "names.csv").write_text(text, "utf-8")
    return folder / "names.csv"


def test_views_use_the_names_and_the_counts_stay(studied, model, cli, tmp_path):
    path = tmp_path / "model"
    tables = {file: file.read_bytes() for file in path.rglob("*.parquet")}
    cli("name", path, write(tmp_path, NAMES))
    assert_same_model(model, studied)  # which was open meanwhile
    model = dtopics.load(path)
    assert {file: file.read_bytes() for file in path.rglob("*.parquet")} == tables
    assert_same_model(model, studied)

    tokens = studied.assignments("en").compute()
    merged = tokens[tokens["topic"].isin([0, 3])]["term"].value_counts()
    first, second = json.loads(cli("topics", path, "--json", "--top", 30).stdout)
    assert (first["name"], first["merged"], second["topic"]) == ("=Owls; -night", [3], 2)
    assert merged[first["words"]["en"][:20]].tolist() == merged[:20].tolist()
    cli("export", "topics", path, "--by-word", "--out", tmp_path / "words.parquet")
    words = pd.read_parquet(tmp_path / "words.parquet")
    assert words["probability"][0] == pytest.approx(merged.iloc[0] / merged.sum(), rel=0.01)
    assert words["name"][0] == first["name"]

    cli("export", "theta", path, "--lang", "en", "--out", tmp_path / "theta.csv")
    theta, whole = pd.read_csv(tmp_path / "theta.csv").filter(like="topic_"), model.doc_topics("en")
    assert list(theta) == ["topic_0: =Owls; '-night", "topic_2"]
    np.testing.assert_allclose(theta, whole[:, [0, 2]] + whole[:, [3]] * [1, 0], rtol=1e-6)
    before, after = studied.compare().set_index(["topic", "language"]), model.compare()
    assert after["topic"].tolist() == [0, 2] * 2
    np.testing.assert_allclose(after["share"][::2], before["share"][0] + before["share"][3])
    hit = model.search(" ".join(model.top_words("en")[3]), "en", top=1)["topics"][0][0]
    assert (hit["topic"], hit["name"]) == (0, first["name"])
    assert "=Owls" in model._repr_html_()


def test_an_export_can_be_edited_into_names_and_undoes_them(model, cli, tmp_path):
    path, plain, named = tmp_path / "model", tmp_path / "plain.csv", tmp_path / "named.tsv"
    cli("export", "topics", path, "--out", plain)
    unnamed, said = model.names, model.name(write(tmp_path, NAMES)).names
    cli("export", "topics", path, "--out", named)
    with pytest.warns(DtopicsWarning, match=r"undoes .* 1 \(hide True\), 3 \(merge_into 0\)"):
        pd.testing.assert_frame_equal(model.name(plain).names, unnamed)
    pd.testing.assert_frame_equal(model.name(named).names, said)
    pd.testing.assert_frame_equal(model.name(said).names, said)


def test_names_as_a_spreadsheet_saves_them(model, tmp_path):
    lines = ["\ufeffMy topics;;;", "", "Topic;Name;Hide;Merge into", "0;A;FALSO;", ";;;", "2;;;3,0"]
    text = "\r\n".join([*lines, "3;;;0"])
    assert as_fitted(model.name(write(tmp_path, text))).names.owners.tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topic,name\n4,a\n", "line 2: topic is '4'.*from 0 to 3"),
        ("topic,name\n,a\n", "topic is ''"),
        ("topic,name\n1,a\n1,b\n", "line 3: topic 1 is in line 2 too"),
        ("topic,merge_into\n0,1\n1,2\n2,1\n", "back into itself"),
        ("topic,hide\n0,x\n1,x\n2,x\n3,x\n", "Every topic would be hidden"),
        ("topic,hide\n0,maybe\n", "hide is 'maybe'"),
        ("topic,hide,merge_into\n0,yes,1\n", "both hidden and merged"),
        ("topic,hide,merge_into\n0,yes,\n1,,0\n", "which is hidden"),
        ("topic,name,hidden\n0,a,yes\n", "Call it hide"),
        ("topic,label\n0,a\n", "needs a column called name"),
        ("number,name\n0,a\n", "no column 'topic'"),
    ],
)
def test_a_mistake_changes_nothing(model, tmp_path, text, message):
    model.name({2: "kept"})
    with pytest.raises(InputError, match=message):
        model.name(write(tmp_path, text))
    assert dtopics.load(tmp_path / "model").names["name"][2] == "kept"


def test_a_column_that_is_not_read_is_named(model, tmp_path):
    with pytest.warns(DtopicsWarning, match="and not junk"):
        model.name(write(tmp_path, "topic,name,junk,share_en\n0,a,yes,1\n"))


def test_names_last_through_saving_and_more_sweeps(planted, client, tmp_path):
    TopicModel(n_topics=4).fit(planted, 2, client=client).name({1: "one"}).save(tmp_path)
    TopicModel(n_topics=4).fit(planted, 4, out=tmp_path, resume=True, client=client)
    assert dtopics.load(tmp_path).names["name"][1] == "one"


def test_a_model_of_format_1_takes_names(tmp_path):
    released = Path(__file__).parents[1] / "formats/v1"
    dtopics.load(shutil.copytree(released / "model", tmp_path / "m")).name({0: "first"})
    model = dtopics.load(tmp_path / "m")
    assert_same_model(model, dtopics.load(released / "model"))
    assert model.compare(collections=released / "theta.parquet")["name"][0] == "first"


@pytest.mark.parametrize("relevance", [0.4, 1])
def test_relevance(studied, cli, relevance):
    tokens = studied.assignments("es").compute()
    counts = pd.crosstab(tokens["topic"], tokens["term"]).replace(0, np.nan)
    phi = counts.div(counts.sum(axis=1), axis=0)
    scores = relevance * np.log(phi) + (1 - relevance) * np.log(phi / counts.sum())
    lists = studied.top_words("es", 8, relevance=relevance)
    for topic, words in enumerate(lists):
        np.testing.assert_allclose(scores.loc[topic, words], scores.loc[topic].nlargest(8))
    done = cli("topics", studied.path, "--relevance", relevance, "--top", 8, "--json")
    assert [each["words"]["es"] for each in json.loads(done.stdout)] == lists
