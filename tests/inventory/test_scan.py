"""`scan`: its order, its filters, what it could not check, and its exit status."""

import csv
import io

import pytest

import kit
from tests import csaf
from tests.advisories.feeds import affected, record
from tests.feeds.making import cpe_match, nvd, nvd_file
from tests.inventory.advised import CVE, GHSA, Advised, flaw, npm, product
from tests.inventory.stores import openvex, package, says, vulnerability
from tests.site import Site

GATEWAY = "pkg:generic/gateway@1.0"


@pytest.fixture
def here(tmp_path):
    return Advised(tmp_path)


def cve(number):
    return f"CVE-2031-{number:04}"


def numbered(number, severity="HIGH", **more):
    return flaw(f"GHSA-{number:04}-bbbb-cccc", severity=severity, aliases=[cve(number)], **more)


def ids(answer):
    return [match.finding.id for match in answer.matches]


def unchecked(answer):
    return {one.cause: one.packages for one in answer.summary.coverage.unchecked}


def gateway(*packages, **changes):
    return {"a.json": product("gateway", *packages or [npm("lib")], **changes)}


def test_the_most_urgent_comes_first_and_what_is_overruled_last(here):
    cleared = openvex(says("fixed", GATEWAY, name=cve(6)))
    here.deliver({"a.json": (product("gateway", npm("lib")), "acme"), "vex.json": (cleared, "acme")})
    severities = None, "HIGH", "HIGH", "CRITICAL", "LOW", "CRITICAL"
    here.feed(*(numbered(number, severity) for number, severity in enumerate(severities, 1)))
    here.kev(cve(5), cve(6))
    site = here.epss({cve(2): 0.1, cve(3): 0.9})
    assert ids(site.scan()) == [cve(number) for number in (5, 4, 3, 2, 1, 6)]
    assert ids(site.scan(exploited=True)) == [cve(5), cve(6)]
    severe = site.scan(severity="critical")
    assert (ids(severe), severe.summary.blind_spots.unrated) == ([cve(4), cve(6)], 1)
    by_find = {match.finding.id: match for match in site.find("CVE-*").matches if match.state != "statement"}
    assert {match.finding.id: match for match in site.scan().matches} == by_find


def test_statements_reach_their_findings_among_hundreds(here):
    cleared = [cve(number) for number in range(1, 400, 7)]
    vex = openvex(*(says("fixed", GATEWAY, name=name) for name in cleared))
    here.deliver({"a.json": (product("gateway", npm("lib")), "acme"), "vex.json": (vex, "acme")})
    matches = here.feed(*map(numbered, range(1, 400))).scan().matches
    assert sorted(match.finding.id for match in matches if match.state == "overruled") == cleared


def test_the_upgrade_is_the_lowest_that_clears_most(here):
    here.deliver(gateway(npm("lib"), vulnerabilities=[vulnerability(cve(9), "lib@1.0.0")]))
    site = here.feed(numbered(1, fixed="1.2.0"), numbered(2, fixed="1.10.0"))
    [upgrade] = site.scan().summary.upgrades
    assert (upgrade.version, upgrade.clears, upgrade.leaves) == ("1.10.0", [cve(1), cve(2)], [cve(9)])


@pytest.mark.parametrize("left_out_by", ["exploited", "severity", "since", "triage"])
def test_an_upgrade_also_clears_what_the_answer_leaves_out(here, left_out_by):
    here.deliver(gateway(npm("lib")))
    known = numbered(2, fixed="1.10.0", severity="LOW")
    entry = here.feed(known).history()[-1].number
    here.feed(numbered(1, fixed="1.2.0"), known)
    site, options = here.kev(cve(1)), {"exploited": True, "severity": "high", "since": entry}
    if left_out_by == "triage":
        site.triage_set(cve(2), product="gateway", status="not_affected", reason="It is not called.")

    [upgrade] = site.scan(**{name: value for name, value in options.items() if name == left_out_by}).summary.upgrades

    assert (upgrade.version, upgrade.clears, upgrade.leaves, upgrade.others) == ("1.10.0", [cve(1)], [], [])


def later(number, events, severity="HIGH"):
    return numbered(number, severity=severity) | {"affected": [affected("npm", "lib", events)]}


def test_an_upgrade_passes_over_flaws_that_only_later_versions_have(here):
    here.deliver(gateway(npm("lib")))
    flaws = later(2, "introduced=1.1.0 fixed=1.3.0"), later(3, "introduced=1.3.0 fixed=1.4.0")
    site = here.feed(numbered(1, fixed="1.2.0"), *flaws, later(4, "introduced=2.0.0 fixed=2.1.0"))
    assert [(one.version, one.others) for one in site.scan().summary.upgrades] == [("1.4.0", [])]


