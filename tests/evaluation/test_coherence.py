from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError
from dtopics.evaluation.coherence import coherence
from dtopics.readers.wordlists import read_word_lists

WORDS = [f"w{number}" for number in range(40)]


def corpus_of(columns, out, client, **settings):
    settings = {"pretokenized": True, "min_count": 1, **settings}
    return dtopics.prepare(pd.DataFrame(columns), list(columns), out, client=client, **settings)


@pytest.mark.parametrize("repeats", [False, True])
def test_agrees_with_gensim(repeats, client, tmp_path):
    pytest.importorskip("gensim")
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel
    from gensim.topic_coherence.text_analysis import InvertedIndexAccumulator

    generator = np.random.default_rng(0)
    texts = [generator.choice(WORDS, n, repeats).tolist() for n in generator.integers(1, 30, 40)]
    topics = [generator.choice(WORDS, 8, False).tolist() for _ in range(4)]
    corpus = corpus_of({"en": list(map(" ".join, texts))}, tmp_path / "c", client)
    dictionary, expected = Dictionary(texts), []
    for top in (4, 8):
        how = {"coherence": "c_npmi", "window_size": 6, "topn": top, "processes": 1}
        peer = CoherenceModel(topics=topics, texts=texts, dictionary=dictionary, **how)
        if repeats:
            # gensim's usual counter drops a word when one of its two places leaves the window.
            counter = InvertedIndexAccumulator(set(dictionary.keys()), dictionary)
            peer._accumulator = counter.accumulate(texts, 6)
        expected.append(peer.get_coherence_per_topic())
    result = coherence({"en": topics}, corpus, top=[4, 8], window=6, client=client)
    assert result.topic_npmi["en"] == pytest.approx(np.mean(expected, axis=0), abs=1e-9)
    assert result.cross_npmi is None


def test_a_topic_that_another_sampler_left_empty_scores_0(client):
    reference = pd.DataFrame({"en": ["owl moon"]})
    with pytest.warns(DtopicsWarning, match="1 of the en topics, such as topic 0, have fewer"):
        result = coherence({"en": [[], ["owl", "moon"]]}, reference, client=client)
    assert result.topic_npmi == {"en": [0, 1]}


def test_absent_parted_and_inseparable_words_have_values(client, tmp_path):
    corpus = corpus_of({"en": ["a b c", "a b d"]}, tmp_path / "c", client)
    topics = {"en": [["a", "b"], ["c", "d"], ["a", "zebra"], ["a", "a"]]}
    with pytest.warns(DtopicsWarning, match="lacks 1 of the en top words, such as 'zebra'"):
        result = coherence(topics, corpus, client=client)
    assert result.topic_npmi["en"] == pytest.approx([1, np.log(4e-12) / -np.log(1e-12), -1, 0])
    assert result.absent == {"en": ["zebra"]}
    assert result.diversity == {"en": 5 / 7}


def test_cross_lingual_npmi_counts_whole_pairs(client, tmp_path):
    far = "a " + "filler " * 50 + "b"
    columns = {"en": [far, "a b", "c", "c", "a b"], "es": ["x y", "z", "x y", "z", ""]}
    columns = {lang: [*texts, *texts[:1]] for lang, texts in columns.items()}
    corpus = corpus_of(columns, tmp_path / "c", client)
    result = coherence({"en": [["a", "b"]], "es": [["x", "y"]]}, corpus, client=client)
    # The pair with an empty side is no evidence, which leaves five.
    assert result.cross_npmi == pytest.approx(np.log(0.4 / 0.36) / -np.log(0.4))


def test_a_model_its_words_and_a_raw_reference_agree(planted, client, process_client):
    model, top = planted.model, {"top": [3, 5]}
    result = coherence(model, planted.corpus, client=client, **top)
    raw = coherence(planted.folder / "model", planted.folder / "train.jsonl", client=client, **top)
    assert raw == result == coherence(model, planted.corpus, client=process_client, **top)

    true = {lang: [[f"{lang}{k}x{w}" for w in range(5)] for k in range(4)] for lang in model.langs}
    turned = {"en": true["en"], "es": true["es"][::-1]}
    mixed = {"en": [[f"en{k}x{w}" for k in range(4)] for w in range(4)]}
    true, turned, mixed = (
        coherence(t, planted.corpus, client=client) for t in (true, turned, mixed)
    )
    assert true.npmi == pytest.approx(turned.npmi)
    assert true.npmi["en"] > 0.1 > -0.1 > mixed.npmi["en"]
    assert true.cross_npmi > 0.3 > 0 > turned.cross_npmi


def test_word_lists_meet_the_references_stems(client, tmp_path):
    texts = ["Universities teach students.", "A university student", "Dogs chase cats"]
    corpus = corpus_of({"en": texts}, tmp_path / "c", client, pretokenized=False)
    spelled, stemmed, raw = (
        asdict(coherence({"en": [words]}, reference, client=client))
        for words, reference in [
            (["University", "universities", "STUDENTS"], corpus),
            (
                ["universiti", "student"]
                if "universiti" in corpus.vocabulary("en").terms
                else ["univers", "student"],
                corpus,
            ),
            (["university", "students"], pd.DataFrame({"en": texts})),
        ]
    )
    assert spelled == stemmed == raw
    assert spelled["npmi"]["en"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("topics", "how", "message"),
    [
        ({"en": ["cat dog"]}, {}, "lists of two or more words"),
        ({"fr": [["a", "b"]]}, {}, "has no 'fr'"),
        ({"en": [["a", "b"]], "es": [["a", "b"]] * 2}, {}, "same number of topics"),
        ({"en": [["a", "b"]]}, {"top": [1]}, "`top`"),
        ({"en": [["a", "b"]]}, {"window": 1}, "`window`"),
    ],
)
def test_bad_input(planted, topics, how, message):
    with pytest.raises(InputError, match=message):
        coherence(topics, planted.corpus, **how)


@pytest.mark.filterwarnings("ignore:.*header")
@pytest.mark.parametrize(
    "content",
    [
        "cat dog\nsol año\n",
        '0.02*"cat" + 0.01*"dog"\n0.3*"sol" + 0.1*"año"\n',
        "0\t0.05\tcat dog \n1\t1e-2\tsol año \n",
        "\ufeffMy topics\r\ntopic;a;b\r\n0;cat;dog\r\n;;\r\n1;sol;año",
        'Topic 0: "cat", "dog"\n\nTopic #1: sol, año\n',
    ],
)
def test_word_list_files(content, tmp_path):
    (tmp_path / "t.txt").write_bytes(content.encode())
    assert read_word_lists(tmp_path / "t.txt") == [["cat", "dog"], ["sol", "año"]]


def test_a_word_per_line_is_refused(tmp_path):
    (tmp_path / "t.txt").write_text("cat dog\nsol\n")
    with pytest.raises(InputError, match="line 2 has fewer than two words"):
        read_word_lists(tmp_path / "t.txt")
