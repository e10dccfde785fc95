"""A model holds nothing of its documents, and finds them in its corpus."""

import json
import pickle
import shutil

import pandas as pd
import pyarrow.parquet as pq
import pytest

import dtopics
from dtopics import DtopicsWarning, InputError, TopicModel
from dtopics.storage import follow_link, link_to
from tests.examples import SAMPLES
from tests.planted import assert_same_model

LANGS = ["en", "es"]
PAIRS = pd.read_json(SAMPLES / "pairs.jsonl", lines=True).assign(
    id=[f"secret-id-{row}" for row in range(60)],
    title=[f"secret title {row}" for row in range(60)],
    secret_author=[f"secret person {row % 7}" for row in range(60)],
)


def everything_in(folder):
    """The manifest, and every table's names and values, as one text."""
    tables = (pq.read_table(file).to_pydict() for file in folder.rglob("*.parquet"))
    return (folder / "manifest.json").read_text("utf-8") + json.dumps([*tables], ensure_ascii=False)


def columns_in(folder, table):
    return pq.read_schema(next((folder / table).iterdir())).names


@pytest.fixture(scope="module")
def study(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("study")
    corpus = dtopics.prepare(PAIRS, LANGS, folder / "corpus", min_count=2, client=client)
    how = {"out": folder / "model", "checkpoint": folder / "checkpoint", "client": client}
    TopicModel("lambda-bilda", 5, partitions=3).fit(corpus, 45, **how)
    return folder


@pytest.fixture
def published(study, tmp_path):
    return shutil.copytree(study / "model", tmp_path / "model")


@pytest.mark.parametrize("kind", ["model", "checkpoint"])
def test_no_text_word_order_or_metadata_is_in_the_folder(study, kind):
    assert "secret" in everything_in(study / "corpus")
    assert "solar system" in everything_in(study / "corpus")
    assert "secret" not in everything_in(study / kind)
    assert "solar system" not in everything_in(study / kind)
    assert columns_in(study / kind, "assignments") == ["topics_en", "topics_es"]


def test_only_a_model_that_cuts_bigrams_keeps_them(study, client, tmp_path):
    assert not pq.read_table(study / "model/bigrams").num_rows
    TopicModel("segbilda-b", 2).fit(study / "corpus", 1, out=tmp_path, client=client)
    assert pq.read_table(tmp_path / "bigrams").equals(pq.read_table(study / "corpus/bigrams"))


def test_real_comments_and_their_authors_stay_in_the_corpus(data, client, tmp_path):
    rows = pd.read_json(data / "collections/xstance.jsonl.gz", lines=True)[::4]
    rows["author"] = "author no. " + rows["author"].astype(str)
    corpus = dtopics.prepare(rows, ["de", "fr", "it"], tmp_path / "corpus", client=client)
    TopicModel(n_topics=5).fit(corpus, 1, dictionary="none", out=tmp_path / "m", client=client)
    held = everything_in(tmp_path / "m").lower()
    assert "author" not in held
    assert [text for text in rows["text"] if len(text.split()) > 1 and text.lower() in held] == []
    texts = [text for lang in corpus.langs for text in corpus.texts(lang).drop_null().to_pylist()]
    assert sorted(texts) == sorted(rows["text"])


def test_the_corpus_holds_whole_texts_and_so_do_its_subsets(study, client, tmp_path):
    corpus = dtopics.Corpus.open(study / "corpus")
    assert corpus.texts("es").to_pylist() == list(PAIRS["es"])
    part = dtopics.subset(corpus, "40-59,0-9", tmp_path, client=client)
    assert part.texts("en").to_pylist() == [*PAIRS["en"][40:], *PAIRS["en"][:10]]


def test_what_needs_no_documents_works_without_them(study, published, client, tmp_path):
    model, whole = dtopics.load(published), dtopics.load(study / "model")
    assert model.topics().equals(whole.topics())
    assert model.lexicon("en", "es").equals(whole.lexicon("en", "es"))
    assert (model.transform(PAIRS["es"], "es") == whole.transform(PAIRS["es"], "es")).all()
    assert (model.doc_topics("en", linked=False) == whole.doc_topics("en", linked=False)).all()
    model.infer(PAIRS, "es", theta := tmp_path / "es.parquet", client=client)
    found = model.match(PAIRS, theta, langs=LANGS, client=client)
    assert (found["id"] == found["match_id"]).mean() > 0.9
    assert model.search(PAIRS["en"][1], "en", collection=theta)["id"][0] == "secret-id-1"
    assert model.compare("secret_author", collections=theta)["documents"].max() == 9
    assert dtopics.perplexity(model, PAIRS, client=client)[0].tokens > 0
    model.name({0: "First"}).save(tmp_path / "copy")
    assert TopicModel().fit(study / "corpus", 1, start_from=published, client=client).n_topics == 5


@pytest.mark.parametrize(
    "command",
    [
        "compare --by subject",
        "search planet --lang en",
        "report --out report.html",
        "export theta --lang en --out theta.csv",
    ],
)
def test_commands_that_need_documents_say_how_to_point_to_them(study, published, cli, command):
    words, how = command.split(), {"cwd": published.parent}
    words.insert(1 + (words[0] == "export"), "model")
    assert "Say where it is with --corpus." in cli(*words, code=2, **how).stderr
    assert [path.name for path in published.parent.iterdir()] == ["model"]
    cli(*words, "--corpus", study / "corpus", **how)


def test_a_model_and_its_corpus_move_together(study, tmp_path):
    moved = shutil.copytree(study, tmp_path / "elsewhere")
    assert str(study) not in everything_in(moved / "model")
    (tmp_path / "latest").symlink_to(moved / "model")
    dtopics.load(tmp_path / "latest").save(moved / "deeper/copy")
    shutil.rmtree(moved / "model")
    again = moved.rename(tmp_path / "again")
    assert dtopics.load(again / "deeper/copy").pair_ids == list(PAIRS["id"])


def test_another_corpus_is_refused_but_new_metadata_is_not(study, published, client):
    def prepare(pairs):
        place = published.parent / "corpus"
        return dtopics.prepare(pairs, LANGS, place, min_count=2, overwrite=True, client=client)

    other = prepare(PAIRS[::-1])
    with pytest.raises(InputError, match="is not the corpus that"):
        dtopics.load(published).compare("subject")
    with pytest.raises(InputError, match="is not the corpus that"):
        dtopics.load(published, corpus=other)
    prepare(PAIRS.assign(half=[1, 2] * 30))
    assert dtopics.load(published).compare("half")["documents"].tolist() == [60] * 10


def test_a_corpus_in_memory_gives_the_same_model(study, process_client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = pickle.loads(pickle.dumps(dtopics.prepare(PAIRS, LANGS, min_count=2)))
    model = TopicModel("lambda-bilda", 5, partitions=3).fit(corpus, 45, client=process_client)
    assert list(tmp_path.iterdir()) == []
    assert_same_model(model, dtopics.load(study / "model"))
    assert model.compare("subject").equals(dtopics.load(study / "model").compare("subject"))
    with pytest.warns(DtopicsWarning, match=r"documents are in .*saved\.corpus"):
        model.save("saved")
    assert "secret" not in everything_in(tmp_path / "saved")
    assert dtopics.load("saved").pair_ids == list(PAIRS["id"])


def test_saving_leaves_a_corpus_that_is_beside_the_model_already(study, client, tmp_path):
    there = dtopics.Corpus.open(study / "corpus").save(tmp_path / "model.corpus")
    corpus = dtopics.prepare(PAIRS[:30], LANGS, min_count=2, client=client)
    model = TopicModel(n_topics=2).fit(corpus, 1, client=client)
    with pytest.raises(InputError, match=r"model\.corpus already exists"):
        model.save(tmp_path / "model")
    assert dtopics.Corpus.open(there.url).n_pairs == 60


def test_whatever_takes_a_corpus_takes_one_in_memory(client, tmp_path):
    corpus = dtopics.prepare(PAIRS, LANGS, min_count=2, client=client)
    with pytest.warns(DtopicsWarning, match="beside the model"):
        model = TopicModel(n_topics=5).fit(corpus, 20, out=tmp_path / "m", client=client)
    shutil.rmtree(tmp_path / "m")
    with pytest.raises(InputError, match=r"m\.corpus already exists"):
        TopicModel().fit(corpus, out=tmp_path / "m", callback=pytest.fail, client=client)
    model = TopicModel(n_topics=5).fit(corpus, 20, client=client)
    assert dtopics.subset(corpus, range(30), tmp_path / "part", client=client).n_pairs == 30
    assert dtopics.coherence(model, corpus, client=client).npmi["en"] > 0
    with pytest.warns(DtopicsWarning, match="flatter"):
        assert dtopics.perplexity(model, corpus, client=client)[0].tokens > 0
    tuned = dtopics.tune(corpus, [5], out=tmp_path / "t", seeds=1, sweeps=2, client=client)
    assert len(dtopics.load(tuned.models["path"][0]).pair_ids) == 54
    for lang in LANGS:
        words = corpus.vocabulary(lang).spellings
        lines = [f"{len(words)} 2", *(f"{word} {n % 3} 1" for n, word in enumerate(words))]
        (tmp_path / f"{lang}.vec").write_text("\n".join(lines), "utf-8")
    assert len(dtopics.pair_lambdas(corpus, tmp_path, client=client).values) == 60


@pytest.mark.parametrize(
    ("corpus", "model", "link"),
    [
        ("s3://bucket/a/corpus", "s3://bucket/a/b/model", "../../corpus"),
        ("sftp://me:pw@127.0.0.1/corpus", "sftp://me:pw@127.0.0.1/model", "../corpus"),
        ("s3://one/corpus", "s3://other/model", "s3://one/corpus"),
        ("/data/corpus", "s3://bucket/model", "file:///data/corpus"),
        ("sftp://me:pw@127.0.0.1:22/corpus?key=pw", "/model", "sftp://127.0.0.1:22/corpus"),
    ],
)
def test_links_hold_no_login(corpus, model, link):
    assert link_to(corpus, model) == link
    assert follow_link(link, model) == (link if "://" in link else corpus)
