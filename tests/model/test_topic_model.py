import multiprocessing
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.settings import MODELS
from tests.folders import reseal
from tests.planted import TOPICS, assert_same_model, planted_pairs, prepare

NEW = planted_pairs(40, seed=5)


@pytest.fixture(scope="module", params=["lambda-bilda", "lambda-segbilda-s", "lambda-segbilda-b"])
def model(request, planted, client):
    return TopicModel(request.param, 8, partitions=2).fit(planted, 60, lambdas=0.9, client=client)


def test_top_words_follow_topic_word(model):
    terms = np.array(model.vocabulary("es"))
    order = np.argsort(-model.topic_word("es"), axis=1, kind="stable")
    assert model.top_words("es", 30) == terms[order[:, :30]].tolist()
    assert len(model.top_words("es", 10**6)[0]) == len(terms)


def test_a_text_gets_one_result_anywhere(model, tmp_path, process_client):
    texts = NEW["es"].tolist()
    together = model.transform(texts, "es")
    np.testing.assert_allclose(together.sum(axis=1), 1)
    alone = np.concatenate([model.transform([text], "es") for text in texts])
    np.testing.assert_array_equal(alone, together)
    np.testing.assert_array_equal(model.transform(texts[::-1] * 100, "es")[-40:], together[::-1])
    np.testing.assert_array_equal(model.transform(texts, "es", client=process_client), together)
    model.save(tmp_path / "model")
    loaded = dtopics.load(tmp_path / "model")
    assert_same_model(loaded, model)
    np.testing.assert_array_equal(loaded.transform(NEW["es"], "es"), together)
    summary = loaded.infer(NEW, "es", tmp_path / "theta.parquet", client=process_client)
    written = pd.read_parquet(tmp_path / "theta.parquet")
    assert (summary["documents"], written["id"].tolist()) == (40, NEW["id"].tolist())
    np.testing.assert_array_equal(np.stack(written["topics"]), together)


def test_new_texts_get_their_subjects_topic(model):
    for subject in range(TOPICS):
        theta = model.transform([f"es{subject}w1 es{subject}w2\nes{subject}w3 es{subject}w4"], "es")
        assert model.top_words("en", 1)[theta.argmax()][0].startswith(f"en{subject}")


def test_linked_inference(model):
    frame = model.transform_pairs(NEW, lambdas=1)
    np.testing.assert_allclose(frame["en"], frame["es"])
    for pairs in (
        NEW.rename(columns=str.upper).to_dict("records"),
        NEW.to_dict("list"),
        zip(NEW.en, NEW.es, strict=True),
    ):
        np.testing.assert_array_equal(model.transform_pairs(pairs, lambdas=1)["en"], frame["en"])
    gaps = [abs(np.subtract(*model.transform_pairs(NEW, x).values())).sum() for x in (0, 0.3, 0.9)]
    assert gaps[0] > gaps[1] > gaps[2] > 0
    auto = model.transform_pairs(NEW, "auto")["es"]
    np.testing.assert_array_equal(model.transform_pairs(NEW[7:8], "auto")["es"][0], auto[7])


def test_each_new_pair_has_its_own_lambda_in_whatever_batch(model):
    many, lambdas = pd.concat([NEW] * 40), np.repeat([0.1, 0.8], 800)
    found = model.transform_pairs(many, lambdas, sweeps=5, workers=2)["en"]
    for rows in (slice(0, 40), slice(-40, None)):
        alone = model.transform_pairs(NEW, lambdas[rows][0], sweeps=5)["en"]
        np.testing.assert_array_equal(found[rows], alone)


def test_texts_with_nothing_known_keep_their_rows(model, tmp_path, client):
    texts = [None, "", "unheard of", "en0w1 unheard", float("nan")]
    with pytest.warns(DtopicsWarning, match="4 of 5 rows"):
        theta = model.transform(texts, "en")
    np.testing.assert_allclose(theta[[0, 1, 2, 4]], 1 / 8)
    assert theta[3].min() == pytest.approx(1 / 16)  # one token weighs as much as the prior
    assert model.transform([], "en").shape == (0, 8)
    model.infer(pd.DataFrame({"en": texts[2:4]}), "en", tmp_path / "theta.parquet", client=client)
    written = pd.read_parquet(tmp_path / "theta.parquet")
    assert written[["unknown_tokens", "no_known_words"]].values.tolist() == [[2, True], [1, False]]


