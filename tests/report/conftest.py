import shutil

import pytest

from tests.report import sites

_QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="session")
def delivered(tmp_path_factory):
    """With `report.html` and `delivery.html`. Tests leave its store as it is."""
    reported = sites.delivered(tmp_path_factory.mktemp("delivered"))
    reported.report, reported.delivery = reported.page(), reported.page(name="delivery.html", run=2)
    return reported


@pytest.fixture(scope="session", params=[1, 2])
def conflicting(request, tmp_path_factory):
    reported = sites.conflicting(tmp_path_factory.mktemp("conflicting"), request.param)
    reported.report = reported.page()
    return reported


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield started
        started.close()


@pytest.fixture
def opened(browser):
    """Opens a report from disk, with the network off. It may log no error, and ask for nothing but itself."""
    pages, events = [], []

    def open_page(path, view="", **settings):
        pages.append(page := browser.new_page(offline=True, **settings))
        page.on("pageerror", lambda error: events.append(error.stack))
        page.on("console", lambda message: events.append(message.text))
        page.on("request", lambda asked: asked.url.partition("#")[0] == path.as_uri() or events.append(asked.url))
        page.goto(path.as_uri() + view)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []
