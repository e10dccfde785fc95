"""Topics that are named in advance, and names that stay true."""

import json

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.settings import MODELS
from scripts import truths
from scripts.quality.keywords import NEWS
from tests.codes.samples import LANGS, SUBJECTS, comments, encode, subjects
from tests.planted import assert_same_model, planted_pairs, prepare, spelt

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")

NAMED = {"en": {"Three": ["en3w0", "en3w1"], "One": ["en1w0"]}}


def first_subjects(model, lang):
    return [int(words[0][2]) for words in model.top_words(lang, 1)[:2]]


@pytest.mark.parametrize("name", MODELS)
def test_keyword_topics_come_first_in_both_sides_of_pairs(name, planted, client):
    model = TopicModel(name, 4, optimize_priors=True).fit(
        planted, 45, keywords=NAMED, client=client
    )
    assert first_subjects(model, "en") == first_subjects(model, "es") == [3, 1]
    assert model.topics()["name"].fillna("").tolist() == ["Three", "One", "", ""]


def test_the_model_counts_only_real_tokens(planted, client):
    model = TopicModel(n_topics=4).fit(planted, 20, keywords=NAMED, average=1, client=client)
    tokens, found = model.assignments("en").compute(), model.keywords().set_index("language")
    own = tokens[tokens["topic"] == 0]
    first = found.loc["en"].iloc[0]
    assert first["share"] == pytest.approx(len(own) / len(tokens))
    assert first["keyword_share"] == pytest.approx(own["term"].isin(NAMED["en"]["Three"]).mean())
    assert {word[:3] for word in first["taken_up"]} == {"en3"}
    assert not {*first["taken_up"]} & {*first["keywords"]}


def test_codes_carry_keywords_into_another_language(client):
    corpus = dtopics.prepare(comments(), LANGS, encoder=encode, pretokenized=True, client=client)
    lists = {
        f"Subject {k}": [spelt("en", k, word) for word in (0, 7, 13, 19, 25)] for k in (4, 0, 2)
    }
    model = TopicModel(n_topics=SUBJECTS).fit(corpus, 40, keywords={"en": lists}, client=client)
    assert subjects(model, "es")[:3] == [4, 0, 2]
    assert sorted(subjects(model, "es")[3:]) == [1, 3, 5]
    found = model.differences("language", cluster="none")
    assert found["finding"].count() == SUBJECTS
    assert not found["finding"].any()


def test_a_subject_that_the_corpus_lacks_stays_small_and_says_so(client):
    pairs = planted_pairs(200)
    pairs.loc[0, "en"] += " comet"
    with pytest.warns(DtopicsWarning, match="Hardly any text belongs to 'Sky'"):
        model = TopicModel(n_topics=4).fit(
            prepare(pairs, None, client), 60, keywords={"en": {"Sky": ["comet"]}}, client=client
        )
    assert model.topics()["share"][0] < 0.01  # although the three others must hold four subjects
    assert model.keywords()["rare"].all()


def test_a_topic_that_has_drifted_in_a_language_says_so_and_gets_no_verdict_there(client):
    rows = comments(600).assign(coin=lambda rows: rows.index % 4 < 2)
    corpus = dtopics.prepare(rows, LANGS, pretokenized=True, client=client)
    # Nothing links the languages, and Spanish has six subjects for two topics.
    lists = {"en": {"Most": ["a*", "b*", "c*", "d*"]}}
    model = TopicModel(n_topics=2).fit(corpus, 20, keywords=lists, client=client)
    model._fitted.topic_totals[1] = 900, 100  # whichever part of Spanish the topic really took
    assert model.keywords()["drifted"].tolist() == [False, True]
    with pytest.warns(DtopicsWarning, match="drifted from their keywords.*'Most' in es"):
        model.topics()
    for lang, has_verdict in (("en", True), ("es", False)):
        found = model.differences("coin", langs=[lang]).set_index("topic")
        assert found["finding"].notna().to_dict() == {0: has_verdict, 1: True}


def test_an_update_keeps_what_was_said_only_while_the_keywords_stay(planted, client):
    earlier = TopicModel(n_topics=4).fit(planted, 20, keywords=NAMED, client=client)
    earlier.name(pd.DataFrame({"topic": [0, 2], "name": ["Mine", ""], "merge_into": ["", "0"]}))
    same = TopicModel().fit(planted, 20, start_from=earlier, client=client)
    pd.testing.assert_frame_equal(same.names, earlier.names)
    turned = {"en": dict(reversed(NAMED["en"].items()))}
    other = TopicModel().fit(planted, 20, start_from=earlier, keywords=turned, client=client).names
    assert other["name"][:2].tolist() == ["One", "Three"]
    assert other["merge_into"].isna().all()


