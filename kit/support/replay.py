"""Runs a bundle's reproducers and included inputs through this kit's pipeline."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from kit.errors.catalogue import ERRORS, Code
from kit.errors.exception import Stage
from kit.hashing import TraceId
from kit.ingest import pipeline
from kit.model.arrival import Arrival, SideFile
from kit.model.policy import Policy
from kit.model.verdict import Basis, Output
from kit.support import masks, vocabulary
from kit.support.archive import Bundle
from kit.support.contents import Case, Cause, Location
from kit.support.reproducer import from_file
from kit.support.rules import reproducer_rules
from kit.support.summary import WHY_NONE
from kit.support.symptoms import Observed, observe
from kit.trust.root import TrustRoot

Status = Literal["reproduced", "fixed", "different", "not_replayable"]


class CurrentFailure(Output):
    code: Code
    place: Location


class Replayed(Output):
    trace_id: TraceId
    code: Code
    status: Status
    cause: int
    place: Location
    """Where the site saw it."""
    ran: str | None = None
    """The bundle's file that was judged."""
    now: CurrentFailure | None = None
    """What this kit says about that file."""
    reason: str | None = None
    """Why nothing was run."""


class Replay(NamedTuple):
    cases: list[Replayed]
    basis: Basis
    """What the site that made the bundle judged by."""


class _Answer(NamedTuple):
    status: Status
    ran: str | None = None
    now: CurrentFailure | None = None
    reason: str | None = None


def replay(bundle: Bundle, root: TrustRoot | None) -> Iterator[Replayed]:
    """`root` is used for included inputs, and only if it is the one that the site used."""
    replayer = _Replayer(bundle, root if root and root.hash == bundle.run.basis.trust_root_hash else None)
    for case in {(case.diagnostics.trace_id, case.cause): case for case in bundle.cases}.values():
        yield Replayed(
            case.diagnostics.trace_id, case.code, cause=case.cause, place=case.place, **replayer.answer(case)._asdict()
        )


class _Replayer:
    def __init__(self, bundle: Bundle, root: TrustRoot | None) -> None:
        self.bundle = bundle
        self.root = root
        self.policy = bundle.run.policy or Policy()
        self.words = vocabulary.of_documents(self.policy.strict)
        self._answers: dict[object, _Answer] = {}

    def answer(self, case: Case) -> _Answer:
        """Each file is judged once for each cause, however many cases name it."""
        cause = self.bundle.causes[case.cause]
        key = cause.number, *((included.name, included.file) for included in case.inputs)
        if key not in self._answers:
            can_run = case.inputs and cause.no_reproducer != "policy"
            self._answers[key] = self._input(case, cause) if can_run else self._reproducer(cause)
        return self._answers[key]

    def _reproducer(self, cause: Cause) -> _Answer:
        if cause.reproducer is None:
            return _Answer("not_replayable", reason=f"No reproducer: {WHY_NONE[cause.no_reproducer or 'not_found']}.")
        file = cause.reproducer.file
        try:
            data = from_file(file, self.bundle.files[file])
        except ValueError:
            return _Answer("not_replayable", reason="The reproducer is not valid hex.")
        return self._judge(Arrival(cause.reproducer.judged_as, data), file, cause, cause.reproducer.place, None)

    def _input(self, case: Case, cause: Cause) -> _Answer:
        files, (own, *sides) = self.bundle.files, case.inputs
        if cause.stage is not Stage.SIGNATURE:
            return self._judge(Arrival(own.name, files[own.file]), own.file, cause, case.place, None)
        if case.signed_in_bulk:
            return _Answer("not_replayable", reason="The signature covers an archive, which stayed at the site.")
        if self.root is None:
            return _Answer("not_replayable", reason="A signature needs the site's trust root: give `--trust-root`.")
        arrival = Arrival(own.name, files[own.file], tuple(SideFile(side.name, files[side.file]) for side in sides))
        return self._judge(arrival, own.file, cause, case.place, self.root)

    def _judge(self, arrival: Arrival, file: str, cause: Cause, then: Location, root: TrustRoot | None) -> _Answer:
        verdict = pipeline.verdict_for(arrival, reproducer_rules(self.policy, self.bundle.run.basis, cause, root))
        seen = next((o for o in observe(verdict, self.words) if o.symptom.code in (cause.code, *ERRORS)), None)
        if seen is None:
            return _Answer("fixed", file)
        now = CurrentFailure(seen.symptom.code, self._place(seen))
        is_same = (now.code, seen.symptom.problem) == (cause.code, cause.problem) and self._same_place(now.place, then)
        return _Answer("reproduced" if is_same else "different", file, now)

    def _place(self, seen: Observed) -> Location:
        pointer, line, column = seen.spot
        return Location(
            path=pointer and masks.place(pointer, self.words, lambda tokens: True), line=line, column=column
        )

    def _same_place(self, now: Location, then: Location) -> bool:
        patterns = {masks.pattern(place.path or "", self.words) for place in (now, then)}
        return len(patterns) == 1 and (now.line, now.column) == (then.line, then.column)
