import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.advisories import ecosystems, osv
from kit.advisories.values import Advisory, Entry, Key, Scope, Span
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from tests.advisories.feeds import Memory, affected, fixed_in, found, record

V3 = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
V4 = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:N/VA:N/SC:N/SI:N/SA:N"
V2 = "AV:N/AC:L/Au:N/C:P/I:N/A:N"


def read(content):
    return osv.read(json.dumps(content).encode())


def test_a_record_becomes_values_that_can_be_stored():
    entry = affected("PyPI", "Quill_Pen", "introduced=1.0 fixed=1.2", versions=["0.4", "1.0", "1.1"])
    advisory, entries = read(record("TEST-1", entry, aliases=["CVE-2031-1"], details="First line.\nSecond."))
    cve = ("CVE-2031-1",)
    assert advisory == Advisory("TEST-1", cve, cve, "2031-01-01T00:00:00Z", summary="First line.")
    assert entries == [(Key("PyPI", "quill-pen"), Entry("TEST-1", (Span("1.0", "1.2"),), ("0.4",)))]
    for value in advisory, entries[0][1]:
        assert msgspec.json.decode(msgspec.json.encode(value), type=type(value)) == value


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_is_read_as_people_save_it(encoding):
    content = fixed_in("TEST-1", "npm", "quill", "2.0.0")
    assert osv.read(json.dumps(content).encode(encoding)) == read(content)


@pytest.mark.parametrize(
    "data", [b"", b"[]", b"{}", b'{"id": "x"}', b'{"id": "x", "affected": 1}', b"\xff", b'{"a":' * 9999]
)
def test_what_is_no_record_is_refused(data):
    with pytest.raises(KitError) as raised:
        osv.read(data)
    assert raised.value.code == Code.SCHEMA_INVALID


def test_faults_that_do_not_matter_cost_nothing():
    commits = affected("npm", "quill", "", versions=["1.0.0"]) | {
        "ranges": [{"type": "GIT", "events": [{"fixed": "ab1"}]}]
    }
    entries = {"ranges": []}, commits, affected("Maven", "a:b", database_specific={"severity": {"odd": 1}})
    assert [key.ecosystem for key, _ in read(record("TEST-1", *entries, aliases=None)).entries] == ["npm", "Maven"]


def test_modified_is_a_time_and_the_latest_edition_counts():
    older = fixed_in("TEST-1", "npm", "quill", "2.0.0", modified="2031-01-02T03:00:00+05:00")
    newer = fixed_in("TEST-1", "npm", "quill", "1.0.0", modified="2031-01-01T23:00:00.123456789Z")
    assert read(older).advisory.modified < read(newer).advisory.modified
    assert found("pkg:npm/quill@1.5.0", newer, older) == {}


@pytest.mark.parametrize(
    ("more", "vectors", "expected"),
    [
        ({}, [V3], ("critical", 9.8)),
        ({}, [V4], ("high", 8.7)),
        ({}, [V2], ("medium", 5)),
        ({}, ["AV:N/AC:L/Au:N/C:C/I:C/A:C", V4], ("high", 8.7)),
        ({}, ["CVSS:3.1/AV:Q", "CVSS:4.0/", "/"], ("unknown", None)),
        ({}, [V3, "negligible"], ("negligible", 9.8)),
        ({"database_specific": {"severity": "MODERATE"}}, [V3], ("medium", 9.8)),
        ({"id": "ALSA-2031:1", "summary": "Important: quill security update"}, [], ("high", None)),
        ({"id": "MAL-2031-1"}, [], ("critical", None)),
    ],
)
def test_severity_is_the_rating_or_else_the_vector(more, vectors, expected):
    advisory = read(record("TEST-1", severity=[{"score": vector} for vector in vectors]) | more).advisory
    assert (advisory.severity, advisory.score) == expected


