"""The stages, in order: read, validate, verify, normalize. Pure: the command, workers and the server all call it."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kit.errors.exception import KitError, Stage, classify, during, release
from kit.formats import document, registry, wrappers
from kit.formats.builder import RecordBuilder
from kit.formats.document import Document
from kit.hashing import b3
from kit.ingest import acceptance
from kit.ingest.acceptance import Digest
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.model.record import Record
from kit.model.verdict import Basis, Context, Result, ResultOutput, Verdict, diagnostics, failure
from kit.parsing import compress, jsonio
from kit.parsing.dates import rfc3339, start_of_day
from kit.parsing.envelope import open_document_envelope
from kit.parsing.limits import Limits
from kit.store import index
from kit.store.pending import Blob, Headline, Known, Normalized, PendingVerdict, evidence_of, pack_record
from kit.trust.evidence import Authority, Signed
from kit.trust.verify import Vouched, verify

_XML_SIGNATURE = re.compile(rb"<(\w+:)?Signature\b")


class Rules(Struct, frozen=True):
    """Everything besides the input that a verdict depends on."""

    basis: Basis
    authority: Authority
    follows_today: bool = False
    """The date was given as `today`, so a service moves it on."""

    @property
    def reader(self) -> str:
        """Names all that reading a document depends on."""
        return f"{self.basis.kit_hash} {self.basis.policy_hash}"

    def under(self, policy: Policy) -> "Rules":
        basis = replace(self.basis, policy_hash=policy.hash())
        return replace(self, basis=basis, authority=replace(self.authority, policy=policy))

    def at(self, now: datetime) -> "Rules":
        """The same rules for a later request to the service."""
        if self.follows_today:
            today = start_of_day(now)
            return Rules(replace(self.basis, as_of=rfc3339(today)), replace(self.authority, as_of=today), True)
        return replace(self, authority=replace(self.authority, clock=now)) if self.authority.clock else self


def judge(arrival: Arrival, rules: Rules, known: Known | None = None) -> PendingVerdict:
    """Give an arrival its verdict, and prepare what the store keeps of it. Never raises.

    `known` is what the store holds under this name. If the bytes are the same they are not mapped again,
    but their signatures are always verified.
    """
    try:
        return _judge(arrival, rules, known)
    except Exception as error:  # Packing can run out of memory too.
        release(error)
        return unread(arrival.input, classify(error), rules)


def _judge(arrival: Arrival, rules: Rules, known: Known | None) -> PendingVerdict:
    input_hash = b3(arrival.data)
    stored = known if known and known.input_hash == input_hash else None
    passage = _Passage(arrival, input_hash, rules)
    verdict = passage.verdict(stored)
    blob = Blob(input_hash, len(arrival.data), None if stored else compress.pack(arrival.data))
    return PendingVerdict(verdict, *evidence_of(arrival, blob), passage.normalized if verdict.result else None)


def verdict_for(arrival: Arrival, rules: Rules) -> Verdict:
    """The verdict alone, for a caller that stores nothing."""
    return _Passage(arrival, b3(arrival.data), rules).verdict(None)


def normalize_again(arrival: Arrival, rules: Rules) -> Normalized | None:
    """The record of bytes that were accepted before, to replace a damaged one. It judges no signature."""
    passage = _Passage(arrival, b3(arrival.data), rules, lambda signed, authority: Vouched([]))
    passage.verdict(None)
    return passage.normalized


def unread(name: str, error: KitError, rules: Rules) -> PendingVerdict:
    """The verdict on a file whose bytes could not be had."""
    return PendingVerdict(Verdict(name, error=failure(error, rules.basis, rules.authority.policy.retries, name=name)))


class _Valid(NamedTuple):
    adapter: registry.Adapter
    wire: Any
    out: RecordBuilder


class _Passage:
    """One document's way through the stages. `context` grows as it goes, for the diagnostics of a failure."""

    def __init__(
        self, arrival: Arrival, input_hash: str, rules: Rules, verify: Callable[[Signed, Authority], Vouched] = verify
    ) -> None:
        self.verify = verify
        self.arrival = arrival
        self.input_hash = input_hash
        self.rules = rules
        self.policy = rules.authority.policy
        self.context = Context(input_size=len(arrival.data))
        self.normalized: Normalized | None = None

    def verdict(self, stored: Known | None) -> Verdict:
        name, side_files = self.arrival.input, self.arrival.side_file_names()
        try:
            facts, vouched = self._recall(stored) if stored and stored.reader == self.rules.reader else self._read()
            self.context.component_count = facts.component_count
            if facts.tool:
                self.context.tool, self.context.tool_version = facts.tool.name, facts.tool.version
            with during(Stage.NORMALIZATION):
                provenance, warnings = acceptance.assess(facts, vouched, self.rules.authority)
        except KitError as error:
            release(error)
            described = failure(
                error,
                self.rules.basis,
                self.policy.retries,
                input_hash=self.input_hash,
                context=self.context,
                side_files=side_files,
            )
            return Verdict(name, error=described)
        output = ResultOutput(
            facts.format,
            facts.spec_version,
            facts.component_count,
            facts.vulnerability_count,
            facts.inventory,
            provenance,
            facts.output_hash,
        )
        trace = diagnostics(self.rules.basis, Stage.STORE, self.input_hash, name, self.context)
        return Verdict(
            name, Result("accepted_with_warnings" if warnings else "accepted", warnings, output, side_files, trace)
        )

    def _recall(self, stored: Known) -> tuple[Digest, Vouched]:
        facts = msgspec.json.decode(stored.digest, type=Digest)
        self.context.adapter_version = facts.adapter_version
        return facts, self._verify(Signed(self.arrival))

    def _read(self) -> tuple[Digest, Vouched]:
        name, limits = self.arrival.input, self.policy.limits
        with during(Stage.READ):
            limits.check("max_document_bytes", len(self.arrival.data))
            content = compress.decompress(self.arrival.data, limits)
        with during(Stage.SCHEMA):
            outer = document.parse(name, content, limits)
            signed = Signed(self.arrival, open_document_envelope(outer.members, limits), _embedded_signature(outer))
        if signed.envelope:
            vouched = self._verify(signed)
            with during(Stage.SCHEMA):
                valid = self._validate(document.parse("payload.json", signed.envelope.payload, limits))
        else:
            with during(Stage.SCHEMA):
                valid = self._validate(_as_signed(outer, signed, limits))
            vouched = self._verify(signed)
        with during(Stage.NORMALIZATION):
            valid.adapter.normalize(valid.wire, valid.out)
            adapter_version, superseded, record = valid.adapter.ADAPTER_VERSION, valid.out.superseded, valid.out.build()
            del valid
            return self._prepare(record, adapter_version, superseded, signed), vouched

    def _validate(self, outer: Document) -> _Valid:
        inner = wrappers.unwrap(outer, self.policy.limits)
        found = registry.identify(inner)
        adapter, out = found.adapter(), RecordBuilder(found.name, inner, self.policy.limits)
        self.context.adapter_version = adapter.ADAPTER_VERSION
        wire = adapter.validate(out)
        if self.policy.strict:
            from kit.formats import strict

            strict.check(out)
        return _Valid(adapter, wire, out)

    def _verify(self, signed: Signed) -> Vouched:
        with during(Stage.SIGNATURE):
            return self.verify(signed, self.rules.authority)

    def _prepare(self, record: Record, adapter_version: str, superseded: bool, signed: Signed) -> Digest:
        terms = index.terms(record)
        packed, output_hash = pack_record(record)
        headline = Headline.of(record, output_hash)
        facts = acceptance.digest(record, headline, adapter_version, superseded)
        self.normalized = Normalized(
            packed,
            terms,
            headline,
            jsonio.encode(facts),
            # A signature inside the document can only be checked by reading it.
            "" if signed.envelope or signed.embedded else self.rules.reader,
        )
        return facts


def _embedded_signature(outer: Document) -> jsonio.Members | str | None:
    if outer.syntax == "xml":
        text = jsonio.to_utf8(bytes(outer.data)) if b"\0" in bytes(outer.data[:4]) else bytes(outer.data)
        return "XML signature" if b"Signature" in text and _XML_SIGNATURE.search(text) else None
    if bytes(outer.members.get("signature", b"null")) == b"null":
        return None
    return outer.members if outer.syntax == "json" else "signature inside YAML"


def _as_signed(outer: Document, signed: Signed, limits: Limits) -> Document:
    """JSF signs values, not their spelling, so the record must not depend on the spelling either."""
    if not isinstance(signed.embedded, dict):
        return outer
    from kit.trust.schemes import jsf

    return document.parse("signed.json", jsf.respelled(bytes(outer.data)), limits)
