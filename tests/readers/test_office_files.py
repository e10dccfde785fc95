"""Workbooks, JSON arrays, survey exports, PDF and Word. The texts are model-written."""

import datetime
import io
import json
import sys
import warnings

import docx
import openpyxl
import pandas as pd
import pytest
import xlwt
from matplotlib.figure import Figure

from dtopics import DtopicsWarning, InputError
from dtopics.readers.batch import Reading
from dtopics.readers.dictionaries import read_dictionary
from dtopics.readers.keywords import read_keywords
from dtopics.readers.tables import read_table
from dtopics.readers.wordlists import read_stop_list
from dtopics.settings import Columns

TABLE = [["id", "text", "year"], [1, "Rents rose", 2020], [2, 42, "NA"]]


def workbook(path, **sheets):
    if path.endswith(".xls"):
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for r, row in enumerate(rows):
                for c, cell in enumerate(row):
                    sheet.write(r, c, cell)
        book.save(path)
    else:
        with pd.ExcelWriter(path) as writer:
            for name, rows in sheets.items():
                pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return path


@pytest.fixture
def read(rows, write):
    def read(source, format=None, **columns):
        reading = Reading.of(["en"], "utf-8", format, Columns(**columns))
        found = [{k: v for k, v in row.items() if k != "title"} for row in rows(source, reading)]
        return found, dict(reading.skipped)

    return read


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
def test_a_workbook_reads_as_its_csv_does(read, write, suffix):
    rows = [["Survey of rents"], [], *TABLE[:2], [], TABLE[2]]
    text = "\n".join(",".join(map(str, row)) for row in rows)
    with pytest.warns(DtopicsWarning, match="read 'Data', and no other sheet"):
        found = read(workbook(f"t.{suffix}", Notes=[["About this file"]], Data=rows))
    assert found == read(write("t.csv", text))
    assert [row["en"] for row in found[0]] == ["Rents rose", "42"]


def test_sheets_that_could_both_be_meant_must_be_chosen_from(read):
    path = workbook("t.xlsx", A=TABLE[:2], B=TABLE[::2])
    with pytest.raises(InputError, match=r"several sheets.*'A', 'B'.*`sheet`"):
        read(path)
    with pytest.raises(InputError, match="no sheet 'C'"):
        read(path, sheet="C")
    assert [row["id"] for row in read(path, sheet="b")[0]] == ["2"]
    assert [row["sheet"] for row in read(path, sheet="*")[0]] == ["A", "B"]


def test_dates_and_merged_cells_keep_their_values(read):
    book = openpyxl.Workbook()
    for row in [["text", "party", "day"], ["a", "Civic", datetime.date(2020, 3, 4)], ["b"]]:
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save("t.xlsx")
    found = [(row["party"], row["day"]) for row in read("t.xlsx")[0]]
    assert found == [("Civic", "2020-03-04"), ("Civic", None)]


def test_small_tables_may_be_workbooks_or_json(write):
    pairs = [["en", "es"], ["rent", "alquiler"]]
    write("d.json", json.dumps([dict(zip(*pairs, strict=True))]))
    for path in (workbook("d.xlsx", S=pairs), workbook("d.ods", S=pairs[1:]), "d.json"):
        assert read_dictionary(path, ["en", "es"]) == [("rent", "alquiler")]
    path = workbook("k.xls", S=[["Topic", "Keywords"], ["Homes", "rent flat"]])
    assert [each.keyword for each in read_keywords(path, ["en"])[0]] == ["rent", "flat"]
    typed = read_table(workbook("m.xlsx", S=TABLE), ["id"]).typed()
    assert typed["year"].to_pylist() == [2020, None]
    assert read_stop_list(workbook("s.xlsx", S=[["rt"], ["e-mail"]]), None, False) == [
        "rt",
        "e-mail",
    ]


ITEMS = [{"text": "Rents rose"}, {"text": "Wages fell"}]


@pytest.mark.parametrize(
    "content", [ITEMS, {"count": 2, "data": ITEMS}, ["Rents rose", "Wages fell"]]
)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(read, write, content, indent):
    found, _ = read(write("t.json", "\ufeff" + json.dumps(content, indent=indent)))
    assert [row["en"] for row in found] == ["Rents rose", "Wages fell"]


@pytest.mark.parametrize("form", ["list", "dict", "index"])
def test_a_json_object_of_columns_or_of_rows(read, write, form):
    table = pd.DataFrame(ITEMS).assign(year=[2020, 2021])
    found, _ = read(write("t.json", json.dumps(table.to_dict(form))))
    assert [(row["en"], row["year"]) for row in found] == [
        ("Rents rose", 2020),
        ("Wages fell", 2021),
    ]


HEADER = "StartDate,Progress,Q1\n"
ANSWERS = "2024-01-05 10:00:00,100,Rents rose\n2024-01-06 11:00:00,90,Wages fell\n"
LABELS = 'Start Date,Progress,"What worries\nyou?"\n'
IMPORT_IDS = ",".join(f'"{{""ImportId"":""{name}""}}"' for name in "abc") + "\n"


