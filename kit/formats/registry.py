"""The list of formats, and how each is recognised. An adapter is imported when its first document arrives."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple, Protocol, cast

from msgspec import Raw

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.formats import unread
from kit.formats.builder import RecordBuilder
from kit.formats.document import Document
from kit.parsing.jsonio import Members, peek, peek_at
from kit.sources.sniff import Syntax


class Adapter(Protocol):
    """A module that reads one format. It does no I/O."""

    ADAPTER_VERSION: str

    def validate(self, out: RecordBuilder) -> Any:
        """Check the version and structure of `out.document`, and return its wire shape."""

    def normalize(self, wire: Any, out: RecordBuilder) -> None:
        """Map the wire shape into `out`."""


Test = Callable[[Document], bool]


class Format(NamedTuple):
    name: str
    module: str
    marked: Test
    """Whether a document has this format's marker."""
    resembles: Test = lambda _: False
    """Whether one without any marker is plainly of this format. The adapter then says what is missing."""
    syntax: Syntax = "json"

    def adapter(self) -> Adapter:
        return cast(Adapter, import_module(f"kit.formats.{self.module}"))


def _has(*choices: str) -> Test:
    """Whether a document has all the members that one of the choices lists."""
    sets = [frozenset(choice.split()) for choice in choices]
    return lambda document: any(document.members.keys() >= names for names in sets)


def _context(document: Document) -> bytes:
    members = document.members
    if "@context" not in members and "statements" in members:  # Canonical's OpenVEX has its header here.
        members = peek(members.get("metadata"), Members) or {}
    return bytes(members.get("@context", b"")).replace(b"\\/", b"/").lower()


def _first_members(document: Document, member: str) -> Members:
    """Of the first object in an array."""
    items = peek(document.members.get(member), list[Raw])
    return (items and peek(items[0], Members)) or {}


def _is_cyclonedx(document: Document) -> bool:
    return peek_at(document.members, "bomFormat").strip().lower() == "cyclonedx"


def _is_cyclonedx_xml(document: Document) -> bool:
    namespace, _, name = document.root.rpartition("}")
    return name == "bom" and (not namespace or "cyclonedx.org/" in namespace)


def _is_spdx_xml(document: Document) -> bool:
    is_named = document.root.rpartition("}")[2] in ("Document", "SpdxDocument") and not _is_spdx_rdf(document)
    return is_named and _mentions(document, rb"(?i)[<:]spdx")


def _is_spdx_rdf(document: Document) -> bool:
    is_rdf = document.root.endswith(("rdf-syntax-ns#}RDF", "rdf/terms#}SpdxDocument"))
    return is_rdf and _mentions(document, rb"spdx\.org/rdf/terms")


def _mentions(document: Document, pattern: bytes) -> bool:
    """Without its zero bytes, ASCII in UTF-16 or UTF-32 reads as in UTF-8."""
    return bool(re.search(pattern, bytes(document.data).replace(b"\0", b"")))


def _is_syft(document: Document) -> bool:
    return "artifacts" in document.members and "anchore/syft" in peek_at(document.members, "schema", "url")


def _resembles_syft(document: Document) -> bool:
    made_by_syft = peek_at(document.members, "descriptor", "name") == "syft"
    return made_by_syft or _has("artifacts artifactRelationships", "artifacts schema source")(document)


def _is_trivy(document: Document) -> bool:
    if document.items:
        first = peek(document.items[0], Members) or {}
        return "Target" in first and not first.keys().isdisjoint({"Vulnerabilities", "Type", "Packages", "Class"})
    return _has_trivy_members(document)


_has_trivy_members = _has(
    *(f"SchemaVersion {name}" for name in ("ArtifactName", "ArtifactType", "Results", "ClusterName")),
    *(f"ClusterName {name}" for name in ("Resources", "Findings", "Vulnerabilities", "Misconfigurations")),
)


def _resembles_trivy(document: Document) -> bool:
    is_empty_cluster = document.members.keys() == {"ClusterName"}
    return is_empty_cluster or _has("ArtifactName ArtifactType", "ArtifactName Results")(document)


def _is_grype(document: Document) -> bool:
    return peek_at(document.members, "descriptor", "name").lower() == "grype"


