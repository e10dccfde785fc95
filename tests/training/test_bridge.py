"""Training on documents that have no counterpart."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.display.report.write import report_data
from dtopics.lexicon import context
from dtopics.lexicon.dictionary import read_lexicon
from dtopics.readers.dictionaries import read_entries
from dtopics.sampler.documents import Documents
from dtopics.sampler.glosses import TURNS, Glossary
from dtopics.settings import MODELS
from dtopics.topic_model import as_fitted
from tests.display.samples import prepare_rows, sample_rows
from tests.planted import (
    DETAILS,
    TOPICS,
    assert_same_model,
    detailed_pairs,
    prepare,
    spelt,
    taken_apart,
)

pytestmark = pytest.mark.filterwarnings("ignore:The dictionary covers", "error:.*aligned between")

WORDS = [(topic, word) for word in range(DETAILS) for topic in range(TOPICS)]
LANGS = ("en", "es", "fr")


def write_dictionary(path, words=WORDS[::3] + WORDS[1::3], langs=LANGS[:2], header=""):
    lines = ("\t".join(spelt(lang, *word) for lang in langs) + "\n" for word in words)
    path.write_text(header + "".join(lines), "utf-8")
    return path


def subjects(model):
    """For each language, the planted topic of each topic's best word."""
    planted = {spelt(lang, *word): word[0] for lang in LANGS for word in WORDS}
    return [[planted[top[0]] for top in model.top_words(lang, 1)] for lang in model.langs]


def assert_aligned(model):
    first, *others = subjects(model)
    assert len(set(first)) >= TOPICS - 1
    assert all(np.equal(first, other).sum() >= model.n_topics - 1 for other in others)
    assert model.alignment.aligned


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, client):
    return prepare(taken_apart(800), tmp_path_factory.mktemp("lone") / "corpus", client)


@pytest.fixture(scope="module")
def dictionary(tmp_path_factory):
    return write_dictionary(tmp_path_factory.mktemp("lone") / "en-es.tsv")


def test_a_gloss_is_of_the_longest_side_and_keeps_its_segments():
    def side(words, starts, segments):
        return Documents(np.int32(words), np.array(starts), np.array(segments))

    sides = [
        side([0, 1, 2, 0], [0, 3, 4, 4], [0, 1, 3, 4]),
        side([1, 1, 0], [0, 1, 3, 3], [0, 1, 3]),
    ]
    tables = {(0, 2): [7, -1, 8], (1, 2): [5, 6], (0, 1): [0, 0, 0]}
    glossary = Glossary(
        {k: np.int32(v).repeat(TURNS).reshape(-1, TURNS) for k, v in tables.items()}
    )
    *others, third = glossary.glosses([*sides, side([], [0] * 4, [0])])
    assert [len(each.words) for each in others] == [0, 0]
    assert [each.tolist() for each in third] == [[7, 8, 6, 5], [0, 2, 4, 4], [0, 1, 2, 4]]


@pytest.mark.parametrize("name", MODELS)
def test_every_model_aligns_and_counts_only_real_tokens(corpus, dictionary, client, name):
    model = TopicModel(name, 8, partitions=3, optimize_priors=True)
    lambdas = 0.2 if name.startswith("lambda") else None
    model.fit(corpus, 25, lambdas=lambdas, dictionary=dictionary, average=3, client=client)
    assert_aligned(model)
    tables = as_fitted(model)
    for index, lang in enumerate(corpus.langs):
        counts = tables.topics.snapshot.word_topics(index).sum(axis=1)
        np.testing.assert_array_equal(counts, 3 * corpus.vocabulary(lang).counts)
        sizes = np.concatenate([tables.pair_counts(lang, p).sum(axis=1) for p in tables.parts])
        np.testing.assert_array_equal(sizes > 0, corpus.lengths()[index] > 0)


def test_the_counts_are_a_recount_of_the_real_assignments(corpus, dictionary, client):
    model = TopicModel(n_topics=6, partitions=2).fit(
        corpus, 8, dictionary=dictionary, client=client
    )
    for index, lang in enumerate(corpus.langs):
        tokens, counts = model.assignments(lang).compute(), np.zeros((corpus.n_words(lang), 6))
        np.add.at(counts, (tokens["word"], tokens["topic"]), 1)
        assert len(tokens) == corpus.n_tokens(lang)
        np.testing.assert_array_equal(
            as_fitted(model).topics.snapshot.word_topics(index).toarray(), counts
        )
    # Per real token, a word of one topic in four is about one of 60.
    assert model.history["log_likelihood"].iloc[-1] == pytest.approx(-np.log(60), abs=0.6)