def test_where_every_upgrade_has_a_flaw_it_takes_the_mildest_and_names_it(here, tmp_path):
    here.deliver(gateway(npm("lib")))
    mild = later(3, "introduced=1.3.0", "LOW"), later(4, "introduced=1.3.0", "LOW")
    site = here.feed(numbered(1, fixed="1.2.0"), later(2, "introduced=1.1.0 fixed=1.3.0", "CRITICAL"), *mild)

    assert [(one.version, one.others) for one in site.scan().summary.upgrades] == [("1.3.0", [cve(3), cve(4)])]
    assert "upgrade to 1.3.0, which clears it but has 2 other known flaws" in Site(tmp_path).run("scan").text


def test_an_upgrade_by_cpe_passes_over_a_later_flaw(here):
    here.deliver(gateway(package("lib", "1.0", "", cpe="cpe:2.3:a:example:lib:1.0:*:*:*:*:*:*:*")))
    spans = {"versionEndExcluding": "1.2"}, {"versionStartIncluding": "1.1", "versionEndExcluding": "1.3"}
    site = here.add({"nvd.json": nvd_file(*(nvd(n, [cpe_match("lib", **one)]) for n, one in enumerate(spans, 1)))})
    assert [(one.version, len(one.clears)) for one in site.scan().summary.upgrades] == [("1.3", 1)]


def test_a_shared_upgrade_clears_what_a_filter_left_out_of_any_of_its_documents(here):
    stated = vulnerability(cve(2), "lib@1.0.0")
    stated["affects"][0]["versions"] = [{"version": "1.4.0", "status": "unaffected"}]
    here.deliver({"a.json": product("a", npm("lib")), "b.json": product("b", npm("lib"), vulnerabilities=[stated])})
    here.feed(numbered(1, fixed="1.2.0"))
    assert [one.version for one in here.kev(cve(1)).scan(exploited=True).summary.upgrades] == ["1.4.0"]


def test_a_scanners_own_fix_gives_an_upgrade(here):
    stated = vulnerability(CVE, "lib@1.0.0")
    stated["affects"][0]["versions"] = [{"version": "1.4.0", "status": "unaffected"}]
    assert [one.version for one in here.deliver(gateway(vulnerabilities=[stated])).scan().summary.upgrades] == ["1.4.0"]


def test_refs_and_releases_select(here):
    releases = {f"{version}.json": product("gateway", npm("lib"), version=version) for version in ("1.0", "2.0")}
    here.deliver(releases | {"b.json": product("billing", npm("lib"), package("x", "1", "pkg:pypi/x@1"))})
    site = here.feed(flaw())
    assert (len(site.scan().matches), len(site.scan("gateway").matches)) == (3, 2)
    latest = site.scan("gateway", latest=True)
    assert ([match.input for match in latest.matches], latest.summary.older) == (["2.0.json"], 1)
    assert (unchecked(latest), unchecked(site.scan())) == ({}, {"no feed covers PyPI": 1})
    site.product_retire("billing")
    assert (site.scan().summary.retired, unchecked(site.scan()), len(site.scan(all=True).matches)) == (1, {}, 3)
    with pytest.raises(kit.KitError, match="E4002"):
        site.scan("nothing")


def test_since_shows_a_new_document_advisory_range_rating_and_kev_entry(here):
    def news(change):
        entry = here.site.history()[-1].number
        change()
        return [(match.input, match.finding.id) for match in here.site.scan(since=entry).matches]

    here.deliver(gateway())
    first, second = ("a.json", cve(1)), ("a.json", cve(2))
    assert news(lambda: here.feed(numbered(1))) == [first]
    assert news(lambda: here.feed(numbered(1, summary="Other words"), numbered(2))) == [second]
    assert news(lambda: here.feed(numbered(1, fixed="3.0.0"), numbered(2))) == [first]
    assert news(lambda: here.feed(numbered(1, fixed="3.0.0"), numbered(2, "CRITICAL"))) == [second]
    assert news(lambda: here.kev(cve(1))) == [first]
    assert news(lambda: here.kev(cve(1), cve(2))) == [second]
    assert news(lambda: here.epss({cve(1): 0.5})) == []
    assert news(lambda: here.deliver(gateway())) == []
    assert here.site.scan(since=here.site.history()[-1].number).summary.not_new == 2
    assert {name for name, _ in news(lambda: here.deliver({"b.json": product("billing", npm("lib"))}))} == {"b.json"}
    assert len(here.site.scan(since=0).matches) == 4
    with pytest.raises(kit.KitError, match="E4002"):
        here.site.scan(since=99)


