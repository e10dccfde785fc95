import json
import os
import queue
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.request import ProxyHandler, build_opener

import dask
import numba
import numpy as np
import pytest
from distributed import Client, Status
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

from dtopics import DtopicsWarning, TopicModel
from dtopics.cluster import connect, health
from dtopics.cluster.event_log import EventSender, Grid, thinned
from dtopics.cluster.local import in_process_cluster
from dtopics.display import dashboard as serving
from dtopics.display import states
from dtopics.display.dashboard import DashboardPlugin, dashboard
from dtopics.display.progress import training_progress
from dtopics.storage import Draft
from dtopics.training import events, sampling
from tests.display.samples import MARKUP_WORD, SCRIPT, hostile_corpus
from tests.processes import COMMAND, IMPATIENT, process_cluster, started_python, wait_until

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(serving, "PUSH_SECONDS", 0.1)
    monkeypatch.setattr(states, "_LATE", (0.1, 0))
    monkeypatch.setattr(states, "_OVERDUE", (600, 0))


def fetch(url):
    with build_opener(ProxyHandler({})).open(url, timeout=60) as answer:
        return answer.read().decode()


def state(url, run=""):
    return json.loads(fetch(f"{url}state?run={run}"))


def test_figures_advance_on_worker_processes_and_match_the_history(
    page, sample_corpus, tmp_path, monkeypatch
):
    reached, released = queue.Queue(), queue.Queue()

    class Pausing(list):
        def watch(self, client, run):
            pass

        def __call__(self, progress):
            self.append(progress.sweep)
            if progress.sweep in (1, 9):
                self.pause()

        def repeated(self, progress, up_to):
            if progress.sweep == 7:
                self.pause()

        def pause(self):
            reached.put(None)
            released.get(timeout=120)

    # A sweep at a time, so that the run is where its callback holds it.
    monkeypatch.setattr(sampling, "_MOST_ROUNDS", 1)
    model, pause = TopicModel("lambda-bilda", 5, partitions=4), Pausing()
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(IMPATIENT))
        client = stack.enter_context(process_cluster(2, tmp_path))
        page.goto(url := dashboard(client))
        expect(page.locator("#empty")).to_be_visible()
        options = {"out": tmp_path / "model", "checkpoint_every": 6, "callback": pause}
        options |= {"lambdas": np.linspace(0, 1, 60) ** 2, "client": client}
        run = stack.enter_context(ThreadPoolExecutor()).submit(
            model.fit, sample_corpus, 12, **options
        )
        stack.callback(lambda: [released.put(None) for _ in range(3)])

        reached.get(timeout=200)
        expect(page.locator("#now-sweeps")).to_have_text("1 / 12")
        expect(page.locator("#state")).to_have_text(re.compile("running|compiling"))
        assert page.inner_text("#now-left") == "estimating"
        first = page.inner_text("#now-likelihood-es")
        released.put(None)

        reached.get(timeout=200)
        expect(page.locator("#now-sweeps")).to_have_text("9 / 12")
        second = page.inner_text("#now-likelihood-es")
        expect(page.locator("#now-left")).to_have_text(re.compile(r"\d"))
        expect(page.locator("#topics tbody tr")).to_have_count(5)

        with monkeypatch.context() as patch:
            patch.setattr(health, "WORKER_SECONDS", 1)
            for worker in client.processes:
                os.kill(worker.pid, signal.SIGSTOP)
            expect(page.locator("#why")).to_have_text(
                re.compile("Stalled since .* Worker .* answer")
            )
            expect(page.locator("#now-left")).to_have_text("–")
        os.kill(client.processes[1].pid, signal.SIGCONT)
        client.processes[0].kill()
        expect(page.locator("#notes .lost")).to_have_count(1)
        released.put(None)

        reached.get(timeout=200)
        expect(page.locator("#now-sweeps")).to_have_text("7 / 12")
        expect(page.locator("#why")).to_have_text(
            re.compile(r"Repeating since .* checkpoint at sweep 6\. .* up to (9|1\d),")
        )
        again = page.inner_text("#now-likelihood-es")
        assert page.locator("#likelihood .lost").count() == 2
        released.put(None)

        history = run.result(timeout=200).history
        expect(page.locator("#state")).to_have_text("finished")
        expect(page.locator("#lost")).to_have_text(re.compile(r"Worker tcp\S+ was lost at \d"))
        served = state(url)["run"]
        names = {key.rpartition("-")[0] or key for key in client.cluster.scheduler.task_prefixes}

    assert served["history"] == history.to_dict("records")
    spanish = history["log_likelihood_es"]
    assert [first, second, again] == [f"{spanish[sweep - 1]:.3f}" for sweep in (1, 9, 7)]
    assert pause == list(range(1, 13))
    assert page.inner_text("#now-sweeps") == "12 / 12"
    assert "Repeating lost sweeps" in page.inner_text("#spent-rows")
    assert page.inner_text("#now-likelihood-en") == f"{history['log_likelihood_en'][11]:.3f}"
    assert page.inner_text("#now-moved") == f"{history['moved'][11]:.1%}"
    assert len(page.locator("#likelihood polyline").first.get_attribute("points").split()) == 12
    assert page.locator("#partitions rect").count() == 4
    assert "sweep 6" in page.inner_text("#notes .checkpoint")
    assert served["topics"]["lambdas"] == np.histogram(model.lambdas, 20, (0, 1))[0].tolist()
    assert page.locator("#lambdas rect").count() == 20
    for column, lang in enumerate(model.langs, 2):
        cells = page.locator(f"#topics tbody td:nth-child({column})").all_inner_texts()
        assert [cell.split() for cell in cells] == model.top_words(lang, 8)
    assert {"load", "play"} <= names
    assert all(address.startswith(url) for address in page.requested)
    expect(page.locator("#offline")).to_contain_text("The cluster closed")
    assert page.inner_text("#error") == f"The model is saved in {tmp_path / 'model'}."


