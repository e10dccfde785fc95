"""The report of a study: five languages, no pairs, keywords, and many parties and years."""

import re

import numpy as np
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.display.report import groups, quotes
from dtopics.display.report.write import report_data
from dtopics.topic_model import as_fitted
from tests.display.samples import SCRIPT

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")

# Model-written words of two subjects in each language.
WORDS = {
    "fr": ("église prêtre cathédrale messe évêque", "États-Unis traité ambassade frontière paix"),
    "en": ("church priest cathedral prayer bishop", "king treaty embassy border peace"),
    "de": (
        "Kirche Priester Religionsgemeinschaften Gebet Bischof",
        "Straße Vertrag Botschaft Staatsangehörigkeitsgesetz Frieden",
    ),
    "ar": ("كنيسة كاهن صلاة أسقف دير", "معاهدة سفارة حدود سلام وزير"),
    "hi": ("मंदिर पुजारी प्रार्थना दिल भजन", "संधि दूतावास सीमा दाल दल"),
}
CHURCH, TREATY, RARE = "Churches and the freedom of religion", "Diplomacy", "Comets and meteors"
HIDDEN = 3


def study_rows():
    """A long document is on treaties, and then on churches. Party "lone" has one, on churches."""
    random, rows = np.random.default_rng(0), []

    def text(lang, subject, sentences, between=" "):
        words = random.choice(WORDS[lang][subject].split(), (sentences, 8))
        return " ".join(f"{between.join(each).capitalize()}." for each in words)

    for lang in WORDS:
        for i in range(60):
            about = {"party": f"p{len(rows) // 2 % 70}", "year": 1990 + i % 10, "note": SCRIPT}
            rows.append({"language": lang, "text": text(lang, i % 2, 3), **about})
    # With a stop word between its words, it is no near copy of the others.
    parts = (
        "Opening.",
        text("en", 1, 80, " or "),
        text("en", 0, 5, " or "),
        "Closing &amp; <b>last</b>.",
    )
    long = " ".join(parts)
    more = {
        "long": ("en", long + " Comet." * 4),
        "lone": ("en", text("en", 0, 10)),
        "copy": ("fr", copied := text("fr", 0, 8)),
        "same": ("fr", copied),
        "near": ("fr", f"{copied} Messe."),
    }
    for name, (lang, each) in more.items():
        rows.append({"id": name, "language": lang, "text": each, "party": name, "year": 1995})
    return [{"id": f"d{i}"} | row for i, row in enumerate(rows)]


@pytest.fixture(scope="module")
def model(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    corpus = dtopics.prepare(study_rows(), list(WORDS), folder / "corpus", client=client)
    lists = {
        lang: {CHURCH: church.split(), TREATY: treaty.split()[1:]}
        for lang, (church, treaty) in WORDS.items()
    }
    lists["en"][RARE] = ["comet"]
    how = {"keywords": lists, "dictionary": "none", "out": folder / "model", "client": client}
    fitted = TopicModel(n_topics=4).fit(corpus, 20, **how)
    (folder / "names.csv").write_text(f"topic,name,hide\n0,{CHURCH},\n1,{TREATY},\n2,{RARE},\n3,,x")
    return fitted.name(folder / "names.csv")


@pytest.fixture(scope="module")
def written(model, tmp_path_factory):
    out = tmp_path_factory.mktemp("written") / "report.html"
    return out.as_uri(), dtopics.write_report(model, out, by="PARTY")


@pytest.fixture(scope="module")
def phone(browser):
    """One page for all the tests, since opening one takes longer than they do."""
    opened, errors = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True), []
    opened.set_default_timeout(15_000)
    opened.on("pageerror", lambda error: errors.append(str(error)))
    opened.on("console", lambda line: errors.append(line.text))
    yield opened
    opened.close()
    assert not errors


@pytest.fixture
def page(phone, written):
    phone.set_viewport_size({"width": 390, "height": 800})
    phone.goto(f"{written[0]}#topic-0")
    phone.wait_for_selector("#topic-name:has-text('Topic 0:')")
    return phone


def broken_words(page, selector):
    """Those that run over two lines, or out of their element."""
    return page.locator(selector).evaluate_all(
        r"""(nodes) => nodes.flatMap((node) => {
          const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT), found = [];
          while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/\S+/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            const lines = new Set([...range.getClientRects()].map((box) => box.top));
            if (lines.size > 1 || node.scrollWidth > node.clientWidth + 1) found.push(word[0]);
          }
          return found;
        })"""
    )


