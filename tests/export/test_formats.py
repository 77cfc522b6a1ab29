"""Records that are awkward to write, as CycloneDX, SPDX and CSV."""

import csv
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kit.export import cyclonedx, spdx, table
from kit.model.record import Component, Dependency, Finding, Record, SourcePackage, Target, Tool
from tests import documents
from tests.export.checks import HASH, WRITERS, faults, identities, missed_by, require, stored_records

every_format = pytest.mark.parametrize("format_name", WRITERS)


def package(name, version="1.0", kind="npm", **facts):
    return Component(name=name, version=version, purl=kind and f"pkg:{kind}/{name}@{version}", **facts)


def record(*components, **changes):
    empty = {"author": None, "created": None, "spec_version": None, "subject": None, "tool": None, "partial": False}
    lists = {"dependencies": [], "extra_components": [], "findings": [], "unmapped": []}
    return Record(
        **{"components": list(components), "format": "syft-json", "inventory": True} | empty | lists | changes
    )


def written(format_name, source):
    content = WRITERS[format_name](source, HASH)
    assert faults(format_name, content) == []
    return json.loads(content)


def ingested_again(site, format_name, source):
    site.write("export.json", written(format_name, source))
    assert site.run("ingest", "drop").status == 0
    return stored_records(site.store)["export.json"][1]


AWKWARD = record(
    package("twin", ref="same"),
    package("twin", ref="same"),
    package("other", ref="same-2", licenses=("Apache-2.0", "MIT OR ISC", "The <Do What You Like> licence")),
    package("boot", type="firmware", hashes=("md5:" + "a" * 32, "sha256:abcdef12", "crc32:0a0b0c0d")),
    package("jar", type="java-archive", cpes=("cpe:/a:acme:jar:1.0", "cpe:2.3:a:acme:jar:1.0:*:*:*:*:*:*:*")),
    Component(name="no ref, no version: 名前", purl=None, version=None, supplier="Acme (eu)"),
    subject=Component(name="router", purl=None, ref="root", type="firmware", version="3"),
    dependencies=[Dependency(ref="root", depends_on=["gone", "same"]), Dependency(ref="same", depends_on=["same-2"])],
)
MIXED = [package("bash", kind="deb/debian"), package("dash", kind="deb/debian"), package("musl", kind="apk/alpine")]
FOLDER = Component(name="src", purl=None, type="file", version=None)
DEBIAN = Component(name="debian", purl=None, type="operating-system", version="12")


@every_format
def test_awkward_packages_and_their_graph_come_back(site, format_name):
    back = ingested_again(site, format_name, AWKWARD)

    names = {entry.ref: entry.name for entry in back.packages()}
    assert identities(back.components) == identities(AWKWARD.components)
    edges = {(names[entry.ref], names[ref]) for entry in back.dependencies for ref in entry.depends_on}
    assert edges == {("router", "twin"), ("twin", "other")}
    assert back.unmapped == []


@every_format
@pytest.mark.parametrize("program", ["syft", "trivy"])
@pytest.mark.parametrize(
    "source",
    [
        pytest.param(AWKWARD, id="awkward"),
        pytest.param(record(*MIXED), id="apk and deb"),
        pytest.param(record(DEBIAN, *MIXED[:2], package("tool", kind="rpm")), id="deb and rpm in Debian"),
        pytest.param(record(*(package("acl", f"2?arch={arch}", "rpm/x") for arch in "ab")), id="two architectures"),
        pytest.param(record(FOLDER, package("ms"), subject=FOLDER), id="a folder as the subject"),
    ],
)
def test_scanners_read_every_package(tmp_path, format_name, program, source):
    require(program)
    (tmp_path / "export.json").write_bytes(WRITERS[format_name](source, HASH))
    assert missed_by(program, tmp_path / "export.json", source.components) == set()


@every_format
def test_an_operating_system_is_added_only_to_mixed_packages_without_one(format_name):
    def names(*packages):
        document = written(format_name, record(*packages))
        return [entry["name"] for entry in document.get("components") or document["packages"]]

    assert names(*MIXED[:2]) == ["bash", "dash"]
    assert names(DEBIAN, *MIXED) == ["debian", "bash", "dash", "musl"]
    assert names(*MIXED) == ["bash", "dash", "musl", ""]


@pytest.mark.parametrize(
    ("stated", "in_cyclonedx", "in_spdx"),
    [
        (["MIT"], [{"license": {"id": "MIT"}}], "MIT"),
        (["MIT OR ISC"], [{"expression": "MIT OR ISC"}], "MIT OR ISC"),
        (["BSD"], [{"license": {"name": "BSD"}}], "LicenseRef-BSD"),
        (["MIT or ISC"], [{"license": {"name": "MIT or ISC"}}], "LicenseRef-MIT-or-ISC"),
        (["LicenseRef-x"], [{"expression": "LicenseRef-x"}], "LicenseRef-x"),
        (
            ["0BSD", "MIT OR ISC"],
            [{"expression": "0BSD AND (MIT OR ISC)"}],
            "0BSD AND (MIT OR ISC)",
        ),
        (
            ["a b", "a/b"],
            [{"license": {"name": "a b"}}, {"license": {"name": "a/b"}}],
            "LicenseRef-a-b AND LicenseRef-a-b-2",
        ),
    ],
)
def test_licences(stated, in_cyclonedx, in_spdx):
    source = record(package("ms", licenses=tuple(stated)))
    document = written("spdx-json", source)

    assert written("cyclonedx-json", source)["components"][0]["licenses"] == in_cyclonedx
    assert document["packages"][0]["licenseDeclared"] == in_spdx
    defined = [entry["licenseId"] for entry in document.get("hasExtractedLicensingInfos", [])]
    assert defined == re.findall(r"LicenseRef-\S+", in_spdx)


