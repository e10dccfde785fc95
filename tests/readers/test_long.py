"""Tables with a row per document."""

import datetime
import random
from importlib import import_module

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dtopics
from dtopics import InputError
from dtopics.readers.batch import Reading
from dtopics.settings import Columns

FRAME = pd.DataFrame(
    [
        ("a1", "owl", "es", "El búho, dijo", 3),
        ("a2", "cat", "en", 'A "cat"\nsat', 4),
        ("a3", "owl", "fr", "Le hibou", 5),
        ("a4", None, "es", "Solo", 6),
        ("a5", "owl", "en", "The owl", 7),
    ],
    columns=["id", "pair", "language", "text", "year"],
)
SHOWN = ["id", "en", "es", "id_en", "year_en", "year_es"]
PAIRS = [
    ("owl", "The owl", "El búho, dijo", "a5", 7, 3),
    ("cat", 'A "cat"\nsat', None, "a2", 4, None),
    ("a4", None, "Solo", None, None, 6),
]
CSV = FRAME.to_csv(index=False)


@pytest.fixture
def read(rows):
    def read(source, shown=SHOWN, langs=("en", "es"), **columns):
        found = rows(source, Reading.of(langs, "utf-8", None, Columns.of(**columns)))
        return [tuple(row[name] for name in shown) for row in found]

    return read


