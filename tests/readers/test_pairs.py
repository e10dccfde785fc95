import bz2
import gzip
import json
import lzma
import pickle
import zipfile

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dtopics import ClusterError, DtopicsWarning, InputError
from dtopics.readers.batch import Reading
from dtopics.readers.files import in_language_order
from dtopics.readers.frames import pair_columns
from dtopics.readers.loaders import read_in_memory
from dtopics.readers.pairs import map_batches
from dtopics.storage import new_file

ROWS = [("a", 'Say "hi", then\ngo', "Añade; sal"), ("b", "Na", ""), ("c", "", "null hypothesis")]
FRAME = pd.DataFrame(ROWS, columns=["id", "en", "es"])
JSONL = FRAME.to_json(lines=True, orient="records", force_ascii=False)
CSV = FRAME.to_csv(index=False)


@pytest.fixture
def read(rows):
    def read(source, langs=("en", "es"), columns=None, encoding="utf-8", format=None):
        found = rows(source, Reading.of(langs, encoding, format))
        return [tuple(row[name] for name in columns or ["id", *langs]) for row in found]

    return read


SAVED = {
    "p.jsonl": JSONL,
    "bom-crlf.JSONL": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "keys.ndjson": JSONL.replace('"en"', '" EN"').replace('""', "NaN").rstrip(),
    "p.jsonl.gz": gzip.compress(JSONL[:9].encode()) + gzip.compress(JSONL[9:].encode()),
    "p.jsonl.bz2": bz2.compress(JSONL.encode()),
    "p.csv.xz": lzma.compress(CSV.encode()),
    "p.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
    "p.csv": CSV,
    "cr.csv": CSV.replace("\n", "\r"),
    "p.tsv": FRAME.to_csv(index=False, sep="\t"),
    "semicolons.csv": "\ufeffsep=;\r\n" + FRAME.to_csv(index=False, sep=";", quoting=1) + ";;\n",
    "title.csv": 'My "pairs", 2024\n\n' + CSV.replace("id,en,es", "ID, En ,ES") + "\n,,\n",
    "indexed.csv": FRAME.to_csv(),
    "p.parquet": FRAME.to_parquet(),
    "p.parquet.gzip": FRAME.to_parquet(compression="gzip"),
    "p.parquet.gz": gzip.compress(FRAME.to_parquet()),
    "categories.parquet": FRAME.astype("category").set_index("id").to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_tables_as_people_save_them(read, write, name):
    assert read(write(name, SAVED[name])) == ROWS


def test_a_zip_another_encoding_and_another_suffix(read, write):
    for name, member in [("p.csv.zip", "data"), ("p.zip", "p.csv")]:
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr(member, CSV)
        assert read(name) == ROWS
    assert read("p.zip", ["es"]) == [(name, text) for name, _, text in ROWS]
    assert read(write("p.txt", CSV.encode("utf-16")), encoding="utf-16", format="csv") == ROWS


def test_quotes_in_an_unquoted_tsv_are_text(read, write):
    rows = [("a", '"Open', "x"), ("b", 'shut"', "y"), ("c", '"Hi," he said', '"z')]
    assert read(write("p.tsv", "id\ten\tes\n" + "\n".join(map("\t".join, rows)))) == rows


@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_of_one_column_keeps_every_row(read, write, separator):
    texts = ["sal, agua; pan", "a\tb", "", 'dos\n\n"líneas"', '"Sí", dijo']
    saved = pd.DataFrame({"es": texts}).to_csv(index=False, sep=separator)
    found = read(write("p.csv", saved + '\n"No" dijo\n'), ["es"])
    assert found == [(str(row), text) for row, text in enumerate([*texts, '"No" dijo'])]


def test_a_stray_carriage_return_shifts_no_line(read, write):
    files = [write("en.txt", "a\rb\nc\nd"), write("es.txt", "x\r\ny\rz\r\nw\r\n")]
    assert read(files) == [("0", "a\rb", "x"), ("1", "c", "y\rz"), ("2", "d", "w")]
    assert read(write("old.txt", "a\r\rb\r"), ["en"]) == [("0", "a"), ("1", ""), ("2", "b")]


def test_columns_that_arrow_has_no_type_for(read):
    frame = FRAME.assign(kind=pd.Categorical([1, "a", None]), n=pd.arrays.SparseArray([0.0, 2, 0]))
    assert [kind for kind, _ in read(frame, columns=["kind", "n"])] == ["1", "a", None]


@pytest.mark.slow
def test_input_that_workers_cannot_see_is_named(process_client):
    files = {"parts/p.parquet": FRAME.to_parquet(), "top/en/a.txt": b"one"}
    for name, content in files.items():
        with new_file(f"memory://unseen/{name}") as file:
            file.write(content)
    for source in ("parts", "top"):
        with pytest.raises(ClusterError, match=f"cannot see memory://unseen/{source}"):
            list(map_batches(process_client, print, f"memory://unseen/{source}", Reading(["en"])))


def test_cells_that_say_only_that_they_are_missing_are_empty(read, write):
    found = read(write("p.csv", "en,es\nNA,NULL\n nan ,#N/A\nNA meetings,nana\n"))
    assert found == [("0", "", ""), ("1", "", ""), ("2", "NA meetings", "nana")]


def test_frames(read):
    assert read(FRAME) == read(FRAME.set_index("id")) == ROWS
    gaps = pd.DataFrame({"EN": ["a", None, "c"], "es": [float("nan")] * 3}, index=[5, 5, 5])
    expected = [("0", "a", ""), ("1", "", ""), ("2", "c", "")]
    assert read(gaps) == read(gaps.astype(object)) == expected
    assert read(dd.from_pandas(gaps.reset_index(drop=True), npartitions=2)) == expected


@pytest.mark.parametrize(("group_rows", "batch_rows"), [(7, 1000), (50, 9), (100, 2)])
def test_parquet_parts_are_read_in_order(read, write, monkeypatch, group_rows, batch_rows):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", batch_rows)
    write("parts/_SUCCESS", "")
    for part, (start, stop) in {2: (0, 100), 9: (100, 100), 10: (100, 130)}.items():
        table = pa.table({"en": pa.array([f"t{row}" for row in range(start, stop)], pa.string())})
        pq.write_table(table, f"parts/part.{part}.parquet", row_group_size=group_rows)
    expected = [(str(row), f"t{row}") for row in range(130)]
    assert read("parts", ["en"]) == read("parts/*.parquet", ["en"]) == expected


def test_line_files_keep_blank_lines_in_step_and_go_by_their_names(read, write):
    write("text.en-es.en", "one\n\n\nfour\u2028more\n\n\n")
    write("text.en-es.es.gz", gzip.compress(b"uno\r\ndos\r\n\r\ncuatro"))
    expected = [("0", "one", "uno"), ("1", "", "dos"), ("2", "", "")]
    expected.append(("3", "four\u2028more", "cuatro"))
    assert read(["text.en-es.es.gz", "text.en-es.en"]) == read("text.*") == expected
    assert read([write("en-es.txt", "one"), write("es-en.txt", "uno")]) == expected[:1]


def test_blank_lines_at_the_end_are_counted_and_are_no_pairs(write, batches):
    reading = Reading(["en", "es"])
    (batch,) = batches([write("a", "\none\n\n\n\n"), write("b", "\nuno\n \n")], reading)
    assert batch.texts["es"].to_pylist() == ["", "uno"]
    assert reading.skipped == {"empty rows": 3}


def test_folders_pair_files_by_name(read, write):
    files = {"en/a.txt": "one", "ES/a.txt": "uno", "en/sub/e\u0301.en": "two", "ES/sub/é.es": "dos"}
    for name, text in {**files, "en/z.txt": "alone", "en/.DS_Store": b"\xff"}.items():
        write(f"top/{name}", text)
    expected = [("a", "one", "uno"), ("sub/é", "two", "dos"), ("z", "alone", "")]
    for source in ("top", ["top/ES", "top/en/"]):
        with pytest.warns(DtopicsWarning, match="such as 'z'"):
            assert read(source) == expected
    assert read("top/ES", ["es"]) == [("a", "uno"), ("sub/é", "dos")]


def test_mallet_lines(read, write):
    en = write("en.txt", "d1 sport the match, won\nd 2\tX\ttabs\there\nd3,X\n")
    es = write("es.txt", "d1 sport el partido\nd 2\tX\t\nother X tres\n")
    with pytest.warns(DtopicsWarning, match="paired by line"):
        found = read([en, es], columns=["id", "label", "en", "es", "name_es"], format="mallet")
    assert found == [
        ("d1", "sport", "the match, won", "el partido", None),
        ("d 2", "X", "tabs\there", "", None),
        ("d3", "X", "", "tres", "other"),
    ]


def test_linguatools_xml_is_routed(read, write):
    sides = "".join(
        f'<article lang="{lang}" name="{text}"><content><p>{text}</p></content></article>'
        for lang, text in [("es", "Gato"), ("en", "Cat")]
    )
    xml = f'<wikipediaComparable><articlePair id="4">{sides}</articlePair></wikipediaComparable>'
    path = write("p.xml.bz2", bz2.compress(xml.encode()))
    assert read(path, columns=["id", "title", "en", "es"]) == [("4", "Cat", "Cat", "Gato")]


GOOD = json.dumps({"en": "a", "es": "b"}) + "\n"
BROKEN = [
    ("p.jsonl", GOOD + '\n{"en": "a', "p.jsonl, line 3 is not a JSON object"),
    ("p.jsonl", f"[{GOOD.strip()}]", "line 1 is not a JSON object: it is a list"),
    ("p.jsonl", GOOD + "[" * 100_000, "line 2 .* nested too deeply"),
    ("p.jsonl", GOOD + '{"en": 3}', "line 2: 'en' holds 3"),
    ("p.jsonl", GOOD + '{"es": "\\ud800"}', "line 2: 'es' is not valid Unicode"),
    ("p.jsonl", GOOD + '{"en": "a", "EN": "b"}', "line 2 has two 'en' columns"),
    ("p.jsonl", '{"en": "a", "spanish": "b"}', "no column 'es'. Its columns are: 'en', 'spanish'"),
    ("p.jsonl", GOOD.encode() * 99_999 + b'{"es": "\xf1"}', "line 100000: .* `encoding`"),
    ("p.csv", CSV.encode("cp1252"), "p.csv, line 3: these bytes are not UTF-8"),
    ("p.csv", CSV.encode("utf-16-le").replace(b"\xf1", b"n"), "line 1: .* `encoding`"),
    ("p.csv", CSV + "d,one,two,three\n", "line 6 has 4 cells, and the header has 3"),
    ("p.csv", CSV + "d,one\n", "line 6 has 2 cells"),
    ("p.csv", CSV + 'd,"one,two\ne,f,g\n', "line 6: a quoted cell is broken"),
    ("p.csv", "Title\nid;en;fr\n", "line 2 has no column 'es'. Its columns are: 'id', 'en', 'fr'"),
    ("p.csv", "en,es,EN\n", "two 'en' columns"),
    ("p.csv", "", "no column 'en'"),
    ("p.csv.gz", gzip.compress(CSV.encode())[:-12], "Cannot read p.csv.gz"),
    ("p.csv.bz2", CSV, "Cannot read p.csv.bz2"),
    ("p.parquet", FRAME.to_parquet()[:-9], "not a whole Parquet file"),
    ("p.parquet", FRAME[["en"]].to_parquet(), "no column 'es'"),
    ("p.parquet", FRAME.assign(es=[None, 1, 2]).to_parquet(), "row 2: 'es' holds 1"),
    ("p.xlsx", "", "p.xlsx is not a whole workbook"),
    ("p.dat", "", "Cannot tell how to read p.dat"),
    ("p.json", f"[{GOOD}, 3]", "p.json, item 2 is not a JSON object: it is a int"),
    ("p.json", f"[\n{GOOD}{GOOD}]", "p.json, line 3 is not a JSON object: Expecting ','"),
]


@pytest.mark.parametrize(("name", "content", "message"), BROKEN, ids=range(len(BROKEN)))
def test_a_broken_file_is_named_with_its_line(read, write, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(name, content))


def test_other_mistakes(read, write, monkeypatch):
    files = [write("a.txt", "1\n2\n3\n"), write("b.txt", "1\n2\n")]
    folders = [write("x/1.txt", "one")[0], write("y/2.txt", "dos")[0]]
    mistakes = {
        "lines: a.txt has 3, b.txt has 2": lambda: read(files),
        "a.txt, line 1 must hold a name": lambda: read(files, format="mallet"),
        "No file name occurs in each": lambda: read(folders),
        "gone.csv does not exist": lambda: read("gone.csv"),
        "`encoding` klingon is unknown": lambda: read(files, encoding="klingon"),
        "`format` must be": lambda: read(files, format="excel"),
        "different language codes": lambda: read(files, ["en", "EN"]),
        "such as en,es": lambda: read(files, ["en", "../es"]),
        "a list of paths, a DataFrame": lambda: read([3]),
        "The DataFrame has no column 'fr'": lambda: read(FRAME, ["fr"]),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(InputError, match=message):
            mistake()
    monkeypatch.setattr("dtopics.readers.files.MAX_CHARACTERS", 20)
    with pytest.raises(InputError, match="line 2 is longer than 20 characters"):
        read(write("long.txt", "short\n" + "x" * 99), ["en"])


def test_map_batches_keeps_order_counts_skips_and_reads_little_ahead(write, client, monkeypatch):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 1)
    path = write("p.csv", "Title\nen\n" + "".join(f"t{row}\n" for row in range(30)) + "\nen\n")
    reading = Reading(["en"])

    def describe(number, batch, mark):
        return f"{number}{mark}{batch.texts['en'][0]}"

    results = map_batches(client, describe, path, reading, ":")
    assert next(results) == "0:t0"
    assert reading.rows <= 5
    assert list(results) == [f"{row}:t{row}" for row in range(1, 30)]
    assert reading.skipped == {"lines above the header": 1, "empty rows": 1, "repeated headers": 1}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("runs [12]/part[1].jsonl", ["literal"]),
        ("runs [12]/part[12].jsonl", ["one", "two"]),
        ("runs [12]/part?.jsonl", ["one", "two"]),
        ("runs [12]/**/[[]*.jsonl", ["deep"]),
        ("runs [12]/*/[old] *.jsonl", ["deep"]),
        ("runs [12]/sub", ["deep"]),
        ("runs [01]/*.jsonl", ["other"]),
    ],
)
def test_brackets_are_a_pattern_only_where_no_such_name_exists(read, write, source, expected):
    files = {
        "runs [12]/part[1]": "literal",
        "runs [12]/part1": "one",
        "runs [12]/part2": "two",
        "runs [12]/sub/[old] a": "deep",
        "runs 1/part1": "other",
    }
    for name, text in files.items():
        write(f"{name}.jsonl", json.dumps({"en": text}))
    assert read(source, ["en"], ["en"]) == [(text,) for text in expected]


