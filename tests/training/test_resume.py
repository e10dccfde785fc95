import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from tests.folders import contents, reseal
from tests.planted import assert_same_model, planted_pairs, prepare

SETTINGS = {"model": "lambda-segbilda-b", "n_topics": 6, "partitions": 3, "optimize_priors": True}

pytestmark = pytest.mark.filterwarnings("ignore:auto λ")


class Stop(Exception):
    pass


def stop_at(sweep):
    def callback(progress):
        if progress.sweep == sweep:
            raise Stop

    return callback


@pytest.fixture(scope="module", autouse=True)
def short_schedule():
    """Twelve sweeps then pass all that happens at a set sweep."""
    with pytest.MonkeyPatch.context() as patch:
        for name, sweep in {"COUPLE_AT": 8, "_OPTIMIZE_FROM": 4, "_OPTIMIZE_EVERY": 4}.items():
            patch.setattr(f"dtopics.sampler.run.{name}", sweep)
        patch.setattr("dtopics.training.tables.COUPLE_AT", 8)
        yield


@pytest.fixture(scope="module")
def undisturbed(planted, client):
    return TopicModel(**SETTINGS).fit(planted, 12, average=2, client=client)


@pytest.mark.parametrize("stop", [5, 9, 11])
def test_a_stopped_run_resumes(planted, client, undisturbed, tmp_path, stop):
    run = {"average": 2, "out": tmp_path / "model", "checkpoint_every": 2, "client": client}
    with pytest.raises(Stop):
        TopicModel(**SETTINGS).fit(planted, 12, callback=stop_at(stop), **run)
    with pytest.raises(InputError, match="resume=True"):
        TopicModel(**SETTINGS).fit(planted, 12, **run)
    seen = []
    TopicModel(**SETTINGS).fit(planted, 12, resume=True, callback=seen.append, **run)
    assert [progress.sweep for progress in seen] == list(range(stop // 2 * 2 + 1, 13))
    assert_same_model(dtopics.load(tmp_path / "model"), undisturbed)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize("place", ["out", "checkpoint"])
@pytest.mark.parametrize("first", [3, 8, 10])
def test_a_finished_run_extends(planted, client, undisturbed, tmp_path, place, first):
    where = {place: tmp_path / "run", "client": client}
    TopicModel(**SETTINGS).fit(planted, first, **where)
    extended = TopicModel(**SETTINGS).fit(planted, 12, average=2, resume=True, **where)
    assert_same_model(extended, undisturbed)


def test_resuming_what_is_done_or_never_began(planted, client, undisturbed, tmp_path):
    run = {"average": 2, "out": tmp_path / "model", "resume": True, "client": client}
    with pytest.warns(DtopicsWarning, match="from the beginning"):
        TopicModel(**SETTINGS).fit(planted, 12, **run)
    with pytest.warns(DtopicsWarning, match="has done its 12 sweeps"):
        again = TopicModel(**SETTINGS).fit(planted, 12, callback=stop_at(12), **run)
    assert_same_model(again, undisturbed)


@pytest.fixture(scope="module")
def finished(planted, client, tmp_path_factory):
    same = {"sweeps": 5, "lambdas": 0.5, "out": tmp_path_factory.mktemp("m"), "client": client}
    TopicModel(**SETTINGS).fit(planted, **same)
    return same


@pytest.mark.parametrize(
    ("settings", "run", "named"),
    [
        ({"n_topics": 7}, {}, "`n_topics` was 6 and is now 7"),
        ({"seed": 1}, {}, "`seed`"),
        ({"sync_every": 2}, {}, "`sync_every`"),
        ({"model": "lambda-bilda"}, {}, "`model`"),
        ({}, {"lambdas": 0.6}, "`lambdas` has changed"),
        ({}, {"sweeps": 3}, "at least 5"),
        ({}, {"sweeps": 6, "average": 3}, "at least 8, since its last 3 are averaged"),
    ],
)
def test_a_changed_setting_is_refused_by_name(planted, finished, settings, run, named):
    before = contents(finished["out"])
    with pytest.raises(InputError, match=named):
        TopicModel(**SETTINGS | settings).fit(planted, resume=True, **finished | run)
    assert contents(finished["out"]) == before


@pytest.mark.parametrize(("n_topics", "sweeps"), [(3, 4), (5, 6)])
def test_a_stopped_run_that_was_replacing_a_model(planted, client, tmp_path, n_topics, sweeps):
    run = {"out": tmp_path / "model", "checkpoint_every": 2, "client": client}
    TopicModel("bilda", n_topics).fit(planted, sweeps, **run)
    with pytest.raises(Stop):
        TopicModel("bilda", 5).fit(planted, 4, overwrite=True, callback=stop_at(3), **run)
    with pytest.raises(InputError, match=r"model\.checkpoint: `n_topics`"):
        TopicModel("bilda", 3).fit(planted, 4, resume=True, **run)
    resumed = TopicModel("bilda", 5).fit(planted, 4, resume=True, **run)
    assert_same_model(resumed, TopicModel("bilda", 5).fit(planted, 4, client=client))


def test_extending_from_within_a_round_is_pointed_out(planted, client, tmp_path):
    model = TopicModel("bilda", 3, sync_every=4).fit(planted, 6, out=tmp_path / "m", client=client)
    with pytest.warns(DtopicsWarning, match="within a round"):
        model.fit(planted, 12, out=tmp_path / "m", resume=True, client=client)
    assert model.history["sweep"].tolist() == list(range(1, 13))


def test_a_changed_corpus_is_refused(planted, client, tmp_path):
    TopicModel().fit(planted, 2, checkpoint=tmp_path / "run", client=client)
    other = prepare(planted_pairs(seed=1), tmp_path / "corpus", client)
    with pytest.raises(InputError, match="the corpus has changed"):
        TopicModel().fit(other, 4, checkpoint=tmp_path / "run", resume=True, client=client)


def test_a_damaged_checkpoint_reaches_no_kernel(planted, client, tmp_path):
    run = {"checkpoint": tmp_path, "client": client}
    TopicModel("bilda", 3).fit(planted, 2, **run)
    assert json.loads((tmp_path / "manifest.json").read_text())["sweeps"] == 2
    (file,) = (tmp_path / "assignments").iterdir()
    table = pq.read_table(file)
    wild = pa.array([[60_000] * len(row) for row in table["topics_en"].to_pylist()])
    pq.write_table(table.set_column(1, "topics_en", wild), file)
    reseal(tmp_path)
    with pytest.raises(InputError, match="does not fit the corpus"):
        TopicModel("bilda", 3).fit(planted, 4, resume=True, **run)
