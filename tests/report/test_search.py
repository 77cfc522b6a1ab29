"""However a question is typed, the page answers it as `find` does, or says that it cannot."""

import pytest

from tests import csaf
from tests.inventory.advised import flaw, npm, product
from tests.inventory.stores import package, vulnerability
from tests.report.reading import go
from tests.report.sites import Reported

LOG4J = "pkg:maven/org.apache.logging.log4j/log4j-core"


def _under(licence):
    return npm("part", licenses=[{"license": {"name": licence}}])


def _stating(*ids):
    return {"vulnerabilities": [vulnerability(one, "thing@1") for one in ids]}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    reported, thing = Reported(tmp_path_factory.mktemp("searched")), package("thing", "1")
    products = [
        product("both", package("log4j", "1.2.17"), package("log4j-core", "2.14.1", f"{LOG4J}@2.14.1")),
        product("longer", package("log4j-core", "2.14.10", f"{LOG4J}@2.14.10")),
        product("unversioned", package("log4j-core", None, LOG4J)),
        product("by-purl", package("log4j-core", None, f"{LOG4J}@2.14.1")),
        product("by-file", package("lib/log4j-core-2.14.1.jar")),
        product("prose", package("Apache Struts", "2.5"), package("snake_case", "1.2"), npm("ms", "2.1.3")),
        product("debian", package("libssl3", "9", "pkg:deb/debian/libssl3@9?upstream=openssl%403.0.2")),
        product("web", _under("Apache-2.0")),
        product("shell", _under("GPL-2.0-or-later")),
        product("scanned", thing, **_stating("CVE-2031-5555", "GHSA-xxxx-yyyy-0002")),
    ]
    advisory = csaf.advisory(csaf.flaw(known_affected=["p"]), full_product_names=[csaf.product("p", "Elsewhere")])
    files = {f"{one['metadata']['component']['name']}.json": (one, "acme") for one in products}
    reported.deliver(files | {"advisory.json": (advisory, "acme")})
    reported.feed(
        flaw("GHSA-xxxx-yyyy-0001", "absent", aliases=["CVE-2031-5555"]),
        flaw("GHSA-xxxx-yyyy-0002", "absent", aliases=["CVE-2031-6666"]),
        flaw("GHSA-xxxx-yyyy-0003", "absent", aliases=["CVE-2031-5555", "CVE-2031-7777"]),
    )
    reported.report = reported.page()
    return reported


def _products(page, typed, within="section:not([data-kind=near])"):
    page.fill("#query", typed)
    return set(page.locator(f".shown {within} .product").all_inner_texts())


def test_each_way_to_ask_finds_the_products_that_find_does(site, opened):
    page, at_version = opened(site.report), {"both", "unversioned", "by-purl", "by-file"}
    for expected, ways in [
        (at_version, ["log4j-core@2.14.1", "log4j-core 2.14.1", "log4j-core:2.14.1", "log4j-core-2.14.1.jar"]),
        (at_version, [f"{LOG4J}@2.14.1"]),
        (at_version - {"by-file"}, ["org.apache.logging.log4j:log4j-core:2.14.1"]),
        ({"debian"}, ["openssl 3.0.2"]),
        ({"prose"}, ["snake_case 1.2.0", "ms@v2.1.3", "ms 2.x", "Apache Struts 2.5"]),
        ({"web"}, ["Apache License 2.0", "ASL 2.0", "https://www.apache.org/licenses/LICENSE-2.0"]),
        ({"shell"}, ["GNU General Public License v2", "GPLv2+"]),
        ({"scanned"}, ["CVE-2031-6666", "GHSA-xxxx-yyyy-0001", "CVE\u20112031\u20115555", '"CVE-2031-5555"']),
        ({"scanned"}, ["CVE-2031-1111 CVE-2031-5555"]),
        (set(), ["CVE-2031-7777", "ms@1.3", "GPL-2.0-only"]),
    ]:
        for typed in ways:
            found = {match.release.product for match in site.site.find(typed).matches}
            assert _products(page, typed) == found == expected, typed


def test_near_misses_are_listed_in_the_place_of_an_answer(site, opened):
    page = opened(site.report)
    for typed in "struts-core", "ms@3.0.0":
        assert _products(page, typed, "[data-kind=near]") == {"prose"}
        assert page.inner_text(".shown h1") == f"No product is known to have “{typed}”"
    assert _products(page, "snake-case") == {"prose"}


def test_near_misses_are_a_link_under_an_answer(site, opened):
    page = opened(site.report)
    assert _products(page, "log4j") == {"both"} and page.inner_text(".near").startswith("5 products")

    go(page, page.get_attribute(".near a", "href"))
    assert page.inner_text(".shown .total") == "5 products"
    assert "log4j 1.2.17" not in page.inner_text(".shown")


def test_what_only_find_can_answer_is_never_none(site, opened):
    page = opened(site.report)
    for typed in "ms@^2.0", "m?", "ms; part", "ms ≤ 3":
        page.fill("#query", typed)
        assert page.inner_text(".shown h1") == f"This page cannot search for “{typed}”"


def test_an_advisory_that_reaches_no_product_is_named(site, opened):
    assert "advisory.json" in opened(site.report, f"#search?q={csaf.CVE}").inner_text(".advised")


def test_a_report_on_some_products_says_so_with_each_answer(site, opened):
    report = site.page("web", name="web.html")

    assert "this report has only web" in opened(report, "#search?q=ms").inner_text(".caveat")
    assert not any(other in report.read_text("utf-8") for other in ("advisory.json", "CVE-2031-5555", "log4j"))