def test_since_shows_what_a_new_csaf_advisory_says(here):
    here.deliver(gateway())
    entry = here.feed(numbered(1)).history()[-1].number
    products = [csaf.product("p", "lib", purl="pkg:npm/lib@1.0.0")]
    site = here.deliver({"csaf.json": csaf.advisory(csaf.flaw(known_affected=["p"]), full_product_names=products)})
    assert (ids(site.scan(since=entry)), ids(site.scan(since=entry + 1))) == ([csaf.CVE], [])


@pytest.mark.parametrize("how", ["statement", "undo", "restore", "removal"])
def test_since_shows_what_is_open_again(here, how):
    here.deliver({"a.json": (product("gateway", npm("lib")), "acme")})
    site = here.feed(flaw())
    if how == "undo":
        site.triage_set(CVE, product="gateway", status="not_affected", reason="It is not called.")
    elif how == "restore":
        site.product_retire("gateway")
    else:
        here.deliver({"vex.json": (openvex(says("fixed", GATEWAY, name=CVE)), "acme")})
    entry = site.history()[-1].number
    assert site.scan().summary.exit_status == 0
    later = openvex(says("affected", GATEWAY, name=CVE, timestamp="2026-04-01T00:00:00Z"))
    {
        "statement": lambda: here.deliver({"later.json": (later, "acme")}),
        "undo": lambda: site.triage_undo(entry),
        "restore": lambda: site.product_restore("gateway"),
        "removal": lambda: site.store_remove("vex.json", reason="It was sent by mistake."),
    }[how]()
    assert site.scan(since=entry).summary.exit_status == 20


@pytest.mark.parametrize("ask", [lambda site: site.scan(), lambda site: site.find("CVE-2031-9999")])
def test_nothing_found_is_an_all_clear_only_where_feeds_cover_the_sbom(here, ask):
    site = here.deliver(gateway(npm("lib", "2.0.0"), package("blob", "1")))
    assert (ask(site).summary.exit_status, site.find("absent").summary.exit_status) == (21, 0)
    here.kev(CVE)
    assert ask(here.epss({CVE: 0.5})).summary.exit_status == 21
    answer = ask(here.feed(flaw()))
    assert (answer.summary.exit_status, unchecked(answer)) == (0, {"it has no purl": 1})
    assert {feed.name: feed.date for feed in answer.summary.coverage.feeds}["ours"] == "2026-01-01T00:00:00Z"
    for name, only in ("b", package("blob", "1")), ("c", package("x", "1", "pkg:deb/debian/x@1?distro=debian-12")):
        [gap] = ask(here.deliver({f"{name}.json": product(name, only)})).summary.blind_spots.gaps
        assert (gap.kind, gap.input, site.list_gaps()) == ("unchecked", f"{name}.json", [gap])
        site.store_dismiss(gap.dismiss.split()[3], reason="The supplier watches it.")
        assert ask(site).summary.exit_status == 0


def test_a_matchable_product_does_not_stand_in_for_its_packages(here):
    document = product("gateway", package("blob", "1"))
    document["metadata"]["component"]["purl"] = "pkg:npm/gateway@1.0.0"
    here.deliver({"a.json": document})
    assert here.feed(flaw()).scan().summary.exit_status == 21


def test_exploited_without_kev_is_no_all_clear(here):
    here.deliver(gateway())
    assert here.feed(flaw()).scan(exploited=True).summary.exit_status == 21
    assert here.kev(cve(7)).scan(exploited=True).summary.exit_status == 0


def test_a_binary_package_is_unchecked_unless_its_document_states_sources(here):
    def deb(name, more=""):
        return package(name, "3", f"pkg:deb/debian/{name}@3?distro=debian-12{more}")

    here.deliver({"a.json": product("a", deb("bsdutils"), deb("bash"))})
    here.deliver({"b.json": product("b", deb("bsdutils", "&upstream=util-linux"), deb("sed"))})
    site = here.feed(flaw(name="bash", ecosystem="Debian:12"))
    assert (unchecked(site.scan("a")), unchecked(site.scan("b"))) == ({"its source package is not stated": 1}, {})


