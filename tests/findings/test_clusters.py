"""Which documents count as one."""

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")


def test_the_column_that_nests_in_the_groups_is_found_and_named(spoken):
    with pytest.warns(DtopicsWarning, match="same speech count as one cluster.*96 clusters"):
        found = spoken.differences("wing")
    assert not found["finding"].any()
    assert found.equals(spoken.differences("wing", cluster="speech"))
    unclustered = spoken.differences("wing", cluster="none")
    assert (unclustered["high"] - unclustered["low"]).max() < 0.6 * (
        found["high"] - found["low"]
    ).max()


def test_random_groups_of_whole_speeches_seldom_differ(spoken, rows):
    speeches, found = rows["speech"].unique(), np.zeros(2)
    for seed in range(20):
        groups = np.random.default_rng(seed).integers(2, size=len(speeches))
        dealt = pd.DataFrame({"speech": speeches, "group": groups})
        tests = spoken.differences, spoken.effects
        found += [test("group", metadata=dealt)["finding"].any() for test in tests]
    assert found.max() <= 4  # of 20 tries, a risk of 5% gives more once in 400


def test_a_true_difference_survives_the_clusters(spoken):
    found = spoken.differences("party").iloc[0]
    assert (found["party"], found["topic"], found["finding"]) == ("Blue", spoken.blue_topic, True)


def test_a_column_that_is_alike_in_all_groups_makes_no_clusters(spoken):
    assert spoken.comparison("coin").clusters.columns == ()


def test_columns_that_name_a_speech_only_together(spoken, rows):
    numbers = rows["speech"].str[1:].astype(int)
    parts = rows[["id"]].assign(speech="", year=0, hall=numbers % 8, day=numbers // 8)
    assert spoken.comparison("wing", metadata=parts).clusters.numbers.max() + 1 >= 90


def test_a_party_that_recurs_over_the_years_makes_the_clusters(spoken, rows):
    """Each speaker gives four speeches, in different years."""
    numbers = rows["speech"].str[1:].astype(int)
    speakers = rows[["id"]].assign(speech="", wing="", speaker=numbers % 24)
    assert spoken.comparison("year", metadata=speakers).clusters.columns == ("speaker", "year")
    decades = spoken.comparison("year", every="decade", metadata=speakers)
    assert decades.clusters.numbers.max() < 96


def test_a_subject_that_the_groups_favour_unequally_makes_no_clusters(spoken, rows):
    random = np.random.default_rng(0)
    favoured = np.where(
        random.random(960) < 0.5, rows["label"].str[-1], random.integers(4, size=960)
    )
    about = rows[["id", "label"]].assign(speech="", year=0, party="", wing="", outlet=favoured)
    found = spoken.comparison("outlet", metadata=about)
    assert found.clusters.columns == ()
    assert found.differences.query("finding")["outlet"].nunique() == 4


def test_the_days_of_times_make_clusters(spoken, rows):
    days = pd.to_timedelta(rows["speech"].str[1:].astype(int), "D")
    times = pd.Timestamp("2020-01-01") + days + pd.to_timedelta(rows.index, "s")
    dated = rows[["id"]].assign(speech="", year=0, party="", sent=times.astype(str))
    for cluster in ("auto", "sent"):
        found = spoken.comparison("wing", metadata=dated, cluster=cluster).clusters
        assert (found.columns, found.numbers.max() + 1) == (("sent",), 96)


def test_a_column_that_is_mostly_empty_does_not_take_over(spoken, rows):
    sparse = rows[["id"]].assign(note=rows["speech"].where(rows.index < 120))
    assert spoken.comparison("wing", metadata=sparse).clusters.columns == ("speech",)


def test_a_number_that_is_only_partly_alike_within_speeches(spoken, rows):
    random, speeches, found = np.random.default_rng(0), rows["speech"].factorize()[0], 0
    for _ in range(30):
        numbers = 0.55 * random.normal(size=96)[speeches] + 0.85 * random.normal(size=960)
        effects = spoken.regression("z", metadata=rows[["id"]].assign(z=numbers))
        assert effects.clusters.columns
        found += effects.table["finding"].any()
    assert found <= 3


def test_a_dummy_is_not_its_own_cluster_and_nor_is_the_column_that_it_came_from(spoken, rows):
    blue = rows[["id"]].assign(blue=(rows["party"] == "Blue").astype(int))
    effects = spoken.regression("blue", metadata=blue)
    assert effects.clusters.columns == ("speech",)
    assert effects.table["finding"][spoken.blue_topic]


def test_an_unknown_column(spoken):
    with pytest.raises(InputError, match="Did you mean 'speech'"):
        spoken.compare("party", cluster="speach")


@pytest.mark.parametrize("cluster", ["auto", "none"])
def test_copies_count_once(rows, client, cluster):
    own = rows[rows["language"] == "en"][["text", "coin"]][::3]
    copied = pd.concat([own, *[own[:1]] * 150])
    corpus = dtopics.prepare(copied, ["en"], pretokenized=True, client=client)
    model = dtopics.TopicModel(n_topics=4).fit(corpus, 20, client=client)
    with pytest.warns(DtopicsWarning, match="exact copies of a text in its group: 150"):
        found = model.differences("coin", cluster=cluster)
    assert not found["finding"].any()
    assert not model.effects("coin", cluster=cluster)["finding"].any()
    sizes = model.compare("coin").groupby("coin")["documents"].first()
    assert sizes.to_dict() == own["coin"].value_counts().to_dict()
