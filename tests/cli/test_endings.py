"""Ctrl-C and a lack of memory each end a command with one line."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.processes import COMMAND, run_python, started_python, wait_until

pytestmark = pytest.mark.slow

# Runs the command with `act` called in place of a function, which it is given as `real`.
PATCHED = """
import os, pkgutil, signal, threading, time
import numba, numpy, pyarrow
owner, name = {target!r}.rsplit(".", 1)
owner = pkgutil.resolve_name(owner)
real = getattr(owner, name)

def ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.05)

{act}

setattr(owner, name, act)
"""
PLAIN = "def act(*a, **k): ctrl_c(); return real(*a, **k)"
# As Arrow's writers and compiled modules' imports do.
MASKED = """
def act(*a, **k):
    try:
        ctrl_c()
    except KeyboardInterrupt:
        threading.Thread(target=lambda: 1 / 0).start()
        raise {} from None
"""
SWALLOWED = """
class Litter:
    def __del__(self): ctrl_c()
def act(*a, **k):
    Litter()
    while True: time.sleep(0.01)
"""
TWICE = """
def act(*a, **k):
    try:
        ctrl_c()
    finally:
        ctrl_c()
        time.sleep(0.3)
        print("tidied")
"""
MID_LINE = """
def act(text):
    real(text)
    if text.startswith("Reading"): ctrl_c()
"""


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Runs `dtopics prepare` with a function replaced."""
    (tmp_path / "pairs.jsonl").write_text('{"en": "owls hunt", "es": "búhos cazan"}\n' * 9, "utf-8")

    def run(target, act):
        code = PATCHED.format(target=target, act=act) + COMMAND
        done = run_python(code, "prepare", "pairs.jsonl", "--langs=en,es", "--out=c", cwd=tmp_path)
        assert os.listdir(tmp_path) == ["pairs.jsonl"], done.stderr
        progress = ("Reading", "Writing")
        done.said = [line for line in done.stderr.splitlines() if not line.startswith(progress)]
        return done

    return run


@pytest.mark.parametrize(
    ("target", "act"),
    [
        ("distributed.Scheduler.__init__", PLAIN),
        ("distributed.Client.start", PLAIN),
        ("dtopics.storage.Draft.commit", MASKED.format("ValueError('I/O on a closed file')")),
        ("dtopics.storage.Draft.commit", MASKED.format("OSError('Bad file descriptor')")),
        ("dtopics.storage.Draft.commit", SWALLOWED),
        ("dtopics.storage.Draft.commit", TWICE),
        ("sys.stderr.write", MID_LINE),
    ],
    ids=["cluster", "client", "bug", "error", "swallowed", "twice", "mid-line"],
)
def test_ctrl_c_at_a_bad_moment(prepare, target, act):
    done = prepare(target, act)
    assert (done.returncode, done.said) == (130, ["interrupted"])
    assert done.stdout == "tidied\n" * (act == TWICE)


def test_ctrl_c_during_the_first_imports(tmp_path):
    (tmp_path / "typer.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    command = [sys.executable, "-m", "dtopics", "--help"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "interrupted\n")


def test_ctrl_c_stops_training_and_leaves_nothing(planted, tmp_path):
    train = ["train", planted.url, "--out", tmp_path / "model", "--sweeps", 10**6]
    with started_python(COMMAND, *train, "--checkpoint-every", 10**6) as process:
        wait_until(lambda: "sweep 1/" in process.stderr)
        children = psutil.Process(process.pid).children(recursive=True)
        os.kill(process.pid, signal.SIGINT)
        done = process.wait(60)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (130, "interrupted")
    assert "Traceback" not in done.stderr
    assert not any(child.is_running() for child in children)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("target", "allocation"),
    [
        ("dtopics.storage.Draft.commit", "bytearray(2**60)"),
        # These run on a worker.
        ("pyarrow.parquet.write_table", "pyarrow.allocate_buffer(2**60)"),
        ("pyarrow.parquet.write_table", "numba.njit(lambda n: numpy.ones(n))(2**55)"),
    ],
    ids=["python", "arrow", "numba"],
)
def test_a_lack_of_memory_is_one_message(prepare, target, allocation):
    done = prepare(target, f"def act(*a, **k): {allocation}")
    (message,) = done.said
    assert (done.returncode, message[:20]) == (2, "error: Out of memory")
