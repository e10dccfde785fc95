"""Storage that is not this machine's disk."""

import tempfile
from functools import partial

import asyncssh
import pyarrow as pa
import pytest
from fsspec.asyn import get_loop, sync
from moto.server import ThreadedMotoServer

import dtopics
from dtopics import InputError, TopicModel, storage
from tests.folders import contents, read, write
from tests.planted import assert_same_model, planted_pairs, prepare
from tests.processes import process_cluster


def assert_one_writer(url, tmp_path, monkeypatch):
    with storage.Draft(url, "model", overwrite=False) as first:
        first.folder.write("others", 0, pa.table({"n": [1]}))
        with pytest.raises(InputError, match="Wait for that to end"):
            write(url, 2, overwrite=True)
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))  # as on another machine
        with pytest.raises(InputError, match="unless that was killed"):
            write(url, 2)
        write(url, 2, overwrite=True)
        with pytest.raises(InputError, match="no longer holds the lock"):
            first.commit({})
    assert (read(url), storage.names_in(url)) == (2, ["manifest.json", "numbers"])


def test_brackets_in_a_url_are_no_pattern(tmp_path):
    root = f"memory:/{tmp_path}"
    write(f"{root}/run 1", 0)
    for value in (1, 2):
        write(f"{root}/run [1]", value, overwrite=True)
    assert (read(f"{root}/run 1"), read(f"{root}/run [1]")) == (0, 2)
    with storage.locked(f"{root}/run 1"), pytest.raises(InputError, match="is being written"):
        write(f"{root}/run 1", 3, overwrite=True)


def test_a_killed_training_on_another_machine_is_resumed(planted, client, tmp_path):
    run = {"out": (out := f"memory:/{tmp_path}/model"), "client": client}
    TopicModel("bilda", 3).fit(planted, 2, **run)
    for folder in (out, f"{out}.checkpoint"):
        storage.write_json(f"{folder}/.dtopics.lock", {"pid": 7, "host": "far", "scope": "far"})
    with pytest.raises(InputError, match=r"process 7 on far, unless .*`resume=True`"):
        TopicModel("bilda", 3).fit(planted, 4, **run)
    resumed = TopicModel("bilda", 3).fit(planted, 4, resume=True, **run)
    assert_same_model(resumed, TopicModel("bilda", 3).fit(planted, 4, client=client))
    assert not storage.exists(f"{out}/.dtopics.lock")


@pytest.mark.slow
def test_corpus_checkpoints_and_model_on_s3(planted, client, tmp_path, monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        fs = storage.filesystem("s3://bucket")[0]
        fs.mkdir("bucket")
        with process_cluster(1, tmp_path) as remote:
            corpus = prepare(planted_pairs(), "s3://bucket/corpus", remote)
            run = {"out": "s3://bucket/model", "checkpoint_every": 1, "client": remote}
            TopicModel("bilda", 5, partitions=1).fit(corpus, 2, **run)
            TopicModel("bilda", 5, partitions=1).fit(corpus, 3, resume=True, **run)
        local = TopicModel("bilda", 5, partitions=1).fit(planted, 3, client=client)
        assert_same_model(dtopics.load("s3://bucket/model"), local)
        assert sorted(fs.ls("bucket", refresh=True)) == ["bucket/corpus", "bucket/model"]
        assert_one_writer("s3://bucket/shared", tmp_path, monkeypatch)
    finally:
        server.stop()


@pytest.fixture
def sftp(tmp_path):
    """The URL of a server whose root is the test's folder."""

    class Guest(asyncssh.SSHServer):
        def password_auth_supported(self):
            return True

        def validate_password(self, username, password):
            return password == "right"

    async def listen():
        keys = [asyncssh.generate_private_key("ssh-ed25519")]
        files = partial(asyncssh.SFTPServer, chroot=bytes(tmp_path))
        return await asyncssh.create_server(
            Guest, "127.0.0.1", 0, server_host_keys=keys, sftp_factory=files
        )

    server = sync(get_loop(), listen)
    yield f"sftp://guest:right@127.0.0.1:{server.get_port()}"
    get_loop().call_soon_threadsafe(server.close)


@pytest.mark.slow
def test_one_writer_on_sftp(sftp, tmp_path, monkeypatch):
    assert_one_writer(f"{sftp}/shared", tmp_path, monkeypatch)


@pytest.mark.slow
def test_a_model_on_sftp(planted, client, sftp, tmp_path):
    for seed in (1, 2):
        model = TopicModel("bilda", 3, seed=seed).fit(planted, 2, client=client)
        model.save(f"{sftp}/new/model [1]", overwrite=True)
    assert_same_model(dtopics.load(f"{sftp}/new/model [1]"), model)
    assert len(contents(tmp_path / "new/model [1]")) == 9
    with pytest.raises(InputError, match="Cannot open") as refused:
        dtopics.load(sftp.replace("right", "wrong") + "/new/model")
    assert "Authentication failed" in str(refused.value)
