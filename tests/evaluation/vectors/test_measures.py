from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from dtopics import DtopicsWarning, InputError
from dtopics.evaluation.classification import classify_documents
from dtopics.evaluation.vectors import spaces as search
from dtopics.evaluation.vectors.neighbours import draw_words, nearest_words
from dtopics.evaluation.vectors.similarity import word_similarity
from dtopics.evaluation.vectors.translation import Precision, word_translation
from dtopics.vectors.files import WordVectors
from tests.folders import write_vectors


def at_angles(**degrees):
    angles = np.radians(list(degrees.values()))
    return WordVectors(list(degrees), np.float32([np.cos(angles), np.sin(angles)]).T)


SPACES = {
    "en": at_angles(cat=0, dog=20, water=90, river=110, taxi=200),
    "fr": at_angles(chat=1, chien=45, matou=15, eau=91, fleuve=112, taxi=201, feu=270),
}


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_nearest_matches_a_full_sort(metric, monkeypatch):
    from scipy.spatial.distance import cdist

    monkeypatch.setattr(search, "_CELLS_AT_ONCE", 200)
    random = np.random.default_rng(0)
    queries, candidates = random.normal(size=(11, 6)), random.normal(size=(50, 6))
    distances = cdist(queries, candidates, metric)
    rows, scores = search.nearest(queries, candidates, 4, metric)
    assert (rows == np.argsort(distances)[:, :4]).all()
    np.testing.assert_allclose(
        1 - scores if metric == "cosine" else scores, np.sort(distances)[:, :4]
    )


def test_similarity_agrees_with_gensim(tmp_path):
    random = np.random.default_rng(0)
    words = [f"w{n}" for n in range(50)]
    write_vectors(tmp_path, {"en": WordVectors(words[:40], random.normal(size=(40, 8)))})
    rows = [(*random.choice(words, 2, replace=False), random.integers(10)) for _ in range(80)]
    (tmp_path / "set").write_text("".join(f"{a.upper()}\t{b}\t{score}\n" for a, b, score in rows))
    theirs = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format(
        tmp_path / "en.vec"
    )
    _, spearman, unknown_percent = theirs.evaluate_word_pairs(tmp_path / "set")
    found = word_similarity(tmp_path, tmp_path / "set", "en")
    assert found.spearman == pytest.approx(spearman.statistic, abs=1e-3)
    assert found.coverage == pytest.approx(1 - unknown_percent / 100)
    with pytest.raises(InputError, match="Only 0 of the 80 pairs"):
        word_similarity(SPACES, tmp_path / "set", "en")


def test_translation_counts_words_and_sets_identical_entries_apart(tmp_path):
    entries = "cat matou\ncat chat\ndog chien\nwater feu\ntaxi taxi\nbird oiseau\nriver rive\n"
    (tmp_path / "list").write_text(entries)
    forth, back = word_translation(SPACES, tmp_path / "list", ["en", "fr"])
    assert forth.different == Precision(1 / 3, 2 / 3, 3)
    assert forth.identical == Precision(1, 1, 1)
    assert (forth.entries, forth.known, forth.coverage, forth.candidates) == (7, 5, 5 / 7, 7)
    assert (back.from_lang, back.different) == ("fr", Precision(2 / 4, 1, 4))
    (tmp_path / "list").write_text("chat cat\neau water\ntaxi taxi\n")
    with pytest.raises(InputError, match="columns are en and then fr"):
        word_translation(SPACES, tmp_path / "list", ["en", "fr"])


def labelled(split=True):
    rows = [("animal", "The cat, a dog.", "Un chat"), ("water", "river water", "L'eau du fleuve")]
    frame = pd.DataFrame(rows * 10, columns=["Label", "en", "fr"])
    return frame.assign(split=["train"] * 14 + ["dev"] * 2 + ["Test"] * 4) if split else frame


