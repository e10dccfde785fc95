"""The vector commands, one after another on the bundled sample."""

import json
from importlib.resources import files

import pandas as pd
import pytest
from typer.testing import CliRunner

from dtopics import Corpus, InputError, prepare
from dtopics.cli.app import app
from dtopics.readers.lambdas import read_origin

SAMPLE = files("dtopics.cli") / "sample" / "pairs.jsonl"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("vectors")
    pairs = pd.read_json(str(SAMPLE), lines=True)
    for lang in ("en", "es"):
        (folder / lang).write_text("".join(text.replace("\n", " ") + "\n" for text in pairs[lang]))
    prepare(str(SAMPLE), ["en", "es"], folder / "corpus", client=client)
    texts = [folder / "en", folder / "es", "--langs", "en,es", "--min-count", 2]
    run("embed", *texts, "--out", folder / "v", "--dim", 32, "--sample", 1e-3, "--workers", 1)
    return folder


def test_repeated_options_train_every_combination(folder, tmp_path):
    texts = [folder / "en", folder / "es"]
    arguments = [*texts, *texts[::-1], "--langs", "en,es", "--langs", "es,en", "--epochs", 1]
    arguments += ["--method", "biskip", "--method", "bilbowa", "--align", "mono", "--dim", 8]
    results = json.loads(run("embed", *arguments, "--out", tmp_path, "--json"))
    names = [f"{pair}-{how}-8" for pair in ("en-es", "es-en") for how in ("biskip-mono", "bilbowa")]
    assert [result["out"] for result in results] == [str(tmp_path / name) for name in names]
    assert all((tmp_path / name / "es.vec").read_text().split()[1] == "8" for name in names)
    with pytest.raises(InputError, match="two text files for each --langs"):
        run("embed", texts[0], "--langs", "en,es", "--out", tmp_path / "x")


def test_lambdas_shows_what_it_wrote_and_keeps_its_origin(folder, tmp_path):
    arguments = ["lambdas", folder / "corpus", "--vectors", folder / "v", "--means", "plain"]
    arguments += ["--out", tmp_path / "l.parquet"]
    shown = run(*arguments)
    summary = json.loads(run(*arguments, "--overwrite", "--json"))
    written = pd.read_parquet(tmp_path / "l.parquet").set_index("id")["lambda"]
    assert len(written) == summary["pairs"] == 60
    assert summary["least_comparable"][0]["id"] == written.idxmin()
    assert summary["most_comparable"][0]["lambda"] == written.max()
    assert sum(band["pairs"] for band in summary["histogram"]) == 60
    assert read_origin(tmp_path / "l.parquet") == {
        "corpus": Corpus.open(folder / "corpus").fingerprint,
        "vectors": str(folder / "v"),
        "means": "plain",
    }
    with pytest.raises(InputError, match="must end in"):
        run(*arguments[:-1], tmp_path / "l.tsv")
    for part in ("█", "tokens with a vector", summary["most_comparable"][0]["title"]):
        assert part in shown


@pytest.mark.slow
def test_each_evaluation_reports_its_coverage(folder, tmp_path):
    (tmp_path / "scores").write_text("the a 9\nthe of 5\nand in 1\nqq the 2\n")
    (tmp_path / "words").write_text("and y\nqq la\n")
    commands = {
        "similarity": ([tmp_path / "scores", "--lang", "en"], 0.75, "3 of 4"),
        "translation": ([tmp_path / "words", "--langs", "en,es"], 0.5, "50.0%"),
        "neighbours": (["and", "--lang", "en", "--metric", "euclidean"], 1, "and in es"),
        "tsne": (["and", "--lang", "en", "--out", tmp_path / "p.png", "--overwrite"], 1, "1 of 1"),
    }
    for name, (arguments, coverage, text) in commands.items():
        assert text in run("evaluate", name, folder / "v", *arguments)
        result = json.loads(run("evaluate", name, folder / "v", *arguments, "--json"))
        assert (result[0] if isinstance(result, list) else result)["coverage"] == coverage
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")

    arguments = ["classification", folder / "v", SAMPLE, "--langs", "en,es", "--label", "subject"]
    assert "token coverage" in run("evaluate", *arguments)
    across = json.loads(run("evaluate", *arguments, "--json"))[0]
    assert across["accuracy"] > 0.6 > across["majority"]


def test_monolingual_files_go_to_the_runs_of_their_language(folder, tmp_path):
    texts = [folder / "en", folder / "es"]
    arguments = [*texts, *texts, "--langs=en,es", "--langs=en,xx", "--epochs=1", "--dim=4"]
    arguments += ["--out", tmp_path, "--json"]
    own, other = json.loads(run("embed", *arguments, "--monolingual", f"es={folder / 'es'}"))
    assert own["tokens"] == {"en": other["tokens"]["en"], "es": 2 * other["tokens"]["xx"]}
    with pytest.raises(InputError, match="with a code of --langs"):
        run("embed", *arguments, "--monolingual", "fr=more.txt")


@pytest.mark.slow
def test_a_mistake_exits_with_one_message_that_names_the_flag(folder, tmp_path, cli):
    arguments = [folder / "en", folder / "es", "--langs=en,es", "--out", tmp_path / "v"]
    done = cli("embed", *arguments, "--cross-weight=-1", code=2)
    assert done.stderr.startswith("error: --cross-weight must be")
