"""Search, match and the collections that they read."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import csr_array

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.model import collection
from dtopics.model.collection import METADATA_KEY, SCHEMA
from dtopics.search import neighbours
from dtopics.search.scoring import ExpandedVectors
from dtopics.topic_model import as_fitted
from tests.display.samples import prepare_rows, sample_rows, write_rows

ROWS = sample_rows()
QUERY = ROWS[7]["en"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("search")
    rows = [*ROWS, {**ROWS[7], "id": "empty", "es": ""}]
    model = TopicModel("lambda-bilda", 7, partitions=3, optimize_priors=True)
    corpus, lambdas = prepare_rows(folder, rows, client), np.linspace(0.2, 1, len(rows))
    model.fit(corpus, 80, lambdas=lambdas, average=5, out=folder / "model", client=client)
    for lang in ("en", "es"):
        model.infer(folder / "pairs.jsonl", lang, folder / f"{lang}.parquet", client=client)
    return folder


@pytest.fixture
def model(folder):
    return dtopics.load(folder / "model")


def write_collection(path, model, theta, lang="es", version=1, **options):
    size, zeros = len(theta), [0] * len(theta)
    names = [str(row) for row in range(size)]
    columns = [names, names, list(theta), zeros, zeros, [False] * size]
    about = {"format_version": version, "model": as_fitted(model).fingerprint, "lang": lang}
    schema = SCHEMA.with_metadata({METADATA_KEY: json.dumps(about)})
    pq.write_table(pa.table(columns, schema=schema), path, **options)
    return path


@pytest.mark.parametrize("collection", [None, "es.parquet"])
def test_scores_and_shared_topics_are_those_of_dense_arithmetic(model, folder, collection):
    path = collection and folder / collection
    theta = np.array(pq.read_table(path)["topics"].to_pylist()) if path else model.doc_topics("es")
    terms = np.sqrt(theta[:-1] * model.transform([QUERY], "en"))
    hits = model.search(QUERY, "en", top=100, collection=path, by="topics")
    rows = [model.pair_ids.index(name) for name in hits["id"]]
    assert sorted(rows) == list(range(60))  # all but the empty document
    np.testing.assert_allclose(hits["score"], terms.sum(axis=1)[rows], atol=1e-5)
    assert hits["score"].is_monotonic_decreasing
    assert list(hits["title"]) == [ROWS[row]["title"] for row in rows]
    for row, shared in zip(rows, hits["topics"], strict=True):
        assert shared[0]["topic"] == terms[row].argmax()
        assert shared[0]["share"] == pytest.approx(terms[row].max() / terms[row].sum(), abs=1e-5)
    assert model.search(QUERY, "en", "es", top=3, collection=path, by="topics").equals(hits[:3])
    assert {ROWS[row]["subject"] for row in rows[:5]} == {ROWS[7]["subject"]}


def test_a_loaded_index_follows_the_language_and_the_file(model, tmp_path):
    for lang in ("es", "en", "es"):
        hit = model.search(QUERY, "en", lang, top=2).query("id != 'empty'").iloc[0]
        assert ROWS[model.pair_ids.index(hit["id"])][lang].startswith(hit["opening"][:30])
    for size in (2, 3, 0):
        path = write_collection(tmp_path / "c.parquet", model, np.full((size, 7), 1 / 7))
        with pytest.warns(DtopicsWarning, match="topics alone.*has no words"):
            assert list(model.search(QUERY, "en", collection=path)["id"]) == list("012"[:size])


@pytest.mark.parametrize("query", ["", "qqq zzzz", "the of"])
def test_a_query_with_no_known_word_finds_nothing(model, query):
    with pytest.warns(DtopicsWarning, match="knows no en word"):
        assert model.search(query, "en").empty


def test_mistakes_are_named(model, folder, tmp_path, client):
    even = np.full((3, 7), 1 / 7)
    other = TopicModel("bilda", 7).fit(folder / "corpus", 1, client=client)
    (tmp_path / "cut.parquet").write_bytes((folder / "es.parquet").read_bytes()[:200])
    (tmp_path / "nothing.parquet").touch()
    files = {
        "does not exist": tmp_path / "missing.parquet",
        "not a collection": tmp_path / "nothing.parquet",
        "damaged": tmp_path / "cut.parquet",
        "another model": write_collection(tmp_path / "a", other, even),
        "format version 9": write_collection(tmp_path / "b", model, even, version=9),
        "row 2: topics": write_collection(tmp_path / "c", model, even * [[1], [np.nan], [1]]),
        "row 3: topics": write_collection(tmp_path / "d", model, [*even[:2], np.ones(1)]),
        "holds en documents": folder / "en.parquet",
    }
    for message, path in files.items():
        with pytest.raises(InputError, match=message):
            model.search(QUERY, "en", "es", collection=path)
    calls = {
        "no 'fr'": lambda: model.search(QUERY, "en", "fr"),
        "one text": lambda: model.search([QUERY], "en"),
        "`top`": lambda: model.search(QUERY, "en", top=0),
        "each side in `langs`": lambda: model.match(folder / "pairs.jsonl", folder / "es.parquet"),
        "not a list": lambda: model.match([QUERY], folder / "es.parquet"),
        "two codes": lambda: model.match(folder / "en.parquet", folder / "es.parquet", langs="en"),
    }
    for message, call in calls.items():
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("seed", range(4))
def test_match_is_the_best_of_the_whole_table(model, client, tmp_path, monkeypatch, seed):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(neighbours, "_BLOCK_ROWS", int(random.integers(20, 50)))
    monkeypatch.setattr(neighbours, "_STRIP_CELLS", int(random.integers(30, 300)))
    monkeypatch.setattr(collection, "BLOCK_CELLS", 7 * 17)
    a, b = (random.dirichlet(np.full(7, 0.5), size) for size in (90, (2, 70, 71, 200)[seed]))
    first = write_collection(tmp_path / "a", model, a, "en", row_group_size=25)
    second = write_collection(tmp_path / "b", model, b, row_group_size=40)
    found = model.match(first, second, top=seed + 3, by="topics", client=client)
    scores = np.sqrt(a) @ np.sqrt(b).T
    best = np.argsort(-scores, axis=1)[:, : seed + 3]
    assert list(found["match_id"].astype(int)) == list(best.ravel())
    np.testing.assert_allclose(found["score"], np.take_along_axis(scores, best, 1).ravel(), 1e-5)
    mutual = np.flatnonzero(scores.argmax(axis=0)[best[:, 0]] == np.arange(90))
    assert list(found[found["mutual"]]["id"].astype(int)) == list(mutual)


def test_match_never_holds_the_whole_table():
    roots = np.sqrt(np.random.default_rng(0).dirichlet(np.ones(7), 12_000), dtype=np.float32)
    both = ExpandedVectors(roots, csr_array((len(roots), 1)))
    neighbours.among_all(both.take(slice(2)), both, 1)  # compiles
    tracemalloc.start()
    best = neighbours.among_all(both, both, 1).forward
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert list(best.ids[:, 0]) == list(range(12_000))
    assert peak < 12_000**2 * 4 / 20


def test_match_takes_texts_and_keeps_a_row_for_an_empty_one(model, folder, client):
    texts = folder / "pairs.jsonl"
    with pytest.warns(DtopicsWarning, match="1 of 61 documents have no match"):
        found = model.match(
            texts, pd.read_json(texts, lines=True), langs=["es", "en"], client=client
        )
    with pytest.warns(DtopicsWarning, match="no match"):
        assert found.equals(model.match(folder / "es.parquet", folder / "en.parquet", workers=1))
    assert list(found["id"]) == model.pair_ids
    assert list(found["match_id"].isna()) == [False] * 60 + [True]
    subjects = {row["id"]: row["subject"] for row in ROWS}
    assert (found["id"].map(subjects) == found["match_id"].map(subjects)).mean() > 0.9


def test_match_reads_mallets_input_and_notices_swapped_languages(model, tmp_path, client):
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for path, lang in zip(paths, ("en", "es"), strict=True):
        path.write_text("".join(f"{row['id']} x {' '.join(row[lang].split())}\n" for row in ROWS))
    how = {"format": "mallet", "client": client}
    found = model.match(*paths, langs=["en", "es"], **how)
    assert found["id"].tolist() == [row["id"] for row in ROWS]
    with pytest.warns(DtopicsWarning) as told:
        model.match(*paths, langs=["es", "en"], **how)
    assert sum("order of the two sides" in str(each.message) for each in told) == 2


def test_commands(cli, model, folder, tmp_path):
    done = cli("search", folder / "model", QUERY, "--lang", "en", "--in", "es", "--json")
    hits = json.loads(done.stdout)
    assert [hit["id"] for hit in hits] == list(model.search(QUERY, "en")["id"])
    shared = hits[0]["topics"][0]
    assert shared["words"]["es"] == model.top_words("es", 3)[shared["topic"]]
    texts = write_rows(tmp_path / "es.jsonl", [{"id": "=1+1", "es": ROWS[7]["es"]}])
    sides = [folder / "en.parquet", texts, "--langs", "en,es"]
    cli("match", folder / "model", *sides, "--out", tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert len(lines) == 62
    assert all('"\'=1+1"' in line for line in lines[1:])