def test_a_classifier_crosses_languages_only_if_the_spaces_agree():
    results = classify_documents(SPACES, labelled(), ["en", "fr"])
    assert [(r.train_lang + r.test_lang, r.accuracy) for r in results] == [
        (direction, 1) for direction in ("enfr", "fren", "enen", "frfr")
    ]
    assert (results[0].tested, results[0].majority, results[0].coverage) == (4, 0.5, 0.5)
    mirrored = {**SPACES, "fr": WordVectors(SPACES["fr"].words, -SPACES["fr"].matrix)}
    results = classify_documents(mirrored, labelled(split=False), ["en", "fr"])
    assert [(r.accuracy, r.tested) for r in results] == [(0, 20), (0, 20), (1, 20), (1, 20)]


def test_cross_validation_never_trains_on_a_tested_row():
    # Each row has a word of its own and a random label, so only a leak could beat chance.
    words = [f"w{n}" for n in range(200)]
    space = WordVectors(words, np.eye(200, dtype=np.float32))
    labels = np.random.default_rng(0).integers(0, 4, 200)
    frame = pd.DataFrame({"label": labels, "en": words, "fr": words})
    assert classify_documents({"en": space, "fr": space}, frame, ["en", "fr"])[0].accuracy < 0.4


def test_training_and_test_documents_need_not_be_translations():
    frame = labelled()
    frame.loc[frame.split == "train", "fr"] = frame.loc[frame.split != "train", "en"] = None
    (only,) = classify_documents(SPACES, frame, ["en", "fr"])
    assert (only.train_lang, only.test_lang, only.accuracy) == ("en", "fr", 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="Label"), "no column 'label'"),
        (lambda frame: frame.assign(Label=["a", None] * 10), "row .* has no label"),
        (lambda frame: frame.assign(Label="same"), "two labels or more"),
        (lambda frame: frame.assign(split="training"), "the split is 'training'"),
        (lambda frame: frame.assign(fr="rien"), "No word of the fr column"),
    ],
)
def test_bad_labelled_sets_are_explained(change, message):
    with pytest.raises(InputError, match=message):
        classify_documents(SPACES, change(labelled()), ["en", "fr"])


def test_neighbours_leave_out_the_word_itself_but_not_its_twin():
    with pytest.warns(DtopicsWarning, match="no en vector for bird"):
        result = nearest_words(SPACES, ["Taxi", "bird"], "en", top=2)
    found = {lang: [word for word, _ in near] for lang, near in result.found["taxi"].items()}
    assert found == {"en": ["river", "water"], "fr": ["taxi", "feu"]}
    assert (result.unknown, result.coverage) == (["bird"], 0.5)
    with pytest.raises(InputError, match="no fr vector for cat"):
        nearest_words(SPACES, ["cat"], "fr")


@pytest.mark.parametrize("bad", [{"top": 0}, {"metric": "taxicab"}, {"max_words": 0}])
def test_bad_settings_are_named(bad):
    with pytest.raises(InputError, match=f"`{next(iter(bad))}` must"):
        nearest_words(SPACES, ["cat"], "en", **bad)


def test_the_picture_labels_both_languages_with_plain_text(tmp_path):
    odd = "$\\frac<b>$"
    spaces = {**SPACES, "fr": at_angles(**{"chat": 1, odd: 5, "eau": 90, "feu": 270})}
    draw_words(spaces, ["cat", "water"], "en", tmp_path / "words.svg", top=2)
    labels = {node.text for node in ElementTree.parse(tmp_path / "words.svg").findall(".//{*}text")}
    assert labels == {"en", "fr", "cat", "water", "dog", "river", "chat", "eau", odd}
    with pytest.raises(InputError, match="`overwrite=True`"):
        draw_words(spaces, ["cat"], "en", tmp_path / "words.svg")
    with pytest.raises(InputError, match=r"\.svg, \.png or \.pdf"):
        draw_words(spaces, ["cat"], "en", tmp_path / "words.txt")
