import json
import subprocess
import sys

import numpy as np
import pandas as pd

import dtopics


def test_the_demo_and_what_follows_it(cli, tmp_path):
    printed = cli("demo", "--out", "demo", cwd=tmp_path).stdout
    assert "model-written" in printed
    assert any("rent" in line and "tenants" in line for line in printed.splitlines())
    assert "--overwrite" in cli("demo", "--out", "demo", cwd=tmp_path, code=2).stderr
    model = dtopics.load(tmp_path / "demo/model")
    topics = json.loads(cli("topics", "demo/model", "--top", 3, "--json", cwd=tmp_path).stdout)
    assert [topic["words"]["es"] for topic in topics] == model.top_words("es", 3)

    texts = ["El casero subió el alquiler.", "Zzz."]
    pd.DataFrame({"id": ["a", "b"], "es": texts}).to_csv(tmp_path / "new.csv", index=False)
    infer = ["infer", "demo/model", "new.csv", "--lang", "es", "--out", "theta.parquet"]
    assert "no known word, which get the prior: 1" in cli(*infer, cwd=tmp_path).stdout
    theta = np.stack(pd.read_parquet(tmp_path / "theta.parquet")["topics"])
    assert "rent" in model.top_words("en")[theta[0].argmax()]

    (tmp_path / "new.csv").write_text("id,es\na,uno\na,dos\n")
    assert "new.csv, line 3" in cli(*infer, "--overwrite", cwd=tmp_path, code=2).stderr
    assert len(pd.read_parquet(tmp_path / "theta.parquet")) == 2


def test_flags_reach_the_model(cli, planted, client, tmp_path):
    flags = "--model lambda-segbilda-s --topics 3 --sweeps 22 --seed 4 --lambdas 0.25 --alpha 0.5"
    flags += " --beta 0.2 --optimize-priors --average 4 --partitions 2 --sync-every 2 --workers 1"
    done = cli("train", planted.url, "--out", tmp_path / "model", *flags.split())
    assert (done.stdout, "sweep 22/22" in done.stderr) == ("", True)
    settings = {
        "alpha": 0.5,
        "beta": 0.2,
        "optimize_priors": True,
        "partitions": 2,
        "sync_every": 2,
    }
    same = dtopics.TopicModel("lambda-segbilda-s", 3, seed=4, **settings)
    same.fit(planted, 22, lambdas=0.25, average=4, client=client)
    found = dtopics.load(tmp_path / "model")
    np.testing.assert_array_equal(found.doc_topics("en"), same.doc_topics("en"))


def test_help_loads_nothing_heavy():
    code = (
        "import sys, dtopics.cli.app; print({'numpy', 'distributed', 'pyarrow'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_real_wikipedia_gives_aligned_topics(cli, data, tmp_path):
    cli("prepare", data / "wikipedia/en-de.jsonl.gz", "--langs", "en,de", "--out", tmp_path / "c")
    cli(
        "train",
        tmp_path / "c",
        "--model",
        "segbilda-b",
        "--topics",
        30,
        "--sweeps",
        40,
        "--out",
        tmp_path / "m",
    )
    topics = [
        topic["words"] for topic in json.loads(cli("topics", tmp_path / "m", "--json").stdout)
    ]
    couples = ["music musik", "church kirche", "city stadt", "war krieg", "species arten"]
    couples += ["king könig", "water wasser", "language sprache", "earth erde"]
    found = [
        any(english in words["en"] and german in words["de"] for words in topics)
        for english, german in map(str.split, couples)
    ]
    assert sum(found) >= 5
