"""The default encoder itself. These need the extra `encoder`, which `.ci/run` installs."""

import importlib.util
import json
import re

import pytest

import dtopics
from dtopics.corpus.vectors.encoder import DEFAULT
from scripts import truths
from tests.processes import run_python

needs_extra = pytest.mark.skipif(
    importlib.util.find_spec("sentence_transformers") is None,
    reason="The extra `encoder` is not installed",
)


@needs_extra
def test_from_a_download_to_verdicts_on_real_comments(data, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    rows = truths.matched_comments(truths.collection(data, "xstance"), 0)
    rows = rows[rows["label"].isin(["Healthcare", "Education", "Immigration", "Security"])]
    rows.groupby("language").sample(500, random_state=0).to_csv(tmp_path / "rows.csv", index=False)
    how = "--langs", "de,fr", "--min-count", "2", "--encoder", "auto", "--out", "corpus"
    done = cli("prepare", "rows.csv", *how, cwd=tmp_path)
    assert re.search(rf"(?s)Downloading the encoder {DEFAULT}.* 2\d\d MB.*Encoding", done.stderr)
    assert "1,000 documents have a vector" in done.stdout
    model = dtopics.TopicModel(n_topics=6).fit(tmp_path / "corpus")
    assert (model.alignment.aligned, model.alignment.evidence) == (True, "vectors")
    transfer = dtopics.evaluate_labels(model).transfer.set_index(["train", "test"])
    assert transfer.loc[("de", "fr"), "accuracy"] > 0.75
    found = model.differences("language")["finding"]
    assert found.notna().mean() > 0.5
    assert not found.any()
    assert str(tmp_path) not in json.dumps(dtopics.Corpus.open(tmp_path / "corpus").manifest)


@needs_extra
def test_a_folder_that_is_not_there_is_not_looked_for_online():
    with pytest.raises(dtopics.InputError, match="is no folder"):
        dtopics.prepare({"en": ["text"]}, ["en"], encoder="./no/such/model")


def test_without_the_extra_the_message_says_how_to_install_it():
    code = """import sys, dtopics
sys.modules["sentence_transformers"] = None
dtopics.prepare({"en": ["text"]}, ["en"], encoder="auto")"""
    assert 'pip install ".[encoder]"' in run_python(code).stderr.splitlines()[-1]
