"""scikit-learn and pyLDAvis, as their users call them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from dtopics import InputError, TopicModel
from tests.planted import TOPICS, detailed_pairs, planted_pairs


def pipeline(topics):
    return Pipeline([("topics", topics), ("labels", LogisticRegression())])


def test_a_clone_has_the_settings_and_no_counts(studied, planted):
    twin = clone(studied)
    assert twin.get_params() == studied.get_params()
    with pytest.raises(InputError, match="not fitted"):
        twin.top_words("en")
    with pytest.raises(InputError, match="Did you mean 'n_topics'"):
        twin.set_params(ntopics=3)
    steps = Pipeline([("model", twin)]).set_params(model__n_topics=2)
    assert len(steps.fit(planted, model__workers=1)[0].top_words("en")) == 2


def test_a_grid_search_learns_labels_in_one_language_for_use_in_another(studied):
    pairs, labels = planted_pairs(80, seed=7, sentences=12), np.arange(80) % TOPICS
    grid = {"topics__sweeps": [4, 16], "labels__C": [1, 100]}
    search = GridSearchCV(pipeline(studied.transformer("en")), grid, cv=2, error_score="raise")
    best = pickle.loads(pickle.dumps(search.fit(pairs["en"], labels).best_estimator_))
    assert search.best_score_ > 0.85
    assert best.set_params(topics__lang="es").score(pairs["es"], labels) > 0.85
    with pytest.raises(InputError, match="trained with n_topics = 4"):
        best.set_params(topics__model__n_topics=9).fit(pairs["es"], labels)
    assert studied.n_topics == TOPICS


def test_a_grid_search_trains_a_model_that_is_not_fitted():
    texts, labels = detailed_pairs(80)["en"], np.arange(80) % TOPICS
    topics = TopicModel().transformer("en", training_sweeps=10, min_count=1, workers=1)
    with pytest.raises(NotFittedError):
        topics.transform(texts)
    grid = {"topics__model__n_topics": [1, 8]}
    search = GridSearchCV(pipeline(topics), grid, cv=2, refit=False, error_score="raise")
    chance, learned = search.fit(texts, labels).cv_results_["mean_test_score"]
    assert chance == pytest.approx(0.25)
    assert learned > 0.6


def test_a_transformer_gives_theta_under_the_topics_names(studied):
    frame = planted_pairs(5)
    columns = make_column_transformer((studied.transformer("es"), ["es"]))
    found = columns.set_output(transform="pandas").fit_transform(frame)
    np.testing.assert_array_equal(found, studied.transform(frame["es"], "es"))
    assert found.columns[3] == "topictransformer__topic_3"


def test_pyldavis_shows_each_topic_under_its_own_number(studied):
    library = pytest.importorskip("pyLDAvis")
    shown = library.prepare(**studied.to_pyldavis("es"), R=5, n_jobs=1)
    shares = studied.assignments("es").compute()["topic"].value_counts(normalize=True).sort_index()
    assert shown.topic_coordinates["topics"].tolist() == list(range(TOPICS))
    np.testing.assert_allclose(shown.topic_coordinates["Freq"], 100 * shares, atol=0.5)
    for topic, words in enumerate(studied.top_words("es", 12)):
        own = shown.topic_info[shown.topic_info["Category"] == f"Topic{topic}"]
        assert pd.Series(own.nlargest(3, "Freq")["Term"]).isin(words).all()


def test_texts_that_come_one_by_one_and_more_partitions_than_pairs():
    texts = detailed_pairs(20)["en"]
    topics = TopicModel(n_topics=2, partitions=64).transformer("en", min_count=1, workers=1)
    theta = topics.set_params(training_sweeps=2).fit_transform(iter(texts))
    assert theta.shape == (20, 2)
    np.testing.assert_array_equal(topics.model_.transformer("en").transform(texts), theta)
