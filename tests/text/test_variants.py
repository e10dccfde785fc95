"""One word typed in two ordinary ways is one term, and debris is none."""

import pytest

from dtopics.corpus.encoding import tokenise
from dtopics.readers.dictionaries import read_dictionary
from dtopics.text.analyzer import TextSettings, to_terms
from dtopics.vectors.files import load_vectors

SAME = [
    ("ro", "științe", "ştiinţe"),
    ("ar", "إسلام", "اسلام"),
    ("ar", "كِتَاب", "كتاب"),
    ("ar", "كتـــاب", "كتاب"),
    ("fa", "كتابي", "کتابی"),
    ("fa", "کتاب\u200cها", "کتابها"),
    ("he", "שָׁלוֹם", "שלום"),
    ("hi", "ज़मीन", "जमीन"),
    ("tr", "Işık", "ışık"),
    ("tr", "İZMİR", "izmir"),
    ("el", "ΟΔΟΣ", "οδός"),
    ("de", "STRASSE", "Straße"),
    ("ru", "ёлка", "елка"),
    ("ru", "доро\u0301га", "дорога"),
    ("ru", "Mocква", "Москва"),
    ("uk", "пʼятниця", "п'ятниця"),
    ("fr", "cœur", "coeur"),
    ("vi", "hòa", "hoà"),
    ("ja", "ｶﾒﾗ", "カメラ"),
    ("ca", "coŀlegi", "col·legi"),
]


def terms(text, lang, settings=None):
    settings = settings or TextSettings.resolve([lang], {lang: []}, stem=False)
    documents, spellings = tokenise([text], lang, settings)
    return to_terms(spellings, lang, settings).take(documents.words).to_pylist()


@pytest.mark.parametrize(("lang", "one", "other"), SAME)
def test_in_texts_stop_lists_dictionaries_and_vectors(lang, one, other, tmp_path):
    for stem in (False, True):
        found = terms(f"{one} {other}", lang, TextSettings.resolve([lang], {lang: []}, stem=stem))
        assert found == found[:1] * 2 != []
    for listed, typed in ((one, other), (other, one)):
        assert terms(typed, lang, TextSettings.resolve([lang], {lang: [listed]})) == []
        (tmp_path / f"{lang}.vec").write_text(f"2 1\nzz 1\n{listed} 2\n", encoding="utf-8")
        (tmp_path / "d.tsv").write_text(f"word\t{typed}\n", encoding="utf-8")
        [(_, translation)] = read_dictionary(tmp_path / "d.tsv", ["en", lang])
        assert list(load_vectors(tmp_path, [lang])[lang].rows([typed, translation])) == [1, 1]


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("ca", "El col·legi", "el col·legi"),
        ("it", "vent'anni", "anni"),
        ("en", "govern\xad\nment and govern\xad\r\n  ment", "government and government"),
        ("tr", "Ankara'da", "ankara"),
        ("zh", "我的猫喝水。", "我的 猫 喝水"),
        ("ja", "東京で犬を見た", "東京 犬 見"),
        ("th", "แมวกินปลา", "แมว กิน ปลา"),
        ("km", "ប្រទេសកម្ពុជា", "ប្រទេស កម្ពុជា"),
        ("en", "one_x000D_\ntwo", "one two"),
        ("en", "one&lt;br&gt;two&amp;nbsp;three", "one two three"),
        ("en", "__NOTOC__ one [[Category:Big cats]] [[Category: Cats]]", "one"),
        ("en", 'one\n|-\n| style="color:red" | cell || cell\n|}\ntwo', "one two"),
        ("en", "look pic.twitter.com/xYz and t.co/abc and/or", "look and and or"),
    ],
)
def test_words(lang, text, expected):
    assert terms(text, lang) == expected.split()