def test_a_sleeping_tab_finds_the_end_of_a_local_run(page, sample_corpus, capsys):
    debugger = page.context.new_cdp_session(page)

    def watch(progress):
        shown(progress)
        if progress.sweep == 3:  # the first words have come, and sweep 40 is not yet submitted
            page.goto(re.search(r"Dashboard: (\S+)", capsys.readouterr().err)[1])
            expect(page.locator("#lambdas")).to_contain_text("auto λ is set after sweep 40")
            expect(page.locator("#topics tbody tr")).to_have_count(3)
            assert page.locator("#lambdas rect").count() == 0
            debugger.send("Debugger.enable")
            debugger.send("Debugger.pause")

    with training_progress() as shown:
        TopicModel("lambda-bilda", 3).fit(sample_corpus, 60, workers=1, callback=watch)
    debugger.send("Debugger.disable")
    expect(page.locator("#state")).to_have_text("finished")
    assert page.inner_text("#now-sweeps") == "60 / 60"
    assert page.inner_text("#error").endswith("This run did not save it.")
    assert page.locator("#lambdas rect").count() == 20


def test_a_command_is_frozen_and_then_interrupted(page, sample_corpus, tmp_path):
    train = ["train", sample_corpus.url, "--topics=3", "--sweeps=1000000", "--out", tmp_path / "m"]
    page.clock.install()
    with started_python(COMMAND, *train) as process:
        first = r"Dashboard: (http://127\.0\.0\.1:\d+/dtopics/#\w+)\n"
        page.goto(wait_until(lambda: re.match(first, process.stderr))[1])
        expect(page.locator("#state")).to_have_text("running", timeout=200_000)
        os.kill(process.pid, signal.SIGSTOP)
        page.clock.fast_forward(6000)
        expect(page.locator("#why")).to_have_text(re.compile(r"Stalled since \d.* scheduler"))
        os.kill(process.pid, signal.SIGCONT)
        expect(page.locator("#state")).to_have_text("running")
        os.kill(process.pid, signal.SIGINT)
        done = process.wait(120)
    assert (done.returncode, done.stdout, "\x1b" in done.stderr) == (130, "", False)
    expect(page.locator("#why")).to_have_text(re.compile(r"Stopped at \d.* Interrupted by Ctrl-C"))
    assert page.title().startswith("stopped")


