"""What a kit bundles, written as its licence file and as its SBOM."""

import re
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from kit import __version__, manifest
from kit.parsing import jsonio
from kit.portable.downloads import CHANNEL, Pin
from kit.portable.platforms import Platform

_LICENSE_FILE = re.compile(r"((info|share)/)?licenses/.*|[^/]*(LICEN[CS]E|COPYING|NOTICE|AUTHORS)[^/]*", re.IGNORECASE)
_CLASSIFIER = "License :: "


class Bundled(NamedTuple):
    name: str
    version: str
    purl: str
    license: str
    is_expression: bool
    """Whether `license` is an SPDX expression, and not just what the package calls it."""
    texts: dict[str, str]
    sha256: str | None = None
    """Of the package as published."""


def conda_package(pin: Pin, folder: Path, platform: Platform) -> Bundled:
    purl = f"pkg:conda/{pin.name}@{pin.version}?build={pin.build}&channel={CHANNEL}&subdir={platform.name}&type=conda"
    return Bundled(pin.name, pin.version, purl, pin.license, True, _license_texts(folder), pin.sha256)


def wheels_in(folder: Path) -> list[Bundled]:
    return sorted((_wheel(info) for info in folder.glob("*.dist-info")), key=lambda wheel: wheel.name)


def _wheel(info: Path) -> Bundled:
    metadata = PathDistribution(info).metadata
    name, version = re.sub(r"[-_.]+", "-", metadata["Name"]).lower(), metadata["Version"]
    expressions = metadata.get_all("License-Expression", [])
    classifiers = [line.rpartition(" :: ")[2] for line in metadata.get_all("Classifier", []) if _CLASSIFIER in line]
    titles = [text.strip().partition("\n")[0] for text in metadata.get_all("License", [])]
    stated = ", ".join(expressions or titles or classifiers) or "See the licence text"
    return Bundled(name, version, f"pkg:pypi/{name}@{quote(version)}", stated, bool(expressions), _license_texts(info))


def _license_texts(folder: Path) -> dict[str, str]:
    files = sorted(manifest.files_under(folder).items())
    return {name: Path(path).read_text("utf-8", "replace") for name, path in files if _LICENSE_FILE.fullmatch(name)}


def licenses(bundled: list[Bundled]) -> bytes:
    parts = ["This kit bundles the software below, each part under its own licence."]
    parts += ["sbom.cdx.json names each published package, which leads to its source.\n"]
    parts += [f"  {item.name} {item.version}: {item.license}" for item in bundled]
    for item in bundled:
        for name, text in item.texts.items():
            parts.append(f"\n{'=' * 79}\n{item.name} {item.version}, {name}\n{'=' * 79}\n\n{text.rstrip()}")
    return "\n".join(parts).encode() + b"\n"


def sbom(bundled: list[Bundled], platform: Platform) -> bytes:
    """CycloneDX 1.6. It has no date or serial number, which would differ between builds."""
    identity = {"type": "application", "name": "ingest-kit", "version": __version__}
    purl = f"pkg:generic/ingest-kit@{__version__}?platform={platform.name}"
    return jsonio.pretty(
        {
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "version": 1,
            "metadata": {"tools": {"components": [identity]}, "component": {**identity, "bom-ref": purl, "purl": purl}},
            "components": [_component(item) for item in bundled],
            "dependencies": [{"ref": purl, "dependsOn": [item.purl for item in bundled]}],
        }
    )


def _component(item: Bundled) -> dict[str, object]:
    return {
        "type": "library",
        "bom-ref": item.purl,
        "name": item.name,
        "version": item.version,
        "purl": item.purl,
        "licenses": [{"expression": item.license} if item.is_expression else {"license": {"name": item.license}}],
        **({"hashes": [{"alg": "SHA-256", "content": item.sha256}]} if item.sha256 else {}),
    }
