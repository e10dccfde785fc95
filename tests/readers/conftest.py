import pytest

from dtopics.readers.pairs import map_batches


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in the current folder, which is a new one."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture(scope="session")
def batches(client):
    return lambda source, reading: map_batches(client, lambda _, batch: batch, source, reading)


@pytest.fixture(scope="session")
def rows(batches):
    """A source's pairs, each as a dict of its labels and its texts."""

    def read(source, reading):
        return [
            {**labels, "id": batch.ids[row].as_py()}
            | {lang: texts[row].as_py() for lang, texts in batch.texts.items()}
            for batch in batches(source, reading)
            for row, labels in enumerate(batch.labels.to_pylist())
        ]

    return read
