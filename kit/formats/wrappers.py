"""Takes a document out of an in-toto statement or a code host's API answer."""

import msgspec
from msgspec import Raw, Struct

from kit import jsonio, wire
from kit.formats.document import Document, parse
from kit.jsonio import Members
from kit.limits import Limits

STATEMENT_TYPE = "https://in-toto.io/Statement/"
_COSIGN_SCAN = "https://cosign.sigstore.dev/attestation/vuln/"


class _Statement(Struct, rename="camel"):
    predicate_type: str
    predicate: Raw


def unwrap(document: Document, limits: Limits) -> Document:
    """The document inside, or `document` itself if it is no wrapper."""
    members = document.members
    if jsonio.peek_at(members, "_type").startswith(STATEMENT_TYPE):
        statement = wire.decode(members, _Statement, at=document.at, max_faults=limits.max_faults)
        return _predicate(statement, f"{document.at}/predicate", limits)
    if members.keys() == {"sbom"}:
        return _inner(members["sbom"], f"{document.at}/sbom", limits)
    return document


def _predicate(statement: _Statement, at: str, limits: Limits) -> Document:
    predicate = _inner(statement.predicate, at, limits)
    if "Data" in predicate.members:  # cosign 1, and its default predicate type.
        return _inner(predicate.members["Data"], f"{at}/Data", limits)
    scanner = jsonio.peek(predicate.members.get("scanner"), Members) or {}
    if statement.predicate_type.startswith(_COSIGN_SCAN) and "result" in scanner:
        return _inner(scanner["result"], f"{at}/scanner/result", limits)
    return predicate


def _inner(value: Raw, at: str, limits: Limits) -> Document:
    """A document held as a JSON value, or as a string to parse again."""
    text = msgspec.json.decode(value).encode() if memoryview(value)[0] == ord('"') else bytes(value)
    return parse("", text, limits, at)
