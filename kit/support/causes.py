"""Groups failures and warnings by cause, and finds one reproducer for each."""

import msgspec

from kit.errors.catalogue import Code
from kit.errors.exception import FaultCode, Stage
from kit.model.policy import Policy
from kit.model.verdict import Basis
from kit.support import masks, redaction, vocabulary
from kit.support.contents import REPRODUCERS, Absence, Cause, Location, Reproducer
from kit.support.excerpt import surroundings
from kit.support.original import Original
from kit.support.reproducer import as_file, find_reproducer
from kit.support.rules import reproducer_rules
from kit.support.symptoms import Observed, Symptom
from kit.support.trial import Trial

_REPRODUCIBLE_STAGES = (Stage.READ, Stage.SCHEMA, Stage.NORMALIZATION)
_DOCUMENTS_TRIED = 3
"""For each cause."""
_MAX_REPRODUCERS = 1000
_CUT_SHORT = "cut short."
"""Where a file was cut says nothing about the cause."""


class Causes:
    def __init__(self, basis: Basis, policy: Policy) -> None:
        self.files: dict[str, bytes] = {}
        self._basis = basis
        self._policy = redaction.redacted_policy(policy)
        self._words = vocabulary.of_documents(policy.strict)
        self._formats: dict[tuple[Symptom, str, bytes], str | None] = {}
        self._found: dict[tuple[Symptom, str | None, str, Absence | None], Cause] = {}

    def listed(self) -> list[Cause]:
        return list(self._found.values())

    def count(self, observed: Observed, trace_id: str, source: Original | Absence, known_format: str | None) -> Cause:
        """Count an outcome under its cause. `source` is the document, or why there is none to learn from."""
        symptom, format_name, sketch = observed.symptom, known_format, ""
        if isinstance(source, Original) and symptom.stage not in _REPRODUCIBLE_STAGES:
            source = "signature"
        if Code.REQUIREMENT_UNMET in (symptom.code, msgspec.json.decode(symptom.details).get("warning")):
            source = "policy"
        if isinstance(source, Original):
            format_name, sketch = format_name or self._format(symptom, source), self._sketch(observed, source)
        key = symptom, format_name, sketch, None if isinstance(source, Original) else source
        if key not in self._found:
            self._found[key] = self._new(symptom, format_name, trace_id, key[-1] or "not_found")
        cause = self._found[key]
        cause.count += 1
        if isinstance(source, Original) and not cause.reproducer and cause.count <= _DOCUMENTS_TRIED:
            self._reproduce(cause, observed, source, trace_id)
        return cause

    def _format(self, symptom: Symptom, original: Original) -> str | None:
        """Documents that start alike and fail alike are taken to have one format, so most are never unpacked."""
        key = symptom, original.name, original.opening()
        if key not in self._formats:
            self._formats[key] = original.format()
        return self._formats[key]

    def _sketch(self, observed: Observed, original: Original) -> str:
        symptom = observed.symptom
        if symptom.problem != FaultCode.SYNTAX_INVALID or (symptom.explanation or "").endswith(_CUT_SHORT):
            return ""
        return surroundings(original.text, observed.spot, whole=False).sketch()

    def _new(self, symptom: Symptom, format_name: str | None, trace_id: str, absence: Absence) -> Cause:
        return Cause(
            number=len(self._found) + 1,
            code=symptom.code,
            stage=symptom.stage,
            message=symptom.message,
            format=format_name,
            problem=symptom.problem,
            explanation=symptom.explanation,
            pattern=symptom.pattern,
            details=msgspec.json.decode(symptom.details),
            count=0,
            example=trace_id,
            no_reproducer=absence,
        )

    def _reproduce(self, cause: Cause, observed: Observed, original: Original, trace_id: str) -> None:
        if len(self.files) >= _MAX_REPRODUCERS:
            cause.no_reproducer = "too_many"
            return
        size = sum(map(len, original.layers))
        trial = Trial(observed, original.name, size, reproducer_rules(self._policy, self._basis, cause), self._words)
        if (found := find_reproducer(original, trial)) is None:
            return
        data, spot = found
        ending, content = as_file(original.name, data)
        file = f"{REPRODUCERS}{cause.number}.{ending}"
        self.files[file] = content
        path = spot.pointer and masks.place(spot.pointer, self._words, lambda tokens: True)  # It is masked throughout.
        place = Location(path=path, line=spot.line, column=spot.column)
        cause.reproducer = Reproducer(file=file, judged_as=original.name, place=place)
        cause.no_reproducer, cause.example = None, trace_id
