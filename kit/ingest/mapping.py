"""From a document's bytes to its record. No signature is judged here."""

import re
from typing import Any, NamedTuple

from msgspec import Raw
from msgspec.structs import replace

from kit.errors.exception import KitError, Stage, during, release, syntax_error
from kit.formats import document, registry, wrappers
from kit.formats.builder import RecordBuilder
from kit.formats.document import Document
from kit.model.arrival import Arrival
from kit.model.decisions import Release
from kit.model.policy import Policy
from kit.model.record import Record
from kit.model.summary import stated_release, summarize
from kit.model.verdict import Context
from kit.parsing import compress, jsonio
from kit.parsing.envelope import open_document_envelope
from kit.parsing.limits import Limits
from kit.store.pending import PendingRecord, pack_record
from kit.store.rows import rows_of
from kit.trust.claims import Signed

_XML_SIGNATURE = re.compile(rb"<(\w+:)?Signature\b")


class Opened(NamedTuple):
    outer: Document
    signed: Signed


class Valid(NamedTuple):
    adapter: registry.Adapter
    wire: Any
    out: RecordBuilder


class Mapped(NamedTuple):
    record: Record
    adapter_version: str = ""
    deprecated: bool = False


def open_document(arrival: Arrival, limits: Limits) -> Opened:
    """Check the syntax, and find the signatures inside. An envelope's payload is not parsed."""
    with during(Stage.READ):
        limits.check("max_document_bytes", len(arrival.data))
        content = compress.decompress(arrival.data, limits)
    with during(Stage.SCHEMA):
        outer = document.parse(arrival.input, content, limits, members=arrival.members)
        envelope = open_document_envelope(outer.members, limits)
        embedded = _embedded_signature(outer)
        if outer.replaced and (envelope or isinstance(embedded, dict)):  # Other bytes would pass for the signed ones.
            raise syntax_error("JSON", "A signed document holds a byte or escape that is not Unicode.", *outer.replaced)
        return Opened(outer, Signed(arrival, envelope, embedded))


def validate(opened: Opened, policy: Policy, context: Context) -> Valid:
    with during(Stage.SCHEMA):
        inner = wrappers.unwrap(_as_signed(opened, policy.limits), policy.limits)
        found = registry.identify(inner)
        adapter, out = found.adapter(), RecordBuilder(found.name, inner, policy.limits)
        out.list_columns = policy.list_columns
        context.adapter_version = adapter.ADAPTER_VERSION
        wire = adapter.validate(out)
        if policy.strict:
            from kit.formats import strict

            strict.check(out)
        return Valid(adapter, wire, out)


def normalize(valid: Valid) -> Mapped:
    with during(Stage.NORMALIZATION):
        valid.adapter.normalize(valid.wire, valid.out)
        return Mapped(valid.out.build(), valid.adapter.ADAPTER_VERSION, valid.out.superseded)


def release_of(rejected: Arrival, limits: Limits) -> Release | None:
    """What a rejected document says that it describes, so that only a document about the same replaces it."""
    try:
        opened = open_document(rejected, limits)
        if opened.signed.envelope:  # Its payload may not be parsed unverified.
            return None
        policy = Policy(limits=limits)
        try:
            valid = validate(opened, policy, Context())
        except KitError as error:  # The fault is usually in a long list, and the subject stands outside it.
            faulty = {fault.path.split("/")[1] for fault in error.faults if fault.path.count("/") > 1}
            members = opened.outer.members
            if not (emptied := {name: Raw(b"[]") for name in faulty if bytes(members.get(name, b""))[:1] == b"["}):
                raise
            valid = validate(
                open_document(Arrival("rest.json", jsonio.encode(members | emptied)), limits), policy, Context()
            )
        return stated_release(normalize(valid).record.subject)
    except KitError as error:
        release(error)
        return None


def prepare(mapped: Mapped, reader: str = "", policy: Policy | None = None) -> PendingRecord:
    with during(Stage.NORMALIZATION):
        rows = rows_of(mapped.record)  # Before compressing, which pushes the record out of the processor's cache.
        packed, output_hash = pack_record(mapped.record)
        summary = summarize(mapped.record, output_hash, mapped.adapter_version, mapped.deprecated)
        if policy and (policy.licenses.deny or policy.licenses.allow or policy.minimum_elements):
            from kit.ingest.requirements import unmet

            summary = replace(summary, unmet=unmet(mapped.record, policy))
        return PendingRecord(packed, summary, rows, reader)


def _embedded_signature(outer: Document) -> jsonio.Members | str | None:
    if outer.syntax == "xml":
        text = jsonio.to_utf8(bytes(outer.data)) if b"\0" in bytes(outer.data[:4]) else bytes(outer.data)
        return "XML signature" if b"Signature" in text and _XML_SIGNATURE.search(text) else None
    if bytes(outer.members.get("signature", b"null")) == b"null":
        return None
    return outer.members if outer.syntax == "json" else "signature inside YAML"


def _as_signed(opened: Opened, limits: Limits) -> Document:
    """The very content that a signature covers. JSF covers values, so their spelling must not reach the record."""
    outer, signed = opened
    if signed.envelope:
        return document.parse("payload.json", signed.envelope.payload, limits)
    if not isinstance(signed.embedded, dict):
        return outer
    from kit.trust.schemes import jsf

    return document.parse("signed.json", jsf.respelled(bytes(outer.data)), limits)
