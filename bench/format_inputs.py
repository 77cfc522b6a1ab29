"""One made-up product with any number of packages, written in every format."""

import hashlib
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

Json = dict[str, Any]
CREATED = "2026-03-01T09:30:00Z"
_LICENSES = "MIT", "Apache-2.0", "BSD-3-Clause", "ISC"
_PROSE = "Reads, checks and forwards the messages of a harbour's cranes and gates."


class Package(NamedTuple):
    name: str
    version: str
    purl: str
    license: str
    sha256: str
    needs: str | None
    """The name of another package."""
    flaw: str


def packages(count: int) -> list[Package]:
    made = []
    for number in range(count):
        name, version = f"part-{number}", f"{number % 7}.{number % 31}.{number % 11}"
        digest, needs = hashlib.sha256(name.encode()).hexdigest(), f"part-{number // 2}" if number else None
        purl, flaw = f"pkg:npm/{name}@{version}", f"CVE-2026-{10000 + number}"
        made.append(Package(name, version, purl, _LICENSES[number % 4], digest, needs, flaw))
    return made


def _json(value: Any) -> str:
    return json.dumps(value, indent=2) + "\n"


def cyclonedx_json(parts: list[Package]) -> str:
    components = [
        {"type": "library", "bom-ref": p.name, "name": p.name, "version": p.version, "description": _PROSE}
        | {"hashes": [{"alg": "SHA-256", "content": p.sha256}], "licenses": [{"license": {"id": p.license}}]}
        | {"purl": p.purl}
        for p in parts
    ]
    metadata = {"timestamp": CREATED, "component": {"type": "application", "bom-ref": "app", "name": "gateway"}}
    edges = [{"ref": p.name, "dependsOn": [p.needs]} for p in parts if p.needs]
    head = {"bomFormat": "CycloneDX", "specVersion": "1.6", "version": 1}
    return _json(head | {"metadata": metadata, "components": components, "dependencies": edges})


def cyclonedx_xml(parts: list[Package]) -> str:
    components = "".join(
        f"""    <component type="library" bom-ref="{p.name}">
      <name>{p.name}</name>
      <version>{p.version}</version>
      <description>{_PROSE}</description>
      <hashes><hash alg="SHA-256">{p.sha256}</hash></hashes>
      <licenses><license><id>{p.license}</id></license></licenses>
      <purl>{p.purl}</purl>
    </component>
"""
        for p in parts
    )
    edges = (f'    <dependency ref="{p.name}"><dependency ref="{p.needs}"/></dependency>\n' for p in parts if p.needs)
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<bom xmlns="http://cyclonedx.org/schema/bom/1.6" version="1">
  <metadata>
    <timestamp>{CREATED}</timestamp>
    <component type="application" bom-ref="app"><name>gateway</name></component>
  </metadata>
  <components>
{components}  </components>
  <dependencies>
{"".join(edges)}  </dependencies>
</bom>
"""


def _spdx(parts: list[Package]) -> Json:
    purl = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl"}
    return {
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": "gateway",
        "documentNamespace": "https://sbom.example/gateway",
        "creationInfo": {"created": CREATED, "creators": ["Tool: bomwright-1.10.2"]},
        "packages": [
            {"name": p.name, "SPDXID": f"SPDXRef-{p.name}", "versionInfo": p.version, "description": _PROSE}
            | {"downloadLocation": "NOASSERTION", "licenseDeclared": p.license}
            | {"checksums": [{"algorithm": "SHA256", "checksumValue": p.sha256}]}
            | {"externalRefs": [purl | {"referenceLocator": p.purl}]}
            for p in parts
        ],
        "relationships": [
            {"spdxElementId": f"SPDXRef-{p.name}", "relationshipType": "DEPENDS_ON"}
            | {"relatedSpdxElement": f"SPDXRef-{p.needs}"}
            for p in parts
            if p.needs
        ],
    }


def spdx_tag_value(parts: list[Package]) -> str:
    head = f"""SPDXVersion: SPDX-2.3
