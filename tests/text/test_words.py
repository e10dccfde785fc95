import gzip
import itertools
import json
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
import regex
import sentencex
from hypothesis import given, settings
from hypothesis import strategies as st

from dtopics.text.languages import Language
from dtopics.text.spelling import normalise
from dtopics.text.words import split_words


def spell(text, lang):
    words = split_words([text], lang)
    return words.spellings.take(words.tokens).to_pylist()


def sentences(texts, lang="en", **options):
    """Each text as a list of sentences, each a string of spellings."""
    words = split_words(texts, lang, **options)
    tokens = words.spellings.take(words.tokens).to_pylist()
    assert set(words.starts) <= set(words.sentences)
    spans = list(itertools.pairwise(words.sentences))
    return [
        [" ".join(tokens[a:b]) for a, b in spans if start <= a < stop]
        for start, stop in itertools.pairwise(words.starts)
    ]


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", "Don’t feed O'Brien's 'dogs'", "don't feed o'brien's dogs"),
        ("en", "well-known, H2O; 3.5 km²", "well known h2o 3 5 km"),
        ("fr", "L'eau d’été qu'il boit aujourd'hui", "l eau d été qu il boit aujourd'hui"),
        ("fr-CA", "jusqu'à l'aujourd'hui", "jusqu à l aujourd'hui"),
        ("it", "Dell'acqua e un'amica", "dell acqua e un amica"),
        ("es", "¿CANCIO\u0301N? canción", "canción canción"),
        ("en", "ﬁne ＷＩＤＥ hy\xadphen ❤️love a\xa0b", "fine wide hyphen love a b"),
        ("tr", "ISPARTA İzmir", "ısparta izmir"),
        ("el", "ΟΔΟΣ", "οδος"),
        ("hi", "हिन्दी भाषा।", "हिन्दी भाषा"),
        ("en", "𐐀𐐁 😀 x", "𐐨𐐩 x"),
    ],
)
def test_spellings(lang, text, expected):
    assert spell(text, lang) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<p class="x">caf&eacute; <b>bold</b></p><!-- hidden -->', "café bold"),
        ("<script>var x</script>kept<style>p {}</style><table><td>cell</td></table>", "kept cell"),
        ("[[Paris]] [[Big apple|city]] '''bold'''{{cite|a={{b}}}}", "paris city bold"),
        ("[[File:a.png|thumb|a [[b]]]]fact<ref name=a/> and<ref>source</ref>", "fact and"),
        ("see https://example.org/a?b=c, or me@example.org", "see or"),
        ("if a < b and c > d, or x <y and z> w; AT&T", "if a b and c d or x y and z w at&t"),
        ("\x1b[32mGreen\x1b[0m text", "green text"),
        (f"huge &#{'9' * 5000}; entity", "huge entity"),
        ("If x<y holds.\nSo e = m when v>c", "if x y holds so e m when v c"),
        ("for n<p it fails, but n>p works", "for n p it fails but n p works"),
        ("<TD width=5% nowrap>a<br/>b<a odd\nhref='x'>c</a ><p data-x>d<hr />", "a b c d"),
        ("town&region&nbsp;&amp caf&#233; &madeup;", "town region café madeup"),
    ],
    ids=range(12),
)
def test_markup_goes(text, expected):
    assert spell(text, "en") == expected.split()


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("en", 'One ends. "Two ends!" Three? Four\nfive', "one ends|two ends|three|four|five"),
        ("en", "Dr. J. Doe paid 3.5 at Acme Inc. for it", "dr j doe paid 3 5 at acme inc for it"),
        ("en", "Cats etc., Dogs too", "cats etc dogs too"),
        ("en", "all small . still split", "all small|still split"),
        ("en", "<p>First</p><p>second</p>", "first|second"),
        ("de", "Am 3. Oktober 1990. Danach", "am 3 oktober 1990|danach"),
        ("zh", "我 们。你 们", "我 们|你 们"),
    ],
)
def test_sentences(lang, text, expected):
    assert sentences([text], lang) == [expected.split("|")]


