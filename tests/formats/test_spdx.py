"""SPDX 2 as JSON and tag-value, SPDX 3, and the licence expressions and tool names that they state."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kit.formats.parties import tool
from kit.model import licenses
from kit.model.record import Tool
from tests.documents import LOG4J, MS, spdx, spdx_package, spdx_relationship
from tests.formats.reading import accepted, edges, faults, named, rejected, sample, sample_json, unmapped


def test_relationships_run_both_ways_and_contains_is_no_dependency():
    document = spdx()
    document["relationships"] += [
        spdx_relationship("gateway", "CONTAINS", "log4j-core"),
        spdx_relationship("log4j-core", "DEPENDS_ON", "") | {"relatedSpdxElement": "NOASSERTION"},
    ]
    record = accepted(document)

    assert edges(record) == {("gateway", "ms"), ("ms", "log4j-core")}
    assert (record["subject"]["version"], record["unmapped"]) == ("1.0.0", [])


def test_several_described_packages_leave_the_document_as_subject():
    record = accepted(spdx("suite", documentDescribes=["SPDXRef-ms", "SPDXRef-gone"]))

    assert (record["subject"]["name"], record["subject"]["version"]) == ("suite", None)
    assert unmapped(record) == [("/documentDescribes/1", "ref_dangling", "SPDXRef-gone")]


def test_a_packages_fields():
    package = spdx_package(
        "a", "NOASSERTION", MS, supplier="Organization: Harbor", licenseDeclared="MIT AND LicenseRef-1"
    )
    package["licenseConcluded"] = "(MIT OR ISC) AND LicenseRef-2"
    package["externalRefs"] += [
        {"referenceType": "http://spdx.org/rdf/references/cpe23Type", "referenceLocator": "cpe:2.3:a:h:a"},
        {"referenceType": "PURL", "referenceLocator": LOG4J},
    ]
    extracted = [
        {"licenseId": "LicenseRef-1", "name": "Dock terms"},
        {"licenseId": "LicenseRef-2", "name": "NOASSERTION"},
    ]
    record = accepted(spdx(packages=[package], relationships=[], hasExtractedLicensingInfos=extracted))

    [mapped] = record["components"]
    assert mapped["licenses"] == ["Dock terms", "LicenseRef-2", "MIT", "MIT OR ISC"]
    assert (mapped["version"], mapped["supplier"], mapped["cpes"]) == (None, "Harbor", ["cpe:2.3:a:h:a"])
    assert [mapped["purl"], *mapped["otherPurls"]] == [MS, LOG4J]


def test_structural_faults():
    assert faults(rejected(spdx(packages=["SPDXRef-a"], relationships={}))) == [
        ("/packages/0", "type_mismatch"),
        ("/relationships", "type_mismatch"),
    ]


@pytest.mark.parametrize("name", ["spdx-tag-value", "spdx-yaml"])
def test_other_syntaxes_give_the_record_of_json(name):
    assert accepted(sample(name)) == accepted(sample("spdx-json")) | {"format": name}


def test_tags_inside_text_and_tags_of_files_are_not_a_packages():
    record = accepted("""SPDXVersion: SPDX-2.3
        SPDXID: SPDXRef-DOCUMENT
        # PackageName: commented
        PackageName: <text>a</text>
        PackageComment: <text>Quotes a file:
