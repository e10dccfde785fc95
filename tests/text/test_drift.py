"""Vocabularies that were made under other rules for text, used under the installed ones."""

import warnings
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pytest

import dtopics
from dtopics import DtopicsWarning
from dtopics.corpus import vocabulary as vocabularies
from dtopics.corpus.encoding import encode
from dtopics.lexicon.sparse import word_counts
from dtopics.text import analyzer, variants, words

# Model-written. The installed rules respell, fold, cut or drop some word of each.
TEXTS = {
    "tr": "Ankara'da yağmur var. Ankara büyük, İzmir'in kârı az. Kar yağdı, hükûmet hükumet",
    "ro": "Ştiinţa şi știința sunt scrise diferit în ţară.",
    "de": "Die Straße heißt in Bern Strasse. Daß es Auto's gibt, weiß Müller.",
    "fr": "Le coût de l'Etat, le cout de l'état et les œuvres",
    "el": "Ο νόμος και ο νομός, ΝΟΜΟΣ",
    "fa": "كتاب کتاب می‌خواند میخواند",
    "uk": "Пам'ять і памʼять",
    "zh": "互联网 公司 发布 新款 iPhone手机 和 笔记本电脑",
    "th": "มหาวิทยาลัยเชียงใหม่ เปิด สอน น้ำตาล",
}


@contextmanager
def earlier_rules():
    """Rules that know no variants of a word, and take all between two spaces for one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(analyzer, "RULES", analyzer.RULES - 1)
        patch.setattr(words, "space_out", lambda texts, *_: texts)
        for table in ("_RESPELLINGS", "_FOLDS", "_CLITICS"):
            patch.setattr(variants, table, {})
        yield


def prepare(texts, out, client, **how):
    return dtopics.prepare(pd.DataFrame(texts), list(texts), out, min_count=1, client=client, **how)


def word_ids(texts, lang, corpus):
    return encode(texts, lang, corpus.text, corpus.vocabulary(lang)).known.words.tolist()


def share_kept(then, now):
    """The share of the tokens that documents had then, whose terms they still have."""
    n_words = max(then.words.max(), now.words.max()) + 1
    before, after = (word_counts(each.words, each.starts, n_words) for each in (then, now))
    return before.minimum(after).sum() / len(then.words)


@pytest.fixture(scope="module", params=[True, False], ids=["stems", "whole words"])
def earlier(request, tmp_path_factory, client):
    """The sample as a corpus of the earlier rules, with no stop words but a French one."""
    how = {"stem": request.param, "stopwords": {lang: [] for lang in TEXTS} | {"fr": ["le"]}}
    texts = {lang: [text] for lang, text in TEXTS.items()}
    with earlier_rules():
        return prepare(texts, tmp_path_factory.mktemp("earlier") / "corpus", client, **how)


@pytest.mark.parametrize("lang", TEXTS)
def test_the_stored_text_gets_the_terms_that_it_got_then(earlier, lang):
    assert word_ids([TEXTS[lang]], lang, earlier) == earlier.documents(lang).words.tolist()


@pytest.mark.parametrize(
    ("lang", "new", "stored"),
    [
        ("tr", "İzmir'e İzmir", "İzmir'in İzmir'in"),
        ("ro", "țară", "ţară"),
        ("de", "heisst WEISS", "heißt weiß"),
        ("fr", "oeuvres", "œuvres"),
        ("zh", "互联网 公司发布", "互联网 公司 发布"),
    ],
)
def test_a_new_spelling_joins_the_stored_one_that_it_now_equals(earlier, lang, new, stored):
    found = word_ids([new], lang, earlier)
    assert found == word_ids([stored], lang, earlier)
    assert len(found) == len(stored.split())


def test_a_new_form_of_a_word_stays_with_it_where_two_terms_now_share_a_stem(tmp_path, client):
    with earlier_rules():
        corpus = prepare({"fr": ["coût cout"]}, tmp_path / "corpus", client)
    assert corpus.vocabulary("fr").recognise(["coûts", "couts"], corpus.text) == ["coût", "cout"]


def test_a_stored_spelling_is_kept_though_it_is_now_a_stop_word(tmp_path, client):
    with earlier_rules():
        corpus = prepare({"de": ["daß dass"]}, tmp_path / "c", client, stopwords={"de": ["dass"]})
    assert word_ids(["Dass, daß"], "de", corpus) == [0]


def test_a_model_gives_the_same_results_and_tells_of_the_change(tmp_path, client):
    texts = {lang: TEXTS[lang].split() * 3 for lang in ("tr", "zh")}
    pairs = pd.DataFrame(
        {lang: [" ".join(own[n::2]) for n in (0, 1)] for lang, own in texts.items()}
    )

    def results():
        model = dtopics.load(tmp_path / "model")
        return (
            model.transform(pairs["tr"], "tr").tolist(),
            dtopics.perplexity(model, pairs, client=client),
            dtopics.coherence(model, pairs, top=5, client=client),
        )

    with earlier_rules(), warnings.catch_warnings():
        corpus = prepare(pairs, tmp_path / "corpus", client)
        dtopics.TopicModel("bilda", 2).fit(corpus, 5, out=tmp_path / "model", client=client)
        warnings.filterwarnings("error", ".*other rules")
        before = results()
    with pytest.warns(DtopicsWarning, match="made by other rules"):
        assert results() == before


def test_nothing_is_told_where_no_stored_spelling_is_affected(tmp_path, client):
    with earlier_rules():
        corpus = prepare({"en": ["Owls hunt at night"]}, tmp_path / "corpus", client)
    with warnings.catch_warnings():
        warnings.simplefilter("error", DtopicsWarning)
        corpus.check_tools(["en"])


def test_a_current_vocabulary_is_not_analysed_again(tmp_path, client, monkeypatch):
    corpus = prepare({"de": [TEXTS["de"]]}, tmp_path / "corpus", client)
    monkeypatch.setattr(vocabularies, "find_drift", None)
    corpus.check_tools(["de"])
    assert word_ids([TEXTS["de"]], "de", corpus) == corpus.documents("de").words.tolist()


@pytest.mark.parametrize("stem", [True, False])
@pytest.mark.parametrize(
    ("file", "langs"),
    [("classification/sib200-41", "ar de el fa fr hi ro tr"), ("unpaired/ecnews.en-zh", "zh")],
)
def test_real_text_keeps_its_terms(data, tmp_path, client, file, langs, stem):
    rows = pd.read_json(data / f"{file}.jsonl.gz", lines=True)
    texts = {lang: rows["text"][rows["language"] == lang].tolist()[:1000] for lang in langs.split()}
    with earlier_rules():
        corpus = prepare(texts, tmp_path / "corpus", client, stem=stem)
    for lang, own in texts.items():
        stored, then = corpus.vocabulary(lang), corpus.documents(lang)
        assert stored.drift(corpus.text).exceptions or stored.drift(corpus.text).terms
        spellings = stored.variants.flatten().to_pylist()
        assert word_ids(spellings, lang, corpus) == stored.variants.value_parent_indices().tolist()
        assert share_kept(then, encode(own, lang, corpus.text, stored).known) == 1, lang
        # The other spellings of a term are found even if only its usual one was stored.
        usual = replace(stored, variants=pa.array([[each] for each in stored.spellings]))
        assert share_kept(then, encode(own, lang, corpus.text, usual).known) > 0.98, lang
