"""A supplier's word that a product is exposed is no all-clear, even where no finding goes with it."""

import pytest

from kit.inventory import statements
from kit.inventory.findings import Findings
from tests import csaf
from tests.inventory.advised import CVE, Advised, flaw, npm, product
from tests.inventory.stores import openvex, says, vulnerability
from tests.site import Site

APP, LIB, SERIAL = "pkg:generic/app@1.0", "pkg:npm/lib@1.0.0", "00000001-0000-4000-8000-000000000000"
MS = "pkg:npm/ms@1.0.0"
LATER = {"timestamp": "2026-03-05T00:00:00Z"}


@pytest.fixture
def here(tmp_path):
    here = Advised(tmp_path)
    app = product("app", npm("lib"), serialNumber=f"urn:uuid:{SERIAL}")
    here.deliver({"app.json": (app, "acme"), "portal.json": (product("portal", npm("other")), "acme")})
    here.feed(flaw("TEST-2", "unused", aliases=()))
    return here


def said(status, *named, **members):
    return says(status, *named, name=CVE, **members)


def statuses(site, ref="app"):
    answers = site.scan(), site.scan(ref), site.find(CVE, products=[ref]), site.find(CVE, severity="high")
    return [answer.summary.exit_status for answer in answers]


@pytest.mark.parametrize(
    ("lines", "status"),
    [
        pytest.param([said("affected", APP)], 21, id="the product"),
        pytest.param([said("under_investigation", APP, LIB)], 21, id="a part"),
        pytest.param([said("affected", LIB)], 21, id="a package anywhere"),
        pytest.param([said("affected", APP, "pkg:npm/unlisted@1")], 21, id="a part that is not listed"),
        pytest.param([said("affected", APP), said("not_affected", APP, LIB, **LATER)], 21, id="cleared in part"),
        pytest.param([said("affected", "pkg:generic/app", "pkg:npm/lib@0.9")], 0, id="a part that it no longer has"),
        pytest.param([said("affected", "pkg:generic/app@0.9", LIB)], 0, id="another release"),
        pytest.param([said("not_affected", APP)], 0, id="cleared"),
        pytest.param([said("under_investigation", APP), said("not_affected", APP, **LATER)], 0, id="cleared later"),
        pytest.param([said("affected", APP, LIB), said("not_affected", APP, LIB, **LATER)], 0, id="corrected"),
    ],
)
def test_a_statement_without_a_finding_is_no_all_clear(here, lines, status):
    site = here.deliver({"vex.json": (openvex(*lines), "acme")})
    assert statuses(site) == [status] * 4
    assert statuses(site, "portal")[1:3] == [0, 0]


def test_so_is_one_that_links_to_the_sbom(here):
    entry = vulnerability(CVE, f"urn:cdx:{SERIAL}/1#lib@1.0.0", analysis={"state": "exploitable"})
    vex = {"bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1, "vulnerabilities": [entry]}
    assert statuses(here.deliver({"vex.json": vex}))[:3] == [21] * 3


@pytest.mark.parametrize("named", [LIB, APP])
def test_so_is_an_advisory_that_still_investigates(here, named):
    def edition(version, **statuses):
        tree = {"full_product_names": [csaf.product("p", purl=named)]}
        return {"a.json": (csaf.advisory(csaf.flaw(CVE, **statuses), version=version, **tree), "acme")}

    site = here.deliver(edition("1", under_investigation=["p"]))
    assert statuses(site) == [21] * 4
    assert statuses(site, "portal")[1:3] == [0, 0]
    assert statuses(here.deliver(edition("2", known_not_affected=["p"]))) == [0] * 4


def test_a_finding_takes_its_place_and_retiring_ends_it(here):
    site = here.deliver({"vex.json": (openvex(said("affected", APP, LIB)), "acme")})
    assert site.find("lib", severity="high").summary.exit_status == 21
    site.product_retire("app")
    assert statuses(site) == [0] * 4
    site.product_restore("app")
    assert statuses(here.feed(flaw())) == [20] * 4
    site.triage_set(CVE, product="app", status="not_affected", reason="It is never called")
    assert statuses(site) == [0] * 4


@pytest.mark.parametrize(
    ("named", "cleared", "triaged"),
    [([APP, LIB], 21, 21), ([LIB], 21, 21), ([APP, "pkg:npm/unlisted@1"], 21, 0), ([APP, MS], 0, 0), ([APP], 0, 0)],
)
def test_a_finding_that_is_overruled_for_one_part_answers_for_no_other(tmp_path, named, cleared, triaged):
    here = Advised(tmp_path)
    app = product("app", npm("lib"), npm("ms"))
    here.deliver({"app.json": (app, "acme"), "vex.json": (openvex(said("affected", *named)), "acme")})
    site = here.feed(flaw(name="ms"))
    assert site.scan().summary.blind_spots.unanswered == ()
    here.deliver({"later.json": (openvex(said("not_affected", APP, MS, **LATER)), "acme")})
    assert statuses(site) == [cleared] * 4
    site.triage_set(CVE, product="app", status="not_affected", reason="It is never called")
    assert statuses(site) == [triaged] * 4


def test_nor_does_one_in_a_document_that_is_not_asked_about(here):
    report = product("app", npm("lib"), vulnerabilities=[vulnerability(CVE, "lib@1.0.0")])
    site = here.deliver({"report.json": report, "vex.json": openvex(said("affected", APP, LIB))})
    assert [site.scan(ref).summary.exit_status for ref in ("app", "app.json")] == [20, 21]


@pytest.mark.parametrize("signer", [None, "birch"])
def test_one_who_may_not_speak_takes_back_only_what_the_same_document_says(here, signer):
    first, then = said("under_investigation", APP, LIB), said("not_affected", APP, LIB, **LATER)
    assert statuses(here.deliver({"both.json": (openvex(first, then), signer)})) == [0] * 4
    assert statuses(here.deliver({"first.json": (openvex(first), "acme")})) == [21] * 4


def test_many_editions_of_a_statement_are_weighed_once(here, monkeypatch):
    weighed, supposing = [], Findings.supposing
    monkeypatch.setattr(Findings, "supposing", lambda *asked: weighed.append(asked) or supposing(*asked))
    editions = {f"{n}.json": openvex(said("affected", APP, LIB, timestamp=f"2026-03-0{n}T00:00:00Z")) for n in (1, 2)}
    assert (len(here.deliver(editions).scan().summary.blind_spots.unanswered), len(weighed)) == (2, 1)


def test_statements_on_many_parts_do_not_each_meet_every_part(here, monkeypatch):
    names, tried, applies = [f"part{number}" for number in range(40)], [], statements._applies
    monkeypatch.setattr(statements, "_applies", lambda *pair: tried.append(pair) or applies(*pair))
    lines = (says("affected", APP, f"pkg:npm/{name}@1.0.0", name=f"CVE-2031-{n:04}") for n, name in enumerate(names))
    site = here.deliver({"parts.json": product("app", *map(npm, names)), "vex.json": openvex(*lines)})
    assert len(site.scan("parts.json").summary.blind_spots.unanswered) == 40
    assert len(tried) < 10 * 40


def test_the_text_and_the_report_name_the_statement(here):
    here.deliver({"vex.json": (openvex(said("affected", APP, LIB)), "acme")})
    site, sentence = Site(here.folder), f"app@1.0 has no finding of {CVE}, but vex.json says affected."
    assert sentence in site.run("find", CVE, "--product", "app").text
    site.run("report", "app", "--output", "app.html")
    page = (here.folder / "app.html").read_text()
    assert sentence in page and "No open finding is known, but see 1 VEX statement" in page