def test_same_bits_on_a_cluster_and_after_resuming(planted, client, process_client, tmp_path):
    def fit(sweeps, client, keywords=NAMED, **how):
        model = TopicModel("lambda-segbilda-s", 4, partitions=3, optimize_priors=True)
        return model.fit(planted, sweeps, keywords=keywords, client=client, **how)

    whole = fit(60, client)
    assert_same_model(whole, fit(60, process_client))
    fit(30, client, out=tmp_path / "model")
    for other in (None, {"en": {"Three": ["en3w0"]}}):
        with pytest.raises(InputError, match="`keywords` has changed"):
            fit(60, client, other, out=tmp_path / "model", resume=True)
    assert_same_model(whole, fit(60, process_client, out=tmp_path / "model", resume=True))


def test_an_update_keeps_the_keywords_unless_it_is_given_none(planted, client):
    earlier = TopicModel(n_topics=4).fit(planted, 20, keywords=NAMED, client=client)
    newer = prepare(planted_pairs(seed=1), None, client)
    updated = TopicModel().fit(newer, 20, start_from=earlier, client=client)
    assert updated.keywords()["name"].tolist() == ["Three", "Three", "One", "One"]
    assert first_subjects(updated, "es") == [3, 1]
    with pytest.raises(InputError, match="without `keywords`"):
        TopicModel().fit(newer, 20, start_from=earlier, keywords={}, client=client).keywords()


def test_tune_trains_again_for_other_keywords(planted, client, tmp_path):
    for lists, wanted in ((NAMED, [3, 1]), ({"en": {"A": ["en0w0"], "B": ["en2w0"]}}, [0, 2])):
        how = {"seeds": 1, "sweeps": 20, "keywords": lists, "client": client}
        tuned = dtopics.tune(planted, [4], out=tmp_path, **how)
        assert first_subjects(dtopics.load(tuned.models["path"][0]), "es") == wanted


def test_the_commands(planted, cli, tmp_path):
    (tmp_path / "k.csv").write_text("topic,keywords\n=Three,en3w0 en3w1 zebra\n")
    how = "--topics", 4, "--sweeps", 20, "--keywords", "en=k.csv", "--out", "model"
    assert "never seen: zebra" in cli("train", planted.url, *how, cwd=tmp_path).stderr
    first, second = json.loads(cli("keywords", "model", "--json", cwd=tmp_path).stdout)
    assert (first["name"], first["unseen"], second["language"]) == ("=Three", ["zebra"], "es")
    assert "(unseen: zebra)" in " ".join(
        cli("keywords", "model", "--top", 2, cwd=tmp_path).stdout.split()
    )
    cli("export", "methods", "model", "--out", "methods.md", cwd=tmp_path)
    assert "en3w0, en3w1, zebra |" in (tmp_path / "methods.md").read_text("utf-8")


def test_a_dict_of_names_changes_only_those(studied, tmp_path):
    studied.save(tmp_path / "model")
    said = {"topic": [0, 1, 3], "name": ["A", "B", ""], "hide": ["", "yes", ""]}
    model = dtopics.load(tmp_path / "model").name(
        pd.DataFrame(said).assign(merge_into=["", "", "0"])
    )
    names = model.name({1: None, 2: "C", 3: "D"}).names
    assert names["name"].fillna("").tolist() == ["A", "", "C", "D"]
    assert (names["hide"].tolist(), names["merge_into"][3]) == ([False, True, False, False], 0)


def test_on_real_news_keywords_beat_counting_and_a_name_that_no_longer_fits_comes_off(data, client):
    rows = truths.collection(data, "bbc-news")
    corpus = dtopics.prepare(rows, ["en"], client=client)
    theta = TopicModel(n_topics=10).fit(corpus, 40, keywords=NEWS, client=client).doc_topics("en")
    assert (np.array(list(NEWS))[theta[:, :5].argmax(axis=1)] == rows["label"]).mean() > 0.9

    is_new = rows["label"].isin(["tech", "entertainment"])
    earlier = TopicModel(n_topics=10).fit(dtopics.prepare(rows[~is_new], ["en"]), 60, client=client)
    earlier.name({topic: f"Name {topic}" for topic in range(10)})
    with pytest.warns(DtopicsWarning, match=r"changed their subject.*\('Name \d'\)"):
        updated = TopicModel().fit(corpus, 60, start_from=earlier, client=client)
    theta, is_named = updated.doc_topics("en"), updated.names["name"].notna()
    from_new_labels = theta[is_new].sum(axis=0) / theta.sum(axis=0)
    assert not is_named[from_new_labels > 0.7].any()
    assert is_named[from_new_labels < 0.2].all()
