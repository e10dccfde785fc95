import json
import re
import shutil
from hashlib import sha1, sha256
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import dtopics
from dtopics import storage
from dtopics.errors import InputError
from dtopics.topic_model import load
from dtopics.training import checkpoint
from dtopics.wikipedia.launcher import run_wikipedia
from scripts.data.dumps import rebuild
from tests.wikipedia.dumps.mirror import serve

SAMPLE = Path(dtopics.__file__).parent / "cli/sample/pairs.jsonl"
PAIRS = [json.loads(line) for line in SAMPLE.read_text("utf-8").splitlines()]
SETTINGS = {"langs": "en,es", "min_characters": 50, "models": ["bilda"], "topics": 5, "sweeps": 6}
MODEL = ["train bilda-k5", "evaluate bilda-k5"]

pytestmark = pytest.mark.filterwarnings("ignore::dtopics.DtopicsWarning")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    root = tmp_path_factory.mktemp("mirror")
    rebuild([{**pair, "fr": pair["es"]} for pair in PAIRS], ["en", "es", "fr"], root)
    with serve(root) as server:
        server.root = root
        yield server


@pytest.fixture(scope="module")
def finished(mirror, client, tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    return out, run_wikipedia(out, dumps=mirror.url, client=client, **SETTINGS)


@pytest.fixture
def out(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "run")


@pytest.fixture
def again(out, mirror, client):
    """Run once more on a copy of the finished run, and name the stages that ran."""

    def run(**changes):
        result = run_wikipedia(out, client=client, **{"dumps": mirror.url, **SETTINGS, **changes})
        return [name for name, state in result["stages"].items() if state == "ran"]

    return run


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_from_a_dump_site_to_a_scored_model(finished, client):
    out, result = finished
    assert list(result["stages"]) == ["extract en", "extract es", "join", "prepare", *MODEL]
    held_out = pq.read_table(out / "pairs/held_out")["id"].to_pylist()
    trained = load(out / "models/bilda-k5").pair_ids
    assert (len(trained), len(held_out)) == (54, 6)
    assert sorted(trained + held_out) == sorted(pair["id"] for pair in PAIRS)
    assert "noise" not in dtopics.Corpus.open(out / "corpus").vocabulary("en").spellings
    scores = result["models"]["bilda-k5"]
    assert 1 < scores["perplexity"]["en"] < result["corpus"]["languages"]["en"]["words"]
    ways = dtopics.retrieval(scores["path"], out / "pairs/held_out", methods=["kl"], client=client)
    assert scores["mrr"] == {"en>es": ways[0].mrr, "es>en": ways[1].mrr}


@pytest.mark.parametrize(
    ("release", "named"), [("1.9", "dtopics 1.9"), (None, "an earlier dtopics")]
)
def test_another_releases_results_are_not_reused_but_its_pairs_are(
    again, out, mirror, release, named
):
    for name in ("prepare", "train-bilda-k5", "evaluate-bilda-k5"):
        record = json.loads((file := out / f"stages/{name}.json").read_text())
        del record["recipe"]["release"]
        record["recipe"] |= {"release": release} if release else {}
        file.write_text(json.dumps(record))
    shutil.rmtree(out / "dumps")
    shutil.rmtree(out / "articles")
    asked, before, seen = len(mirror.requests), snapshot(out), []
    with pytest.raises(InputError, match=f"made by {named}.*`overwrite=True`.*`cache` set to"):
        again(topics=[5, 3])
    assert snapshot(out) == before
    assert again(sweeps=7, overwrite=True, callback=seen.append) == ["prepare", *MODEL]
    assert (seen[0].sweep, len(mirror.requests)) == (1, asked)


def test_stored_pairs_are_known_by_the_same_recipe(finished):
    """If this changes, every run downloads and extracts its dumps again."""
    recipe = json.loads((finished[0] / "stages/join.json").read_text())["recipe"]
    for name in ("en pages", "es pages", "en links", "es links"):
        assert re.fullmatch(r"20260101, \w{16}", recipe.pop(name))
    selection = {"pairs": None, "held_out": 1000, "min_characters": 50, "seed": 0}
    assert recipe == {"langs": ["en", "es"], **selection}


def test_a_finished_run_needs_no_network_and_no_intermediate_files(again, out, mirror):
    shutil.rmtree(out / "dumps")
    shutil.rmtree(out / "articles")
    asked, before = len(mirror.requests), snapshot(out)
    assert again() == []
    assert (len(mirror.requests), snapshot(out)) == (asked, before)


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        *(({key: 7}, "join") for key in ("pairs", "held_out", "min_characters", "seed")),
        ({"min_count": 1}, "prepare"),
        ({"max_df": 0.5}, "prepare"),
        ({"stem": False}, "prepare"),
        ({"stopwords": {"en": SAMPLE}}, "prepare"),
        ({"langs": "es,en"}, "join"),
        *(({key: 2}, MODEL[0]) for key in ("sweeps", "alpha", "beta", "partitions", "sync_every")),
        ({"optimize_priors": True}, MODEL[0]),
    ],
)
def test_no_changed_setting_reuses_a_stage(again, out, change, stale):
    stages, before = ["join", "prepare", *MODEL], snapshot(out)
    expected = ", ".join(stages[stages.index(stale) :])
    with pytest.raises(InputError, match=f"was made with .*`overwrite=True`.*again: {expected}"):
        again(**change)
    assert snapshot(out) == before


