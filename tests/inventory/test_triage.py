"""The site's decisions about findings: what they cover, what they never do, and where they show."""

import csv
import io
import json

import pytest

import kit
from tests.inventory.advised import CVE, GHSA, Advised, flaw, npm, product
from tests.inventory.stores import openvex, package, says, vulnerability

OTHER, ADVISORY, REASON = "CVE-2031-1002", "DSA-1-1", "The parser is never loaded"
SERIAL = "11111111-2222-4333-8444-555555555555"


def scan(version="1.0", lib="1.0.0", name="gateway", id_=CVE, aliases=(), date="2026-03-01", **members):
    found = [vulnerability(id_, f"lib@{lib}", aliases=aliases, **members)]
    document = product(name, npm("lib", lib), version=version, vulnerabilities=found)
    document["metadata"]["timestamp"] = f"{date}T00:00:00Z"
    return document


def clear(site, name=CVE, ref="gateway", **options):
    return site.triage_set(name, product=ref, **{"status": "not_affected", "reason": REASON} | options)


def states(site, term="*", **options):
    matches = site.find(term, kind="vulnerability", **options).matches
    return {match.input: match.state for match in matches if match.state != "statement"}


@pytest.fixture
def desk(tmp_path):
    return Advised(tmp_path)


@pytest.mark.parametrize(
    ("ref", "later", "expected"),
    [
        ("gateway", (scan("1.1"), "acme"), "overruled"),
        ("gateway", (scan("nightly"), "acme"), "overruled"),
        ("gateway", (scan("0.9"), "acme"), "open"),
        ("gateway", (scan("1.1", lib="1.0.1"), "acme"), "open"),
        ("gateway", (scan("1.1"), "birch"), "open"),
        ("gateway", scan("1.1"), "open"),
        ("gateway", scan("1.0", date="2026-03-02"), "open"),
        ("gateway", (scan("1.1", name="billing"), "acme"), "open"),
        ("gateway", (scan("1.1", id_=OTHER), "acme"), "open"),
        ("gateway", (scan("1.1", id_=GHSA, aliases=[CVE]), "acme"), "overruled"),
        ("gateway", (scan("1.1", id_=ADVISORY, aliases=[CVE, OTHER]), "acme"), "open"),
        ("gateway@1.0", (scan("1.1"), "acme"), "open"),
        ("gateway@1.0", (scan("1.0", date="2026-03-02"), "acme"), "overruled"),
        ("gateway@1.0", (scan("1.0", lib="1.0.1"), "acme"), "open"),
        ("first.json", (scan("1.1"), "acme"), "open"),
    ],
)
def test_what_a_decision_carries_over_to(desk, ref, later, expected):
    clear(desk.deliver({"first.json": (scan(), "acme")}), ref=ref)

    assert states(desk.deliver({"later.json": later})) == {"first.json": "overruled", "later.json": expected}


def test_a_decision_on_a_version_that_is_none_covers_only_its_documents(desk):
    clear(desk.deliver({"a.json": (scan("latest"), "acme")}), ref="gateway@latest")

    site = desk.deliver({"b.json": (scan("latest", date="2026-03-02"), "acme")})

    assert states(site) == {"a.json": "overruled", "b.json": "open"}


def test_a_decision_follows_its_product_through_renames_and_not_its_name(desk):
    site = desk.deliver({"a.json": (scan(), "acme"), "b.json": (scan(name="billing"), "acme")})
    clear(site)
    site.product_rename("gateway", "edge")
    site.product_rename("billing", "gateway")

    desk.deliver({"c.json": (scan("2.0"), "acme")})

    assert states(site) == {"a.json": "overruled", "b.json": "open", "c.json": "overruled"}
    assert [(one.product, one.findings) for one in site.triage_list()] == [("edge", 2)]


def test_the_latest_decision_outranks_statements_until_it_is_undone(desk):
    vex = openvex(says("not_affected", "pkg:generic/gateway@1.0", name=CVE))
    site = desk.deliver({"a.json": (scan(), "acme"), "vex.json": (vex, "acme")})

    def seen():
        match = site.find(CVE).matches[0]
        return match.state, match.decision and match.decision.entry, match.vex[0].ignored

    first, second = clear(site, status="affected").number, clear(site, status="fixed").number
    assert seen() == ("overruled", second, "triaged")
    site.triage_undo(second)
    assert seen() == ("open", first, "triaged")
    site.triage_undo(first)
    assert seen() == ("overruled", None, None)
    assert (site.triage_list(), [one.undone for one in site.triage_list(all=True)]) == ([], [True, True])
    for entry in first, 1, 99:
        with pytest.raises(kit.KitError) as refusal:
            site.triage_undo(entry)
        assert refusal.value.code == "E4002"


