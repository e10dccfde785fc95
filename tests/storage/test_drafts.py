"""A folder changes in one step, and only our own files are ever deleted."""

import json
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import dtopics
from dtopics import InputError, TopicModel, storage
from dtopics.vectors.files import WordVectors, load_vectors
from tests.folders import contents, read, write, write_vectors

RELEASED = Path(__file__).parents[1] / "formats/v1"
LOOKALIKES = [".notes.old.tmp", "survey/g1-2024.parquet", "numbers/g1-00000.parquet", ".g2-a.vec"]


def plant(folder, names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(name)
    return {name: name.encode() for name in names}


@pytest.mark.parametrize("name", [*LOOKALIKES, "numbers/g0-00000.parquet"])
def test_a_file_that_only_looks_like_ours_is_never_removed(tmp_path, name):
    theirs = plant(tmp_path, [name])
    with pytest.raises(InputError, match=f"holds other files, such as {name}"):
        write(tmp_path, 0)
    for value in range(3):
        write(tmp_path, value, overwrite=True)
        assert (read(tmp_path), len(contents(tmp_path))) == (value, 4)
    storage.remove_folder(tmp_path, "model")
    assert contents(tmp_path) == theirs


def test_a_model_that_lacks_its_manifest_is_kept(tmp_path, planted, client):
    shutil.copytree(RELEASED / "model", out := tmp_path / "model")
    (out / "manifest.json").unlink()
    before = contents(out)
    with pytest.raises(InputError, match="holds other files"):
        TopicModel().fit(planted, 1, out=out, client=client)
    assert (contents(out), os.listdir(tmp_path)) == (before, ["model"])


@pytest.mark.parametrize("kind", ["corpus", "model", "checkpoint"])
def test_a_folder_of_format_1_is_replaced_whole(tmp_path, kind):
    shutil.copytree(RELEASED / kind, tmp_path, dirs_exist_ok=True)
    theirs = plant(tmp_path, [*LOOKALIKES, "survey/g0-00000.parquet"])
    with storage.Draft(tmp_path, kind, overwrite=True) as draft:
        draft.commit({})
    assert contents(tmp_path).keys() == {"manifest.json", *theirs}


def test_what_is_there_needs_leave_and_the_same_kind(tmp_path):
    write(tmp_path, 1)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="overwrite=True"):
        write(tmp_path, 2)
    with pytest.raises(InputError, match="holds a model"):
        storage.remove_folder(tmp_path, "corpus")
    assert contents(tmp_path) == before


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    for opener in (dtopics.load, dtopics.Corpus.open):
        with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
            opener(tmp_path)


def stopped_at(step, dead, work, monkeypatch):
    """Interrupt `work` at one of its changes to the disk. If `dead`, no later change happens."""
    steps = count()

    def guard(change):
        def guarded(*arguments):
            if (now := next(steps)) == step or (dead and now > step):
                raise KeyboardInterrupt
            return change(*arguments)

        return guarded

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        for name in ("replace", "remove", "fsync"):
            patch.setattr(os, name, guard(getattr(os, name)))
        work()
    return next(steps) > step


def write_space(path, value, overwrite=True):
    side = WordVectors(["word"], np.float32([[value]]))
    write_vectors(path, {"en": side, "es": side})


def read_space(path):
    (value,) = {side.matrix.item() for side in load_vectors(path, ["en", "es"]).values()}
    return value


@pytest.mark.parametrize("dead", [False, True], ids=["interrupted", "killed"])
@pytest.mark.parametrize(("put", "get"), [(write, read), (write_space, read_space)])
def test_a_stop_at_any_step_leaves_the_old_or_the_new(tmp_path, monkeypatch, put, get, dead):
    found = []
    for step in count():
        put(out := tmp_path / str(step), 1)
        theirs, size = plant(out, LOOKALIKES), len(contents(out))
        if not stopped_at(step, dead, lambda out=out: put(out, 2, True), monkeypatch):
            break
        found.append(get(out))
        if get is read_space and not dead:  # as other programs see it
            assert (out / "en.vec").read_bytes() == (out / "es.vec").read_bytes()
        with storage.locked(out):
            pass
        assert (get(out), len(contents(out))) == (found[-1], size)
        assert theirs.items() <= contents(out).items()
    assert (found, set(found)) == (sorted(found), {1, 2})


def test_a_killed_first_write_does_not_stand_in_the_way(tmp_path, monkeypatch):
    for step in count():
        out = tmp_path / str(step)
        stopped_at(step, True, lambda out=out: write(out, 1), monkeypatch)
        if (out / "manifest.json").exists():
            break
        write(out, 2)
        assert (read(out), len(contents(out))) == (2, 3)
    assert step > 4


def test_a_task_that_outlives_its_draft_writes_nothing(tmp_path):
    with storage.Draft(tmp_path / "out", "model", overwrite=False) as draft:
        late = draft.folder
    with pytest.raises(InputError, match="no longer holds the lock"):
        late.write("numbers", 0, pa.table({"n": [1]}))
    assert os.listdir(tmp_path) == []


def test_a_private_folder_stays_private_and_a_link_stays_a_link(tmp_path):
    write(real := tmp_path / "real", 1)
    (link := tmp_path / "link").symlink_to(real)
    (real / "manifest.json").chmod(0o600)
    write(link, 2, overwrite=True)
    assert (link.is_symlink(), read(real)) == (True, 2)
    assert {(real / name).stat().st_mode & 0o777 for name in contents(real)} == {0o600}


@pytest.mark.parametrize("name", ["a::b", "run [1]", "run*", "data:1", "local:x", "ü %20 #?"])
def test_a_path_is_taken_literally(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write("run 1", 0)
    for value in (1, 2):
        write(name, value, overwrite=True)
    assert (sorted(os.listdir()), read(name), read("run 1")) == (sorted([name, "run 1"]), 2, 0)
    assert read(f"file://{tmp_path}/{name}") == 2
