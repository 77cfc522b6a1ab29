"""A record's findings as they stand in the store, so that no export passes on a "not affected" that does not hold."""

from msgspec.structs import replace

from kit.inventory.answer import State
from kit.inventory.documents import assessed
from kit.inventory.findings import Findings
from kit.inventory.state import Assessment
from kit.inventory.view import View
from kit.model.record import CLEARING, Finding, Record
from kit.store.arrivals import StoredArrival


def as_it_stands(view: View, arrival: StoredArrival, trust_unsigned_vex: bool = False) -> tuple[Record, list[State]]:
    """The record with the statement that decides each finding in place of its own, and each finding's state."""
    _, record, assessments = assessed(view, arrival, Findings(view, trust_unsigned_vex))
    findings = list(map(standing, record.findings, assessments))
    return replace(record, findings=findings), [assessment.state for assessment in assessments]


def standing(finding: Finding, assessment: Assessment) -> Finding:
    state, statements, decision = assessment
    if state == "statement":
        holds = not statements[0].ignored
    else:
        finding, holds = replace(finding, product=None), False
        if decision and (decision.status in CLEARING) == (state == "overruled"):
            words = {"justification": decision.justification, "detail": decision.reason, "action": None}
            return replace(finding, status=decision.status, timestamp=None, **words)
        if said := next((statement for statement in statements if statement.decides), None):
            words = {"justification": said.justification, "detail": said.detail, "action": said.action}
            return replace(finding, status=said.status, timestamp=said.timestamp, **words)
    if holds or finding.status not in CLEARING:
        return finding
    reasons = "; ".join(dict.fromkeys(filter(None, [finding.justification, finding.detail])))
    detail = f"The document says {finding.status}, which does not count." + (
        f" Its reason: {reasons}" if reasons else ""
    )
    return replace(finding, status="under_investigation", justification=None, detail=detail)
