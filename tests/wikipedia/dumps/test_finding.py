"""Which dump is chosen, on a site and in a folder."""

import hashlib
import json
import shutil
import warnings

import pytest

from dtopics.errors import DtopicsError, DtopicsWarning, InputError
from dtopics.wikipedia.dumps.download import Site
from dtopics.wikipedia.dumps.files import DumpFile, assemble, read_checksums
from dtopics.wikipedia.dumps.finding import find_dumps
from dtopics.wikipedia.dumps.wikis import wiki_name
from scripts.data.dumps import LAYOUTS, rebuild
from tests.wikipedia.dumps.mirror import serve

PAIRS = [{"id": id, "en": "Text.", "fr": "Texte."} for id in "AB"]

pytestmark = pytest.mark.filterwarnings("error::dtopics.DtopicsWarning")


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "dumps [1]").mkdir()
    return root


@pytest.fixture
def server(root):
    with serve(root) as server:
        yield server


def publish(root, *layouts, date="20260101"):
    for layout in layouts:
        rebuild(PAIRS, ["en", "fr"], root, date, layout=layout)


def remove(root, pattern):
    [path] = root.glob(f"**/{pattern}")
    path.unlink()


def change_jobs(root, date, change):
    path = root / f"frwiki/{date}/dumpstatus.json"
    change((status := json.loads(path.read_text()))["jobs"])
    path.write_text(json.dumps(status))


def told(find, *arguments, **options):
    """What is found, and the notices as one text."""
    with warnings.catch_warnings(record=True, action="always", category=DtopicsWarning) as said:
        return find(*arguments, **options), "\n".join(str(each.message) for each in said)


def on_site(server, date=None, layout=None):
    [french], said = told(find_dumps, Site(server.url), ["fr"], date, layout)
    return french, said


def in_folder(folder, date=None, layout=None):
    (_, french), said = told(find_dumps, folder, ["en", "fr"], date, layout)
    return french, said


@pytest.mark.parametrize(("layout", "n_files"), list(zip(LAYOUTS, [3, 4, 3, 1], strict=True)))
def test_each_layout_is_downloaded_and_found_in_a_folder(server, root, tmp_path, layout, n_files):
    publish(root, layout)
    dump, _ = on_site(server)
    assert (dump.layout, dump.date) == (layout.removeprefix("old-"), "20260101")
    Site(server.url).download([*dump.pages, *dump.tables], str(tmp_path / "flat"))
    copies = {file.name: file.read_bytes() for file in (tmp_path / "flat").iterdir()}
    assert len(copies) == n_files
    assert copies.items() <= {(file.name, file.read_bytes()) for file in root.glob("**/frwiki*z*")}
    if layout == "export":
        assert dump.pages[1].stamp == hashlib.sha256(copies[dump.pages[1].name]).hexdigest()
    assert in_folder(root)[1] == ""
    for folder in (root, tmp_path / "flat"):
        [local], _ = told(find_dumps, folder, ["fr"], None, None)
        assert {file.name for file in (*local.pages, *local.tables)} == copies.keys()


def test_the_newest_finished_dump_is_chosen(server, root):
    for date in ("20251201", "20260101", "20260201"):
        publish(root, "classic", date=date)
    assert on_site(server)[1] == ""
    change_jobs(root, "20260201", lambda jobs: jobs.update(langlinkstable={"status": "waiting"}))
    dump, said = on_site(server)
    assert dump.date == "20260101"
    assert "20260201/ has no finished langlinks" in said
    (root / "frwiki/20260301").mkdir()
    assert on_site(server)[0].date == "20260101"
    assert on_site(server, date="20251201")[0].date == "20251201"
    with pytest.raises(InputError, match=r"of 20240101:\n.*only 20260301, .*20251201"):
        on_site(server, date="20240101")
    with pytest.raises(InputError, match="'xx' is the code"):
        find_dumps(Site(server.url), ["xx"], None, None)


