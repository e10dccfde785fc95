import pandas as pd
import pytest

from dtopics import InputError
from dtopics.readers.dictionaries import read_dictionary
from dtopics.readers.wordlists import read_scores, read_topics

pytestmark = pytest.mark.filterwarnings("ignore:.*below a heading")


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "list").write_bytes(text.encode())
        return tmp_path / "list"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "cat\tchat\nsummer\tété\n",
        "cat chat\nsummer  été\ncat chat",
        '\ufeffEnglish,French\r\n"Cat","Chat"\r\n,\r\nsummer, e\u0301te\u0301\r\n',
        "My word list\n\nsource;target;\ncat;chat;\nsummer;été;\n",
        "fr\ten\nchat\tcat\nété\tsummer\n",
    ],
)
def test_dictionaries_read_alike(saved, text):
    assert read_dictionary(saved(text), ["en", "fr"]) == [("cat", "chat"), ("summer", "été")]


@pytest.mark.parametrize(
    "text",
    [
        "cat\tdog\t7.5\nsun\tmoon\t3\n",
        "# a comment\ncat dog 7.5\nsun moon 3\n",
        "Word 1,Word 2,Human (mean),1\ncat,dog,7.5,9\nsun,moon,3,1\n",
        "Scores\n\na;b;score\ncat;dog;7,5\nsun;moon;3,0\n",
    ],
)
def test_similarity_sets_read_alike(saved, text):
    assert read_scores(saved(text)) == [("cat", "dog", 7.5), ("sun", "moon", 3)]


def test_broken_rows_are_placed(saved):
    with pytest.raises(InputError, match="list, line 3: expected a word and its translation"):
        read_dictionary(saved("a\tb\n\nc\n"), ["en", "fr"])
    with pytest.raises(InputError, match="list, line 2: expected two words and a number"):
        read_scores(saved("a\tb\t1\nc\td\tnan\n"))
    with pytest.raises(InputError, match="list, line 1: expected two words and a number"):
        read_scores(saved("a\tb\t7/10\nc\td\t1\n"))
    with pytest.raises(InputError, match="holds no word pairs"):
        read_scores(saved("\n"))


# As MALLET 2.0.8 lays them out, with a topic that is empty in the second language.
KEYS = (
    "0\t0.10824\n 0\t264\t0.41409\tstar orbit \n 1\t257\t1.0E-4\tórbita cielo \n"
    "1\t0,13349\n 0\t529\t0.41409\tteam goal \n 1\t0\t1.0E-4\t\n"
)


@pytest.mark.parametrize("text", [KEYS, "\ufeff" + KEYS.replace("\n", "\t\r\n\r\n")])
def test_polylingual_keys_give_each_language_its_topics(saved, text):
    topics = read_topics(dict.fromkeys(["en", "es"], saved(text)), "utf-8")
    assert topics == {"en": [["star", "orbit"], ["team", "goal"]], "es": [["órbita", "cielo"], []]}


def test_polylingual_keys_need_every_language(saved):
    with pytest.raises(InputError, match="topics in 2 languages, and is given for es"):
        read_topics({"es": saved(KEYS)}, "utf-8")
    with pytest.raises(InputError, match="line 4: topic 1 should have a line for each of"):
        read_topics(dict.fromkeys(["en", "es"], saved(KEYS.rpartition(" 1\t0")[0])), "utf-8")


@pytest.mark.parametrize("name", ["words.parquet", "words.PQ", "words.parq"])
def test_a_dictionary_in_parquet(tmp_path, name):
    pd.DataFrame({"fr": ["chat"], "en": ["cat"]}).to_parquet(tmp_path / name)
    assert read_dictionary(tmp_path / name, ["en", "fr"]) == [("cat", "chat")]
