"""A site that ingests an export knows no less of what is missing, and finds the same packages."""

import json

import msgspec
import pytest

import kit
from kit.export import table
from kit.model.record import Record, SourcePackage
from tests.documents import cyclonedx
from tests.formats.reading import accepted

WHOLE = "Component,Version\nApache Commons Text,1.9\nzlib,1.2.11\n"
IN_PART = "log4j-core,2.14.1\nopenssl,1.1.1\ncurl,7.1\n" + WHOLE


def next_site(folder, name, content, format_):
    (folder / name).write_text(content)
    first, second = kit.open(folder / "first.db"), kit.open(folder / "second.db")
    first.ingest(folder / name)
    first.export(name, format=format_, output=(back := folder / ("back.csv" if format_ == "csv" else "back.json")))
    second.ingest(back)
    return first, second


@pytest.mark.parametrize("format_", ["cyclonedx-json", "spdx-json", "csv"])
@pytest.mark.parametrize(("content", "gaps"), [(WHOLE, []), (IN_PART, ["partial"])])
def test_a_gap_travels_with_the_export(tmp_path, format_, content, gaps):
    for site in next_site(tmp_path, "a.csv", content, format_):
        assert [gap.kind for gap in site.list_gaps()] == gaps


@pytest.mark.parametrize("format_", ["cyclonedx-json", "spdx-json", "csv"])
def test_a_report_does_not_become_an_inventory(tmp_path, format_):
    match = {"vulnerability": {"id": "CVE-2021-44228"}, "artifact": {"name": "log4j-core", "version": "2.14.1"}}
    report = json.dumps({"matches": [match], "descriptor": {"name": "grype", "version": "0.80.0"}})

    for site in next_site(tmp_path, "a.json", report, format_):
        assert len(site.find("zlib").summary.blind_spots.not_inventory) == 1


def test_csv_keeps_all_that_a_package_is_found_by():
    before = msgspec.convert(accepted(cyclonedx()), Record)
    package = before.components[0]
    package.other_names, package.other_purls = ("=a.jar", "b c"), ("pkg:deb/debian/a@1", "pkg:npm/b@2")
    package.ancestors, package.source = ("pkg:npm/c@3",), SourcePackage("glibc", "2.36-9")
    package.distro, package.module = "debian-12", "nodejs:18:9040020240422:rhel9"

    after = msgspec.convert(accepted(table.render(before, "b3:" + "0" * 64), "a.csv"), Record)

    assert after.components == [msgspec.structs.replace(one, ref=None) for one in before.components]
