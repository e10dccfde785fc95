"""Keywords as people write them, and what they fit in a corpus."""

import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError
from dtopics.keywords.patterns import Keywords, read_lists

TEXTS = {
    "en": ["Asylum seekers and refugees.", "Labour migration, or migration of labour.", "A tax."],
    "de": ["Asylrecht für Flüchtlinge.", "Die Straße der Arbeit.", "Mehrwertsteuer und Steuern."],
}
WANTED = {"en": {"Asylum": ["asyl*", "refugee"], "Work": ["labour migration", "no"]}}
FILES = {
    "plain.csv": 'topic,keywords\nAsylum,asyl* refugee\nWork,"labour migration, no"\n',
    "excel.csv": "\ufeffMy list\nTopic;Keywords;Language\n\nAsylum;asyl*  refugee;English\n"
    "Work;labour migration,no;EN\n",
    "quoted.tsv": 'topic\tkeywords\nAsylum\tasyl*\nWork\t"""labour migration"" no"\n'
    "asylum\trefugee\n",
    "cells.csv": "topic,keywords,,\nAsylum,asyl*,refugee,\nWork,labour migration,,no\n",
    "twice.yml": "Asylum: [asyl*]\nWork: [labour migration, no]\nAsylum: [refugee]\n",
    "long.csv": "topic,keyword\nAsylum,asyl*\nAsylum,refugee\nWork,labour migration\nWork,no\n",
    "quanteda.yml": "Asylum: [asyl*, refugee]\nWork:\n  - labour migration\n  - no\n",
    "liwc.dic": "%\n01\tAsylum\n2\tWork\n%\nasyl*\t1\nlabour migration\t02\nrefugee 1\nno\t2\n",
}


@pytest.fixture(scope="module")
def corpus(client):
    return dtopics.prepare(TEXTS, ["en", "de"], min_count=1, client=client)


def saved(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file(name, corpus, tmp_path):
    found = read_lists({"en": str(saved(tmp_path, name, FILES[name]))}, corpus)
    assert found == WANTED
    assert list(found["en"]) == ["Asylum", "Work"]


def test_the_language_is_told_by_the_words_or_asked_for(corpus):
    with pytest.warns(DtopicsWarning, match="taken to be in de"):
        assert read_lists({"Tax": "steuer arbeit"}, corpus) == {"de": {"Tax": ["steuer", "arbeit"]}}
    with pytest.raises(InputError, match="not clear what language"):
        read_lists({"Asylum": ["asyl*"]}, corpus)


def test_languages_share_their_topics_by_name(corpus):
    table = pd.DataFrame({"topic": ["Tax", "Work"], "keywords": ["steuer", "arbeit"], "lang": "de"})
    assert read_lists([table, {"en": {"work": {"paid": ["labour"]}, "TAX": ["tax"]}}], corpus) == {
        "en": {"Tax": ["tax"], "Work": [], "work.paid": ["labour"]},
        "de": {"Tax": ["steuer"], "Work": ["arbeit"], "work.paid": []},
    }


@pytest.mark.parametrize(
    ("keyword", "spellings"),
    [
        ("FLÜCHTLING", [["flüchtlinge"]]),
        ("*steuer*", [["mehrwertsteuer", "steuern"]]),
        ("Asylrecht-Flücht*", [["asylrecht"], ["flüchtlinge"]]),
        ("strass*", [["straße"]]),
        ("Straße der Arbeit", [["straße"], ["arbeit"]]),
        ("asyl* für Flücht*", [["asylrecht"], ["flüchtlinge"]]),
        *((keyword, []) for keyword in ("der", "*", "%*", "asyl_echt*", "Straße nirgendwo")),
    ],
)
def test_keywords_are_analysed_as_the_texts_were(keyword, spellings, corpus):
    (pattern,) = Keywords.of({"de": {"Topic": [keyword]}}, corpus, 1).patterns
    known = corpus.vocabulary("de").spellings
    assert [sorted(known[word] for word in ids) for ids in pattern.words] == spellings


def test_a_phrase_is_seen_only_in_order_and_within_a_document(corpus, client):
    lists = {"en": {"Work": ["labour migration", "seekers asylum", "refugees labour", "zebra"]}}
    with pytest.warns(DtopicsWarning, match="never seen: seekers asylum, refugees labour, zebra"):
        model = dtopics.TopicModel(n_topics=2).fit(corpus, 2, keywords=lists, client=client)
    assert model.keywords()["unseen"][0] == lists["en"]["Work"][1:]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "name,words\nA,tax\n", "no column 'topic'"),
        ("a.csv", "topic,keywords\nA,tax\n,labour\n", "line 3 has keywords and no topic"),
        ("a.csv", "topic,keywords,language\nA,tax,fr\n", "holds no keywords"),
        ("a.csv", "topic,keywords\n", "holds no keywords"),
        ("a.csv", "topic,keywords\nA,tax\nB,zebra the\n", "No keyword of 'B' is in the corpus"),
        ("a.csv", "topic,keywords\nA,tax\nB,\n", "No keyword of 'B'"),
        ("a.csv", "topic,keywords\nA,tax\nB,tax\nC,tax\n", "3 keyword topics, and `n_topics` is 2"),
        ("a.yml", "A: [*tax]", "needs quotes"),
        ("a.yml", "- tax", "each topic's name"),
        ("a.yml", "A: &a {B: *a}", "not valid YAML|may nest"),
        ("a.dic", "%\n1 A\n%\ntax 2\n", "line 4: expected a word and numbers"),
        ("a.dic", "tax\n", "no LIWC dictionary"),
    ],
)
def test_mistakes(name, text, message, corpus, client, tmp_path):
    with pytest.raises(InputError, match=message):
        dtopics.TopicModel(n_topics=2).fit(
            corpus, 1, keywords={"en": saved(tmp_path, name, text)}, client=client
        )
