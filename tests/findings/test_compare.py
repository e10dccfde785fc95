import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from tests.planted import TOPICS, home_of, studied_rows


@pytest.fixture(scope="module")
def documents(studied):
    """The training documents' metadata, beside their unlinked θ."""
    rows = pd.DataFrame(studied_rows())
    places = pd.Index(studied.pair_ids).get_indexer(rows["pair"])
    sides = {lang: studied.doc_topics(lang, linked=False) for lang in studied.langs}
    theta = [sides[lang][place] for lang, place in zip(rows["language"], places, strict=True)]
    return rows.join(pd.DataFrame(theta))


def test_unlinked_theta_is_a_sides_own_and_an_empty_side_has_none(studied, cli, tmp_path):
    tokens = studied.assignments("es").compute()
    counts = pd.crosstab(tokens["id"], tokens["topic"]).reindex(studied.pair_ids) + 1 / TOPICS
    wanted = counts.div(counts.sum(axis=1, skipna=False), axis=0)
    assert wanted.isna().all(axis=1).sum() == 10
    np.testing.assert_allclose(studied.doc_topics("es", linked=False), wanted)
    out = tmp_path / "theta.csv"
    cli("export", "theta", studied.path, "--lang", "es", "--unlinked", "--out", out)
    np.testing.assert_allclose(pd.read_csv(out).filter(like="topic_"), wanted.dropna(), rtol=1e-6)


@pytest.mark.parametrize("by", [["language"], ["outlet"], ["outlet", "language"]])
def test_a_share_is_the_mean_theta_of_a_groups_documents(studied, documents, by):
    found, groups = studied.compare(by), documents.groupby(by)
    assert list(found) == [*by, "topic", "documents", "share", "low", "high"]
    np.testing.assert_allclose(found["share"], groups[list(range(TOPICS))].mean().stack())
    assert found["documents"].tolist() == groups.size().repeat(TOPICS).tolist()
    assert ((found["low"] < found["share"]) & (found["share"] < found["high"])).all()


def test_planted_differences_lead_and_a_random_column_has_none(studied):
    first = studied.differences("outlet").iloc[0]
    assert (first["outlet"], first["topic"], first["finding"]) == (
        "Bugle",
        home_of(studied, 0),
        True,
    )
    assert first["difference"] == pytest.approx(first["share"] - first["others"])
    assert not studied.differences("coin")["finding"].any()


def test_time(studied, documents):
    found = studied.compare("Date", every="year")
    years = pd.to_datetime(documents["date"], dayfirst=True).dt.year
    assert found["Date"].dt.year.unique().tolist() == sorted(set(years))
    np.testing.assert_allclose(
        found["share"], documents.groupby(years)[list(range(TOPICS))].mean().stack()
    )
    with pytest.warns(DtopicsWarning, match="grouped by quarter"):
        assert studied.compare("date")["date"].nunique() == 16
    with pytest.warns(DtopicsWarning, match="no interval"):
        by_day = studied.compare("date,language", every="day")
    assert (by_day["low"].isna() == (by_day["documents"] == 1)).all()


def test_collections(studied, tmp_path):
    rows = [row for row in studied_rows() if int(row["pair"][1:]) >= 10]
    rows[0]["text"], rows[2]["outlet"] = "unknown words", None
    paths = [tmp_path / f"{lang}.parquet" for lang in studied.langs]
    for lang, path in zip(studied.langs, paths, strict=True):
        studied.infer(rows, lang, path, workers=1)
    with pytest.warns(DtopicsWarning) as told:
        found = studied.compare("outlet,collection", collections=paths)
    assert sorted(str(each.message) for each in told if "Left" in str(each.message)) == [
        "Left out documents that have no known word: 1.",
        "Left out documents that have no outlet: 1.",
    ]
    table = pd.read_parquet(paths[1])
    wanted = np.mean(table["topics"][table["outlet"] == "Bugle"].tolist(), axis=0)
    chosen = found[(found["outlet"] == "Bugle") & (found["collection"] == "es.parquet")]
    np.testing.assert_allclose(chosen["share"], wanted)
    # The two files are the sides of pairs, so together they say little more than one does.
    with pytest.warns(DtopicsWarning):
        both, one = (studied.compare("coin", collections=given) for given in (paths, paths[0]))
    assert (both["high"] - both["low"]).mean() > 0.8 * (one["high"] - one["low"]).mean()


def test_the_order_of_collections_changes_nothing(studied, tmp_path):
    rows, paths = studied_rows()[10:], []
    for half, own in enumerate((rows[:100], rows[100:200])):
        for lang in studied.langs:
            studied.infer(own, lang, path := tmp_path / f"{half}{lang}.parquet", workers=1)
            paths.append(path)
    orders = paths, paths[::2] + paths[1::2]
    pd.testing.assert_frame_equal(*(studied.differences(collections=each) for each in orders))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "outlett"}, "no column 'outlett'. Did you mean 'outlet'"),
        ({"by": "outlet,coin,date"}, "one column or two"),
        ({"every": "year"}, "must name a column"),
        ({"by": "outlet", "every": "year"}, "which is not a date"),
    ],
)
def test_mistakes(studied, arguments, message):
    with pytest.raises(InputError, match=message):
        studied.compare(**arguments)


def test_the_command_and_its_figures(studied, cli, tmp_path):
    out, plot = tmp_path / "shares.csv", tmp_path / "shares.svg"
    done = cli("compare", studied.path, "--by", "outlet", "--out", out, "--plot", plot)
    assert done.stdout.splitlines()[5].split()[0] == str(home_of(studied, 0))
    pd.testing.assert_frame_equal(pd.read_csv(out), studied.compare("outlet"))
    texts = set(ElementTree.parse(plot).getroot().itertext())
    assert {"Bugle", "$x$ <b>", "Mean share of a document, with 95% interval"} <= texts
    assert "already exists" in cli("compare", studied.path, "--plot", plot, code=2).stderr
    done = cli("compare", studied.path, "--by", "date", "--every", "year", "--json")
    assert json.loads(done.stdout)[0]["date"] == "2020-01-01"
    studied.plot(tmp_path / "a.png", "date,language", every="year", topics=[1])
    studied.plot(tmp_path / "b.pdf", "outlet,coin", topics=[0, 2])
    assert (tmp_path / "a.png").read_bytes()[1:4] == (b"PNG")
    assert (tmp_path / "b.pdf").read_bytes()[1:4] == (b"PDF")
    with pytest.raises(InputError, match="`topics` has 9"):
        studied.plot(tmp_path / "c.png", topics=[9])


def test_american_history_peaks_where_it_happened(data, client, tmp_path):
    source = data / "dated/state-of-the-union.jsonl.gz"
    corpus = dtopics.prepare(source, ["en"], tmp_path, client=client)
    model = TopicModel(n_topics=50).fit(corpus, 150, client=client)
    with pytest.warns(DtopicsWarning, match="no interval"):
        shares = model.compare("date", every="year").pivot(index="date", columns="topic")["share"]
    terms, phi = model.vocabulary("en"), model.topic_word("en")
    for term, (first, last) in {
        "slaveri": (1850, 1868),
        "communist": (1947, 1968),
        "terrorist": (2001, 2019),
    }.items():
        assert first <= shares[phi[:, terms.index(term)].argmax()].idxmax().year <= last
