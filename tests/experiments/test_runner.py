import json
import os
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import InputError
from dtopics.evaluation.perplexity import perplexity
from dtopics.experiments import runner, topic_cells
from dtopics.experiments.folds import make_folds
from dtopics.experiments.runner import run_experiment
from dtopics.settings import Split
from tests.planted import planted_pairs

TEXT = '[corpora.toy]\nsource = "pairs.jsonl"\nlangs = ["en", "es"]\npretokenized = true\n'
pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")

EIGHTY = SimpleNamespace(n_pairs=80)  # all that folds ask of a corpus
SMALL = 'topics = 4\nsweeps = 3\nmeasures = "perplexity"\n'


def write_pairs(folder, pairs):
    pairs.to_json(folder / "pairs.jsonl", orient="records", lines=True)


@pytest.fixture
def run(client, tmp_path, monkeypatch):
    """Run a config's text, by default without the slow plots."""
    write_pairs(tmp_path, planted_pairs(40))

    def run(config, out="out", reports=False, **how):
        (tmp_path / "grid.toml").write_text(config)
        with monkeypatch.context() as patch:
            if not reports:
                patch.setattr(runner, "write_reports", lambda *_: None)
            how = how if "workers" in how else {"client": client, **how}
            return run_experiment(tmp_path / "grid.toml", tmp_path / out, **how)

    return run


def figures(done, measure):
    return done.results[done.results["measure"] == measure]


@pytest.mark.slow
def test_a_grid_on_one_thread_writes_everything_and_equals_two_threads(run, tmp_path):
    config = 'models = ["bilda", "lambda-segbilda-b"]\ntopics = [2, 4]\nsweeps = 5\nfolds = 2\n'
    config += "lambdas = 0.5\nsize = 10\n" + TEXT
    done = run(config, workers=1, reports=True)
    assert (done.ran, done.kept, done.failed) == (8, 0, {})
    assert len(figures(done, "npmi")) == len(figures(done, "mrr_kl")) == 16
    pd.testing.assert_frame_equal(done.results, run(config, "other").results)

    out = tmp_path / "out"
    assert pd.read_parquet(out / "results.parquet")["value"].equals(done.results["value"])
    own = figures(done, "npmi").query("model == 'bilda' and topics == 2 and lang == 'es'")["value"]
    assert f"| 2 | es | {own.mean():.3f} ± {own.std():.3f} |" in (out / "tables.md").read_text()
    assert rf"2 & es & {own.mean():.3f} $\pm$" in (out / "tables.tex").read_text()
    assert set(pd.read_parquet(out / "tests.parquet")["n"]) == {2}
    plots = {"perplexity_by_topics", "perplexity_by_sweep", "lambdas", "mrr_by_model"}
    assert {file.stem for file in out.glob("*.png")} == plots


@pytest.mark.slow
def test_a_held_out_pairs_text_cannot_reach_its_folds_model(run, tmp_path):
    config = 'models = "lambda-segbilda-b"\ntopics = 4\nsweeps = 45\nfolds = 2\nshuffle = false\n'
    config += 'measures = "perplexity"\nkeep_models = true\n' + TEXT
    pairs, models, scores = planted_pairs(40), [], []
    # Three times in training is under min_count, and the held-out pair would lift it over.
    pairs.loc[30, "en"] += "\nrare rare rare"
    for text in (pairs["en"][0], "rare new en1w1 en3w2\n" * 200):
        pairs.loc[0, "en"] = text
        write_pairs(tmp_path, pairs)
        rows = figures(run(config), "perplexity_linked").query("lang == 'en'")
        models.append([dtopics.load(tmp_path / "out" / "models" / key) for key in rows["cell"]])
        scores.append(rows["value"].iloc[0])
    (before, other_before), (after, other_after) = models
    assert before.vocabulary("en") == after.vocabulary("en")
    assert np.array_equal(before.topic_word("en"), after.topic_word("en"))
    assert np.array_equal(before.lambdas, after.lambdas)
    assert scores[0] != scores[1]
    assert other_before.vocabulary("en") != other_after.vocabulary("en")


@pytest.mark.slow
def test_finished_cells_are_kept_and_stale_ones_are_not(run, tmp_path):
    def counts(config, **how):
        done = run(config + TEXT, **how)
        return done.ran, done.kept

    assert counts(SMALL) == (1, 0)
    assert counts("seeds = [0, 1]\n" + SMALL) == (1, 1)
    assert counts('title = "Renamed"\n' + SMALL) == (0, 1)
    assert counts(SMALL, overwrite=True) == (1, 0)
    for change in ("beta = 0.1", "split_seed = 1", "held_out = 5", "window = 5"):
        assert counts(f"{change}\n{SMALL}") == (1, 0), change
    write_pairs(tmp_path, planted_pairs(40))
    assert counts(SMALL) == (0, 1)
    write_pairs(tmp_path, planted_pairs(40, seed=5))
    assert counts(SMALL) == (1, 0)


@pytest.mark.slow
def test_a_stopped_run_goes_on(run):
    def stop(stage, done, total):
        if stage == "Cells" and done == 1:
            raise KeyboardInterrupt

    config = "seeds = [0, 1, 2, 3, 4, 5, 6, 7]\n" + SMALL + TEXT
    with pytest.raises(KeyboardInterrupt):
        run(config, progress=stop)
    done = run(config)
    assert 0 < done.kept < 8
    assert figures(done, "perplexity_linked")["seed"].nunique() == 8


