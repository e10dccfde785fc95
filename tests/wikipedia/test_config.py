from pathlib import Path

import pytest

from dtopics.errors import InputError
from dtopics.settings import MODELS
from dtopics.wikipedia.config import load_config

CONFIGS = Path(__file__).parents[2] / "configs/wikipedia"


@pytest.mark.parametrize("lang", ["fr", "de", "it", "es", "pt"])
def test_the_papers_language_pairs(lang):
    subset = load_config(CONFIGS / f"en-{lang}-subset.toml", {})
    full = load_config(CONFIGS / f"en-{lang}-full.toml", {})
    assert subset.langs == full.langs == ["en", lang]
    assert (subset.selection.pairs, full.selection.pairs) == (10_000, None)
    assert subset.run.models == MODELS


def test_arguments_come_before_the_file_whose_paths_start_beside_it(tmp_path):
    text = 'langs = "EN, fr"\r\ndumps = "dumps"\r\ndate = 2026-01-01\r\nsweeps = 5\r\ntopics = 7'
    (tmp_path / "a.toml").write_text(text, encoding="utf-8-sig")
    config = load_config(tmp_path / "a.toml", {"sweeps": 9, "topics": None, "cache": "here"})
    assert (config.langs, config.run.date) == (["en", "fr"], "20260101")
    assert (config.sweeps, config.run.topics) == (9, (7,))
    assert (config.run.dumps, config.run.cache) == (str(tmp_path / "dumps"), "here")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sweps = 5", r"a\.toml: .*Did you mean 'sweeps'"),
        ("pairs = 0", "toml: pairs must be greater than or equal to 1"),
        ("pairs = true", "pairs must be a valid integer"),
        ("topics = []", "topics must have at least 1"),
        ("topics = [5, 0]", "toml: topics must be greater"),
        ("average = 2", "no key 'average'"),
        ("models = ['lda']", "models must be .*Did you mean 'bilda'"),
        ("lambdas = nan", "lambdas must be"),
        ("lambdas = 0.5\nmodels = 'bilda'", "None of the models"),
        ("max_df = 'most'", "max_df must be"),
        ("stem = 'perhaps'", "stem must be a valid boolean"),
        ("date = 'latest'", "such as 20260101"),
        ("langs = ['en', 'en']", "two or more different"),
        ("langs = ['en', 'be-tarask', 'be-x-old']", "two or more different"),
        ("layout = 'cirus'", "Did you mean 'cirrus'"),
        ("langs = ['en', '../fr']", "not the code of a Wikipedia"),
        ("langs = ['en', 'id']", "column of pair ids.*write ind"),
        pytest.param("pairs = " + "[" * 5000, "nested too deeply", id="deep"),
        ("stopwords = { de = 'x' }", "not in langs"),
        ("pairs 5", "not valid TOML.*line 1"),
    ],
)
def test_mistakes_are_named(tmp_path, line, message):
    (tmp_path / "a.toml").write_text(line)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "a.toml", {"langs": "en,fr"})


def test_a_mistake_in_an_argument_is_not_blamed_on_the_file(tmp_path):
    (tmp_path / "a.toml").write_text('langs = "en,fr"')
    with pytest.raises(InputError, match=r"^`topics` must be"):
        load_config(tmp_path / "a.toml", {"topics": 0})
