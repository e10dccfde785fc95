"""What was changed on disk gives an error, never other values."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import dtopics
from dtopics import InputError, TopicModel
from dtopics.model.collection import Collection
from dtopics.topic_model import as_fitted
from dtopics.vectors.files import WordVectors, load_vectors
from tests.folders import contents, write_vectors
from tests.planted import planted_pairs

RELEASED = Path(__file__).parents[1] / "formats/v1"


@pytest.fixture(scope="module")
def fitted(planted, client):
    return TopicModel("bilda", 3).fit(planted, 2, client=client)


@pytest.fixture
def model(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    return dtopics.load(tmp_path / "model")


def flips(file, how_many):
    """Flip one bit of a file after another."""
    whole = file.read_bytes()
    for bit in np.random.default_rng(0).integers(8 * len(whole), size=how_many):
        changed = bytearray(whole)
        changed[bit // 8] ^= 1 << bit % 8
        file.write_bytes(changed)
        yield
    file.write_bytes(whole)


def test_no_flipped_bit_of_a_model_goes_unnoticed(model, tmp_path):
    names = contents(tmp_path / "model").keys() - {"manifest.json"}
    assert len(names) == 8
    for name in names:
        for _ in flips(tmp_path / "model" / name, 10):
            with pytest.raises(InputError, match=f"{name} is damaged or was changed"):
                as_fitted(dtopics.load(tmp_path / "model")).folder.read(name.partition("/")[0])
    for _ in flips(tmp_path / "model/topic_word/g0-00000.parquet", 1):
        with pytest.raises(InputError, match="checksum"):
            model.save(tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_nor_of_its_manifest(model, tmp_path):
    refused = 0
    for _ in flips(tmp_path / "model/manifest.json", 300):
        try:
            assert as_fitted(dtopics.load(tmp_path / "model")).manifest == as_fitted(model).manifest
        except InputError:
            refused += 1
    assert refused > 280


def test_format_1_has_no_checksums_but_refuses_what_it_could_not_use(tmp_path):
    model = shutil.copytree(RELEASED / "model", tmp_path / "model")
    folder, refused = as_fitted(dtopics.load(model)).folder, 0
    schema = folder.read("vocabulary").schema
    for _ in flips(model / "vocabulary/g0-00000.parquet", 600):
        try:
            table = folder.read("vocabulary")
            assert (table.schema, len(table.to_pylist())) == (schema, len(table))
        except InputError:
            refused += 1
    assert refused > 100
    (file := model / "manifest.json").write_text(file.read_text().replace('"stem"', '"stel"'))
    with pytest.raises(InputError, match=r"manifest\.json is damaged: it has no 'stem'"):
        dtopics.load(model).transform(["El búho caza."], "es")


def test_nor_of_a_collections_numbers(model, client, tmp_path):
    def theta():
        return np.concatenate([b.theta for b in Collection.open(out, as_fitted(model)).blocks()])

    model.infer(planted_pairs(), "en", out := tmp_path / "theta.parquet", client=client)
    right, refused = theta(), 0
    for _ in flips(out, 200):
        try:
            np.testing.assert_array_equal(theta(), right)
        except InputError:
            refused += 1
    assert refused > 40


def test_vectors_of_two_runs_do_not_mix(tmp_path):
    for run in (1, 2):
        side = WordVectors(["word"], np.float32([[run]]))
        write_vectors(tmp_path / str(run), {"en": side, "es": side})
    shutil.copy(tmp_path / "1/es.vec", tmp_path / "2")
    with pytest.raises(InputError, match=r"es\.vec is damaged or was changed.*manifest\.json"):
        load_vectors(tmp_path / "2", ["en", "es"])
    (tmp_path / "2/manifest.json").unlink()
    assert load_vectors(tmp_path / "2", ["es"])["es"].matrix.item() == 1


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("removed", [False, True])
def test_a_reader_is_told_of_a_replacement(model, tmp_path, released, removed):
    shutil.copytree(RELEASED / "model" if released else tmp_path / "model", out := tmp_path / "m")
    reader = dtopics.load(out)
    assert len(reader.history) > 0
    if removed:
        shutil.rmtree(out)
        with pytest.raises(InputError, match="was moved or removed after it was opened"):
            reader.top_words("en")
    dtopics.load(tmp_path / "model" if released else RELEASED / "model").save(out, overwrite=True)
    with pytest.raises(InputError, match=r"/m was replaced after it was opened\. Open it again"):
        reader.top_words("en")
