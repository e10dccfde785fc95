"""Real processes are killed, and the run still ends in the bits of an undisturbed one."""

import gc
import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import dask
import pytest
from distributed import Client

import dtopics
from dtopics import ClusterError, TopicModel
from dtopics.cluster.local import in_process_cluster
from dtopics.training.workers import WorkerPool
from tests.planted import assert_same_model
from tests.processes import (
    COMMAND,
    IMPATIENT,
    mailboxes,
    run_python,
    started_scheduler,
    started_worker,
    wait_until,
)

pytestmark = pytest.mark.slow

SWEEPS = 12
FLAGS = ["--model", "segbilda-b", "--topics", "8", "--partitions", "6", "--sweeps", SWEEPS]


DIE_IN_SECOND_CHECKPOINT = """
import os
def replace(old, new, real=os.replace):
    real(old, new)
    if "assignments/g1-" in new:
        os.kill(os.getpid(), 9)
os.replace = replace
"""
KILL_AFTER_A_CHECKPOINT = """
import os
from dtopics.training.events import Events
Events.checkpointed = lambda *_: os.kill({pid}, 9)
"""


def busy_threads(dask_worker):
    return len(dask_worker.active_threads)


def fresh():
    return TopicModel("segbilda-b", 8, partitions=6)


@pytest.fixture(autouse=True)
def round_by_round(monkeypatch):
    """Or a run this short could be over before its callback brings the fault."""
    monkeypatch.setattr("dtopics.training.sampling._MOST_ROUNDS", 1)
    monkeypatch.setattr("dtopics.training.sampling._SETTLE_SECONDS", 0.2)


@pytest.fixture(scope="module")
def undisturbed(planted, client):
    return fresh().fit(planted, SWEEPS, client=client)


class Machines:
    def __init__(self, stack, scratch):
        self._stack, self._scratch = stack, str(scratch)
        self.address = stack.enter_context(in_process_cluster(0, "")).scheduler_address
        self.client = stack.enter_context(Client(self.address, set_as_default=False))
        self.workers = []
        self.client.loop.asyncio_loop.set_exception_handler(None)  # as a user's client has it

    def have(self, count):
        """Workers are kept from test to test, since each must load the kernels."""
        self.kill(max(0, len(self.workers) - count))
        self.add(count - len(self.workers))

    def add(self, count):
        for _ in range(count):
            worker = started_worker(self.address, self._scratch)
            self.workers.append(self._stack.enter_context(worker))
        self.client.wait_for_workers(len(self.workers), timeout=120)

    def replace(self, address):
        """Retire a worker as its lifetime would, and give the address of a new one."""
        pid = self.client.run(os.getpid, workers=[address])[address]
        assert self.client.retire_workers([address], close_workers=True)
        self.workers = [each for each in self.workers if each.pid != pid]
        before = set(self.client.nthreads())
        self.add(1)
        return min(set(self.client.nthreads()) - before)

    def kill(self, count):
        left = len(self.client.nthreads()) - count
        for _ in range(count):
            self.workers.pop().kill()
        wait_until(lambda: len(self.client.nthreads()) == left)


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    with dask.config.set(IMPATIENT), ExitStack() as stack:
        yield Machines(stack, tmp_path_factory.mktemp("workers"))


@pytest.mark.parametrize(("checkpoint_every", "large"), [(None, 10**9), (4, 0)])
def test_a_worker_is_killed(
    planted, undisturbed, machines, tmp_path, monkeypatch, caplog, checkpoint_every, large
):
    monkeypatch.setattr("dtopics.training.workers._LARGE", large)
    machines.have(3)
    model = fresh().fit(
        planted,
        SWEEPS,
        out=tmp_path / "model",
        checkpoint_every=checkpoint_every,
        callback=lambda progress: progress.sweep == 5 and machines.kill(1),
        client=machines.client,
    )
    assert len(machines.client.nthreads()) == 2
    assert_same_model(model, undisturbed)
    wait_until(lambda: not any(machines.client.run(busy_threads).values()), 20)
    gc.collect()
    assert "never retrieved" not in caplog.text


def test_all_workers_are_killed_and_replaced(planted, undisturbed, machines, tmp_path):
    def replace(progress):
        if progress.sweep == 5:
            machines.kill(2)
            machines.add(1)

    machines.have(2)
    run = {"out": tmp_path / "model", "checkpoint_every": 4, "client": machines.client}
    assert_same_model(fresh().fit(planted, SWEEPS, callback=replace, **run), undisturbed)


def test_an_added_worker_gets_a_share(planted, undisturbed, machines, tmp_path):
    busy = set()

    def grow(progress):
        if progress.sweep == 2:
            machines.add(1)
        for worker, keys in machines.client.has_what().items():
            busy.update([worker] * any(key[0].startswith("load") for key in keys))

    machines.have(1)
    run = {"out": tmp_path / "model", "checkpoint_every": 8, "client": machines.client}
    assert_same_model(fresh().fit(planted, SWEEPS, callback=grow, **run), undisturbed)
    assert len(busy) == 2