@pytest.mark.parametrize(
    ("id_", "ecosystem", "more", "aliases", "cves"),
    [
        ("ALPINE-CVE-2031-1", "Alpine:v3.20", {}, ("CVE-2031-1",), ("CVE-2031-1",)),
        ("CVE-2031-1", "Debian:12", {"related": ["CVE-2031-2"]}, (), ("CVE-2031-1",)),
        ("USN-9-1", "Ubuntu:22.04:LTS", {"upstream": ["UBUNTU-CVE-2031-1"]}, (), ("CVE-2031-1",)),
        ("DSA-9-1", "Debian:12", {"related": ["CVE-2031-1", "CVE-2031-2"]}, (), ("CVE-2031-1", "CVE-2031-2")),
        ("TEST-1", "npm", {"related": ["CVE-2031-1"]}, (), ()),
    ],
)
def test_upstream_and_related_give_cves_but_no_aliases(id_, ecosystem, more, aliases, cves):
    advisory = read(record(id_, affected(ecosystem, "quill"), **more)).advisory
    assert (advisory.aliases, advisory.cves) == (aliases, cves)


@pytest.mark.parametrize(
    ("stated", "release", "channel"),
    [
        ("Alpine:v3.17", "3.17", ""),
        ("Debian:6.0", "6", ""),
        ("Ubuntu:Pro:22.04:LTS", "22.04", ""),
        ("Ubuntu:Pro:FIPS-updates:22.04:LTS", "22.04", "fips"),
        ("Red Hat:enterprise_linux:8::baseos", "8", ""),
        ("Red Hat:enterprise_linux:10.0", "10", ""),
        ("Red Hat:rhel_e4s:8.4::appstream", "8", "extended:8.4"),
        ("Red Hat:satellite:6.15::el8", "8", "product"),
        ("Rocky Linux:9", "9", ""),
        ("SUSE:Linux Enterprise Module for Python 3 15 SP5", "15.5", ""),
        ("SUSE:Linux Enterprise Server 15 SP4-LTSS", "15.4", ""),
        ("SUSE:Linux Enterprise Server 15", "15.0", ""),
        ("openSUSE:Leap 15.6", "15.6", ""),
        ("openSUSE:Tumbleweed", "tumbleweed", ""),
        ("Wolfi", "", ""),
        ("Maven:https://repo.example/2", "", ""),
    ],
)
def test_an_ecosystem_names_its_release(stated, release, channel):
    assert ecosystems.place(stated) == (stated.partition(":")[0], release, channel)


def test_a_feed_covers_neither_strays_nor_an_ended_debian_release():
    records = [fixed_in(f"TEST-{n}", "Debian:12", "quill", "1") for n in range(20)]
    scopes = Memory(
        [*records, fixed_in("DLA-9-1", "Debian:10", "quill", "1"), fixed_in("TEST-A", "npm", "a", "1")]
    ).scopes
    covered = ecosystems.covered(scopes, "Debian")
    assert covered == {Scope("Debian", "12")}
    assert ecosystems.covered(scopes) == {Scope("Debian", "12"), Scope("npm")}
    needs = Scope("Debian", "12"), Scope("Debian", None), Scope("Debian", "10"), Scope("Alpine", None)
    assert [ecosystems.is_covered(each, covered) for each in needs] == [True, True, False, False]


KINDS = st.sampled_from(["introduced", "fixed", "last_affected"])


@given(st.dictionaries(st.integers(1, 12), KINDS), st.booleans(), st.integers(1, 13), st.randoms())
def test_ranges_agree_with_the_schemas_evaluation(events, from_the_start, version, random):
    events |= {0: "introduced"} if from_the_start or "introduced" not in events.values() else {}
    expected = False
    for at, kind in sorted(events.items()):
        if version > at or (version == at and kind != "last_affected"):
            expected = kind == "introduced"
    stated = [f"{kind}={at}" for at, kind in events.items()]
    random.shuffle(stated)
    assert (
        bool(found(f"pkg:npm/quill@{version}.0.0", record("TEST-1", affected("npm", "quill", " ".join(stated)))))
        == expected
    )
