"""The reader of small tables and word lists."""

import csv
import io
import random
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

from dtopics import InputError
from dtopics.readers.tables import read_list, read_table

FRAME = pd.DataFrame({"id": ["007", "b"], "Year": [2, 10], "note": ['"Hi", then\ngo', "NA"]})
CSV = FRAME.to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "content", "places"),
    [
        ("t.csv", CSV, ["line 2", "line 4"]),
        ("t.tsv", FRAME.to_csv(index=False, sep="\t", quoting=1), ["line 2", "line 4"]),
        (
            "t.csv",
            "\ufeffsep=|\nMy id\n\n" + FRAME.to_csv(index=False, sep="|"),
            ["line 5", "line 7"],
        ),
        ("t.csv", f"```csv\n{CSV}```\n", ["line 3", "line 5"]),
        ("t.csv", CSV.replace("\nb,10,", "\n,,\n b , 10 ,"), ["line 2", "line 5"]),
        ("t.parquet", FRAME.to_parquet(), ["row 1", "row 2"]),
    ],
    ids=range(6),
)
def test_a_file_gives_typed_columns_and_the_place_of_each_row(write, name, content, places):
    table = read_table(write(name, content), ["id", "year"])
    assert table.typed().to_pydict() == FRAME.to_dict("list")
    assert table.text("YEAR") == ["2", "10"]
    assert table.text("absent") == ["", ""]
    assert [table.place(0), table.place(1)] == places


@pytest.mark.parametrize(
    "frame", [FRAME, pl.from_pandas(FRAME), FRAME.to_dict("list")], ids=range(3)
)
def test_a_table_in_memory_is_read_alike(frame):
    table = read_table(frame, ["id"])
    assert (table.typed().to_pydict(), table.place(1)) == (FRAME.to_dict("list"), "row 1")


def test_any_of_several_sets_of_columns_will_do(write):
    path = write("t.csv", "Parties\nparty;family\nA;left\n")
    assert read_table(path, ["id"], ["party"]).text("family") == ["left"]
    with pytest.raises(InputError, match=r"line 2 has no column 'id'.*'party', 'family'. Add it."):
        read_table(path, ["id"], advice="Add it.")
    with pytest.raises(InputError, match="two 'a' columns"):
        read_table(write("t.csv", "id,a,A\n1,2,3\n"), ["id"]).text("a")


def test_no_column_is_lost_to_another_of_its_name(write):
    table = read_table(write("t.csv", "id,a,a_4,a,\nx,1,2,3,4\n"), ["id"])
    assert list(table.typed().to_pylist()[0].values()) == ["x", 1, 2, 3, 4]


@pytest.mark.parametrize("seed", range(20))
def test_whatever_a_csv_writer_wrote_is_read_back(write, seed):
    chance, saved = random.Random(seed), io.StringIO()
    cells = ["".join(chance.choices("ab,;|\t\"' \n", k=chance.randrange(9))) for _ in range(60)]
    rows = [
        [f"r{n}", f"x{a}x", f"x{b}x"]
        for n, (a, b) in enumerate(zip(cells, cells[::-1], strict=True))
    ]
    writer = csv.writer(saved, delimiter=",;|"[seed % 3], quoting=seed % 2)
    writer.writerows([["id", "a", "b"], *rows])
    table = read_table(write("t.csv", saved.getvalue()), ["id"])
    assert [list(row.values()) for row in table.given.to_pylist()] == rows


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            "cat\tchat, minou\ndog\tchien, toutou\n",
            [["cat", "chat, minou"], ["dog", "chien, toutou"]],
        ),
        ("cat|chat, minou\ndog|chien\n", [["cat", "chat, minou"], ["dog", "chien"]]),
        ("cat,chat|minou\ndog,chien\n", [["cat", "chat|minou"], ["dog", "chien"]]),
        ("cat chat 0,5\ndog chien 0,25\n", [["cat", "chat", "0,5"], ["dog", "chien", "0,25"]]),
        ("A, v2\na\tb, c\nd\te, f\n", [["A, v2"], ["a", "b, c"], ["d", "e, f"]]),
        ("the sea,l'eau d'ici\n", [["the sea", "l'eau d'ici"]]),
        ('cat,"chat; minou"\n', [["cat", "chat; minou"]]),
        ('cat,chat,"one\ntwo, three"\na,b\n', [["cat", "chat", "one\ntwo, three"], ["a", "b"]]),
        ('5" disk\tdisque\ninch"\tpouce\n', [['5" disk', "disque"], ['inch"', "pouce"]]),
        ("```\ncat chat\n```\n", [["cat", "chat"]]),
    ],
)
def test_the_separator_of_a_list_with_no_header(write, text, rows):
    assert [row.cells for row in read_list(write("list", text))] == rows


def test_a_stray_quote_swallows_no_line_of_a_list(write):
    assert read_list(write("list", '"a\tb\nc\td"\ne\tf\n'))[1:] == [
        (2, ["c", 'd"']),
        (3, ["e", "f"]),
    ]
    with pytest.raises(InputError, match="line 2: a quoted cell is broken"):
        read_list(write("list", 'a,b\n"c,d\ne,f\n'))


def test_what_opening_a_model_imports_is_light():
    code = "import sys, dtopics.readers.metadata, dtopics.readers.names; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dask", "distributed", "numba", "pandas", "dateutil"} & set(loaded)