def test_doubtful_translations_are_not_shown_and_match_mines_pairs(corpus, dictionary, client):
    with pytest.warns(DtopicsWarning, match=r"covers 6\d% of the en and 6\d% of the es tokens"):
        model = TopicModel(n_topics=8).fit(corpus, 20, dictionary=dictionary, client=client)
    # Contexts give these words the right subject and the wrong word, which serves only to search.
    with pytest.warns(DtopicsWarning, match=r"Left out \d+ words whose translations were guessed"):
        best = dict(model.lexicon("en", "es", 1)[["word", "translation"]].values)
    assert best == {spelt("en", *word): spelt("es", *word) for word in WORDS[::3] + WORDS[1::3]}
    held = detailed_pairs(60, seed=1)
    found = model.match(held, held, langs=["en", "es"], client=client)
    assert (found["id"] == found["match_id"]).mean() > 0.8
    assert report_data(as_fitted(model))["pairs"]["agreement"] == model.alignment.topics


def test_the_cluster_and_resuming_change_no_bit(
    corpus, dictionary, client, process_client, tmp_path
):
    def fit(sweeps, **how):
        model = TopicModel("lambda-segbilda-s", 5, partitions=3)
        return model.fit(corpus, sweeps, **{"lambdas": 0.5, "dictionary": dictionary, **how})

    fit(3, out=tmp_path / "model", client=client)
    resumed = fit(7, out=tmp_path / "model", resume=True, checkpoint_every=2, client=process_client)
    whole = fit(7, client=client)
    assert_same_model(resumed, whole)
    assert resumed.alignment == whole.alignment
    assert resumed.lexicon("en", "es").equals(whole.lexicon("en", "es"))
    with pytest.raises(InputError, match="`dictionary` has changed"):
        fit(9, out=tmp_path / "model", resume=True, dictionary="none", client=client)


def test_a_few_pairs_are_bridge_enough_by_default(tmp_path, client):
    corpus = prepare(taken_apart(900, whole=160), tmp_path / "corpus", client)
    model = TopicModel(n_topics=TOPICS).fit(corpus, 20, client=client)
    assert_aligned(model)
    assert_same_model(
        model, TopicModel(n_topics=TOPICS).fit(corpus, 20, dictionary="auto", client=client)
    )
    assert "--dictionary auto" in report_data(as_fitted(model))["commands"][1]


@pytest.mark.filterwarnings("ignore:.*aligned between")
def test_a_run_without_glosses_says_how_to_resume_it(tmp_path, client):
    corpus, how = prepare(taken_apart(300, whole=160), tmp_path / "c", client), {"client": client}
    TopicModel(n_topics=4).fit(corpus, 2, dictionary="none", out=tmp_path / "m", **how)
    resume = partial(TopicModel(n_topics=4).fit, corpus, 4, resume=True, out=tmp_path / "m", **how)
    with pytest.raises(InputError, match="trained as with `dictionary='none'`"):
        resume()
    resumed = resume(dictionary="none")
    assert_same_model(resumed, TopicModel(n_topics=4).fit(corpus, 4, dictionary="none", **how))


def test_a_paired_corpus_trains_alike_with_any_dictionary(dictionary, tmp_path, client):
    corpus = prepare(detailed_pairs(100), tmp_path / "corpus", client)
    plain, *others = (
        TopicModel(n_topics=4).fit(corpus, 5, dictionary=given, client=client)
        for given in (None, "auto", dictionary)
    )
    for other in others:
        assert_same_model(plain, other)


def test_three_languages_from_a_table(tmp_path, client):
    corpus = prepare(taken_apart(900, LANGS), tmp_path / "corpus", client)
    table = write_dictionary(tmp_path / "d.tsv", langs=("fr", "en", "es"), header="FR\ten\tes\n")
    assert_aligned(TopicModel(n_topics=8).fit(corpus, 20, dictionary=table, client=client))


def test_aligned_vectors_are_a_dictionary(corpus, tmp_path, client):
    rng = np.random.default_rng(0)
    meanings = rng.normal(size=(len(WORDS), 20))
    for lang in corpus.langs:
        rows = zip(WORDS, meanings + rng.normal(0, 0.2, meanings.shape), strict=True)
        lines = [f"{spelt(lang, *word)} {' '.join(map(str, row))}\n" for word, row in rows]
        (tmp_path / f"{lang}.vec").write_text(f"{len(WORDS)} 20\n{''.join(lines)}", "utf-8")
    model = TopicModel(n_topics=8).fit(corpus, 20, dictionary=tmp_path, client=client)
    assert_aligned(model)
    best = dict(model.lexicon("en", "es", 1)[["word", "translation"]].values)
    assert best == {spelt("en", *word): spelt("es", *word) for word in WORDS}


