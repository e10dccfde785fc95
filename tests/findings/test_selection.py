"""`where`, `langs` and `metadata`."""

from itertools import product

import pandas as pd
import pytest

from dtopics import DtopicsWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")


def sizes(model, by="coin", **how):
    return model.compare(by, cluster="none", **how).groupby(by)["documents"].first().to_dict()


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("year >= 2000", "year >= 2000"),
        ("1995 < Year <= 2001.5", "1995 < year <= 2001"),
        ("party = 'Red' | year == 1990", "party == 'Red' or year == 1990"),
        ("party in ('Red', 'Blue') and not wing == 'L'", "party != 'Green' and wing == 'R'"),
        ("party not in ['Red'] AND `year` <> 1991", "party != 'Red' and year != 1991"),
        ("language == “es”", "language == 'es'"),
        (
            "id == '007' or id == '008' or coin > -1 and year > 2010",
            "year > 2010 or index in [7, 8]",
        ),
    ],
)
def test_a_condition_keeps_its_documents(spoken, rows, where, query):
    assert sizes(spoken, where=where) == rows.query(query)["coin"].value_counts().to_dict()


def test_a_year_or_a_month_stands_for_its_days(studied):
    def count(where):
        return sum(sizes(studied, where=where).values())

    assert count("date <= 2021") == count("date < 2022-01-01") == 150
    assert count("date == '2020-12'") == 6


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("yeer > 1", "no column 'yeer'. Did you mean 'year'"),
        ("party == Red", "put it in quotes"),
        ("year > 'soon'", "holds numbers"),
        ("party > 3", "holds text"),
        ("year > 3000", "No document meets"),
        ("year + 1 > 2000", "no functions or arithmetic"),
        ("year >", "cannot be read"),
        ("not " * 60 + "year > 1", "nested over 50"),
        ("(" * 500 + "year > 1" + ")" * 500, "cannot be read"),
        ("year > 1 or " * 1000 + "year > 1", "over 10,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_in_a_condition(spoken, where, message):
    with pytest.raises(InputError, match=message):
        spoken.compare("party", where=where)


def test_neither_a_condition_nor_a_formula_is_run(spoken, tmp_path):
    call = f"open('{tmp_path / 'made'}', 'w')"
    for text in (call, f"year == {call}", f"{{{call}}}", f"C(party, {call})", f"s({call})"):
        with pytest.raises(InputError):
            spoken.compare("party", where=text)
        with pytest.raises(InputError):
            spoken.effects(text)
    assert not list(tmp_path.iterdir())


def test_values_that_spoil_a_condition_are_named(spoken):
    seats = pd.DataFrame({"party": ["Blue", "Green", "Red"], "seats": ["3", "#REF!", "5"]})
    with pytest.raises(InputError, match="text such as '#REF!'"):
        spoken.compare("party", metadata=seats, where="seats > 4")
    with pytest.warns(DtopicsWarning, match="lack a value for `where`: 320"):
        found = sizes(spoken, "party", metadata=seats.assign(seats=[3, None, 5]), where="seats > 4")
    assert found == {"Red": 320}


def test_a_value_keeps_its_apostrophe(spoken):
    names = pd.DataFrame({"party": ["Blue", "Green", "Red"], "fr": ["L’Union", "b", "c"]})
    assert sum(sizes(spoken, metadata=names, where='fr != "L’Union"').values()) == 640


def test_each_side_of_a_pair_may_get_its_own_value(studied):
    sides = pd.DataFrame(product(studied.pair_ids, studied.langs), columns=["id", "language"])
    found = sizes(studied, "flag", metadata=sides.assign(flag=sides["language"].str.upper()))
    assert found == {"EN": 160, "ES": 150}


def test_any_space_is_a_space(spoken):
    sides = pd.DataFrame({"party": ["Blue", "Green", "Red"], "side": ["a b", "a\xa0b", "a \tb\0"]})
    assert sizes(spoken, "side", metadata=sides) == {"a b": 960}


def test_langs(spoken, rows):
    assert sizes(spoken, "party", langs=["es"]) == {"Red": (rows["language"] == "es").sum()}
    with pytest.raises(InputError, match="fr"):
        spoken.compare("party", langs=["fr"])


@pytest.mark.parametrize(
    "content",
    [
        "party,family\nBlue,right\nGreen,left\nRed,left\n",
        "\ufeffFamilies\r\n\r\nPARTY;Family\r\nBlue ;right\r\nGreen;left\r\nRed;left\r\nRed;left",
        "party\tfamily\nBlue\tright\nGreen\tleft\nRed\tleft\nGrey\tnone\n",
    ],
)
def test_metadata_is_joined_on_a_column_that_the_documents_have(spoken, tmp_path, content):
    (path := tmp_path / "families.csv").write_text(content, "utf-8")
    assert sizes(spoken, "family", metadata=path) == {"left": 640, "right": 320}
    assert sum(sizes(spoken, metadata=path, where="family == 'right'").values()) == 320


def test_ids_are_joined_as_they_are_written_and_gaps_are_told(spoken, rows, tmp_path):
    rows[["id", "label"]][:100].to_csv(tmp_path / "labels.csv", index=False)
    with pytest.warns(DtopicsWarning, match="860 of 960 documents have a value of id that"):
        found = sizes(spoken, "label", metadata=tmp_path / "labels.csv")
    assert found == rows["label"][:100].value_counts().to_dict()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"party": ["Red", "Red"], "size": [1, 2]}, "'Red' has other values in"),
        ({"party": ["Rot"], "size": [1]}, "No document has the party of a row"),
        ({"colour": ["Red"], "size": [1]}, "needs id, or another column"),
        ({"party": ["Red"], "year": [1990]}, "adds nothing"),
    ],
)
def test_mistakes_in_metadata(spoken, columns, message):
    with pytest.raises(InputError, match=message):
        spoken.compare("party", metadata=pd.DataFrame(columns))
