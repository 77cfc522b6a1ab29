import msgspec
import pytest

from kit.inventory.diff import diff
from kit.model.record import Record
from tests.documents import cyclonedx, spdx, syft
from tests.inventory.stores import bom, licensed, package, vulnerability
from tests.judging import judge


def difference(before, after):
    return diff(*(msgspec.convert(judge(document)[1], Record) for document in (before, after)))


def npm(*versions):
    return [package("ms", version, f"pkg:npm/ms@{version}") for version in versions]


def test_the_same_packages_in_another_format_do_not_differ():
    assert difference(cyclonedx(), spdx()) == ([], [])
    assert difference(spdx(), syft()) == ([], ["licenses_not_compared"])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param([], npm("1.0.0"), [("added", None, "1.0.0")], id="added"),
        pytest.param(npm("1.9.0"), npm("1.10.0"), [("upgraded", "1.9.0", "1.10.0")], id="upgraded"),
        pytest.param(npm("1.0.0"), npm("1.0.0-rc.1"), [("downgraded", "1.0.0", "1.0.0-rc.1")], id="downgraded"),
        pytest.param(npm("1.0.0"), npm("next"), [("version_changed", "1.0.0", "next")], id="no order"),
        pytest.param(npm("1.0.0", "1.0.0"), npm("v1.0.0"), [], id="listed twice, spelled otherwise"),
        pytest.param(
            npm("1.0.0", "2.0.0", "3.0.0"),
            npm("1.5.0", "3.0.0"),
            [("removed", "2.0.0", None), ("upgraded", "1.0.0", "1.5.0")],
            id="several versions",
        ),
        pytest.param([package("ms", "1.0.0")], npm("2.0.0"), [("upgraded", "1.0.0", "2.0.0")], id="one has no purl"),
        pytest.param(
            npm("1.0.0"),
            [package("ms", "1.0.0", "pkg:gem/ms@1.0.0")],
            [("added", None, "1.0.0"), ("removed", "1.0.0", None)],
            id="another ecosystem",
        ),
        pytest.param(
            [package("bash", "1:5.1-2", "pkg:rpm/rhel/bash@1:5.1-2?distro=9")],
            [package("bash", "5.1-2", "pkg:rpm/redhat/bash@5.1-2?epoch=1")],
            [],
            id="two tools' purls",
        ),
        pytest.param(
            [licensed("a", "MIT")], [licensed("a", "BUSL-1.1")], [("license_changed", "1.0", "1.0")], id="licence"
        ),
        pytest.param(
            [licensed("a", "MIT OR GPL-2.0")],
            [licensed("a", "MIT AND GPL-2.0")],
            [("license_changed", "1.0", "1.0")],
            id="a choice is gone",
        ),
        pytest.param([licensed("a", "MIT OR ISC")], [licensed("a", "(ISC OR MIT)")], [], id="the same choice"),
    ],
)
def test_changes_to_packages(before, after, expected):
    changes = difference(bom(*before), bom(*after)).changes
    assert [(c.kind, c.before and c.before.version, c.after and c.after.version) for c in changes] == expected


def test_a_finding_follows_its_package_and_its_aliases():
    old = [vulnerability(name, "ms@1.0.0", "low") for name in ("CVE-2020-0001", "CVE-2020-0002", "CVE-2020-0003")]
    new = [
        vulnerability("GHSA-aaaa", "ms@2.0.0", "low", aliases=["CVE-2020-0001"]),
        vulnerability("CVE-2020-0002", "ms@2.0.0", "high"),
        vulnerability("CVE-2020-0004", "ms@2.0.0"),
    ]
    changes = difference(bom(*npm("1.0.0"), vulnerabilities=old), bom(*npm("2.0.0"), vulnerabilities=new)).changes
    assert [(c.kind, (c.finding_after or c.finding_before).id) for c in changes[1:]] == [
        ("finding_added", "CVE-2020-0004"),
        ("finding_removed", "CVE-2020-0003"),
        ("finding_changed", "CVE-2020-0002"),
    ]


def test_the_command(site):
    site.write("1.json", bom(*npm("1.0.0"), licensed("a", "MIT"), vulnerabilities=[vulnerability("CVE-1", "ms@1.0.0")]))
    site.write("2.json", bom(*npm("2.0.0"), licensed("a", "ISC")))
    old, new = (line["result"]["diagnostics"]["traceId"] for line in site.ingest().by_input.values())

    run, text = site.json("diff", old, new, "--exit-code"), site.run("diff", old, new)

    assert [line["change"]["kind"] for line in run.lines[:-1]] == ["upgraded", "license_changed", "finding_removed"]
    assert (run.status, run.lines[-1]["summary"]["caveats"]) == (20, ["one_without_findings"])
    assert text.status == 0
    assert all(line in text.text for line in ("ms  1.0.0 -> 2.0.0", "a 1.0  MIT -> ISC", "CVE-1  ms 1.0.0  critical"))
    assert site.run("diff", old, old[3:12], "--exit-code").status == 0
    assert site.json("diff", old, "0" * 20).error["code"] == "E4002"
