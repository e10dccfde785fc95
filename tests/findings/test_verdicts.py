"""When languages get a verdict, on planted text and on small versions of the real null sets."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics.findings import artefacts, verdicts
from dtopics.findings.documents import observe
from dtopics.findings.statistics import Spread
from dtopics.topic_model import as_fitted
from scripts import truths
from tests.planted import DETAILS, TOPICS, detailed_pairs, prepare, spelt, taken_apart

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")


def fit(rows, langs, n_topics, client, sweeps=100):
    corpus = dtopics.prepare(rows, langs.split(), client=client)
    return dtopics.TopicModel(n_topics=n_topics).fit(corpus, sweeps, client=client)


def test_unlinked_languages_have_shares_a_reason_and_no_verdict(spoken, cli):
    found = spoken.differences("language")
    assert found[["p", "p_adjusted", "finding"]].isna().all(axis=None)
    assert set(found["reason"]) == {artefacts.NOT_SHOWN}
    assert (found["low"] < found["share"]).all()
    printed = " ".join(cli("compare", spoken.path).stdout.split())
    assert "no verdict can be given" in printed
    assert "--dictionary" in printed


def test_a_group_with_a_language_of_its_own_has_none_and_blocks_no_other(spoken, rows):
    lands = rows[["id"]].assign(land=rows["party"].where(rows["language"] == "en", "Spain"))
    found = spoken.differences("land", metadata=lands).set_index("land")
    assert found.loc["Spain", "finding"].isna().all()
    assert set(found.loc["Spain", "words_in"]) == {"es"}
    assert found.loc["Spain", "words"].str.match("[к-у]").all()
    assert found.drop("Spain")["finding"].notna().all()
    assert set(found.drop("Spain")["against"]) == {"en"}
    assert found.loc["Blue", "finding"].any()


def test_only_documents_that_have_others_in_their_language_take_part(spoken, rows):
    sides = rows[["id"]].assign(is_blue=rows["party"] == "Blue")
    with pytest.warns(dtopics.DtopicsWarning, match="tests leave out 160 documents"):
        first = spoken.differences("is_blue", metadata=sides).iloc[0]
    assert (first["documents"], first["against"], first["finding"]) == (480, "en", True)
    sides["is_blue"] |= rows["speech"] == "s5"  # one Spanish speech
    first = spoken.differences("is_blue", metadata=sides, cluster="speech").iloc[0]
    assert (first["documents"], first["against"], first["finding"]) == (630, "en,es", True)


def test_a_difference_must_exceed_what_the_model_could_cause(studied):
    model = as_fitted(studied)
    bounds = [[-np.log(1.5), np.log(1.5)]] * 3 + [None]
    alignment = model.manifest["alignment"][0] | {"artefacts": bounds}
    model = replace(model, manifest=model.manifest | {"alignment": [alignment]})
    bounds = artefacts.Artefacts.of(model, observe(model))
    parts = np.array([[[0.3, 0.14, 0.1001, 0.3], [-0.1] * 4]])
    small, yes = np.full((1, 4), 1e-6), np.ones(1, bool)
    judged = verdicts.judge(
        verdicts.Estimates(parts, Spread(small, small, small), yes, yes), bounds
    )
    assert judged["finding"].to_pylist() == [True, None, False, None]
    assert judged["reason"].to_pylist()[1::2] == [
        artefacts.WITHIN_ARTEFACTS,
        artefacts.NOT_MEASURED_ALIKE,
    ]
    within = verdicts.judge(
        verdicts.Estimates(parts, Spread(small, small, small), yes, ~yes), bounds
    )
    assert within["finding"].to_pylist() == [True, True, False, True]


def test_a_subject_that_one_language_lacks_is_found_with_a_dictionary(client, tmp_path):
    pairs, words = taken_apart(2400), np.ndindex(TOPICS, DETAILS)
    pairs = pairs[pairs["es"].isna() | (pairs.index % TOPICS != 3) | (pairs.index % 3 == 0)]
    lines = (f"{spelt('en', *word)} {spelt('es', *word)}\n" for word in words)
    (dictionary := tmp_path / "words.txt").write_text("".join(lines), "utf-8")
    # With as many topics as subjects, most chains join two subjects. This one does not.
    model = dtopics.TopicModel(n_topics=TOPICS, seed=7)
    model.fit(prepare(pairs, None, client), 40, dictionary=dictionary, client=client)
    found = model.differences("language").query("finding and language == 'en'")
    first = found.loc[found["ratio"].idxmax()]
    assert first["words"][0] == "d"
    assert 1.5 < first["ratio"] < 2.6  # it is 2.5, and weak links understate it


def test_one_weak_language_blocks_no_other(client):
    pairs = detailed_pairs(500, ("en", "es", "fr"))
    pairs.loc[:399, "fr"], pairs.loc[400:, ["en", "es"]] = None, None
    model = dtopics.TopicModel(n_topics=4).fit(prepare(pairs, None, client), 30, client=client)
    assert [each.aligned for each in model.alignments] == [True, None, None]
    found = model.differences("language").set_index("language")
    assert found.loc["fr", "finding"].isna().all()
    assert found.loc[["en", "es"], "finding"].notna().all()
    assert not found["finding"].any()


def test_the_languages_of_new_documents_get_no_verdict(client, tmp_path):
    model = dtopics.TopicModel(n_topics=4).fit(
        prepare(detailed_pairs(400), None, client), 30, client=client
    )
    assert model.differences("language")["finding"].notna().any()
    with pytest.warns(dtopics.DtopicsWarning, match="only where `differences` has a finding"):
        model.compare("language")
    for lang in model.langs:
        model.infer(detailed_pairs(50, seed=1), lang, tmp_path / f"{lang}.parquet", client=client)
    found = model.comparison("language", collections=sorted(tmp_path.glob("*.parquet")))
    assert set(found.differences["reason"]) == {artefacts.NEW_DOCUMENTS}
    assert "train on them" in found.verdict


def test_one_group_has_no_others(spoken):
    found = spoken.differences("party", where="party == 'Blue'")
    assert found["reason"].str.contains("no other group").all()


def test_passages_kept_by_a_coin_do_not_differ(data, client):
    rows = truths.by_coin(truths.passages(data, "europarl.en-fr", 20_000), 0)
    model = fit(rows, "en fr", 20, client)
    assert model.differences("language")["ratio"].max() > 1.5
    assert not model.differences("language")["finding"].any()
    assert not model.effects("language")["finding"].any()
    # Whatever nearly always goes with the language must not take up its artefacts either.
    is_french = (rows["language"] == "fr") ^ (rows.index % 100 == 0)
    votes = truths.passages(data, "europarl.en-fr", 20_000)["en"].str.contains("vote")
    about = pd.DataFrame({"id": model.pair_ids, "g": is_french, "x": votes})
    assert (
        not model.effects("g * x", metadata=about).query("term.str.contains('g')")["finding"].any()
    )


def test_music_on_every_french_side_is_no_finding_on_other_topics(data, client):
    found = fit(truths.with_music(data, 0), "en fr", 20, client).differences("language")
    assert found["words"][found["finding"].fillna(False)].str.contains("music|album").all()


def test_the_manifestos(data, client):
    rows = truths.collection(data, "manifestos")
    model = fit(rows, "en fr nl de es", 20, client)
    deal = partial(truths.dealt, rows, ["country", "party", "year"])
    placebos = (model.differences("group", metadata=deal(seed)) for seed in range(10))
    assert sum(found["finding"].any() for found in placebos) <= 1
    assert not model.differences("year").query("year == 2004")["finding"].any()
    british = rows.query("country == 'uk' and year >= 1990")
    manifestos, found = british.groupby(["party", "year"]), 0
    for seed in range(10):
        names = np.random.default_rng(seed).permutation(manifestos["party"].first())
        shuffled = british[["id"]].assign(party=names[manifestos.ngroup()])
        found += model.differences("party", metadata=shuffled)["finding"].any()
    assert found <= 1
    parties = model.differences("party").query("finding")
    assert len(parties) >= 2
    assert ((parties["low"] > parties["others"]) | (parties["high"] < parties["others"])).all()
    assert "arbeit" not in set(model.lexicon("en", "de").query("word == 'asylum'")["translation"])


def test_a_subject_that_is_halved_in_one_group_is_found(data, client):
    rows = truths.collection(data, "bbc-news")
    model = fit(rows, "en", 5, client)
    assert model.differences("label").query("finding")["label"].nunique() == 5
    groups = truths.dealt(rows, ["id"], 0)
    kept = truths.thinned(groups, (groups["group"] == 0) & (rows["label"] == "sport"), 0.5, 1)
    found = model.differences("group", metadata=kept).iloc[0]
    sport = model.compare("label").query("label == 'sport'").set_index("topic")["share"].idxmax()
    assert (found["topic"], found["finding"], found["ratio"] < 0.8) == (sport, True, True)
