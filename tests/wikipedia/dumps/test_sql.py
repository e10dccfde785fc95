import gzip
import sqlite3

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dtopics.errors import InputError
from dtopics.wikipedia.dumps.sql import read_disambiguations, read_langlinks
from scripts.data.dumps import sql


def rows(path, langs):
    return [tuple(row.values()) for row in read_langlinks(str(path), langs).to_pylist()]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["fr", "frr"]), st.text("'\"\\(),;1fré "))))
@example([("frr", "x'),(1,'fr','y"), ("fr", "ends in \\")])
def test_any_title_comes_back(tmp_path_factory, links):
    path = tmp_path_factory.getbasetemp() / "links.sql.gz"
    written = [(page, *link) for page, link in enumerate(links)]
    path.write_bytes(sql("langlinks", written))
    assert rows(path, ["fr"]) == [row for row in written if row[1] == "fr"]


def test_a_row_per_line_and_doubled_quotes(tmp_path):
    path = tmp_path / "a.sql"
    path.write_text("INSERT INTO `langlinks` VALUES\r\n(1,'fr','L''eau'),\r\n(2, 'fr', '');\r\n")
    assert rows(path, ["fr"]) == [(1, "fr", "L'eau"), (2, "fr", "")]


def test_links_are_found_under_each_code_of_a_language(tmp_path):
    links = [(1, "be-x-old", "A"), (2, "be-tarask", "B"), (3, "be", "C"), (4, "yue", "D")]
    (path := tmp_path / "a.sql.gz").write_bytes(sql("langlinks", links))
    expected = [(1, "be-tarask", "A"), (2, "be-tarask", "B"), (4, "zh-yue", "D")]
    assert rows(path, ["be-tarask", "zh-yue"]) == expected


def test_disambiguations(tmp_path):
    properties = [(1, "defaultsort", "disambiguation", 0), (2, "disambiguation", "", 0)]
    (tmp_path / "a.sql.gz").write_bytes(sql("page_props", properties))
    assert read_disambiguations(str(tmp_path / "a.sql.gz")).to_pylist() == [2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("INSERT INTO `langlinks` VALUES (1,'fr','A'),(2,'f", "middle of a statement"),
        ("INSERT INTO `pagelinks` VALUES (1,0,'A');", "not an SQL dump of the langlinks"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "a.sql").write_text(content)
    with pytest.raises(InputError, match=message):
        rows(tmp_path / "a.sql", ["fr"])


def test_the_real_sample_agrees_with_an_sql_engine(data):
    [path] = data.glob("formats/*-langlinks.sql.gz")
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE langlinks (page, lang, title)")
    for line in gzip.decompress(path.read_bytes()).decode().split("\n"):
        if line.startswith("INSERT"):
            database.execute(line.replace("\\'", "''").replace('\\"', '"'))
    expected = database.execute("SELECT * FROM langlinks WHERE lang IN ('en', 'fr')").fetchall()
    database.close()
    assert len(expected) > 5000
    assert rows(path, ["en", "fr"]) == expected