@pytest.mark.parametrize(
    "extra",
    [
        [LABELS, IMPORT_IDS],
        [LABELS],
        ["Begonnen,Fortschritt,Sorgen?\n"],
        [",,Open-Ended Response\n"],
    ],
)
def test_a_surveys_further_headers_are_no_answers(read, write, extra):
    text = HEADER + "".join(extra) + ANSWERS
    for source in (write("t.csv", text), pd.read_csv(io.StringIO(text))):
        found, skipped = read(source, text_column="Q1")
        assert [row["en"] for row in found] == ["Rents rose", "Wages fell"]
        assert skipped == {"further header rows": len(extra)}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (f"{HEADER}unknown,unknown,Flats\n{ANSWERS}", "Flats"),
        ("Q1,age,income\nFlats,unknown,refused\nRents,44,900\nWages,31,800\n", "Flats"),
        ("Q1,from,to\nFlats,spring,ongoing\nRents,2020-01,2021-01\nPay,2020-02,2021-02\n", "Flats"),
        ("Q1,Homes,Buses\nFlats,Homes,Buses\nRents,Homes,\nWages,,\n", "Flats"),
        ("Q1,Homes,Buses,Pay\nFlats,Homes,Buses,\nRents,,,Pay\n", "Flats"),
        ("Q1,case,age\nWorries?,Interview,Your age\nRents,7,44\nWages,8,31\n", "Rents"),
        ("Q1,case,age,code\nWorries?,Interview,Age,\nRents,7,44,a\nWages,8,31,b\n", "Rents"),
    ],
)
def test_an_unusual_first_answer_is_no_header(read, write, text, first):
    assert read(write("t.csv", text), text_column="Q1")[0][0]["en"] == first


def pdf(*lines):
    figure, file = Figure(), io.BytesIO()
    for number, line in enumerate(lines):
        figure.text(0.1, 0.9 - 0.04 * number, line)
    figure.savefig(file, format="pdf")
    return file.getvalue()


def word():
    document, file = docx.Document(), io.BytesIO()
    document.add_paragraph("Wages ").add_run("fell")
    document.add_table(1, 2).rows[0].cells[1].text = "In a cell"
    document.save(file)
    return file.getvalue()


def test_pdf_and_word_files_are_documents(read, write):
    paths = [write("d/a.pdf", pdf("The govern-", "ment acted")), write("d/b.DOCX", word())]
    write("d/~$b.docx", b"\0")
    for source in ("d", paths):
        found = {row["id"]: row["en"].split() for row in read(source)[0]}
        assert found["a"] == ["The", "govern-", "ment", "acted"]
        assert found["b"] == ["Wages", "fell", "In", "a", "cell"]


def test_without_the_extra_the_message_gives_the_command(read, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    with pytest.raises(InputError, match=r'pip install "\.\[documents\]"'):
        read(write("a.pdf", pdf("Text")))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d/a.rtf", r"{\rtf1\ansi\ansicpg1252{\fonttbl} Rents}", "is an RTF file"),
        ("a.txt", r"{\rtf1\ansi Rents}", "is an RTF file"),
        ("a.csv", lambda: pdf("Text"), "is a PDF file"),
        ("a.txt", word, "is a Word file"),
        ("d/a.pdf", pdf, "holds no text. If it is a scan"),
        ("d/a.pdf", b"%PDF-1.4 cut", "Cannot read .*a.pdf"),
        ("d/a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40), "image/png"),
        ("a.sav", b"$FL2\xff\0", "is an SPSS file"),
        ("d/a.eml", "From: a\n\nRents", "is mail"),
    ],
)
def test_other_files_are_refused_by_what_they_are(read, write, name, content, message):
    write(name, content() if callable(content) else content)
    with pytest.raises(InputError, match=message):
        read(name.partition("/")[0])


ARTICLE = """Rents in the city rose again last year, and wages did not keep
up with them. The council has promised to build two thousand new
flats by the end of the decade, but few of them are under way and
tenants are losing patience. A spokesman said that the delay was
due to the price of steel."""


def test_a_hard_wrapped_file_is_not_taken_for_a_document_a_line(read, write):
    path = write("t.txt", f"{ARTICLE}\n\n" * 3)
    with pytest.raises(InputError, match=r"looks hard-wrapped.*line 1,"):
        read(path)
    assert [row["en"] for row in read(path, "paragraphs")[0]] == [ARTICLE] * 3
    assert len(read(path, "lines")[0]) == 17
    assert len(read(write("u.txt", f"{' '.join(ARTICLE.split())}\n" * 9))[0]) == 9


def test_tweets_of_one_length_are_not_hard_wrapped(read, write):
    tweet = "@mayor Rents rose again. Nobody can pay them, and nothing is being built #housing\n"
    assert len(read(write("t.txt", tweet * 12))[0]) == 12


def test_a_workbook_is_read_with_no_warning(read):
    path = workbook("t.xlsx", S=TABLE)
    with warnings.catch_warnings(action="error"):
        assert len(read(path)[0]) == 2
