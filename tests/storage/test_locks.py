"""One writer at a time, and a dead one blocks nobody."""

import errno
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from itertools import count

import pyarrow as pa
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel, storage
from dtopics.storage import locks
from tests.folders import contents, read, write
from tests.planted import assert_same_model
from tests.processes import run_python, started_python, wait_until

HOLD_THEN_DIE = """
import os, signal, sys, dtopics

def die(_):
    os.kill(os.getpid(), signal.SIGKILL)

dtopics.TopicModel("bilda", 4).fit(sys.argv[1], out=sys.argv[2], overwrite=True, callback=die)
"""
# Writes half a draft, starts a child that outlives it, and waits.
WRITE_AND_WAIT = """
import os, subprocess, sys, time, pyarrow
from dtopics import storage

with storage.Draft(sys.argv[1], "model", overwrite=True) as draft:
    draft.folder.write("numbers", 0, pyarrow.table({"n": [9]}))
    if sys.argv[2] == "spawned":
        print(subprocess.Popen(["sleep", "300"], close_fds=False).pid, file=sys.stderr, flush=True)
    elif os.fork() == 0:
        print(os.getpid(), file=sys.stderr, flush=True)
    time.sleep(300)
"""


@pytest.mark.slow
def test_a_second_training_is_refused_while_the_first_goes_on(planted, client, cli, tmp_path):
    out, said = tmp_path / "model", []

    def second(progress):
        if progress.sweep == 1:
            for flags in ([], ["--overwrite"], ["--resume"]):
                said.append(cli("train", planted.url, "--out", out, *flags, code=2).stderr)
            with pytest.raises(InputError, match="is being written"):
                TopicModel().fit(planted, checkpoint=f"{out}.checkpoint", client=client)

    first = TopicModel("bilda", 3).fit(planted, 3, out=out, callback=second, client=client)
    assert [f"{out} is being written by process {os.getpid()}" in s for s in said] == [True] * 3
    assert_same_model(dtopics.load(out), first)
    assert (os.listdir(tmp_path), (out / locks.LOCK).exists()) == (["model"], False)


@pytest.mark.slow
def test_overwrite_and_resume_after_a_kill_before_the_first_checkpoint(planted, client, tmp_path):
    run = {"out": tmp_path / "model", "client": client}
    old = TopicModel("bilda", 3).fit(planted, 2, **run)
    assert run_python(HOLD_THEN_DIE, planted.url, run["out"]).returncode == -signal.SIGKILL
    assert (run["out"] / locks.LOCK).exists()
    assert_same_model(dtopics.load(run["out"]), old)
    with pytest.warns(DtopicsWarning, match="`n_topics` was 3 and is now 4. Training starts from"):
        new = TopicModel("bilda", 4).fit(planted, 5, overwrite=True, resume=True, **run)
    assert_same_model(new, TopicModel("bilda", 4).fit(planted, 5, client=client))
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.slow
@pytest.mark.parametrize("child", ["forked", "spawned"])
def test_a_killed_writer_blocks_nobody_though_its_child_lives(tmp_path, child):
    write(tmp_path, 1)
    with started_python(WRITE_AND_WAIT, tmp_path, child) as writer:
        child_id = int(wait_until(lambda: writer.stderr))
        with pytest.raises(InputError, match=f"being written by process {writer.pid} on"):
            write(tmp_path, 2, overwrite=True)
    try:
        with storage.locked(tmp_path):
            pass
        assert (read(tmp_path), len(contents(tmp_path))) == (1, 3)
    finally:
        os.kill(child_id, signal.SIGKILL)


@pytest.mark.parametrize("host", [socket.gethostname(), "elsewhere"])
def test_what_a_killed_writer_of_release_2_left_is_cleared(tmp_path, host):
    claims = {"open": "ab12", "token": "ab12", "generation": 0, "replaced": []}
    writer = {"token": "f" * 32, "host": host, "system": host, "pid": 1, "started": 1.7e9}
    record = {**writer, "renewed": 1.8e9, "vacate": True, "claims": claims}
    (tmp_path / locks.LOCK).write_text(json.dumps(record))
    (tmp_path / f".{locks.LOCK}.{'f' * 32}.tmp").touch()
    (tmp_path / "pairs").mkdir()
    (tmp_path / "pairs/g0-00000.parquet").touch()
    (tmp_path / "pairs/.g0-00001.parquet.ab12-cd34.tmp").touch()
    write(tmp_path, 1)
    assert (read(tmp_path), sorted(os.listdir(tmp_path))) == (1, ["manifest.json", "numbers"])


