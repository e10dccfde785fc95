import re
import shutil

import pytest

from tests.display.samples import prepare_rows, sample_rows


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright is open, this thread has a running event loop."""
    playwright = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("no Chromium on PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A page that notes its requests, and fails its test on any error of script or policy."""
    opened, errors = browser.new_page(viewport={"width": 1280, "height": 800}), []
    opened.set_default_timeout(15_000)
    opened.requested = []
    opened.on("request", lambda request: opened.requested.append(request.url))
    opened.on("pageerror", lambda error: errors.append(str(error)))
    offline = re.compile("net::|WebSocket connection")
    opened.on("console", lambda line: offline.search(line.text) or errors.append(line.text))
    yield opened
    opened.close()
    assert not errors


@pytest.fixture(scope="session")
def sample_corpus(tmp_path_factory, client):
    return prepare_rows(tmp_path_factory.mktemp("sample"), sample_rows(), client)
