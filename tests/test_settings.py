import inspect
from pathlib import Path

import numpy as np
import pytest

import dtopics
from dtopics import InputError, settings
from dtopics.cli.app import with_flags
from dtopics.settings import Counting, Ranking, Sampling
from dtopics.validation import SettingsGroup, flag

GROUPS = [
    group for group in SettingsGroup.__subclasses__() if group.__module__ == settings.__name__
]


@pytest.mark.parametrize("group", GROUPS)
def test_defaults_pass_their_own_checks(group):
    assert group.of(**vars(group())) == group()


def test_values_get_one_form():
    found = Sampling.of(model="BiLDA", n_topics=np.int64(7), beta=1, optimize_priors=np.True_)
    assert repr(found) == repr(Sampling("bilda", 7, beta=1.0, optimize_priors=True))
    assert Ranking.of(methods="KL, js,kl").methods == ("kl", "js")
    assert Counting.of(top=5).top == (5,)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"n_topics": 0}, "`n_topics` must be greater than or equal to 1, not 0."),
        ({"n_topics": True}, "`n_topics` must be a valid integer, not 'True'."),
        ({"seed": 1.5}, "`seed` must be a valid integer, not 1.5."),
        ({"seed": None}, "`seed` must be a valid integer, not None."),
    ],
)
def test_a_bad_value_is_named(given, message):
    with pytest.raises(InputError) as raised:
        Sampling.of(**given)
    assert str(raised.value) == message


def test_only_the_command_speaks_of_flags(cli, planted, tmp_path):
    message = "`n_topics`, `overwrite=True`, `stem=False`, `average=3`, `client` and `nothing`"
    expected = "--topics, --overwrite, --no-stem, --average 3, --scheduler and `nothing`"
    assert with_flags(message) == expected
    done = cli("train", planted.url, "--out", tmp_path / "m", "--sync-every", 0, code=2)
    assert done.stderr == "error: --sync-every must be greater than or equal to 1, not 0.\n"


def test_the_model_takes_exactly_the_samplers_settings():
    defaults = inspect.signature(dtopics.TopicModel).parameters
    assert {name: each.default for name, each in defaults.items()} == vars(Sampling())
    assert "Prior of a word in a topic." in dtopics.TopicModel.__doc__


@pytest.mark.parametrize("group", [Sampling, settings.Training])
def test_the_manuals_table_has_the_declared_flags_and_defaults(group):
    page = (Path(__file__).parents[1] / "docs/methods/models.md").read_text("utf-8")
    for name, declared in group.declared().items():
        default = declared.metadata.get("unset", declared.default)
        assert f"| `{name}` | `{flag(declared)}` | {default} |" in page
