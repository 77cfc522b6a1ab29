"""A list's 2.1 may have been 2.10, so nothing is ruled out or cleared by it."""

import pytest

from tests.csaf import CVE as ADVISED
from tests.csaf import advisory, product
from tests.csaf import flaw as advised_flaw
from tests.formats.test_component_lists import xlsx
from tests.inventory.advised import CVE, Advised, flaw, npm
from tests.inventory.stores import bom, openvex, says


def listing(version=2.1, name="gateway", release="1.0"):
    """In the shape of our export, which names the product."""
    header = ["name", "version", "purl", "product", "productVersion", "group", "type", "hashes", "role", "inputHash"]
    return xlsx([header, ["lib", version, "pkg:npm/lib", name, release]])


@pytest.fixture
def desk(tmp_path):
    desk = Advised(tmp_path)
    desk.feed(flaw(fixed="2.20.0"))
    return desk


def ingest(desk, files):
    desk.site.ingest(desk.write(files))
    return desk.site


def states(site):
    matches = site.find(CVE, trust_unsigned_vex=True).matches
    return {match.input: match.state for match in matches if match.state != "statement"}


def test_a_feed_rules_nothing_out(desk):
    desk.feed(flaw(fixed="2.0.5"))

    [match] = ingest(desk, {"a.xlsx": listing(), "b.xlsx": listing("2.1", "other")}).find(CVE).matches

    assert (match.input, bool(match.uncertain), match.component.version_uncertain) == ("a.xlsx", True, True)


def test_a_csaf_advisory_rules_nothing_out(desk):
    named = advisory(advised_flaw(known_affected=["p"]), full_product_names=[product("p", purl="pkg:npm/lib@2.10")])

    matches = ingest(desk, {"a.xlsx": listing(), "advisory.json": named}).find(ADVISED).matches

    assert [bool(match.uncertain) for match in matches if match.input == "a.xlsx"] == [True]


def test_a_statement_about_one_version_clears_only_a_sure_one(desk):
    vex = openvex(says("fixed", "pkg:npm/lib@2.1", name=CVE))

    site = ingest(desk, {"a.xlsx": listing(), "b.xlsx": listing("2.1", "other"), "vex.json": vex})

    assert states(site) == {"a.xlsx": "open", "b.xlsx": "overruled"}


def test_a_statement_that_any_version_is_affected_counts(desk):
    later = says("affected", "pkg:npm/lib@2.10", name=CVE, timestamp="2026-04-01T00:00:00Z")
    vex = openvex(says("fixed", "pkg:npm/lib", name=CVE), later)

    site = ingest(desk, {"a.xlsx": listing(), "b.xlsx": listing("2.1", "other"), "vex.json": vex})

    assert states(site) == {"a.xlsx": "open", "b.xlsx": "overruled"}


@pytest.mark.parametrize(("first", "second"), [(2.1, 2.1), (2.1, "2.1"), ("2.1", 2.1)])
def test_a_decision_does_not_carry_over(desk, first, second):
    ingest(desk, {"a.xlsx": listing(first)}).triage_set(CVE, product="gateway", status="fixed", reason="Patched")

    assert states(ingest(desk, {"b.xlsx": listing(second, release="2.0")})) == {"a.xlsx": "overruled", "b.xlsx": "open"}


@pytest.mark.parametrize(("after", "kinds"), [("2.9", ["version_changed"]), ("2.1", ["version_changed"]), (2.1, [])])
def test_diff_puts_it_in_no_order(desk, after, kinds):
    site = ingest(desk, {"a.xlsx": listing(), "b.xlsx": listing(after, release="2.0")})

    changes, summary = site.diff("a.xlsx", "b.xlsx")

    assert [change.kind for change in changes if not change.kind.startswith("finding")] == kinds
    assert "uncertain_versions" in summary.caveats


@pytest.mark.parametrize("format_", ["cyclonedx-json", "spdx-json", "csv"])
def test_an_export_keeps_the_doubt(desk, format_):
    site = ingest(desk, {"a.xlsx": xlsx([["Name", "Version"], ["a", 2.1], ["b", "2.1"]])})
    [exported] = site.export("a.xlsx", format=format_).files
    name = "back.csv" if format_ == "csv" else "back.json"

    record = ingest(desk, {name: exported.content}).show(name).record

    assert [(one.version, one.version_uncertain) for one in record.components] == [("2.1", True), ("2.1", False)]


@pytest.mark.parametrize(
    ("version", "is_commit"),
    [
        *((one, True) for one in ("1234567", "0123456", "20249999", "123456789012", "3F2A9C1", "3f2a9c1-dirty")),
        *((one, False) for one in ("20240203", "20240203120000", "202402", "3.1234567")),
    ],
)
def test_a_commit_of_only_digits_is_no_version_but_a_date_is(desk, version, is_commit):
    site = ingest(desk, {"a.json": bom(npm("lib", version))})

    assert [bool(match.uncertain) for match in site.scan().matches] == [True] * is_commit
    assert len(site.find("lib", version="< 2.20").matches) == is_commit


def test_a_long_number_may_still_end_a_range(desk):
    assert len(ingest(desk, {"a.json": bom(npm("lib", "1234567"))}).find("lib", version="< 2345678").matches) == 1
