"""What the report says, read without a browser."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from kit.hashing import b3
from kit.report import charts, markup
from kit.report.packages import Package, Packages, ecosystem_counts, license_counts
from kit.store.database import Store
from tests import documents
from tests.report.deliveries import vex


def page_of(site):
    assert site.run("report", "--output", "again.html").status == 0
    return html.fromstring((site.folder / "again.html").read_text())


def text(page, section):
    return " ".join(" ".join(page.get_element_by_id(section).itertext()).split())


def rows(page, name):
    return json.loads(page.get_element_by_id(f"{name}-data").text)


def test_it_records_the_verdicts_and_what_they_rest_on(reported):
    page, ingested = page_of(reported), reported.first_run
    facts = ingested.by_input["gateway.json"]["result"]["diagnostics"]
    [line] = reported.json("report", "--output", "again.html").lines

    assert line["report"]["summary"] == ingested.lines[-1]["summary"]
    assert line["report"]["hash"] == b3((reported.folder / "again.html").read_bytes())
    assert page.findtext(".//h1") == "13 of 18 files rejected"
    assert [row["name"] for row in rows(page, "files")] == list(ingested.by_input)
    assert all(facts[name] in text(page, "record") for name in ("kitHash", "trustRootHash", "policyHash", "asOf"))
    assert ingested.by_input["gateway.json"]["result"]["output"]["provenance"]["signers"][0]["keyId"] in text(
        page, "signers"
    )
    assert "Rejected, and never replaced 13" in text(page, "blind-spots")


def test_failures_are_grouped_by_cause_with_their_remedy(reported):
    cut, future = (
        " ".join(cause.text_content().split()) for cause in page_of(reported).iterfind(".//*[@id='rejected']/article")
    )

    assert cut.startswith("E2008") and "12 files" in cut and "and 2 more" in cut
    assert reported.first_run.by_input["cut-00.json"]["error"]["remedy"] in cut
    assert future.startswith("E2009") and "supportedVersions" in future


def test_only_a_signed_statement_overrules_and_find_agrees(reported):
    listed = {row["id"]: row for row in rows(page_of(reported), "vulnerabilities")}

    assert (listed["CVE-2021-44228"]["state"], listed["CVE-2020-1"]["state"]) == ("open", "overruled")
    assert listed["CVE-2020-1"]["aliases"] == ["GHSA-xxxx"]
    assert listed["CVE-2020-1"]["marks"] == ["fixed, says Acme (signed by vendor.pub)"]
    assert listed["CVE-2021-44228"]["marks"][0].endswith("(unsigned)")
    for name in "CVE-2021-44228", "CVE-2020-1":
        states = {line["match"]["state"] for line in reported.json("find", name).lines[:-1]}
        assert states == {"statement", listed[name]["state"]}


def test_a_statement_without_a_finding_is_no_open_vulnerability(site):
    site.write("vex.json", vex("Acme", "CVE-2020-1", documents.MS))
    site.ingest()

    assert [row["state"] for row in rows(page_of(site), "vulnerabilities")] == ["statement"]


def test_the_same_bytes_after_another_ingest_and_in_another_place(reported, site):
    shutil.copytree(reported.folder, site.folder, dirs_exist_ok=True)
    site.ingest("--jobs", "2")

    site.run("report", "--output", "again.html", PYTHONHASHSEED="7", TZ="Asia/Tokyo", LC_ALL="C")

    assert (site.folder / "again.html").read_bytes() == (reported.folder / "report.html").read_bytes()


def test_a_document_that_was_rejected_since_is_no_longer_counted(site):
    site.write("app.json", documents.cyclonedx())
    site.ingest()
    site.ingest("--require-signature")

    page = page_of(site)

    assert page.findtext(".//h1") == "1 of 1 file rejected"
    assert rows(page, "packages")["families"] == []


def test_a_replaced_file_is_marked_and_each_policy_is_recorded(site):
    site.write("acme/app.json", "{")
    site.ingest("--require-signature")
    site.write("acme/app.json", documents.cyclonedx())
    site.ingest()

    page = page_of(site)

    assert "accepted copy stored" in text(page, "rejected") and "never replaced" not in text(page, "blind-spots")
    assert text(page, "record").count("Policy hash") == 2


def test_an_ingest_in_progress_is_neither_blocked_nor_hidden(reported, site):
    shutil.copy(reported.store, site.store)
    with Store(site.store) as store:
        store.write(lambda db: db.unfinished.begin(1, [("late.json", 1)]))
    with closing(sqlite3.connect(site.store, isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM arrivals")

        page = page_of(site)

    assert "Incomplete." in text(page, "verdicts") and page.findtext(".//h1") == "13 of 18 files rejected"


def test_an_empty_store_gives_a_page_that_says_so(site):
    site.store.touch()
    assert page_of(site).findtext(".//h1") == "No documents have been judged"


def test_standard_output_gets_the_page_alone(reported):
    assert reported.run("report", "--output", "-").stdout == (reported.folder / "report.html").read_bytes()
    assert reported.json("report", "--output", "-").error["code"] == "E4001"


def test_the_store_is_never_the_output(reported):
    assert reported.json("report", "--output", "ingest-kit.db").error["code"] == "E4001"


def test_each_package_leads_to_the_documents_that_hold_it(reported):
    page = page_of(reported)
    names = {row["document"]: row["name"] for row in rows(page, "files") if "document" in row}
    [[steps]] = [family[4] for family in rows(page, "packages")["families"] if family[0] == "log4j-core"]

    assert [names[number] for number in accumulate(steps)] == ["billing.json", "gateway.json"]


def test_charts_count_a_package_version_once_and_no_files():
    packages = Packages()
    packages.add(0, [Package("acl", f"pkg:rpm/x/acl@2?arch={arch}", "2", ("MIT OR ISC",)) for arch in "ab"])
    packages.add(1, [Package("acl", "pkg:rpm/x/acl@2", "2", ("mit",)), Package("blob", None, None)])
    packages.add(2, [Package("/etc/motd", None, None, type="file")])

    families = packages.families()

    assert ecosystem_counts(families) == {"rpm": 1, "": 1}
    assert license_counts(families) == {"MIT": 1, "ISC": 1, "": 1}


@given(st.dictionaries(st.text(max_size=2), st.integers(1, 99)))
def test_a_chart_leaves_nothing_out(counts):
    bars = charts.commonest(Counter(counts), "Not stated")
    assert sum(bar.number for bar in bars) == sum(counts.values()) and len(bars) <= 8


@given(st.text(st.sampled_from("<>&\"'/=!-a \0\u202e"), min_size=1))
def test_any_text_stays_text(value):
    parsed = html.fragment_fromstring(markup.tag("p", "x", value, title=value))
    assert (len(parsed), parsed.text, dict(parsed.attrib)) == (
        0,
        "x" + markup.visible(value),
        {"title": markup.visible(value)},
    )
