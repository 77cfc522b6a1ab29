"""`--since` hides nothing that a change of the feeds brought, and an answer says what the feeds did not know."""

import json

import pytest
import yaml

from kit.advisories.values import Doubt
from kit.inventory.findings import Findings
from kit.inventory.view import View
from tests.advisories.feeds import affected, record
from tests.feeds.making import cpe_match, nvd, nvd_file
from tests.inventory.advised import CVE, GHSA, Advised, flaw, npm, product
from tests.inventory.stores import package

WIDGET = {"type": "library", "name": "widget", "version": "1.0", "cpe": "cpe:2.3:a:example:widget:1.0:p2:*:*:*:*:*:*"}


@pytest.fixture
def site(tmp_path):
    return Advised(tmp_path)


def ids(answer):
    return [match.finding.id for match in answer.matches]


def test_a_further_update_of_a_listed_version_is_news(site):
    site.deliver({"app.json": product("app", WIDGET)})
    first, second = (cpe_match(version="1.0", update=update) for update in ("p1", "p2"))
    assert ids(site.add({"nvd.json": nvd_file(nvd(1, [first]))}).scan()) == []
    assert ids(site.add({"nvd.json": nvd_file(nvd(1, [first, second]))}).scan(since=2)) == ["CVE-2099-1"]
    assert ids(site.add({"nvd.json": nvd_file(nvd(1, [second, first]))}).scan(since=3)) == []


def test_the_same_fix_for_a_further_channel_is_news(site):
    site.deliver({"app.json": product("app", package("z", "1-1.el9", "pkg:rpm/redhat/z@1-1.el9"))})
    extended, main = (
        affected(f"Red Hat:{name}::baseos", "z", "introduced=0 fixed=0:2-1.el9")
        for name in ("rhel_eus:9.2", "enterprise_linux:9")
    )
    assert ids(site.feed(record("TEST-1", extended)).scan()) == []
    assert ids(site.feed(record("TEST-1", extended, main)).scan(since=2)) == ["TEST-1"]


def test_what_a_removed_feed_had_withdrawn_is_news(site):
    site.deliver({"app.json": product("app", npm("lib"))})
    site.feed(flaw(), name="one")
    later = "2026-02-01T00:00:00Z"
    assert ids(site.feed(flaw(modified=later, withdrawn=later), name="two").scan()) == []
    site.site.feed_remove("two")
    assert ids(site.site.scan(since=3)) == [CVE]
    assert ids(site.site.scan(since=4)) == []


def test_an_answer_names_what_the_feeds_know_no_package_for(site):
    site.deliver({"app.json": product("app", WIDGET)})
    site.add({"nvd.json": nvd_file(nvd(1, [cpe_match(version="2.0")]), nvd(2, configurations=[]))})
    summary = site.site.find("CVE-2099-1", "CVE-2099-2", "CVE-2099-3", "widget").summary
    assert summary.without_advisory == ("CVE-2099-2", "CVE-2099-3")


def test_an_answer_counts_the_records_that_could_not_be_read(site):
    site.deliver({"app.json": product("app", npm("lib"))})
    [feed] = site.feed(flaw(), flaw("TEST-2") | {"affected": 5}).scan().summary.coverage.feeds
    assert feed.unreadable == 1


@pytest.mark.parametrize(
    "damaged",
    [
        flaw() | {"severity": "HIGH"},
        flaw() | {"aliases": CVE},
        json.dumps(flaw()).replace('"2.0.0"', "2.0"),
        json.dumps(flaw())[:-1],
        json.dumps(flaw() | {"severity": "HIGH"}).replace('"name": "lib"', '"name": "lib", "purl": 1'),
    ],
)
def test_an_unreadable_record_is_an_uncertain_match_on_what_it_names(site, damaged):
    site.deliver({"app.json": product("app", npm("lib", "3.0.0")), "portal.json": product("portal", npm("ms"))})
    here = site.add({"1.json": OTHER, "2.json": damaged}, name="ours")

    [match] = here.find(CVE).matches

    assert (match.input, match.uncertain, match.finding.advisories) == ("app.json", Doubt.RANGE, (GHSA,))
    assert [here.scan(ref).summary.exit_status for ref in ("app", "portal")] == [20, 0]
    assert site.feed(flaw(), name="mended").scan().matches == []


def test_so_is_one_in_yaml_that_seems_cut_short(site):
    site.deliver({"app.json": product("app", npm("lib", "3.0.0"))})
    text = yaml.safe_dump(flaw() | {"database_specific": {"id": "other"}}).rstrip()
    [match] = site.add({"1.json": OTHER, "2.yaml": text}, name="ours").find(GHSA).matches
    assert match.uncertain == Doubt.RANGE


def test_so_is_an_unreadable_cve_record(site):
    site.deliver({"app.json": product("app", WIDGET)})
    damaged = nvd(2, [cpe_match(version="9.0") | {"vulnerable": "yes"}])
    [match] = site.add({"nvd.json": nvd_file(nvd(1, configurations=[]), damaged)}).scan().matches
    assert (match.finding.id, match.uncertain) == ("CVE-2099-2", Doubt.RANGE)


