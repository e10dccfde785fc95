import pandas as pd
import pytest
from sklearn.base import clone

import dtopics
from dtopics import InputError, TopicModel
from dtopics.topic_model import as_fitted
from tests.planted import TOPICS, assert_same_model, home_of, planted_pairs, prepare


@pytest.fixture(scope="module")
def larger(tmp_path_factory, client):
    """New pairs, with the languages in another order, and with new words for each subject."""
    pairs = planted_pairs(400, ("es", "en"), seed=1)
    renamed = pairs.replace(r"w([1-3])\b", r"w\1new", regex=True)
    return prepare(pd.concat([pairs[:250], renamed[250:]]), tmp_path_factory.mktemp("big"), client)


def test_topics_keep_their_numbers_and_names_and_gain_the_new_words(studied, larger, cli, tmp_path):
    studied.save(tmp_path / "old")
    dtopics.load(tmp_path / "old").name({2: "two"})
    how = "--from", "old", "--sweeps", 10, "--seed", 9
    cli("train", larger.url, *how, "--out", "new", cwd=tmp_path)
    model = dtopics.load(tmp_path / "new")
    assert (model.n_topics, model.seed, model.names["name"][2]) == (TOPICS, 9, "two")
    for subject in range(TOPICS):
        word = list(model.vocabulary("es")).index(f"es{subject}w3new")
        assert model.topic_word("es")[:, word].argmax() == home_of(studied, subject)


@pytest.mark.parametrize("kind", ["bilda", "lambda-segbilda-s"])
def test_the_cluster_and_resuming_change_no_bit(
    studied, larger, client, process_client, tmp_path, kind
):
    def fit(sweeps, **more):
        return TopicModel(kind, TOPICS, partitions=3).fit(larger, sweeps, **more)

    whole = fit(6, start_from=studied, client=client)
    assert [home_of(whole, s) for s in range(TOPICS)] == [
        home_of(studied, s) for s in range(TOPICS)
    ]
    fit(3, start_from=studied.path, out=tmp_path, client=process_client)
    with pytest.raises(InputError, match="`start_from` has changed"):
        fit(6, start_from=whole, out=tmp_path, resume=True, client=client)
    assert_same_model(fit(6, out=tmp_path, resume=True, client=client), whole)


def test_a_model_that_does_not_suit_is_refused(studied, larger, client, tmp_path):
    with pytest.raises(InputError, match=r"Set `n_topics=4`"):
        TopicModel(n_topics=5).fit(larger, start_from=studied)
    other = planted_pairs(8, ("fr",))
    for pairs, message in [
        (other, "a language that both"),
        (other.rename(columns={"fr": "en"}), "0%"),
    ]:
        corpus = prepare(pairs, tmp_path / message, client)
        with pytest.raises(InputError, match=message):
            TopicModel(n_topics=TOPICS).fit(corpus, start_from=studied)


def test_lambdas_that_are_not_given_again_bring_a_note(planted, client):
    model = TopicModel("lambda-bilda", 2).fit(planted, 1, lambdas=0.5, client=client)
    with pytest.warns(dtopics.DtopicsWarning, match="`lambdas` is not kept"):
        TopicModel("lambda-bilda", 2).fit(planted, 1, start_from=model, client=client)


def test_python_inherits_the_settings_that_it_was_not_given(planted, client):
    earlier = TopicModel("segbilda-b", 3, beta=0.2, optimize_priors=True, seed=5)
    how = {"start_from": earlier.fit(planted, 1, client=client), "client": client}
    for unset in (TopicModel(), clone(TopicModel())):
        taken = unset.fit(planted, 1, **how).get_params()
        assert taken == earlier.get_params() | {"alpha": 1 / 3, "seed": 0}
        assert as_fitted(unset).sampling.model == "segbilda-b"
    given = TopicModel("bilda", optimize_priors=False).set_params(beta=0.01).fit(planted, 1, **how)
    kept = as_fitted(given).sampling
    assert (kept.model, kept.n_topics, kept.beta, kept.optimize_priors) == ("bilda", 3, 0.01, False)
    with pytest.raises(InputError, match="`n_topics` is 100"):
        TopicModel(n_topics=100).fit(planted, 1, **how)
