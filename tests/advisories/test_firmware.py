"""Stated CPEs against NVD and CVE 5 records."""

import json

import msgspec
import pytest

from kit.advisories import firmware
from kit.advisories.cve_records import read_cve5, read_nvd
from kit.advisories.values import Scope
from kit.model.record import Component
from tests.feeds.making import cpe_match, cve5, nvd


class OneRecord:
    def __init__(self, record):
        self.advisory, self.listed = (read_nvd if "cve" in record else read_cve5)(json.dumps(record).encode())

    def entries(self, key):
        stored = msgspec.json.encode([entry for own, entry in self.listed if own == key])
        return msgspec.json.decode(stored, type=list[firmware.CpeEntry])

    def advisories(self, ids):
        return dict.fromkeys(ids, self.advisory)


def matches(record, cpe, version=None):
    return firmware.match(Component(name="widget", version=version, purl=None, cpes=(cpe,)), OneRecord(record)).matches


def answers(record, *versions):
    found = (matches(record, f"cpe:2.3:a:example:widget:{version}") for version in versions)
    return [(each[0].uncertain.name if each[0].uncertain else "yes") if each else "no" for each in found]


def test_bounds():
    half_open = nvd(1, [cpe_match(versionStartIncluding="1.2", versionEndExcluding="1.10")])
    assert answers(half_open, "1.1", "1.2", "1.9.9", "1.10", "1.10.0") == ["no", "yes", "yes", "no", "no"]
    assert answers(half_open, "1.10:rc1", "1.2:rc1", "*", "-", "latest") == ["yes", "IMPRECISE", *["VERSION"] * 3]
    other_way = nvd(1, [cpe_match(versionStartExcluding="1.2", versionEndIncluding="1.4")])
    assert answers(other_way, "1.2.0", "1.3", "1.4", "1.4p1", "1.4-r2", "1.4.1") == ["no", *["yes"] * 4, "no"]
    letters = nvd(1, [cpe_match(versionStartIncluding="1.0.2", versionEndExcluding="1.0.2za")])
    assert answers(letters, "1.0.1u", "1.0.2", "1.0.2a", "1.0.2m", "1.0.2z", "1.0.2za") == ["no", *["yes"] * 4, "no"]


def test_listed_versions_and_updates():
    record = nvd(1, [cpe_match(version="1.0"), cpe_match(version="2.0", update="p1"), cpe_match(version="r77")])
    assert answers(record, "1.0.0", "1.0.1", "r77") == ["yes", "no", "yes"]
    assert answers(record, "2.0p1", "2.0:p1", "2.0p2", "2.0") == ["yes", "yes", "no", "IMPRECISE"]


def test_doubts():
    for unbounded in cpe_match(), cpe_match(version="-"), cpe_match(versionStartIncluding="1"):
        assert answers(nvd(1, [unbounded]), "3") == ["UNBOUNDED"]
    assert answers(nvd(1, [cpe_match(versionEndExcluding="next")]), "3") == ["RANGE"]
    on_a_platform = nvd(1, [cpe_match(version="3")], [cpe_match("board", vulnerable=False)], operator="AND")
    assert answers(on_a_platform, "3", "4") == ["PLATFORM", "no"]
    assert matches(on_a_platform, "cpe:2.3:a:example:board:3") == []
    for_one_target = nvd(1, [{"criteria": "cpe:2.3:a:example:widget:3:*:*:*:*:windows:*:*"}])
    assert answers(for_one_target, "3", "3:*:*:*:*:windows", "3:*:*:*:*:linux") == ["PLATFORM", "yes", "no"]


def test_a_rejected_cve_never_matches():
    assert answers(nvd(1, [cpe_match(version="3")], vulnStatus="Rejected"), "3") == ["no"]
    assert answers(cve5(1, {"version": "3", "status": "affected"}, state="REJECTED"), "3") == ["no"]


def test_what_a_match_says():
    metrics = {"cvssMetricV2": [{"cvssData": {"baseScore": 10}}], "cvssMetricV31": [{"cvssData": {"baseScore": 7.5}}]}
    record = nvd(1, [cpe_match(versionEndExcluding="2.0")], metrics=metrics)
    [found] = matches(record, "cpe:/o:Example:Widget", version="v1.5")
    assert (found.id, found.severity, found.score, found.fixed) == ("CVE-2099-1", "high", 7.5, "2.0")
    assert found.evidence == "CPE example:widget <2.0"


@pytest.mark.parametrize("cpes", [(), ("cpe:2.3:a:*:widget:1",), ("widget",), ("cpe:2.3:a:example",)])
def test_no_cpe_is_guessed(cpes):
    record, package = OneRecord(nvd(1, [cpe_match()])), Component(name="widget", version="1", purl=None, cpes=cpes)
    assert firmware.match(package, record)[:2] == ([], None)
    assert firmware.match(msgspec.structs.replace(package, cpes=("cpe:/a:a:b",)), record).needs == Scope("CPE")


def test_cve5_ranges_and_changes():
    changes = [{"at": "2.6.0", "status": "affected"}, {"at": "2.5.2", "status": "unaffected"}]
    record = cve5(1, {"version": "2.0", "lessThan": "2.*", "status": "affected", "changes": changes})
    assert answers(record, "1.9", "2.5.1", "2.5.2", "2.9", "3.0") == ["no", "yes", "no", "yes", "no"]
    assert answers(cve5(1, {"version": "2", "lessThan": "2", "status": "affected"}), "1", "2") == ["yes", "no"]
    assert answers(cve5(1, {"version": "before spring", "status": "affected"}), "1") == ["RANGE"]
    assert answers(cve5(1, defaultStatus="affected"), "1") == ["UNBOUNDED"]
    assert answers(cve5(1, defaultStatus="unaffected"), "1") == ["no"]


def test_cve5_that_lists_what_is_not_affected():
    commits = {"version": "6e728f321393", "lessThan": "48ec949ac979", "versionType": "git", "status": "affected"}
    cleared = [
        {"version": "0", "lessThan": "5.8", "status": "unaffected"},
        {"version": "5.10.35", "lessThanOrEqual": "5.10.*", "status": "unaffected"},
        {"version": "5.13", "lessThanOrEqual": "*", "status": "unaffected"},
    ]
    record = cve5(1, commits, *cleared, defaultStatus="affected")
    assert answers(record, "5.4", "5.10.34", "5.10.200", "5.11", "6.1") == ["no", "yes", "no", "yes", "no"]
    assert matches(record, "cpe:2.3:a:example:widget:5.9")[0].fixed == "5.10.35"
    assert answers(cve5(1, commits, {"version": "5.8", "status": "affected"}), "5.8", "5.9") == ["yes", "RANGE"]