@pytest.mark.parametrize(
    ("modified", "name", "signer"),
    [("2026-01-01T00:00:00Z", "theirs", "acme"), (None, "theirs", None), (None, "ours", None)],
)
def test_an_edition_that_can_be_read_outranks_one_that_cannot(site, modified, name, signer):
    site.deliver({"app.json": product("app", npm("lib"))})
    sound, damaged = flaw(modified=modified), flaw(aliases=()) | {"severity": "HIGH"}
    site.feed(sound)
    first = sound if name == "ours" else OTHER
    [match] = site.add({"1.json": (first, signer), "2.json": (damaged, signer)}, name=name).find(CVE).matches
    assert (match.uncertain, match.finding.severity, match.finding.fixed_version) == (None, "high", "2.0.0")


def test_an_unreadable_record_takes_back_no_fix_that_its_alias_gives(site):
    site.deliver({"app.json": product("app", npm("lib"))})
    [upgrade] = site.feed(flaw(), flaw("TEST-1") | {"severity": "HIGH"}).scan().summary.upgrades
    assert (upgrade.version, upgrade.clears) == ("2.0.0", [CVE])


def test_an_unreadable_record_is_matched_in_a_release_that_it_does_not_cover(site):
    site.deliver({"app.json": product("app", package("lib", "1-r0", "pkg:apk/alpine/lib@1-r0?distro=alpine-3.20"))})
    here = site.feed(flaw("TEST-1", ecosystem="Alpine:v3.19"), flaw(ecosystem="Alpine:v3.20") | {"severity": "HIGH"})
    assert (here.feed_list()[0].covers, ids(here.scan())) == (["Alpine:3.19"], [CVE])


def test_a_snapshot_that_is_mostly_unreadable_replaces_no_sound_one(site):
    sound = {f"{number}.json": flaw(f"TEST-{number}") for number in range(5)}
    damaged = {name: one | {"severity": "HIGH"} for name, one in sound.items()} | {"0.json": sound["0.json"]}
    [verdict] = site.add(sound, name="ours").feed_add(site.write(damaged), name="ours")
    assert verdict.error.code == "E4006"


def test_a_feed_of_unreadable_records_alone_is_refused(site):
    assert site.feed(flaw() | {"severity": "HIGH"}).feed_list() == []


FEBRUARY, MARCH = "2026-02-01T00:00:00Z", "2026-03-01T00:00:00Z"
OTHER = flaw("TEST-2", "other", aliases=())


@pytest.mark.parametrize("hiding", [{"withdrawn": FEBRUARY}, {"fixed": "0.5.0"}], ids=["withdrawn", "narrower"])
@pytest.mark.parametrize(
    ("name", "records"),
    [("two", [OTHER]), ("two", [flaw(), OTHER]), ("one", [flaw(modified=MARCH)])],
    ids=["dropped", "taken back", "outranked"],
)
def test_what_another_feeds_edition_no_longer_hides_is_news(site, hiding, name, records):
    site.deliver({"app.json": product("app", npm("lib"))})
    site.feed(flaw(), name="one")
    assert ids(site.feed(flaw(modified=FEBRUARY, **hiding), OTHER, name="two").scan()) == []
    assert ids(site.feed(*records, name=name).scan(since=3)) == [CVE]
    assert ids(site.site.scan(since=4)) == []


def test_other_words_in_a_record_that_two_feeds_hold_are_no_news(site):
    site.deliver({"app.json": product("app", npm("lib"))})
    for edition in flaw(), flaw(modified=FEBRUARY, summary="Other words"):
        for name in "one", "two":
            site.feed(edition, name=name)
    assert (ids(site.site.scan()), ids(site.site.scan(since=3))) == ([CVE], [])


def test_a_finding_that_a_rename_took_from_its_triage_is_news(site):
    site.feed(flaw())
    site.deliver({"1.json": product("app", npm("lib"))})
    site.site.triage_set(CVE, product="app", status="not_affected", reason="Unused")
    site.deliver({"2.json": product("app", npm("lib"), version="2.0"), "3.json": product("third", npm("lib"))})
    site.site.product_rename("2.json", "other")
    site.site.product_rename("third", "fourth")
    assert [match.input for match in site.site.scan(since=4).matches if match.needs_attention] == ["2.json"]


def test_a_release_that_a_rename_made_the_newest_is_news(site):
    site.feed(flaw())
    site.deliver({"1.json": product("app", npm("lib")), "2.json": product("app", npm("lib", "2.0.0"), version="2.0")})
    assert ids(site.site.scan(latest=True)) == []
    site.site.product_rename("2.json", "other")
    site.site.product_rename("app", "tool")
    assert ids(site.site.scan(since=2, latest=True)) == [CVE]


def test_forgetting_matches_loses_none_even_of_files_that_were_read_ahead(site):
    site.feed(flaw())
    site.deliver({f"{number}.json": product(f"app{number}", npm("lib", f"1.0.{number}")) for number in range(3)})
    with site.site.opened() as store:
        findings = Findings(view := View(store, remembered_packages=0))
        counts = [(len(found), len(findings.of(file))) for file, found in findings.of_files(view.files())]
    assert counts == [(1, 1)] * 3