@pytest.mark.parametrize(
    ("langs", "names"),
    [
        (["pt-BR", "en"], ["news.pt-BR", "news.en"]),
        (["zh-TW", "en"], ["news_zh_tw.txt.gz", "news_en.txt.gz"]),
        (["pt-BR", "pt"], ["a/pt-br/", "a/pt/"]),
        (["pt-BR", "en"], ["news.en-pt-BR.pt-BR", "news.en-pt-BR.en"]),
        (["es", "en"], ["en-es-es.txt", "en-es-en.txt"]),
    ],
)
def test_names_say_the_language_with_its_region(langs, names):
    assert in_language_order(names[::-1], langs) == names == in_language_order(names, langs)


@pytest.mark.parametrize(
    "make", [pd.DataFrame, pa.table, pl.DataFrame, dict, lambda c: pd.DataFrame(c, dtype=object)]
)
def test_a_batch_of_a_frame_travels_without_the_other_rows(make, monkeypatch):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_CHARACTERS", 10_000)
    texts = [f"{row:1000}" for row in range(500)]
    loaders = list(read_in_memory(make({"en": texts}), Reading(["en"]), None))
    assert max(len(pickle.dumps(load)) for load in loaders) < 20_000
    assert [text for load in loaders for text in load().texts["en"].to_pylist()] == texts


def test_an_archive_of_several_files_is_refused(read, write):
    with zipfile.ZipFile("p.csv.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("b.csv", CSV)
    with pytest.raises(InputError, match="holds 2 files, not one"):
        read("p.csv.zip")


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table, pl.DataFrame, pl.LazyFrame, dict])
def test_pairs_to_transform_come_from_any_frame(make):
    found = pair_columns(make({"ES": ["b", None], "en": ["a", "c"], "n": [1, 2]}), ["en", "es"])
    assert {lang: own.to_pylist() for lang, own in found.items()} == {
        "en": ["a", "c"],
        "es": ["b", ""],
    }
