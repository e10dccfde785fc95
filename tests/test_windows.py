"""What Windows does differently, as far as another system can imitate it."""

import errno
import json
import ntpath
import os
import shutil
import time
from types import SimpleNamespace

import pytest
from fsspec.implementations import local

from dtopics import DtopicsError, storage
from dtopics.experiments import configs
from dtopics.readers import files as reading
from dtopics.storage import files, links, paths
from tests.folders import contents, read, write
from tests.processes import run_python


@pytest.fixture
def drive(tmp_path, monkeypatch):
    """Windows' rules for paths, in C:\\work. On disk, ``C:/a`` is in a folder that is named C:."""
    path = SimpleNamespace(**vars(ntpath) | {"realpath": ntpath.normpath})
    as_on_windows = {"name": "nt", "sep": "\\", "path": path, "getcwd": lambda: "C:\\work"}
    windows = SimpleNamespace(**vars(os) | as_on_windows)
    for module in (local, files, links, paths, configs, reading):
        monkeypatch.setattr(module, "os", windows)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "C:").mkdir()
    return SimpleNamespace(os=windows, root=tmp_path / "C:")


@pytest.mark.parametrize(
    ("given", "place"),
    [("a.csv", "work/a.csv"), (r"C:\out\new\a.csv", "out/new/a.csv"), (r"C:\a.csv", "a.csv")],
)
def test_a_file_is_written_beside_its_place(drive, tmp_path, given, place):
    with storage.new_file(given) as file:
        (hidden,) = (each for each in tmp_path.rglob("*") if each.is_file())
        assert hidden.parent == (drive.root / place).parent
        file.write(b"new")
    assert contents(tmp_path) == {f"C:/{place}": b"new"}


def test_a_link_between_folders_is_the_same_on_every_system(drive):
    model, corpus = map(storage.locate, (r"C:\a\models\m", r"C:\a\corpus"))
    assert storage.link_to(corpus, model) == "../../corpus"
    for target in (corpus, "D:/corpus"):
        assert storage.locate(storage.follow_link(storage.link_to(target, model), model)) == target


def test_paths_in_a_config(drive):
    assert configs.path_from("memory://data", "a.csv") == "memory://data/a.csv"
    assert configs.path_from(configs.folder_of(r"C:\grid.toml"), r"a\b.csv") == "C:/a/b.csv"
    assert configs.path_from("C:/data", r"D:\a.csv") == "D:/a.csv"


def test_folders_as_the_shell_completes_them_show_their_languages(drive):
    assert reading.in_language_order([".\\es\\", ".\\en\\"], ["en", "es"]) == [".\\en\\", ".\\es\\"]


def refusal():
    error = PermissionError(errno.EACCES, "Access is denied")
    error.winerror = 5
    return error


@pytest.mark.parametrize("call", ["replace", "remove"])
def test_files_that_are_open_for_a_moment_are_waited_for(drive, call):
    real, refused = getattr(os, call), set()

    def refuse_once(*names):
        refused.symmetric_difference_update({names})
        if names in refused:
            raise refusal()
        real(*names)

    setattr(drive.os, call, refuse_once)
    write(r"C:\folder", 1)
    write(r"C:\folder", 2, overwrite=True)
    assert read(r"C:\folder") == 2
    assert [name for name in contents(drive.root) if "g0" in name] == []


def test_a_file_that_stays_open_is_kept_and_named(drive):
    def refuse(*_):
        raise refusal()

    storage.write_bytes(r"C:\a.csv", b"old")
    drive.os.replace = refuse
    with pytest.raises(DtopicsError, match=r"C:/a\.csv: Access is denied\. Close any program"):
        storage.write_bytes(r"C:\a.csv", b"new")
    assert contents(drive.root) == {"a.csv": b"old"}


def narrow(encoding, *arguments, terminal=False):
    """Run a command whose standard streams have this encoding."""
    code = f"""
import io, sys
class Stream(io.TextIOWrapper):
    def isatty(self): return {terminal}
sys.stdout = Stream(io.FileIO(1, "w", closefd=False), {encoding!r}, write_through=True)
sys.stderr = Stream(io.FileIO(2, "w", closefd=False), {encoding!r}, write_through=True)
from dtopics.cli.main import main; main()"""
    return run_python(code, *arguments)


@pytest.mark.slow
@pytest.mark.parametrize("terminal", [False, True])
def test_narrow_streams_lose_nothing(studied, tmp_path, terminal):
    def shown(text):
        return text.encode("ascii", "backslashreplace").decode() if terminal else text

    def run(*arguments):
        return narrow("ascii" if terminal else "cp1252", *arguments, terminal=terminal)

    assert shown("λ") in run("train", "--help").stdout
    assert shown("модель") in run("topics", "модель").stderr
    named = shutil.copytree(studied.path, tmp_path / "model")
    (names := tmp_path / "names.csv").write_text("topic,name\n0,é тема\n", encoding="utf-8")
    assert run("name", named, names).returncode == 0
    assert shown("тема") in run("topics", named).stdout
    assert "é тема" in json.dumps(
        json.loads(run("topics", named, "--json").stdout), ensure_ascii=False
    )
