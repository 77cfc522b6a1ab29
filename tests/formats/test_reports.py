"""Syft, the scanners' reports and VEX."""

import json

import pytest

from kit.formats.ecosystems import with_derived_purl
from kit.model.record import Component
from tests.documents import LOG4J, MS, syft
from tests.formats.reading import accepted, edges, faults, named, rejected, sample_json, unmapped, warnings
from tests.judging import judge
from tests.site import statement

SECRET = "hunter2"


def test_syft_in_its_old_and_new_shapes():
    old, new = syft(source={"type": "directory", "target": "gateway"}), syft()
    old["artifacts"][0] |= {"licenses": ["MIT", "Dock terms"], "cpes": ["cpe:2.3:a:a:b"]}
    stated = [{"value": "mit", "spdxExpression": "MIT"}, {"value": "Dock terms", "spdxExpression": ""}]
    new["artifacts"][0] |= {"licenses": stated, "cpes": [{"cpe": "cpe:2.3:a:a:b"}]}

    for record in map(accepted, (old, new)):
        package = named(record, "log4j-core")
        assert (package["licenses"], package["cpes"]) == (["Dock terms", "MIT"], ["cpe:2.3:a:a:b"])
        assert (record["subject"]["name"], edges(record), record["unmapped"]) == ("gateway", {("ms", "log4j-core")}, [])


def test_syft_structural_faults():
    assert faults(rejected(syft(artifacts=[{"id": "a"}]))) == [("/artifacts/0/name", "required_missing")]


def trivy(*results, **changes):
    return {"SchemaVersion": 2, "ArtifactName": "gateway", "Results": list(results)} | changes


OPENSSL = {"VulnerabilityID": "CVE-1", "PkgName": "openssl", "InstalledVersion": "1:3.0.7-2", "Severity": "LOW"}
RESULT = {"Target": "image", "Type": "redhat", "Vulnerabilities": [OPENSSL]}


def test_trivy_joins_a_versions_parts_and_links_the_finding():
    package = {"ID": "o", "Name": "openssl", "Epoch": 1, "Version": "3.0.7", "Release": "2", "Relationship": "direct"}
    scores = {"nvd": {"V3Score": 9.8}, "redhat": {"V2Score": 10, "V3Score": 3.1}}
    flaw = OPENSSL | {"Status": "fixed", "VendorIDs": ["RHSA-1"], "SeveritySource": "redhat", "CVSS": scores}
    record = accepted(trivy(RESULT | {"Packages": [package], "Vulnerabilities": [flaw]}))

    [mapped], [finding] = record["components"], record["findings"]
    assert (mapped["version"], mapped["purl"], mapped["purlDerived"]) == (
        "1:3.0.7-2",
        "pkg:rpm/redhat/openssl@3.0.7-2?epoch=1",
        True,
    )
    assert (finding["component"]["ref"], finding["related"], finding["score"]) == (mapped["ref"], ["RHSA-1"], 3.1)
    assert "status" not in finding
    assert (record["inventory"], edges(record)) == (True, {("gateway", "openssl")})


def test_trivy_ids_hold_within_one_result():
    def result(version):
        return {
            "Packages": [
                {"ID": "a", "Name": "a", "Version": version, "DependsOn": ["b"]},
                {"ID": "b", "Name": "b", "Version": version},
            ]
        }

    assert edges(accepted(trivy(result("1"), result("2"))), "version") == {("1", "1"), ("2", "2")}


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        pytest.param(trivy(RESULT), ["W3001"], id="no package list"),
        pytest.param([RESULT], ["W3001", "W3005"], id="legacy array"),
        pytest.param({"ClusterName": "c", "Vulnerabilities": [{"Results": [RESULT]}]}, ["W3001"], id="old cluster"),
        pytest.param(
            {"ClusterName": "c", "Resources": [{"Results": [RESULT]}, {"Error": SECRET}]},
            ["W3001", "W3002"],
            id="partly failed",
        ),
    ],
)
def test_trivy_shapes(report, expected):
    record = accepted(report)

    assert (record["inventory"], record["components"], warnings(report)) == (False, [], expected)
    assert named(record, "openssl")["purl"] == record["findings"][0]["component"]["purl"]
    assert SECRET not in json.dumps(record)


@pytest.mark.parametrize(
    "report",
    [
        {"ClusterName": "c", "Resources": [{"Error": SECRET}]},
        {
            "manifest_hash": "sha256:" + "ab" * 32,
            "state": "IndexError",
            "success": False,
            "err": SECRET,
            "packages": None,
        },
        {"manifest_hash": "sha256:" + "ab" * 32, "state": "ScanLayers"},
    ],
)
def test_a_failed_scan_is_no_empty_result(report):
    error = rejected(report)

    assert error["code"] == "E2010"
    assert error["details"]["fallbackOptions"]
    assert SECRET not in json.dumps(error)


