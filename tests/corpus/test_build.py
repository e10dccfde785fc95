import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import pairwise

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import Stemmer

import dtopics
from dtopics import DtopicsWarning, InputError
from dtopics.corpus.encoding import encode
from dtopics.text.words import split_words


def spell(text, lang):
    words = split_words([text], lang)
    return words.spellings.take(words.tokens).to_pylist()


def texts_of(corpus, lang, segmentation="sentence"):
    terms = corpus.vocabulary(lang).terms
    words, starts, segments = corpus.documents(lang, segmentation=segmentation)
    return [
        [" ".join(terms[w] for w in words[a:b]) for a, b in pairwise(segments) if start <= a < stop]
        for start, stop in pairwise(starts)
    ]


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("max_df", [1.0, 0.15])
@pytest.mark.usefixtures("small_batches")
def test_the_vocabulary_is_what_plain_counting_gives(prepare_rows, sample_rows, max_df):
    corpus = prepare_rows(sample_rows, min_count=3, max_df=max_df)
    for lang in corpus.langs:
        stem, stop = Stemmer.Stemmer(lang).stemWord, corpus.text.stopwords[lang]
        documents = [
            [word for word in spell(row[lang], lang) if word not in stop and len(word) > 1]
            for row in sample_rows
        ]
        spellings = Counter(word for document in documents for word in document)
        counts = Counter(stem(word) for word in spellings.elements())
        spread = Counter(term for document in documents for term in set(map(stem, document)))
        terms = [term for term in counts if counts[term] >= 3 and spread[term] / 60 <= max_df]
        terms.sort(key=lambda term: (-counts[term], term))
        shown = {stem(w): w for w in sorted(spellings, key=lambda w: (-spellings[w], w))[::-1]}

        vocabulary = corpus.vocabulary(lang)
        assert vocabulary.terms == terms
        assert vocabulary.spellings == [shown[term] for term in terms]
        assert vocabulary.counts.tolist() == [counts[term] for term in terms]
        assert vocabulary.document_counts.tolist() == [spread[term] for term in terms]
        kept = [[stem(word) for word in words if stem(word) in terms] for words in documents]
        assert [" ".join(text).split() for text in texts_of(corpus, lang)] == kept
        assert corpus.pairs()[f"tokens_{lang}"].to_pylist() == list(map(len, kept))
        sizes = corpus.summary()["languages"][lang]
        assert sizes["tokens"] + sizes["rare_tokens"] + sizes["common_tokens"] == counts.total()


@pytest.mark.slow
def test_workers_batches_and_containers_change_nothing(
    prepare_rows, sample_rows, process_client, client, tmp_path, monkeypatch
):
    whole = prepare_rows(sample_rows)
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 13)
    frame = pd.DataFrame(sample_rows)
    lazy = dd.from_pandas(frame, npartitions=4)
    lazy.to_parquet(tmp_path / "parts")
    others = [
        prepare_rows(sample_rows, client=process_client),
        prepare_rows(sample_rows, client=None, workers=1, out="memory://corpus"),
        dtopics.prepare(frame, ["en", "es"], tmp_path / "pandas", client=client),
        dtopics.prepare(lazy, ["en", "es"], tmp_path / "dask", client=process_client),
        dtopics.prepare(tmp_path / "parts", ["en", "es"], tmp_path / "pq", client=process_client),
    ]
    for other in others:
        assert len(other.part_bounds) > len(whole.part_bounds)
        assert other.fingerprint == whole.fingerprint
        assert other.pairs().to_pylist() == whole.pairs().to_pylist()
        assert other.vocabulary("es").spellings == whole.vocabulary("es").spellings
        assert texts_of(other, "es", "bigram") == texts_of(whole, "es", "bigram")


def test_the_fingerprint_sees_ids_order_words_and_sentences(prepare_rows):
    a, b = {"id": "a", "en": "Cats chase. Dogs"}, {"id": "b", "en": "Dogs"}
    changes = [{}, {"id": "c"}, {"en": "Cats. Chase dogs"}, {"en": "Chase cats. Dogs"}]
    variants = [[b, a], *([a | change, b] for change in changes)]
    assert len({prepare_rows(rows, ["en"], min_count=1).fingerprint for rows in variants}) == 5


