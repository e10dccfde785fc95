"""How a corpus gets its vectors: from a function or a column, in a sample, and after a stop."""

import json
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dtopics
from dtopics import InputError
from dtopics.corpus.sample import sample_rows
from dtopics.text.passages import MOST_PASSAGES, PASSAGE_BYTES, passages
from tests.codes.samples import LANGS, comments, encode


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def both(corpus):
    return np.fmax(*map(corpus.vectors, LANGS))


def test_each_document_has_its_own_vector(encoded, rows):
    np.testing.assert_allclose(both(encoded), unit(encode(rows["text"])), atol=5e-4)
    assert np.isnan(encoded.vectors("en")[1::2]).all()
    assert encoded.summary()["vectors"]["documents"] == {"en": 450, "es": 450}
    assert not Path(f"{encoded.url}.encoding").exists()


def test_copies_and_subsets_keep_them(encoded, client, tmp_path):
    np.testing.assert_array_equal(both(encoded.save(tmp_path / "copy")), both(encoded))
    chosen = np.random.default_rng(0).permutation(900)[:500]
    part = dtopics.subset(encoded, chosen, tmp_path / "part", client=client)
    np.testing.assert_array_equal(both(part), both(encoded)[chosen])


WRITTEN = {
    "list": np.ndarray.tolist,
    "json": lambda v: json.dumps(v.tolist()),
    "numpy": str,
    "scalars": lambda v: str(list(v)),
    "postgres": lambda v: "{" + ",".join(map(str, v)) + "}",
    "decimal commas": lambda v: "; ".join(map(str, v)).replace(".", ","),
    "spaces": lambda v: " ".join(f"{x:e}" for x in v),
}


@pytest.mark.parametrize(
    ("form", "suffix"),
    [("list", None), ("list", "parquet"), ("list", "jsonl"), *((k, "csv") for k in WRITTEN)],
)
def test_a_column_in_any_form(form, suffix, client, tmp_path):
    rows = comments(60)
    vectors = encode(rows["text"])
    source = rows.assign(Embedding=[None, *map(WRITTEN[form], vectors[1:])])
    if suffix:
        write = {"parquet": source.to_parquet, "csv": source.to_csv}.get(suffix)
        file = tmp_path / f"rows.{suffix}"
        write(file, index=False) if write else source.to_json(file, orient="records", lines=True)
        source = file
    how = {"embedding_column": "embedding", "pretokenized": True, "min_count": 1}
    corpus = dtopics.prepare(source, LANGS, **how, client=client)
    np.testing.assert_allclose(both(corpus)[1:], unit(vectors)[1:], atol=5e-4)
    assert np.isnan(both(corpus)[0]).all()
    assert not [name for name in corpus.pairs().column_names if "mbedding" in name]


def test_a_table_of_pairs_has_a_column_for_each_side(client):
    table = {"en": ["a b", "c"], "es": ["d", ""], "v_en": [[1, 0], [0, 2]], "v_es": [[3, 4]] * 2}
    how = {"embedding_column": "v", "pretokenized": True, "min_count": 1, "client": client}
    corpus = dtopics.prepare(table, LANGS, **how)
    np.testing.assert_allclose(corpus.vectors("en"), np.eye(2))
    np.testing.assert_allclose(corpus.vectors("es"), [[0.6, 0.8], [np.nan] * 2], atol=1e-3)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["[1, 2]", "[1, 2, 3]"], "'v' of 'b' has 3 numbers, and the 'v' of 'a' has 2"),
        (["[1, 2]", "[1, two]"], "'v' of 'b' holds 'two'"),
        (["[1 2 ... 3]", None], "shortened when it was saved"),
        ([[1.0, 2.0], [1.0, float("inf")]], "'v' of 'b' holds"),
        ([0.5, 0.7], "must hold a whole vector"),
        ([None, None], "No document has both a text and a vector"),
    ],
)
def test_a_column_that_holds_no_vectors(cells, message, client):
    table = pd.DataFrame({"id": ["a", "b"], "en": ["some words"] * 2, "v": cells})
    with pytest.raises(InputError, match=message):
        dtopics.prepare(table, ["en"], embedding_column="v", min_count=1, client=client)


def locked_encoder():
    lock = threading.Lock()
    return lambda texts: lock and encode(texts)


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"embedding_column": "lable"}, "Did you mean 'label'"),
        ({"encoder": encode, "embedding_column": "label"}, "Choose one"),
        ({"encoder": 3}, "takes auto"),
        ({"encoder": lambda texts: np.ones((1, 4))}, r"gave the shape \(1, 4\)"),
        ({"encoder": lambda texts: np.full((len(texts), 4), np.nan)}, "NaN"),
        ({"encoder": lambda texts: texts}, "finite numbers"),
        ({"encoder": locked_encoder()}, "cannot be sent"),
    ],
)
def test_mistakes(how, message, client):
    with pytest.raises(InputError, match=message):
        dtopics.prepare(comments(60), LANGS, pretokenized=True, min_count=1, **how, client=client)


def test_encoding_goes_on_where_it_stopped(client, tmp_path):
    rows, log, stop = comments(1600), tmp_path / "log", tmp_path / "stop"

    def prepare(scale):
        def encoder(texts):
            if stop.exists() and len(log.read_text()) > 700:
                raise RuntimeError("The power failed.")
            with log.open("a") as file:
                file.write("." * len(texts))
            return encode(texts) * scale

        log.write_text("")
        how = {"encoder": encoder, "pretokenized": True, "overwrite": True, "workers": 1}
        return dtopics.prepare(rows, LANGS, tmp_path / "corpus", **how)

    for scale, most in ((1, 1100), (-1, 1700)):  # another encoder must not take the first one's
        stop.touch()
        with pytest.raises(RuntimeError, match="power"):
            prepare(1)
        stop.unlink()
        found = both(prepare(scale))
        np.testing.assert_allclose(found, scale * unit(encode(rows["text"])), atol=5e-4)
        assert len(log.read_text()) < most
        assert not (tmp_path / "corpus.encoding").exists()


def test_the_end_of_a_long_document_counts(client):
    def opening_only(texts):
        return [[1, "zebra" in text[:700]] for text in texts]

    texts = ["horse " * 3000 + "zebra " * 3000, "horse " * 6000]
    found = dtopics.prepare({"en": texts}, ["en"], encoder=opening_only, client=client).vectors(
        "en"
    )
    assert found[0, 1] > 0.3
    assert found[1, 1] == 0


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.sampled_from(["a", "word", "слово", "語語語", "\n"]), max_size=60),
    st.integers(1, 90),
)
def test_passages_are_short_and_cover_the_text(words, repeats):
    text = " ".join(word for word in words for _ in range(repeats))
    found = passages(text)
    assert len(found) <= MOST_PASSAGES
    assert all(0 < len(each) <= PASSAGE_BYTES + 30 for each in found)
    if len(found) < MOST_PASSAGES:
        assert " ".join(found).split() == text.split()


def test_a_sample_takes_all_of_a_small_language_and_both_sides_of_pairs():
    rows = {"en": np.arange(5000), "es": np.arange(5000), "fr": np.arange(100)}
    chosen = sample_rows(rows, 1100)
    assert [len(own) for own in chosen.values()] == [500, 500, 100]
    np.testing.assert_array_equal(chosen["en"], chosen["es"])
    assert 200 < (chosen["en"] % 2).sum() < 300
