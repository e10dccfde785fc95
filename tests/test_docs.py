"""The manual is true: its examples run, its links lead somewhere, and its reference is current."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import dtopics
from scripts.maintenance.reference import pages
from tests.examples import EXAMPLE, SAMPLES, run_examples

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(text(page))])
def test_examples_run(page, tmp_path, cli):
    run_examples(text(page), tmp_path, cli)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text(page)):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text("README.md")] == []


def test_the_reference_is_up_to_date():
    stale = [path.name for path, wanted in pages().items() if text(path) != wanted]
    assert not stale, "Run python -m scripts.maintenance.reference"


def test_the_citation_has_this_version():
    assert f"\nversion: {dtopics.__version__}\n" in text("CITATION.cff")


def test_the_demo_prints_the_manuals_topics_and_commands_that_repeat_them(tmp_path, cli):
    def words(printed):
        return set(re.findall(r"(?m)\b(?:en|es) {3,}(\w+(?: \w+){5})\b", printed))

    printed = cli("demo", "--out", "demo", cwd=tmp_path).stdout
    assert len(words(printed)) == 12
    assert words(text("docs/guide/first-topics.md")) == words(printed)
    assert set() < words(text("README.md")) < words(printed)

    kept = {path.name for path in (tmp_path / "demo").iterdir()}
    assert kept == {"comments.csv", "dictionary.csv", "pairs.jsonl", "corpus", "model"}
    commands = re.findall(r"(?m)^    dtopics (.*)", printed)
    repeated = "".join(cli(*shlex.split(each), cwd=tmp_path / "demo").stdout for each in commands)
    assert words(repeated) == words(printed)


@pytest.mark.filterwarnings("ignore:The dictionary covers")
def test_the_sample_gives_its_subjects_and_its_planted_difference(client):
    comments = pd.read_csv(SAMPLES / "comments.csv")
    corpus = dtopics.prepare(comments, ["en", "es"], client=client)

    def is_right(seed):
        model = dtopics.TopicModel(n_topics=6, seed=seed)
        model.fit(corpus, dictionary=SAMPLES / "dictionary.csv", client=client)
        shares = model.compare(["subject", "language"]).sort_values("share")
        homes = shares.groupby(["subject", "language"])["topic"].last().unstack()
        tests = model.differences("party")
        found = set(tests["topic"][tests["finding"]])
        is_aligned = homes["en"].is_unique and homes["en"].equals(homes["es"])
        return is_aligned and found >= {homes["en"]["energy"], homes["en"]["housing"]}

    assert sum(map(is_right, range(5))) >= 4
