import shutil
from pathlib import Path

import pytest

from dtopics import InputError
from dtopics.experiments.config import read_config
from dtopics.experiments.runner import run_experiment

CONFIGS = Path(__file__).parents[2] / "configs"
CORPUS = '\n[corpora.a]\nsource = "missing.jsonl"\nlangs = ["en", "es"]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topcis = 5" + CORPUS, "grid.toml: There is no key 'topcis'. Did you mean 'topics'"),
        (
            CORPUS + "min_cont = 2",
            "corpora.a: There is no key 'min_cont'. Did you mean 'min_count'",
        ),
        (CORPUS + "folds = 2", "belongs at the top of the file"),
        ('models = ["bilda", "lambda_bilda"]' + CORPUS, "Did you mean 'lambda-bilda'"),
        ("topics = [10, 0]" + CORPUS, "toml: topics must be greater than or equal to 1"),
        ("topics = []" + CORPUS, "empty list"),
        ("beta = nan" + CORPUS, "toml: beta must be"),
        ("held_out = 2.5" + CORPUS, "held_out must be a whole number or a share"),
        ("seed = 1" + CORPUS, "Did you mean 'seeds'"),
        (CORPUS + "max_df = 2", "toml: corpora.a: max_df must be"),
        ("[corpora.a]\nlangs = 'en,es'", "corpora.a: It needs a source"),
        ('[vectors.v]\ntext = ["a", "b"]\nlangs = "en,es"\ndim = [8, 0]', "vectors.v: dim must be"),
        ("lambdas = 0.5" + CORPUS, "None of the models uses lambdas"),
        ("average = 300" + CORPUS, "average cannot be more than sweeps"),
        (f"folds = 1000\nseeds = {list(range(101))}" + CORPUS, "the limit is 100,000"),
        ("topics = 5", "nothing to run"),
        ('[[corpora]]\nsource = "a"', r"as in \[corpora.NAME\]"),
        ("topics = [5" + CORPUS, "not valid TOML"),
        ("topics = " + "[" * 5000 + "]" * 5000, "nested too deeply|not valid TOML"),
        ('[vectors.v]\ntext = "one.txt"', "two items each"),
        (CORPUS, "missing.jsonl does not exist.*`data`"),
    ],
    ids=lambda value: value[:30],
)
def test_mistakes_are_named(text, message, client, tmp_path):
    (tmp_path / "grid.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        run_experiment(tmp_path / "grid.toml", tmp_path / "out", client=client)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("path", sorted(CONFIGS.glob("*.toml")), ids=lambda path: path.stem)
def test_the_bundled_configs_are_valid(path):
    config = read_config(path, None, [])
    assert config.corpora or config.vectors
    for corpus in config.corpora.values():
        for setting in corpus.grid:
            given = setting["lambdas"]
            assert given in (None, "auto", *config.vectors) or given.startswith("vectors/")


def test_only_keeps_the_vectors_that_a_corpus_needs():
    path = CONFIGS / "topics-table6-perplexity.toml"
    config = read_config(path, "/data", ["en-es"])
    assert (list(config.corpora), list(config.vectors)) == (["en-es"], ["europarl-en-es"])
    assert len(config.corpora["en-es"].grid) == 24
    assert config.path("a/b") == "/data/a/b"
    with pytest.raises(InputError, match="Did you mean 'en-es'"):
        read_config(path, None, ["en_es"])


def test_a_config_in_a_folder_with_brackets_finds_its_own_files(tmp_path):
    for folder in ("study[1]", "study1"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / f"{folder}.jsonl").write_text("{}")
    (tmp_path / "study[1]/grid.toml").write_text(CORPUS)
    config = read_config(tmp_path / "study[1]/grid.toml", None, [])
    for name in ("*.jsonl", "study[1].jsonl"):
        assert [file for file, _ in config.contents(name)] == ["study[1].jsonl"]


def test_the_quick_config_runs_as_it_stands(client, tmp_path):
    (tmp_path / "wikipedia").mkdir()
    shutil.copy(
        CONFIGS.parent / "dtopics/cli/sample/pairs.jsonl", tmp_path / "wikipedia/en-es.jsonl"
    )
    done = run_experiment(CONFIGS / "quick.toml", tmp_path / "out", data=tmp_path, client=client)
    assert (done.ran, done.failed) == (18, {})
    found = done.results.query("measure == 'mrr_hellinger'").groupby("model")["value"].mean()
    assert sorted(found.index) == ["bilda", "lambda-bilda", "segbilda-b"]
    assert found.min() > 0.55  # chance, among six pairs, is 0.41