def test_an_advisory_is_cleared_when_each_of_its_cves_is(desk):
    site = desk.deliver({"a.json": scan(id_=ADVISORY, aliases=[CVE, OTHER])})
    clear(site)
    assert states(site) == {"a.json": "open"}
    clear(site, OTHER)
    assert states(site) == {"a.json": "overruled"}
    assert [one.findings for one in site.triage_list()] == [1, 1]


def test_a_decision_on_an_advisory_covers_no_cve_that_it_gains_and_no_cve_s_own_finding(desk):
    site = desk.deliver({"a.json": scan(id_=ADVISORY, aliases=[CVE, OTHER])})
    clear(site, ADVISORY)

    desk.deliver({"b.json": scan("2.0", id_=ADVISORY, aliases=[CVE, OTHER, "CVE-2031-1003"]), "c.json": scan("3.0")})

    assert states(site) == {"a.json": "overruled", "b.json": "open", "c.json": "open"}


def test_a_decision_covers_only_the_packages_that_it_was_made_on(desk):
    sources = package("lib", "1.0.0", "pkg:npm/lib@1.0.0?classifier=all") | {"bom-ref": "all"}
    packages = [npm("lib"), npm("other"), sources]
    found = [vulnerability(CVE, one["bom-ref"]) for one in packages]
    site = desk.deliver({"a.json": product("gateway", *packages[:2], vulnerabilities=found[:2])})
    clear(site, package="lib")

    desk.deliver({"b.json": product("gateway", *packages, version="2.0", vulnerabilities=found)})

    cleared = [(match.input, match.component.purl) for match in site.find(CVE).matches if match.state == "overruled"]
    assert cleared == [("a.json", "pkg:npm/lib@1.0.0"), ("b.json", "pkg:npm/lib@1.0.0")]


def test_a_finding_of_a_feed_is_decided_by_any_of_its_names(desk):
    desk.deliver({"a.json": product("gateway", npm("lib"))})
    site = desk.feed(flaw())

    clear(site, GHSA.lower())

    assert states(site, CVE) == {"a.json": "overruled"}
    assert site.list()[0].open_vulnerabilities == 0


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"name": OTHER}, "E4002"),
        ({"ref": "billing"}, "E4002"),
        ({"ref": "gateway@2.0"}, "E4002"),
        ({"package": "other"}, "E4002"),
        ({"package": "lib@2.0.0"}, "E4002"),
        ({"package": ""}, "E4001"),
        ({"name": "CVE-*"}, "E4001"),
        ({"name": ADVISORY}, "E4001"),
        ({"reason": " "}, "E4001"),
        ({"status": "fine"}, "E4001"),
        ({"status": "fixed", "justification": "component_not_present"}, "E4001"),
    ],
)
def test_what_is_refused_leaves_no_entry(desk, changes, code):
    other = scan(name="crm", id_=OTHER, aliases=[ADVISORY])
    site = desk.deliver({"a.json": scan(aliases=[ADVISORY]), "b.json": other})

    with pytest.raises(kit.KitError) as refusal:
        clear(site, **changes)

    assert (refusal.value.code, len(site.history())) == (code, 1)


def test_a_correction_that_drops_not_affected_reopens_the_finding(desk):
    site = desk.deliver({"sbom.json": (scan(analysis={"state": "not_affected"}), "acme")})
    desk.deliver({"scan.json": (scan(date="2026-03-02"), "acme")})
    assert set(states(site).values()) == {"overruled"}

    desk.deliver({"sbom.json": (scan(date="2026-03-03"), "acme")})

    assert {(match.state, match.vex[0].ignored) for match in site.find(CVE).matches} == {("open", "superseded")}


