"""The examples in the docstrings of public names run, and print what they show."""

import doctest
import inspect
import shutil
from contextlib import chdir
from importlib.util import find_spec

import pytest

import dtopics
from tests.examples import SAMPLES


def public():
    for name in dtopics.__all__:
        yield name, (value := getattr(dtopics, name))
        for member in vars(value) if inspect.isclass(value) else ():
            if not member.startswith("_"):
                yield f"{name}.{member}", getattr(value, member)


EXAMPLES = {name: text for name, value in public() if ">>>" in (text := value.__doc__ or "")}


def run(name, text, names):
    """Give the names that the examples have defined."""
    test = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.DocTestRunner(optionflags=flags).run(test, clear_globs=False).failed == 0
    return test.globs


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """The folder and the names that the package's own docstring leaves for the other examples."""
    folder = shutil.copytree(SAMPLES, tmp_path_factory.mktemp("examples"), dirs_exist_ok=True)
    with chdir(folder):
        return folder, run("dtopics", dtopics.__doc__, {})


@pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")
@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(name, start, tmp_path, monkeypatch):
    if name == "Corpus.to_gensim" and not find_spec("gensim"):
        pytest.skip("gensim is not installed")
    folder, names = start
    monkeypatch.chdir(shutil.copytree(folder, tmp_path, dirs_exist_ok=True))
    copies = {"corpus": dtopics.Corpus.open("corpus"), "model": dtopics.load("model")}
    run(name, EXAMPLES[name], names | copies)


def test_every_public_name_has_an_example():
    # A Comparison comes only from `TopicModel.comparison`, whose example shows it.
    assert set(dtopics.__all__) - set(EXAMPLES) <= {"Comparison"}
