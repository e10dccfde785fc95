import json

import pytest
from typer.testing import CliRunner

from dtopics import Corpus, InputError
from dtopics.cli.app import app


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Run the command in this process, and give what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return CliRunner().invoke(app, ["prepare", *arguments], catch_exceptions=False).stdout

    return run


def test_the_summary_tells_what_was_left_out(prepare, tmp_path):
    (tmp_path / "p.csv").write_text("Title\nen;es\nCats, cats and a dog;Gatos gato\n;\nCat;\n")
    shown = prepare("p.csv", "--langs=en,es", "--out=c", "--min-count=2")
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert lines[0].startswith("1 pair and 1 lone document in ")
    assert lines[3:] == [
        "en 2 0 3 1 2",
        "es 1 0 2 1 1",
        "Dropped the tokens of words seen fewer than 2 times: 1 en.",
        "Skipped lines above the header: 1.",
        "Skipped empty rows: 1.",
    ]


def test_options_reach_the_corpus(prepare, tmp_path):
    (tmp_path / "en.txt").write_bytes("d1 X The cafés of dogs".encode("cp1252"))
    (tmp_path / "stop.txt").write_text("# my list\nDogs | animals\nof,\n")
    options = ["--no-stem", "--stopwords=en=stop.txt", "--format=mallet", "--encoding=cp1252"]
    common = ["--langs=en", "--out=c", "--min-count=1", "--json"]
    assert json.loads(prepare("en.txt", *options, *common))["languages"]["en"]["tokens"] == 2
    assert Corpus.open(tmp_path / "c").vocabulary("en").terms == ["cafés", "the"]
    for wrong in (["--stopwords=stop.txt"], ["--stopwords=en=stop.txt"] * 2):
        with pytest.raises(InputError, match="LANG=FILE"):
            prepare("en.txt", *wrong, *common)


@pytest.mark.slow
def test_a_mistake_is_one_message(cli, tmp_path):
    (tmp_path / "p.jsonl").write_text('{"en": "a"}\nbroken\n')
    done = cli("prepare", "p.jsonl", "--langs=en", "--out=c", cwd=tmp_path, code=2)
    assert done.stderr.startswith("error: p.jsonl, line 2 is not a JSON object")
    assert done.stderr.count("\n") == 1
    assert not list(tmp_path.glob("c/*"))