def test_a_wrong_dictionary_does_not_pass_for_alignment(corpus, tmp_path, client):
    others = np.random.default_rng(0).permutation(WORDS)
    lines = (f"{spelt('en', *a)} {spelt('es', *b)}\n" for a, b in zip(WORDS, others, strict=True))
    (tmp_path / "wrong.txt").write_text("".join(lines), "utf-8")
    with pytest.warns(DtopicsWarning, match="aligned between en and es .a score of 0.[01]"):
        TopicModel(n_topics=8).fit(corpus, 20, dictionary=tmp_path / "wrong.txt", client=client)


@pytest.mark.parametrize("average", [1, 5])
@pytest.mark.parametrize("n_pairs", [150, 400])
def test_nor_do_pairs_that_have_nothing_in_common(tmp_path, client, n_pairs, average):
    pairs = detailed_pairs(n_pairs)
    pairs["es"] = np.random.default_rng(0).permutation(pairs["es"])
    corpus = prepare(pairs, tmp_path / "corpus", client)
    with pytest.warns(DtopicsWarning, match="not aligned.*each pair are on one subject"):
        TopicModel(n_topics=4).fit(corpus, 20, average=average, client=client)


def test_a_pivot_aligns_two_languages_and_a_stray_one_spoils_no_other(tmp_path, client):
    pairs = detailed_pairs(640, LANGS)
    pairs.loc[:319, "fr"], pairs.loc[320:, "es"] = None, None
    model = TopicModel(n_topics=8).fit(prepare(pairs, tmp_path / "a", client), 60, client=client)
    assert_aligned(model)
    best = dict(model.lexicon("es", "fr", 1)[["word", "translation"]].values)
    assert np.mean([best[spelt("es", *word)] == spelt("fr", *word) for word in WORDS]) > 0.8
    pairs.loc[320:, "en"] = None
    with pytest.warns(DtopicsWarning, match="may not be aligned between en and fr.*; es and fr"):
        model.fit(prepare(pairs, tmp_path / "b", client), 20, client=client)
    assert len(model.search(pairs["en"][0], "en", "es")) == 10


def test_the_files_that_a_corpus_came_in_change_no_bit(
    corpus, dictionary, tmp_path, client, monkeypatch
):
    monkeypatch.setattr(context, "SAMPLE_TOKENS", 5000)
    files = [tmp_path / f"{number}.jsonl" for number in range(4)]
    for number, file in enumerate(files):
        taken_apart(800)[200 * number :][:200].to_json(file, orient="records", lines=True)
    how = {"pretokenized": True, "min_count": 1, "client": client}
    again = dtopics.prepare(files, corpus.langs, tmp_path / "corpus", **how)
    assert again.part_bounds != corpus.part_bounds
    fit = partial(TopicModel.fit, sweeps=5, dictionary=dictionary, client=client)
    assert_same_model(*(fit(TopicModel(n_topics=8), each) for each in (corpus, again)))


def test_with_no_link_everything_says_so(corpus, client, tmp_path):
    held = detailed_pairs(5, seed=1)
    told = {
        "expected_warning": DtopicsWarning,
        "match": "may not be aligned.*too few.*file of translations",
    }
    with pytest.warns(**told):
        model = TopicModel(n_topics=4).fit(corpus, 5, client=client)
    assert (model.alignment.aligned, model.alignment.score) == (None, None)
    with pytest.warns(**told):
        model.search(held["en"][0], "en")
    with pytest.warns(**told):
        model.match(held, held, langs=["en", "es"], client=client)
    with pytest.raises(InputError, match="learned no reliable translations from en to es"):
        model.lexicon("en", "es")
    with warnings.catch_warnings(action="error"):
        assert len(model.search(held["en"][0], "en", "en")) == 10


def test_the_commands_say_so_too(corpus, cli, tmp_path):
    trained = cli(
        "train", corpus.url, "--topics", 4, "--dictionary", "none", "--out", tmp_path / "m"
    )
    assert "may not be aligned" in trained.stderr
    assert "--dictionary auto" in trained.stderr
    assert "may not be aligned" in cli("topics", tmp_path / "m").stderr


