import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from dtopics import DtopicsWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("year + party", "year + party"),
        ("party * coin + log(year)", "party * coin + np.log(year) + spanish:tossed"),
        ("C(party, 'Green') + wing:year", "C(party, Treatment('Green')) + wing:year"),
        ("s(year, 4) + wing", "bs(year, df=4) + wing"),
    ],
)
def test_the_estimates_are_those_of_statsmodels_with_a_level_for_each_language(
    spoken, rows, thetas, ours, theirs
):
    found = spoken.effects(ours, cluster="speech")
    marks = {"tossed": "coin == 1", "spanish": "language == 'es'"}
    centred = rows.assign(
        **{name: rows.eval(each) - rows.eval(each).mean() for name, each in marks.items()}
    )
    assert list(found)[:9] == "topic term estimate low high p p_adjusted finding reason".split()  # noqa: SIM905
    for topic, own in found[~found["term"].str.endswith("[rise]")].groupby("topic"):
        model = smf.ols(f"y ~ {theirs} + language", centred.assign(y=thetas[topic]))
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": rows["speech"].factorize()[0]})
        terms = fit.params.filter(regex="^(?!Intercept|language|spanish)").sort_values()
        own = own.sort_values("estimate")
        np.testing.assert_allclose(own["estimate"], terms, rtol=1e-5, atol=1e-9)
        widths = (own["high"] - own["low"]).to_numpy() / (2 * 1.96 * fit.bse[terms.index])
        assert widths.min() > 0.98
        assert widths.median() < 1.6


def test_the_planted_effect_is_found_and_no_other_term_has_one(spoken):
    found = spoken.effects("party + year + wing + coin").query("finding")
    assert set(found["term"]) == {"party[T.Green]", "party[T.Red]"}
    assert (found.query("topic == @spoken.blue_topic")["estimate"] < -0.5).sum() == 2


def test_a_term_that_compares_unlinked_languages_has_no_verdict(spoken, rows):
    lands = rows[["id"]].assign(country=rows["language"].map({"en": "UK", "es": "Spain"}))
    for formula in ("language + year", "country + year", "country * year"):
        found = spoken.effects(formula, metadata=lands)
        across = found[found["term"] != "year"]
        assert across[["p", "p_adjusted", "finding"]].isna().all(axis=None)
        assert across["reason"].str.contains("means the same").all()
        assert across["estimate"].notna().all()
        assert found[found["term"] == "year"]["finding"].notna().all()


def test_a_curve_is_tested_as_a_whole(spoken, rows):
    """The Blues are in the middle of the scale, so their topic has a hump and no slope."""
    middles = rows["party"].map({"Green": 0, "Blue": 1, "Red": 2})
    scale = rows[["id"]].assign(x=middles + rows["speech"].str[1:].astype(int) / 96)
    how = {"metadata": scale, "cluster": "speech"}
    assert not spoken.effects("x", **how)["finding"][spoken.blue_topic]
    rise = spoken.effects("s(x, 3)", **how).query("term.str.endswith('[rise]')")
    assert rise["finding"].iloc[spoken.blue_topic]
    assert 0 < rise["low"].iloc[spoken.blue_topic] < rise["estimate"].iloc[spoken.blue_topic] < 1


def test_numbers_that_a_few_cells_spoil_are_not_taken_as_categories(spoken, rows):
    seats = rows[["id"]].assign(seats=(rows["year"] % 7).astype(str).replace("3", "."))
    with pytest.raises(InputError, match=r"holds text such as '\.'"):
        spoken.effects("seats", metadata=seats)
    assert spoken.effects("C(seats)", metadata=seats)["term"].nunique() == 6


def test_a_term_that_repeats_another_says_so(spoken, rows):
    twice = rows[["id"]].assign(age=2030 - rows["year"])
    found = spoken.effects("year + age", metadata=twice).set_index("term")
    assert found.loc["age", "estimate"].isna().all()
    assert found.loc["age", "reason"].str.contains("already determine").all()
    np.testing.assert_allclose(found.loc["year", "low"], spoken.effects("year")["low"])


def test_dates_count_in_years_and_missing_values_are_told(spoken, rows):
    days = rows[["id"]].assign(**{"first day": "1 July " + rows["year"].astype(str)})
    found = spoken.effects("`first day`", metadata=days)
    np.testing.assert_allclose(found["estimate"], spoken.effects("year")["estimate"], rtol=0.01)
    with pytest.warns(DtopicsWarning, match="no first day: 60"):
        spoken.effects("`first day`", metadata=days[60:])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("yeer", "no column 'yeer'. Did you mean 'year'"),
        ("share ~ year", "leave out what stands before"),
        ("year - 1", "keeps its intercept"),
        ("year +", "cannot be read"),
        ("s(party)", "needs numbers or dates"),
        ("s(coin)", "more than 5 different values"),
        ("log(coin)", "above 0"),
        ("C(party, 'Gren')", "Did you mean 'Green'"),
        ("C(id)", "limits are 500 columns"),
        ("(year + party)**9", "no powers"),
    ],
)
def test_mistakes(spoken, formula, message):
    with pytest.raises(InputError, match=message):
        spoken.effects(formula)


def test_the_command(spoken, cli, tmp_path):
    out, plot = tmp_path / "effects.csv", tmp_path / "effects.svg"
    done = cli("effects", spoken.path, "s(year) + party", "--out", out, "--plot", plot)
    assert "same speech count as one cluster" in done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 100
    first = next(line for line in done.stdout.splitlines() if line[:1].isdigit())
    assert (first[0], first.split()[-1]) == (str(spoken.blue_topic), "yes")
    wanted = spoken.effects("s(year) + party")
    np.testing.assert_allclose(pd.read_csv(out)["high"], wanted["high"])
    assert {"year", "party, against Blue", "Green", "Red"} <= set(
        ElementTree.parse(plot).getroot().itertext()
    )
    done = cli("effects", spoken.path, "language", "--where", "year > 1995", "--json")
    assert {row["finding"] for row in json.loads(done.stdout)} == {None}
