"""The lexicon, and search and match by words."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.findings.export import write_theta
from dtopics.findings.tables import write_table
from dtopics.lexicon import pairs
from dtopics.model.collection import Block, Collection
from dtopics.model.fitted import FittedModel
from dtopics.model.inference import Inference
from dtopics.model.translations import lexicon_table
from dtopics.readers.dictionaries import read_entries
from dtopics.search import neighbours
from dtopics.search.scoring import Vectoriser, similarities
from dtopics.topic_model import as_fitted
from tests.display.samples import prepare_rows, sample_rows
from tests.planted import DETAILS, TOPICS, detailed_pairs, prepare, spelt

HELD = detailed_pairs(240, seed=1)
TRUE = {spelt("en", k, w): spelt("es", k, w) for k in range(TOPICS) for w in range(DETAILS)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("words")
    corpus = prepare(detailed_pairs(800), folder / "corpus", client)
    model = TopicModel(n_topics=TOPICS).fit(corpus, 20, out=folder / "model", client=client)
    for lang in model.langs:
        model.infer(HELD, lang, folder / f"{lang}.parquet", client=client)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return dtopics.load(folder / "model")


@pytest.fixture
def match(model, folder, client):
    def call(**how):
        return model.match(folder / "en.parquet", folder / "es.parquet", client=client, **how)

    return call


def test_the_lexicon_holds_the_planted_translations_both_ways(model):
    table = model.lexicon("en", "es", top=3)
    assert list(table) == ["word", "translation", "rank", "score"]
    assert dict(table.query("rank == 1")[["word", "translation"]].values) == TRUE
    assert dict(model.lexicon("es", "en", 1)[["translation", "word"]].values) == TRUE
    assert table["score"].between(0, 1).all()
    for _, rows in table.groupby("word"):
        assert list(rows["rank"]) == [1, 2, 3][: len(rows)]
        assert rows["score"].is_monotonic_decreasing
    with pytest.raises(InputError, match="two languages"):
        model.lexicon("en", "en")


def test_tasks_change_no_bit_of_the_lexicon_and_a_sample_serves(model, folder, client, monkeypatch):
    corpus, whole = (
        dtopics.Corpus.open(folder / "corpus"),
        as_fitted(model).lexicon.scores["en", "es"],
    )
    monkeypatch.setattr(pairs, "_TASK_PRODUCTS", 10)
    assert (pairs.from_pairs(client, corpus, ("en", "es")).result() != whole).nnz == 0
    monkeypatch.setattr(pairs, "MOST_CELLS", 8000)
    sampled = pairs.from_pairs(client, corpus, ("en", "es")).result()
    assert (sampled != whole).nnz
    assert (sampled.argmax(axis=1) == whole.argmax(axis=1)).mean() > 0.9


@pytest.mark.parametrize("suffix", ["tsv", "csv", "parquet"])
def test_an_exported_lexicon_is_a_dictionary(model, tmp_path, suffix):
    table = lexicon_table(as_fitted(model), "en", "es", 2)
    write_table(tmp_path / f"lexicon.{suffix}", [table], False)
    columns, scores, _ = read_entries(tmp_path / f"lexicon.{suffix}", ["en", "es"])
    assert columns == {"en": table["word"].to_pylist(), "es": table["translation"].to_pylist()}
    np.testing.assert_allclose(scores, table["score"], rtol=1e-6)


def test_words_find_the_counterparts_that_topics_cannot(model, match, client):
    found = {by: match(by=by) for by in ("all", "words", "topics")}
    right = {by: (rows["id"] == rows["match_id"]).mean() for by, rows in found.items()}
    assert min(right["all"], right["words"]) > 0.9
    assert right["topics"] < 0.1
    assert found["topics"]["confidence"].mean() < 0.25
    assert found["all"][["score", "confidence"]].stack().between(0, 1).all()
    scored, _ = dtopics.retrieval(model, HELD, methods=["all"], size=240, client=client)
    assert scored.recall_at_1 == pytest.approx(right["all"], abs=0.005)


def test_the_index_finds_what_the_whole_table_does(match, monkeypatch):
    whole = match(top=2)
    monkeypatch.setattr(neighbours, "WHOLE_CELLS", 0)
    monkeypatch.setattr(neighbours, "_BLOCK_ROWS", 70)
    monkeypatch.setattr(neighbours, "_score_all", None)
    pd.testing.assert_frame_equal(match(top=2), whole, atol=0.02)


def test_a_document_spends_its_postings_on_its_rare_and_heavy_features(monkeypatch):
    monkeypatch.setattr(neighbours, "_POSTINGS", 100)
    keys = csr_array(np.array([[0.6, 0.5, 0.3, 0.1], [0.6, 0, 0, 0], [0, 0, 0, 0], [9, 1, 1, 1]]))
    kept = neighbours._affordable(keys, np.array([1000, 90, 20, 50])).toarray()
    np.testing.assert_allclose(kept, [[0, 0.5, 0.3, 0], [0.6, 0, 0, 0], [0] * 4, [9, 0, 0, 0]])


def test_confidence_tells_which_have_no_counterpart(model, client):
    how = {"langs": ["en", "es"], "client": client}
    found = model.match(HELD[:160], HELD[80:], top=3, **how)
    is_true = found["id"] == found["match_id"]
    assert found["confidence"][is_true].mean() > 0.6
    assert found["confidence"][~is_true & (found["rank"] == 1)].mean() < 0.25
    assert found.groupby("id")["confidence"].sum().max() <= 1 + 1e-6
    sure = model.match(HELD[:160], HELD[80:], top=3, min_confidence=0.8, **how)
    assert sure.equals(found[found["confidence"] >= 0.8].reset_index(drop=True))
    assert len(model.match(HELD[:120], HELD[120:], min_confidence=0.9, **how)) <= 2
    assert list(model.match(HELD[:1], HELD[:1], **how)["confidence"] > 0.5) == [True]


def test_search_scores_are_the_products_of_the_documents_vectors_and_hits_say_why(model, folder):
    tables, query = as_fitted(model), HELD["en"][5]
    hits = model.search(query, "en", top=240, collection=folder / "es.parquet")
    inferred, bags = Inference(tables).with_bags(pa.array([query]), "en")
    (block,) = Collection.open(folder / "es.parquet", tables).blocks(with_bags=True)
    vectoriser = Vectoriser.for_search(tables, "all", ("en", "es"))
    ours = vectoriser.pruned(Block(inferred.theta[0], np.zeros(1, bool), bags), "en")
    theirs = vectoriser.pruned(block, "es")
    products = theirs.topics @ ours.topics[0]
    products += theirs.words.multiply(ours.words[[0] * len(HELD)]).sum(axis=1)
    expected = pd.Series(products, HELD["id"])
    np.testing.assert_allclose(hits["score"], expected[hits["id"]], atol=1e-5)
    assert hits["id"][0] == HELD["id"][5]
    assert len(hits["words"][0]) > 2
    for couple in hits["words"][0]:
        assert couple["query"] in query.split()
        assert couple["document"] == TRUE[couple["query"]]


@pytest.mark.parametrize("by", ["all", "words", "topics"])
def test_factored_and_multiplied_vectors_give_the_same_cosines(model, folder, by):
    tables = as_fitted(model)
    (block,) = Collection.open(folder / "es.parquet", tables).blocks(with_bags=True)
    factored = Vectoriser.for_match(tables, by, ("en", "es")).of_block(block, "es")
    vectors = factored.multiplied()
    scores = similarities(factored, vectors)
    assert scores.dtype == np.float32
    np.testing.assert_allclose(scores.diagonal(), 1, atol=1e-5)
    np.testing.assert_allclose(scores, scores.T, atol=1e-5)
    np.testing.assert_allclose(similarities(vectors.factored(), vectors), scores, atol=1e-5)
    np.testing.assert_allclose(
        similarities(factored, vectors.take([7]))[:, 0], scores[7], atol=1e-5
    )
    pruned = factored.multiplied(3)
    assert np.diff(pruned.words.indptr).max() == (0 if by == "topics" else 9)
    np.testing.assert_allclose(similarities(pruned.factored(), pruned).diagonal(), 1, atol=1e-5)


def test_a_collection_is_searched_and_matched_without_the_training_documents(
    model, folder, match, monkeypatch
):
    for method in ("labels", "bags", "pair_counts"):
        monkeypatch.setattr(FittedModel, method, None)
    fresh = dtopics.load(folder / "model")
    assert (
        fresh.search(HELD["en"][5], "en", collection=folder / "es.parquet")["id"][0]
        == HELD["id"][5]
    )
    assert len(match()) == len(HELD)


def test_exported_training_documents_keep_their_words(model, tmp_path):
    write_theta(as_fitted(model), "es", tmp_path / "es.parquet", False)
    within, exported = (
        model.search(HELD["en"][0], "en", collection=place)
        for place in (None, tmp_path / "es.parquet")
    )
    assert list(exported) == list(within)
    np.testing.assert_allclose(exported["score"], within["score"], atol=1e-5)


def test_a_name_that_the_model_lacks_finds_its_document(tmp_path, client):
    rows = sample_rows()
    rows[9]["es"] = f"Según Zyzanski, en 1871: {rows[9]['es']}"
    rows[20]["title"] = "Quibblewort"
    model = TopicModel(n_topics=5).fit(prepare_rows(tmp_path, rows, client), 10, client=client)
    model.infer(rows, "es", tmp_path / "es.parquet", client=client)
    for place in (None, tmp_path / "es.parquet"):
        for query, row in (("Żyzanski", 9), ("1871", 9), ("quibblewort", 20)):
            hits = model.search(query, "en", collection=place)
            assert list(hits["id"]) == [rows[row]["id"]]
            assert hits["topics"][0] == []
        assert hits["words"][0] == [{"query": query, "document": query, "share": 1.0}]
    with pytest.warns(DtopicsWarning, match="knows no en word"):
        assert model.search("Zyzanski", "en", by="topics").empty


def test_the_lexicon_command(cli, model, folder, tmp_path):
    cli("lexicon", folder / "model", "--langs", "es,en", "--top", 1, "--out", tmp_path / "l.tsv")
    header, *lines = (tmp_path / "l.tsv").read_text("utf-8-sig").splitlines()
    assert header == "word\ttranslation\trank\tscore"
    assert dict(line.split("\t")[1::-1] for line in lines) == TRUE
