"""Training with codes, from an encoder's vectors or from a linking column."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.corpus.vectors.job import enough_to_encode
from dtopics.findings.artefacts import what_would_help
from dtopics.settings import MODELS
from tests.codes.samples import LANGS, SUBJECTS, comments, encode, is_aligned, subjects
from tests.planted import assert_same_model

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")


def prepare(rows, client, langs=LANGS, **how):
    return dtopics.prepare(rows, langs, pretokenized=True, min_count=1, client=client, **how)


@pytest.fixture(scope="module")
def model(encoded, client, tmp_path_factory):
    out = tmp_path_factory.mktemp("coded") / "model"
    return TopicModel(n_topics=SUBJECTS).fit(encoded, 40, out=out, client=client)


def test_topics_agree_where_words_alone_could_not_make_them(model, rows, client):
    assert is_aligned(model)
    assert (model.alignment.aligned, model.alignment.evidence) == (True, "vectors")
    assert not is_aligned(
        TopicModel(n_topics=SUBJECTS).fit(prepare(rows, client), 40, client=client)
    )


def test_new_text_needs_only_its_words(model):
    new = comments(40, seed=1).query("language == 'es'")
    topics = model.transform(new["text"], "es").argmax(axis=1)
    assert np.take(subjects(model, "en"), topics).tolist() == new["label"].tolist()


def test_codes_are_no_language_and_no_words(model, encoded):
    assert model.langs == list(model.priors[1]) == LANGS
    assert list(model.topics()) == ["topic", "share", *LANGS, "alignment"]
    by_language = model.history[[f"log_likelihood_{lang}" for lang in LANGS]].mean(axis=1)
    np.testing.assert_allclose(model.history["log_likelihood"], by_language)
    counts = pd.read_parquet(f"{model._fitted.url}/topic_word").groupby("language")["count"].sum()
    samples = model._fitted.manifest["samples"]
    assert (counts / samples).to_dict() == {lang: encoded.n_tokens(lang) for lang in LANGS}


@pytest.mark.parametrize("name", MODELS)
def test_every_model(name, encoded, client):
    fitted = TopicModel(name, SUBJECTS, optimize_priors=True).fit(encoded, 45, client=client)
    assert is_aligned(fitted)


@pytest.mark.parametrize("langs", [["en"], ["en", "es", "fr"]])
def test_one_language_or_more(langs, client):
    corpus = prepare(comments(600, langs), client, langs, encoder=partial(encode, known=langs))
    assert is_aligned(TopicModel(n_topics=SUBJECTS).fit(corpus, 30, client=client))


@pytest.mark.parametrize("has_glosses", [False, True])
def test_same_bits_on_a_cluster_and_after_resuming(
    has_glosses, encoded, client, process_client, tmp_path
):
    (words := tmp_path / "words.txt").write_text("en es\naab ккл\nbab лкл\n", "utf-8")

    def fit(sweeps, client, **how):
        model = TopicModel(n_topics=SUBJECTS, partitions=3, optimize_priors=True)
        return model.fit(
            encoded,
            sweeps,
            link_by="question",
            dictionary=words if has_glosses else None,
            client=client,
            **how,
        )

    whole = fit(50, client)
    assert_same_model(whole, fit(50, process_client))
    fit(25, client, out=tmp_path / "model")
    assert_same_model(whole, fit(50, process_client, out=tmp_path / "model", resume=True))


def test_a_kept_checkpoint_is_of_the_sweep_before_the_averaging(encoded, client, tmp_path):
    fit, seen = partial(TopicModel(n_topics=SUBJECTS).fit, encoded, client=client), []
    fit(30, checkpoint=tmp_path / "kept")
    fit(60, checkpoint=tmp_path / "kept", resume=True, callback=seen.append)
    assert seen[0].sweep == 28


def test_vectors_of_few_dimensions_do_not_mingle_by_chance(client):
    rows, langs = comments(900, ["en", "fr"]), ["en", "fr"]
    vectors = pd.DataFrame(encode(rows["text"])[:, :8])
    vectors -= vectors.groupby(rows["language"]).transform("mean")
    corpus = prepare(rows.assign(v=list(vectors.to_numpy())), client, langs, embedding_column="v")
    assert not TopicModel(n_topics=SUBJECTS).fit(corpus, 30, client=client).alignment.aligned


def test_other_vectors_cannot_resume_a_run(model, rows, client):
    other = dtopics.prepare(rows, LANGS, encoder=lambda t: encode(t)[:, :30], pretokenized=True)
    out = model._fitted.url
    with pytest.raises(InputError, match="vectors or `link_by` have changed"):
        TopicModel(n_topics=SUBJECTS).fit(other.save(f"{out}-c"), 80, out=out, resume=True)


def test_an_update_keeps_the_numbers(model, client):
    newer = prepare(comments(seed=2), client, encoder=encode)
    updated = TopicModel(seed=5).fit(newer, 30, start_from=model, client=client)
    assert subjects(updated, "es") == subjects(model, "en")


def test_tune_sees_new_vectors(encoded, rows, client, tmp_path):
    tune = partial(dtopics.tune, topics=[SUBJECTS], out=tmp_path, seeds=1, sweeps=30, client=client)
    assert tune(prepare(rows, client)).ran == 1
    tuned = tune(prepare(rows, client, encoder=encode))
    assert tuned.ran == 1
    assert is_aligned(dtopics.load(tuned.models["path"][0]))


def test_a_sample_aligns_the_rest(client):
    corpus = prepare(comments(3000), client, encoder=encode, max_encoded=300)
    assert corpus.summary()["vectors"]["documents"] == {"en": 150, "es": 150}
    model = TopicModel(n_topics=SUBJECTS).fit(corpus, 30, client=client)
    assert is_aligned(model)
    compared = model.comparison("language")
    assert "higher `max_encoded`" in what_would_help(compared.model, compared.documents)


@pytest.mark.parametrize(("documents", "most"), [(50, 8000), (90_000, 9000), (10**6, 30_000)])
def test_a_larger_corpus_has_more_encoded(documents, most):
    part = {"en": np.ones(documents // 2, bool), "es": np.zeros(documents // 2, bool)}
    assert enough_to_encode([part, part]) == most


def test_a_finding_between_languages_must_hold_among_the_documents_that_have_vectors(client):
    rows = comments(6000)
    is_chosen = rows.index // 2 % 4 == 0
    rows = rows.assign(vector=list(encode(rows["text"])), is_chosen=is_chosen)
    # Only the other documents differ between the languages.
    rows = rows[is_chosen | (rows["language"] == "en") | (rows["label"] > 0)]

    def verdict(table):
        corpus = prepare(table, client, embedding_column="vector")
        model = TopicModel(n_topics=SUBJECTS).fit(corpus, 30, client=client)
        found = model.differences("language", cluster="none").set_index("topic")
        return found.loc[subjects(model, "en").index(0)]

    assert verdict(rows)["finding"]
    partly = verdict(rows.assign(vector=rows["vector"].where(rows["is_chosen"], None)))
    assert partly["reason"] == "The model alone could make the languages differ this much."


def test_a_language_that_the_encoder_does_not_know(client):
    langs = ["fr", "en", "es"]
    corpus = prepare(comments(900, langs), client, langs, encoder=encode)
    with pytest.warns(DtopicsWarning, match="does not seem to know both en and fr"):
        fitted = TopicModel(n_topics=SUBJECTS).fit(corpus, 30, client=client)
    assert [each.langs for each in fitted.alignments if each.aligned] == [("en", "es")]
    assert fitted.differences("language").query("language == 'fr'")["finding"].isna().all()


def test_vectors_that_are_all_the_same_are_not_used(rows, client):
    corpus = prepare(rows, client, encoder=lambda texts: np.ones((len(texts), 4)))
    with pytest.warns(DtopicsWarning, match="tell no documents apart"):
        fitted = TopicModel(n_topics=SUBJECTS).fit(corpus, 5, client=client)
    assert_same_model(fitted, TopicModel(n_topics=SUBJECTS).fit(prepare(rows, client), 5))


def test_languages_get_verdicts_and_only_a_true_difference_is_found(model, client):
    found = model.differences("language", cluster="none")["finding"]
    assert found.notna().all()
    assert not found.any()
    rows = comments(2400)
    rows = rows[(rows["label"] != 3) | (rows["language"] == "en") | (rows.index % 8 == 1)]
    fitted = TopicModel(n_topics=SUBJECTS).fit(prepare(rows, client, encoder=encode), 30)
    found = fitted.differences("language", cluster="none").query("finding")
    assert [subjects(fitted, "en")[topic] for topic in found["topic"]] == [3]


def test_the_vectors_give_lambda(client):
    sides = {lang: comments(200, [lang])["text"].to_numpy() for lang in LANGS}
    sides["es"][100:] = np.roll(sides["es"][100:], 1)
    corpus = prepare(sides, client, encoder=encode)
    fitted = TopicModel("lambda-bilda", SUBJECTS).fit(corpus, 10, lambdas="encoder", client=client)
    assert fitted.lambdas[:100].min() > 0.9
    assert np.median(fitted.lambdas[100:]) < 0.2
    assert fitted.transform_pairs([(sides["en"][0], sides["es"][0])])["en"].max() > 0.8
    with pytest.raises(InputError, match="needs pairs, and an `encoder`"):
        TopicModel("lambda-bilda", 2).fit(prepare(sides, client), lambdas="encoder", client=client)


def test_a_column_links_the_languages(rows, client):
    rows = rows.assign(question=rows["question"].where(rows.index % 5 > 0))
    rows.loc[rows["language"] == "es", "question"] = rows["question"].str.upper()
    fitted = TopicModel(n_topics=SUBJECTS).fit(prepare(rows, client), 40, link_by="Question")
    theta = np.fmax(*(fitted.doc_topics(lang, linked=False) for lang in LANGS))
    by_question = comments().assign(topic=theta.argmax(axis=1)).groupby(["question", "language"])
    usual = by_question["topic"].agg(lambda topics: topics.mode()[0]).unstack()
    assert (usual["en"] == usual["es"]).mean() > 0.9
    assert usual["en"].nunique() == SUBJECTS
    own = comments().assign(share=theta.max(axis=1)).groupby("question")["share"]
    assert own.nunique().max() > 1  # each document keeps its own θ


def test_what_linking_draws_together_is_no_finding(random, client):
    texts = [" ".join(f"w{w}" for w in random.integers(600, size=8)) for _ in range(800)]
    rows = pd.DataFrame({"en": texts, "batch": random.integers(6, size=800)})
    half = rows["batch"] < 3
    corpus = prepare(
        rows.assign(half=half, mostly=half ^ (random.random(800) < 0.2)), client, ["en"]
    )
    fitted = TopicModel(n_topics=6).fit(corpus, 30, link_by="batch", client=client)
    assert fitted.differences("batch", cluster="none")["finding"].any()
    for column in ("batch", "half", "mostly"):
        assert not fitted.differences(column)["finding"].any()


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("qestion", "Did you mean 'question'"),
        ("author", "Only 0% of the documents have a value of author that is also found in another"),
        ("id", "Only 0%"),
        ("label", "6 shared values, too few to tell 20 topics apart"),
    ],
)
def test_a_column_that_would_mislead(column, message, encoded, client):
    with pytest.raises(InputError, match=message):
        TopicModel(n_topics=20).fit(encoded, link_by=column, client=client)


def test_a_corpus_that_would_gain_is_told(client):
    texts = ["rents are rising", "trains run late"] * 300
    with pytest.warns(DtopicsWarning, match="Short texts get better topics.*encoder"):
        TopicModel(n_topics=2).fit(dtopics.prepare({"en": texts}, ["en"], client=client), 2)
