import pytest

from dtopics.cluster.health import worker_stalls

NOW = 100


def worker(status="running", last_seen=NOW):
    memory = {"metrics": {"memory": 2**30}, "memory_limit": 2**31}
    return {"status": status, "last_seen": last_seen, **memory}


@pytest.mark.parametrize(
    ("workers", "idle", "kinds"),
    [
        ({}, "", ["empty"]),
        ({"a": worker(), "b": worker(last_seen=NOW - 5)}, "", []),
        ({"a": worker(), "b": worker(last_seen=NOW - 7)}, "", ["silent"]),
        ({"a": worker(), "b": worker(last_seen=NOW - 7)}, "b", []),
        ({"a": worker(), "b": worker("paused")}, "a", ["paused"]),
        ({"a": worker(), "b": worker("paused")}, "b", []),
        ({"a": worker(last_seen=0), "b": worker("paused")}, "ab", ["silent", "paused"]),
    ],
)
def test_a_worker_stalls_the_work_that_needs_it(workers, idle, kinds):
    assert [stall.kind for stall in worker_stalls(workers, NOW, idle)] == kinds


def test_a_reason_names_the_first_worker_and_counts_the_others():
    [stall] = worker_stalls({"a": worker(), "b": worker("paused"), "c": worker("paused")}, NOW)
    assert "worker b (and 1 more)" in stall.reason
    assert "holds 1.00 GiB of its 2.00 GiB" in stall.reason
