import json

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import InputError
from dtopics.experiments.tuning.advice import recommend


def test_the_planted_number_is_recommended_and_a_run_goes_on(planted, client, cli, tmp_path):
    first = dtopics.tune(planted, [2, 4], seeds=2, sweeps=20, out=tmp_path, client=client)
    assert (first.n_topics, first.ran, first.kept) == (4, 4, 0)
    assert "largest number tried" in first.reason
    grid = ["--topics", "2,4,24", "--seeds", 2, "--sweeps", 20]
    found = json.loads(cli("tune", planted.url, *grid, "--out", tmp_path, "--json").stdout)
    assert (found["n_topics"], found["ran"], found["kept"]) == (4, 2, 4)
    assert (tmp_path / "recommendation.txt").read_text() == found["reason"] + "\n"
    assert (tmp_path / "tuning.png").read_bytes()[1:4] == b"PNG"

    table, models = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("tuning", "models"))
    pd.testing.assert_frame_equal(table[:2], first.table, check_dtype=False)
    assert table["perplexity"][1] < 0.8 * table["perplexity"][0]
    paths = [tmp_path / path for path in models["path"][-2:]]
    assert models["stability"][4] == pytest.approx(dtopics.stability(paths)["stability"].mean())
    assert dtopics.load(paths[1]).alignment.score == models["alignment"].iloc[-1]


@pytest.mark.parametrize(
    ("changes", "topics", "reason"),
    [
        ({}, 100, "With 20 or 50 topics, held-out text is predicted worse. It is the largest"),
        ({"perplexity": [900, 804, 800]}, 50, "Going to 100 lowers perplexity by under 1%"),
        ({"surviving": [0.9, 0.6, 0.4]}, 50, "With 100 topics, under half of them survive"),
        ({"surviving": [0.4, 0.3, 0.2]}, 20, "this is the most stable"),
        ({"surviving": np.nan}, 100, "one seed says nothing"),
        ({"coherence": [0.2, 0.15, 0.1]}, 20, "With 50 or 100 topics, they are less coherent"),
        ({"aligned": [True, True, False]}, 50, "With 100 topics, the languages are not aligned"),
        ({"aligned": False}, 100, "At no number are the languages aligned"),
    ],
)
def test_the_reason_names_what_decided(changes, topics, reason):
    columns = {"topics": [20, 50, 100], "perplexity": [900, 850, 800], "coherence": 0.1}
    found = recommend(pd.DataFrame(columns | {"aligned": True, "surviving": 0.8} | changes))
    assert found[0] == topics
    assert reason in found[1]


@pytest.mark.parametrize(
    ("surviving", "topics", "advice"),
    [
        ([0.4, 0.3, 0.2], 20, "Try fewer topics, or more sweeps."),
        ([0.3, 0.4, 0.2], 50, "Try more sweeps."),
        ([0.2, 0.3, 0.4], 100, "Try more sweeps."),
        ([0.0, 0.0, 0.0], 100, "Try more sweeps."),
        ([0.2, 0.3, 0.6], 100, "It is the largest number tried, so try a larger one too."),
    ],
)
def test_advice_points_one_way(surviving, topics, advice):
    columns = {"topics": [20, 50, 100], "perplexity": [900, 850, 800], "coherence": 0.1}
    chosen, reason = recommend(pd.DataFrame(columns | {"aligned": True, "surviving": surviving}))
    assert chosen == topics
    assert reason.endswith(advice)
    assert reason.lower().count("try ") == 1


def test_refusals_come_before_any_work(planted, tmp_path):
    for settings, message in [
        ({"seeds": 0}, "`seeds`"),
        ({"lambdas": 0.5}, "lambda- models"),
        ({"dictionary": "typo.tsv"}, r"typo\.tsv does not exist\. Check the path\.$"),
    ]:
        with pytest.raises(InputError, match=message):
            dtopics.tune(planted, out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()
