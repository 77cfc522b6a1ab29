"""Small documents of our own, to be changed by each test."""

LOG4J = "pkg:maven/org.apache.logging.log4j/log4j-core@2.14.1"
MS = "pkg:npm/ms@2.1.3"


def cyclonedx(product="gateway", **changes):
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "timestamp": "2026-03-01T09:30:00Z",
            "tools": {"components": [{"type": "application", "name": "bomwright", "version": "1.10.2"}]},
            "component": {"type": "application", "bom-ref": "app", "name": product, "version": "1.0.0"},
        },
        "components": [
            {
                "type": "library",
                "bom-ref": "log4j",
                "name": "log4j-core",
                "version": "2.14.1",
                "purl": LOG4J,
                "licenses": [{"license": {"id": "Apache-2.0"}}],
                "hashes": [{"alg": "SHA-256", "content": "ab" * 32}],
            },
            {"type": "library", "bom-ref": "ms", "name": "ms", "version": "2.1.3", "purl": MS},
        ],
        "dependencies": [{"ref": "app", "dependsOn": ["ms"]}, {"ref": "ms", "dependsOn": ["log4j"]}],
    } | changes


def spdx_package(name, version, purl=None, **changes):
    references = [{"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": purl}]
    return {
        "SPDXID": f"SPDXRef-{name}",
        "name": name,
        "versionInfo": version,
        "downloadLocation": "NOASSERTION",
        "externalRefs": references if purl else [],
    } | changes


def spdx_relationship(start, kind, end):
    return {"spdxElementId": f"SPDXRef-{start}", "relationshipType": kind, "relatedSpdxElement": f"SPDXRef-{end}"}


def spdx(product="gateway", **changes):
    return {
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": product,
        "documentNamespace": f"https://sbom.example/{product}",
        "creationInfo": {"created": "2026-03-01T09:30:00Z", "creators": ["Tool: bomwright-1.10.2"]},
        "packages": [
            spdx_package(product, "1.0.0"),
            spdx_package("log4j-core", "2.14.1", LOG4J, licenseDeclared="Apache-2.0"),
            spdx_package("ms", "2.1.3", MS),
        ],
        "relationships": [
            spdx_relationship("DOCUMENT", "DESCRIBES", product),
            spdx_relationship(product, "DEPENDS_ON", "ms"),
            spdx_relationship("log4j-core", "RUNTIME_DEPENDENCY_OF", "ms"),
        ],
    } | changes


def syft(product="gateway", **changes):
    return {
        "artifacts": [
            {"id": "a1", "name": "log4j-core", "version": "2.14.1", "type": "java-archive", "purl": LOG4J},
            {"id": "a2", "name": "ms", "version": "2.1.3", "type": "npm", "purl": MS},
        ],
        "artifactRelationships": [{"parent": "a1", "child": "a2", "type": "dependency-of"}],
        "source": {"id": "s1", "name": product, "version": "1.0.0", "type": "directory", "metadata": {"path": "."}},
        "descriptor": {"name": "syft", "version": "1.44.0"},
        "schema": {"version": "16.1.3", "url": "https://schemas.example/anchore/syft/schema-16.1.3.json"},
    } | changes


def bulky(number, components=20, padding=0):
    """A distinct document. Padding makes it large without making it slow to judge."""
    listed = [
        {"type": "library", "name": f"lib{n}", "version": f"{number}.{n}", "purl": f"pkg:npm/lib{n}@{number}.{n}"}
        for n in range(components)
    ]
    notes = [{"name": "note", "value": "x" * padding}]
    return cyclonedx(f"product-{number}", components=listed, dependencies=[], properties=notes)
