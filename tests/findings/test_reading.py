"""Typical documents, scores against labels, and the paragraph of methods."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

import dtopics
from dtopics import InputError
from tests.planted import detailed_pairs, prepare

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")


def test_documents_are_whole_typical_and_in_each_language(spoken, rows, thetas):
    found = spoken.documents(top=3)
    assert list(found)[:5] == ["topic", "id", "language", "share", "text"]
    assert (found.groupby(["topic", "language"]).size() == 3).all()
    assert len(found) == 4 * 2 * 3
    own = rows.set_index("id").loc[found["id"]]
    for column in ("text", "language", "party", "year"):
        assert found[column].tolist() == own[column].tolist()
    for (topic, lang), chosen in found.groupby(["topic", "language"]):
        np.testing.assert_allclose(
            chosen["share"], thetas[topic][rows["language"] == lang].nlargest(3)
        )
    green = spoken.documents(1, "en", 2, where="party == 'Green'")
    assert green[["topic", "language", "party"]].values.tolist() == [[1, "en", "Green"]] * 2


def test_neither_copies_nor_scraps_are_typical(client):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice([f"{k}{n}" for n in range(40)], 300)) for k in "ab" * 20]
    near_copies = [f"{texts[0]} a{n}" for n in range(8)]
    table = pd.DataFrame(
        {"en": [*texts, *[texts[0]] * 30, *near_copies, *(f"a{n}" for n in range(9))]}
    )
    corpus = dtopics.prepare(table, ["en"], pretokenized=True, client=client)
    found = dtopics.TopicModel(n_topics=2).fit(corpus, 20, client=client).documents(top=6)
    assert found["text"].str[:200].nunique() == 12
    assert found["text"].str.len().min() > 900


def test_the_documents_command(spoken, cli):
    wanted = spoken.documents(2, "es", 1).iloc[0]
    printed = cli("documents", spoken.path, "--topic", 2, "--lang", "es", "--top", 1).stdout
    assert wanted["text"] in " ".join(printed.split())
    assert f"speech: {wanted['speech']}" in printed
    assert len(json.loads(cli("documents", spoken.path, "--top", 1, "--json").stdout)) == 8
    assert "has 4" in cli("documents", spoken.path, "--topic", 4, code=2).stderr


def test_labels_score_the_largest_topics(spoken, rows, thetas, cli, tmp_path):
    rows[["id", "label"]].to_csv(labels := tmp_path / "labels.csv", index=False)
    found = dtopics.evaluate_labels(spoken, metadata=labels).clustering.set_index("language")
    largest = thetas.idxmax(axis=1)
    assert found.loc["all", "nmi"] == pytest.approx(
        normalized_mutual_info_score(rows["label"], largest)
    )
    assert found.loc["en", "purity"] > 0.95
    assert dtopics.evaluate_labels(spoken, "coin").clustering["nmi"].max() < 0.03
    done = cli("evaluate", "labels", spoken.path, "--column", "label", "--metadata", labels)
    assert f"{found.loc['all', 'nmi']:.3f}" in done.stdout
    with pytest.raises(InputError, match="has 1 different labels"):
        dtopics.evaluate_labels(spoken, "party", langs=["es"])


def test_a_classifier_carries_over_only_between_aligned_languages(client, tmp_path):
    pairs = detailed_pairs(200)
    labels = pairs[["id"]].assign(label=pairs.index % 4)
    model = dtopics.TopicModel("lambda-bilda", 8, seed=1)
    for coupling, low, high in [(1, 0.95, 1), (0, 0, 0.6)]:
        model.fit(prepare(pairs, None, client), 30, lambdas=coupling, client=client)
        found = dtopics.evaluate_labels(model, metadata=labels).transfer.set_index(
            ["train", "test"]
        )
        assert found.loc[("es", "es"), "accuracy"] > 0.95
        assert low <= found.loc[("en", "es"), "accuracy"] <= high
        assert model.alignment.aligned is bool(coupling)


def test_the_methods_say_how_the_model_was_made(studied, cli, tmp_path):
    model = dtopics.load(shutil.copytree(studied.path, tmp_path / "model")).name(
        {1: "Tax | <b>*spend*"}
    )
    model.export_methods(tmp_path / "methods.md", 3)
    text = (tmp_path / "methods.md").read_text("utf-8")
    for fact in (
        "160 documents in en (4,800 tokens of 48 terms)",
        "4 topics",
        "30 sweeps",
        "seed 0",
        "12 sweeps to warm up under raised priors, the likeliest of 4 tries.",
    ):
        assert fact in text
    assert "aligned for en and es" in text
    assert r"| 1 | Tax \| \<b\>\*spend\* |" in text
    assert ", ".join(model.top_words("es", 3)[2]) in text
    done = cli("export", "methods", studied.path, "--out", tmp_path / "methods.md", code=2)
    assert "already exists" in done.stderr
