import bz2
import gzip
import random

import pytest

from dtopics.errors import InputError
from dtopics.wikipedia.dumps import cirrus
from dtopics.wikipedia.dumps.extract import Article, Redirect, read_cirrus
from dtopics.wikipedia.dumps.finding import find_dumps
from dtopics.wikipedia.dumps.pages import (
    MAX_PAGE_BYTES,
    BrokenPage,
    Page,
    hidden_namespaces,
    read_pages,
)
from dtopics.wikipedia.dumps.spans import Span
from scripts.data import dumps
from scripts.data.dumps import FOOT, indexed, multistream, page

PAGES = [page(n, f"A: {n} & <b>", random.Random(n).randbytes(3000).hex()) for n in range(1, 5)]


def plain(*pages):
    return dumps.plain(pages)


def read(path):
    return list(read_pages(Span(str(path))))


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.xml", bytes),
        ("a.xml", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")),
        ("a.xml.gz", gzip.compress),
        ("a.xml-p1p9.bz2", bz2.compress),
    ],
)
def test_plain_files(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(plain(page(3, "É", "x\n</page>", 14, redirect='"B"'))))
    assert read(tmp_path / name) == [Page(3, 14, "É", '"B"', "x\n</page>")]
    assert hidden_namespaces(str(tmp_path / name)) == {"archivo", "categoría"}


def test_a_broken_page_costs_only_itself(tmp_path):
    (tmp_path / "a.xml").write_bytes(
        plain(
            page(1, "Control", "\x01"),
            page(2, "Long", "x" * (2 * MAX_PAGE_BYTES)),
            page("three", "Id", "x"),
            page(4, "Fine", "x"),
        )
    )
    *broken, fine = read(tmp_path / "a.xml")
    assert [(type(found), found.title) for found in broken] == [
        (BrokenPage, title) for title in ("Control", "Long", "Id")
    ]
    assert fine.title == "Fine"


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "other.txt").write_text("elsewhere")
    doctype = f'<!DOCTYPE mediawiki [<!ENTITY e SYSTEM "file://{tmp_path}/other.txt">]>'
    xml = doctype.encode() + plain(page(1, "A", "HERE")).replace(b"HERE", b"&e;")
    (tmp_path / "a.xml").write_bytes(xml)
    assert read(tmp_path / "a.xml") == [BrokenPage("A", "its XML is ill-formed")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", plain(*PAGES[:2])[: -len(FOOT)]),
        ("a.xml", plain(*PAGES[:2])[:-200]),
        ("a.xml.bz2", bz2.compress(plain(*PAGES[:2]))[:-200]),
        ("a.xml.bz2", multistream(PAGES, 2)[0][: -len(bz2.compress(FOOT.encode()))]),
        ("a.xml.gz", b"<html>Not found</html>"),
        ("a.xml.bz2", b"<html>Not found</html>"),
    ],
    ids=["between pages", "in a page", "in a stream", "between streams", "not gzip", "not bzip2"],
)
def test_a_cut_file_is_an_error(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*download it again"):
        read(tmp_path / name)


def test_the_real_sample(data):
    [dump] = find_dumps(data / "formats", ["en"], None, None)
    [file] = dump.pages
    spans = Span(file.url, 0, file.size // 2), Span(file.url, file.size // 2)
    first, second = (list(read_pages(span)) for span in spans)
    assert len({found.id for found in first + second}) == len(first + second) == 206
    assert min(len(first), len(second)) > 20
    assert first[0][:4] == (10, 0, "AccessibleComputing", "Computer accessibility")


def read_index(path, content):
    path.write_bytes(content)
    cirrus.check_start(str(path))
    return list(read_cirrus(Span(str(path))))


@pytest.mark.parametrize(
    "save", [bytes, bytes.strip, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")]
)
def test_a_cirrus_dump(tmp_path, save):
    names = [{"namespace": 0, "title": "Hibou"}, {"namespace": 4, "title": "Projet"}]
    lines = [
        indexed(1, "Été", "{{a}}\n<b>", "Q1", redirect=names, category=["x"]),
        indexed(2, "Hibou", None, page_type="redirect"),
        indexed(3, "Eau", "x", namespace=100),
        indexed(4, "Mercure", "y", "Q4", source_text="{{Homonymie}}", page_type="primary"),
        b'{"index":{"_type":"page","_id":"5"}}\n{"namespace":0,"title":"Old","text":null}\n',
    ]
    assert read_index(tmp_path / "a.json", save(b"".join(lines))) == [
        Article(1, "Été", False, "Q1", "{{a}}\n<b>"),
        Redirect("Hibou", "Été"),
        None,
        Article(4, "Mercure", True, "Q4", "y"),
        Article(0, "Old", False, None, ""),
    ]


def test_a_broken_line_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(cirrus, "MAX_LINE_BYTES", 9000)
    lines = [
        indexed(1, "Long", "x" * 2**21),
        indexed(2, "Number", 7),
        indexed(3, "Half", "\ud800"),
        b'{"title": "Deep", "a": ' + b"[" * 5000 + b"\n",
        indexed(4, "Fine", "x"),
    ]
    assert read_index(tmp_path / "a.json", b"".join(lines)) == [
        BrokenPage("Long", "it has over 9,000 bytes"),
        BrokenPage("Number", "its text is missing or ill-formed"),
        BrokenPage("Half", "its JSON is ill-formed"),
        BrokenPage("Deep", "its JSON is ill-formed"),
        Article(4, "Fine", False, None, "x"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", indexed(1, "A", "a")[:-5], "stops before"),
        ("a.json.gz", gzip.compress(indexed(1, "A", "a"), mtime=0)[:-5], "download it again"),
        ("a.json", indexed(1, "A", "a").decode().encode("utf-16"), "not a CirrusSearch dump"),
    ],
    ids=["in a line", "in a stream", "UTF-16"],
)
def test_a_bad_cirrus_file_is_an_error(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_index(tmp_path / name, content)
