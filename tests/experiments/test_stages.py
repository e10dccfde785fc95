from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dtopics import InputError, run_experiment, storage
from dtopics.experiments import runner, stages
from dtopics.experiments.stages import Runner, Stage, State, key, pending
from tests.folders import contents


@pytest.fixture
def ran():
    return []


@pytest.fixture
def chain(tmp_path, ran):
    """Two stages with records, of which the second needs the first."""

    def work(_, out):
        ran.append(Path(out).name)
        Path(out).write_text("made")

    def build(size=1):
        a = Stage(f"{tmp_path}/a", work, record=f"{tmp_path}/a.json", settings={"size": size})
        return a, Stage(f"{tmp_path}/b", work, [a], record=f"{tmp_path}/b.json")

    return build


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


def test_a_run_that_was_taken_over_records_nothing(tmp_path):
    def work(_, out):
        Path(out).write_text("made")
        storage.write_json(tmp_path / ".dtopics.lock", {"token": "another"})

    stage = Stage(f"{tmp_path}/a", work, record=f"{tmp_path}/a.json")
    with storage.locked(tmp_path) as lock, pytest.raises(InputError, match="no longer holds"):
        Runner(None, lock=lock).make(stage)
    assert stage.status().state is State.STARTED


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")
def test_a_grid_never_mixes_two_releases(planted, client, tmp_path, monkeypatch):
    def run(seeds, **how):
        grid = f"models = 'bilda'\ntopics = 2\nsweeps = 2\nseeds = {seeds}\nmeasures = 'perplexity'"
        (tmp_path / "grid.toml").write_text(f"{grid}\n[corpora.toy]\nsource = '{planted.url}'")
        done = run_experiment(tmp_path / "grid.toml", out, client=client, **how)
        return done.ran, done.kept

    out = tmp_path / "out"
    monkeypatch.setattr(runner, "write_reports", lambda *_: None)
    with monkeypatch.context() as patch:
        patch.setattr(stages, "__version__", "1.9")
        assert run([0, 1]) == (2, 0)
    before = contents(out)
    with pytest.raises(InputError, match=r"made by dtopics 1\.9.*another `out`.*`overwrite=True`"):
        run([0, 1, 2])
    assert contents(out) == before
    (out / "stages/release.json").unlink()
    with pytest.raises(InputError, match="made by an earlier dtopics"):
        run([0])
    assert run([0], overwrite=True) == (1, 0)
    assert run([0, 1]) == (1, 1)
