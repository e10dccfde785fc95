import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtopics.wikipedia.dumps.extract import is_disambiguation
from dtopics.wikipedia.dumps.pages import read_pages
from dtopics.wikipedia.dumps.spans import Span
from dtopics.wikipedia.dumps.wikitext import MAX_CHARACTERS, plain_text


@pytest.mark.parametrize(
    ("wikitext", "prose"),
    [
        ("'''Bold''' and ''slanted'' l'eau", "Bold and slanted l'eau"),
        ("[[cat]]s and [[Dog|hounds]], [[Alien: Covenant]]", "cats and hounds, Alien: Covenant"),
        ("a{{box|x={{inner|[[y]]}}\n|z=1}} b", "a b"),
        ("a {{never closed {{cut}} b", "a never closed b"),
        ("a\n{|\n|-\n| x\n{|\n| y\n|}\n|}\n\nb", "a\nb"),
        ("a\n\n{{table top}}\n|-\n| x\n! y\n|}\n\nb", "a\nb"),
        ("a <TABLE><tr><td><table>x</table>y</td></tr></TABLE> b", "a b"),
        ('a<ref name="n/m">x}}</ref> b<ref name=n /> c<REF>y</Ref >', "a b c"),
        ("a<ref>never closed", "anever closed"),
        ("a <!-- {{ x --> b <!-- never closed", "a b"),
        ("a <math>\\frac{{x}}{y}}</math> b <center>c</center>", "a b c"),
        ("<nowiki>{{kept}} R&amp;B &amp;lt;</nowiki>", "{{kept}} R&B &lt;"),
        ("a [[File:x.png|thumb|a [[link]] [sic] here]] b [[Imagen:y.JPG|z]]", "a b"),
        ("a [[Catégorie:X]] [[fr:Chat]] [[:fr:Chat|chat]]", "a chat"),
        ("[https://example.org the site] https://example.org/x [//example.org]", "the site"),
        ("a\nb\n\n== Heading ==\n* item\n# item\n:quoted __NOTOC__", "a b\nquoted"),
        ("1&nbsp;km<br/>3 < 4 &eacute;", "1 km 3 < 4 é"),
    ],
)
def test_only_prose_is_left(wikitext, prose):
    assert plain_text(wikitext, {"catégorie"}) == prose


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        ("{{Disambiguation|geo}}", True),
        ("{{ place name disambiguation }}", True),
        ("{{Homonymie}}", True),
        ("{{Begriffsklärung}}", True),
        ("__DISAMBIG__", True),
        ("{{Italic disambiguation}}", False),
        ("{{disambiguation needed|date=x}} {{Begriffsklärungshinweis}} {{Design}}", False),
        ("{{Other uses|Mercury (disambiguation)}} {{Voir homonymes|Mercure}}", False),
    ],
)
def test_disambiguation(wikitext, expected):
    assert is_disambiguation(wikitext) is expected


@pytest.mark.parametrize(
    "wikitext",
    ["{{" * 101, "\n{|" * 101, "[[" * 12 + "]]" * 12, "x" * (MAX_CHARACTERS + 1)],
    ids=["templates", "tables", "links", "size"],
)
def test_pages_past_a_limit_are_refused(wikitext):
    with pytest.raises(ValueError, match="over"):
        plain_text(wikitext)


@pytest.mark.parametrize(
    "unclosed",
    ["<ref>", "<ref ", "<a ", "[[a|", "[http://a ", "[//", "<nowiki>", "__A", "\n:", "'"],
)
def test_a_megabyte_of_unclosed_markup_ends(unclosed):
    # A scan that started again from each mark would outlast the test's time limit.
    wikitext = unclosed * (2**20 // len(unclosed)) + "\n\nend"
    assert plain_text(wikitext).endswith("end")
    assert not is_disambiguation(wikitext)


WRAPPERS = ["{{t|%s}}", "{{t|a=1\n|b=%s}}", "\n{|\n| %s\n|}\n", "<table>%s</table>"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=8))
def test_nothing_leaks_from_any_nesting(wrappers):
    inside = "[[noise]]<ref>noise</ref>"
    for wrapper in wrappers:
        inside = wrapper % f" noise {inside} noise "
    assert plain_text(f"before {inside} after").split() == ["before", "after"]


NOT_PROSE = re.compile(r"<(ref|gallery|table)|\{\||\[\[(File|Image|Category):", re.I)


@pytest.mark.slow
def test_real_pages_agree_with_a_full_parser(data):
    mwparserfromhell = pytest.importorskip("mwparserfromhell")
    [path] = data.glob("formats/enwiki-*.bz2")
    pages = [page for page in read_pages(Span(str(path))) if page.redirect is None][:6]
    ours, theirs = Counter(), Counter()
    for page in pages:
        nodes = map(str, mwparserfromhell.parse(page.wikitext, skip_style_tags=True).nodes)
        code = "".join(node for node in nodes if not NOT_PROSE.match(node))
        lines = [line for line in code.split("\n") if not line.startswith(tuple("=*#;"))]
        prose = mwparserfromhell.parse("\n".join(lines)).strip_code()
        theirs.update(re.findall(r"\w+", prose))
        ours.update(re.findall(r"\w+", plain_text(page.wikitext)))
    shared = (ours & theirs).total()
    assert shared > 20_000
    assert shared > 0.99 * max(ours.total(), theirs.total())