def test_new_text_is_encoded_as_the_corpus_was(sample_corpus, sample_rows):
    corpus = sample_corpus
    texts = [row["es"] for row in sample_rows]
    documents, unknown, _ = encode(texts, "es", corpus.text, corpus.vocabulary("es"))
    assert all(map(np.array_equal, documents, corpus.documents("es")))
    assert unknown.sum() == corpus.summary()["languages"]["es"]["rare_tokens"]
    odd, unknown, _ = encode(
        [None, "el zzz qqq", "planetas"], "es", corpus.text, corpus.vocabulary("es")
    )
    assert (odd.starts.tolist(), unknown.tolist()) == ([0, 0, 0, 1], [0, 2, 0])


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_odd_pairs_keep_their_rows(prepare_rows, monkeypatch, batch_rows):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", batch_rows)
    rows = [
        {"en": "cat"},
        {"en": None, "es": "gato " * 5000},
        {"en": "", "es": "el 12"},
        {"en": "unheard", "es": "gato"},
        {"en": "Cats. Cats"},
    ]
    corpus = prepare_rows(rows, min_count=2)
    assert corpus.pairs()["id"].to_pylist() == ["0", "1", "2", "3", "4"]
    assert texts_of(corpus, "en") == [["cat"], [], [], [], ["cat", "cat"]]
    assert np.diff(corpus.documents("es").segments).tolist() == [5000, 1]
    assert [sizes["empty"] for sizes in corpus.summary()["languages"].values()] == [3, 3]


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_metadata_is_kept_whatever_its_types(prepare_rows, monkeypatch, batch_rows):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", batch_rows)
    rows = [
        {"id": 7, "en": "<b>Cat</b> " + "words " * 90, "n": 1, "mixed": 1, "tokens_en": 9},
        {"id": "x", "en": "A\ncat", "title": "T", "n": 2.5, "mixed": "b", "tags": ["a"]},
    ]
    pairs = prepare_rows(rows, ["en"], min_count=1).pairs().to_pydict()
    assert pairs == {
        "id": ["7", "x"],
        "title": ["7", "T"],
        "opening_en": ["Cat" + " words" * 32 + "…", "A cat"],
        "tokens_en": [91, 1],
        "n": [1.0, 2.5],
        "mixed": ["1", "b"],
        "input_tokens_en": [9, None],
        "tags": [None, '["a"]'],
    }


def test_three_languages_and_one_notice_for_that_with_no_stop_list(prepare_rows):
    row = {"en": "Cats", "xx": "Miaus", "zh": "猫在睡觉"}
    with pytest.warns(DtopicsWarning, match="'xx' has no stemmer.*no stop list") as notices:
        corpus = prepare_rows([row], list(row), min_count=1)
    assert sum("stop list" in str(each.message) for each in notices) == 1
    assert [texts_of(corpus, lang) for lang in row] == [[["cat"]], [["miaus"]], [["猫 睡觉"]]]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"id": "the-sun"}, {}, r"line 61 repeats the id 'the-sun' of .*pairs.jsonl, line 1\."),
        ({"en": [3]}, {}, r"pairs.jsonl, line 61: 'en' holds"),
        ({"en": ["a"]}, {}, "Some en texts are lists of tokens, and others are strings"),
        ({}, {"min_count": 999}, "none occurs 999 times"),
        ({}, {"max_df": 0.001}, "Raise `max_df`"),
        ({}, {"min_count": 0}, "`min_count` must be"),
        ({}, {"max_df": float("nan")}, "`max_df` must be"),
        ({}, {"stopwords": {"fr": ["le"]}}, "`stopwords` names 'fr'"),
        ({}, {"stopwords": {"en": "missing.txt"}}, "missing.txt does not exist"),
        ({}, {"langs": ["en", "fr"]}, "no column 'fr'"),
        ({}, {"overwrite": False}, "`overwrite=True`"),
    ],
)
def test_a_mistake_leaves_the_earlier_corpus(
    prepare_rows, sample_rows, sample_corpus, tmp_path, monkeypatch, change, options, message
):
    shutil.copytree(sample_corpus.url, tmp_path, dirs_exist_ok=True)
    before = files_of(tmp_path)
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 20)
    with pytest.raises(InputError, match=message):
        prepare_rows([*sample_rows, change], out=tmp_path, **{"overwrite": True, **options})
    assert files_of(tmp_path) == before


