import json

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from tests.planted import TOPICS, home_of, planted_pairs, prepare


def test_topics_are_matched_by_their_words_in_any_corpus(studied, client, cli, tmp_path):
    pairs = planted_pairs(160, ("es",), seed=3, sentences=12).replace("es2w", "other", regex=True)
    corpus = prepare(pairs, tmp_path / "corpus", client)
    other = TopicModel(n_topics=TOPICS, seed=1).fit(corpus, 30, out=tmp_path / "m", client=client)
    done = cli("stability", studied.path, tmp_path / "m", "--json")
    found = json.loads(done.stdout)
    for subject in (0, 1, 3):
        row = found[home_of(studied, subject)]
        assert (row["match_1"], row["survives"]) == (home_of(other, subject), True)
    assert found[home_of(studied, 2)]["stability"] < 0.1

    ours, theirs = (
        dict(zip(m.vocabulary("es"), m.topic_word("es")[home_of(m, 0)], strict=True))
        for m in (studied, other)
    )
    cosine = sum(p * theirs.get(word, 0) for word, p in ours.items())
    cosine /= np.linalg.norm([*ours.values()]) * np.linalg.norm([*theirs.values()])
    assert found[home_of(studied, 0)]["stability"] == pytest.approx(cosine, abs=1e-3)


def test_each_topic_is_matched_once_and_the_rest_score_nothing(studied, client, tmp_path):
    fewer = TopicModel(n_topics=2).fit(
        prepare(planted_pairs(), tmp_path / "c", client), 20, client=client
    )
    studied.save(tmp_path / "named")
    named = dtopics.load(tmp_path / "named").name(pd.DataFrame({"topic": [1], "hide": [True]}))
    with pytest.warns(DtopicsWarning, match="are the same"):
        found = dtopics.stability(studied, fewer, named)
    assert dtopics.stability(named, fewer)["topic"].tolist() == [0, 2, 3]
    assert sorted(found["match_1"].dropna()) == [0, 1]
    assert (found["similarity_1"][found["match_1"].isna()] == 0).all()
    np.testing.assert_allclose(found["stability"], (found["similarity_1"] + 1) / 2)
    with pytest.raises(InputError, match="two models or more"):
        dtopics.stability(studied)


def test_forms_of_a_stem_count_as_one_word(client, tmp_path):
    def fitted(name, text, **more):
        texts = pd.DataFrame({"en": [text]})
        corpus = dtopics.prepare(texts, ["en"], tmp_path / name, min_count=1, client=client, **more)
        return TopicModel(n_topics=1).fit(corpus, 1, client=client)

    whole = fitted("whole", "hunt hunts hunting hunted owl owl owl", stem=False)
    found = dtopics.stability(whole, fitted("stemmed", "hunt"))
    assert found["stability"].tolist() == pytest.approx([4 / 5])