def test_a_damaged_record_blocks_nobody(tmp_path):
    (tmp_path / locks.LOCK).touch()
    write(tmp_path, 1)
    assert len(contents(tmp_path)) == 3


@pytest.fixture
def move(tmp_path_factory, tmp_path, monkeypatch):
    """The test's folder has no system locks. Calling this moves the test to another machine."""

    def flock(descriptor, operation, real=fcntl.flock):
        if os.readlink(f"/proc/self/fd/{descriptor}").startswith(str(tmp_path)):
            raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
        real(descriptor, operation)

    def move():
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("machine")))

    monkeypatch.setattr(fcntl, "flock", flock)
    move()
    return move


def test_without_system_locks_one_machine_still_knows_its_own_writers(tmp_path, move):
    with storage.Draft(tmp_path, "model", overwrite=False) as first:
        first.folder.write("others", 0, pa.table({"n": [1]}))
        with pytest.raises(InputError, match=f"by process {os.getpid()} .* Wait for that"):
            write(tmp_path, 2, overwrite=True)
        at_the_kill = contents(tmp_path)
    assert os.listdir(tmp_path) == os.listdir(tempfile.gettempdir()) == []
    for name, content in at_the_kill.items():
        storage.write_bytes(tmp_path / name, content)
    write(tmp_path, 3)
    assert (read(tmp_path), len(contents(tmp_path))) == (3, 3)


def test_another_machines_writer_is_stopped_only_when_asked(tmp_path, move):
    with storage.Draft(tmp_path, "model", overwrite=False) as first:
        first.folder.write("others", 0, pa.table({"n": [1]}))
        move()
        with pytest.raises(InputError, match=r"unless that was killed.*`overwrite=True`"):
            write(tmp_path, 2)
        with pytest.raises(InputError, match=f"delete {tmp_path}/.dtopics.lock and run"):
            storage.locked(tmp_path).__enter__()
        first.folder.write("others", 1, pa.table({"n": [1]}))
        write(tmp_path, 2, overwrite=True)
        before = contents(tmp_path)
        with pytest.raises(InputError, match="no longer holds the lock"):
            first.folder.write("numbers", 0, pa.table({"n": [1]}))
        with pytest.raises(InputError, match="no longer holds the lock"):
            first.commit({})
    assert (read(tmp_path), contents(tmp_path), len(before)) == (2, before, 3)


def abandon(out, value, overwrite):
    with storage.Draft(out, "model", overwrite) as draft:
        for part in range(2):
            draft.folder.write("numbers", part, pa.table({"n": [value]}))


def taken_over_at(step, first, out, ending, move, monkeypatch):
    """Freeze a writer of 2 before one of its changes to the disk, and start a writer of 3.

    Gives the values that the folder may hold afterwards, or nothing if there is no such step.
    """
    steps, second, possible = count(), [], {1, 2}

    def commit():
        second[0].commit({})
        stack.close()
        possible.clear()
        possible.add(3)

    def freezing(change):
        def changed(*arguments, **options):
            if next(steps) == step:
                move()
                second.append(stack.enter_context(storage.Draft(out, "model", overwrite=True)))
                for part in range(2):
                    second[0].folder.write("numbers", part, pa.table({"n": [3]}))
                if ending == "commits at once":
                    commit()
            return change(*arguments, **options)

        return changed

    with ExitStack() as stack:
        with monkeypatch.context() as patch, suppress(InputError, OSError):
            for name in ("makedirs", "replace", "remove", "fsync"):
                patch.setattr(os, name, freezing(getattr(os, name)))
            first(out, 2, overwrite=True)
        if second and ending == "commits later":
            with suppress(InputError):  # two writers that start together may both be refused
                commit()
    return second and possible


@pytest.mark.parametrize("ending", ["commits at once", "commits later", "fails"])
@pytest.mark.parametrize("first", [write, abandon])
def test_a_takeover_at_any_step_never_mixes_two_runs(tmp_path, move, monkeypatch, first, ending):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # which would take most of the test's time
    for step in count(1):  # before step 0, the first has not asked for the lock
        write(out := tmp_path / str(step), 1)
        if not (possible := taken_over_at(step, first, out, ending, move, monkeypatch)):
            break
        assert read(out) in possible, step
    assert step > 15


def test_storage_imports_neither_dask_nor_numba():
    code = "import sys, dtopics.storage; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dask", "distributed", "numba", "pandas"} & set(loaded)
