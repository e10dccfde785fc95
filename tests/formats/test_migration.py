"""Models that hold their own documents, as those of formats 1 and 2 do."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.storage import read_manifest
from tests.folders import contents
from tests.model.test_publishing import columns_in
from tests.planted import assert_same_model

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.errors.LeftOut")


@pytest.fixture(params=["v1/model", "v2/model", "v2/updated"])
def released(request):
    return Path(__file__).parent / request.param


@pytest.fixture
def old(released, tmp_path):
    return shutil.copytree(released, tmp_path / "old")


def assert_same_documents(model, other):
    assert_same_model(model, other)
    pd.testing.assert_frame_equal(model.compare("year"), other.compare("year"))
    tokens = [each.assignments("en").compute(scheduler="sync") for each in (model, other)]
    pd.testing.assert_frame_equal(*tokens)
    hits = [each.search("goal", "en", "en", top=1).iloc[0] for each in (model, other)]
    assert hits[0]["opening"] == hits[1]["opening"]
    assert "goal" in hits[0]["opening"]


def test_it_opens_with_its_documents_and_no_file_changes(released, old, tmp_path):
    model = dtopics.load(old)
    assert_same_documents(model, dtopics.load(released, corpus=released.parent / "corpus"))
    dtopics.write_report(model, tmp_path / "report.html")
    assert model.export_theta(tmp_path / "theta.parquet", "en") >= 4
    assert contents(old) == contents(released)


@pytest.mark.parametrize("name", ["new", "old"])
def test_saving_puts_its_documents_beside_it(released, old, tmp_path, name):
    with pytest.warns(DtopicsWarning, match=f"{name}.corpus, beside the model"):
        dtopics.load(old).save(saved := tmp_path / name, overwrite=True)
    if name == "new":
        shutil.rmtree(old)
    assert read_manifest(saved)["format_version"] == 3
    assert not (saved / "pairs").exists()
    for table in ("assignments", "doc_topics", "lambdas"):
        assert not {"id", "words_en"} & set(columns_in(saved, table))
    assert_same_documents(dtopics.load(saved), dtopics.load(released))
    if released.name == "model":
        collection = released.parent / "theta.parquet"
        assert len(dtopics.load(saved).search("goal", "en", collection=collection, by="topics"))


def test_naming_leaves_it_in_its_format(released, old):
    dtopics.load(old).name({1: "Second"})
    assert read_manifest(old)["format_version"] == read_manifest(released)["format_version"]
    assert dtopics.load(old).names["name"][1] == "Second"
    assert dtopics.load(old).pair_ids == dtopics.load(released).pair_ids


def test_its_documents_train_as_tokens_but_have_no_sentences(released, client):
    how = {"dictionary": "none", "client": client}
    models = [
        TopicModel("bilda", 2).fit(each, 3, **how)
        for each in (released, released.parent / "corpus")
    ]
    assert_same_model(*models)
    with pytest.raises(InputError, match="have no sentences"):
        TopicModel("segbilda-s", 2).fit(released, 1, **how)


def test_an_older_corpus_has_openings_for_texts(released, client, tmp_path):
    corpus = dtopics.Corpus.open(released.parent / "corpus")
    assert corpus.texts("en").to_pylist() == corpus.pairs()["opening_en"].to_pylist()
    for made in (
        corpus.save(tmp_path / "copy"),
        dtopics.subset(corpus, "0-3", tmp_path / "part", client=client),
    ):
        assert not dtopics.Corpus.open(made.url).manifest["whole_texts"]
        assert made.texts("en", 0, 4).to_pylist() == corpus.texts("en", 0, 4).to_pylist()
