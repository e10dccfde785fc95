"""Languages that are detected, taken from the source, or claimed wrongly."""

import warnings
from importlib.resources import files

import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError

COMMENTS = pd.read_csv(files("dtopics.cli") / "sample/comments.csv")
BARE = COMMENTS.drop(columns="language")
SIZES = COMMENTS["language"].value_counts().to_dict()


def documents(corpus):
    return {lang: own["documents"] for lang, own in corpus.summary()["languages"].items()}


@pytest.mark.parametrize("langs", ["auto", ["es", "en"]])
def test_detected_languages_give_the_corpus_that_stated_ones_do(client, langs):
    with pytest.warns(DtopicsWarning, match=f"Detected these languages: .*es {SIZES['es']}"):
        corpus = dtopics.prepare(BARE, langs, client=client)
    assert corpus.fingerprint == dtopics.prepare(COMMENTS, corpus.langs, client=client).fingerprint
    assert documents(corpus) == SIZES
    assert "documents in memory" in repr(corpus)


def test_one_language_is_picked_out_and_keeps_what_is_too_short_to_tell(client):
    table = pd.concat([BARE[["text"]], pd.DataFrame({"text": ["Hotel", "42", ""]})])
    with pytest.warns(DtopicsWarning, match="not in `langs`, and are skipped: es"):
        corpus = dtopics.prepare(table, ["en"], client=client)
    assert documents(corpus) == {"en": SIZES["en"] + 3}
    assert corpus.summary()["skipped"] == {"rows in other languages": SIZES["es"]}


def test_auto_takes_a_column_s_languages_that_have_enough_documents(client):
    tags = COMMENTS["language"].replace({"en": "English", "es": "es-MX"}).tolist()
    tags[:3] = "in", "und", None
    with pytest.warns(DtopicsWarning, match="too few documents, and are skipped: id 1"):
        corpus = dtopics.prepare(COMMENTS.assign(language=tags), client=client)
    assert documents(corpus) == COMMENTS["language"][3:].value_counts().to_dict()
    assert corpus.summary()["skipped"] == {"rows in other languages": 1, "rows with no language": 2}


def test_auto_reads_lines_and_folders(client, tmp_path):
    some = COMMENTS.groupby("language").head(6)
    (tmp_path / "all.txt").write_text("\n".join(some["text"]), "utf-8")
    for number, (lang, text) in enumerate(zip(some["language"], some["text"], strict=True)):
        for folder in (tmp_path / "mixed", tmp_path / "sorted" / lang):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.txt").write_text(text, "utf-8")
    for source in ("all.txt", "mixed", "sorted"):
        corpus = dtopics.prepare(tmp_path / source, min_count=1, unpaired=True, client=client)
        assert documents(corpus) == {"en": 6, "es": 6}


def test_a_language_that_is_not_there_or_cannot_be_detected_is_refused(client):
    with pytest.raises(InputError, match=r"no documents in fr. Its languages include: en, es"):
        dtopics.prepare(BARE, ["en", "fr"], client=client)
    with pytest.raises(InputError, match="xx cannot be told by the texts"):
        dtopics.prepare(BARE, ["en", "xx"], client=client)


def test_a_wrong_claim_and_a_small_language_are_told_and_a_sound_table_is_not(client):
    with pytest.warns(DtopicsWarning, match=r"About \d\d% of the en documents .* languages: es\."):
        dtopics.prepare(COMMENTS.assign(language="en"), ["en"], client=client)
    few = COMMENTS.drop(COMMENTS.index[COMMENTS["language"] == "es"][20:])
    with pytest.warns(DtopicsWarning, match="too little es text to model"):
        dtopics.prepare(few, ["en", "es"], client=client)
    with warnings.catch_warnings(action="error", category=DtopicsWarning):
        dtopics.prepare(COMMENTS, ["en", "es"], client=client)


def test_real_tweets(data, client):
    tweets = pd.read_json(data / "collections/tweets.jsonl.gz", lines=True, dtype=False)[::3]
    corpus = dtopics.prepare(tweets[["id", "text"]], ["en"], client=client)
    found, true = (
        set(corpus.pairs()["id"].to_pylist()),
        set(tweets["id"][tweets["language"] == "en"]),
    )
    assert len(found & true) > 0.97 * len(true)
    assert len(found - true) < 0.1 * len(true)


@pytest.mark.parametrize("sentences", [[], ["The rents are rising much faster than our wages"]])
def test_auto_keeps_the_one_word_answers_of_one_language(client, sentences):
    words = "Housing,Jobs,Crime,NHS,Brexit,Economy,Education,Taxes,Nothing,Healthcare,Poverty,Covid"
    texts = [*words.split(","), "Cost of living", "Climate change", "Energy prices", *sentences]
    corpus = dtopics.prepare(pd.DataFrame({"text": texts}), min_count=1, client=client)
    assert documents(corpus) == {"en": len(texts)}