def test_a_dictionarys_words_are_analysed_as_the_text_was(tmp_path, client):
    corpus = prepare_rows(tmp_path, sample_rows(), client)
    ours, theirs = map(corpus.vocabulary, corpus.langs)

    def read(text):
        (tmp_path / "d.csv").write_text(text, "utf-8")
        cells = read_lexicon(tmp_path / "d.csv", corpus).scores["en", "es"].todok()
        return {(ours.terms[a], theirs.terms[b]): score for (a, b), score in cells.items()}

    expected = {("planet", "planet"): 1, ("star", "estrell"): 1, ("star", "sol"): 1}
    entries = [
        ("Planets", "el planeta"),
        ("planet", "planetas"),
        ("stars", "estrella"),
        ("star", "sol"),
    ]
    assert read("".join(f"{a},{b}\n" for a, b in [*entries, ("zzz", "sol")])) == expected
    with pytest.warns(DtopicsWarning, match="read as es and then en"):
        assert read("".join(f"{b};{a}\r\n" for a, b in entries)) == expected
    assert read("star,estrella,800\nstar,sol,200\nplanet,planeta,3\n") == expected | {
        ("star", "sol"): 0.25
    }
    with pytest.warns(DtopicsWarning) as told:
        assert read("My words, v2\nes,en,note\nsol,star,x\n,moon\n") == {("star", "sol"): 1}
    assert ["heading" in str(told[0].message), "skipped 1" in str(told[1].message)] == [True] * 2
    assert read("star,estrella zzz\n") == {("star", "estrell"): 0.5}
    for given, message in (
        (tmp_path / "no.tsv", "none of those"),
        ({"sun": "sol"}, "none of those"),
    ):
        with pytest.raises(InputError, match=message):
            TopicModel().fit(corpus, dictionary=given, client=client)
    read("qqq,zzz\n")
    with pytest.raises(InputError, match="No entry"):
        TopicModel().fit(corpus, dictionary=tmp_path / "d.csv", client=client)


@pytest.mark.parametrize("header", ["en\tde", "German\tEnglish", "fr\tde\tscore", "EN\tpt-BR"])
def test_a_dictionary_of_another_language_is_refused(corpus, tmp_path, header):
    path = write_dictionary(tmp_path / "d.tsv", header=f"{header}\n")
    with pytest.raises(InputError, match=r"a header that names (de|german|fr and de|pt-br),"):
        read_lexicon(path, corpus)


def test_so_is_one_with_no_header(corpus, tmp_path):
    path = write_dictionary(tmp_path / "d.tsv", WORDS, ("en", "fr"))
    with pytest.raises(InputError, match="100% of the en tokens, and of only 0% of the es"):
        read_lexicon(path, corpus)


def test_classification_takes_a_model_and_an_experiment_takes_pairs_apart(
    dictionary, tmp_path, client
):
    pairs = detailed_pairs(800).assign(label=lambda rows: rows.index % TOPICS)
    pairs["split"] = np.where(pairs.index < 700, "train", "test")
    pairs.sample(frac=1, random_state=0).to_csv(tmp_path / "pairs.csv", index=False)
    (tmp_path / "study.toml").write_text(
        f"""topics = 8
        sweeps = 20
        keep_models = true
        measures = ["classification", "sizes"]
        [corpora.planted]
        source = "pairs.csv"
        langs = ["en", "es"]
        pretokenized = true
        paired = 0
        split = "split"
        dictionary = '{dictionary}'"""
    )
    found = dtopics.run_experiment(tmp_path / "study.toml", tmp_path / "out", client=client)
    assert not found.failed
    values = found.results.groupby("measure")["value"].agg(list)
    assert values["tokens"] == [350 * 30] * 2
    assert len(values["classification"]) == 4
    assert min(values["classification"]) > 0.9
    (model,) = (tmp_path / "out" / "models").iterdir()
    results = dtopics.classify_documents(model, pairs, ["en", "es"])
    assert [(each.tested, each.accuracy > 0.9) for each in results] == [(100, True)] * 4


def test_a_dictionary_may_be_a_table_in_memory(corpus, dictionary, client):
    table = pd.DataFrame(read_entries(dictionary, corpus.langs).columns)[["es", "en"]]
    fit = partial(TopicModel(n_topics=4).fit, corpus, 1, client=client)
    lexicon = fit(dictionary=dictionary).lexicon("en", "es")
    assert fit(dictionary=table).lexicon("en", "es").equals(lexicon)
    with pytest.raises(InputError, match="columns after its languages: en, es"):
        fit(dictionary=table.set_axis([0, 1], axis=1))
