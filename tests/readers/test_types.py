"""A column of a CSV file gets a type only if nothing is lost."""

import json
import random

import pyarrow as pa
import pytest

import dtopics
from dtopics import DtopicsWarning
from dtopics.readers import metadata
from dtopics.readers.batch import Reading
from dtopics.settings import Columns

pytestmark = pytest.mark.filterwarnings("ignore:.*stays text")

RETYPED = [
    (["2", "10", "NA"], [2, 10, None]),
    (["-3", " 0 ", "n/a"], [-3, 0, None]),
    (["2", "2.5"], [2.0, 2.5]),
    (["1990.0", "nan", "0.30000000000000004", "1e-05"], [1990.0, None, 0.1 + 0.2, 1e-5]),
    (["1.50", "10.25"], [1.5, 10.25]),
    (["0.250", "1.060"], [0.25, 1.06]),
    (["5", "1e+05"], [5.0, 1e5]),
    (["TRUE", "NA", "FALSE"], [True, None, False]),
]
TEXT = [
    ["1.1", "1.10"],
    ["1", "1.0"],
    ["7", "007"],
    ["0", "-0", "x"],
    ["1", "1e5"],
    ["5", "+5"],
    ["1", "9007199254740993"],
    ["0.5", "0.1234567890123456789"],
    ["0.5", "1e+999"],
    ["0.5", "1e-999"],
    ["7", "1.061"],
    ["2020.09", "2020.10"],
    ["True", "true"],
    ["1", "true"],
    ["NA", "ZA"],
    ["NA", "NA"],
    ["1", "２"],
]


def values(column):
    return [(type(value), value) for value in column]


@pytest.fixture
def prepared(client):
    def prepare(source, langs=("en",)):
        return dtopics.prepare(
            source, langs, "c", min_count=1, client=client, overwrite=True
        ).pairs()

    return prepare


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_one_rule_for_both_layouts_within_and_across_files(prepared, write, layout):
    cases = [*RETYPED, *((cells, cells) for cells in TEXT)]
    header, start = ("en", "owl") if layout == "wide" else ("lang,text", "en,owl")
    header = ",".join([header, *(f"c{n}" for n in range(len(cases)))])
    rows = [",".join([start, *(cells[row % len(cells)] for cells, _ in cases)]) for row in range(4)]
    whole = write("whole.csv", "\n".join([header, *rows]))
    parts = [write(f"{number}.csv", f"{header}\n{row}") for number, row in enumerate(rows)]
    for table in (prepared(whole), prepared(parts)):
        for number, (cells, expected) in enumerate(cases):
            column = table[f"c{number}" if layout == "wide" else f"c{number}_en"]
            assert values(column.to_pylist()[: len(cells)]) == values(expected)


def test_the_sides_of_a_pair_share_a_type(prepared, write):
    text = "en,es,part_en,part_es,n,n_es,title_es\nowl,búho,1.1,1.10,1,2.5,1984\n"
    with pytest.warns(DtopicsWarning, match="'part' stays text"):
        table = prepared(write("p.csv", text), ["en", "es"])
    row = table.select(["part_en", "part_es", "n", "n_es", "title_es"]).to_pylist()[0]
    assert values(row.values()) == values(["1.1", "1.10", 1.0, 2.5, "1984"])


def test_a_wide_file_that_is_taken_apart_keeps_the_rule(rows, write):
    path = write("p.csv", "en,es,n,part_en,part_es\nowl,búho,2,1.1,1.10\n")
    first, second = rows(path, Reading(["en", "es"], columns=Columns(unpaired=True)))
    assert (first["n_en"], first["part_en"], second["part_es"]) == (2, "1.1", "1.10")


def test_files_of_several_formats_lose_nothing(prepared, write):
    one = {"en": "owl", "n": 3, "part": 1.1, "code": "007", "big": 2**60 + 1}
    files = [write("a.jsonl", json.dumps(one)), write("b.jsonl", '{"en": "owl", "big": 0.5}')]
    table = prepared([*files, write("c.csv", "en,n,part,code\nowl,4,1.10,7\n")])
    assert table.select(["n", "part", "code", "big"]).to_pydict() == {
        "n": [3, None, 4],
        "part": ["1.1", None, "1.10"],
        "code": ["007", None, "7"],
        "big": [str(2**60 + 1), "0.5", None],
    }


def test_cells_that_differ_stay_different_wherever_batches_are_cut():
    def typed(*batches):
        tables = [metadata.with_notations(pa.table({"x": own}), is_text=True) for own in batches]
        schema = metadata.common_types(table.schema for table in tables)
        return [x for table in tables for x in metadata.conform(table, schema)["x"].to_pylist()]

    chance, retyped = random.Random(0), 0
    starts, ends = (
        ["1", "1", "1", "2", "01", "+1", "-1"],
        ["", ".0", ".1", ".10", ".100", ".00", "e1"],
    )
    for _ in range(400):
        cells = [chance.choice(starts) + chance.choice(ends) for _ in range(2)]
        found = typed(cells)
        assert values(found) == values(typed(cells[:1], cells[1:]))
        assert len(set(found)) == len(set(cells))
        retyped += found != cells
    assert retyped > 30