def test_each_layout_gives_way_to_the_next_and_says_why(server, root):
    publish(root, "export", "classic", "cirrus", "old-cirrus")
    assert (on_site(server)[0].layout, on_site(server, layout="cirrus")[1]) == ("classic", "")
    for lost, why, taken in [
        ("frwiki*stream.xml.bz2", "multistream.xml.bz2 does not exist", "frwiki-2026-01-01-p1p"),
        ("frwiki/*/*/*/SHA256SUMS", "has no SHA256SUMS", "frwiki_content"),
        ("*frwiki_content/_SUCCESS", "has no _SUCCESS", "cirrussearch-content"),
    ]:
        remove(root, lost)
        dump, said = on_site(server)
        assert taken in dump.pages[0].name
        assert why in said
    remove(root, "frwiki*.json.gz")
    with pytest.raises(InputError, match=r"xml.bz2 does.*\n.*SUMS.*\n.*_SUCCESS.*\n.*gz does not"):
        on_site(server)


@pytest.mark.parametrize(("date", "layout"), [("20260301", "classic"), ("20260401", "export")])
def test_a_layout_that_is_no_longer_made_gives_way(server, root, date, layout):
    publish(root, "classic")
    publish(root, "export", date=date)
    assert on_site(server)[0].layout == layout


def test_an_export_takes_the_nearest_finished_tables(server, root):
    for date in ("20251101", "20251220", "20260101"):
        publish(root, "export", date=date)
    shutil.rmtree(root / "frwiki/20260101")
    dump, said = on_site(server, layout="export")
    assert (dump.date, dump.langlinks.name) == ("20260101", "frwiki-20251220-langlinks.sql.gz")
    assert dump.langlinks.name in said
    assert in_folder(root)[0].langlinks.name == dump.langlinks.name
    shutil.rmtree(root / "frwiki")
    with pytest.raises(InputError, match="an export needs the language links"):
        on_site(server)


@pytest.mark.parametrize(
    ("layout", "lost"),
    [("export", "frwiki-2026-02-01-p1p*"), ("cirrus", "frwiki_content-20260201-00001*")],
)
def test_a_dump_with_a_gap_is_passed_over(server, root, layout, lost):
    publish(root, layout)
    publish(root, layout, date="20260201")
    remove(root, lost)
    for find, place in [(on_site, server), (in_folder, root)]:
        dump, said = find(place)
        assert dump.date == "20260101"
        assert lost[:-1] in said
        with pytest.raises(InputError, match=lost[:-1]):
            find(place, date="20260201")


@pytest.mark.parametrize(("kept", "stamp"), [({"md5": "A" * 32}, "a" * 32), ({}, "")])
def test_a_listing_without_sha1_or_sizes(server, root, kept, stamp):
    def strip(jobs):
        for job in jobs.values():
            job["files"] = dict.fromkeys(job["files"], kept)

    publish(root, "classic")
    size = on_site(server)[0].pages[0].size
    change_jobs(root, "20260101", strip)
    dump, said = on_site(server)
    assert (dump.pages[0].size, dump.pages[0].stamp) == (size, stamp)
    assert ("No checksum" in said) == (not stamp)


def test_plain_articles_serve_where_there_is_no_multistream(server, root):
    name = "frwiki-20260101-pages-articles.xml.bz2"
    publish(root, "classic")
    (root / "frwiki/20260101" / name).write_bytes(b"BZh")
    plain = {"status": "done", "files": {name: {"size": 3, "sha1": "0" * 40}}}
    jobs = {"articlesdump": plain, "articlesmultistreamdump": {"status": "skipped"}}
    change_jobs(root, "20260101", lambda all: all.update(jobs))
    assert [file.name for file in on_site(server)[0].pages] == [name]


