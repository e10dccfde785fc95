"""The examples in the docstrings of public names run, and print what they show."""

import doctest
import inspect
import shutil

import pandas as pd
import pytest

import dtopics
from tests.examples import SAMPLES


def public():
    for name in dtopics.__all__:
        yield name, (value := getattr(dtopics, name))
        for member, inner in vars(value).items() if inspect.isclass(value) else ():
            if not member.startswith("_") and inspect.isroutine(inner):
                yield f"{name}.{member}", inner


EXAMPLES = {name: text for name, value in public() if ">>>" in (text := value.__doc__ or "")}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, client):
    folder = shutil.copytree(SAMPLES, tmp_path_factory.mktemp("examples"), dirs_exist_ok=True)
    how = {"min_count": 2, "client": client}
    corpus = dtopics.prepare(folder / "pairs.jsonl", ["en", "es"], folder / "corpus", **how)
    dtopics.TopicModel(n_topics=5).fit(corpus, out=folder / "model", client=client)
    return folder


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples(name, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(trained, tmp_path, dirs_exist_ok=True))
    names = {"dtopics": dtopics, "pd": pd}
    names |= {"corpus": dtopics.Corpus.open("corpus"), "model": dtopics.load("model")}
    test = doctest.DocTestParser().get_doctest(EXAMPLES[name], names, name, None, 0)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.DocTestRunner(optionflags=flags).run(test).failed == 0
