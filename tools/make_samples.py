"""Writes `samples/`, `sample-feeds/`, `docs/guide/` and `trust-roots/demo`, with keys that are then thrown away."""

import base64
import json
import shutil
import tempfile
import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from kit.trust import edit, entries, keys, materials

ROOT = Path(__file__).resolve().parent.parent
DATE = "2026-12-01T00:00:00Z"
CREATED = "2026-11-16T09:30:00Z"
TOOL = "make_samples", "1.0"
LOG4J = "org.apache.logging.log4j"


class Package(NamedTuple):
    purl: str
    license: str
    needs: tuple["Package", ...] = ()

    @property
    def name(self) -> str:
        return self.purl.rpartition("/")[2].partition("@")[0]

    @property
    def version(self) -> str:
        return self.purl.rpartition("@")[2]

    def closure(self) -> list["Package"]:
        """Everything that it needs, directly or not."""
        return sorted({found for needed in self.needs for found in (needed, *needed.closure())})


def maven(coordinates: str, *needs: Package, license: str = "Apache-2.0") -> Package:
    return Package(f"pkg:maven/{coordinates}", license, needs)


def log4j_core(version: str) -> Package:
    return maven(f"{LOG4J}/log4j-core@{version}", maven(f"{LOG4J}/log4j-api@{version}"))


def jackson(version: str) -> Package:
    core = maven(f"com.fasterxml.jackson.core/jackson-core@{version}")
    return maven(f"com.fasterxml.jackson.core/jackson-databind@{version}", core)


def product(name: str, *needs: Package) -> Package:
    return Package(f"pkg:generic/{name}", "NOASSERTION", needs)


def spring_logging(spring: str, log4j: str) -> Package:
    return maven(f"org.springframework.boot/spring-boot-starter-log4j2@{spring}", log4j_core(log4j))


POSTGRES = maven("org.postgresql/postgresql@42.7.4", license="BSD-2-Clause")
GATEWAY_OLD = product("gateway@3.1.0", spring_logging("2.5.6", "2.14.1"), jackson("2.12.5"), POSTGRES)
GATEWAY_NEW = product("gateway@3.2.0", spring_logging("2.6.3", "2.17.1"), jackson("2.13.1"), POSTGRES)
BILLING = product("billing@7.4.2", log4j_core("2.16.0"), maven("org.apache.commons/commons-lang3@3.12.0"), POSTGRES)
HISTORIAN = product(
    "historian@1.9.0", maven("example.birch/plant-reports@4.0.1", log4j_core("2.9.1")), jackson("2.9.8")
)
HISTORIAN_NEW = product(
    "historian@2.0.0", maven("example.birch/plant-reports@4.1.0", log4j_core("2.24.1")), jackson("2.18.1")
)
SCHEDULER = product("scheduler@5.0.3", log4j_core("2.24.1"), jackson("2.18.1"))
PORTAL = product("portal@2.2.0", Package("pkg:npm/debug@4.3.7", "MIT", (Package("pkg:npm/ms@2.1.3", "MIT"),)))


def finding(cve: str, severity: str, score: float, package: Package, fixed_in: str) -> dict[str, object]:
    return {
        "id": cve,
        "source": {"name": "NVD"},
        "ratings": [{"severity": severity, "score": score, "method": "CVSSv31"}],
        "recommendation": f"Upgrade {package.name} to {fixed_in} or later.",
        "affects": [{"ref": package.purl}],
    }


def cyclonedx(subject: Package, *findings: dict[str, object]) -> dict[str, object]:
    def component(package: Package, kind: str) -> dict[str, object]:
        return {"type": kind, "bom-ref": package.purl, "name": package.name, "version": package.version}

    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_URL, subject.purl).urn,
        "version": 1,
        "metadata": {
            "timestamp": CREATED,
            "tools": {"components": [{"type": "application", "name": TOOL[0], "version": TOOL[1]}]},
            "component": component(subject, "application"),
        },
        "components": [
            component(package, "library") | {"purl": package.purl, "licenses": [{"license": {"id": package.license}}]}
            for package in subject.closure()
        ],
        "dependencies": [
            {"ref": package.purl, "dependsOn": [needed.purl for needed in package.needs]}
            for package in (subject, *subject.closure())
        ],
        **({"vulnerabilities": findings} if findings else {}),
    }


