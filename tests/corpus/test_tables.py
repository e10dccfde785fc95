import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from dtopics import Corpus, DtopicsError, InputError
from tests.folders import reseal


@pytest.fixture
def corpus(sample_corpus, tmp_path):
    """A copy, which a test may damage."""
    return Corpus.open(shutil.copytree(sample_corpus.url, tmp_path / "<b>"))


def test_any_range_of_pairs_can_be_read(corpus, sample_rows):
    corpus = pickle.loads(pickle.dumps(Corpus.open(corpus.url)))
    for start, stop in [(0, 60), (19, 41), (20, 40), (7, 7), (60, 60), (59, 99)]:
        ids = corpus.pairs(start, stop, ["id"])["id"].to_pylist()
        assert ids == [row["id"] for row in sample_rows[start:stop]]
        for kind in ("token", "sentence", "bigram"):
            expected = corpus.documents("es", segmentation=kind).take(range(60)[start:stop])
            found = corpus.documents("es", start, stop, kind)
            assert all(map(np.array_equal, found, expected))
            assert all(array.flags.writeable for array in found)


def test_wrong_arguments_are_named(corpus):
    with pytest.raises(InputError, match=r"no 'fr'\. Choose from en, es"):
        corpus.documents("fr")
    with pytest.raises(InputError, match="no column 'nope'"):
        corpus.pairs(columns=["nope"])
    with pytest.raises(InputError, match="none -1 to 60"):
        corpus.pairs(-1)


@pytest.mark.parametrize(
    ("table", "column", "damage"),
    [
        ("tokens", "en", lambda rows: [[10**6, *rows[0][1:]], *rows[1:]]),
        ("tokens", "en", lambda rows: [[None, *rows[0][1:]], *rows[1:]]),
        ("tokens", "en", lambda rows: [*rows, []]),
        ("segments", "sentences_en", lambda rows: [[0, *rows[0]], *rows[1:]]),
        ("segments", "sentences_en", lambda rows: rows[1:]),
    ],
)
def test_damage_never_leaves_documents(corpus, table, column, damage):
    stored = corpus.folder.read(table, 1)[column]
    corpus.folder.write(
        table, 1, pa.table({column: pa.array(damage(stored.to_pylist()), stored.type)})
    )
    reseal(corpus.url)
    with pytest.raises(InputError, match=r"g0-00001.parquet does not agree"):
        Corpus.open(corpus.url).documents("en")


def test_a_newer_format_or_a_broken_manifest_is_refused(corpus):
    manifest = Path(corpus.url, "manifest.json")
    manifest.write_text(json.dumps({**corpus.manifest, "format_version": 99}))
    with pytest.raises(InputError, match="format version 99"):
        Corpus.open(corpus.url)
    lacking = {key: value for key, value in corpus.manifest.items() if key != "sizes"}
    manifest.write_text(json.dumps(lacking | {"format_version": 1}))
    with pytest.raises(InputError, match="no 'sizes'"):
        Corpus.open(corpus.url).summary()


def test_gensim_would_have_built_the_same_corpus(corpus):
    gensim = pytest.importorskip("gensim")
    bags, dictionary = corpus.to_gensim("es")
    words, starts, _ = corpus.documents("es")
    texts = np.split(np.array(corpus.vocabulary("es").spellings)[words], starts[1:-1])
    texts = [text.tolist() for text in texts]
    assert list(bags) == list(bags) == [dictionary.doc2bow(text) for text in texts]
    own = gensim.corpora.Dictionary(texts)
    assert {own[i]: n for i, n in own.dfs.items()} == {
        dictionary[i]: n for i, n in dictionary.dfs.items()
    }
    assert (own.num_docs, own.num_pos) == (len(bags), dictionary.num_pos)
    weighted = gensim.models.TfidfModel
    assert weighted(bags).idfs == weighted(dictionary=dictionary).idfs


def test_without_gensim_the_exchange_says_why(corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.corpora", None)
    with pytest.raises(DtopicsError, match=r"needs gensim.* Python 3.14.* dtopics export gensim"):
        corpus.to_gensim("es")


def test_the_notebook_table_escapes_the_path(corpus):
    assert f"<td>{corpus.n_tokens('es')}</td>" in corpus._repr_html_()
    assert "<b>" not in corpus._repr_html_()
