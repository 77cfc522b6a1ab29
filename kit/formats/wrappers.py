"""Takes a document out of an in-toto statement or a code host's API answer."""

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, FaultCode, KitError
from kit.formats import registry
from kit.formats.document import Document, parse
from kit.parsing import jsonio, wire
from kit.parsing.jsonio import Members
from kit.parsing.limits import Limits
from kit.sources.sniff import is_platform

STATEMENT_TYPE = "https://in-toto.io/Statement/"
_VERSIONS = ["v0.1", "v1"]
_SCAN_TYPES = "https://cosign.sigstore.dev/attestation/vuln/", "cosign.sigstore.dev/attestation/vuln/"
_API_MEMBERS = "sbom", "SPDX"
"""A code host's answer, and what `docker buildx imagetools inspect` prints."""
_MOST_WRAPPERS = 3


class _Statement(Struct, rename="camel"):
    predicate_type: str
    predicate: Raw = Raw(b"null")
    subject: Raw = Raw(b"[]")


def unwrap(document: Document, limits: Limits) -> Document:
    """The document inside, or `document` itself if it is no wrapper."""
    for _ in range(_MOST_WRAPPERS):
        members = document.members
        if (stated := jsonio.peek_at(members, "_type")).startswith(STATEMENT_TYPE):
            document = _attested(document, stated.removeprefix(STATEMENT_TYPE), limits)
        elif len(members) == 1 and ((name := next(iter(members))) in _API_MEMBERS or is_platform(name)):
            document = _inner(document, members[name], jsonio.pointer_token(name), limits)
        else:
            break
    return document


def _attested(outer: Document, version: str, limits: Limits) -> Document:
    if version != "v0.1" and version.partition(".")[0] != "v1":
        message = "This version of the in-toto statement is not supported."
        raise KitError(
            Code.VERSION_UNSUPPORTED, message, format="in-toto", version=version[:40], supportedVersions=_VERSIONS
        )
    statement = wire.decode(outer.members, _Statement, at=outer.at, max_faults=limits.max_faults)
    try:
        if bytes(statement.predicate) == b"null":
            raise KitError(Code.FORMAT_UNKNOWN)
        document = _predicate(replace(outer, attested=statement.subject), statement, limits)
        if document.members.keys().isdisjoint({"_type", *_API_MEMBERS}):
            registry.identify(document)
    except KitError as error:
        if error.code is not Code.FORMAT_UNKNOWN or error.details:
            raise
        raise KitError(
            Code.FORMAT_UNKNOWN,
            "The attestation holds no SBOM or scan report in a known format.",
            predicateType=statement.predicate_type[:200],
        ) from error
    return document


def _predicate(outer: Document, statement: _Statement, limits: Limits) -> Document:
    predicate = _inner(outer, statement.predicate, "predicate", limits)
    members = predicate.members
    if "Data" in members and members.keys() <= {"Data", "Timestamp"}:  # cosign 1, and cosign's default type.
        return _inner(predicate, members["Data"], "Data", limits)
    if statement.predicate_type.startswith(_SCAN_TYPES):
        scanner = jsonio.peek(members.get("scanner"), Members) or {}
        if "result" in scanner:
            return _inner(predicate, scanner["result"], "scanner/result", limits)
    return predicate


def _inner(outer: Document, value: Raw, path: str, limits: Limits) -> Document:
    """A document held as a JSON value, or as a string to parse again."""
    at, text = f"{outer.at}/{path}", bytes(value)
    if not text.startswith((b"{", b"[", b'"')):
        fault = Fault(at, FaultCode.TYPE_MISMATCH, "Expected a document, as an object or a string.")
        raise KitError(Code.SCHEMA_INVALID, faults=[fault])
    try:
        document = parse("", msgspec.json.decode(text).encode() if text.startswith(b'"') else text, limits, at)
    except KitError as error:  # Its line and column count from the start of the text at this pointer.
        error.faults = tuple(replace(fault, path=fault.path or at) for fault in error.faults)
        raise
    return replace(document, attested=outer.attested, replaced=outer.replaced or document.replaced)
