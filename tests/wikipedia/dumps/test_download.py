import hashlib
import random
import threading
import warnings
from concurrent.futures import CancelledError
from datetime import UTC, datetime
from itertools import pairwise
from types import SimpleNamespace

import fsspec
import pytest

from dtopics.errors import DtopicsError, InputError
from dtopics.wikipedia.dumps import download
from dtopics.wikipedia.dumps.download import Site
from dtopics.wikipedia.dumps.files import DumpFile
from dtopics.wikipedia.dumps.finding import find_dumps
from scripts.data.dumps import page, write_wiki
from tests.folders import room_for
from tests.wikipedia.dumps.mirror import serve

CONTENT = random.Random(0).randbytes(2**21)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/big.bz2").write_bytes(CONTENT)
    with serve(tmp_path / "site") as server:
        yield server


class Waits(threading.Event):
    """A site's stop signal, which notes each wait in place of waiting."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, seconds):
        self.seconds.append(seconds)
        return self.is_set()


def fetch(server, folder, *faults, waits=None, checksum="sha1"):
    server.faults["big.bz2"] = list(faults)
    stamp = checksum and hashlib.new(checksum, CONTENT).hexdigest()
    file = DumpFile(f"{server.url}/big.bz2", len(CONTENT), stamp)
    site = Site(server.url)
    site._stopped = waits or Waits()
    site.download([file], str(folder))
    with fsspec.open(f"{folder}/big.bz2") as copy:
        assert copy.read() == CONTENT


def ranges(server):
    return [request.headers.get("Range") for request in server.requests]


def test_a_whole_dump_arrives_over_two_connections(server, tmp_path):
    folder = write_wiki(tmp_path / "site", "fr", [page(1, "A", "a")], [])
    site, seen = Site(server.url, "me@example.org"), []
    [dump] = find_dumps(site, ["fr"], None, None)
    files = [*dump.listed, *dump.tables]
    # Files are sent only two at a time, and each time the requests so far are counted.
    asked, counts = len(server.requests), []
    server.on_file = threading.Barrier(2, lambda: counts.append(len(server.requests) - asked)).wait
    site.download(files, str(tmp_path / "out"), lambda *step: seen.append(step))
    assert counts == [2, 4]
    assert seen[-1] == ("Downloading", *[sum(file.size for file in files)] * 2)
    assert {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()} == {
        file.name: file.read_bytes() for file in folder.glob("frwiki-*")
    }
    for request in server.requests:
        assert request.headers["User-Agent"].startswith("dtopics/")
        assert "(me@example.org)" in request.headers["User-Agent"]


@pytest.mark.parametrize(
    ("is_wikimedia", "contact", "expected"),
    [(True, None, [0]), (True, "me@example.org", []), (False, None, [])],
)
@pytest.mark.parametrize("first", ["read", "size", "download"])
def test_the_wish_for_a_contact_is_told_once_before_any_request(
    server, tmp_path, monkeypatch, is_wikimedia, contact, expected, first
):
    if is_wikimedia:
        monkeypatch.setattr(download, "_WIKIMEDIA", "127.0.0.1")
    site, url, told = Site(server.url, contact), f"{server.url}/big.bz2", []
    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("always", ".*User-Agent.*`contact`")
        warnings.showwarning = lambda *_: told.append(len(server.requests))
        site.download([], str(tmp_path))
        assert not told
        if first == "download":
            site.download([DumpFile(url, len(CONTENT), "")], str(tmp_path))
        else:
            getattr(site, first)(url)
        site.size(url)
    assert told == expected


def test_cut_connections_resume_for_as_long_as_they_gain(server, tmp_path):
    fetch(server, tmp_path, *["empty", "cut"] * 7)
    starts = [int(asked[len("bytes=") : -1]) for asked in ranges(server)[2::2]]
    assert len(starts) == 7
    assert all(earlier < later for earlier, later in pairwise(starts))


@pytest.mark.parametrize(("fault", "why"), [(503, "503"), ("empty", "ending early")])
def test_seven_failures_end_a_run_and_the_next_goes_on(server, tmp_path, fault, why):
    (tmp_path / "big.bz2.part").write_bytes(CONTENT[:100])
    waits = Waits()
    with pytest.raises(DtopicsError, match=f"{why}.*same command"):
        fetch(server, tmp_path, *[fault] * 7, waits=waits)
    assert not (tmp_path / "big.bz2").exists()
    assert waits.seconds == [0, 2, 4, 8, 16, 32]
    fetch(server, tmp_path)
    assert ranges(server) == ["bytes=100-"] * 8


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("90", 90),
        ("99999", 600),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 37),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 37),
        ("Sun Nov  6 08:49:37 1994", 37),
        ("Sat, 05 Nov 1994 08:49:37 GMT", 0),
        ("soon", 0),
    ],
)
def test_retry_after_is_obeyed(server, tmp_path, monkeypatch, header, seconds):
    now = datetime(1994, 11, 6, 8, 49, tzinfo=UTC).timestamp()
    monkeypatch.setattr("urllib3.util.retry.time", SimpleNamespace(time=lambda: now))
    server.retry_after = header
    fetch(server, tmp_path, 429, waits=(waits := Waits()))
    assert waits.seconds == [seconds]


def test_a_stop_ends_the_retries(server, tmp_path):
    server.on_file = (waits := Waits()).set
    with pytest.raises(CancelledError):
        fetch(server, tmp_path, 429, waits=waits)
    assert len(server.requests) == 1


def test_a_cut_listing_is_read_again(server, tmp_path):
    write_wiki(tmp_path / "site", "fr", [page(1, "A", "a")], [])
    server.faults["dumpstatus.json"] = ["empty"]
    assert len(find_dumps(Site(server.url), ["fr"], None, None)[0].tables) == 2


def test_a_server_without_ranges(server, tmp_path):
    fetch(server, tmp_path, "cut", "no ranges")
    assert len(server.requests) == 2


def test_a_server_without_ranges_that_never_gets_further_ends_the_run(server, tmp_path):
    with pytest.raises(DtopicsError, match="ending early"):
        fetch(server, tmp_path, "cut", *["no ranges, empty", "no ranges, cut"] * 20)
    assert len(server.requests) == 1 + download.ATTEMPTS


def test_without_a_checksum_the_size_must_agree(server, tmp_path):
    (tmp_path / "big.bz2.part").write_bytes(CONTENT + b"more")
    fetch(server, tmp_path, "cut", checksum="")
    with pytest.raises(DtopicsError, match="published size"):
        Site(server.url).download([DumpFile(f"{server.url}/big.bz2", 9, "")], str(tmp_path / "b"))


@pytest.mark.parametrize("checksum", ["md5", "sha1", "sha256"])
def test_a_wrong_checksum_starts_over_once(server, tmp_path, checksum):
    with pytest.raises(DtopicsError, match="published checksum"):
        fetch(server, tmp_path, "corrupt", "corrupt", checksum=checksum)
    assert not list(tmp_path.glob("big*"))
    (tmp_path / "big.bz2.part").write_bytes(b"not the start")
    fetch(server, tmp_path, checksum=checksum)
    assert ranges(server)[-2:] == ["bytes=13-", None]


@pytest.mark.parametrize(("status", "message"), [(403, "`contact`"), (404, "`date`")])
def test_a_refusal_is_not_repeated(server, tmp_path, status, message):
    with pytest.raises(DtopicsError, match=message):
        fetch(server, tmp_path, status)
    assert len(server.requests) == 1


def test_a_download_that_finds_no_room_names_its_file_and_goes_on_later(server, tmp_path):
    with pytest.raises(DtopicsError, match=r"^Cannot write \S+/big\.bz2\.part"), room_for(2**20):
        fetch(server, tmp_path)
    fetch(server, tmp_path)
    assert ranges(server) == [None, f"bytes={2**20}-"]


def test_storage_that_cannot_append(server, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    fetch(server, f"memory://{tmp_path.name}", "cut")
    assert not list((tmp_path / "dtopics").iterdir())


def test_a_contact_cannot_add_a_header(server):
    with pytest.raises(InputError, match="`contact`"):
        Site(server.url, "me\r\nX-Other: 1")