def test_each_language_has_its_own_distinct_documents_with_their_metadata(page, model):
    for lang in WORDS:
        wanted = model.documents(0, lang)
        shown = page.locator(f"#typical [data-lang={lang}]")
        assert shown.locator("strong").all_text_contents() == wanted["id"].tolist()
        first = wanted.iloc[0].dropna()
        assert shown.locator("dl").first.locator("dd").all_text_contents() == [
            str(first[name]) for name in ("party", "year", "note") if name in first
        ]
        assert set(shown.locator("mark").all_text_contents()) & set(WORDS[lang][0].split())
    assert (
        len({"copy", "same", "near"} & {*page.locator("#typical strong").all_text_contents()}) == 1
    )
    assert SCRIPT in page.text_content("#typical")
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]


def test_a_long_document_opens_at_its_passage_and_can_be_read_on(page, model, tmp_path):
    dtopics.write_report(model, tmp_path / "all.html", quotes=40)
    page.goto(f"{(tmp_path / 'all.html').as_uri()}#topic-0")
    page.tap("[data-lang=en] summary")
    quote = page.locator(".quote", has=page.get_by_text("long", exact=True))
    passage = quote.locator("blockquote").inner_text().lower()
    assert sum(map(passage.count, WORDS["en"][0].split())) == 40
    assert sum(map(passage.count, WORDS["en"][1].split())) <= 16
    quote.get_by_text("Read on").tap()
    text = quote.locator("blockquote").inner_text()
    assert text.startswith("… ")
    assert 5800 < len(text.strip("… ")) <= 6000
    assert "Closing & last." in text
    assert "only this part" in quote.inner_text()
    assert 0 <= quote.locator(".passage").bounding_box()["y"] < 800


def test_it_says_how_much_it_quotes(page, model, written):
    quoted = model.documents().drop_duplicates("id")
    found = re.search(r"quotes (\d+) of the 305 documents.* about (\d+)% .*party, year", written[1])
    assert int(found[1]) == len(quoted)
    tokens = as_fitted(model).corpus.lengths().sum(axis=0)
    whole = tokens[np.isin(model.pair_ids, quoted["id"])].sum() / tokens.sum()
    assert int(found[2]) == pytest.approx(100 * whole, abs=1)
    assert written[1] in page.inner_text("#quoted")


def test_it_takes_several_columns_and_can_quote_nothing(page, model, tmp_path):
    said = dtopics.write_report(
        model, out := tmp_path / "r.html", by=["party,year", "party"], quotes=0
    )
    assert said == "The report quotes no document."
    assert not re.search(r'Opening|"d\d+"|hacked', out.read_text("utf-8"))
    page.goto(out.as_uri())
    assert [text[15:] for text in page.locator("#findings h2").all_inner_texts()] == [
        "language",
        "party and year",
        "party",
        "year",
    ]
    assert not page.is_visible("#documents")


def test_a_column_that_is_left_out_or_unknown_is_named(model):
    with pytest.warns(DtopicsWarning, match=r"not compare by 'party' \(75 values\).*`by`"):
        assert report_data(as_fitted(model))["not_compared"] == ["party"]
    with pytest.raises(InputError, match=r"no column 'parti'\. Did you mean 'party'"):
        report_data(as_fitted(model), ["parti"])


def test_the_limits_keep_the_main_languages_and_the_largest_groups(model, monkeypatch):
    monkeypatch.setattr(quotes, "_MOST_QUOTES", 6)
    monkeypatch.setattr(groups, "_MOST_GROUPS", 10)
    data = report_data(as_fitted(model), ["party"])
    typical = data["quotes"]["typical"]
    main = np.argsort(-as_fitted(model).topic_totals[:, 1], kind="stable")[:2]
    assert {lang for lang, own in enumerate(typical) if own[1]} == set(main)
    assert sum(len(found or ()) for own in typical for found in own) <= 6
    assert (data["groups"][1]["documents"], data["groups"][1]["n_groups"]) == ([6] * 10, 75)


def test_excerpts_shrink_to_fit_the_file(model, monkeypatch):
    monkeypatch.setattr(quotes, "_MOST_BYTES", 3 * 5 * 100 * 900)
    english = report_data(as_fitted(model), top=100)["quotes"]["typical"][1][0]
    assert 800 < max(len("".join(each["text"]).encode()) for each in english) <= 900


def test_groups_have_counts_and_a_lone_document_does_not_lead(page, model):
    table = model.compare("party").query("topic == 0").set_index("party")
    assert table["share"]["lone"] > 0.9
    rows = page.locator("#shares > div").nth(1).locator(".group > :first-child").all_text_contents()
    assert sorted(rows) == sorted(
        f"{party} {n} document{'s' * (n > 1)}" for party, n in table["documents"].items()
    )
    assert rows.index("lone 1 document") >= 70