def test_secrets_and_environment_stay_out_even_of_what_is_reported_as_malformed():
    config = {"ImageConfig": {"config": {"Env": [f"TOKEN={SECRET}"]}}}
    modified = [{"Type": "secret", "Finding": {"Match": SECRET}}, [{"Match": SECRET}]]
    result = RESULT | {"Secrets": [{"Match": SECRET}], "ExperimentalModifiedFindings": modified}
    grype = sample_json("grype-json") | {"source": {"target": [{"config": SECRET}]}}

    for report in trivy(result, Metadata=config), trivy(result, Metadata=[config]), grype:
        assert SECRET not in json.dumps(judge(report))


def test_suppressed_findings_are_kept_but_not_counted():
    modified = {"Type": "vulnerability", "Status": "not_affected", "Statement": "unused", "Finding": OPENSSL}
    grype = sample_json("grype-json", 1)
    rules = {"appliedIgnoreRules": [{"vex-status": "not_affected", "vex-justification": "unused"}]}
    grype |= {"matches": [], "ignoredMatches": [grype["matches"][0] | rules]}

    for report in trivy({"ExperimentalModifiedFindings": [modified]}), grype:
        result, record = judge(report)
        [finding] = record["findings"]
        assert (finding["suppressed"], finding["status"], finding["justification"]) == (True, "not_affected", "unused")
        assert (finding["product"]["name"], result["output"]["vulnerabilityCount"]) == ("gateway", 0)


def test_grype_takes_aliases_and_a_score_from_related_records():
    report = sample_json("grype-json", 1)
    related = {
        "id": "CVE-1",
        "cvss": [{"version": "2.0", "metrics": {"baseScore": 9}}, {"metrics": {"baseScore": 6.5}}],
    }
    report["matches"][0] |= {"vulnerability": {"id": "GHSA-1", "severity": "Odd"}, "relatedVulnerabilities": [related]}
    record = accepted(report)

    [finding] = record["findings"]
    assert (finding["id"], finding["aliases"], finding["score"], finding["severity"]) == (
        "GHSA-1",
        ["CVE-1"],
        6.5,
        "medium",
    )
    assert unmapped(record) == [("/matches/0/vulnerability/severity", "severity_unknown", "Odd")]


def clair(vulnerability, **changes):
    return {
        "manifest_hash": "sha256:" + "ab" * 32,
        "packages": {"1": {"name": "tar", "version": "1.30-6", "arch": "amd64"}},
        "distributions": {"d": {"did": "debian", "version_id": "10"}},
        "environments": {"1": [{"package_db": "var/lib/dpkg/status", "distribution_id": "d"}]},
        "vulnerabilities": {"7": vulnerability, "8": {"name": "CVE-2020-0008"}},
        "package_vulnerabilities": {"1": ["7"]},
        "enrichments": {"message/vnd.clair.map.vulnerability; enricher=clair.cvss": [{"7": [{"baseScore": 5.5}]}]},
    } | changes


@pytest.mark.parametrize(
    ("stated", "ids"),
    [
        ({"name": "CVE-2020-0001 tar: like CVE-2019-0002"}, ["CVE-2020-0001"]),
        (
            {"name": "RHSA-2020:12: tar update", "links": "https://x.example/CVE-2020-0001"},
            ["RHSA-2020:12", "CVE-2020-0001"],
        ),
        ({"name": "pyup.io-42 (CVE-2020-0001)"}, ["pyup.io-42", "CVE-2020-0001"]),
        ({"name": "tar: overflow (low)", "links": "https://x.example/CVE-2020-0001"}, ["CVE-2020-0001"]),
        (
            {"name": "tar: overflow", "Aliases": [{"space": "CVE", "name": "2020-0001"}]},
            ["tar: overflow", "CVE-2020-0001"],
        ),
    ],
)
def test_clair_finds_the_ids(stated, ids):
    [finding] = accepted(clair(stated | {"fixed_in_version": "introduced=1&fixed=1.31+b1"}))["findings"]

    assert [finding["id"], *finding.get("aliases", ())] == ids
    assert (finding["score"], finding["fixedVersion"]) == (5.5, "1.31+b1")
    assert finding["component"]["purl"] == "pkg:deb/debian/tar@1.30-6?arch=amd64"


def test_clair_does_not_count_what_it_rules_out():
    result, record = judge(clair({"name": "CVE-2020-0001", "Invert": True}, PackageNotVulnerable={"1": ["8"]}))

    assert [finding["status"] for finding in record["findings"]] == ["not_affected", "not_affected"]
    assert result["output"]["vulnerabilityCount"] == 0


def test_osv_gives_one_finding_for_a_group():
    def affected(name, fixed):
        return {
            "package": {"name": name, "ecosystem": "Go"},
            "ranges": [{"type": "SEMVER", "events": [{"fixed": fixed}]}],
        }

    records = [
        {
            "id": "GO-1",
            "aliases": ["CVE-1"],
            "affected": [affected("x.example/net", "0.2.0"), affected("stdlib", "1.20")],
        },
        {"id": "GHSA-1", "database_specific": {"severity": "MODERATE"}},
        {"id": "GO-2"},
    ]
    package = {"name": "x.example/net", "version": "0.1.0", "ecosystem": "Go"}
    entries = [
        {"package": package, "vulnerabilities": records, "groups": [{"ids": ["GO-1", "GHSA-1"], "max_severity": ""}]}
    ]
    record = accepted({"results": [{"source": {"path": "/home/me/go.mod"}, "packages": entries}]})

    merged, alone = record["findings"]
    assert (merged["aliases"], merged["severity"], merged["fixedVersion"]) == (["CVE-1", "GHSA-1"], "medium", "0.2.0")
    assert (alone["id"], alone["component"]["purl"]) == ("GO-2", "pkg:golang/x.example/net@v0.1.0")
    assert not record["inventory"]