def _linked(desk):
    link = [{"type": "bom", "url": f"urn:cdx:{SERIAL}/1"}]
    outer = {f"{name}.json": (product(name, npm("core", externalReferences=link)), "acme") for name in ("car", "van")}
    return desk.deliver(outer | {"core.json": (scan(name="core") | {"serialNumber": f"urn:uuid:{SERIAL}"}, "birch")})


def test_a_decision_on_an_outer_product_holds_for_it_alone_and_goes_before_the_inner_one(desk):
    site = _linked(desk)
    clear(site, ref="car")
    assert states(site) == {"car.json": "overruled", "van.json": "open", "core.json": "open"}
    clear(site, ref="van", status="affected")
    clear(site, ref="core")
    assert states(site) == {"car.json": "overruled", "van.json": "open", "core.json": "overruled"}


def test_vex_about_an_outer_product_holds_for_it_alone(desk):
    site = _linked(desk)

    desk.deliver({"vex.json": (openvex(says("fixed", "pkg:generic/car@1.0", "pkg:npm/lib@1.0.0", name=CVE)), "acme")})

    assert states(site) == {"car.json": "overruled", "van.json": "open", "core.json": "open"}


def test_the_reason_shows_wherever_the_finding_does(site):
    site.write("a.json", scan())
    site.write("b.json", scan("2.0"))
    site.ingest()
    decide = "triage", "set", CVE, "--product", "gateway@2.0", "--status", "not_affected", "--reason", REASON
    assert site.json(*decide, "--by", "Ops", schema="history-output").lines[0]["entry"]["kind"] == "triage"

    decision = site.json("find", CVE).lines[1]["match"]["decision"]
    assert decision == {"status": "not_affected", "reason": REASON, "by": "Ops", "entry": 2, "vulnerability": CVE}
    rows = csv.DictReader(io.StringIO(site.run("find", CVE, "--csv").stdout.decode("utf-8-sig")))
    assert [row["decision_reason"] for row in rows] == ["", REASON]
    assert site.json("triage", "list", schema="triage-list-output").lines[0]["decision"]["findings"] == 1
    for command in (
        f"find {CVE}",
        "diff gateway",
        "export b.json",
        "export b.json --format csv",
        "triage list",
        "history",
    ):
        assert REASON in site.run(*command.split()).text, command
    opened = kit.open(site.store)
    assert REASON.encode() in opened.report().content
    assert [file.open_vulnerabilities for file in opened.list()] == [1, 0]
    assert [release.open_findings for release in opened.product_list().products[0].releases] == [0, 1]
    assert site.run("find", CVE, "--latest", "--exit-code").status == 0

    site.json("triage", "export", "--output", "vex.json", "--as-of", "2026-07-01", schema="triage-export-output")
    assert json.loads((site.folder / "vex.json").read_bytes())["timestamp"] == "2026-07-01T00:00:00Z"
    assert site.run("triage", "export", "--output", "ingest-kit.db").status != 0
    assert site.run("triage", "undo", "2").status == 0
    assert site.run("store", "check").status == 0


def test_a_products_open_findings_include_those_of_linked_documents(desk):
    clear(site := _linked(desk), ref="car")

    listed = {one.name: one.releases[0].open_findings for one in site.product_list().products}

    assert listed == {"car": 0, "core": 1, "van": 1}


def test_a_merge_brings_decisions_and_their_undoing_only_when_asked(desk, tmp_path):
    site = desk.deliver({"a.json": (scan(), "acme")})
    clear(site)
    site.triage_undo(clear(site, status="affected").number)

    for asked, expected in (False, "open"), (True, "overruled"):
        other = kit.open(tmp_path / f"{asked}.db", trust_root=tmp_path / "root", jobs=1)
        other.ingest(desk.write({"b.json": product("billing", npm("other"))}))
        other.store_merge(site.store_path, decisions=asked)
        assert states(other) == {"a.json": expected}


def test_no_reason_or_name_enters_a_support_bundle(desk, tmp_path):
    clear(site := desk.deliver({"a.json": scan(), "b.json": "{"}), reason="zebrafish", by="quokka")

    site.bundle_create(output=tmp_path / "bundle.zip", include_names=True, include_inputs=True)

    shown = repr(kit.bundle_show(tmp_path / "bundle.zip"))
    assert ("b.json" in shown, "zebrafish" in shown, "quokka" in shown) == (True, False, False)