SAVED = {
    "n.csv": CSV,
    "n.tsv": FRAME.to_csv(index=False, sep="\t"),
    "n.jsonl": FRAME.to_json(lines=True, orient="records"),
    "n.parquet": FRAME.to_parquet(),
    "excel.csv": "\ufeffNews;;;;\r\n;;;;\r\n" + FRAME.to_csv(index=False, sep=";") + ";;;;\r\n",
    "case.csv": CSV.replace("language,text", " Lang,TEXT").replace(",es,", ", ES ,"),
    "names.csv": CSV.replace(",es,", ",Spanish,").replace(",en,", ",en-GB,"),
    "typed.csv": CSV.replace(",es,", ", es., ").replace(",en,", ",ｅｎ,"),
    "from-r.csv": FRAME.to_csv(na_rep="NA"),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them(read, write, name):
    assert read(write(name, SAVED[name])) == PAIRS


@pytest.mark.parametrize(
    "make",
    [
        lambda: FRAME,
        lambda: FRAME.astype({"language": "category"}),
        lambda: dd.from_pandas(FRAME, npartitions=3),
        lambda: pa.Table.from_pandas(FRAME),
        lambda: pl.from_pandas(FRAME),
        lambda: pl.from_pandas(FRAME).lazy(),
        lambda: FRAME.to_dict("records"),
        lambda: iter(FRAME.to_dict("records")),
        lambda: FRAME.to_dict("list"),
        lambda: import_module("datasets").Dataset.from_pandas(FRAME),
    ],
    ids=range(10),
)
def test_tables_in_memory(read, make):
    assert read(make()) == PAIRS


def test_columns_by_other_names(read):
    renamed = FRAME.rename(columns={"pair": "Story", "language": "tongue", "text": "body"})
    assert read(renamed, pair_column="story", lang_column="tongue", text_column="body") == PAIRS


def test_other_languages_are_counted(rows):
    reading = Reading(["en", "es"])
    rows(FRAME.assign(language=["es", "en", "fr", None, "de"]), reading)
    assert reading.skipped == {"rows in other languages": 2, "rows with no language": 1}


def test_one_language_takes_its_rows_and_never_a_row_for_the_header(read, write):
    found = read(write("n.csv", CSV), ["id", "es"], ["es"])
    assert found == [("a1", "El búho, dijo"), ("a4", "Solo")]
    with pytest.raises(InputError, match=r"no column .*`text_column`"):
        read(write("other.csv", CSV.replace("language,text", "tongue,body")), ["es"], ["es"])


def test_an_id_in_two_languages_needs_a_decision(read):
    frame = pd.DataFrame({"id": [1, 1, 2], "lang": ["en", "es", "en"], "text": [*"abc"]})
    with pytest.raises(InputError, match=r"`pair_column=id`.*`unpaired=True`"):
        read(frame)
    assert read(frame, SHOWN[:3], pair_column="id") == [("1", "a", "b"), ("2", "c", None)]
    alone = [("en:1", "a", None, "1"), ("es:1", None, "b", None), ("en:2", "c", None, "2")]
    assert read(frame, SHOWN[:4], unpaired=True) == alone


def test_unpaired_files_and_folders_in_any_numbers(read, write):
    files = [write("en.txt", "one\n\ntwo\n"), write("es.txt", "uno\n")]
    expected = [("one", None), ("two", None), (None, "uno")]
    assert read(files, ["en", "es"], unpaired=True) == expected
    for name, text in {"en/a.txt": "one", "en/b.txt": "two", "es/a.txt": "uno"}.items():
        write(f"top/{name}", text)
    assert read("top", ["en", "es"], unpaired=True) == expected
    tables = [write("a.csv", "text\none\ntwo\n"), write("b.jsonl", '{"text": "uno"}')]
    assert read(tables, ["en", "es"], unpaired=True) == expected


def test_indonesian_is_not_taken_for_the_ids(read):
    frame = FRAME.assign(language=FRAME["language"].replace("es", "id"))
    assert read(frame, ["id_en", "id_id"], ["en", "id"]) == [
        ("a5", "a1"),
        ("a2", None),
        (None, "a4"),
    ]


def test_types_are_kept_and_codes_stay_text(read, write):
    day = datetime.date(2020, 1, 2)
    typed = FRAME.assign(day=day, tags=[["a"]] * 5, share=0.5)
    assert read(typed.pipe(pa.table), ["day_en", "tags_en", "share_en"])[0] == (day, ["a"], 0.5)
    written = FRAME.assign(zip="01234", share="0.5", open="TRUE").to_csv()
    assert read(write("n.csv", written), ["zip_en", "share_en", "open_en"])[0] == (
        "01234",
        0.5,
        True,
    )


def test_a_point_that_may_mark_thousands_is_not_guessed(read, write):
    written = FRAME.assign(views=["7", "1.060", "8", "9", "1.060"]).to_csv(sep=";")
    assert read(write("n.csv", written), ["views_en"])[0] == ("1.060",)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (
            FRAME.assign(language=["es", "en", "es", "es", "en"]),
            "row 2 and .* row 0 are both the es",
        ),
        (FRAME.assign(id="a"), "repeats the id 'a'"),
        (FRAME.assign(language="fr"), "no documents in en. Its languages include: fr"),
        (FRAME[:0], "holds no pairs and no documents"),
    ],
)
def test_mistakes(read, frame, message):
    with pytest.raises(InputError, match=message):
        read(frame)


@pytest.mark.parametrize("seed", range(3))
def test_pairs_form_across_batches_in_any_order(read, monkeypatch, seed):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 7)
    chance = random.Random(seed)
    documents = [
        {"pair": pair, "lang": lang, "text": f"{lang} {pair}"}
        for pair in range(40)
        for lang in ("en", "es", "fr")
        if chance.random() < 0.7
    ]
    chance.shuffle(documents)
    expected = {}
    for row in documents:
        if row["lang"] != "fr":
            expected.setdefault(str(row["pair"]), {"en": None, "es": None})[row["lang"]] = row[
                "text"
            ]
    assert read(documents, SHOWN[:3]) == [(k, *sides.values()) for k, sides in expected.items()]


def test_pairs_form_on_workers_in_other_processes(process_client, write, tmp_path, monkeypatch):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 2)
    path = tmp_path / write("n.csv", CSV)
    corpus = dtopics.prepare(path, ["en", "es"], tmp_path / "c", min_count=1, client=process_client)
    found = corpus.pairs().select(["id", "year_en", "year_es"]).to_pydict()
    assert found == {"id": ["owl", "cat", "a4"], "year_en": [7, 4, None], "year_es": [3, None, 6]}
