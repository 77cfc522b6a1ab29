"""SPDX 2 RDF/XML, rewritten as its JSON form, whose validation and mapping it shares. Pointers name that form."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from kit.formats import spdx
from kit.formats.builder import RecordBuilder
from kit.formats.document import members_of
from kit.formats.spdx import ADAPTER_VERSION, normalize
from kit.parsing.rdfxml import Graph, Node, local_name

__all__ = ["ADAPTER_VERSION", "normalize", "validate"]

Json = dict[str, Any]
_PACKAGE_TEXTS = "name", "versionInfo", "supplier", "packageFileName", "sourceInfo"
_NOTHING = {f"http://spdx.org/rdf/terms#{word.lower()}": word for word in ("NOASSERTION", "NONE")}
_OPERATORS = {"ConjunctiveLicenseSet": " AND ", "DisjunctiveLicenseSet": " OR "}
_DEEPEST_EXPRESSION = 32


def validate(out: RecordBuilder) -> spdx.Sbom:
    graph = Graph(bytes(out.document.data), out.limits)
    return spdx.validate_members(members_of(_Reader(graph, out).read()), out)


class _Reader:
    """A node can be used any number of times, so all that is taken from one counts as repeated."""

    def __init__(self, graph: Graph, out: RecordBuilder) -> None:
        self._graph, self._out = graph, out
        # Another document that this one refers to can stand here as an empty node.
        self._document = next((node for node in graph.of_type("SpdxDocument") if "specVersion" in node.values), Node())
        self._namespace = self._document.iri.partition("#")[0]
        self._external = [self._external_document(node) for node in self._document.nodes("externalDocumentRef")]
        self._external_ids = {entry["spdxDocument"]: entry["externalDocumentId"] for entry in self._external}

    def read(self) -> Json:
        graph, document = self._graph, self._document
        creation = next(iter(document.nodes("creationInfo")), Node())
        packages = [node for node in graph.of_type("Package") if node.values or not self._external_id(node.iri)]
        files = [*graph.of_type("File"), *graph.of_type("Snippet")]
        stated = {
            "spdxVersion": document.text("specVersion"),
            "SPDXID": self._id(document.iri),
            "name": document.text("name"),
            "documentNamespace": self._namespace or graph.base,
            "creationInfo": {
                "created": creation.text("created"),
                "creators": creation.texts("creator"),
                "comment": creation.text("comment") or "",
            },
            "externalDocumentRefs": self._external,
            "documentDescribes": [self._id(iri) for iri in document.texts("describesPackage")],
            "packages": list(map(self._package, packages)),
            "files": [{"SPDXID": self._id(node.iri)} for node in files],
            "hasExtractedLicensingInfos": [
                {"licenseId": node.text("licenseId") or local_name(node.iri), "name": node.text("name")}
                for node in graph.of_type("ExtractedLicensingInfo")
            ],
            "relationships": [entry for node in (document, *packages, *files) for entry in self._relationships(node)],
        }
        return {name: value for name, value in stated.items() if value is not None}

    def _counted(self, text: str) -> str:
        self._out.count_repeated(len(text) + 1)
        return text

    def _text(self, node: Node, name: str) -> str | None:
        text = node.text(name)
        return text and self._counted(_NOTHING.get(text, text))

    def _term(self, node: Node, name: str, prefix: str) -> str:
        """Such as `contains` from `…#relationshipType_contains`."""
        return local_name(self._text(node, name) or "").removeprefix(prefix)

    def _external_id(self, iri: str) -> str | None:
        namespace = iri.partition("#")[0]
        return self._external_ids.get(namespace) if namespace != self._namespace else None

    def _id(self, iri: str) -> str | None:
        document, name = self._external_id(iri), _NOTHING.get(iri) or iri.rpartition("#")[2]
        return self._counted(f"{document}:{name}" if document else name) or None

    def _checksum(self, node: Node) -> Json:
        algorithm = self._term(node, "algorithm", "checksumAlgorithm_").replace("blake2b", "blake2b-")
        return {"algorithm": algorithm.replace("--", "-"), "checksumValue": self._text(node, "checksumValue")}

    def _external_document(self, node: Node) -> Json:
        return {
            "externalDocumentId": self._text(node, "externalDocumentId") or local_name(node.iri),
            "spdxDocument": self._text(node, "spdxDocument"),
            "checksum": next(map(self._checksum, node.nodes("checksum")[:1]), None),
        }

    def _package(self, node: Node) -> Json:
        purpose = self._term(node, "primaryPackagePurpose", "purpose_")
        return {
            **{name: self._text(node, name) for name in _PACKAGE_TEXTS},
            **{
                name: self._licenses(node.values.get(name, []), " AND ", 0) or None
                for name in ("licenseDeclared", "licenseConcluded")
            },
            "SPDXID": self._id(node.iri),
            "primaryPackagePurpose": purpose.replace("operatingSystem", "operating_system") or None,
            "checksums": list(map(self._checksum, node.nodes("checksum"))),
            "externalRefs": [
                {
                    "referenceType": self._term(reference, "referenceType", ""),
                    "referenceLocator": self._text(reference, "referenceLocator"),
                }
                for reference in node.nodes("externalRef")
            ],
        }

    def _relationships(self, node: Node) -> Iterator[Json]:
        for relationship in node.nodes("relationship"):
            for end in relationship.texts("relatedSpdxElement"):
                yield {
                    "spdxElementId": self._id(node.iri) or (spdx.DOCUMENT_ID if node is self._document else None),
                    "relationshipType": self._term(relationship, "relationshipType", "relationshipType_"),
                    "relatedSpdxElement": self._id(end),
                }

    def _licenses(self, members: list[Node | str], operator: str, depth: int) -> str:
        parts = [self._counted(self._license(member, depth + 1)) for member in members]
        return f"({operator.join(parts)})" if depth > 1 and len(parts) > 1 else operator.join(parts)

    def _license(self, node: Node | str, depth: int) -> str:
        """As an expression."""
        if isinstance(node, str):
            return _NOTHING.get(node, node)
        members = node.values.get("member", [])
        if members and depth < _DEEPEST_EXPRESSION:
            operator = next((text for name, text in _OPERATORS.items() if self._graph.is_a(node, name)), " AND ")
            text = self._licenses(members, operator, depth)
            if exception := node.nodes("licenseException"):
                return f"{text} WITH {exception[0].text('licenseExceptionId') or local_name(exception[0].iri)}"
            return f"{text}+" if self._graph.is_a(node, "OrLaterOperator") else text
        return _NOTHING.get(node.iri) or node.text("licenseId") or unquote(local_name(node.iri))
