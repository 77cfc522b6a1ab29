"""The report behaves like a web page in Chromium: in the address, by keyboard, on a phone and on paper."""

import subprocess

import pytest

from tests.report.reading import address, go
from tests.report.sites import BULK, CUT, FAULTS, LABEL, MARKUP
from tests.site import ROOT, needs

AXE = ROOT / ".venv" / "node_modules" / "axe-core" / "axe.min.js"
LAST_FAULT = f"#rejected li:text('/components/{FAULTS - 1}:')"
PHONE = {"viewport": {"width": 400, "height": 700}}
VIEWS = [
    *("#overview", "#products", "#findings?state=all", "#licences", "#blind-spots", "#record"),
    *(address("product", name=MARKUP), "#search?q=left-pad"),
]


def files_shown(page):
    return [text.split("\n")[0] for text in page.locator("#files tbody tr:visible td:first-child").all_inner_texts()]


def printed(page, folder):
    """The text of each sheet, without white space, since lines break anywhere."""
    page.pdf(path=folder / "printed.pdf", format="A4")
    text = subprocess.run(["pdftotext", "-raw", folder / "printed.pdf", "-"], capture_output=True, check=True).stdout
    return ["".join(sheet.split()) for sheet in text.decode().split("\f")[:-1]]


def test_markup_in_documents_is_shown_as_text_and_its_links_work(delivered, opened):
    page = opened(delivered.report)
    page.click("#first .product")

    assert page.inner_text(".shown h1") == page.inner_text(".licence") == page.inner_text(".shown .id") == MARKUP
    assert page.inner_text(".shown .package") == f"{MARKUP} 1\\u202e0"
    page.click(".licence")
    assert page.inner_text(".shown .total") == "1 package"
    go(page, "findings", state="statement")
    assert MARKUP in page.inner_text(".said >> nth=-1") and page.locator("img").count() == 0
    assert opened(delivered.delivery).inner_text(".kicker").startswith(LABEL)


def test_back_and_reload_return_to_the_view_that_was_left(delivered, opened):
    page = opened(delivered.report, **PHONE)
    page.locator("#query").press_sequentially("left-pad")
    page.click(f"text=All {BULK} packages")
    page.click(".shown >> text=Next")
    page.wait_for_selector(f"text=51 to {BULK} of {BULK}")
    page.reload()
    assert page.inner_text(".shown .package >> nth=-1") == f"left-pad 1.{BULK - 1}"

    page.go_back()
    page.wait_for_selector(f"text=1 to 50 of {BULK}")
    assert page.evaluate("scrollY") > 1000
    page.go_back()
    page.wait_for_selector("h1:text('1 product contains left-pad')")
    assert page.input_value("#query") == "left-pad"
    page.go_back()
    page.wait_for_selector("#overview.shown")
    assert page.input_value("#query") == ""


def test_an_address_that_names_nothing_says_so(delivered, opened):
    page = opened(delivered.report, "#constructor?page=x")
    assert page.is_visible("#overview")
    for view in "#product?name=gone", "#packages?document=gone":
        go(page, view)
        assert page.inner_text(".shown h1") == "This report has no such product"


def test_the_keyboard_leads_from_a_search_to_a_product(delivered, opened):
    page = opened(delivered.report)

    def tab_to(label):
        for _ in range(15):
            page.keyboard.press("Tab")
            if label in page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent"):
                return
        pytest.fail(f"Tab does not reach {label}")

    tab_to("Search")
    page.keyboard.type("log4j-core")
    assert page.text_content("#announcer") == "1 product"
    tab_to("billing")
    page.keyboard.press("Enter")
    page.wait_for_selector("h1:focus:text('billing')")
    go(page, "findings")
    tab_to("State")
    page.keyboard.press("ArrowDown")
    assert page.url.endswith("state=overruled") and page.evaluate("document.activeElement.name") == "state"


def test_the_files_can_be_filtered_and_folded_lists_opened(delivered, opened):
    page = opened(delivered.delivery)
    page.click(".tile:has-text('Skipped')")
    page.wait_for_selector("#files .total:has-text('1 file,')")
    assert files_shown(page) == ["manual.pdf"]

    page.select_option("#files select", "rejected")
    page.fill("#files input", "e2009")
    page.reload()
    assert files_shown(page) == ["future.json"]
    assert page.is_hidden(LAST_FAULT)
    for button in reversed(page.locator("#rejected .unfold").element_handles()):
        button.click()
    assert page.is_visible(LAST_FAULT)


@needs("pdftotext")
def test_paper_gets_the_whole_record_whatever_the_screen_shows(delivered, opened, tmp_path):
    page = opened(delivered.delivery, "#files?verdict=skipped")
    *sheets, last = printed(page, tmp_path)

    whole, entry = "".join(sheets), delivered.site.history()[1]
    assert all(verdict.diagnostics.input_hash in whole for verdict in delivered.second if verdict.diagnostics)
    assert all(f"/components/{number}:" in whole for number in range(FAULTS))
    assert all(f"left-pad1.{number}" in whole for number in range(BULK))
    assert f"{len(delivered.second)}files" in whole and "Showall" not in whole
    assert all(fact in last for fact in (entry.hash, entry.basis.kit_hash, entry.basis.trust_root_hash, "Drive14"))
    assert f"{CUT + 2}rejected,1skipped" in last and "ReviewedbyDateSignature" in last
    assert files_shown(page) == ["manual.pdf"]


@needs("pdftotext")
def test_paper_gets_every_row_of_a_list_and_the_overview_ends_with_the_signature(delivered, opened, tmp_path):
    page = opened(delivered.report)
    first, *_, last = printed(page, tmp_path)
    assert "Actonthesefirst" in first and "ReviewedbyDateSignature" in last

    go(page, "search", q="left-pad")
    whole = "".join(printed(page, tmp_path))
    assert all(f"left-pad1.{number}" in whole for number in range(BULK)) and "Reviewedby" not in whole


def test_a_phone_shows_the_answer_and_does_not_scroll_sideways(delivered, opened):
    page = opened(delivered.report, **PHONE)
    for view in VIEWS:
        go(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 400, view

    box = page.locator(".shown .holding li >> nth=0").bounding_box()
    assert box["y"] + box["height"] < 400  # Above where a keyboard would open.
    assert opened(delivered.delivery, **PHONE).evaluate("document.documentElement.scrollWidth") == 400


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is not installed: npm install --prefix .venv axe-core")
@pytest.mark.parametrize("settings", [{}, {"color_scheme": "dark", **PHONE}], ids=["desk", "dark phone"])
def test_axe_finds_nothing_serious(delivered, opened, settings):
    for path, views in (delivered.report, VIEWS), (delivered.delivery, ["#files?q=gateway"]):
        page = opened(path, **settings)
        page.evaluate(AXE.read_text())
        for view in views:
            go(page, view)
            found = page.evaluate("axe.run({ resultTypes: ['violations'] }).then((result) => result.violations)")
            serious = [one for one in found if one["impact"] in ("serious", "critical")]
            assert [(one["id"], one["nodes"][0]["html"], one["nodes"][0]["failureSummary"]) for one in serious] == [], (
                view
            )


def test_without_scripts_the_overview_and_the_whole_record_remain(delivered, opened):
    page = opened(delivered.report, java_script_enabled=False)

    assert page.is_visible("#first") and page.is_visible("#gaps") and page.is_hidden("#query")
    assert page.locator("#files tbody tr:visible").count() == len(delivered.second) + 1
    assert page.is_visible(LAST_FAULT)
