import gzip
import json
import threading
import time

import pytest
from distributed import Future

from dtopics import ClusterError, DtopicsWarning, InputError
from dtopics.evaluation.vectors.translation import word_translation
from dtopics.vectors import parallel
from dtopics.vectors.embed import embed, embed_many
from dtopics.vectors.job import EmbedJob

LANGS = ["aa", "bb"]
SMALL = {"dim": 24, "epochs": 5, "sample": 0}


def precision(folder, toy):
    return word_translation(folder, toy.dictionary, LANGS)[0].different.at_1


@pytest.mark.parametrize("kind", ["mono", "auto", "file", "bilbowa"])
def test_words_find_their_translations_only_through_the_cross_lingual_term(toy, tmp_path, kind):
    how = (
        {"method": kind} if kind == "bilbowa" else {"align": toy.links if kind == "file" else kind}
    )
    embed(toy.a, toy.b, LANGS, tmp_path / "tied", **how, **SMALL)
    embed(toy.a, toy.b, LANGS, tmp_path / "apart", cross_weight=0, **how, **SMALL)
    assert precision(tmp_path / "tied", toy) >= 0.95
    assert precision(tmp_path / "apart", toy) <= 0.1  # chance is 0.01


def test_with_many_threads_every_sentence_meets_its_own_translation(tmp_path, monkeypatch):
    # Each pair has a word of its own, the sides differ in bytes, and blank lines lie between.
    monkeypatch.setattr(parallel, "BLOCK_PAIRS", 7)
    names = ["".join("abcdefghij"[int(digit)] for digit in f"{n:03}") for n in range(300)]
    a = "".join(f"x{name}\n" + "\n" * (n % 3) for n, name in enumerate(names))
    b = "".join(f"é{name} " * (1 + n % 5) + "\n" * (1 + n % 3) for n, name in enumerate(names))
    (tmp_path / "a").write_text(a)
    (tmp_path / "b").write_text(b)
    (tmp_path / "dictionary").write_text("".join(f"x{name} é{name}\n" for name in names))
    settings = {"method": "bilbowa", "min_count": 1, "sample": 0, "dim": 48, "epochs": 20}
    result = embed(
        tmp_path / "a", tmp_path / "b", LANGS, tmp_path / "v", workers=8, cross_weight=1, **settings
    )
    assert (result.threads, result.pairs) == (8, 300)
    assert word_translation(tmp_path / "v", tmp_path / "dictionary", LANGS)[1].different.at_1 == 1


def test_one_thread_repeats_whatever_the_line_endings_or_compression(toy, tmp_path):
    windows = tmp_path / "a.gz"
    windows.write_bytes(
        gzip.compress(toy.a.read_text().upper().replace("\n", "\r\n").encode("utf-8-sig"))
    )
    (tmp_path / "b").write_text(toy.b.read_text() + "\n\n")
    runs = {
        "clean": (toy.a, toy.b, 0),
        "saved": (windows, tmp_path / "b", 0),
        "other": (toy.a, toy.b, 1),
    }
    for name, (a, b, seed) in runs.items():
        embed(a, b, LANGS, tmp_path / name, align="auto", seed=seed, workers=1, dim=8, epochs=1)
    clean, saved, other = ((tmp_path / name / "aa.vec").read_bytes() for name in runs)
    assert clean == saved != other


def test_gensim_loads_the_vectors_and_the_manifest_has_the_papers_settings(toy, tmp_path):
    embed(toy.a, toy.b, LANGS, tmp_path, paper=True, dim=40, epochs=1)
    loaded = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format(
        tmp_path / "bb.vec"
    )
    assert (set(loaded.index_to_key), loaded.vector_size) == (set(toy.words[1]), 40)
    settings = json.loads((tmp_path / "manifest.json").read_text())["settings"]
    assert [settings[name] for name in ("negatives", "rate", "cross_weight")] == [30, 0.025, 4]


def test_monolingual_text_places_words_that_the_parallel_text_lacks(toy, tmp_path):
    old, translation = toy.words[0][0], toy.words[1][0]
    (tmp_path / "more").write_text(toy.a.read_text().replace(old, "fresh"))
    more = {"aa": tmp_path / "more"}
    result = embed(toy.a, toy.b, LANGS, tmp_path / "v", method="bilbowa", monolingual=more, **SMALL)
    assert (result.pairs, result.one_sided, result.tokens) == (
        3000,
        0,
        {"aa": 48_000, "bb": 24_000},
    )
    load = pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format
    a, b = (load(tmp_path / "v" / f"{lang}.vec") for lang in LANGS)
    assert b.similar_by_vector(a["fresh"])[0][0] == translation