def test_the_page_says_what_holds_a_run_up(page, sample_corpus, tmp_path, monkeypatch):
    compiled = threading.Event()

    def slow():
        pass

    @numba.extending.overload(slow)
    def _():
        compiled.wait(120)
        return lambda: None

    def says(pattern):
        expect(page.locator("#why")).to_have_text(re.compile(pattern))

    def hold_up(progress):
        page.goto(f"{dashboard(client)}#{progress.run}")
        says("Running since")
        with ThreadPoolExecutor() as pool:
            pool.submit(numba.njit(lambda: slow()))
            try:
                says("Compiling since")
            finally:
                compiled.set()
        with monkeypatch.context() as patch:
            patch.setattr(health, "CLIENT_SECONDS", -100)
            says("Stalled since .* The process that drives this work")
        (worker,) = cluster.workers.values()
        cluster.loop.add_callback(setattr, worker, "status", Status.paused)
        says("Stalled since .* short of memory")
        cluster.sync(worker.close)
        says("Stalled since .* no workers")
        plugin = cluster.scheduler.plugins[DashboardPlugin.name]
        with monkeypatch.context() as patch:
            patch.setattr(plugin, "key", "so that the page cannot come back yet")
            cluster.loop.add_callback(next(iter(plugin.feeds)).ws_connection.stream.close)
            says("Unknown since .* connection to the scheduler broke")
        raise SystemExit

    with (
        in_process_cluster(1, str(tmp_path)) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        with pytest.raises(SystemExit):
            TopicModel("bilda", 3).fit(sample_corpus, 9, client=client, callback=hold_up)
        says("Stopped at")


def test_a_run_is_saving_until_its_model_is_committed(sample_corpus, client, tmp_path, monkeypatch):
    def commit(*_):
        wait_until(lambda: "saving" in [run["status"] for run in state(url)["runs"]])
        raise OSError("The disk is full")

    url = dashboard(client)
    monkeypatch.setattr(Draft, "commit", commit)
    with pytest.raises(OSError, match="is full"):
        TopicModel("bilda", 3).fit(sample_corpus, 2, out=tmp_path / "model", client=client)
    run = state(url)["runs"][0]
    assert (run["state"], run["sweep"], run["reason"]) == ("failed", 2, "OSError: The disk is full")


def test_the_printed_url_opens_its_own_run(sample_corpus, client, capsys):
    with training_progress() as callback:
        for n_topics in (2, 3):
            TopicModel("bilda", n_topics).fit(
                sample_corpus, n_topics, client=client, callback=callback
            )
    log = capsys.readouterr().err
    assert "sweep 2/2" in log
    assert " left" not in log  # of runs too short to be timed
    printed = re.findall(r"Dashboard: (\S+)#(\S+)", log)
    assert [state(url, run)["run"]["n_topics"] for url, run in printed] == [2, 3]


def test_the_terminal_shows_a_repeated_sweep(capsys):
    with training_progress() as callback:
        callback.repeated(events.Progress(3, 20, float("nan"), 0.5, 1e6, 61.0, None), 9)
    assert capsys.readouterr().err == "sweep 3/20  repeating up to 9  0:01:01 left\n"


def test_the_feed_needs_the_key_from_the_page(client):
    url = dashboard(client)

    async def first_state(path):
        socket = await websocket_connect(
            HTTPRequest(url.replace("http", "ws") + path, headers={"Origin": "http://proxy.test"})
        )
        await socket.write_message("")
        try:
            return json.loads(await socket.read_message())
        finally:
            socket.close()

    assert client.sync(first_state, re.search(r"feed\?key=\w+", fetch(url))[0])["threads"] == 2
    with pytest.raises(HTTPClientError, match="403"):
        client.sync(first_state, "feed?key=0")


def test_a_grid_fills_in_and_text_stays_text(page, tmp_path):
    with connect(workers=1) as client:
        corpus = hostile_corpus(tmp_path, client)
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(dashboard(client))
        cells = [(SCRIPT, "K = 2", f"fold {i}") for i in range(4)]

        def fail(_):
            raise ValueError(SCRIPT)

        with Grid(client, SCRIPT, cells, kept=[0]) as grid:
            expect(page.locator(".cell.waiting")).to_have_count(3)
            with grid.cell(1):
                expect(page.locator(".cell.running")).to_have_count(1)
                TopicModel("bilda", 2).fit(corpus, 3, client=client)
            links = [page.wait_for_selector(each) for each in (".cell", "#runs a")]
            links[1].focus()
            with pytest.raises(ValueError, match="hacked"), grid.cell(2):
                TopicModel("bilda", 2).fit(corpus, 3, client=client, callback=fail)
        expect(page.locator(".cell.skipped")).to_have_count(1)
        expect(page.locator(".cell.done")).to_have_count(2)
        expect(page.locator("#error")).to_have_text(f"ValueError: {SCRIPT}")
        expect(page.locator(".failures td").last).to_have_text(f"ValueError: {SCRIPT}")
        expect(page.locator("#runs tbody tr")).to_have_count(2)
        assert links[1].evaluate("link => link === document.activeElement")
        links[0].click()
        expect(page.locator("#cell")).to_contain_text("finished by an earlier command")
        expect(page.locator("#run")).to_be_hidden()
        page.locator(".cell.done").nth(1).click()
        expect(page.locator("#name")).to_have_text(f"{SCRIPT}, K = 2, fold 1")
        expect(page.locator("#topics")).to_contain_text(MARKUP_WORD)
        assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
        assert page.evaluate("document.documentElement.scrollWidth") == 375
    expect(page.locator("#offline")).to_be_visible()
    page.locator(".cell.failed").click()
    expect(page.locator("#cell .why")).to_have_text(f"ValueError: {SCRIPT}")
    expect(page.locator("#name")).to_have_text(f"{SCRIPT}, K = 2, fold 2")
    assert page.locator(".cell").all_inner_texts() == ["✓", "✓", "✕", "–"]
    page.locator(".cell.skipped").click()
    expect(page.locator("#cell .why")).to_contain_text("ended before its turn")
    expect(page.locator("#run")).to_be_hidden()
    expect(page.locator("#grids .why")).to_contain_text("1 of the cells failed")


def test_the_page_of_a_command_shows_its_own_work_or_its_failure(
    page, sample_corpus, cli, tmp_path
):
    def visit(*command, code=0):
        where = ["--scheduler", client.scheduler.address, "--out", tmp_path / command[0]]
        page.goto(re.search(r"Dashboard: (\S+)", cli(*command, *where, code=code).stderr)[1])

    with process_cluster(1, tmp_path) as client:
        visit("tune", sample_corpus.url, "--topics=2,3", "--seeds=1", "--sweeps=2")
        expect(page.locator("#grids .cell.done")).to_have_count(2)
        expect(page.locator("#command")).to_be_hidden()
        visit("experiment", tmp_path / "missing.toml", code=2)
        expect(page.locator("#command")).to_have_text(
            re.compile(r"dtopics experiment.*Failed at .*missing\.toml")
        )
        expect(page.locator(".cell:visible, #empty:visible")).to_have_count(0)
        page.locator("#others summary").click()
        page.locator(".cell").first.click()
        expect(page.locator("#name")).to_contain_text("topics 2")
        expect(page.locator("#grids .cell")).to_have_count(2)


def test_a_run_on_a_phone(page, client):
    """It has ended early, and its last sweep has no log-likelihood."""
    about = {"name": "/a/long/path" * 9, "model": "bilda", "langs": ["es", "hi"], "sweeps": 9}
    about |= dict.fromkeys(["n_topics", "pairs", "tokens", "partitions", "seed"], 3)
    likelihoods = ["log_likelihood", "log_likelihood_es", "log_likelihood_hi"]
    rows = [
        {"sweep": sweep, "moved": 0.5, **dict.fromkeys(likelihoods, value)}
        for sweep, value in enumerate([-8.0, None, -7.0, float("nan")], 1)
    ]
    words = [["política 1990", "año straße", "Ñandú año"], ["कुल", "कल", "काल"]]
    with Grid(client, "An earlier one", [("row", "column", "")]):
        pass
    run = EventSender(client, {"run": "phone", "about": about, "cell": None})
    run.post(rows=thinned(rows), topics={"sweep": 4, "words": words, "lambdas": None})
    run.close(None)
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{dashboard(client)}#phone")
    expect(page.locator("#why")).to_contain_text("Finished at")
    assert page.locator(".cell:visible").count() == 0
    assert page.inner_text("#now-likelihood-hi") == "-7.000"
    assert len(page.locator("#likelihood polyline").first.get_attribute("points").split()) == 2
    for element in page.locator("#row-phone td").all():
        box = element.bounding_box()
        assert box["x"] + box["width"] < 390
    found = {"1": "1", "0, 2": "02", "1990": "0", "POLITICA": "0", "strasse": "1", "ano": "12"}
    for query, topics in (found | {"nandu año": "2", "कुल": "0", SCRIPT: ""}).items():
        page.fill("#filter", query)
        assert page.locator("#topics td:first-child").all_inner_texts() == list(topics), query
    assert page.inner_text("#matches").startswith(f"No topic here has “{SCRIPT}”")


def test_a_page_added_late_has_all_history_also_of_a_resumed_run(sample_corpus, tmp_path):
    with connect(workers=1) as client:
        model, out = TopicModel("bilda", 3), tmp_path / "model"
        model.fit(sample_corpus, 6, out=out, client=client)
        model.fit(sample_corpus, 10, out=out, resume=True, client=client)
        url = dashboard(client)
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/dtopics/", url)
        assert dashboard(client) == url
        found = state(url)
        assert [(run["state"], run["sweep"]) for run in found["runs"]] == [
            ("done", 10),
            ("done", 6),
        ]
        assert found["run"]["history"] == model.history.to_dict("records")
        assert [note["kind"] for note in found["run"]["notes"]] == ["resume"]
        assert "Dask Diagnostic UI" in fetch(f"{url}dask")


def test_failures_of_monitoring_leave_training_alone(sample_corpus, client, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("broken")

    def fit(callback=None, on=client):
        model = TopicModel("lambda-bilda", 3)
        return model.fit(sample_corpus, 8, lambdas=0.5, client=on, callback=callback).doc_topics(
            "en"
        )

    expected = fit()
    for owner, name in [(Client, "log_event"), (events, "histogram"), (events, "merge")]:
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, broken)
            np.testing.assert_array_equal(fit(), expected)
    monkeypatch.setattr(DashboardPlugin, "start", broken)
    with training_progress() as callback, pytest.warns(DtopicsWarning, match="without a dashboard"):
        np.testing.assert_array_equal(fit(callback, None), expected)
