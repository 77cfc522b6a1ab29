"""The relationships and further names of SPDX packages."""

import pytest

from tests.documents import spdx, spdx_package, spdx_relationship
from tests.formats.reading import accepted, named, sample, sample_json, unmapped, warnings


def graph(*edges, **changes):
    stated = [spdx_relationship(*edge.split()) for edge in ("DOCUMENT DESCRIBES gateway", *edges)]
    return kinds(accepted(spdx(relationships=stated, **changes)))


def kinds(record):
    return {
        (entry["ref"].removeprefix("SPDXRef-"), kind, part.removeprefix("SPDXRef-"))
        for entry in record["dependencies"]
        for kind in entry.keys() - {"ref"}
        for part in entry[kind]
    }


@pytest.mark.parametrize(
    ("edge", "kind"),
    [
        ("gateway CONTAINS ms", "contains"),
        ("ms CONTAINED_BY gateway", "contains"),
        ("ms PACKAGE_OF gateway", "contains"),
        ("ms OPTIONAL_COMPONENT_OF gateway", "contains"),
        ("ms EXPANDED_FROM_ARCHIVE gateway", "contains"),
        ("gateway STATIC_LINK ms", "staticLinks"),
        ("gateway DYNAMIC_LINK ms", "dynamicLinks"),
        ("gateway HAS_PREREQUISITE ms", "dependsOn"),
        ("ms PREREQUISITE_FOR gateway", "dependsOn"),
    ],
)
def test_each_kind_runs_from_the_whole_to_the_part(edge, kind):
    assert graph(edge, "ms VARIANT_OF gateway", "DOCUMENT CONTAINS ms") == {("gateway", kind, "ms")}


@pytest.mark.parametrize(
    ("stated", "kind"), [("contains", "contains"), ("hasStaticLink", "staticLinks"), ("hasDynamicLink", "dynamicLinks")]
)
def test_spdx3_kinds(stated, kind):
    document, ends = sample_json("spdx3-json"), ("urn:part:part-2", "urn:part:part-0")
    document["@graph"].append({"type": "Relationship", "from": ends[0], "relationshipType": stated, "to": [ends[1]]})
    assert (ends[0], kind, ends[1]) in kinds(accepted(document))


def test_a_file_is_a_step_only_if_it_leads_to_a_package():
    edges = "gateway CONTAINS zip", "zip CONTAINS exe", "gateway CONTAINS readme", "exe STATIC_LINK ms"
    assert graph(*edges) == {("gateway", "contains", "zip"), ("zip", "contains", "exe"), ("exe", "staticLinks", "ms")}


def test_a_nameless_package_costs_only_itself():
    document = spdx()
    del document["packages"][1]["name"]
    record = accepted(document)
    assert [package["name"] for package in record["components"]] == ["gateway", "log4j-core", "ms"]
    assert unmapped(record) == [("/packages/1/name", "name_missing", "")]
    assert "W3004" in warnings(document)


def test_source_packages():
    packages = [
        spdx_package("libssl3", "3.0.2", sourceInfo="built package from: openssl 3.0.2-r0"),
        spdx_package("libs", "3.0.7-1", sourceInfo="acquired package info from RPM DB"),
        spdx_package("openssl", "3.0.7-1", "pkg:rpm/redhat/openssl@3.0.7-1?arch=src&epoch=1"),
        spdx_package("copy", "1"),
    ]
    edges = [spdx_relationship("libs", "GENERATED_FROM", "openssl"), spdx_relationship("libs", "GENERATES", "copy")]
    record = accepted(spdx(packages=packages, relationships=edges))
    assert {package["name"]: package["source"] for package in record["components"] if "source" in package} == {
        "libssl3": {"name": "openssl", "version": "3.0.2-r0"},
        "libs": {"name": "openssl", "version": "1:3.0.7-1"},
    }


@pytest.mark.parametrize(
    ("stated", "names"),
    [("maven:lib/core-2.1.jar", ["core-2.1.jar"]), ("libcore", ["libcore"]), ("bdb:var/lib/rpm", []), ("NONE", [])],
)
def test_a_file_name_is_a_further_name_and_a_place_is_none(stated, names):
    record = accepted(spdx(packages=[spdx_package("a", "1", packageFileName=stated)], relationships=[]))
    assert named(record, "a").get("otherNames", []) == names


def test_a_tag_value_relationship_without_its_colon():
    text = sample("spdx-tag-value")
    assert "Relationship:" in text
    assert accepted(text.replace("Relationship:", "Relationship")) == accepted(text)


def test_tag_value_links():
    record = accepted(f"""SPDXVersion: SPDX-2.3
        DocumentNamespace: https://sbom.example/app
        ExternalDocumentRef: DocumentRef-lib https://sbom.example/lib SHA1: {"ab" * 20}
        PackageName: app
        SPDXID: SPDXRef-app
        Relationship: SPDXRef-app STATIC_LINK DocumentRef-lib:SPDXRef-lib
        Relationship: SPDXRef-app DEPENDS_ON DocumentRef-undeclared:SPDXRef-DOCUMENT
    """)
    assert record["serial"] == "https://sbom.example/app"
    assert [list(link.values()) for link in record["links"]] == [
        ["sha1:" + "ab" * 20, "SPDXRef-app", "static_links", "https://sbom.example/lib", "SPDXRef-lib"],
        ["SPDXRef-app", "DocumentRef-undeclared"],
    ]
