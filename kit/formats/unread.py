"""Formats that we recognise and do not read."""

import re

from msgspec import Raw

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.parsing.jsonio import Members, peek_at

_XML_ROOTS = {"RDF": "SPDX RDF", "cvrfdoc": "CSAF CVRF", "SoftwareIdentity": "SWID"}
_INSTEAD = {
    "CycloneDX protobuf": "CycloneDX as JSON or XML",
    "CSAF CVRF": "CSAF 2.0, which is JSON",
    "SARIF": "the scanner's own JSON report",
    "SWID": "CycloneDX or SPDX",
}


def not_read(name: str) -> KitError:
    return KitError(
        Code.NOT_IMPLEMENTED,
        f"The file is {name}, which this kit recognises but does not read.",
        remedy=f"Ask the producer for {_INSTEAD.get(name, 'SPDX as JSON')}, or try a newer kit.",
        format=name,
    )


def name_by_start(head: bytes) -> str | None:
    """For a file that is neither JSON nor XML."""
    if re.match(rb"\n\x031\.\d[\x10\x1a\x22\x2a]", head):  # Field 1, the version, and the key of the next.
        return "CycloneDX protobuf"
    return "SPDX RDF" if re.search(rb"(?im)^(@?prefix|<http).{0,200}<https?://spdx\.org/rdf/", head) else None


def name_by_root(root: str, data: bytes | Raw) -> str | None:
    name = _XML_ROOTS.get(root.rpartition("}")[2], "")
    is_other_vocabulary = name.startswith("SPDX") and not re.search(rb"(?i)s\0?p\0?d\0?x", bytes(data))
    return None if is_other_vocabulary else name


def name_by_members(members: Members) -> str | None:
    if "runs" in members and ("version" in members or "sarif" in peek_at(members, "$schema").lower()):
        return "SARIF"
    return "SPDX RDF" if b"spdx.org/rdf/terms" in bytes(members.get("@context", b"")) else None
