"""`scan` on real SBOMs and real advisories, against a key that other matchers made."""

import json
from collections import defaultdict

import pytest

import kit
from kit.model import purl
from tests.site import SHARED, Site, needs_shared

pytestmark = needs_shared
ADVISORIES = SHARED / "advisories"


@pytest.fixture(scope="module")
def key():
    return {line["path"]: line for line in map(json.loads, (ADVISORIES / "expected.jsonl").read_bytes().splitlines())}


@pytest.fixture(scope="module")
def site(tmp_path_factory, key):
    site = Site(tmp_path_factory.mktemp("scan"))
    for name in key:
        site.write(name, (SHARED / "corpus" / "real" / name).read_bytes())
    site.run("ingest", "drop")
    assert site.run("feed", "add", ADVISORIES / "osv").status == 0
    return site


def test_the_sure_findings_are_reported_and_the_certain_ones_are_in_the_key(site, key):
    reported, certain = set(), set()
    for match in (line["match"] for line in site.run("scan", "--all", "--json").lines[:-1]):
        if stated := purl.parse(match["component"]["purl"] or ""):
            ids = match["finding"].get("advisories", ())
            rows = {(match["input"], stated.name.lower(), stated.version, id_) for id_ in ids}
            reported |= rows
            certain |= set() if "uncertain" in match else rows
    sure, possible = (
        {(name, *row) for name, line in key.items() for row in line[kind]} for kind in ("sure", "possible")
    )
    assert len(sure & reported) >= 0.995 * len(sure) > 3000
    assert len(certain & (sure | possible)) >= 0.98 * len(certain)


def test_find_reaches_by_an_id_all_that_scan_shows_under_it(site):
    opened, scanned = kit.open(site.store), defaultdict(set)

    def placed(match):
        return match.input, match.component.purl, match.finding.id, match.finding.advisories

    for match in opened.scan().matches:
        for id_ in match.finding.advisories:
            scanned[id_].add(placed(match))
    ids = sorted(scanned)
    for some in ids[::200], ids[1::3]:
        assert set(map(placed, opened.find(*some).matches)) >= set().union(*map(scanned.get, some))