def spdx(subject: Package) -> dict[str, object]:
    def relationship(start: str, kind: str, end: Package) -> dict[str, str]:
        return {
            "spdxElementId": f"SPDXRef-{start}",
            "relationshipType": kind,
            "relatedSpdxElement": f"SPDXRef-{end.name}",
        }

    packages = subject, *subject.closure()
    return {
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": f"{subject.name}-{subject.version}",
        "documentNamespace": f"https://sbom.example/{subject.name}/{subject.version}",
        "creationInfo": {"created": CREATED, "creators": [f"Tool: {TOOL[0]}-{TOOL[1]}"]},
        "packages": [
            {
                "SPDXID": f"SPDXRef-{package.name}",
                "name": package.name,
                "versionInfo": package.version,
                "downloadLocation": "NOASSERTION",
                "filesAnalyzed": False,
                "licenseDeclared": package.license,
                "externalRefs": [
                    {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": package.purl}
                ],
            }
            for package in packages
        ],
        "relationships": [
            relationship("DOCUMENT", "DESCRIBES", subject),
            *(relationship(package.name, "DEPENDS_ON", needed) for package in packages for needed in package.needs),
        ],
    }


def write_json(folder: Path, name: str, document: Mapping[str, object]) -> Path:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(json.dumps(document, indent=2).encode() + b"\n")
    return folder / name


def write_samples(folder: Path, signer: ec.EllipticCurvePrivateKey) -> None:
    write = partial(write_json, folder)

    def signature_of(path: Path) -> bytes:
        return base64.b64encode(signer.sign(path.read_bytes(), ec.ECDSA(hashes.SHA256())))

    log4shell = finding("CVE-2021-44228", "critical", 10.0, log4j_core("2.14.1"), "2.15.0")
    recursion = finding("CVE-2021-45105", "medium", 5.9, log4j_core("2.14.1"), "2.17.0")
    for path in (
        write("acme/gateway-3.1.0.cdx.json", cyclonedx(GATEWAY_OLD, log4shell, recursion)),
        write("acme/gateway-3.2.0.cdx.json", cyclonedx(GATEWAY_NEW)),
        write("acme/billing-7.4.2.spdx.json", spdx(BILLING)),
    ):
        Path(f"{path}.sig").write_bytes(signature_of(path))

    # A Sigstore bundle names its key, so the change is told from an unknown signer.
    tampered = write("acme/scheduler-5.0.3-tampered.cdx.json", cyclonedx(SCHEDULER))
    hint = base64.b64encode(bytes.fromhex(keys.key_id(signer.public_key()))).decode()
    bundle = {
        "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
        "verificationMaterial": {"publicKey": {"hint": hint}},
        "messageSignature": {"signature": signature_of(tampered).decode()},
    }
    write(f"acme/{tampered.name}.sigstore.json", bundle)
    tampered.write_bytes(tampered.read_bytes().replace(b"2.24.1", b"2.24.3"))

    write("birch/historian-1.9.0-unsigned.cdx.json", cyclonedx(HISTORIAN))
    write("birch/portal-2.2.0-malformed.cdx.json", cyclonedx(PORTAL) | {"components": "see the attached sheet"})


def write_second_delivery(folder: Path) -> None:
    """A correction under the rejected file's name, a new release, and a spreadsheet."""
    write_json(folder, "birch/portal-2.2.0-malformed.cdx.json", cyclonedx(PORTAL))
    write_json(folder, "birch/historian-2.0.0.cdx.json", cyclonedx(HISTORIAN_NEW))
    rows = "Component;Version;Supplier;Licence", "lwIP;2.1.3;lwIP project;BSD-3-Clause", "zlib;1.2.11;zlib project;Zlib"
    (folder / "cedar").mkdir()
    (folder / "cedar" / "pump-controller.csv").write_bytes("".join(f"{row}\n" for row in rows).encode())


def advisory(number: int, name: str, affected: tuple[str, str], severity: str, summary: str) -> dict[str, object]:
    """Invented, as its CVE's year shows."""
    events = [{"introduced": affected[0]}, {"fixed": affected[1]}]
    return {
        "schema_version": "1.6.0",
        "id": f"DEMO-2026-{number:04}",
        "modified": CREATED,
        "aliases": [f"CVE-2099-{number:04}"],
        "summary": f"Invented for the samples: {summary}",
        "affected": [
            {"package": {"ecosystem": "Maven", "name": name}, "ranges": [{"type": "ECOSYSTEM", "events": events}]}
        ],
        "database_specific": {"severity": severity},
    }


def write_feeds(folder: Path) -> None:
    core, databind = f"{LOG4J}:log4j-core", "com.fasterxml.jackson.core:jackson-databind"
    exploited = {"cveID": "CVE-2099-0001", "vulnerabilityName": "Invented for the samples", "dateAdded": CREATED[:10]}
    documents = {
        "osv/DEMO-2026-0001.json": advisory(1, core, ("2.0", "2.15.0"), "CRITICAL", "a log message runs code"),
        "osv/DEMO-2026-0002.json": advisory(2, core, ("2.0", "2.17.0"), "MODERATE", "a pattern never ends"),
        "osv/DEMO-2026-0003.json": advisory(3, databind, ("0", "2.12.7"), "HIGH", "deep nesting fills the stack"),
        "osv/DEMO-2026-0004.json": advisory(
            4, "org.apache.commons:commons-lang3", ("3.0", "3.13.0"), "LOW", "a slow search"
        ),
        "kev.json": {"title": "Invented", "catalogVersion": "2026.11.16", "count": 1, "vulnerabilities": [exploited]},
    }
    for name, document in documents.items():
        write_json(folder, name, document)
    scores = "CVE-2099-0001,0.94,0.99", "CVE-2099-0002,0.31,0.96", "CVE-2099-0003,0.02,0.84", "CVE-2099-0004,0.001,0.2"
    lines = f"#model_version:invented,score_date:{CREATED}", "cve,epss,percentile", *scores
    (folder / "epss.csv").write_bytes("".join(f"{line}\n" for line in lines).encode())


def main() -> None:
    samples, feeds, demo = ROOT / "samples", ROOT / "sample-feeds", ROOT / "trust-roots" / "demo"
    guide = ROOT / "docs" / "guide"
    for folder in samples, feeds, demo, guide:
        shutil.rmtree(folder, ignore_errors=True)
    write_feeds(feeds)
    write_second_delivery(guide / "second-delivery")
    signer = ec.generate_private_key(ec.SECP256R1())
    write_samples(samples, signer)
    with tempfile.TemporaryDirectory() as scratch:
        public, signing = guide / "acme.pub", edit.Signing([Path(scratch, "root.key")], DATE)
        public.write_text(keys.to_pem(signer.public_key()))
        edit.init(demo, edit.Officers(signing.key_files), signing, "demo")
        edit.amend(demo, signing, lambda present: entries.added(present, materials.read(public), None, ()))


if __name__ == "__main__":
    main()