@pytest.mark.parametrize("width", [390, 1280])
def test_no_word_is_cut_or_broken(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(page.url.replace("topic-0", "topic-1"))
    page.wait_for_selector("#words :text('staatsangehörigkeitsgesetz')")
    assert broken_words(page, "#words button, .group > span, .bar > *") == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.locator("header").bounding_box()["height"] < 75


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("états-unis", ["états", "unis"]),
        ("l'Eglise", ["église"]),
        ("l’égli", ["église"]),
        ("king’s", ["king"]),
        ("«STRASSE»", ["straße"]),
        ("اسقف", ["أسقف"]),
        ("سَلَام", ["سلام"]),
        ("दिल", ["दिल"]),
        ("दाल", ["दाल"]),
        ("दूल", []),
    ],
)
def test_search_finds_a_word_as_people_type_it(page, query, words):
    page.fill("#query", query)
    found = page.locator("#found strong").all_inner_texts()
    assert [each for each in found if not re.search("[ -]", each)] == words
    assert ("No word" in page.inner_text("#found")) == (not words)


def test_search_finds_names_numbers_and_phrases(page):
    for query, topic in [("freedom relig", f"0 {CHURCH}"), ("topic 1", f"1 {TREATY}")]:
        page.fill("#query", query)
        assert page.locator("#found .named a").all_inner_texts() == [topic]
        assert "No word" not in page.inner_text("#found")
    page.fill("#query", "etats unis")
    assert page.locator("#found strong").first.inner_text() == "états-unis"


def test_right_to_left_text_keeps_its_order(page):
    page.evaluate("report.topics[1][1] = 'معاهدات دولية'")
    page.fill("#query", "سفارة")
    lefts = page.locator("#found .chip").first.evaluate(
        """(chip) => [chip.firstChild.firstChild, chip.firstChild.lastChild, chip.lastChild]
          .map((node) => (range = new Range(), range.selectNode(node), range))
          .map((range) => range.getBoundingClientRect().left)"""
    )
    assert lefts == sorted(lefts)  # the number, the name, the share
    assert page.locator("[data-lang=ar] blockquote").first.get_attribute("dir") == "rtl"
    page.reload()


def test_the_map_has_every_name_and_marks_a_rare_topic(page):
    lines = page.locator("#map [data-topic='0'] text").all_text_contents()
    assert len(lines) > 2
    assert " ".join(lines) == f"0 {CHURCH}"
    assert page.inner_text("#map-key") == f"2 {RARE} rare"
    assert not page.is_visible("#doubt")
    page.tap("#map-key a")
    page.wait_for_selector("#doubt:has-text('Hardly any text')")
    assert "English keywords comet" in page.inner_text("#keywords")


def test_a_drifted_topic_says_where(page, model, tmp_path):
    drifted = dtopics.load(as_fitted(model).folder.url)
    entry = as_fitted(drifted).manifest["keywords"]
    entry["words"]["de"][1] = entry["words"]["de"][0]  # words that the topic does not hold
    dtopics.write_report(drifted, tmp_path / "r.html")
    page.goto(f"{(tmp_path / 'r.html').as_uri()}#topic-1")
    assert "drifted from its keywords in German." in page.inner_text("#doubt")
    assert f"{TREATY} drifted in de" in page.inner_text("#map-key")
    assert "in German." in page.text_content("#all-topics")


def test_a_link_to_a_topic_that_is_not_there_says_so(page, written):
    for number, heading in [(HIDDEN, "Topic 3 is hidden"), (4, "There is no topic 4")]:
        page.goto(f"{written[0]}#topic-{number}")
        page.wait_for_selector(f"#topic-name:text-is('{heading}')")
        assert page.url.endswith(f"#topic-{number}")
        assert not page.is_visible("#words")
    page.tap("#next")
    page.wait_for_selector("#topic-name:has-text('Topic 0:')")
    assert page.is_visible("#words")


def test_the_timeline_answers_to_touch_and_keys(page, model):
    table = model.compare("year").query("topic == 0").set_index("year")

    def assert_reads(year):
        share, documents = table.loc[year, ["share", "documents"]]
        found = re.fullmatch(r"(\d+): (.*?)%.*, in (\d+) documents", page.inner_text(".reading"))
        assert list(map(float, found.groups())) == pytest.approx(
            [year, 100 * share, documents], abs=0.06
        )

    page.locator(".timeline").scroll_into_view_if_needed()
    mark = page.locator(".timeline circle").nth(5).bounding_box()
    page.touchscreen.tap(mark["x"] + 8, mark["y"])
    assert_reads(1995)
    for key, year in [("ArrowLeft", 1994), ("End", 1999), ("ArrowRight", 1999), ("Home", 1990)]:
        page.press(".timeline", key)
        assert_reads(year)


def test_the_focus_follows_a_link_but_stays_on_a_step(page):
    page.fill("#query", "treaty")
    page.locator("#found a").first.press("Enter")
    page.wait_for_selector("#topic:focus :text('Topic 1:')")
    page.press("#next", "Enter")
    page.wait_for_selector("#topic-name:has-text('Topic 2:')")
    assert page.evaluate("document.activeElement.id") == "next"
    page.press("#groups-link", "Enter")
    page.wait_for_selector("#groups:focus")