@pytest.mark.parametrize("saved", ["cat\nowl | dog\n", "cat,owl", '["cat", "owl"]', "'cat';'owl'"])
def test_a_stop_list_as_people_save_it(prepare_rows, tmp_path, saved):
    (tmp_path / "stop.txt").write_text(saved)
    options = {"min_count": 1, "stopwords": {"en": tmp_path / "stop.txt"}}
    corpus = prepare_rows([{"en": "Cat dog owl"}], ["en"], **options)
    assert corpus.vocabulary("en").terms == ["dog"]


def test_only_the_tables_remain(prepare_rows, sample_rows, tmp_path):
    prepare_rows(sample_rows, out=tmp_path)
    prepare_rows(sample_rows[:30], out=tmp_path, overwrite=True)
    tables = ["bigrams", "manifest.json", "pairs", "segments", "texts", "tokens", "vocabulary"]
    assert sorted(path.name for path in tmp_path.iterdir()) == tables
    assert len(pd.read_parquet(tmp_path / "tokens")) == 30


def test_an_empty_source_is_refused(prepare_rows):
    with pytest.raises(InputError, match="holds no pairs"):
        prepare_rows([])


@pytest.mark.slow
def test_ctrl_c_stops_and_leaves_no_corpus(tmp_path):
    (tmp_path / "pairs.jsonl").write_text(('{"en": "' + "Many words. " * 999 + '"}\n') * 2000)
    command = [sys.executable, "-m", "dtopics", "prepare", *["pairs.jsonl"] * 100]
    with subprocess.Popen(
        [*command, "--langs=en", "--out=corpus"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as child:
        while child.poll() is None and not list(tmp_path.glob("corpus/*/*.arrow")):
            time.sleep(0.02)
        os.kill(child.pid, signal.SIGINT)
        assert "Traceback" not in child.communicate()[1]
    assert child.returncode == 130
    assert not (tmp_path / "corpus/manifest.json").exists()


@pytest.mark.parametrize("name", ["p.jsonl.gz", "p.csv", "p.parquet"])
def test_progress_ends_at_the_whole(sample_rows, client, tmp_path, monkeypatch, name):
    monkeypatch.setattr("dtopics.readers.batch.BATCH_ROWS", 30)
    frame, path, seen = pd.DataFrame(sample_rows), tmp_path / name, []
    frame.to_json(tmp_path / "p.jsonl.gz", lines=True, orient="records")
    frame.to_csv(tmp_path / "p.csv")
    frame.to_parquet(tmp_path / "p.parquet")
    dtopics.prepare(path, ["en"], tmp_path / "c", client=client, progress=lambda *a: seen.append(a))
    assert [done for _, done, _ in seen[:2]] == [30, 60]
    assert seen[1] == ("Reading and tokenising", 60, 60)


@pytest.mark.parametrize("is_long", [True, False])
def test_common_words_go_by_the_documents_of_their_own_language(prepare_rows, is_long):
    texts = {"en": ["owl hunt", "owl night", "owl moon"], "es": ["búho caza", "gol", "luna"]}
    rows = [{"language": lang, "text": text} for lang in texts for text in texts[lang]]
    wide = [{"en": "", "es": "", row["language"]: row["text"]} for row in rows]
    corpus = prepare_rows(rows if is_long else wide, min_count=1, max_df=0.5)
    assert sorted(corpus.vocabulary("en").spellings) == ["hunt", "moon", "night"]