def test_the_client_is_killed_while_it_writes_a_checkpoint(planted, undisturbed, tmp_path, cli):
    saved = tmp_path / "model.checkpoint"
    train = ["train", planted.url, "--out", tmp_path / "model", *FLAGS]

    killed = run_python(DIE_IN_SECOND_CHECKPOINT + COMMAND, *train, "--checkpoint-every", 4)
    assert killed.returncode == -9
    assert {path.name[:2] for path in saved.glob("assignments/g*")} == {"g0", "g1"}
    assert "from the beginning" not in cli(*train, "--resume").stderr
    assert_same_model(dtopics.load(tmp_path / "model"), undisturbed)
    assert not saved.exists()


def test_the_scheduler_is_killed(planted, undisturbed, client, tmp_path):
    file, out = tmp_path / "scheduler.json", tmp_path / "model"
    train = ["train", planted.url, "--out", out, *FLAGS, "--checkpoint-every", 4]
    with started_scheduler(file) as scheduler:
        with Client(scheduler_file=str(file), timeout=120, set_as_default=False) as remote:
            address = remote.scheduler.address
        code = KILL_AFTER_A_CHECKPOINT.format(pid=scheduler.pid) + COMMAND
        with started_worker(address, tmp_path):
            done = run_python(code, *train, "--scheduler", address)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert "--resume" in done.stderr
    seen = []
    model = fresh().fit(planted, SWEEPS, out=out, resume=True, callback=seen.append, client=client)
    assert seen[0].sweep == 5
    assert_same_model(model, undisturbed)


def test_the_disk_fills(planted, undisturbed, client, tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small file system needs root on Linux")

    def fill(progress):
        with suppress(OSError):
            if progress.sweep == 5:
                (tmp_path / "ballast").write_bytes(bytes(2**23))

    try:
        run = {"out": tmp_path / "model", "checkpoint_every": 4, "client": client}
        with pytest.raises(ClusterError, match=r"at sweep 8 failed.*checkpoint: No space left"):
            fresh().fit(planted, SWEEPS, callback=fill, **run)
        (tmp_path / "ballast").unlink()
        seen = []
        model = fresh().fit(planted, SWEEPS, resume=True, callback=seen.append, **run)
        assert seen[0].sweep == 5
        assert_same_model(model, undisturbed)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_tasks_and_results_do_not_pile_up(planted, machines, monkeypatch):
    monkeypatch.setattr("dtopics.training.checkpoint.ROUNDS", 8)
    sizes = []

    def measure(_):
        sizes.append(machines.client.run_on_scheduler(count))

    def count(dask_scheduler):
        held = sum(len(worker.has_what) for worker in dask_scheduler.workers.values())
        return len(dask_scheduler.tasks), held

    machines.have(2)
    TopicModel("bilda", 4, partitions=2).fit(planted, 32, callback=measure, client=machines.client)
    tasks, held = zip(*sizes, strict=True)
    assert max(tasks[16:]) < 1.2 * max(tasks[:16])
    assert max(held) < 60
    wait_until(lambda: machines.client.run_on_scheduler(count) == (0, 0), 20)


@pytest.mark.parametrize("how", [{}, {"average": 8, "dictionary": "auto"}], ids=["plain", "mean"])
def test_every_worker_is_retired_in_turn_and_no_sweep_is_lost(
    planted, machines, client, monkeypatch, recwarn, how
):
    """In the warm-up, between sweeps, among the averaged ones, and as the model is written."""
    monkeypatch.setattr("dtopics.training.sampling._MOST_LOSSES", 0)
    if how:  # a warm-up that is tried several times is one step
        monkeypatch.setattr("dtopics.training.warm_up._MOST_TRIES", 1)
    moments = [(0, 3), (1, 2), (1, 7), (1, SWEEPS)] if how else [(1, 4), (1, 6)]
    steps = []

    def reach(pool, state, real=WorkerPool._reach):
        real(pool, state)
        steps.append(state[:2])
        if state[:2] in moments and steps.count(state[:2]) == 1:
            oldest = min(pool.workers, key=addresses.index)
            addresses.append(machines.replace(oldest))

    expected = fresh().fit(planted, SWEEPS, client=client, **how)
    machines.have(3)
    addresses = list(machines.client.nthreads())
    monkeypatch.setattr(WorkerPool, "_reach", reach)
    assert_same_model(fresh().fit(planted, SWEEPS, client=machines.client, **how), expected)
    assert len(addresses) == 3 + len(moments)
    assert steps == sorted(steps)
    assert not [each for each in recwarn if "goes on from" in str(each.message)]


def test_a_killed_client_leaves_no_mail_behind(planted, machines, tmp_path):
    machines.have(2)
    train = ["train", planted.url, "--out", tmp_path / "model", *FLAGS, "--checkpoint-every", 4]
    code = KILL_AFTER_A_CHECKPOINT.format(pid="os.getpid()") + COMMAND
    assert run_python(code, *train, "--scheduler", machines.address).returncode == -9
    wait_until(lambda: not any(machines.client.run(mailboxes).values()), 20)
