"""What a failure or a warning looks like once everything particular to one document is taken away."""

from collections import Counter
from typing import Any, NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import Stage
from kit.model.verdict import Failure, Notice, Verdict
from kit.parsing import jsonio
from kit.support import masks
from kit.support.redaction import redacted_details
from kit.support.vocabulary import Vocabulary

_TELLING_DETAILS = (
    *("algorithm", "errno", "exception", "format", "frames", "limit", "notAfter", "notBefore", "problem", "reason"),
    *("scheme", "version", "warning"),
)


class Symptom(NamedTuple):
    """Failures with the same symptom have one cause."""

    code: Code
    stage: Stage
    message: str
    problem: str | None
    """The first fault's code, or why the first value could not be used."""
    explanation: str | None
    pattern: str | None
    details: bytes


class RawLocation(NamedTuple):
    """Where the first fault lies. The pointer is the document's own, and not yet masked."""

    pointer: str | None = None
    line: int | None = None
    column: int | None = None


class Observed(NamedTuple):
    symptom: Symptom
    spot: RawLocation
    faults: Counter[tuple[str, str]]
    """The code and pattern of each."""
    outcome: Failure | Notice


def observe(verdict: Verdict, words: Vocabulary) -> list[Observed]:
    """The error of a verdict, or each of its warnings."""
    outcomes = [verdict.error] if verdict.error else verdict.result.warnings if verdict.result else []
    return [observe_outcome(outcome, words) for outcome in outcomes]


def observe_outcome(outcome: Failure | Notice, words: Vocabulary) -> Observed:
    faults = outcome.errors if isinstance(outcome, Failure) else []
    details: dict[str, Any] = outcome.details
    problem, explanation, spot = None, None, RawLocation()
    if faults:
        problem, explanation = faults[0].code.value, masks.sentence(faults[0].message, words)
        spot = RawLocation(faults[0].path, faults[0].line, faults[0].column)
    elif places := details.get("places"):
        problem, spot = masks.sentence(places[0]["reason"], words), RawLocation(places[0]["path"])
    telling = redacted_details({key: details[key] for key in _TELLING_DETAILS if key in details}, words)
    symptom = Symptom(
        outcome.code,
        _stage(outcome),
        masks.sentence(outcome.message, words),
        problem,
        explanation,
        None if spot.pointer is None else masks.pattern(spot.pointer, words),
        jsonio.encode(telling),
    )
    return Observed(symptom, spot, Counter((f.code, masks.pattern(f.path, words)) for f in faults), outcome)


def _stage(outcome: Failure | Notice) -> Stage:
    if isinstance(outcome, Failure):
        return outcome.diagnostics.stage
    return Stage.SIGNATURE if outcome.code is Code.PROVENANCE_UNKNOWN else Stage.NORMALIZATION