PackageName: quoted
        </text>
        SPDXID: SPDXRef-a
        PackageSummary: prose that goes on
        over a second line
        packageversion : 1.0
        FileName: ./a.c
        SPDXID: SPDXRef-file
        LicenseConcluded: GPL-2.0-only
        Relationship: SPDXRef-a DEPENDS_ON SPDXRef-file
    """)

    assert record["components"] == [{"name": "a", "purl": None, "ref": "SPDXRef-a", "version": "1.0"}]
    assert record["unmapped"] == []


def test_a_package_without_a_name_is_not_merged_into_the_one_before():
    record = accepted(sample("spdx-tag-value").replace("PackageName: part-1", "PackageName part-1") + "what is this\n")

    assert [(c["name"], c["version"]) for c in record["components"]] == [
        ("part-0", "0.0.0"),
        ("part-1", "1.1.1"),
        ("part-2", "2.2.2"),
    ]
    assert [reason for _, reason, _ in unmapped(record)] == ["line_unread", "line_unread", "name_missing"]


def spdx3(*elements):
    document = sample_json("spdx3-json")
    document["@graph"] += elements
    return document


def link(start, kind, *ends, type_="Relationship", **properties):
    return {"type": type_, "from": start, "relationshipType": kind, "to": list(ends)} | properties


def test_spdx3_packages_and_subject():
    purl = {"type": "ExternalIdentifier", "spdxId": "id", "externalIdentifierType": "purl", "identifier": MS}
    record = accepted(
        spdx3(
            {
                "type": "software_Package",
                "spdxId": "ms",
                "name": "ms",
                "externalIdentifier": ["id"],
                "suppliedBy": "urn:part:maker",
            },
            purl,
            {"type": "ai_AIPackage", "spdxId": "model", "name": "model"},
            {"type": "software_Sbom", "spdxId": "sbom", "rootElement": ["ms"]},
            link("ms", "DEPENDS_ON", "model", "NoAssertionElement", "gone"),
        )
    )

    assert (len(record["components"]), named(record, "model")["ref"], record["author"]) == (4, "model", "Harbor")
    assert (record["subject"]["purl"], record["subject"]["supplier"]) == (MS, "Harbor")
    assert {"ref": "ms", "dependsOn": ["gone", "model"]} in record["dependencies"]
    assert [entry[1:] for entry in unmapped(record)] == [("ref_dangling", "gone")]


def test_spdx3_licence_trees_and_loops():
    listed = "https://spdx.org/licenses/"
    record = accepted(
        spdx3(
            {
                "type": "expandedlicensing_OrLaterOperator",
                "spdxId": "later",
                "expandedlicensing_subjectLicense": listed + "MPL-1.1",
            },
            {
                "type": "expandedlicensing_DisjunctiveLicenseSet",
                "spdxId": "or",
                "expandedlicensing_member": ["later", listed + "ISC"],
            },
            {
                "type": "expandedlicensing_ConjunctiveLicenseSet",
                "spdxId": "loop",
                "expandedlicensing_member": ["loop", "loop"],
            },
            link("urn:part:part-0", "hasConcludedLicense", "or", "loop", "expandedlicensing_NoAssertionLicense"),
        )
    )

    assert named(record, "part-0")["licenses"] == ["MIT", "MPL-1.1+ OR ISC"]
    assert [entry[1:] for entry in unmapped(record)] == [("license_invalid", "loop")]


def test_spdx3_vulnerabilities_and_vex():
    cve = {"type": "ExternalIdentifier", "externalIdentifierType": "cve", "identifier": "CVE-2026-1"}
    part, product = "urn:part:part-0", "urn:part:part-1"
    cleared = {"security_assessedElement": part, "security_justificationType": "vulnerableCodeNotPresent"}
    record = accepted(
        spdx3(
            {"type": "security_Vulnerability", "spdxId": "v", "name": "Leak", "externalIdentifier": [cve]},
            {"type": "security_Vulnerability", "spdxId": "w", "name": "GHSA-1"},
            link(part, "hasAssociatedVulnerability", "v"),
            link(
                "v", "hasAssessmentFor", part, type_="security_CvssV3VulnAssessmentRelationship", security_score="7.5"
            ),
            link("v", "doesNotAffect", product, **cleared),
            link("v", "fixedIn", product, security_withdrawnTime="2026-01-01T00:00:00Z"),
        )
    )

    found, stated, unplaced = sorted(record["findings"], key=lambda f: (f["id"], "status" in f))
    assert (found["id"], found["severity"], found["score"], found["component"]["name"]) == (
        "CVE-2026-1",
        "high",
        7.5,
        "part-0",
    )
    assert (stated["status"], stated["component"]["name"], stated["product"]["name"]) == (
        "not_affected",
        "part-0",
        "part-1",
    )
    assert unplaced == {"id": "GHSA-1", "severity": "unknown"}


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("(MIT)", ["MIT"]),
        ("MIT and (ISC AND (A or B))", ["A OR B", "ISC", "MIT"]),
        ("A OR B AND C", ["A OR B AND C"]),
        ("(A AND B) OR (C)", ["(A AND B) OR (C)"]),
        ("GPL-2.0+ WITH Classpath-exception-2.0 AND MIT", ["GPL-2.0+ WITH Classpath-exception-2.0", "MIT"]),
        ("Terms and conditions apply", ["Terms and conditions apply"]),
        ("(" * 5000 + "MIT" + ")" * 5000, ["MIT"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_licence_terms(text, terms):
    assert list(licenses.terms(text)) == terms


@given(
    st.recursive(
        st.sampled_from("ABCD"),
        lambda inner: st.builds(
            str.format, st.sampled_from(["{} AND {}", "{} OR {}", "({} AND {})", "({} OR {})"]), inner, inner
        ),
    ),
    st.sets(st.sampled_from("ABCD")),
)
def test_terms_together_mean_what_the_expression_means(expression, granted):
    def holds(text):
        return eval(text.replace("AND", "and").replace("OR", "or"), {name: name in granted for name in "ABCD"})

    assert all(map(holds, licenses.terms(expression))) == holds(expression)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tool: my-scanner-1.2.0-rc1", Tool("my-scanner", "1.2.0-rc1")),
        ("Tool: apko (v0.8.0-53)", Tool("apko", "v0.8.0-53")),
        ("Tool: SAG Version: 1.1.7", Tool("SAG", "1.1.7")),
        ("Tool: trivy-dev", Tool("trivy", "dev")),
        ("Tool: vcpkg-2024-06-10-02590c4", Tool("vcpkg", "2024-06-10-02590c4")),
        ("Tool: sbom-4j-maker", Tool("sbom-4j-maker")),
        ("Tool: ", None),
    ],
)
def test_tool_names(text, expected):
    assert tool(text) == expected


def test_keywords_in_other_spellings():
    document = spdx()
    document["packages"][2]["externalRefs"][0]["referenceType"] = "package-url"
    document["packages"][2]["licenseDeclared"] = "noassertion"
    document["relationships"][1]["relationshipType"] = "dependsOn"

    assert accepted(document) == accepted(spdx())
