import tracemalloc

import pytest
from distributed import Client

from dtopics import InputError, TopicModel
from dtopics.cluster import wait_for_workers
from dtopics.cluster.local import in_process_cluster
from dtopics.errors import DtopicsWarning
from dtopics.settings import Sampling, Training
from dtopics.training.job import Job
from dtopics.training.memory import Workload, _measure, check_memory, estimate
from tests.processes import started_worker


def plan(corpus, **settings):
    return Job.plan(corpus, Sampling.of(model="bilda", **settings), Training(), "")


def test_the_estimate_is_just_under_what_a_run_allocates(planted, client):
    TopicModel("bilda", 1000).fit(planted, 1, client=client)  # loads the kernels for many topics
    (need,) = estimate(Workload.of(plan(planted, n_topics=20_000)), client.nthreads()).values()
    tracemalloc.start()
    try:
        TopicModel("bilda", 20_000).fit(planted, 1, client=client)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    peak -= 2 * 4 * 20_000 * planted.n_pairs  # room for lists of topics, which is hardly touched
    assert 0.9 * need < peak < 2 * need


def test_the_estimate_follows_a_workers_share(planted):
    job = plan(planted, n_topics=4, partitions=4)
    (alone,) = estimate(Workload.of(job), {"a": 1}).values()
    shared = estimate(Workload.of(job), dict.fromkeys("abcde", 1))
    assert list(shared) == list("abcd")
    assert max(shared.values()) < alone


@pytest.mark.slow
@pytest.mark.filterwarnings("error::dtopics.DtopicsWarning")
def test_a_run_must_fit_between_what_a_worker_holds_and_its_pause(planted, tmp_path):
    def leave(room, dask_worker):
        limit = (_measure(True, dask_worker).held + room) / 0.8
        dask_worker.memory_manager.memory_limit = int(limit)

    job = plan(planted, n_topics=32_000)
    with (
        in_process_cluster(0, "") as own,
        Client(own, set_as_default=False) as client,
        started_worker(own.scheduler_address, tmp_path, "4GiB"),
    ):
        ((address, need),) = estimate(Workload.of(job), wait_for_workers(client)).items()
        client.run(leave, 3 * need)
        check_memory(client, job)
        client.run(leave, 1.3 * need)
        with pytest.warns(DtopicsWarning, match="may run short"):
            check_memory(client, job)
        client.run(leave, 0.7 * need)
        with pytest.raises(InputError, match=f"at least .* {address}, which Dask pauses at .*held"):
            TopicModel("bilda", 32_000).fit(planted, 1, client=client)