DataLicense: CC0-1.0
SPDXID: SPDXRef-DOCUMENT
DocumentName: gateway
DocumentNamespace: https://sbom.example/gateway
Creator: Tool: bomwright-1.10.2
Created: {CREATED}
"""
    entries = (
        f"""
PackageName: {p.name}
SPDXID: SPDXRef-{p.name}
PackageVersion: {p.version}
PackageDownloadLocation: NOASSERTION
PackageChecksum: SHA256: {p.sha256}
PackageLicenseDeclared: {p.license}
PackageDescription: <text>{_PROSE}</text>
ExternalRef: PACKAGE-MANAGER purl {p.purl}
"""
        for p in parts
    )
    edges = (f"Relationship: SPDXRef-{p.name} DEPENDS_ON SPDXRef-{p.needs}\n" for p in parts if p.needs)
    return "".join([head, *entries, "\n", *edges])


def spdx3_json(parts: list[Package]) -> str:
    def element(kind: str, name: str, properties: Json) -> Json:
        return {"type": kind, "spdxId": f"urn:part:{name}", "creationInfo": "_:made"} | properties

    def link(start: str, kind: str, end: str) -> Json:
        ends = {"from": f"urn:part:{start}", "relationshipType": kind, "to": [f"urn:part:{end}"]}
        return element("Relationship", f"{start}-{kind}", ends)

    made = {"type": "CreationInfo", "@id": "_:made", "specVersion": "3.0.1", "created": CREATED}
    graph = [made | {"createdBy": ["urn:part:maker"]}, element("Organization", "maker", {"name": "Harbor"})]
    graph.append(element("SpdxDocument", "document", {"name": "gateway"}))
    for name in _LICENSES:
        graph.append(element("simplelicensing_LicenseExpression", name, {"simplelicensing_licenseExpression": name}))
    for p in parts:
        stated = {"name": p.name, "software_packageVersion": p.version, "software_packageUrl": p.purl}
        hashes = [{"type": "Hash", "algorithm": "sha256", "hashValue": p.sha256}]
        graph.append(element("software_Package", p.name, stated | {"description": _PROSE, "verifiedUsing": hashes}))
        graph.append(link(p.name, "hasDeclaredLicense", p.license))
        graph += [link(p.name, "dependsOn", p.needs)] if p.needs else []
    return _json({"@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld", "@graph": graph})


def _artifact(p: Package) -> Json:
    places = [{"path": f"/node_modules/{p.name}/package.json"}]
    return {"id": p.name, "name": p.name, "version": p.version, "type": "npm", "locations": places, "purl": p.purl}


def syft_json(parts: list[Package]) -> str:
    url = "https://raw.githubusercontent.com/anchore/syft/main/schema/json/schema-16.1.3.json"
    return _json(
        {
            "artifacts": [
                _artifact(p) | {"licenses": [{"value": p.license, "spdxExpression": p.license}]} for p in parts
            ],
            "artifactRelationships": [
                {"parent": p.needs, "child": p.name, "type": "dependency-of"} for p in parts if p.needs
            ],
            "source": {"id": "app", "name": "gateway", "type": "directory", "metadata": {"path": "."}},
            "descriptor": {"name": "syft", "version": "1.44.0"},
            "schema": {"version": "16.1.3", "url": url},
        }
    )


def trivy_json(parts: list[Package]) -> str:
    listed = [
        {"ID": p.name, "Name": p.name, "Identifier": {"PURL": p.purl}, "Version": p.version, "Licenses": [p.license]}
        | {"Digest": f"sha256:{p.sha256}", "DependsOn": [p.needs] if p.needs else []}
        for p in parts
    ]
    flaws = [
        {"VulnerabilityID": p.flaw, "PkgID": p.name, "PkgName": p.name, "PkgIdentifier": {"PURL": p.purl}}
        | {"InstalledVersion": p.version, "FixedVersion": "9.0.0", "Status": "fixed", "Description": _PROSE}
        | {"Severity": "HIGH", "CVSS": {"nvd": {"V3Score": 7.5}}}
        for p in parts
    ]
    result = {"Target": "package-lock.json", "Class": "lang-pkgs", "Type": "npm"}
    head = {"SchemaVersion": 2, "CreatedAt": CREATED, "ArtifactName": "gateway", "ArtifactType": "filesystem"}
    return _json(head | {"Results": [result | {"Packages": listed, "Vulnerabilities": flaws}]})


def grype_json(parts: list[Package]) -> str:
    rated = {"severity": "High", "description": _PROSE, "cvss": [{"version": "3.1", "metrics": {"baseScore": 7.5}}]}
    fix = {"fix": {"versions": ["9.0.0"], "state": "fixed"}}
    matches = [{"vulnerability": {"id": p.flaw} | rated | fix, "artifact": _artifact(p)} for p in parts]
    descriptor = {"name": "grype", "version": "0.111.0", "timestamp": CREATED}
    return _json({"matches": matches, "source": {"type": "directory", "target": "gateway"}, "descriptor": descriptor})


def clair_json(parts: list[Package]) -> str:
    rated = {"description": _PROSE, "normalized_severity": "High", "fixed_in_version": "fixed=9.0.0&introduced=0"}
    return _json(
        {
            "manifest_hash": "sha256:" + "cd" * 32,
            "packages": {p.name: {"id": p.name, "name": p.name, "version": p.version, "kind": "binary"} for p in parts},
            "environments": {p.name: [{"package_db": f"nodejs:node_modules/{p.name}/package.json"}] for p in parts},
            "vulnerabilities": {p.sha256: {"id": p.sha256, "name": p.flaw} | rated for p in parts},
            "package_vulnerabilities": {p.name: [p.sha256] for p in parts},
        }
    )


def osv_scanner_json(parts: list[Package]) -> str:
    ranges = [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": "9.0.0"}]}]
    entries = []
    for p in parts:
        named = {"name": p.name, "ecosystem": "npm"}
        record = {"id": p.flaw, "details": _PROSE, "affected": [{"package": named, "ranges": ranges}]}
        groups = [{"ids": [p.flaw], "max_severity": "7.5"}]
        entries.append({"package": named | {"version": p.version}, "vulnerabilities": [record], "groups": groups})
    return _json({"results": [{"source": {"path": "package-lock.json", "type": "lockfile"}, "packages": entries}]})


def openvex(parts: list[Package]) -> str:
    cleared = {"status": "not_affected", "justification": "vulnerable_code_not_present", "status_notes": _PROSE}
    product = {"@id": "pkg:generic/gateway@1.0.0"}
    statements = [
        {"vulnerability": {"name": p.flaw}, "products": [product | {"subcomponents": [{"@id": p.purl}]}]} | cleared
        for p in parts
    ]
    head = {"@context": "https://openvex.dev/ns/v0.2.0", "@id": "https://vex.example/1", "author": "Harbor"}
    return _json(head | {"timestamp": CREATED, "version": 1, "statements": statements})


class Writer(NamedTuple):
    suffix: str
    """Some peers go by it."""
    write: Callable[[list[Package]], str]


WRITERS = {
    "cyclonedx-json": Writer("cdx.json", cyclonedx_json),
    "cyclonedx-xml": Writer("cdx.xml", cyclonedx_xml),
    "spdx-json": Writer("spdx.json", lambda parts: _json(_spdx(parts))),
    "spdx-tag-value": Writer("spdx", spdx_tag_value),
    "spdx-yaml": Writer("spdx.yaml", lambda parts: yaml.dump(_spdx(parts), Dumper=yaml.CSafeDumper, sort_keys=False)),
    "spdx3-json": Writer("jsonld", spdx3_json),
    "syft-json": Writer("syft.json", syft_json),
    "trivy-json": Writer("trivy.json", trivy_json),
    "grype-json": Writer("grype.json", grype_json),
    "clair-json": Writer("clair.json", clair_json),
    "osv-scanner-json": Writer("osv.json", osv_scanner_json),
    "openvex": Writer("vex.json", openvex),
}

if __name__ == "__main__":
    writer, folder = WRITERS[sys.argv[1]], Path(sys.argv[2])
    folder.mkdir(parents=True)
    for count in sys.argv[3:]:
        (folder / f"{count}.{writer.suffix}").write_bytes(writer.write(packages(int(count))).encode())