def test_overwrite_does_only_what_has_changed(again, out, mirror):
    assert again(overwrite=True) == []
    asked = len(mirror.requests)
    assert again(pairs=30, overwrite=True) == ["join", "prepare", *MODEL]
    assert len(mirror.requests) == asked
    assert len(load(out / "models/bilda-k5").pair_ids) == 30
    assert again(pairs=30, topics=[5, 3]) == ["train bilda-k3", "evaluate bilda-k3"]


def test_output_that_was_removed_or_replaced_is_noticed(again, out, client):
    shutil.rmtree(out / "corpus")
    assert again() == ["prepare"]
    dtopics.prepare(SAMPLE, ["en", "es"], out / "corpus", overwrite=True, client=client)
    with pytest.raises(InputError, match="corpus has been changed"):
        again()


def test_a_second_run_on_a_folder_or_its_downloads_is_refused(out, tmp_path, mirror):
    def second(progress):
        if progress.sweep == 1:
            with pytest.raises(InputError, match=f"{out} is being written"):
                again()
            plans.append(again(dry_run=True))

    def again(**changes):
        return run_wikipedia(out, **{"dumps": mirror.url, **SETTINGS, **changes})

    plans = []
    again(topics=2, sweeps=1, callback=second, workers=1)
    assert len(plans) == 1
    with storage.locked(out / "dumps"), pytest.raises(InputError, match="dumps is being written"):
        run_wikipedia(tmp_path / "b", dumps=mirror.url, cache=out, **SETTINGS | {"langs": "en,fr"})


def stop_at_7(progress):
    if progress.sweep == 7:
        raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize(("beta", "first_sweep"), [(0.5, [6]), (0.01, [1])])
def test_a_stopped_run_resumes_only_its_own_checkpoint(
    again, out, client, monkeypatch, beta, first_sweep
):
    monkeypatch.setattr(checkpoint, "ROUNDS", 5)
    with pytest.raises(KeyboardInterrupt):
        again(beta=0.5, sweeps=9, overwrite=True, callback=stop_at_7)
    seen = []
    assert again(beta=beta, sweeps=9, overwrite=True, callback=seen.append) == MODEL
    assert seen[0].sweep in first_sweep
    undisturbed = dtopics.TopicModel("bilda", 5, beta=beta).fit(out / "corpus", 9, client=client)
    assert np.array_equal(
        load(out / "models/bilda-k5").topic_word("es"), undisturbed.topic_word("es")
    )


@pytest.mark.slow
def test_more_sweeps_go_on_from_the_finished_model(again, out, client):
    def first_sweep(**changes):
        seen = []
        assert again(**changes, overwrite=True, callback=seen.append) == MODEL
        return seen[0].sweep

    assert first_sweep(sweeps=9) == 7
    straight = dtopics.TopicModel("bilda", 5).fit(out / "corpus", 9, client=client)
    assert np.array_equal(load(out / "models/bilda-k5").topic_word("es"), straight.topic_word("es"))
    assert first_sweep(sweeps=3) == 1
    assert first_sweep(sweeps=5, sync_every=2) == 1
    assert first_sweep(sweeps=8, sync_every=2) == 1


