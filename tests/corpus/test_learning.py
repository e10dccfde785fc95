"""What a corpus teaches: abbreviations, stop words and how bigrams are written."""

import gzip
import json
import random
import warnings

import numpy as np
import pytest

import dtopics
from dtopics import DtopicsWarning
from dtopics.corpus.encoding import encode
from dtopics.text.languages import stop_list

NOUNS = ["river", "harbour", "bridge", "market", "garden", "castle", "island", "forest"]


def letters(n):
    """Model-written, by rule. `Brig.` is on no list of ours, and `dog.` ends sentences."""
    chance = random.Random(0)
    for _ in range(n):
        a, b, c = chance.sample(NOUNS, 3)
        yield {"en": f"The {a} pleased Brig. {b.title()} and a dog. The {c} was far. It was a {a}."}


def test_an_abbreviation_is_learned_stored_and_used_on_new_text(prepare_rows, monkeypatch):
    rows = list(letters(40))
    corpus = prepare_rows(rows, ["en"])
    assert dtopics.Corpus.open(corpus.url).text.abbreviations == {"en": ("brig",)}
    stored = corpus.documents("en")
    assert len(stored.segments) - 1 == 3 * len(rows)
    new, *_ = encode([row["en"] for row in rows], "en", corpus.text, corpus.vocabulary("en"))
    assert all(map(np.array_equal, new, stored))


def test_the_sample_does_not_depend_on_the_batches(prepare_rows, sample_rows, monkeypatch):
    monkeypatch.setattr("dtopics.corpus.learning.SAMPLE_TOKENS", 3000)
    rows = [*sample_rows, *letters(40)]
    whole = prepare_rows(rows)
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 7)
    cut = prepare_rows(rows)
    assert (cut.fingerprint, cut.text) == (whole.fingerprint, whole.text)
    assert cut.vocabulary("es").phrases == whole.vocabulary("es").phrases
    assert len(cut.vocabulary("es").phrases.values)


def test_bigrams_are_shown_as_written(prepare_rows, client, tmp_path):
    text = (
        "La ópera, la ópera, la ópera. El sistema operativo. Una parte, una parte, lo común, lo "
        "común. Las partes comunes. Un censo de población. Rojo, verde."
    )
    corpus = prepare_rows([{"es": text}] * 4, ["es"])
    corpus = dtopics.subset(corpus, range(4), tmp_path / "subset", client=client)
    dtopics.write_report(
        dtopics.TopicModel("bilda", 1).fit(corpus, 1, client=client), tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    [shown] = json.JSONDecoder().raw_decode(page.partition('"bigrams":')[2])[0]
    assert sorted(shown) == ["censo de población", "partes comunes", "sistema operativo"]


def test_token_lists_are_taken_as_they_are_beside_raw_text(prepare_rows, client):
    rows = [{"en": "The Cats", "ja": ["New York", "猫", "の", "12"]}] * 2
    corpus = prepare_rows(rows, ["en", "ja"], min_count=1)
    assert corpus.vocabulary("en").terms == ["cat"]
    assert corpus.vocabulary("ja").terms == ["12", "New York", "の", "猫"]
    assert corpus.pairs()["opening_ja"][0].as_py() == "New York 猫 の 12"
    model = dtopics.TopicModel("bilda", 2).fit(corpus, 2, client=client)
    with pytest.warns(DtopicsWarning, match="1 of 2 rows have no known word.* row 1"):
        model.transform([["New York"], ["New", "York"]], "ja")
    np.testing.assert_array_equal(*model.transform([["Cats"], "Cats"], "en"))


def test_only_some_languages_are_pretokenized(prepare_rows):
    rows = [{"en": "The Cats", "ja": "東京大学 の"}]
    corpus = prepare_rows(rows, ["en", "ja"], min_count=1, pretokenized_langs=["ja"])
    assert [corpus.vocabulary(lang).terms for lang in corpus.langs] == [["cat"], ["の", "東京大学"]]


def test_a_stop_list_is_proposed_for_a_language_with_none(data, prepare_rows):
    with gzip.open(data / "wikipedia/en-pt.jsonl.gz") as file:
        rows = [{"xx": json.loads(line)["pt"]} for line, _ in zip(file, range(300), strict=False)]
    with pytest.warns(DtopicsWarning, match="proposed as its list and dropped: de a "):
        proposed = set(prepare_rows(rows, ["xx"]).text.stopwords["xx"])
    assert proposed >= {"de", "que", "em", "para", "com", "uma", "por"}
    assert len(proposed & set(stop_list("pt"))) > 0.85 * len(proposed)
    assert "que" in prepare_rows(rows, ["xx"], stopwords={"xx": []}).vocabulary("xx").terms


def test_every_language_of_sib200_works_with_no_flag(data, client, tmp_path):
    with gzip.open(data / "classification/sib200-41.jsonl.gz") as file:
        rows = list(map(json.loads, file))
    langs = list(dict.fromkeys(row["language"] for row in rows))
    with warnings.catch_warnings(action="error", category=DtopicsWarning):
        corpus = dtopics.prepare(rows, langs, tmp_path, min_count=1, client=client)
    assert (len(langs), corpus.n_pairs) == (41, 1004)
    # The sentences are translations, so unsplit text or surviving function words would stand out.
    for lang in langs:
        assert 0.8 < corpus.n_tokens(lang) / corpus.n_tokens("en") < 1.8, lang
        assert corpus.vocabulary(lang).counts[0] < 0.02 * corpus.n_tokens(lang), lang
