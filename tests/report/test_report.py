"""What the report says, read without a browser."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from lxml import html

from kit.hashing import b3
from kit.report import survey
from kit.store.database import Store
from tests import documents
from tests.inventory import test_csaf
from tests.inventory.advised import flaw, npm, product
from tests.inventory.stores import openvex, package, says
from tests.report.sites import CUT, FAULTS, LABEL, Reported


@pytest.fixture
def fresh(tmp_path):
    return Reported(tmp_path)


def parsed(path):
    return html.fromstring(path.read_text())


def text(page, section):
    return " ".join(" ".join(page.get_element_by_id(section).itertext()).split())


def listed_files(page):
    return [row[0].text.strip() for row in page.xpath("//*[@id='files']//tbody/tr")]


def documents_of(page):
    return {one["input"]: one for one in json.loads(page.get_element_by_id("data").text)["documents"]}


def test_a_delivery_has_its_label_its_files_and_its_hashes(delivered):
    page, entry = parsed(delivered.delivery), delivered.site.history()[1]
    [line] = delivered.command.json("report", "--run", 2, "--output", "again.html").lines

    assert line["report"]["summary"] == {"accepted": 2, "acceptedWithWarnings": 2, "rejected": CUT + 2, "skipped": 1}
    assert line["report"]["hash"] == b3(delivered.delivery.read_bytes())
    assert page.findtext(".//h1") == f"{CUT + 2} of {CUT + 6} files rejected"
    assert listed_files(page) == [verdict.input for verdict in delivered.second]
    assert "billing.json" in listed_files(page) and "gateway-1.json" not in listed_files(page)
    signed = LABEL, entry.hash, entry.basis.kit_hash, entry.basis.trust_root_hash, entry.basis.policy_hash
    assert all(fact in text(page, "signature") for fact in signed)
    assert "1 new release gateway 2.0" in text(page, "changes") and "lib 1.0.0 -> 2.0.0" in text(page, "changes")


def test_each_rejected_file_has_every_fault_and_the_next_step(delivered):
    rejected = text(parsed(delivered.delivery), "rejected")
    errors = {verdict.input: verdict.error for verdict in delivered.second if verdict.error}

    assert len(errors["faulty.json"].errors) == FAULTS
    for name, error in errors.items():
        assert name in rejected and error.remedy.split("`")[0].strip() in rejected
        assert all(f"{fault.path or ''}: {fault.message}" in rejected for fault in error.errors)


def test_a_delivery_keeps_the_verdicts_that_it_got(fresh):
    fresh.deliver({"app.json": (product("app"), "birch")})
    fresh.revoke("birch")

    assert parsed(fresh.page(run=1)).findtext(".//h1") == "1 file accepted, none rejected"
    assert "1 document no longer accepted" in text(parsed(fresh.page(run=2)), "changes")
    assert parsed(fresh.page()).findtext(".//h1") == "No current product is known"


def test_a_file_that_came_again_is_recorded_under_this_run_s_rules(fresh):
    again = fresh.write({"app.json": (product("app", npm("lib")), "acme")})
    fresh.site.ingest(again)
    strict = "--trust-root", "root", "--require-signature"
    fresh.command.run("ingest", fresh.write_beside(again, {"other.json": product("other")}), *strict)
    first, second = (entry.basis.policy_hash for entry in fresh.site.history())

    signature = text(parsed(fresh.page(run=2)), "signature")
    assert second in signature and first not in signature and "2 in all" in signature


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        pytest.param(["--run", 9], "E4002", id="no such entry"),
        pytest.param(["--run", 2], "E4001", id="a decision is no run"),
        pytest.param(["nothing"], "E4002", id="no such product"),
        pytest.param(["--output", "ingest-kit.db"], "E4001", id="over the store"),
        pytest.param(["--output", "-"], "E4001", id="the page is no JSON"),
    ],
)
def test_what_cannot_be_reported_is_refused(fresh, arguments, code):
    fresh.deliver({"app.json": product("app")}).product_retire("app")

    assert fresh.command.json("report", "--output", "report.html", *arguments).error["code"] == code
    assert not (fresh.folder / "report.html").exists()


def test_a_report_on_some_products_holds_nothing_of_the_others(fresh):
    fresh.deliver({"car.json": product("car", npm("wheel")), "boat.json": product("boat", npm("rudder"))})
    content = fresh.page("car").read_text()

    assert "wheel" in content and "boat" not in content and "rudder" not in content
    both = parsed(fresh.page("car", run=1))
    assert listed_files(both) == ["boat.json", "car.json"] and list(documents_of(both)) == ["car.json"]


def test_an_advisory_gives_findings_and_is_no_product(fresh):
    fresh.deliver({"advisory.json": test_csaf.affecting(purl=test_csaf.LIB), "sbom.json": test_csaf.sbom()})

    page = parsed(fresh.page())
    assert (page.findtext(".//h1"), list(documents_of(page))) == ("1 of 1 product needs attention", ["sbom.json"])
    assert test_csaf.CVE in text(page, "first") and "VEX statements" not in text(page, "overview")


def test_a_removed_document_is_in_no_report_and_its_delivery_says_that_it_is_missing(fresh):
    fresh.deliver({"1.json": product("app", npm("lib"))}, {"2.json": product("app", npm("secret"), version="2.0")})
    fresh.site.store_remove("2.json", reason="Sent in error")

    assert list(documents_of(parsed(fresh.page()))) == ["1.json"] and "secret" not in fresh.page().read_text()
    assert "1 file removed since. The run accepted 1," in text(parsed(fresh.page(run=2)), "signature")
    assert listed_files(parsed(fresh.page(run=2))) == [] and "secret" not in fresh.page(run=2).read_text()


def test_retired_releases_are_counted_and_all_includes_them(fresh):
    fresh.deliver({"app.json": product("app", npm("lib"))}).product_retire("app")
    fresh.feed(flaw())

    assert "Left out: 1 retired or superseded document" in text(parsed(fresh.page()), "overview")
    assert fresh.site.report(all=True).headline == "1 of 1 product needs attention"


_ABSENT = [{"type": "bom", "url": "urn:cdx:3e671687-395b-41f5-a30f-a58921a69b79/1"}]
_UNCHECKED = "No open finding is known, but 1 of 1 product could not be fully checked"


@pytest.mark.parametrize(
    ("packages", "further", "checked", "headline"),
    [
        ([npm("safe")], {}, "full", "No open finding in 1 product"),
        ([npm("safe")], {"cut.json": "{"}, "full", "No open finding in 1 product, but 1 gap to close"),
        ([npm("safe"), package("blob", "1")], {}, "part", _UNCHECKED),
        ([npm("safe", externalReferences=_ABSENT)], {}, "part", _UNCHECKED),
        ([package("flask", "1", "pkg:pypi/flask@1")], {}, "none", _UNCHECKED),
        ([], {}, "none", _UNCHECKED),
        (
            [npm("safe")],
            {"vex.json": openvex(says("affected", "pkg:generic/app@1.0"))},
            "full",
            "No open finding is known, but see 1 VEX statement",
        ),
    ],
)
def test_the_headline_claims_no_more_than_was_checked(fresh, packages, further, checked, headline):
    fresh.deliver({"app.json": product("app", *packages)} | further)
    fresh.feed(flaw())

    page = parsed(fresh.page())
    assert (documents_of(page)["app.json"]["checked"], page.findtext(".//h1")) == (checked, headline)


def test_past_its_limit_a_report_makes_no_claim_about_quality(fresh, monkeypatch):
    monkeypatch.setattr(survey, "MOST_JUDGED", 1)
    fresh.deliver({"car.json": product("car"), "van.json": product("van")})

    page = parsed(fresh.page())
    assert "meets" not in documents_of(page)["car.json"] and "SBOM incomplete" not in text(page, "overview")
    assert "meets" in documents_of(parsed(fresh.page("car")))["car.json"]


def test_the_same_bytes_after_an_ingest_that_changes_nothing_and_in_another_place(conflicting, site):
    shutil.copytree(conflicting.folder, site.folder, dirs_exist_ok=True)
    site.ingest("--jobs", "2", path="drop1")

    site.run("report", "--output", "again.html", PYTHONHASHSEED="7", TZ="Asia/Tokyo", LC_ALL="C")

    assert (site.folder / "again.html").read_bytes() == conflicting.report.read_bytes()


def test_a_replaced_file_is_marked_and_each_policy_is_recorded(site):
    site.write("acme/app.json", "{")
    site.ingest("--require-signature")
    site.write("acme/app.json", documents.cyclonedx())
    site.ingest()

    page = html.fromstring(site.run("report", "--output", "-").text)

    assert "replaced or dismissed" in text(page, "rejected") and text(page, "gaps") == "0 open gaps"
    assert text(page, "signature").count("Policy hash") == 2


def test_an_ingest_in_progress_is_neither_blocked_nor_hidden(delivered, site):
    shutil.copy(delivered.command.store, site.store)
    with Store(site.store) as store:
        store.write(lambda db: db.unfinished.begin(1, [("late.json", 1)]))
    with closing(sqlite3.connect(site.store, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM arrivals")

        page = html.fromstring(site.run("report", "--output", "-").text)

    assert "Incomplete." in text(page, "overview") and "gateway-1.json" in listed_files(page)


def test_an_empty_store_gives_a_page_that_says_so(site):
    site.store.touch()
    page = html.fromstring(site.run("report", "--output", "-").text)
    assert page.xpath("//h1/text()") == ["No current product is known", "Blind spots", "No documents have been judged"]


def test_standard_output_gets_the_page_alone(delivered):
    assert delivered.command.run("report", "--output", "-").stdout == delivered.report.read_bytes()
