"""The report in Chromium, opened from disk with the network off."""

import re
import shutil

import pytest

from tests import documents
from tests.report.deliveries import BULK, MARKUP

_QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield started
        started.close()


@pytest.fixture
def page(browser, reported):
    """It may log no error and ask for nothing but itself."""
    address, events = (reported.folder / "report.html").as_uri(), []
    opened = browser.new_page(offline=True)
    opened.on("pageerror", lambda error: events.append(error.message))
    opened.on("console", lambda message: events.append(message.text))
    opened.on("request", lambda request: events.append(request.url))
    opened.goto(address)
    yield opened
    opened.close()
    assert events == [address]


def column(page, table, position=1):
    cells = page.locator(f"#{table} .listing tbody td:nth-child({position})").all_inner_texts()
    return [cell.split("\n")[0] for cell in cells]


def status(page, table):
    return page.inner_text(f"#{table} [role=status]")


def test_markup_in_documents_is_shown_as_text(page):
    page.fill("#packages input", "<IMG src")

    assert [column(page, "packages", position) for position in (1, 2, 4)] == [[MARKUP], ["1\\u202e0"], [MARKUP]]
    assert MARKUP in column(page, "vulnerabilities") and f"{MARKUP} 1.0.0" in column(page, "files", 3)
    assert MARKUP in page.inner_text("#contents")
    assert page.locator("img").count() == 0 and page.title() == "Transfer report: 13 of 18 files rejected"


def test_the_keyboard_leads_from_a_package_to_its_files(page):
    def tab_to(label):
        for _ in range(40):
            page.keyboard.press("Tab")
            if label in page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent"):
                return
        pytest.fail(f"Tab does not reach {label}")

    tab_to("Packages")
    page.keyboard.press("Enter")
    tab_to("Search packages")
    page.keyboard.type(documents.LOG4J + "?type=jar")
    tab_to("list files with log4j-core 2.14.1")
    page.keyboard.press("Enter")
    assert column(page, "files") == ["billing.json", "gateway.json"]

    tab_to("Remove the filter")
    page.keyboard.press("Space")
    assert status(page, "files") == "1 to 19 of 19"


def test_a_file_leads_to_its_packages_and_vulnerabilities(page):
    page.get_by_label("list packages in gateway.json").click()
    page.get_by_label("list vulnerabilities in gateway.json").click()

    assert column(page, "packages") == ["log4j-core", "ms", "zlib"]
    assert column(page, "vulnerabilities", 5) == ["Open", "Overruled"]


def test_tiles_and_causes_filter_the_files(page):
    page.click(".tiles a:has-text('Skipped')")
    assert column(page, "files") == ["manual.pdf"]

    page.click("text=List all with E2008")
    assert column(page, "files") == [f"cut-{number:02}.json" for number in range(12)]


def test_paging_sorting_and_a_search_that_finds_nothing(page):
    page.fill("#packages input", "left-pad")
    for _ in range(3):
        page.locator("#packages [data-turn='1']").press("Enter")
    assert column(page, "packages", 2) == [f"1.{number}" for number in range(40, BULK)]

    page.click("#files th button:has-text('Components')")
    assert column(page, "files", 5)[:2] == [str(BULK + 1), "3"]

    page.select_option("#packages select", "maven")
    assert status(page, "packages") == "No packages matching “left-pad”, maven (50 in all)"


def test_paper_gets_every_row_of_a_search_and_no_controls(page):
    page.fill("#packages input", "left-pad")
    page.evaluate(
        "addEventListener('beforeprint', () => window.printed = document.querySelector('#packages').textContent)"
    )

    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) in range(2, 8)
    assert f"1 to {BULK} of {BULK}" in page.evaluate("window.printed")
    assert status(page, "packages").startswith(f"1 to 20 of {BULK}")
    page.emulate_media(media="print")
    assert page.is_hidden("#packages input") and page.is_visible(".signoff")


def test_a_narrow_screen_does_not_scroll_sideways(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_without_scripts_the_verdicts_and_files_remain(browser, reported):
    page = browser.new_page(java_script_enabled=False)
    page.goto((reported.folder / "report.html").as_uri())

    assert page.locator("#files tbody tr:visible").count() == 19
    assert page.is_hidden("#files input") and page.locator("#contents rect").count() > 3
    page.close()
