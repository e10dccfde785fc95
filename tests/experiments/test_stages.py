from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dtopics.experiments.stages import Runner, Stage, State, key, pending


@pytest.fixture
def ran():
    return []


@pytest.fixture
def chain(tmp_path, ran):
    """Two stages with records, of which the second needs the first."""

    def work(_, out):
        ran.append(Path(out).name)
        Path(out).write_text("made")

    def stages(size=1):
        a = Stage(f"{tmp_path}/a", work, record=f"{tmp_path}/a.json", settings={"size": size})
        return a, Stage(f"{tmp_path}/b", work, [a], record=f"{tmp_path}/b.json")

    return stages


def test_a_stage_runs_once_after_its_needs_whoever_asks(chain, ran):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Runner(None).make, chain()[::-1] * 4))
    Runner(None).make(chain()[1])
    assert ran == ["a", "b"]
    Runner(None, redo=True).make(chain()[1])
    assert ran == ["a", "b"] * 2


def test_a_changed_setting_reaches_later_stages(chain):
    Runner(None).make(chain()[1])
    assert chain(size=2)[1].status() == (State.STALE, "was made with size = 1, not 2")


def test_a_need_is_pending_only_for_a_stage_that_is(chain):
    a, b = chain()
    Runner(None).make(b)
    Path(a.output).unlink()
    assert pending([a, b], [b]) == {}
    Path(b.output).unlink()
    assert list(pending([a, b], [b])) == [a, b]


def test_output_without_a_record_is_not_taken_for_ours(chain):
    Path((a := chain()[0]).output).write_text("mine")
    assert a.status() == (State.STALE, "was not made by this command")


def test_a_stage_that_failed_is_not_done(tmp_path):
    def fail(_, out):
        Path(out).write_text("half")
        raise OSError("no space")

    stage = Stage(f"{tmp_path}/a", fail, record=f"{tmp_path}/a.json")
    with pytest.raises(OSError, match="no space"):
        Runner(None).make(stage)
    assert stage.status().state is State.STARTED


def test_keys_ignore_order_of_names_but_not_values():
    assert key({"a": 1, "b": 2}) == key({"b": 2, "a": 1}) != key({"a": 2, "b": 1})
