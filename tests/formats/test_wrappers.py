import json

import pytest

from tests.documents import cyclonedx, spdx
from tests.judging import judge
from tests.site import statement

CUSTOM = "https://cosign.sigstore.dev/attestation/v1"
TAG_VALUE = "SPDXVersion: SPDX-2.3\nSPDXID: SPDXRef-DOCUMENT\nDocumentName: d\nPackageName: ms\nSPDXID: SPDXRef-ms\n"
TRIVY = {
    "SchemaVersion": 2,
    "ArtifactName": "app",
    "Results": [{"Target": "t", "Vulnerabilities": [{"VulnerabilityID": "CVE-2021-44228", "PkgName": "log4j-core"}]}],
}
VEX = {
    "@context": "https://openvex.dev/ns/v0.2.0",
    "@id": "urn:vex:1",
    "author": "Acme",
    "timestamp": "2026-03-01T09:30:00Z",
    "version": 1,
    "statements": [{"vulnerability": {"name": "CVE-2021-44228"}, "status": "fixed"}],
}


@pytest.mark.parametrize(
    ("wrapped", "bare"),
    [
        pytest.param(statement(cyclonedx(), "https://cyclonedx.org/bom/v1.4"), cyclonedx(), id="CycloneDX"),
        pytest.param(statement(spdx(), "https://spdx.dev/Document/v2.3"), spdx(), id="SPDX"),
        pytest.param(statement(json.dumps(spdx()), "https://spdx.dev/Document"), spdx(), id="JSON as a string"),
        pytest.param(statement(TAG_VALUE, "https://spdx.dev/Document"), TAG_VALUE, id="tag-value as a string"),
        pytest.param(statement({"Data": cyclonedx()}, "https://cyclonedx.org/schema"), cyclonedx(), id="cosign 1"),
        pytest.param(statement({"Data": json.dumps(spdx()), "Timestamp": ""}, CUSTOM), spdx(), id="cosign's default"),
        pytest.param(
            statement({"scanner": {"uri": "", "result": TRIVY}}, "https://cosign.sigstore.dev/attestation/vuln/v1"),
            TRIVY,
            id="a scanner's own report",
        ),
        pytest.param(statement(cyclonedx(Data=1)), cyclonedx(), id="a member that happens to be called Data"),
        pytest.param(statement(spdx()) | {"_type": "https://in-toto.io/Statement/v0.1"}, spdx(), id="v0.1"),
        pytest.param({"sbom": spdx()}, spdx(), id="code host"),
        pytest.param({"SPDX": spdx()}, spdx(), id="buildx"),
        pytest.param(statement({"sbom": spdx()}, "https://acme.example/sbom"), spdx(), id="two wrappers"),
    ],
)
def test_a_wrapped_document_gives_the_same_record(wrapped, bare):
    record = judge(bare, "sbom")[1]

    assert record is not None
    assert judge(wrapped)[1] == record


@pytest.mark.parametrize(
    ("predicate", "predicate_type"),
    [
        (VEX, "https://openvex.dev/ns/v0.2.0"),
        (
            {"scanner": {"uri": "pkg:github/acme/scan", "result": [{"id": "CVE-2021-44228", "severity": []}]}},
            "https://in-toto.io/attestation/vulns/v0.2",
        ),
    ],
)
def test_findings_without_a_product_are_about_the_statements_subject(predicate, predicate_type):
    [finding] = judge(statement(predicate, predicate_type))[1]["findings"]

    assert (finding["id"], finding["component"]["name"]) == ("CVE-2021-44228", "gateway.tar.gz")


@pytest.mark.parametrize("predicate", [{"builder": {"id": "ci"}}, None, "some text"])
def test_another_kind_of_attestation_is_named(predicate):
    error, _ = judge(statement(predicate, "https://slsa.dev/provenance/v1"))

    assert (error["code"], error["details"]["predicateType"]) == ("E4003", "https://slsa.dev/provenance/v1")


def test_a_newer_statement_is_unsupported():
    error, _ = judge(statement(spdx()) | {"_type": "https://in-toto.io/Statement/v2"})

    assert (error["code"], error["details"]["supportedVersions"]) == ("E2009", ["v0.1", "v1"])


@pytest.mark.parametrize(
    ("wrapped", "path"),
    [
        (statement(cyclonedx(components=7)), "/predicate/components"),
        (statement({"Data": json.dumps(spdx())[:-9]}, CUSTOM), "/predicate/Data"),
        (statement(spdx(), None), "/predicateType"),
        ({"sbom": None}, "/sbom"),
    ],
)
def test_a_fault_is_placed_inside_the_wrapper(wrapped, path):
    error, _ = judge(wrapped)

    assert (error["code"], [fault["path"] for fault in error["errors"]]) == ("E2008", [path])
