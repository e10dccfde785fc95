"""The scripts must keep up with the package.

Most are too slow to run here, so mypy checks their calls. Those that depend on what types cannot
show, such as a stored format or the dashboard's messages, run at a tiny size.
"""

import re
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import dtopics
from dtopics.topic_model import as_fitted
from scripts.data.synthetic import Synthetic
from scripts.maintenance import fixtures
from scripts.maintenance.plant_faults import FAULTS
from scripts.speed import monitoring, projection

ROOT = Path(__file__).parents[1]
SCRIPTS = {
    f"{file.parent.name}.{file.stem}": file for file in sorted(ROOT.glob("scripts/*/[!_]*.py"))
}
# These cannot be installed on every Python.
PEERS = ("gensim", "mwparserfromhell")


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_starts_and_gives_its_help(name, monkeypatch, capsys):
    for peer in PEERS:
        if peer in SCRIPTS[name].read_text("utf-8") and not find_spec(peer):
            pytest.skip(f"{peer} is not installed")
    monkeypatch.setattr(sys, "argv", [name, "--help"])
    with pytest.raises(SystemExit) as ending:
        runpy.run_module(f"scripts.{name}", run_name="__main__", alter_sys=True)
    assert ending.value.code == 0
    opening = SCRIPTS[name].read_text("utf-8").removeprefix('"""').split()[:4]
    assert " ".join(opening) in " ".join(capsys.readouterr().out.split())


def test_the_readme_lists_every_script():
    listed = re.findall(r"(?m)^\| `(\w+\.\w+)` ", (ROOT / "scripts/README.md").read_text("utf-8"))
    assert sorted(listed) == sorted(SCRIPTS)


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.name)
def test_a_planted_fault_has_its_place(fault):
    source = (ROOT / "dtopics" / fault.file).read_text("utf-8")
    assert source.count(fault.right) == 1
    compile(source.replace(fault.right, fault.wrong), fault.file, "exec")
    assert (ROOT / "tests" / fault.tests).exists()


def test_the_synthetic_model_has_the_planted_topics(tmp_path):
    synthetic = Synthetic(60, n_topics=5, topics_of_pair=2, n_words=(500, 300))
    model = synthetic.write_model(synthetic.write_corpus(tmp_path / "corpus"), tmp_path / "model")
    for lang in model.langs:
        planted = [{word.partition("r")[0] for word in top} for top in model.top_words(lang, 5)]
        assert planted == [{f"t{topic}"} for topic in range(5)]
    corpus = dtopics.Corpus.open(tmp_path / "corpus")
    first_word = corpus.vocabulary("fr").terms[corpus.documents("fr").words[0]]
    assert corpus.texts("fr")[0].as_py().split()[0] == first_word


@pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")
def test_the_fixtures_open_with_their_documents(tmp_path):
    fixtures.main(tmp_path)
    for name in ("model", "updated"):
        model = dtopics.load(tmp_path / name)
        assert model.pair_ids == [pair[0] for pair in fixtures.PAIRS]
        assert model.names["name"][0] == "First"
    assert "=== README.md" in (tmp_path / "examples.txt").read_text("utf-8")


def test_the_monitored_fit_reads_the_feed_to_its_end(planted):
    monitoring.fit(planted, 2, monitored=True)  # raises whatever went wrong with the feed
    monitoring.fit(planted, 2, monitored=False)


def test_the_projection_counts_bytes_only_between_workers(studied):
    alone, together = (projection.count_steps(as_fitted(studied), n, cores=1) for n in (1, 2))
    assert all(each.busiest == 0 for each in alone.values())
    assert all(each.busiest > 100 and each.sampling > each.slowest for each in together.values())