def test_lines_with_one_side_are_reported(toy, tmp_path):
    (tmp_path / "b").write_text("\n" + toy.b.read_text().partition("\n")[2])
    with pytest.warns(DtopicsWarning, match="1 lines .* one side only"):
        assert embed(toy.a, tmp_path / "b", LANGS, tmp_path / "v", dim=4, epochs=1).pairs == 2999


@pytest.mark.slow
def test_jobs_run_side_by_side_on_worker_processes(toy, tmp_path, process_client):
    jobs = [
        EmbedJob(toy.a, toy.b, LANGS, tmp_path / "mono", align="mono", **SMALL),
        EmbedJob(toy.b, toy.a, LANGS[::-1], tmp_path / "bow", method="bilbowa", **SMALL),
    ]
    stages = set()
    results = embed_many(jobs, client=process_client, progress=lambda stage, *_: stages.add(stage))
    assert [result.settings["method"] for result in results] == ["biskip", "bilbowa"]
    assert min(precision(job.out, toy) for job in jobs) >= 0.95
    assert {"mono: Training", "bow: Training"} <= stages


def test_a_cancelled_task_stops_and_writes_nothing(toy, tmp_path, client):
    training = threading.Event()

    def run():
        with pytest.raises(ClusterError, match="cancelled"):
            embed(
                toy.a,
                toy.b,
                LANGS,
                tmp_path / "v",
                epochs=10_000,
                negatives=1000,  # so that it cannot end by itself
                client=client,
                progress=lambda stage, *_: stage == "Training" and training.set(),
            )

    thread = threading.Thread(target=run)
    thread.start()
    assert training.wait(120)
    client.cancel([Future(key, client) for key in list(client.futures) if "embed-" in key])
    thread.join()
    deadline = time.monotonic() + 60
    while any(client.run(lambda dask_worker: len(dask_worker.active_threads)).values()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert not list(tmp_path.rglob("*.vec"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"langs": ["aa"]}, "two codes"),
        ({"langs": ["aa", "../b"]}, "language codes"),
        ({"method": "glove"}, "`method` must be 'biskip' or 'bilbowa'"),
        ({"method": "bilbowa", "align": "mono"}, "Leave out `align`"),
        ({"align": "atuo"}, "mono, auto or a file"),
        ({"dim": 0}, "`dim` must be greater than or equal to 1"),
        ({"epochs": 2.5}, "`epochs` must be a valid integer"),
        ({"rate": float("nan")}, "`rate` must be"),
        ({"monolingual": {"cc": "x"}}, "'cc', which is not in aa,bb"),
        ({"min_count": 10**6}, "lower `min_count`"),
        ({"rate": 10, "cross_weight": 1000, "sample": 0, "epochs": 1}, "diverged"),
    ],
)
def test_bad_settings_are_named(toy, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        embed(toy.a, toy.b, **{"langs": LANGS, "out": tmp_path / "v", **settings})
    assert not (tmp_path / "v").exists()


def test_a_job_is_checked_when_it_runs_and_before_any_other_starts(toy, tmp_path):
    good, bad = (EmbedJob(toy.a, toy.b, LANGS, tmp_path / str(dim), dim=dim) for dim in (4, 0))
    with pytest.raises(InputError, match="`dim`"):
        embed_many([good, bad])
    with pytest.raises(InputError, match="2 runs would write"):
        embed_many([good, good])
    assert not list(tmp_path.iterdir())


def test_files_named_in_the_other_order_are_refused(tmp_path):
    paths = [tmp_path / "text.bb", tmp_path / "text.aa"]
    for path in paths:
        path.write_text("word\n")
    with pytest.raises(InputError, match="in the order of `langs`"):
        embed(*paths, LANGS, tmp_path / "v")


def test_earlier_vectors_survive_a_refusal_and_a_failure(toy, tmp_path):
    out = tmp_path / "v"
    embed(toy.a, toy.b, LANGS, out, dim=4, epochs=1)
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    (tmp_path / "short").write_text("one line\n")
    with pytest.raises(InputError, match="`overwrite=True`"):
        embed(toy.a, toy.b, LANGS, out)
    with pytest.raises(InputError, match=r"a has 3,000, .*short has 1\."):
        embed(toy.a, tmp_path / "short", LANGS, out, overwrite=True)
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before
    embed(toy.a, toy.b, ["aa", "cc"], out, dim=4, epochs=1, overwrite=True)
    assert sorted(path.name for path in out.iterdir()) == ["aa.vec", "cc.vec", "manifest.json"]


@pytest.mark.slow
def test_real_text_translates(data, tmp_path):
    texts = [data / "parallel" / f"mixed.en-pt.{lang}.gz" for lang in ("en", "pt")]
    embed(*texts, ["en", "pt"], tmp_path)
    dictionary = data / "dictionaries" / "muse.en-pt.train.tsv"
    assert word_translation(tmp_path, dictionary, ["en", "pt"])[0].different.at_1 > 0.75
