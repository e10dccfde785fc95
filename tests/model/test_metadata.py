"""A document's own labels, from a long table to every output."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import dtopics
from dtopics import InputError
from dtopics.cli.app import app
from tests.planted import planted_pairs

DAY = datetime.date(2020, 1, 1)


@pytest.fixture(scope="module")
def news():
    """The first ten pairs have no Spanish side. `score` is also the name of a result."""
    return pa.Table.from_pylist(
        [
            {
                "id": f"{lang}{number}",
                "pair": number,
                "language": lang,
                "text": pair[lang],
                "day": DAY + datetime.timedelta(number + 1000 * side),
                "outlet": f"={lang} daily",
                "score": number if number % 2 else None,
            }
            for number, pair in enumerate(planted_pairs().to_dict("records"))
            for side, lang in enumerate(["en", "es"])
            if number >= 10 or not side
        ]
    )


@pytest.fixture(scope="module")
def folder(news, client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("news")
    corpus = dtopics.prepare(news, ["en", "es"], folder / "corpus", client=client)
    corpus = dtopics.subset(corpus, range(corpus.n_pairs), folder / "subset", client=client)
    model = dtopics.TopicModel("bilda", 4).fit(corpus, 10, out=folder / "model", client=client)
    model.infer(news, "es", folder / "es.parquet", client=client)
    return folder


def spanish(news):
    return [row for row in news.to_pylist() if row["language"] == "es"]


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_infer_and_export_give_each_document_its_own(news, folder, tmp_path):
    run("export", "theta", folder / "model", "--lang", "es", "--out", tmp_path / "t.parquet")
    names = ["id", "pair", "day", "outlet", "score"]
    expected = pa.Table.from_pylist(spanish(news)).select(names)
    for path in (folder / "es.parquet", tmp_path / "t.parquet"):
        assert pq.read_table(path, columns=names).equals(expected)
    theta = pq.read_table(tmp_path / "t.parquet")["topics"].to_pylist()
    np.testing.assert_array_equal(theta, dtopics.load(folder / "model").doc_topics("es")[10:])
    run("export", "theta", folder / "model", "--lang", "es", "--out", tmp_path / "t.csv")
    first = pd.read_csv(tmp_path / "t.csv").iloc[0]
    assert (first["id"], first["day"], first["outlet"]) == ("es10", "2022-10-07", "'=es daily")


@pytest.mark.parametrize("collection", [[], ["--collection", "es.parquet"]])
def test_search_hits(news, folder, monkeypatch, collection):
    monkeypatch.chdir(folder)
    query, by_id = news["text"][0].as_py(), {row["id"]: row for row in spanish(news)}
    hits = json.loads(run("search", "model", query, "--lang", "en", "--json", *collection))
    assert len(hits) == 10
    for hit in hits:
        own = by_id[hit["id"]]
        assert (hit["day"], hit["input_score"]) == (own["day"].isoformat(), own["score"])
        assert 0 < hit["score"] <= 1


def test_matches(news, folder, client):
    model, days = (
        dtopics.load(folder / "model"),
        dict(zip(*news.select([0, 4]).to_pydict().values(), strict=True)),
    )
    found = model.match(news, folder / "es.parquet", langs=["en", "es"], client=client)
    assert len(found) == 120
    assert list(found["day"]) == [days[name] for name in found["id"]]
    assert list(found["match_day"]) == [days[name] for name in found["match_id"]]


def test_a_wide_table_has_columns_for_a_pair_and_for_each_side(folder, client, tmp_path):
    wide = planted_pairs()[:2].assign(desk="art", year_en=[1, 2], year_es=[3, 4])
    dtopics.load(folder / "model").infer(wide, "es", tmp_path / "t.parquet", client=client)
    table = pq.read_table(tmp_path / "t.parquet")
    assert table.select(["desk", "year"]).to_pydict() == {"desk": ["art"] * 2, "year": [3, 4]}
    assert not {"en", "year_en"} & set(table.column_names)


def test_a_blank_id_never_clashes_and_a_repeated_one_is_refused(folder, client, tmp_path):
    model, wide = dtopics.load(folder / "model"), planted_pairs()[:3].assign(id=["1", "", "3"])
    corpus = dtopics.prepare(wide, ["en", "es"], tmp_path / "c", min_count=1, client=client)
    model.infer(wide, "en", tmp_path / "t.parquet", client=client)
    for table in (corpus.pairs(), pq.read_table(tmp_path / "t.parquet")):
        assert table["id"].to_pylist() == ["1", "row-1", "3"]
    with pytest.raises(InputError, match=r"row 2 repeats the id '1' of .* row 0"):
        model.infer(wide.assign(id=["1", "2", "1"]), "en", tmp_path / "u.parquet", client=client)


def test_inferring_no_documents_is_an_error(news, folder, client, tmp_path):
    with pytest.raises(InputError, match="no documents in es"):
        dtopics.load(folder / "model").infer(news[:5], "es", tmp_path / "t.parquet", client=client)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_compare_groups_by_what_a_csv_file_says(client, tmp_path, layout):
    table = planted_pairs().assign(
        size=["2", "10", "NA"] * 40,
        section=["1.1"] * 60 + ["1.10"] * 60,
        country=["NA"] * 60 + ["ZA"] * 60,
        desk=["caf\u00e9", "cafe\u0301", "art"] * 40,
    )
    if layout == "long":
        shared = ["size", "section", "country", "desk"]
        table = table.assign(pair=range(120)).melt(["pair", *shared], ["en", "es"], "lang", "text")
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for file, (_, rows) in zip(files, table.groupby("country"), strict=True):
        rows.to_csv(file, index=False)
    corpus = dtopics.prepare(files, ["en", "es"], tmp_path / "corpus", client=client)
    model = dtopics.TopicModel("bilda", 4).fit(corpus, 5, out=tmp_path / "model", client=client)
    model.infer(files, "es", tmp_path / "es.parquet", client=client)
    expected = {"size": [2, 10], "section": ["1.1", "1.10"], "country": ["NA", "ZA"]}
    expected["desk"] = ["art", "caf\u00e9"]
    for name, groups in expected.items():
        for more in ([], ["--collection", tmp_path / "es.parquet"]):
            out = tmp_path / "shares.parquet"
            run("compare", tmp_path / "model", "--by", name, "--out", out, "--overwrite", *more)
            assert pq.read_table(out)[name].unique().to_pylist() == groups
