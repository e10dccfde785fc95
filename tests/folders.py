"""Small stored folders, and looking into them."""

import resource
from contextlib import contextmanager
from unittest import mock

import pyarrow as pa

from dtopics import storage
from dtopics.storage.manifests import Manifest
from dtopics.vectors import files


def write(path, value, overwrite=False):
    with storage.Draft(path, "model", overwrite) as draft:
        for part in range(2):
            draft.folder.write("numbers", part, pa.table({"n": [value]}))
        draft.commit({})


def read(path):
    folder, _ = storage.open_folder(path, "model")
    (value,) = {folder.read("numbers", part)["n"][0].as_py() for part in range(2)}
    return value


def write_vectors(path, vectors):
    with storage.Draft(path, files.KIND, overwrite=True) as draft:
        files.write_vectors(draft.folder, vectors)
        draft.commit({"langs": list(vectors)})


def contents(path):
    found = (file for file in sorted(path.rglob("*")) if file.is_file())
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in found}


def reseal(path, **facts):
    """Make the checksums fit what a test has changed, as another program's writer would."""
    was = Manifest.read(path)
    checksums = {name: storage.file_hash(f"{path}/{name}") for name in was.checksums}
    now = Manifest.new(was.facts | facts, checksums)
    storage.write_json(f"{path}/manifest.json", now.to_json())


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        # Python would keep the cut-off bytecode of a module that is first imported in the block.
        with mock.patch("sys.dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
