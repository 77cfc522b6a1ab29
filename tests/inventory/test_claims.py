"""An answer clears no more than its evidence does."""

import pytest

import kit
from kit.advisories.values import Doubt
from tests import csaf
from tests.inventory.advised import Advised, flaw, npm, product

FIRST, SECOND, THIRD = (f"CVE-2099-000{number}" for number in (1, 2, 3))


@pytest.fixture
def site(tmp_path):
    return Advised(tmp_path)


def clearing(*names):
    statements = [
        {
            "vulnerability": {"name": name},
            "products": [{"@id": "pkg:npm/lib@1.0.0"}],
            "status": "not_affected",
            "justification": "component_not_present",
        }
        for name in names
    ]
    header = {"@context": "https://openvex.dev/ns/v0.2.0", "@id": "https://acme.example/1", "author": "Acme"}
    return header | {"timestamp": "2026-04-01T00:00:00Z", "version": 1, "statements": statements}


@pytest.mark.parametrize("is_stated", [False, True])
@pytest.mark.parametrize(
    ("others", "called"),
    [({"PY-1": [FIRST, SECOND]}, "PY-1"), ({"PY-1": [FIRST, SECOND], "PY-2": [SECOND, THIRD]}, FIRST)],
)
def test_clearing_a_record_about_one_cve_clears_no_other(site, others, called, is_stated):
    stated = {"vulnerabilities": [{"id": "GHSA-1", "affects": [{"ref": "lib"}]}]} if is_stated else {}
    document = product("app", npm("lib") | {"bom-ref": "lib"}) | stated
    site.deliver({"app.json": (document, "acme"), "vex.json": (clearing("GHSA-1"), "acme")})
    site.feed(flaw("GHSA-1", aliases=[FIRST]), *(flaw(id_, aliases=cves) for id_, cves in others.items()))
    assert [(match.finding.id, match.state) for match in site.site.find(SECOND).matches] == [(called, "open")]
    assert called in [match.finding.id for match in site.site.find("GHSA-1").matches]
    site.deliver({"more.json": (clearing(FIRST, SECOND, THIRD), "acme")})
    assert {match.state for match in site.site.scan().matches} == {"overruled"}


def upgrades(site):
    return [(upgrade.version, upgrade.clears) for upgrade in site.site.scan().summary.upgrades]


def test_a_scanners_fixes_are_each_for_one_release_line(site):
    package = {"PkgName": "lib", "InstalledVersion": "1.5.0", "PkgIdentifier": {"PURL": "pkg:npm/lib@1.5.0"}}
    fixes = {FIRST: "2.5.0, 1.6.0", SECOND: "2.1.0"}
    found = [package | {"VulnerabilityID": id_, "FixedVersion": fix, "Severity": "HIGH"} for id_, fix in fixes.items()]
    results = [{"Target": "lock", "Type": "npm", "Vulnerabilities": found}]
    site.deliver({"scan.json": {"SchemaVersion": 2, "ArtifactName": "app", "Results": results}})
    assert upgrades(site) == [("2.5.0", [FIRST, SECOND])]


def test_an_upgrade_into_another_affected_range_of_an_advisory_does_not_clear_it(site):
    versions = {"old": "vers:npm/>=1.0.0|<1.6.0", "new": "vers:npm/>=2.0.0|<2.5.0", "one": "1.6.0", "two": "2.1.0"}
    advisory = csaf.advisory(
        csaf.flaw(FIRST, known_affected=["old", "new"], fixed=["one"]),
        csaf.flaw(SECOND, known_affected=["old"], fixed=["two"]),
        branches=[csaf.release(id_, "Acme", "lib", version, purl="pkg:npm/lib") for id_, version in versions.items()],
    )
    site.deliver({"app.json": product("app", npm("lib", "1.5.0")), "advisory.json": advisory})
    assert upgrades(site) == [("1.6.0", [FIRST])]


@pytest.mark.parametrize(("stated", "doubts"), [("3.1 and prior", [Doubt.SERIES]), ("<3.1", []), ("<=3.1.1", [])])
def test_a_range_that_ends_with_a_series_may_mean_all_of_it(site, stated, doubts):
    advisory = csaf.advisory(csaf.flaw(known_affected=["p"]), branches=[csaf.release("p", "Acme", "Edge", stated)])
    device = {"type": "firmware", "name": "Edge", "version": "3.1.2", "supplier": {"name": "Acme"}}
    site.deliver({"app.json": product("app", device), "advisory.json": advisory})
    assert [match.uncertain for match in site.site.scan().matches] == doubts


def states(answer):
    return [match.state for match in answer.matches]


def test_what_a_signer_may_no_longer_clear_is_news(site):
    def grant(paths):
        signing = {"root_keys": [site.folder / "root.key"], "date": "2026-06-01"}
        kit.trust_add(site.folder / "root", site.folder / "birch.pub", vex_for=paths, **signing)

    grant(["app.json"])
    site.deliver({"app.json": (product("app", npm("lib")), "acme"), "vex.json": (clearing(FIRST), "birch")})
    assert states(site.feed(flaw(aliases=[FIRST])).scan()) == ["overruled"]
    assert states(site.site.scan(since=2)) == []
    grant([])
    site.site.recheck()
    assert states(site.site.scan(since=2)) == ["open"]


def test_what_a_superseded_document_had_cleared_is_news(site):
    def sbom(day, **members):
        document = product("app", npm("lib") | {"bom-ref": "lib"}) | members
        document["metadata"]["timestamp"] = f"2026-03-0{day}T00:00:00Z"
        return document, "acme"

    statement = {"id": FIRST, "analysis": {"state": "not_affected"}, "affects": [{"ref": "lib"}]}
    site.deliver({"app.json": sbom(1, vulnerabilities=[statement]), "other.json": sbom(2)})
    assert states(site.feed(flaw(aliases=[FIRST])).scan("other.json")) == ["overruled"]
    assert states(
        site.deliver({"app.json": sbom(3, vulnerabilities=[statement | {"id": SECOND}])}).scan("other.json", since=2)
    ) == ["open"]


def test_a_release_that_became_the_newest_is_news_among_the_latest(site):
    site.deliver({"1.json": product("app", npm("lib")), "2.json": product("app", npm("lib", "2.0.0"), version="2.0")})
    assert states(site.feed(flaw()).scan(latest=True)) == []
    site.site.product_retire("app@2.0")
    assert (states(site.site.scan(latest=True, since=2)), states(site.site.scan(since=2))) == (["open"], [])