@pytest.mark.filterwarnings("ignore:auto λ")
@pytest.mark.parametrize("name", MODELS)
def test_odd_pairs_train_and_keep_their_rows(tmp_path, client, name):
    long = " ".join(f"w{i % 50}" for i in range(5000))
    pairs = pd.DataFrame(
        {
            "id": list("abcde"),
            "en": ["", "one", long, None, "w1 w2"],
            "es": ["x y", "x", "y", "", None],
        }
    )
    corpus = prepare(pairs, tmp_path / "corpus", client)
    model = TopicModel(name, 40, partitions=9, optimize_priors=True).fit(corpus, 25, client=client)
    assert model.pair_ids == list("abcde")
    np.testing.assert_allclose(model.doc_topics("es").sum(axis=1), np.ones(5))
    np.testing.assert_allclose(model.transform([long], "en").sum(), 1)
    assert np.isfinite(model.history.to_numpy()).all()


@pytest.mark.parametrize("langs", [["en"], ["en", "es", "fr"]])
def test_one_language_or_three(tmp_path, client, langs):
    corpus = prepare(planted_pairs(langs=langs), tmp_path / "corpus", client)
    model = TopicModel("lambda-bilda", 8).fit(corpus, 60, client=client)
    topic = model.doc_topics("en")[::TOPICS].mean(axis=0).argmax()
    assert [model.top_words(lang, 1)[topic][0][:3] for lang in langs] == [f"{x}0" for x in langs]
    assert list(model.transform_pairs(planted_pairs(3, langs))) == langs


@pytest.mark.parametrize("n_topics", [1, 17, 500])
@pytest.mark.parametrize("prior", [1e-6, 100])
def test_priors_at_their_limits(planted, client, n_topics, prior):
    for name in ("segbilda-s", "segbilda-b"):
        model = TopicModel(name, n_topics, alpha=prior, beta=prior).fit(planted, 8, client=client)
        assert (model.history["log_likelihood"] < 0).all()
        assert np.isfinite(model.history["log_likelihood"]).all()
        np.testing.assert_allclose(model.transform(NEW["en"], "en").sum(axis=1), 1)


