import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics.readers import batch

WORDS = [a + b + c for a in "bdklm" for b in ("ara", "ero", "ini", "ulo") for c in "prstvz"]


@pytest.fixture(scope="module")
def table():
    """200 unlike texts, and then 10 exact copies, 10 retweets and 10 with one word changed."""
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS, 60)) for _ in range(200)]
    texts += texts[:10] + [f"RT @someone: {text} https://t.co/x" for text in texts[10:20]]
    texts += [f"changed {text.partition(' ')[2]}" for text in texts[20:30]]
    return pd.DataFrame({"text": texts, "language": "xx", "year": range(230)})


@pytest.mark.parametrize("rows_in_batch", [1000, 50])
def test_copies_are_counted_and_dropping_them_is_as_if_they_never_were(
    table, client, monkeypatch, rows_in_batch
):
    monkeypatch.setattr(batch, "BATCH_ROWS", rows_in_batch)
    how = {"langs": ["xx"], "stopwords": {"xx": []}, "client": client}
    assert dtopics.prepare(table, **how).summary()["copies"] == {"exact": 10, "near": 20}
    corpus = dtopics.prepare(table, drop_duplicates=True, **how)
    assert corpus.summary()["skipped"] == {"exact copies": 10, "near copies": 20}
    clean = dtopics.prepare(table[:200], **how)
    assert (corpus.fingerprint, corpus.pairs()) == (clean.fingerprint, clean.pairs())


def test_short_or_empty_texts_and_pairs_with_another_side_are_no_copies(table, client):
    one, two, three = table["text"][:3]
    pairs = {"en": [one, one, "Thanks", "thanks!", "", ""], "es": [two, three, "", "", "", ""]}
    corpus = dtopics.prepare(pairs, ["en", "es"], min_count=1, client=client)
    assert corpus.summary()["copies"] == {"exact": 0, "near": 0}
    assert corpus.summary()["paired"] == 2


def test_extra_stop_words_add_to_the_list(client):
    texts = {"en": ["The e-mail is about the mail and rents"]}
    corpus = dtopics.prepare(
        texts, ["en"], extra_stopwords={"en": ["e-mail", "Rents"]}, min_count=1, client=client
    )
    assert (corpus.vocabulary("en").terms, corpus.n_tokens("en")) == (["mail"], 1)
