"""A job goes on, ends with a cause, or says what it waits for."""

import ctypes
import os
import re
import signal
import sys
import time
import warnings
from contextlib import ExitStack
from types import SimpleNamespace

import dask
import pytest
from distributed import Client, Scheduler, SpecCluster, Worker

from dtopics import ClusterError, TopicModel, cluster
from dtopics.cluster.local import quiet
from tests.planted import assert_same_model
from tests.processes import started_scheduler, started_worker, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def told():
    """Waits for a notice, from any thread, and gives it."""
    with warnings.catch_warnings(record=True, action="always") as caught:

        def find(pattern):
            return next((str(w.message) for w in caught if re.search(pattern, str(w.message))), "")

        def wait(pattern):
            found = wait_until(lambda: find(pattern))
            caught.clear()
            return found

        yield wait


@pytest.fixture
def machines(tmp_path, monkeypatch):
    """A scheduler and a worker in processes of their own, and a watchdog with little patience."""
    monkeypatch.setattr("dtopics.cluster.watchdog.POLL_SECONDS", 0.05)
    monkeypatch.setattr("dtopics.cluster.health.WORKER_SECONDS", 1.5)
    with ExitStack() as stack:
        stack.enter_context(quiet())
        scheduler = stack.enter_context(started_scheduler(file := tmp_path / "scheduler.json"))
        client = Client(scheduler_file=str(file), timeout=120, set_as_default=False)
        stack.enter_context(client)

        def add_worker():
            return stack.enter_context(started_worker(client.scheduler.address, tmp_path, "4GiB"))

        worker = add_worker()
        client.wait_for_workers(1, timeout=120)
        yield SimpleNamespace(scheduler=scheduler, worker=worker, client=client, add=add_worker)


def test_a_paused_worker_is_named_and_waited_for(machines, told):
    def pause_at(share, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = share

    with cluster.connect(machines.client) as client:
        (address,) = client.run(pause_at, 0.001)
        message = told("paused")
        future = client.submit(abs, -3)
        assert re.match(
            rf"Dask has paused worker {address}, .* \d+\.\d+ MiB of its 4.00 GiB.* lasted 0:00:00",
            message,
        )
        assert not future.done()
        client.run(pause_at, 0.8)
        told("working again")
        assert future.result() == 3


def test_frozen_and_missing_machines_are_named(machines, told):
    with cluster.connect(machines.client) as client:
        for process, trouble in [
            (machines.worker, r"Worker tcp://\S+ does not answer"),
            (machines.scheduler, "scheduler does not answer"),
        ]:
            os.kill(process.pid, signal.SIGSTOP)
            try:
                told(trouble)
            finally:
                os.kill(process.pid, signal.SIGCONT)
            told("working again")
        machines.worker.kill()
        told("has no workers")
        future = client.submit(abs, -3)
        machines.add()
        assert future.result() == 3


@pytest.mark.filterwarnings("ignore:The cluster has no workers yet")
def test_an_adaptive_cluster_starts_from_none_and_grows_for_a_run(planted, client, tmp_path):
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    worker = {**where, "nthreads": 1, "memory_limit": 1.0, "local_directory": str(tmp_path)}
    spec = {
        "scheduler": {"cls": Scheduler, "options": {**where, "dashboard": False}},
        "worker": {"cls": Worker, "options": worker},
    }
    with quiet(), SpecCluster(**spec) as own, Client(own, set_as_default=False) as adaptive:
        own.adapt(minimum=0, maximum=3, interval="20ms", wait_count=2)
        with cluster.connect(adaptive):
            first = set(adaptive.nthreads())
            time.sleep(0.5)  # between two steps of a job, the cluster has no tasks
            assert set(adaptive.nthreads()) == first
        wait_until(lambda: not adaptive.nthreads())
        seen = []

        def await_workers(progress):
            seen.append(wait_until(lambda: len(adaptive.nthreads()) == 3, 20))

        model = TopicModel("bilda", 4, partitions=4)
        model.fit(planted, 5, callback=await_workers, client=adaptive)
        wait_until(lambda: not adaptive.nthreads())
    assert len(seen) == 5
    assert_same_model(model, TopicModel("bilda", 4, partitions=4).fit(planted, 5, client=client))


def test_local_workers_that_die_give_their_cause(told):
    def crash():
        print("last words", file=sys.stderr, flush=True)
        ctypes.string_at(0)

    def lose_both():
        with cluster.connect(workers=2, processes=True) as client:
            os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
            assert "signal 9" in told("A local worker died, and the job goes on with 1")
            assert client.submit(abs, -3).result() == 3
            cluster.gather(client, [client.submit(crash)], "", cluster.no_progress)

    with pytest.raises(ClusterError, match=r"(?s)All local .*signal 11.*last words.* in crash"):
        lose_both()


@pytest.mark.filterwarnings("ignore:A local worker died")
def test_a_task_that_kills_every_worker():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        pytest.raises(ClusterError, match="lack of memory"),
        cluster.connect(workers=2, processes=True) as client,
    ):
        client.submit(os._exit, 1).result()


def test_local_workers_that_cannot_start_give_their_cause(tmp_path, monkeypatch):
    (tmp_path / "distributed.py").write_text("raise SystemExit('a broken install')")
    monkeypatch.syspath_prepend(tmp_path)
    with (
        pytest.raises(ClusterError, match=r"(?s)did not start.*status 1.*a broken install"),
        cluster.connect(workers=2, processes=True),
    ):
        pass
