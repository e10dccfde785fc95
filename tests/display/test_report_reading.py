"""The report as someone who was mailed it reads it: by keyboard, on a phone and on paper."""

import re

import pytest

import dtopics
from dtopics import TopicModel
from dtopics.topic_model import as_fitted
from tests.display.samples import SCRIPT, prepare_rows, sample_rows
from tests.planted import home_of

# The lowest contrast of any visible text against what lies behind it, as WCAG defines that.
LEAST_CONTRAST = """() => {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const light = (...colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => node
    ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
  const texts = [...document.body.querySelectorAll("*")].filter((node) => node.checkVisibility()
    && [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim()));
  return Math.min(...texts.map((node) => {
    const style = getComputedStyle(node), circle = node.closest("svg a")?.querySelector("circle");
    const back = light(...behind(node), ...(circle ? [getComputedStyle(circle).fill] : []));
    const front = light(node.closest("svg") ? style.fill : style.color);
    return Math.max(back / front, front / back);
  }));
}"""


@pytest.fixture(scope="module")
def sample(tmp_path_factory, client):
    """A report of 30 topics, whose titles and name have no spaces."""
    folder = tmp_path_factory.mktemp("reading")
    rows = [row | {"title": "Long" * 50} for row in sample_rows()]
    corpus, out = prepare_rows(folder, rows, client), folder / ("model" * 20)
    model = TopicModel(n_topics=30).fit(corpus, 20, out=out, client=client)
    dtopics.write_report(model, folder / "report.html")
    return model, (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def named(studied, tmp_path_factory):
    folder = tmp_path_factory.mktemp("named")
    studied.save(folder / "m")
    model, homes = dtopics.load(folder / "m"), range(4)
    first, hidden, merged, last = homes = [home_of(model, subject) for subject in homes]
    rows = f'topic,name,hide,merge_into\n{first},"{SCRIPT}",,\n{hidden},,x,\n{merged},,,{last}\n'
    (folder / "names.csv").write_text(rows)
    dtopics.write_report(model.name(folder / "names.csv"), folder / "report.html")
    return model, homes, (folder / "report.html").as_uri()


def topic_shown(page):
    return int(re.match(r"Topic (\d+)", page.inner_text("#topic-name"))[1])


def test_every_spelling_finds_its_term(page, sample):
    model, address = sample
    page.goto(address)
    assert "120 documents in English and Spanish" in page.inner_text("#introduction")
    words = as_fitted(model).vocabulary("es")
    others = [(each, own[0]) for own in words.variants.to_pylist() for each in own[1:]]
    assert {"planetas", "planeta"} in map(set, others)
    found = page.evaluate(
        """(others) => others.filter(([spelling, usual]) => {
          $("query").value = spelling;
          $("query").dispatchEvent(new Event("input"));
          return [...$("found").querySelectorAll("strong")].some((n) => n.textContent === usual);
        }).length""",
        others,
    )
    assert found == len(others)


def test_back_shows_the_topic_of_the_address(page, sample):
    page.goto(sample[1])
    first = topic_shown(page)
    for link in ("#map [data-topic='3']", "nav [href='#training']", "#map [data-topic='5']"):
        page.click(link)
    for address, topic in [("#training", 3), ("#topic-3", 3), (".html", first)]:
        page.go_back()
        page.wait_for_selector(f"#topic-name:has-text('Topic {topic}:')")
        assert page.url.endswith(address)


@pytest.mark.parametrize("view", ["map", "list"])
def test_the_keyboard_reaches_the_details_and_every_topic(page, sample, view):
    page.goto(f"{sample[1]}#topic-7")
    page.select_option("#view", view)
    page.focus("#view")
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    wanted = page.evaluate("document.activeElement.getAttribute('href')")
    assert wanted != "#topic-7"
    page.keyboard.press("Enter")
    page.wait_for_selector(f"#topic-name:has-text('Topic {wanted[7:]}:')")
    page.focus("#view")
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    assert page.evaluate("$('topic').contains(document.activeElement)")


def test_it_fits_a_phone_and_no_bar_is_cut(page, sample):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(sample[1])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for topic in range(0, 30, 6):
        page.evaluate(f"location.hash = 'topic-{topic}'")
        page.wait_for_selector(f"#topic-name:has-text('Topic {topic}:')")
        widths = (
            "[...document.querySelectorAll('#words .pale')].map((i) => parseFloat(i.style.width))"
        )
        assert max(page.evaluate(widths)) == 100
        remarks = page.locator("#typical [data-lang=en] .heading .faint").all_text_contents()
        shares = [int(text.partition("%")[0].replace("under 1", "0")) for text in remarks]
        assert shares == sorted(shares, reverse=True)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_contrast(page, sample, named, scheme):
    page.emulate_media(color_scheme=scheme)
    for address in (sample[1], named[2]):
        page.goto(address)
        assert page.evaluate(LEAST_CONTRAST) >= 4.5
        page.select_option("#view", "list")
        page.fill("#query", "e")
        assert page.evaluate(LEAST_CONTRAST) >= 4.5


def test_names_groups_and_time(page, named):
    model, (first, hidden, merged, last), address = named
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{address}#topic-{merged}")
    assert topic_shown(page) == last
    assert f"merged with {merged}" in page.inner_text("#topic-facts")
    assert page.locator("#map circle").count() == 2
    assert not page.locator(f"[href='#topic-{hidden}']").count()
    headings = page.locator("#findings h2").all_inner_texts()
    assert [text.split()[-1] for text in headings] == ["language", "date", "outlet", "coin"]
    row = page.locator("#findings section").nth(2).locator("tbody tr").first
    found = model.compare("outlet").set_index(["outlet", "topic"]).loc["Bugle", first]
    assert row.inner_text().split()[-5:-1] == (
        f"{found['share']:.1%} {found['low']:.1%} to {found['high']:.1%}".split()
    )
    group = row.locator("td").nth(1)
    assert group.inner_text().split() == ["Bugle", str(found["documents"]), "documents"]
    # No cell is too narrow for its longest word.
    assert group.locator("bdi").evaluate(
        """(name) => {
          name.textContent = "Christendemocraten";
          return name.offsetHeight < 25 && name.offsetWidth <= name.parentNode.offsetWidth;
        }"""
    )
    row.locator("a").click()
    page.wait_for_selector(f"#topic-name:has-text('Topic {first}:')")
    assert page.inner_text("#topic-name bdi") == SCRIPT
    assert page.locator("#shares circle").count() == 16
    assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, 360]


def test_a_print_holds_every_topic_and_the_findings(page, sample, named):
    page.emulate_media(media="print", color_scheme="dark")
    page.goto(sample[1])
    text = page.inner_text("main")
    for lang in ("en", "es"):
        sizes = sample[0].assignments(lang).compute().groupby("topic")["word"].nunique()
        lists = sample[0].top_words(lang, 15)
        assert all(", ".join(lists[topic][:size]) in text for topic, size in sizes.items())
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    page.goto(named[2])
    assert "Bugle" in page.inner_text("main")
    assert not page.is_visible("#query")