@pytest.mark.slow
def test_a_failed_cell_loses_no_other_and_runs_once_mended(run, tmp_path):
    config = 'models = ["lambda-bilda", "bilda"]\nlambdas = "l.csv"\n' + SMALL + TEXT
    table = pd.DataFrame({"id": [f"p{number}" for number in range(40)], "lambda": 0.5})
    table[1:].to_csv(tmp_path / "l.csv", index=False)
    done = run(config, reports=True)
    ((cell, reason),) = done.failed.items()
    assert cell == "toy lambda-bilda, fold 0, seed 0"
    assert "has no λ for 1 of the 40 pairs" in reason
    assert reason[-20:] in (tmp_path / "out" / "tables.md").read_text()
    assert set(done.results["model"]) == {"bilda"}

    for value in (0.5, 0.25):
        table.assign(**{"lambda": value}).to_csv(tmp_path / "l.csv", index=False)
        done = run(config)
        assert (done.ran, done.kept, done.failed) == (1, 1, {})
        assert figures(done, "lambda_share").query("value == 1")["step"].tolist() == [value * 20]


@pytest.mark.slow
def test_vectors_are_scored_and_give_lambdas(run, client, tmp_path, monkeypatch):
    def pairs(n, seed):
        """Word vectors read every digit as 0, so these words have letters instead."""
        letters = str.maketrans("0123456789", "abcdefghij")
        return planted_pairs(n, seed=seed).map(lambda text: text.translate(letters))

    write_pairs(tmp_path, pairs(40, 0))
    text = "\n".join(pairs(400, 2)["en"])
    (tmp_path / "a.txt").write_text(text)
    (tmp_path / "b.txt").write_text(text.replace("en", "es"))
    (tmp_path / "d.tsv").write_text("".join(f"en{k}wa\tes{k}wa\n" for k in "abcd"))
    (tmp_path / "s.tsv").write_text("enawa\tenawb\t9\nenawa\tenbwb\t1\nencwa\tendwb\t1\n")
    config = 'means = "plain"\n'
    config += 'models = "lambda-bilda"\nlambdas = "v"\nkeep_models = true\nshuffle = false\n'
    config += SMALL + TEXT + '[vectors.v]\ntext = ["a.txt", "b.txt"]\nlangs = ["en", "es"]\n'
    config += 'pretokenized = true\nalign = "mono"\ndim = 16\nsample = 0\nepochs = 3\n'
    config += 'translation = "d.tsv"\nsimilarity = { en = "s.tsv" }\nneighbours = "enawa"\n'
    done = run(config, reports=True)
    assert (done.ran, done.failed) == (2, {})
    assert figures(done, "similarity")["value"].item() > 0.8
    assert figures(done, "translation_coverage")["value"].tolist() == [1, 1]
    assert figures(done, "neighbours")["text"].str[:3].tolist() == ["ena", "esa"]

    # The saved model finds the same λ from the vectors as its fold did.
    rows, (vectors,) = figures(done, "perplexity_completion"), (tmp_path / "out/vectors").iterdir()
    model, held = tmp_path / "out/models" / rows["cell"].iloc[0], pairs(4, 0)
    for how in ({}, {"lambdas": vectors, "means": "plain"}, {"lambdas": "auto"}):
        scores = [result.completion for result in perplexity(model, held, **how, client=client)]
        assert (scores == pytest.approx(rows["value"].tolist())) == (how != {"lambdas": "auto"})

    spy = Mock(wraps=topic_cells.pair_lambdas)
    monkeypatch.setattr(topic_cells, "pair_lambdas", spy)
    centred = run(config.replace("plain", "centred").replace("topics = 4", "topics = [4, 3]"))
    assert (centred.ran, centred.kept, spy.call_count) == (2, 1, 1)
    assert figures(centred, "perplexity_completion")["value"].tolist()[:2] != rows["value"].tolist()

    # Files count by their content, not by when they were written.
    for name in ("a.txt", "d.tsv", "pairs.jsonl"):
        os.utime(tmp_path / name, (0, 0))
    assert run(config).ran == 0
    (tmp_path / "d.tsv").write_text("enawa\tesawa\n")
    assert run(config).ran == 1


def test_a_folder_of_other_files_is_refused(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "tables.md").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        run(SMALL + TEXT)


@pytest.mark.parametrize(
    ("split", "held", "training"),
    [
        (Split(), [8], 72),
        (Split(folds=3), [27, 27, 26], 53),
        (Split(folds=2, held_out=0.25, pairs=40), [10, 10], 30),
        (Split(folds=4, held_out=5), [5] * 4, 75),
    ],
)
def test_folds_are_disjoint(split, held, training):
    folds = make_folds(EIGHTY, split, "toy")
    assert [len(fold.held_rows) for fold in folds] == held
    assert len(np.unique(np.concatenate([fold.held_rows for fold in folds]))) == sum(held)
    assert len(folds[0].training_rows) == training
    assert not any(np.isin(fold.held_rows, fold.training_rows).any() for fold in folds)


@pytest.mark.parametrize("split", [Split(folds=81), Split(held_out=80), Split(3, 30)])
def test_impossible_folds(split):
    with pytest.raises(InputError, match="Change folds or held_out"):
        make_folds(EIGHTY, split, "toy")


@pytest.mark.slow
def test_the_command(cli, tmp_path):
    write_pairs(tmp_path, planted_pairs(40))
    (tmp_path / "grid.toml").write_text(SMALL + TEXT + TEXT.replace("toy", "other"))
    command = ["experiment", tmp_path / "grid.toml", "--out", tmp_path / "out", "--workers", 1]
    printed = json.loads(cli(*command, "--only", "toy", "--json").stdout)
    assert (printed["ran"], {row["corpus"] for row in printed["results"]}) == (1, {"toy"})
    assert "--only names no table 'tyo'" in cli(*command, "--only", "tyo", code=2).stderr
