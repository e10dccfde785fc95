import csv
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import dtopics
from dtopics import InputError, TopicModel
from dtopics.cli.export import commands
from dtopics.findings.tables import write_table
from tests.display.samples import prepare_rows, sample_rows

TITLES = ["=SUM(A1)", "+1", "-1", "@x", "＝x", 'año, "b"\nc', "a-b = c"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, client):
    folder, rows = tmp_path_factory.mktemp("export"), sample_rows()
    for row, title in zip(rows, TITLES, strict=False):
        row["title"] = title
    rows[3]["es"] = rows[-1]["es"] = ""
    model = TopicModel("lambda-bilda", 5, partitions=2)
    corpus = prepare_rows(folder, rows, client)
    model.fit(corpus, 10, lambdas=0.5, out=folder / "model", client=client)
    return folder


def run(*arguments):
    done = CliRunner().invoke(commands, ["export", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output


def read_csv(path, **options):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **options))


def test_topics(folder, tmp_path):
    model = dtopics.load(folder / "model")
    run("topics", folder / "model", "--top", 4, "--out", tmp_path / "topics.CSV")
    assert (tmp_path / "topics.CSV").read_bytes().startswith(b"\xef\xbb\xbf")
    header, *rows = read_csv(tmp_path / "topics.CSV")
    assert header[:6] == ["topic", "share", "share_en", "share_es", "words_en", "words_es"]
    assert header[6:] == ["name", "hide", "merge_into"]
    assert [row[5].split() for row in rows] == model.top_words("es", 4)
    shares = model.assignments("es").compute()["topic"].value_counts(normalize=True).sort_index()
    assert [float(row[3]) for row in rows] == pytest.approx(list(shares))
    run("topics", folder / "model", "--top", 4, "--by-word", "--out", tmp_path / "words.parquet")
    words = pq.read_table(tmp_path / "words.parquet").to_pandas().query("language == 'es'")
    best = -np.sort(-model.topic_word("es"))[:, :4]
    np.testing.assert_allclose(words["probability"], best.ravel())


def test_theta(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("dtopics.model.fitted.BLOCK_CELLS", 35)
    model, parquet = dtopics.load(folder / "model"), tmp_path / "theta.parquet"
    run("theta", folder / "model", "--lang", "es", "--out", tmp_path / "theta.csv")
    header, *rows = read_csv(tmp_path / "theta.csv")
    assert header == ["id", "title", "known_tokens", *(f"topic_{k}" for k in range(5)), "subject"]
    there, titles = [*range(3), *range(4, 59)], TITLES[:3] + TITLES[4:]  # two sides are empty
    assert [row[0] for row in rows] == [model.pair_ids[row] for row in there]
    assert [row[1] for row in rows[:6]] == [*(f"'{title}" for title in titles[:4]), *titles[4:]]
    np.testing.assert_allclose(
        [list(map(float, r[3:-1])) for r in rows], model.doc_topics("es")[there], 1e-6
    )

    run("theta", folder / "model", "--lang", "es", "--out", parquet)
    table = pq.read_table(parquet)
    np.testing.assert_array_equal(table["topics"].to_pylist(), model.doc_topics("es")[there])
    assert table["title"].to_pylist()[:6] == titles
    query = sample_rows()[0]["en"]
    assert model.search(query, "en", collection=parquet)["id"].equals(
        model.search(query, "en")["id"]
    )
    run("theta", folder / "model", "--collection", parquet, "--out", tmp_path / "again.csv")
    assert read_csv(tmp_path / "again.csv") == [header, *rows]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('=+-@;,\t\n\r" aé', max_size=6), min_size=1, max_size=8))
def test_no_cell_is_a_formula_whatever_the_separator(tmp_path_factory, texts):
    out = tmp_path_factory.getbasetemp() / "cells.csv"
    table = pa.table({"row": range(len(texts)), "text": texts})
    write_table(out, [table], overwrite=True)
    assert [row[1].replace("'", "") for row in read_csv(out)[1:]] == texts
    for separator in ",;\t":
        cells = [cell for row in read_csv(out, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if re.match(r"\s*[-=+@]", cell)]


def test_gensim_reads_the_corpus(folder, tmp_path):
    corpora = pytest.importorskip("gensim.corpora")
    run("gensim", folder / "corpus", "--lang", "es", "--out", tmp_path)
    bags, dictionary = dtopics.Corpus.open(folder / "corpus").to_gensim("es")
    written = corpora.MmCorpus(str(tmp_path / "es.mm"))
    assert list(written) == list(bags)
    assert written.num_nnz == sum(map(len, bags))
    read = corpora.Dictionary.load_from_text(str(tmp_path / "es.dict.txt"))
    assert (read.token2id, read.dfs, read.num_docs) == (dictionary.token2id, dictionary.dfs, 60)
    assert len(read_csv(tmp_path / "es.ids.csv")) == 61


def test_refusals_write_nothing(folder, tmp_path):
    (tmp_path / "es.mm").write_text("earlier")
    calls = {
        ".csv, .tsv or .parquet": ["topics", folder / "model", "--out", tmp_path / "t.xlsx"],
        "either `lang`": ["theta", folder / "model", "--out", tmp_path / "t.csv"],
        "no 'fr'": ["theta", folder / "model", "--lang", "fr", "--out", tmp_path / "t.csv"],
        "overwrite=True": ["gensim", folder / "corpus", "--lang", "es", "--out", tmp_path],
    }
    for message, arguments in calls.items():
        with pytest.raises(InputError, match=message):
            run(*arguments)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
