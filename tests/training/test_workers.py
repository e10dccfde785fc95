"""What several workers cost the scheduler, and how they get on with other work and with errors."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from dtopics import ClusterError, DtopicsWarning, InputError, TopicModel
from dtopics.cluster.peers import Peers, WorkerLost
from dtopics.sampler import order
from dtopics.sampler.run import Run
from dtopics.settings import Sampling, Training
from dtopics.training import workers as crew
from dtopics.training.checkpoint import Schedule
from tests.planted import assert_same_model
from tests.processes import mailboxes, wait_until


def fit(corpus, client, sweeps=4, **more):
    return TopicModel(n_topics=5, partitions=6).fit(corpus, sweeps, client=client, **more)


def test_a_round_costs_a_task_for_each_worker_and_one_more(planted, process_client, monkeypatch):
    monkeypatch.setattr("dtopics.training.sampling._MOST_ROUNDS", 1)
    monkeypatch.setattr("dtopics.training.events._LOOK_SECONDS", 1e9)
    counts = []
    for sweeps in (0, 4, 24):
        sweeps and fit(planted, process_client, sweeps)
        counts.append(
            process_client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        )
    assert (counts[2] - counts[1]) - (counts[1] - counts[0]) == 20 * (3 + 1)


def test_runs_side_by_side_do_not_block_each_other_or_leave_messages(planted, process_client):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: fit(planted, process_client), range(3))
    for other in others:
        assert_same_model(first, other)
    wait_until(lambda: not any(process_client.run(mailboxes).values()), 20)


def test_one_workers_error_ends_the_run_with_its_cause(planted, process_client, tmp_path):
    fit(planted, process_client, out=tmp_path / "model")
    folder = tmp_path / "model/assignments"
    shutil.copy(folder / "g0-00000.parquet", folder / "g0-00005.parquet")
    with pytest.raises(InputError, match=r"g0-00005\.parquet is damaged"):
        fit(planted, process_client, 8, out=tmp_path / "model", resume=True)
    wait_until(lambda: not any(process_client.processing().values()), 20)


def test_losses_without_progress_end_the_run(planted, process_client, monkeypatch):
    def lose(*_):
        raise WorkerLost("It is gone.")

    monkeypatch.setattr(Peers, "wait", lose)
    monkeypatch.setattr("dtopics.training.sampling._SETTLE_SECONDS", 0)
    with pytest.warns(DtopicsWarning) as told, pytest.raises(ClusterError, match="keep dying"):
        fit(planted, process_client)
    assert [str(each.message) for each in told] == ["It is gone. The run goes on from sweep 0."] * 3


def test_a_large_corpus_goes_on_from_a_checkpoint_without_reading_it(
    planted, client, tmp_path, monkeypatch
):
    small = fit(planted, client, 6)
    monkeypatch.setattr(crew, "_LARGE", 0)
    monkeypatch.setattr(crew, "restore", None)
    assert_same_model(fit(planted, client, 6, out=tmp_path, checkpoint_every=2), small)


def test_each_partition_is_laid_out_once(planted, client, tmp_path, monkeypatch):
    calls, arrange = [], order.arrange
    monkeypatch.setattr(order, "arrange", lambda *given: calls.append(1) or arrange(*given))
    fit(planted, client, 6, out=tmp_path / "model", checkpoint_every=2)
    assert len(calls) == 6 * len(planted.langs)


def test_rounds_stay_in_batches_where_no_checkpoint_can_be_written():
    run = Run(Sampling(), Training(sweeps=1000), (5,), list)
    assert [len(Schedule(run, folder).batch(300, 50)) for folder in (True, False)] == [1, 50]
