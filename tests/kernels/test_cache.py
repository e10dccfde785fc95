"""Where compiled kernels are kept, and when they are used again. Each run is a new process."""

import os
import shutil
from pathlib import Path

import pytest

from dtopics.kernels import compiling
from tests.processes import run_python

pytestmark = pytest.mark.slow

CALLEE = "from installed.compiling import inner\n@inner\ndef callee(): return {}\n"
CALLER = """
from installed.callee import callee
from installed.compiling import kernel
@kernel
def caller(): return callee()
"""
RUN = """
import os, sys, numba
sys.dont_write_bytecode = True
sys.path.insert(0, os.getcwd())
numba.config.reload_config()
before = numba.config.CACHE_DIR
from installed.caller import caller
assert numba.config.CACHE_DIR == before
print(caller(), "cached" if caller.stats.cache_hits else "compiled")
"""
NO_HOME = "import pwd; pwd.getpwuid = {}.__getitem__"


def install(folder, value):
    """As an upgrade does, this leaves the cache and the caller's file as they are."""
    if not (package := folder / "installed").exists():
        package.mkdir(parents=True)
        shutil.copy(compiling.__file__, package)
        (package / "caller.py").write_text(CALLER)
    (package / "callee.py").write_text(CALLEE.format(value))


def run(folder, first="", **environment):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
            patch.delenv(name, raising=False)
        for name, value in environment.items():
            patch.setenv(name, str(value))
        done = run_python(first + RUN, cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def forbid_cache(folder):
    (folder / "installed/__pycache__").touch()  # a file, since permissions do not bind root


def test_a_changed_callee_runs_and_its_earlier_cache_goes(tmp_path):
    install(tmp_path, 1)
    assert [run(tmp_path), run(tmp_path)] == ["1 compiled", "1 cached"]
    install(tmp_path, 2)
    assert run(tmp_path) == "2 compiled"
    assert len(list(tmp_path.glob("installed/__pycache__/*"))) == 1


def test_read_only_installs_share_a_home_and_remove_only_their_own(tmp_path):
    a, b, home = tmp_path / "a", tmp_path / "b", tmp_path / "home"
    for folder, value in ((a, 1), (b, 2)):
        install(folder, value)
        forbid_cache(folder)
        assert run(folder, HOME=home) == f"{value} compiled"
    others = set(home.rglob("*.nbi"))
    install(a, 3)
    assert run(a, HOME=home) == "3 compiled"
    now = set(home.rglob("*.nbi"))
    assert (len(now), len(now & others)) == (2, 1)


@pytest.mark.parametrize("first", ["", NO_HOME], ids=["unwritable home", "no home"])
def test_with_nowhere_to_write_kernels_run_and_leave_nothing(tmp_path, first):
    install(tmp_path, 1)
    forbid_cache(tmp_path)
    before = set(tmp_path.rglob("*"))
    places = {"NUMBA_CACHE_DIR": Path(os.devnull, "numba")} | (
        {} if first else {"HOME": os.devnull}
    )
    assert run(tmp_path, first, **places) == "1 compiled"
    assert set(tmp_path.rglob("*")) == before
