"""Takes a run's verdicts one at a time, and keeps of each only what may leave the site."""

from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, Stage, own_frames
from kit.hashing import PREFIX
from kit.model.policy import Policy
from kit.model.verdict import Basis, Diagnostics, Failure, Result, Summary, Verdict, log_lines
from kit.parsing import jsonio
from kit.store.pending import ArrivalHashes
from kit.support import contents, masks, redaction, vocabulary
from kit.support.causes import Causes
from kit.support.contents import Absence, Case, IncludedFile, Includes, Location, RunFacts
from kit.support.environment import environment
from kit.support.original import Blobs, Original
from kit.support.summary import summary
from kit.support.symptoms import Observed, observe_outcome
from kit.trust.root import Outline

_FAULTS_KEPT = 10


class Collector:
    """The files that it gives depend on the verdicts, their order and their inputs, and on nothing else."""

    def __init__(
        self, basis: Basis, policy: Policy | None, root: Outline | None, includes: Includes, *, chosen: bool = False
    ) -> None:
        self._basis, self._policy, self._root, self._includes, self._chosen = basis, policy, root, includes, chosen
        self.in_force = policy or Policy()
        self._words = vocabulary.of_documents(self.in_force.strict)
        self._causes = Causes(basis, self.in_force)
        self._totals = Summary()
        self._cases, self._log = bytearray(), bytearray()
        self._inputs: dict[str, bytes] = {}

    def add(self, verdict: Verdict, hashes: ArrivalHashes | None, blobs: Blobs) -> None:
        self._totals.count(verdict)
        judged = verdict.result or verdict.error
        if judged is None:
            return
        self._add_to_log(judged)
        original = Original(hashes, blobs, self.in_force.limits) if hashes else None
        for outcome in [judged] if isinstance(judged, Failure) else judged.warnings:
            if outcome.code is Code.PROVENANCE_UNKNOWN and not self._chosen:
                continue  # That a document is unsigned is no fault to look into. The log has it.
            case = self._case(observe_outcome(outcome, self._words), judged, original or "unread")
            if self._includes.names:
                case.names = [verdict.input, *judged.side_files]
            if self._includes.inputs and original:
                case.inputs = self._included(original)
            self._cases += jsonio.encode(case) + b"\n"

    def add_run_failure(self, failure: Failure, cause: BaseException | None) -> None:
        if failure.code is Code.INTERNAL_UNEXPECTED and cause:
            failure = replace(failure, details=failure.details | {"frames": own_frames(cause)})
        self._add_to_log(failure)
        self._cases += jsonio.encode(self._case(observe_outcome(failure, self._words), failure, "whole_run")) + b"\n"

    def files(self, *, finished: bool) -> dict[str, bytes]:
        """All but the manifest, in the order in which to read them."""
        run = RunFacts(
            includes=self._includes,
            extent="chosen" if self._chosen else "whole" if finished else "unfinished",
            basis=self._basis,
            environment=environment(),
            totals=self._totals,
            policy=self._policy and redaction.redacted_policy(self._policy),
            trust_root=self._root,
        )
        causes = self._causes.listed()
        return {
            contents.SUMMARY: summary(run, causes, self._causes.files).encode(),
            contents.RUN: jsonio.pretty(run),
            contents.CAUSES: jsonio.pretty(causes),
            **self._causes.files,
            contents.CASES: bytes(self._cases),
            contents.LOG: bytes(self._log),
            **self._inputs,
        }

    def _add_to_log(self, judged: Result | Failure) -> None:
        tool = redaction.redacted_context(judged.diagnostics.context).tool
        for line in log_lines(judged):
            line.message, line.context.tool = masks.sentence(line.message, self._words), tool
            self._log += jsonio.encode(line) + b"\n"

    def _case(self, observed: Observed, judged: Result | Failure, source: Original | Absence) -> Case:
        def place(pointer: str) -> str:
            return masks.place(pointer, self._words, source.is_position if isinstance(source, Original) else None)

        known_format = judged.output.format if isinstance(judged, Result) else None
        cause = self._causes.count(observed, judged.diagnostics.trace_id, source, known_format)
        faults = judged.errors if isinstance(judged, Failure) else []
        spot, facts = observed.spot, judged.diagnostics
        chain = facts.error_chain and [replace(link, path=link.path and place(link.path)) for link in facts.error_chain]
        details = self._details(observed.outcome.details, facts)
        if places := observed.outcome.details.get("places"):
            details["places"] = [
                {"path": place(entry["path"]), "reason": masks.sentence(entry["reason"], self._words)}
                for entry in places
            ]
        return Case(
            cause=cause.number,
            code=cause.code,
            place=Location(path=spot.pointer and place(spot.pointer), line=spot.line, column=spot.column),
            details=details,
            errors=[
                Fault(
                    place(fault.path), fault.code, masks.sentence(fault.message, self._words), fault.line, fault.column
                )
                for fault in faults[:_FAULTS_KEPT]
            ],
            error_count=len(faults),
            side_file_kinds=redaction.side_file_kinds(judged.side_files),
            diagnostics=replace(facts, context=redaction.redacted_context(facts.context), error_chain=chain or UNSET),
            signed_in_bulk=isinstance(source, Original) and source.hashes.carrier is not None,
        )

    def _details(self, stated: dict[str, Any], facts: Diagnostics) -> dict[str, Any]:
        details = redaction.redacted_details(stated, self._words)
        names_our_own_file = facts.stage is Stage.KIT and stated.get("problem") in ("changed", "missing")
        if "file" in stated and (self._includes.names or names_our_own_file):
            details["file"] = stated["file"]
        return details

    def _included(self, original: Original) -> list[IncludedFile]:
        """An archive that the document came in stays behind, as it holds other documents too."""
        arrival = original.hashes
        names, hashes = zip((arrival.input, arrival.hash), *arrival.side_files, strict=True)
        if not self._includes.names:
            names = original.name, *(f"{original.name}.{kind}" for kind in redaction.side_file_kinds(names[1:]))
        files = [contents.INPUTS + blob_hash.removeprefix(PREFIX) for blob_hash in hashes]
        self._inputs |= {file: original.file(blob_hash) for file, blob_hash in zip(files, hashes, strict=True)}
        return [IncludedFile(name=name, file=file) for name, file in zip(names, files, strict=True)]
