"""Documents of every format, ways to break them, and the bundle's core driven in this process."""

import copy
import json
import re

import yaml

from kit.ingest import pipeline
from kit.model.arrival import Arrival
from kit.model.verdict import Basis
from kit.parsing import jsonio
from kit.support import archive
from kit.support.collector import Collector
from kit.support.contents import Includes
from kit.support.replay import replay
from tests import documents
from tests.csaf import advisory, flaw, release
from tests.judging import rules
from tests.site import as_bytes

PURL, DIGEST = "pkg:npm/ms@2.1.3", "sha256:" + "ab" * 32
XML = """<?xml version="1.0" encoding="UTF-8"?>
<bom xmlns="http://cyclonedx.org/schema/bom/1.6" version="1">
  <metadata><timestamp>2026-03-01T09:30:00Z</timestamp>
    <tools><tool><name>bomwright</name><version>1.10.2</version></tool></tools></metadata>
  <components>
    <component type="library" bom-ref="a"><name>log4j-core</name><version>2.14.1</version></component>
    <component type="library" bom-ref="b">
      <name>ms</name>
      <purl>pkg:npm/ms@2.1.3</purl>
    </component>
  </components>
  <dependencies><dependency ref="a"><dependency ref="b"/></dependency></dependencies>
</bom>
"""
TAG_VALUE = """SPDXVersion: SPDX-2.3
SPDXID: SPDXRef-DOCUMENT
DocumentName: gateway
Creator: Tool: bomwright-1.10.2
Created: 2026-03-01T09:30:00Z
DocumentComment: <text>Two
lines</text>
PackageName: log4j-core
SPDXID: SPDXRef-a
PackageVersion: 2.14.1
PackageName: ms
SPDXID: SPDXRef-b
PackageVersion: 2.1.3
ExternalRef: PACKAGE-MANAGER purl pkg:npm/ms@2.1.3
Relationship: SPDXRef-a DEPENDS_ON SPDXRef-b
"""
JSON = {
    "cyclonedx": documents.cyclonedx(),
    "spdx": documents.spdx(),
    "syft": documents.syft(),
    "spdx3": {
        "@context": "https://spdx.org/rdf/3.0.1/spdx-context.jsonld",
        "@graph": [
            {"type": "CreationInfo", "@id": "_:c", "specVersion": "3.0.1", "created": "2026-03-01T09:30:00Z"},
            {"type": "software_Package", "spdxId": "urn:a", "name": "ms", "software_packageUrl": PURL},
        ],
    },
    "trivy": {
        "SchemaVersion": 2,
        "ArtifactName": "gateway",
        "ArtifactType": "filesystem",
        "Results": [
            {
                "Target": "package-lock.json",
                "Packages": [{"Name": "ms", "Version": "2.1.3", "Identifier": {"PURL": PURL}}],
                "Vulnerabilities": [{"VulnerabilityID": "CVE-2026-1", "PkgName": "ms", "Severity": "HIGH"}],
            }
        ],
    },
    "grype": {
        "matches": [
            {
                "vulnerability": {"id": "CVE-2026-1", "severity": "High"},
                "artifact": {"name": "ms", "version": "2.1.3", "purl": PURL},
            }
        ],
        "descriptor": {"name": "grype", "version": "0.116.0"},
    },
    "clair": {
        "manifest_hash": DIGEST,
        "packages": {"ms-key": {"id": "ms-key", "name": "ms", "version": "2.1.3"}},
        "vulnerabilities": {"flaw-key": {"name": "CVE-2026-1", "normalized_severity": "High"}},
        "package_vulnerabilities": {"ms-key": ["flaw-key"]},
    },
    "osv": {
        "results": [
            {
                "source": {"path": "/src/package-lock.json"},
                "packages": [
                    {
                        "package": {"name": "ms", "version": "2.1.3", "ecosystem": "npm"},
                        "vulnerabilities": [{"id": "CVE-2026-1"}],
                    }
                ],
            }
        ]
    },
    "csaf": advisory(flaw(known_affected=["p"]), branches=[release("p", "Acme", "Gateway", "<2.0", purl=PURL)]),
    "openvex": {
        "@context": "https://openvex.dev/ns/v0.2.0",
        "author": "Vendor",
        "timestamp": "2026-03-01T09:30:00Z",
        "statements": [{"vulnerability": {"name": "CVE-2026-1"}, "products": [{"@id": PURL}], "status": "fixed"}],
    },
}
TEXTS = {"sbom.xml": XML, "sbom.spdx": TAG_VALUE, "sbom.yaml": yaml.safe_dump(documents.spdx())}
GONE = object()


def places(value, path=()):
    """The path of everything inside a JSON value."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(inner, (*path, key))


def changed(document, path, value):
    parent = result = copy.deepcopy(document)
    for key in path[:-1]:
        parent = parent[key]
    if value is GONE:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return result


def damaged_structure(document, random):
    by_kind = {tuple(key for key in path if isinstance(key, str)): path for path in places(document)}
    shallow = [path for path in by_kind.values() if len(path) <= 5]
    return changed(document, random.choice(shallow), random.choice([GONE, GONE, 7, None, "text", [3], {"a": True}]))


def damaged_text(text, random):
    at, lines = random.randrange(len(text)), text.splitlines(keepends=True)
    names = [number for number, line in enumerate(lines) if re.search(r"(?i)(<|\b|package)name(>|:)", line)]
    gone = random.choice(names or range(len(lines)))
    return random.choice(
        [text[:at], text[:at] + random.choice("<>\"{]:&,'") + text[at:], "".join(lines[:gone] + lines[gone + 1 :])]
    )


def collect(named_contents, policy=None):
    """The verdicts on some documents, and the files of their bundle."""
    judged_by = rules(policy)
    collector = Collector(
        Basis(as_of=judged_by.authority.root.date),
        judged_by.authority.policy,
        None,
        Includes(names=False, inputs=False),
    )
    verdicts = []
    for name, content in named_contents:
        pending = pipeline.judge(Arrival(name, as_bytes(content)), judged_by)
        collector.add(pending.verdict, pending.hashes, {blob.hash: blob.packed for blob in pending.blobs}.get)
        verdicts.append(pending.verdict)
    return verdicts, collector.files(finished=True)


def replayed(files, folder):
    (folder / "bundle.zip").write_bytes(archive.pack(files))
    return [json.loads(jsonio.encode(line)) for line in replay(archive.read_bundle(folder / "bundle.zip"), None)]
