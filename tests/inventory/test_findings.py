"""Documents and feeds give one set of findings, whichever command asks."""

import json
import subprocess
import sys

import pytest

from kit.advisories import matching
from tests.inventory.advised import CVE, GHSA, Advised, flaw, npm, product
from tests.inventory.stores import openvex, package, says, vulnerability
from tests.site import environment


@pytest.fixture
def here(tmp_path):
    return Advised(tmp_path)


def findings(site, *terms, **options):
    return [match.finding for match in site.find(*terms or ["*"], **{"severity": "unknown"} | options).matches]


def stating(*vulnerabilities):
    return product("gateway", npm("lib"), vulnerabilities=list(vulnerabilities))


@pytest.mark.parametrize("term", [CVE, CVE.lower(), GHSA, "CVE-2031-*", "GHSA-aaaa-*"])
def test_a_new_feed_changes_the_answer_without_an_ingest(here, term):
    site = here.deliver({"a.json": product("gateway", npm("lib"), npm("lib", "2.0.0"), npm("other"))})
    assert not site.find(term).matches
    [match] = here.feed(flaw()).find(term).matches
    finding = match.finding
    assert (match.component.version, match.state, match.uncertain) == ("1.0.0", "open", None)
    assert (finding.id, finding.aliases, finding.advisories) == (CVE, (GHSA,), (GHSA,))
    assert (finding.severity, finding.fixed_version, finding.found_by) == ("high", "2.0.0", ("purl",))
    assert not here.feed(flaw(withdrawn="2026-01-01T00:00:00Z")).find(term).matches


@pytest.mark.parametrize(
    ("purl", "ecosystem", "name"),
    [
        ("pkg:pypi/Jw.Util@1.0.0", "PyPI", "jw-util"),
        ("pkg:npm/%40scope/lib@1.0.0", "npm", "@scope/lib"),
        ("pkg:golang/std@go1.0.0", "Go", "stdlib"),
        ("pkg:maven/org.example/core@1.0.0", "Maven", "org.example:core"),
        ("pkg:deb/debian/libssl3@1.0.0?distro=debian-12&upstream=openssl", "Debian:12", "openssl"),
    ],
)
def test_an_id_reaches_a_package_however_it_is_spelled(here, purl, ecosystem, name):
    here.deliver({"a.json": product("gateway", package("x", None, purl))})
    assert len(here.feed(flaw(name=name, ecosystem=ecosystem)).find(CVE).matches) == 1


def test_what_a_document_and_a_feed_both_state_is_one_finding(here):
    here.deliver({"a.json": stating(vulnerability(GHSA, "lib@1.0.0", "low"), vulnerability(CVE, "lib@1.0.0", "low"))})
    [finding] = findings(here.feed(flaw()))
    assert (set(finding.names), finding.severity, finding.found_by) == ({CVE, GHSA}, "high", ("document", "purl"))
    assert findings(here.site, CVE) == findings(here.site, GHSA) == [finding]


def test_an_advisory_about_several_cves_joins_none_of_them(here):
    other = "CVE-2031-1002"
    here.deliver({"a.json": stating(vulnerability(CVE, "lib@1.0.0"), vulnerability(other, "lib@1.0.0"))})
    found = findings(here.feed(flaw(aliases=[CVE, other])))
    assert [(one.names, one.advisories) for one in found] == [((CVE,), (GHSA,)), ((other,), (GHSA,))]
    assert len(findings(here.site, GHSA)) == 2
    assert len(findings(here.feed(flaw(aliases=[CVE, other, "CVE-2031-1003"])), "CVE-2031-1003")) == 1


def test_a_feed_gives_its_cve_to_a_stated_finding_that_it_cannot_match(here):
    here.deliver({"a.json": product("gateway", package("x", "1"), vulnerabilities=[vulnerability(GHSA, "x@1")])})
    here.feed(flaw())
    here.epss({CVE: 0.25})
    [finding] = findings(here.kev(CVE), CVE)
    assert (finding.id, finding.exploited, finding.epss, finding.advisories) == (GHSA, True, 0.25, ())


def test_a_doubt_is_shown(here):
    here.deliver({"a.json": product("gateway", npm("lib", "UNKNOWN"))})
    [match] = here.feed(flaw()).find(CVE).matches
    assert match.uncertain == "the version cannot be ordered"


def test_every_answer_has_the_same_findings_and_states(here):
    cleared = says("not_affected", "pkg:generic/gateway@2.0", name=CVE, justification="component_not_present")
    here.deliver({"1.json": (product("gateway", npm("other")), "acme")})
    here.feed(flaw(), flaw("GHSA-dddd-eeee-ffff", aliases=[]))
    second = product("gateway", npm("lib"), version="2.0")
    site = here.deliver({"2.json": (second, "acme"), "vex.json": (openvex(cleared), "acme")})
    states = {CVE: "overruled", "GHSA-dddd-eeee-ffff": "open"}
    found = site.find("lib", severity="low").matches
    assert {match.finding.id: match.state for match in found} == states
    assert {one.input: one.open_vulnerabilities for one in site.list()} == {"1.json": 0, "2.json": 1, "vex.json": 0}
    assert [release.open_findings for release in site.product_list().products[0].releases] == [1, 0]
    compared = site.diff("gateway")
    assert {one.finding_after.id: one.state_after for one in compared.changes if one.finding_after} == states
    assert not compared.summary.caveats
    _, changes = site.history_entry(3)
    assert [change.counts["finding_added"] for change in changes.products if change.compared_with] == [2]
    exported = json.loads(site.export("2.json", format="cyclonedx-json").files[0].content)["vulnerabilities"]
    assert {one["id"]: one["properties"][0]["value"] for one in exported} == states
    assert {one["affects"][0]["ref"] for one in exported} == {"lib@1.0.0"}
    assert not site.show("2.json").record.findings


def test_only_what_is_asked_about_is_matched_and_only_once(here, monkeypatch):
    here.deliver({f"{name}.json": product(name, npm("lib"), npm(f"own-{name}")) for name in "abc"})
    others = (flaw(f"OWN-2031-{name}", f"own-{name}", "0.5.0", aliases=[]) for name in "abc")
    site, matched, real = here.feed(flaw(), *others), [], matching.matches_of

    def noting(lookups, *more):
        matched.extend(lookup.key.name for lookup in lookups)
        return real(lookups, *more)

    monkeypatch.setattr(matching, "matches_of", noting)
    assert (len(site.find(CVE).matches), matched) == (3, ["lib"])
    matched.clear()
    assert (len(findings(site, products=["b"])), sorted(matched)) == (1, ["lib", "own-b"])


def test_a_search_for_a_name_loads_no_matcher(here):
    here.deliver({"a.json": product("gateway", npm("lib"))})
    here.feed(flaw())
    program = "import kit, sys; assert kit.open().find('lib').matches; assert 'kit.advisories' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], cwd=here.folder, env=environment(), check=True)
