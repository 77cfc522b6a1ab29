"""Made-up SBOMs with the sizes, fields and overlap of real ones. Run apart, so that its memory is in no measurement.

python -m bench.generator OUT --documents 1000     signed by a new key, whose public half is OUT.pub
python -m bench.generator OUT --megabytes 100      one CycloneDX and one SPDX file
"""

import argparse
import base64
import hashlib
import json
import random
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from bench.format_inputs import CREATED, Json

_CHANGED_SHARE = 0.2
"""Of the versions in a document, against the others of its product line."""
_SYLLABLES = "ka lo mi ter van dro pex ul sha rin bo zed qui nor ta fel gri os wen ja cu har pli et".split()  # noqa: SIM905
_LICENSES = "MIT", "Apache-2.0", "BSD-3-Clause", "ISC", "EPL-2.0", "GPL-2.0-only", "MIT OR Apache-2.0"
_DIGESTS = {"SHA-256": "sha256", "SHA-1": "sha1", "MD5": "md5", "SHA-512": "sha512", "SHA-384": "sha384"}
_DIGESTS |= {"SHA3-256": "sha3_256", "SHA3-384": "sha3_384", "SHA3-512": "sha3_512"}


class Line(NamedTuple):
    """A product line, and the habits of the tool that describes it."""

    syntax: str
    ecosystem: str
    packages: int
    digests: int = 0
    cpes: int = 0
    edges: int = 0
    """For each package."""
    findings: int = 0


LINES = [
    Line("cdx", "npm", 900, digests=1),
    Line("cdx", "npm", 60, digests=1, edges=2),
    Line("cdx", "golang", 200, digests=1, edges=3),
    Line("cdx", "maven", 170, digests=8, edges=1),
    Line("cdx", "maven", 170, digests=8, edges=1, findings=80),
    Line("cdx", "maven", 350, digests=4, edges=4),
    Line("cdx", "pypi", 100, edges=1),
    Line("cdx", "maven", 200, cpes=12),
    Line("cdx", "deb", 150, edges=3),
    Line("spdx", "golang", 330, edges=1),
    Line("spdx", "nuget", 130, edges=1),
    Line("spdx", "npm", 1700, digests=1, edges=2),
    Line("spdx", "rpm", 190, digests=1, edges=1),
    Line("spdx", "deb", 100, cpes=6, edges=1),
]


class Part(NamedTuple):
    group: str
    name: str
    version: str
    prose: str
    license: str
    needs: list[int]

    def purl(self, ecosystem: str) -> str:
        space, qualifiers = {
            "maven": (f"org.{self.group}/", "?type=jar"),
            "golang": (f"git.example/{self.group}/", ""),
            "deb": ("debian/", "?arch=amd64&distro=debian-12"),
            "rpm": ("redhat/", "?arch=x86_64&distro=rhel-9.4"),
        }.get(ecosystem, ("", ""))
        return f"pkg:{ecosystem}/{space}{self.name}@{self.version}{qualifiers}"

    def digests(self, count: int) -> dict[str, str]:
        return {shown: hashlib.new(name, self.name.encode()).hexdigest() for shown, name in [*_DIGESTS.items()][:count]}

    def cpes(self, count: int) -> list[str]:
        return [
            f"cpe:2.3:a:{self.group}{number or ''}:{self.name}:{self.version}:*:*:*:*:*:*:*" for number in range(count)
        ]