@every_format
def test_values_that_the_schema_has_no_field_for_are_kept(format_name):
    text = WRITERS[format_name](AWKWARD, HASH).decode()
    for value in "crc32:0a0b0c0d", "abcdef12", "java-archive", "cpe:2.3:a:acme", "The <Do What You Like> licence":
        assert value in text


def test_findings_and_vex_come_back_from_cyclonedx(site):
    one, two = (Target(name=name, purl=f"pkg:npm/{name}@1.0", ref=name, version="1.0") for name in ("one", "two"))
    elsewhere = Target(name="far", purl="pkg:npm/far@2", ref="pkg:npm/far@2", version="2")
    findings = [
        Finding(id="CVE-1", aliases=("GHSA-1",), component=one, severity="high", score=7.5, fixed_version="1.1"),
        Finding(id="CVE-1", aliases=("GHSA-1",), component=two, severity="high", score=7.5, fixed_version="1.2"),
        Finding(id="CVE-2", component=one, severity="negligible", score=0),
        Finding(id="CVE-3", severity="unknown", status="under_investigation", timestamp="2026-01-02T03:04:05Z"),
        Finding(
            id="CVE-4", component=elsewhere, severity="low", status="not_affected", justification="code_not_present"
        ),
    ]
    source = record(package("one", ref="one"), package("two", ref="two"), findings=findings)

    assert set(ingested_again(site, "cyclonedx-json", source).findings) == set(findings)


def test_a_statement_about_one_product_does_not_become_one_about_all():
    inside = Finding(
        id="CVE-1",
        component=Target(purl=documents.LOG4J),
        product=Target(purl="pkg:oci/gateway"),
        severity="unknown",
        status="not_affected",
        justification="vulnerable_code_not_in_execute_path",
    )

    [entry] = written("cyclonedx-json", record(findings=[inside], inventory=False))["vulnerabilities"]

    assert entry["affects"] == [{"ref": "pkg:oci/gateway"}]
    assert entry["properties"] == [{"name": "ingest-kit:subcomponent", "value": documents.LOG4J}]
    assert entry["analysis"]["justification"] == "code_not_reachable"


def test_further_names_of_an_spdx_package_stay_with_it(site):
    names = {"other_purls": ("pkg:github/x/ms@1.0",), "other_names": ("ms-1.0.tgz",)}
    source = record(package("ms", source=SourcePackage("node-ms", "1:1.0-2"), **names))

    [back] = ingested_again(site, "spdx-json", source).components

    assert replace(back, ref=None) == replace(source.components[0], ref=None)


def test_csv_rows_hold_findings_and_no_formulas():
    found = Finding(id="CVE-1", component=Target(ref="f", purl="pkg:npm/=1+1@1.0"), severity="high", fixed_version="2")
    said = Finding(id="CVE-2", component=Target(name="far"), severity="unknown", status="fixed")
    content = table.render(record(package("=1+1", ref="f"), findings=[found, said]), HASH)

    rows = [(row["name"], row["role"], row["findings"]) for row in csv.DictReader(io.StringIO(content.decode()))]

    assert rows == [("'=1+1", "component", "CVE-1 (high, fixed in 2)"), ("far", "mentioned", "CVE-2 (fixed)")]


texts = st.text(max_size=6) | st.sampled_from(["MIT", "a", "a-2", "LicenseRef-a", "file", "urn:cdx:x", "x" * 1100])
optional = st.none() | texts
digests = st.builds(
    "{}:{}".format, st.sampled_from(["sha1", "sha256", "md6", "h1"]), st.sampled_from(["ab" * 4, "ab" * 20])
)
packages = st.builds(
    Component,
    name=texts,
    purl=st.sampled_from([None, documents.MS, "pkg:deb/debian/a@1", "pkg:rpm/fedora/a@1"]),
    hashes=st.lists(digests, max_size=2).map(tuple),
    licenses=st.lists(texts.filter(bool), max_size=3).map(tuple),
    **dict.fromkeys(["version", "ref", "type", "group", "supplier"], optional),
)
targets = st.none() | st.builds(Target, name=optional, ref=optional, version=optional)
findings = st.builds(
    Finding, id=texts, component=targets, product=targets, fixed_version=optional, justification=optional
)


@given(
    st.lists(packages, max_size=4),
    st.none() | packages,
    st.lists(findings, max_size=3),
    st.builds(Tool, texts, optional),
)
def test_any_record_gives_valid_documents(components, subject, found, tool):
    refs = sorted({entry.ref for entry in components if entry.ref})
    graph = [Dependency(ref=ref, depends_on=[*refs, "gone"]) for ref in refs]
    source = record(*components, subject=subject, findings=found, tool=tool, dependencies=graph)

    assert faults("cyclonedx-json", cyclonedx.render(source, HASH)) == []
    assert faults("spdx-json", spdx.render(source, HASH)) == []
