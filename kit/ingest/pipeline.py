"""The stages, in order: read, validate, verify, normalize. Pure: the command, workers and the server all call it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import msgspec
from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, classify, during, release
from kit.hashing import b3
from kit.ingest import acceptance, mapping
from kit.ingest.rules import Rules
from kit.model.arrival import Arrival
from kit.model.summary import RecordSummary
from kit.model.verdict import Context, Result, ResultOutput, Verdict, diagnostics, failure
from kit.parsing import compress
from kit.parsing.limits import MIB
from kit.store.pending import Blob, Known, Pack, PendingRecord, PendingVerdict, hashes_of
from kit.trust.claims import Signed
from kit.trust.verify import Verification, verify

_LARGE_BYTES = 16 * MIB


def judge(arrival: Arrival, rules: Rules, known: Known | None = None, pack: Pack = Blob.of) -> PendingVerdict:
    """Give an arrival its verdict, and prepare what the store keeps of it. Never raises.

    `known` is what the store holds under this name. If the bytes are the same they are not mapped again,
    but their signatures are always verified.
    """
    try:
        return _judge(arrival, rules, known, pack)
    except Exception as error:  # Packing can run out of memory too.
        release(error)
        return unread(arrival.input, classify(error), rules)


@contextmanager
def _collecting_once() -> Iterator[None]:
    """A large document's objects hold no cycles. The one collection also lets Python give their memory back."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
    gc.collect()


def _judge(arrival: Arrival, rules: Rules, known: Known | None, pack: Pack) -> PendingVerdict:
    input_hash = b3(arrival.data)
    stored = known if known and known.input_hash == input_hash else None
    stages = _Stages(arrival, input_hash, rules)
    with _collecting_once() if len(arrival.data) > _LARGE_BYTES else nullcontext():
        verdict = stages.verdict(stored)
    blob = Blob(input_hash, len(arrival.data), None if stored else compress.pack(arrival.data))
    pending = PendingVerdict(verdict, *hashes_of(arrival, blob, pack))
    if verdict.result:
        return replace(pending, record=stages.record, is_postdated=stages.created > rules.authority.latest_start)
    is_readable = verdict.error and not verdict.error.is_inconclusive and verdict.error.code is not Code.LIMIT_EXCEEDED
    return replace(pending, rejected_release=mapping.release_of(arrival, stages.policy.limits) if is_readable else None)


def verdict_for(arrival: Arrival, rules: Rules) -> Verdict:
    """The verdict alone, for a caller that stores nothing."""
    return _Stages(arrival, b3(arrival.data), rules).verdict(None)


def unread(name: str, error: KitError, rules: Rules) -> PendingVerdict:
    """The verdict on a file whose bytes could not be had."""
    return PendingVerdict(Verdict(name, error=failure(error, rules.basis, rules.authority.policy.retries, name=name)))


class _Stages:
    """One document's way through the stages. `context` grows as it goes, for the diagnostics of a failure."""

    def __init__(self, arrival: Arrival, input_hash: str, rules: Rules) -> None:
        self.arrival = arrival
        self.input_hash = input_hash
        self.rules = rules
        self.policy = rules.authority.policy
        self.context = Context(input_size=len(arrival.data))
        self.record: PendingRecord | None = None
        self.created = ""

    def verdict(self, stored: Known | None) -> Verdict:
        name, side_files = self.arrival.input, self.arrival.side_file_names()
        try:
            summary, verification = (
                self._recall(stored) if stored and stored.reader == self.rules.reader else self._read()
            )
            self.context.component_count, self.created = summary.component_count, summary.created or ""
            if summary.tool:
                self.context.tool, self.context.tool_version = summary.tool.name, summary.tool.version
            with during(Stage.NORMALIZATION):
                provenance, warnings = acceptance.assess(summary, verification, self.rules.authority)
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
            summary.format,
            summary.spec_version,
            summary.component_count,
            summary.vulnerability_count,
            summary.inventory,
            provenance,
            summary.output_hash,
        )
        trace = diagnostics(self.rules.basis, Stage.STORE, self.input_hash, name, self.context)
        return Verdict(
            name, Result("accepted_with_warnings" if warnings else "accepted", warnings, output, side_files, trace)
        )

    def _recall(self, stored: Known) -> tuple[RecordSummary, Verification]:
        summary = msgspec.json.decode(stored.summary, type=RecordSummary)
        self.context.adapter_version = summary.adapter_version
        return summary, self._verify(Signed(self.arrival))

    def _read(self) -> tuple[RecordSummary, Verification]:
        opened = mapping.open_document(self.arrival, self.policy.limits)
        signed = opened.signed
        verification = (
            self._verify(signed) if signed.envelope else None
        )  # A payload is parsed only once it is verified.
        valid = mapping.validate(opened, self.policy, self.context)
        verification = verification or self._verify(signed)
        # A signature inside the document can only be checked by reading it.
        reader = "" if signed.envelope or signed.embedded else self.rules.reader
        mapped = mapping.normalize(valid)
        del opened, signed, valid  # A large document's rows need the memory.
        self.record = mapping.prepare(mapped, reader, self.policy)
        return self.record.summary, verification

    def _verify(self, signed: Signed) -> Verification:
        with during(Stage.SIGNATURE):
            return verify(signed, self.rules.authority)
