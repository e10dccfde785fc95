import os
import signal
from pathlib import Path

import dask
import pytest
from distributed import Client

import dtopics
from dtopics.cluster.local import _LOCAL_CONFIG, in_process_cluster
from tests.planted import TOPICS, home_of, planted_pairs, prepare, studied_rows
from tests.processes import process_cluster, run_python

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Clusters last for many tests, and Dask's housekeeping would take a share of the cores all along.
dask.config.set(_LOCAL_CONFIG)
# OpenMP's threads spin while they wait for each other, which takes seconds on busy cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"data", "process_client", "cli", "browser"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # First, so that one process compiles for another CPU while the next compiles for this one.
    items.sort(key=lambda item: "generic_cpu" not in item.name)


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora."""
    folder = os.environ.get("DTOPICS_DATA")
    if not folder:
        pytest.skip("DTOPICS_DATA does not name a folder of real corpora")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """Two threads in this process."""
    with (
        in_process_cluster(2, str(tmp_path_factory.mktemp("worker"))) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def process_client(tmp_path_factory):
    """Three worker processes of one thread each. Tests must leave them alive."""
    with process_cluster(3, tmp_path_factory.mktemp("workers")) as client:
        yield client


@pytest.fixture(scope="session")
def cli():
    """Run the real command in a new process, and check its exit code."""

    def run(*arguments, code=0, cwd=None):
        done = run_python("from dtopics.cli.main import main; main()", *arguments, cwd=cwd)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def planted(tmp_path_factory, client):
    """A corpus of 120 pairs on four topics."""
    return prepare(planted_pairs(), tmp_path_factory.mktemp("planted") / "corpus", client)


@pytest.fixture(scope="session")
def studied(tmp_path_factory, client):
    """A model of `studied_rows`, in the folder at its `path`. Tests must leave it as it is."""
    folder = tmp_path_factory.mktemp("studied")
    how = {"pretokenized": True, "min_count": 1, "client": client}
    corpus = dtopics.prepare(studied_rows(), ["en", "es"], folder / "corpus", **how)
    model = dtopics.TopicModel(n_topics=TOPICS, beta=0.01, partitions=2).fit(
        corpus, 30, client=client
    )
    homes = {home_of(model, subject) for subject in range(TOPICS)}
    assert len(homes) == TOPICS, "The chain joined two subjects, as one seed in seven does."
    model.save(path := folder / "model")
    model = dtopics.load(path)
    model.path = path
    return model
