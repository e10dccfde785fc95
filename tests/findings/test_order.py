"""Groups have the names and the order that their column means."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dtopics
from dtopics.findings.order import in_order

LEVELS = ["None", "low", "high"]


@pytest.mark.parametrize(
    "expected",
    [
        ["Wave 2", "Wave 10", "Wave 10b"],
        ["January", "Feb", "march", "December", "unknown"],
        ["enero", "abril", "diciembre"],
        ["Montag", "Dienstag", "Sonntag"],
        ["<18", "18-29", "30-44", "65+"],
        ["(-inf, -5.0]", "(-5.0, 2.5]", "(2.5, 10.0]", "(10.0, inf]"],
        ["Civic", "Green", "May"],
        ["Under $500", "$500-$999", "$1,000-$9,999", "$10,000+"],
        ["(0,100]", "(100,500]", "(500,1000]"],
        ["unter 18", "18-29", "über 65"],
        ["wave 1", "Wave 2", "wave 3"],
        ["agrarian", "Écolo", "Green", "Over the moon", "Pirate"],
    ],
)
def test_values_with_no_stated_order(expected):
    assert in_order(pa.array([None, *expected[::-1]]), (), ["en"]).to_pylist() == expected


@pytest.fixture(scope="module")
def frame():
    rows = np.arange(60)
    return pd.DataFrame(
        {
            "text": [f"a{row % 5} b{row % 7} c{row % 11}" for row in rows],
            "month": pd.period_range("2020-01", periods=2, freq="M")[rows % 2],
            "span": pd.interval_range(5, 15, 2)[rows % 2],
            "age": pd.cut(rows, [-1, 5, 10, 100]),
            "trust": pd.Categorical.from_codes(rows % 3, LEVELS, ordered=True),
            "party": np.array(["NA", "Civic", "Green"])[rows % 3],
            "week": np.array(["2020-W10", "2020-W11"])[rows % 2],
            "wave": np.array(["Wave 10", "Wave 2"])[rows % 2],
        }
    )


def fitted(source, client):
    corpus = dtopics.prepare(source, ["en"], pretokenized=True, client=client)
    return dtopics.TopicModel(n_topics=2).fit(corpus, 2, client=client)


def groups(model, by, **how):
    return [str(value)[:10] for value in model.compare(by, **how)[by].unique()]


def test_the_types_of_pandas(frame, client, tmp_path):
    frame.drop(columns="age").to_parquet(tmp_path / "t.parquet")
    for source in (tmp_path / "t.parquet", frame):
        model = fitted(source, client)
        assert groups(model, "month") == ["2020-01-01", "2020-02-01"]
        assert groups(model, "span") == ["(5, 10]", "(10, 15]"]
        assert groups(model, "trust") == LEVELS
    assert groups(model, "age") == ["(-1, 5]", "(5, 10]", "(10, 100]"]
    assert groups(model, "trust", where="trust >= 'low'") == LEVELS[1:]
    assert groups(model, "wave", where="wave > 'Wave 3'") == ["Wave 10"]
    assert groups(model, "wave", where="week == '2020-W11'") == ["Wave 2"]
    assert set(model.effects("wave", cluster="none")["term"]) >= {"wave[T.Wave 10]"}
    with pytest.warns(dtopics.DtopicsWarning, match="have no party: 20"):
        assert groups(model, "party") == ["Civic", "Green"]
    model.infer(frame, "en", tmp_path / "new.parquet", client=client)
    assert groups(model, "trust", collections=tmp_path / "new.parquet") == LEVELS
