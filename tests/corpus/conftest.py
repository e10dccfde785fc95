import json
from importlib.resources import files

import pytest

import dtopics


@pytest.fixture(scope="session")
def sample_rows():
    text = (files("dtopics.cli") / "sample/pairs.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(scope="session")
def prepare_rows(tmp_path_factory, client):
    """Prepare a list of rows, through a JSON Lines file."""

    def prepare(rows, langs=("en", "es"), out=None, **options):
        folder = tmp_path_factory.mktemp("rows")
        (folder / "pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        options = {"client": client, **options}
        return dtopics.prepare(folder / "pairs.jsonl", langs, out or folder / "corpus", **options)

    return prepare


@pytest.fixture(scope="session")
def sample_corpus(prepare_rows, sample_rows):
    """The sample in three parts. Tests must leave it as it is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("dtopics.readers.batch.BATCH_ROWS", 20)
        return prepare_rows(sample_rows)


@pytest.fixture
def small_batches(monkeypatch):
    """About twenty parts for the sample, which is more than one task merges."""
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 3)
