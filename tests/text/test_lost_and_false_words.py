"""What a reader would take for a word is one, and nothing else is. The texts are model-written."""

import pytest

from dtopics.corpus.encoding import tokenise
from dtopics.text.analyzer import TextSettings, to_terms
from dtopics.text.languages import language_of


def words(text, lang="en", extra=()):
    settings = TextSettings.resolve([lang]).with_stop_words({lang: extra})
    documents, spellings = tokenise([text], lang, settings)
    return spellings.take(documents.words), settings


def kept(*given, **named):
    return " ".join(words(*given, **named)[0].to_pylist())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<table><tr><td>The minister resigned</td></tr></table>", "minister resigned"),
        ("<table><tr><td>Dear {{name}}</td><td>Rents</td></tr></table>", "dear rents"),
        ("<td\ncolspan=2>Rents</td>\nCategory:Housing", "rents category housing"),
        ("colspan=2 Rents\nCategory:Housing", "rents"),
        ("R&D at AT&T, Q&amp;A and rents&wages", "r&d at&t q&a rents wages"),
        ("<style>p{}</style><b>G</b>overnment <a title='a > b'>link</a>", "government link"),
        ("<html><body>first</body></html>reply<html><p>second", "first reply second"),
        ("Use the <script> tag <b>please</b>", "use script tag please"),
        ("<div>" * 5000 + "deep words" + "</span>" * 5000 + " tail", "deep words tail"),
        ("Category:Housing prices rose", "category housing prices rose"),
        ("The class=struggle\n| rent || wage", "class struggle rent wage"),
        ("[[Rent]]s rose\nCategory:Housing", "rents rose"),
        ("The U.S., the US and the WHO sent aid", "US US WHO sent aid"),
        ("US GDP, the WHO's chief and the U.S.A.", "US gdp WHO chief usa"),
        ("WHO IS THE MAN? Tell us who. I do NOT. JOIN US TODAY", "man tell join today"),
        ("5G, 3D, 5g, C++ and C# but not 19th, 1ST or 10km", "5G 3D 5G c++ c#"),
        ("CO₂ and CO2 in H₂O", "co2 co2 h2o"),
        ("govern-\nment and GOVERN-\r\n  MENT", "government government"),
        ("well-\nknown anti-\nWar tax-\nfree tax-free", "well known anti war tax free tax free"),
        ("RT @river_fan99: flooding", "flooding"),
        (".@mayor.Great @a@social.example u/river_fan (@josé)", "great"),
        ("#climate_change #ClimateAction #5G #the #1", "#climate_change #climateaction #5g"),
    ],
    ids=lambda text: text[:30],
)
def test_english(text, expected):
    assert kept(text) == expected


@pytest.mark.parametrize(
    ("lang", "text", "expected"),
    [
        ("de", "Lehrer*innen Lehrer:innen Lehrer_in", "lehrerinnen lehrerinnen lehrerin"),
        ("de", "Bürger/-innen und Ärzt(inn)en", "bürgerinnen ärztinnen"),
        ("de", "Regie-\nrung, Ein-\nund Ausfuhr, das MIT", "regierung ausfuhr MIT"),
        ("fr", "étudiant·e·s citoyen.ne.s salarié(e)s", "étudiant citoyen salarié"),
        ("fr", "agriculteur·rice·s, acteurs/trices", "agriculteur acteurs"),
        ("es", "amig@s, trabajadores/as de EE. UU.", "amigos trabajadores eeuu"),
        ("pt", "A EU e eu", "EU"),
        ("pl", "PO wygrała po latach", "PO wygrała latach"),
        ("ru", "прави-\nтельство", "правительство"),
        ("zh", "我們這個政府對於經濟", "政府 經濟"),
        ("zh", "#北京冬奥会#今天开幕 @张三：", "#北京冬奥会 今天 开幕"),
        ("zh", "使用C++语言", "使用 c++ 语言"),
        ("vi", "@nguyễn thuế", "thuế"),
        ("ar", "@محمد_علي الحكومة", "الحكومة"),
        ("he", "@דני הממשלה", "הממשלה"),
        ("hi", "@राहुल सरकार", "सरकार"),
        ("ko", "@홍길동 정부", "정부"),
        ("fr", "tou·te·s les élèves", "élèves"),
        ("it", "amici/he", "amici"),
        ("nl", "leraar/es", "leraar"),
        ("ja", "#東京五輪 @abcが犬", "#東京五輪 犬"),
    ],
)
def test_other_languages(lang, text, expected):
    assert kept(text, lang) == expected


def test_a_hashtag_or_an_acronym_has_the_term_of_its_word():
    spellings, settings = words("#Floods flood #flood_risk #FloodRisk 5G #5G US, U.S.")
    terms = to_terms(spellings, "en", settings).to_pylist()
    assert terms == ["flood"] * 2 + ["floodrisk"] * 2 + ["5g"] * 2 + ["us"] * 2


@pytest.mark.parametrize(
    ("entry", "text", "expected"),
    [
        ("covid-19", "COVID-19, covid19 and long covid", "long covid"),
        ("e-mail", "E-mail or email the mail", "mail"),
        ("#breaking", "#Breaking: breaking glass", "breaking glass"),
        ("breaking", "#Breaking: breaking glass", "glass"),
        ("New York", "New York is new. York too", "new york"),
        ("U.S.", "The US economy", "economy"),
    ],
)
def test_an_extra_stop_word_matches_as_it_is_written(entry, text, expected):
    assert kept(text, extra=[entry]) == expected


def test_withdrawn_codes():
    assert [language_of(tag, ["id", "he", "nb"]) for tag in ("in", "IW", "nn")] == [
        "id",
        "he",
        None,
    ]
    assert kept("makanan yang", "in") == "makanan"