def _resembles_grype(document: Document) -> bool:
    is_clean_scan = _has("matches source distro")(document) and peek(document.members["matches"], list[Raw]) == []
    return is_clean_scan or _first_members(document, "matches").keys() >= {"vulnerability", "artifact"}


def _is_osv(document: Document) -> bool:
    members = document.members
    return "results" in members and (
        "experimental_config" in members or _first_members(document, "results").keys() >= {"source", "packages"}
    )


def _resembles_osv(document: Document) -> bool:
    """Early versions wrote nothing else for a clean scan."""
    return document.members.keys() == {"results"} and peek(document.members["results"], list[Raw]) == []


def _is_vulns_predicate(document: Document) -> bool:
    return (peek(document.members.get("scanner"), Members) or {}).keys() >= {"uri", "result"}


def _resembles_openvex(document: Document) -> bool:
    has_context = bool(peek_at(document.members, "@context"))  # Of some other vocabulary.
    return not has_context and _first_members(document, "statements").keys() >= {"vulnerability", "status"}


def _header(document: Document) -> Members:
    return peek(document.members.get("document"), Members) or {}


def _is_csaf(document: Document) -> bool:
    return "csaf_version" in _header(document)


def _resembles_csaf(document: Document) -> bool:
    return _header(document).keys() >= {"tracking", "publisher"}


def _is_spdx3(document: Document) -> bool:
    return bool(re.search(rb"spdx\.org/rdf/\d", _context(document)))


def _resembles_spdx3(document: Document) -> bool:
    return not _first_members(document, "@graph").keys().isdisjoint({"spdxId", "specVersion"})


_resembles_spdx = _has("SPDXID packages", "SPDXID creationInfo", "dataLicense packages")
FORMATS = [
    Format(
        "cyclonedx-json",
        "cyclonedx",
        _is_cyclonedx,
        _has("specVersion components", "specVersion metadata", "specVersion version", "serialNumber components"),
    ),
    Format("cyclonedx-xml", "cyclonedx_xml", _is_cyclonedx_xml, syntax="xml"),
    Format("spdx-json", "spdx", _has("spdxVersion"), _resembles_spdx),
    Format("spdx-yaml", "spdx", _has("spdxVersion"), _resembles_spdx, syntax="yaml"),
    Format("spdx-tag-value", "spdx_tag_value", lambda _: True, syntax="tag-value"),
    Format("spdx-xml", "spdx_xml", _is_spdx_xml, syntax="xml"),
    Format("spdx-rdf", "spdx_rdf", _is_spdx_rdf, syntax="xml"),
    Format("spdx3-json", "spdx3", _is_spdx3, _resembles_spdx3),
    Format("syft-json", "syft", _is_syft, _resembles_syft),
    Format("trivy-json", "trivy", _is_trivy, _resembles_trivy),
    Format("grype-json", "grype", _is_grype, _resembles_grype),
    Format(
        "clair-json",
        "clair",
        _has("manifest_hash state", "manifest_hash package_vulnerabilities"),
        _has("manifest_hash packages", "manifest_hash success", "packages environments"),
    ),
    Format("osv-scanner-json", "osv_scanner", _is_osv, _resembles_osv),
    Format("openvex", "openvex", lambda document: b"//openvex.dev/ns" in _context(document), _resembles_openvex),
    Format("csaf", "csaf", _is_csaf, _resembles_csaf),
    Format("csv", "component_list", lambda _: True, syntax="table"),
    Format("spreadsheet", "component_list", lambda _: True, syntax="workbook"),
    Format("in-toto", "vulns", _is_vulns_predicate),
]


def identify(document: Document) -> Format:
    candidates = [candidate for candidate in FORMATS if candidate.syntax == document.syntax]
    matches = [candidate for candidate in candidates if candidate.marked(document)]
    if not matches:
        if known := unread.name_by_members(document.members) or unread.name_by_root(document.root, document.data):
            raise unread.not_read(known)
        matches = [candidate for candidate in candidates if candidate.resembles(document)]
    if len(matches) > 1:
        names = [match.name for match in matches]
        raise KitError(Code.FORMAT_UNKNOWN, "The file has the marks of more than one format.", formats=names)
    if not matches:
        message = f"The file is {document.syntax.upper()}, but has the marks of no SBOM or scan report that we know."
        raise KitError(Code.FORMAT_UNKNOWN, message)
    return matches[0]