def test_lambdas_from_a_file_go_by_id(planted, client, tmp_path):
    lambdas = np.linspace(0, 1, 120)
    table = pd.DataFrame({"id": [f"p{row}" for row in range(120)], "lambda": lambdas})
    table[::-1].to_csv(tmp_path / "lambdas.csv")
    model = TopicModel("lambda-bilda", 3).fit(
        planted, 1, lambdas=tmp_path / "lambdas.csv", client=client
    )
    np.testing.assert_array_equal(model.lambdas, lambdas)
    model.fit(planted, 1, lambdas=table[::-1].set_index("id")["lambda"], client=client)
    np.testing.assert_array_equal(model.lambdas, lambdas)
    model.fit(planted, 1, lambdas=table["lambda"].iloc[np.arange(120)[::-1]], client=client)
    np.testing.assert_array_equal(model.lambdas, lambdas[::-1])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_transform_in_a_forked_child(model):
    texts = NEW["es"].tolist() * 100
    here = model.transform(texts, "es", workers=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        there = pool.apply_async(model.transform, (texts, "es"), {"workers": 2}).get(60)
    np.testing.assert_array_equal(there, here)


@pytest.mark.parametrize(
    ("settings", "run", "named"),
    [
        ({"model": "lda"}, {}, "`model` must be .*Did you mean 'bilda'"),
        ({"n_topics": 0}, {}, "`n_topics`"),
        ({"n_topics": 2.5}, {}, "`n_topics`"),
        ({"n_topics": 10**9}, {}, "would not fit memory"),
        ({"seed": -1}, {}, "`seed`"),
        ({"alpha": float("nan")}, {}, "`alpha`"),
        ({"beta": 0}, {}, "`beta`"),
        ({"partitions": 0}, {}, "`partitions`"),
        ({"sync_every": 0}, {}, "`sync_every`"),
        ({}, {"sweeps": 0}, "`sweeps`"),
        ({}, {"sweeps": 3, "average": 4}, "`average`"),
        ({}, {"resume": True}, "need `checkpoint` or `out`"),
        ({}, {"lambdas": 0.5}, "bilda does not use λ"),
        ({"model": "lambda-bilda"}, {"lambdas": 1.5}, "from 0 to 1, not 1.5"),
        ({"model": "lambda-bilda"}, {"lambdas": float("nan")}, "not nan"),
        ({"model": "lambda-bilda"}, {"lambdas": [0.5]}, "120 pairs"),
        ({"model": "lambda-bilda"}, {"lambdas": "atuo"}, "atuo does not exist"),
    ],
)
def test_bad_settings_are_named(planted, client, settings, run, named):
    with pytest.raises(InputError, match=named):
        TopicModel(**settings).fit(planted, **run, client=client)


def test_a_table_too_large_for_memory(tmp_path, client):
    pairs = pd.DataFrame({"en": [" ".join(f"w{i}" for i in range(140_000))]})
    corpus = prepare(pairs, tmp_path / "corpus", client)
    with pytest.raises(
        InputError, match=r"140,000 words by 32,000 topics is too large.*`n_topics`"
    ):
        TopicModel("bilda", 32_000).fit(corpus, client=client)


def test_misuse_is_named(model):
    for call, named in [
        (lambda: TopicModel().top_words("en"), "not fitted"),
        (lambda: TopicModel().transform(["a"], "en"), "not fitted"),
        (lambda: TopicModel().fit(NEW), "dtopics.prepare"),
        (lambda: model.topic_word("fr"), "no 'fr'"),
        (lambda: model.transform("one text", "en"), r"\[text\]"),
        (lambda: model.transform(["a", 3], "en"), "item 1"),
        (lambda: model.transform_pairs([("a",)]), "item 0"),
        (lambda: model.transform_pairs([{"en": "a", "spa": "b"}]), "no column 'es'"),
        (lambda: model.infer(NEW, "en", "theta.csv"), "writes Parquet"),
        (lambda: model.transform(["a"], "en", client="tcp://127.0.0.1:1"), "distributed.Client"),
        (lambda: model.transform_pairs(NEW[["en"]]), "no column 'es'"),
    ]:
        with pytest.raises(InputError, match=named):
            call()


def test_a_saved_model_needs_no_corpus_and_can_replace_itself(planted, client, tmp_path):
    shutil.copytree(planted.url, tmp_path / "corpus")
    model = TopicModel("bilda", 3).fit(tmp_path / "corpus", 2, out=tmp_path / "m", client=client)
    shutil.rmtree(tmp_path / "corpus")
    with pytest.raises(InputError, match="overwrite"):
        model.save(tmp_path / "m")
    model.save(tmp_path / "m", overwrite=True)
    model = dtopics.load(tmp_path / "m", corpus=planted)
    assert_same_model(model, TopicModel("bilda", 3).fit(planted, 2, client=client))
    assert len(model.assignments("en").compute(scheduler="sync")) == planted.n_tokens("en")


@pytest.mark.parametrize("column", ["word", "topic"])
def test_a_damaged_model_reaches_no_kernel(model, tmp_path, column):
    model.save(tmp_path)
    (file,) = (tmp_path / "topic_word").iterdir()
    table = pq.read_table(file)
    wild = pa.array([*table[column].to_pylist()[:-1], 50_000])
    pq.write_table(table.set_column(table.column_names.index(column), column, wild), file)
    reseal(tmp_path)
    with pytest.raises(InputError, match="does not agree"):
        dtopics.load(tmp_path).transform(["en0w1"], "en")


def test_the_fingerprint_follows_the_counts_and_not_the_settings(planted, client, tmp_path):
    def fitted(name, sweeps, **run):
        model = TopicModel("bilda", 5, partitions=2, sync_every=3)
        return model.fit(planted, sweeps, out=tmp_path / name, client=client, **run)

    whole = fitted("whole", 12)
    whole.infer(NEW, "es", tmp_path / "theta.parquet", client=client)
    fitted("extended", 4)
    with pytest.warns(DtopicsWarning, match="within a round"):
        extended = fitted("extended", 12, resume=True)
    with pytest.raises(InputError, match="another model"):
        extended.search("en0w1", "en", collection=tmp_path / "theta.parquet")
    twin = TopicModel("lambda-bilda", 5, partitions=2, sync_every=3)
    twin.fit(planted, 12, lambdas=1, client=client)
    assert len(twin.search("en0w1", "en", collection=tmp_path / "theta.parquet")) == 10


def test_a_notebook_shows_words_as_text(client, tmp_path):
    corpus = prepare(pd.DataFrame({"en": ["<b>x</b> y"]}), tmp_path / "corpus", client)
    shown = TopicModel("bilda", 12).fit(corpus, 1, client=client)._repr_html_()
    assert ("&lt;b&gt;x&lt;/b&gt;" in shown, "<b>" in shown) == (True, False)
    assert "not fitted" in TopicModel()._repr_html_()
