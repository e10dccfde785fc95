"""Every `sh` and `python` example of the manual runs, page by page, beside the demo sample."""

import re
from pathlib import Path

import pytest

import dtopics
from tests.examples import EXAMPLE, run_examples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(text(p))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path, cli):
    run_examples(text(page), tmp_path, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


@pytest.mark.parametrize("name", dtopics.__all__)
def test_public_names_load_and_are_in_the_manual(name):
    assert getattr(dtopics, name).__doc__
    assert any(re.search(rf"[`.]{name}\b", text(page)) for page in PAGES)