def parts_of(line: Line, choices: random.Random) -> list[Part]:
    def word() -> str:
        return "".join(choices.choices(_SYLLABLES, k=choices.randint(2, 3)))

    groups, prefix = [word() for _ in range(line.packages // 6 + 1)], "v" if line.ecosystem == "golang" else ""
    return [
        Part(
            choices.choice(groups),
            f"{word()}-{word()}",
            f"{prefix}{choices.randrange(9)}.{choices.randrange(30)}.{choices.randrange(20)}",
            " ".join(word() for _ in range(choices.randint(4, 16))),
            choices.choice(_LICENSES) if number else f"LicenseRef-{groups[0]}",  # Real fleets have rare ones too.
            [choices.randrange(number, line.packages) for _ in range(choices.randint(0, 2 * line.edges))],
        )
        for number in range(line.packages)
    ]


def _component(part: Part, line: Line) -> Json:
    purl, home, cpes = part.purl(line.ecosystem), f"https://{part.group}.example/{part.name}", part.cpes(line.cpes)
    entry = {"type": "library", "bom-ref": purl, "name": part.name, "version": part.version, "purl": purl}
    properties = [("syft:cpe23", cpe) for cpe in cpes[1:]] + [("scan:location", f"/opt/app/lib/{part.name}")]
    return entry | {
        **({"group": f"org.{part.group}"} if line.ecosystem == "maven" else {}),
        **({"cpe": cpes[0]} if cpes else {}),
        "description": part.prose,
        "hashes": [{"alg": name, "content": digest} for name, digest in part.digests(line.digests).items()],
        "licenses": [{"expression": part.license} if " " in part.license else {"license": {"id": part.license}}],
        "externalReferences": [{"type": "website", "url": home}, {"type": "vcs", "url": f"{home}.git"}],
        "properties": [{"name": name, "value": value} for name, value in properties],
    }


def cyclonedx(name: str, serial: uuid.UUID, parts: list[Part], line: Line) -> Json:
    refs = [part.purl(line.ecosystem) for part in parts]
    edges = [{"ref": ref, "dependsOn": sorted({refs[n] for n in p.needs})} for ref, p in zip(refs, parts, strict=True)]
    findings = [
        {"id": f"CVE-2026-{10000 + number}", "description": part.prose * 4, "affects": [{"ref": refs[number]}]}
        | {"ratings": [{"score": 7.5, "severity": "high", "method": "CVSSv31"}]}
        for number, part in enumerate(parts[: line.findings])
    ]
    subject = {"type": "application", "bom-ref": "product", "name": name, "version": "1.0.0"}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "serialNumber": serial.urn,
        "version": 1,
        "metadata": {"timestamp": CREATED, "component": subject},
        "components": [_component(part, line) for part in parts],
        "dependencies": [{"ref": "product", "dependsOn": refs[:20]}, *edges] if line.edges else [],
        **({"vulnerabilities": findings} if findings else {}),
    }


def _package(number: int, part: Part, line: Line) -> Json:
    references = [("PACKAGE-MANAGER", "purl", part.purl(line.ecosystem))]
    references += [("SECURITY", "cpe23Type", cpe) for cpe in part.cpes(line.cpes)]
    digests = part.digests(line.digests).items()
    return {
        "name": part.name,
        "SPDXID": f"SPDXRef-Package-{number}",
        "versionInfo": part.version,
        "supplier": f"Organization: {part.group}",
        "downloadLocation": f"https://{part.group}.example/{part.name}-{part.version}.tgz",
        "filesAnalyzed": False,
        "description": part.prose,
        "licenseConcluded": "NOASSERTION",
        "licenseDeclared": part.license,
        "checksums": [{"algorithm": name.replace("-", ""), "checksumValue": digest} for name, digest in digests],
        "externalRefs": [
            {"referenceCategory": category, "referenceType": kind, "referenceLocator": locator}
            for category, kind, locator in references
        ],
    }


def spdx(name: str, serial: uuid.UUID, parts: list[Part], line: Line) -> Json:
    subject = {"name": name, "SPDXID": "SPDXRef-Product", "versionInfo": "1.0.0", "downloadLocation": "NOASSERTION"}
    edges = [("DOCUMENT", "DESCRIBES", "Product"), ("Product", "DEPENDS_ON", "Package-0")]
    edges += [(f"Package-{at}", "DEPENDS_ON", f"Package-{n}") for at, part in enumerate(parts) for n in part.needs]
    return {
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": name,
        "documentNamespace": f"https://sbom.example/{serial}",
        "creationInfo": {"created": CREATED, "creators": ["Tool: bomwright-1.10.2"]},
        "packages": [subject, *(_package(number, part, line) for number, part in enumerate(parts))],
        "relationships": [
            {"spdxElementId": f"SPDXRef-{start}", "relationshipType": kind, "relatedSpdxElement": f"SPDXRef-{end}"}
            for start, kind, end in edges
        ],
    }


_WRITERS: dict[str, Callable[[str, uuid.UUID, list[Part], Line], Json]] = {"cdx": cyclonedx, "spdx": spdx}


def _document(name: str, parts: list[Part], line: Line, choices: random.Random) -> bytes:
    serial = uuid.UUID(int=choices.getrandbits(128), version=4)
    return json.dumps(_WRITERS[line.syntax](name, serial, parts, line), indent=2).encode()


def fleet(count: int, choices: random.Random) -> Iterator[tuple[str, bytes]]:
    def changed(part: Part) -> Part:
        return part._replace(version=f"{part.version.rpartition('.')[0]}.{choices.randrange(20, 220)}")

    lines = [(line, parts_of(line, choices)) for line in LINES]
    for number in range(count):
        (line, usual), name = lines[number % len(lines)], f"product-{number:06}"
        parts = [changed(part) if choices.random() < _CHANGED_SHARE else part for part in usual]
        yield f"vendor-{number % 20:02}/{name}.{line.syntax}.json", _document(name, parts, line, choices)


def large(megabytes: int, choices: random.Random) -> Iterator[tuple[str, bytes]]:
    for trial in Line("cdx", "npm", 500, digests=1, edges=1), Line("spdx", "rpm", 500, digests=1, edges=1):
        size = len(_document("large", parts_of(trial, choices), trial, choices))
        line = trial._replace(packages=round(trial.packages * megabytes * 1e6 / size))
        yield f"large.{line.syntax}.json", _document("large", parts_of(line, choices), line, choices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--documents", type=int, default=0)
    parser.add_argument("--megabytes", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    choices, key = random.Random(options.seed), ec.generate_private_key(ec.SECP256R1())
    for name, data in large(options.megabytes, choices) if options.megabytes else fleet(options.documents, choices):
        path = options.out / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if options.documents:
            Path(f"{path}.sig").write_bytes(base64.b64encode(key.sign(data, ec.ECDSA(hashes.SHA256()))))
    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    Path(f"{options.out}.pub").write_bytes(key.public_key().public_bytes(*form))


if __name__ == "__main__":
    main()