def test_only_a_refusal_of_the_first_request_ends_the_search(server, root):
    publish(root, "classic")
    server.faults["cirrussearch"] = [403]
    assert on_site(server)[0].layout == "classic"
    server.faults["frwiki"] = [403]
    with pytest.raises(DtopicsError, match=r"403.*`contact`"):
        on_site(server)


def test_a_folder_gives_its_newest_classic_dump_and_names_a_newer_one(root):
    publish(root, "classic", date="20250101")
    publish(root, "classic")
    publish(root, "cirrus", date="20260601")
    dump, said = in_folder(root)
    assert (dump.layout, dump.date) == ("classic", "20260101")
    assert "For the cirrus dump of 20260601, give `layout=cirrus`" in said
    assert find_dumps(root / "frwiki/20260101", ["fr"], None, None) == [dump]
    assert in_folder(root, date="20250101")[0].date == "20250101"
    assert in_folder(root / "other", layout="cirrus")[0].date == "20260601"
    with pytest.raises(InputError, match=r"dewiki-YYYYMMDD-pages-articles.*dewiki-YYYY-MM-01-p"):
        find_dumps(root, ["de"], None, None)


def test_a_folder_may_link_to_its_wikis(root, tmp_path):
    publish(tmp_path / "disk", "classic")
    for wiki in ("enwiki", "frwiki"):
        (root / wiki).symlink_to(tmp_path / "disk" / wiki)
    assert in_folder(root)[0].date == "20260101"


def test_a_folder_without_links_falls_back_on_cirrus(root):
    publish(root, "export")
    for lang in ("en", "fr"):
        remove(root, f"{lang}wiki*langlinks*")
    with pytest.raises(InputError, match=r"lacks frwiki-20260101-langlinks\.sql\.gz"):
        in_folder(root)
    publish(root, "cirrus")
    dump, said = in_folder(root)
    assert dump.layout == "cirrus"
    assert "langlinks.sql.gz, so the cirrus dumps" in said


@pytest.mark.parametrize(("layout", "marker"), [("export", "SHA256SUMS"), ("cirrus", "_SUCCESS")])
def test_a_folder_that_cannot_show_that_it_is_whole_says_so(root, layout, marker):
    publish(root, layout)
    for path in root.glob(f"**/{marker}"):
        path.unlink()
    assert marker in in_folder(root)[1]


def test_only_one_form_of_the_pages_is_taken():
    def choose(*endings, start="enwiki-20260101-pages-articles"):
        [dump] = assemble("en", [DumpFile(f"x/{start}{end}", 1, "") for end in endings])
        return [file.name.removeprefix(start) for file in dump.listed]

    pieces = [
        f"-multistream{kind.format(number)}-{pages}.bz2"
        for number, pages in [(2, "p1p9"), (10, "p10p19"), (10, "p20p29")]
        for kind in ("{}.xml", "-index{}.txt")
    ]
    assert choose(".xml.bz2", *reversed(pieces)) == pieces
    assert choose(*pieces, "-multistream.xml.bz2") == ["-multistream.xml.bz2"]
    assert choose("-multistream.xml", "-multistream-index.txt") == ["-multistream.xml"]
    pieces = ["p2p9.xml.bz2", "p10r5r7.xml.bz2", "p11p19.xml.bz2"]
    assert choose("p2p9.xml", *reversed(pieces), start="enwiki-2026-01-01-") == pieces


def test_checksums_as_any_program_writes_them():
    text = f"\ufeff{'A' * 64}  one\r\n\n{'b' * 64} *./two\r{'c' * 64}\tthree"
    assert read_checksums(text.encode()) == {"one": "a" * 64, "two": "b" * 64, "three": "c" * 64}


def test_a_wiki_is_named_for_its_database():
    codes = ["be-tarask", "be-x-old", "be", "nan", "zh-min-nan", "nb", "simple"]
    names = ["be_x_old", "be_x_old", "be", "zh_min_nan", "zh_min_nan", "no", "simple"]
    assert list(map(wiki_name, codes)) == [f"{name}wiki" for name in names]