def test_osv_is_an_inventory_if_it_lists_a_clean_package():
    report = sample_json("osv-scanner-json")
    report["results"][0]["packages"].append({"package": {"name": "ms", "version": "2.1.3", "ecosystem": "npm"}})

    assert (accepted(report)["inventory"], len(accepted(report)["components"])) == (True, 4)
    assert not accepted({"results": [], "experimental_config": {}})["inventory"]


@pytest.mark.parametrize(
    ("ecosystem", "name", "version", "purl"),
    [
        ("Maven", "org.apache.logging.log4j:log4j-core", "2.14.1", LOG4J),
        ("jar", "log4j-core", "2.14.1", None),
        ("yarn", "@babel/core", "7.24.0", "pkg:npm/%40babel/core@7.24.0"),
        ("PyPI", "Gate_Keeper", "1", "pkg:pypi/gate-keeper@1"),
        ("Debian:12", "tar", "1:1.3+dfsg", "pkg:deb/debian/tar@1:1.3%2Bdfsg"),
        ("Red Hat:rhel:9", "tar", None, "pkg:rpm/redhat/tar"),
        ("Go", "stdlib", "1.21.0", "pkg:golang/stdlib@1.21.0"),
        ("unheard-of", "a", "1", None),
    ],
)
def test_derived_purls(ecosystem, name, version, purl):
    package = with_derived_purl(Component(name=name, purl=None, version=version), ecosystem)

    assert (package.purl, package.purl_derived) == (purl, purl is not None)


def openvex(*statements, context="https://openvex.dev/ns/v0.2.0"):
    return {
        "@context": context,
        "author": "Harbor",
        "timestamp": "2026-03-01T01:00:00+01:00",
        "statements": list(statements),
    }


APP = "pkg:oci/gateway@sha256:abcd"


def test_openvex_old_and_new_shapes_agree():
    old = {"vulnerability": "CVE-1", "status": "fixed", "products": [APP], "subcomponents": [MS]}
    product = {"@id": APP, "subcomponents": [{"identifiers": {"purl": MS}}]}
    new = {"vulnerability": {"name": "CVE-1"}, "status": "fixed", "products": [product]}

    for record in accepted(openvex(old, context="https://openvex.dev/ns")), accepted(openvex(new)):
        [finding] = record["findings"]
        assert (finding["product"]["purl"], finding["component"]["purl"], finding["status"]) == (APP, MS, "fixed")
        assert (finding["timestamp"], record["author"], record["inventory"]) == (
            "2026-03-01T00:00:00Z",
            "Harbor",
            False,
        )


def test_openvex_statement_about_a_whole_product():
    product = {"@id": "https://harbor.example/gateway", "hashes": {"sha-256": "ab" * 32}}
    record = accepted(
        openvex({"vulnerability": "CVE-1", "status": "gone", "timestamp": "2026-05-01", "products": [product]})
    )

    [finding] = record["findings"]
    assert finding["component"] == {
        "hashes": [digest := "sha256:" + "ab" * 32],
        "ref": product["@id"],
        "version": digest,
    }
    assert (finding["timestamp"], finding.keys() & {"product", "status"}) == ("2026-05-01T00:00:00Z", set())
    assert unmapped(record) == [("/statements/0/status", "status_unknown", "gone")]


def test_openvex_never_widens_a_statement_by_dropping_a_part():
    broken = {"vulnerability": "CVE-1", "status": "fixed", "products": [{"@id": APP, "subcomponents": [7]}]}

    assert faults(rejected(openvex(broken))) == [("/statements/0/products/0/subcomponents/0", "type_mismatch")]


def test_in_toto_vulns_predicate():
    result = {"id": "CVE-1", "severity": [{"method": "nvd", "score": "medium"}, {"method": "cvss", "score": "5.2"}]}
    scanner = {"uri": "pkg:github/harbor/sonar@1", "version": "0.4", "result": [result]}
    predicate = {"scanner": scanner, "metadata": {"scanFinishedOn": "2026-03-01T09:30:00Z"}}
    record = accepted(statement(predicate, "https://in-toto.io/attestation/vulns/v0.2"))

    [finding] = record["findings"]
    assert (finding["id"], finding["severity"], finding["score"]) == ("CVE-1", "medium", 5.2)
    assert (record["format"], record["inventory"], record["created"]) == ("in-toto", False, "2026-03-01T09:30:00Z")
    assert record["tool"] == {"name": "sonar", "version": "0.4"}