WRAPPED = """A Heading

The first sentence of this paragraph is too long for one line and
runs on to the next, where it speaks of the President of the United
States. The second one starts in the middle of a line, and it too
goes on.
The third has a line."""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_hard_wrapped_lines_are_joined(ending):
    [found] = sentences([WRAPPED.replace("\n", ending)])
    assert [len(sentence.split()) for sentence in found] == [2, 28, 15, 5]


@pytest.mark.parametrize(
    "text",
    [
        "Each of these lines is a sentence with no stop\nAnd so is this one, which is as long.",
        "lines that have lost their capitals. and their stops\nare sentences as they stand",
        "Things to buy:\nflour\nsugar.",
    ],
)
def test_other_lines_are_not(text):
    [found] = sentences([text])
    assert found == [sentence for line in text.split("\n") for sentence in sentences([line])[0]]


def test_pretokenized_text_is_only_split():
    found = sentences(["The <b> l'eau. 12\u3000Ａ\r\n\nnext", None], "fr", pretokenized=True)
    assert found == [["The <b> l'eau. 12 Ａ", "next"], []]


def test_texts_without_words_keep_their_place():
    assert sentences([None, "", "...", "word", None]) == [[], [], [], ["word"], []]
    assert sentences([]) == []
    assert sentences(["?"]) == [[]]


def test_arrow_columns_are_split_as_lists_are():
    texts = ["One. Two", None, "three"]
    chunks = pa.chunked_array([texts[:1], texts[1:]])
    assert sentences(chunks) == sentences(pa.array(texts)) == sentences(texts)


PIECES = [*"aBlé'’.!,\n 1語𐐀—", "Dr", ". ", "<b>", "<!--", "-->", "\u0301", "long " * 9]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), max_size=5)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(TEXTS, st.sampled_from(["en", "fr"]))
def test_a_text_is_split_the_same_in_any_batch(texts, lang):
    assert sentences(texts, lang) == [sentences([text], lang)[0] for text in texts]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.text(st.sampled_from("aZñЖ말𐐀'’ .-—😀7\u0301\n"), max_size=30))
def test_words_match_a_regular_expression(text):
    found = regex.findall(r"[\p{L}\p{M}\p{Nd}]+(?:['’][\p{L}\p{M}\p{Nd}]+)*", text)
    expected = [unicodedata.normalize("NFKC", word).replace("’", "'").lower() for word in found]
    assert [word.lower() for word in spell(text, "en")] == expected


def test_the_quick_lower_case_is_pythons():
    letters = [chr(code) for code in range(0x600) if chr(code).isalpha() and chr(code) not in "İʻʼ"]
    expected = [unicodedata.normalize("NFKC", c).replace(" ", "").lower() for c in letters]
    assert normalise(pa.array(letters), Language.of("en")).to_pylist() == expected


@pytest.mark.parametrize("lang", ["en", "es"])
@pytest.mark.slow
def test_sentences_mostly_agree_with_sentencex_on_wikipedia(data, lang):
    with gzip.open(data / "wikipedia/en-es.jsonl.gz") as file:
        texts = [json.loads(line)[lang] for line in itertools.islice(file, 400)]
    ours, theirs = [], []
    for text in texts:
        whole, cut = split_words([text], lang), split_words(sentencex.segment(lang, text), lang)
        if len(whole.tokens) == len(cut.tokens):  # unless it has cut a word, such as U.S.
            ours.append(whole.sentences)
            theirs.append(np.unique(cut.starts))
    shared = sum(map(len, map(np.intersect1d, ours, theirs)))
    assert len(ours) > 380
    assert shared / sum(map(len, theirs)) > 0.98
    assert shared / sum(map(len, ours)) > 0.95