def test_a_newer_dump_is_taken_only_when_asked_for(tmp_path, out, client, mirror):
    root = shutil.copytree(mirror.root, tmp_path / "other")
    rebuild(PAIRS[:40], ["en", "es"], root, date="20260201")
    with serve(root) as other:
        settings = {**SETTINGS, "dumps": other.url, "client": client}
        assert set(run_wikipedia(out, **settings)["stages"].values()) == {"skipped"}
        newer = run_wikipedia(out, date="20260201", overwrite=True, **settings)
    assert newer["join"]["linked"] == 40


@pytest.mark.parametrize(("layout", "lang"), [("export", "be-tarask"), ("cirrus", "ind")])
def test_a_site_with_only_another_layout(finished, tmp_path, client, layout, lang):
    pairs = [{**pair, lang: pair["es"]} for pair in PAIRS]
    rebuild(pairs, ["en", lang], tmp_path / "site", layout=layout)
    out = tmp_path / "run [1]"
    with serve(tmp_path / "site") as site:
        settings = {**SETTINGS, "langs": ["en", lang], "dumps": site.url, "sweeps": 1}
        with pytest.warns(dtopics.DtopicsWarning, match=f"Using the {layout} dump of 20260101"):
            result = run_wikipedia(out, client=client, **settings)
        asked = len(site.requests)
        assert set(run_wikipedia(out, **settings)["stages"].values()) == {"skipped"}
        assert len(site.requests) == asked
    assert result["layouts"] == {"en": layout, lang: layout}
    found, classic = (pq.read_table(run / "pairs/pairs") for run in (out, finished[0]))
    assert found["id"] == classic["id"]
    assert found[lang][0].as_py().split() == classic["es"][0].as_py().split()


def test_another_layout_of_the_same_day_is_taken_only_when_asked_for(out, tmp_path, mirror):
    rebuild(PAIRS, ["en", "es"], shutil.copytree(mirror.root, tmp_path / "site"), layout="cirrus")
    with serve(tmp_path / "site") as site:
        settings = {**SETTINGS, "dumps": site.url, "dry_run": True}
        plans = [run_wikipedia(out, layout=each, **settings) for each in (None, "cirrus")]
    same, other = ([row["state"] for row in plan["stages"][:4]] for plan in plans)
    assert (same, other) == (["done"] * 4, ["to do"] * 3 + ["out of date"])


def test_a_download_that_an_earlier_release_began_goes_on(tmp_path, mirror, client):
    out, expected = tmp_path / "run", {}
    (out / "stages").mkdir(parents=True)
    (out / "dumps").mkdir()
    for lang in ("en", "es"):
        folder, files = mirror.root / f"{lang}wiki/20260101", []
        for end in ("multistream.xml.bz2", "index.txt.bz2", "links.sql.gz", "props.sql.gz"):
            [path] = folder.glob(f"*{end}")
            url, content = f"{mirror.url}/{lang}wiki/20260101/{path.name}", path.read_bytes()
            files.append({"url": url, "size": len(content), "stamp": sha1(content).hexdigest()})
            (out / f"dumps/{path.name}.part").write_bytes(content[:50])
        choice = {"site": mirror.url, "date": "20260101", "files": files}
        (out / f"stages/dump-{lang}.json").write_text(json.dumps(choice))
        for name, some in {"pages": files[:2], "links": files[2:]}.items():
            listing = "".join(f"{Path(f['url']).name} {f['size']} {f['stamp']}\n" for f in some)
            expected[f"{lang} {name}"] = f"20260101, {sha256(listing.encode()).hexdigest()[:16]}"
    asked = len(mirror.requests)
    run_wikipedia(out, dumps=mirror.url, client=client, **{**SETTINGS, "sweeps": 1})
    assert [request.headers["Range"] for request in mirror.requests[asked:]] == ["bytes=50-"] * 6
    assert json.loads((out / "stages/join.json").read_text())["recipe"].items() > expected.items()
    assert json.loads((out / "stages/extract-en-20260101.json").read_text())["output"]


def test_runs_share_a_cache(out, tmp_path, mirror, client):
    asked = len(mirror.requests)
    settings = {**SETTINGS, "langs": "en,fr", "dumps": mirror.url, "cache": out}
    stages = run_wikipedia(tmp_path / "en-fr", client=client, **settings)["stages"]
    assert (stages["extract en"], stages["extract fr"]) == ("skipped", "ran")
    assert not any("enwiki" in request.path for request in mirror.requests[asked:])