@pytest.mark.parametrize("label", ["nodejs:18:9040020240422:rhel9", "nodejs:20:9040020240422:rhel9"])
@pytest.mark.parametrize("form", ["syft", "cyclonedx"])
def test_syfts_module_label_selects_the_stream(here, form, label):
    version = "9.5.0-1.module+el9.2.0+1+a"
    purl = "pkg:rpm/redhat/npm@9.5.0-1.module%2Bel9.2.0%2B1%2Ba?distro=rhel-9.2&epoch=1"
    artifact = {"id": "1", "name": "npm", "version": version, "type": "rpm", "purl": purl}
    documents = {
        "syft": {
            "artifacts": [artifact | {"metadata": {"modularityLabel": label}}],
            "descriptor": {"name": "syft"},
            "schema": {"version": "16.0.0", "url": "https://raw.githubusercontent.com/anchore/syft/main/schema"},
        },
        "cyclonedx": product(
            "a", package("npm", version, purl, properties=[{"name": "syft:metadata:modularityLabel", "value": label}])
        ),
    }
    here.deliver({"a.json": documents[form]})
    fixes = (
        affected("Red Hat:enterprise_linux:9::appstream", name, f"introduced=0 fixed=1:{fix}-1.module+el9.4.0+2+b")
        for name, fix in (("npm", "10.5.0"), ("nodejs", "20.12.0"))
    )
    site = here.feed(record("RHSA-2031:1", *fixes, summary="Red Hat Security Advisory: nodejs:20 security update"))
    assert [match.uncertain for match in site.scan().matches] == ([None] if ":20:" in label else [])


def test_a_component_that_no_purl_covers_is_matched_by_its_cpe(here):
    cpe = "cpe:2.3:a:example:tinyhttp:1.0:*:*:*:*:*:*:*"
    site = here.deliver(gateway(package("tinyhttp", "1.0", cpe=cpe)), {"b.json": product("b", npm("other", cpe=cpe))})
    here.feed(flaw())
    assert (site.scan().summary.exit_status, len(unchecked(site.scan()))) == (21, 1)
    stated = {"criteria": cpe.replace("1.0", "*"), "vulnerable": True, "versionEndExcluding": "1.1"}
    entry = {
        "id": cve(3),
        "lastModified": "2026-01-01T00:00:00",
        "configurations": [{"nodes": [{"cpeMatch": [stated]}]}],
    }
    here.add({"nvd.json": {"format": "NVD_CVE", "version": "2.0", "vulnerabilities": [{"cve": entry}]}})
    [match] = site.scan().matches
    assert (match.input, match.matched_by, match.finding.found_by) == ("a.json", "cpe", ("cpe",))
    assert ([one.finding for one in site.find(cve(3)).matches], unchecked(site.scan())) == ([match.finding], {})


def test_the_command(tmp_path):
    site = Site(tmp_path)
    here = Advised(tmp_path)
    needs = [{"ref": "gateway", "dependsOn": ["lib@1.0.0"]}]
    document = product("gateway", npm("lib"), dependencies=needs)
    document["metadata"]["component"]["bom-ref"] = "gateway"
    here.deliver({"a.json": document})
    assert "No findings in 1 document, but not everything could be checked." in site.run("scan").text
    here.feed(flaw())
    here.kev(CVE)
    run = site.json("scan", "--exit-code")
    assert (run.status, site.run("scan").status, [*run.lines[1]]) == (20, 0, ["summary"])
    assert run.lines[0]["match"]["finding"].items() >= {"advisories": [GHSA], "exploited": True}.items()
    assert site.run("scan", "gateway").text.splitlines()[:5] == [
        "gateway 1.0  a.json  unverified",
        "  1 open (1 exploited, 1 high)",
        "  lib 1.0.0  upgrade to 2.0.0, which clears it",
        "    path: gateway@1.0 > lib@1.0.0",
        f"    {CVE}  high  EXPLOITED  fixed in 2.0.0",
    ]
    [row] = csv.DictReader(io.StringIO(site.run("scan", "--csv").stdout.decode("utf-8-sig")))
    assert (row["vulnerability"], row["exploited"], row["upgrade_to"]) == (CVE, "true", "2.0.0")


def test_a_long_answer_is_cut_to_its_most_urgent_part_and_says_so(tmp_path):
    site, here = Site(tmp_path), Advised(tmp_path)
    here.deliver({f"{number}.json": product(f"p{number}", npm("lib")) for number in range(40)})
    here.feed(*map(numbered, range(50)))
    here.kev(*map(cve, range(45, 50)))
    text = site.run("scan").text
    assert len(text.splitlines()) < 100
    assert all(part in text for part in (cve(45), cve(49), "and 45 more", "and 10 more files", "2,000 findings"))
    assert all(cve(number) in site.run("scan", "p7").text for number in (0, 44))
