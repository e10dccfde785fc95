"""A model made with Porter's stemmer, used after an upgrade to the installed one."""

import warnings
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import Stemmer

import dtopics
from dtopics import DtopicsWarning
from dtopics.text import languages

# Porter's stemmer and its successor disagree on every one of these.
SUBJECTS = [
    ["generously", "generous", "skies", "dying", "news"],
    ["communism", "arsenal", "arsenals", "quickly", "lying"],
]
TOLD = "stemmed by PyStemmer 0.1, and PyStemmer .* is installed"


def pairs(n, seed):
    rng = np.random.default_rng(seed)
    texts = [" ".join(rng.choice(SUBJECTS[row % 2], 12)) for row in range(n)]
    return pd.DataFrame({"en": texts, "eng": texts[2:] + texts[:2]})


@contextmanager
def installed(version, algorithm=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(languages, "version", lambda _: version)
        if algorithm:
            patch.setattr(languages.Language, "stemmer", lambda _: Stemmer.Stemmer(algorithm, 0))
        languages.stemmer_version.cache_clear()
        try:
            yield
        finally:
            languages.stemmer_version.cache_clear()


def prepare(frame, out, client):
    return dtopics.prepare(frame, ["en", "eng"], out, min_count=1, client=client)


@pytest.fixture(scope="module")
def old(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("old")
    with installed("0.1", "porter"):
        corpus = prepare(pairs(24, 0), folder / "corpus", client)
        dtopics.TopicModel("bilda", 2).fit(corpus, 10, out=folder / "model", client=client)
    # The vectors lack each term's usual spelling wherever it has another.
    words = [each[-1] for each in corpus.vocabulary("en").variants.to_pylist()]
    for lang in corpus.langs:
        lines = [f"{word} {row} {row % 3} 1\n" for row, word in enumerate(words)]
        (folder / f"{lang}.vec").write_text("".join(lines))
    return SimpleNamespace(folder=folder, corpus=folder / "corpus", model=folder / "model")


def inferred(old, client):
    out = old.folder / "theta.parquet"
    dtopics.load(old.model).infer(HELD, "en", out, overwrite=True, client=client)
    return pd.read_parquet(out)["topics"].map(list).tolist()


HELD = pairs(6, 1)
USES = {
    "transform": lambda old, _: dtopics.load(old.model).transform(HELD["en"], "en").tolist(),
    "infer": inferred,
    "search": lambda old, _: dtopics.load(old.model).search("skies, news", "en").to_dict(),
    "perplexity": lambda old, client: dtopics.perplexity(old.model, HELD, client=client),
    "coherence": lambda old, client: dtopics.coherence(old.model, HELD, top=3, client=client),
    "word lists": lambda old, client: dtopics.coherence(
        {"en": SUBJECTS}, old.corpus, client=client
    ),
    "vectors": lambda old, client: list(
        dtopics.pair_lambdas(old.corpus, old.folder, client=client).values
    ),
}


@pytest.mark.parametrize("use", USES)
def test_known_spellings_give_the_same_results_and_the_upgrade_is_told(use, old, client):
    with installed("0.1", "porter"), warnings.catch_warnings():
        warnings.simplefilter("error", DtopicsWarning)
        warnings.filterwarnings("ignore", "The topics may or may not be aligned")  # 24 pairs
        before = USES[use](old, client)
    with pytest.warns(DtopicsWarning, match=TOLD):
        assert USES[use](old, client) == before


@pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")
def test_a_corpus_of_the_new_stemmer_serves_the_old_model(old, client, tmp_path):
    corpus = prepare(HELD, tmp_path / "held", client)
    assert not {*corpus.vocabulary("en").terms} & {*dtopics.load(old.model).vocabulary("en")}
    with pytest.warns(DtopicsWarning, match="matched by their usual spellings"):
        assert dtopics.perplexity(old.model, corpus, client=client) == USES["perplexity"](
            old, client
        )
    assert dtopics.coherence(old.model, corpus, top=3, client=client) == USES["coherence"](
        old, client
    )


def test_a_new_spelling_joins_the_known_ones_that_share_its_stem(old):
    corpus = dtopics.Corpus.open(old.corpus)
    words = corpus.vocabulary("en")
    variants = dict(zip(words.terms, words.variants.to_pylist(), strict=True))
    assert sorted(variants["arsen"]) == ["arsenal", "arsenals"]
    assert words.recognise(["died", "sky", "zebras"], corpus.text) == ["dy", "ski", "zebra"]


def test_the_version_is_stored_but_is_no_part_of_the_fingerprint(client, tmp_path):
    with installed("0.1"):
        first = prepare(HELD, tmp_path / "first", client)
    second = prepare(HELD, tmp_path / "second", client)
    assert first.fingerprint == second.fingerprint
    some = dtopics.subset(first, range(6), tmp_path / "some", client=client)
    assert some.text.stemmer == "PyStemmer 0.1" != second.text.stemmer
    assert some.vocabulary("en").variants == first.vocabulary("en").variants


def test_format_1_keeps_its_one_spelling_and_tells_only_of_a_real_change():
    path, texts = Path(__file__).parents[1] / "formats/v1/model", ["El búho caza.", "Un gol"]
    with warnings.catch_warnings():
        warnings.simplefilter("error", DtopicsWarning)
        before = dtopics.load(path).transform(texts, "es")
    with installed("99", "english"), pytest.warns(DtopicsWarning, match="by another stemmer"):
        np.testing.assert_array_equal(dtopics.load(path).transform(texts, "es"), before)