def test_a_changed_file_in_a_folder_of_dumps_is_noticed(tmp_path, client):
    dumps = tmp_path / "dumps [old]"
    settings = {**SETTINGS, "dumps": dumps, "held_out": 0, "client": client}
    rebuild(PAIRS, ["en", "es"], dumps)
    result = run_wikipedia(tmp_path / "run", **settings)
    assert result["corpus"]["pairs"] == 60
    assert result["models"]["bilda-k5"].keys() == {"path", "npmi", "cross_npmi", "diversity"}
    rebuild(PAIRS[:50], ["en", "es"], dumps)
    with pytest.raises(InputError, match="was made with en pages"):
        run_wikipedia(tmp_path / "run", **settings)
    for links in dumps.glob("**/*langlinks*"):
        links.unlink()
    with pytest.raises(InputError, match=r"lacks eswiki-20260101-langlinks\.sql\.gz"):
        run_wikipedia(tmp_path / "run", **settings)


def test_lambdas_from_vectors_are_a_stage(again, out, tmp_path, client):
    def write_vectors(seed):
        (tmp_path / "vectors").mkdir(exist_ok=True)
        for lang in ("en", "es"):
            words = dtopics.Corpus.open(out / "corpus").vocabulary(lang).spellings
            rows = np.random.default_rng(seed).normal(size=(len(words), 3))
            lines = (f"{word} {x} {y} {z}\n" for word, (x, y, z) in zip(words, rows, strict=True))
            (tmp_path / f"vectors/{lang}.vec").write_text(f"{len(words)} 3\n{''.join(lines)}")

    settings = {"models": "bilda,lambda-bilda", "lambdas": tmp_path / "vectors"}
    stages = ["lambdas", "train lambda-bilda-k5", "evaluate lambda-bilda-k5"]
    write_vectors(0)
    assert again(**settings) == stages
    written = pq.read_table(out / "lambdas.parquet")["lambda"]
    assert np.allclose(load(out / "models/lambda-bilda-k5").lambdas, written)
    model, held_out = out / "models/lambda-bilda-k5", out / "pairs/held_out"
    sides = dtopics.perplexity(model, held_out, lambdas=tmp_path / "vectors", client=client)
    scores = json.loads((out / "scores/lambda-bilda-k5.json").read_text())
    assert scores["linked_perplexity"] == {side.lang: side.linked for side in sides}
    write_vectors(1)
    with pytest.raises(InputError, match=f"en vectors.*again: {', '.join(stages)}"):
        again(**settings)


def test_a_dry_run_fetches_and_writes_nothing(tmp_path, out, mirror):
    def plan(folder, **changes):
        return run_wikipedia(folder, dry_run=True, dumps=mirror.url, **{**SETTINGS, **changes})

    asked = len(mirror.requests)
    fresh = plan(tmp_path / "new")
    assert not (tmp_path / "new").exists()
    fetched = [request.path for request in mirror.requests[asked:] if request.method == "GET"]
    assert all(path.endswith(("/", ".json")) for path in fetched)
    assert {file["url"].rpartition("/")[2]: file["bytes"] for file in fresh["downloads"]} == {
        file.name: file.stat().st_size for file in (out / "dumps").iterdir()
    }
    assert fresh["disk"] > sum(file["bytes"] for file in fresh["downloads"])
    assert plan(tmp_path / "new", sweeps=10**6)["seconds"] > fresh["seconds"]
    few, many = (plan(tmp_path / "new", topics=k)["stages"][-2]["memory"] for k in (5, 30_000))
    assert few < many
    assert (plan(out)["downloads"], plan(out)["disk"]) == ([], 0)
    states = [row["state"] for row in plan(out, sweeps=9)["stages"]]
    assert states == ["done"] * 5 + ["out of date"] * 2


@pytest.mark.slow
def test_the_command(cli, tmp_path, mirror):
    (tmp_path / "a.toml").write_text(
        'langs = ["en", "es"]\ntopics = 4\nsweeps = 6\nmin_characters = 50'
    )
    command = ["wikipedia", "--config", "a.toml", "--dumps", mirror.url, "--out", "run"]
    assert "enwiki-20260101-langlinks.sql.gz" in cli(*command, "--dry-run", cwd=tmp_path).stdout
    printed = cli(*command, "--pairs", 40, cwd=tmp_path).stdout
    assert "60 linked pairs: 40 for training and 6 held out" in printed
    assert "dtopics topics run/models/lambda-segbilda-b-k4" in printed
    assert "pairs = 40, not unset" in cli(*command, code=2, cwd=tmp_path).stderr
