"""Gaps, statements and changes in words, for the terminal and the report."""

from typing import TYPE_CHECKING

from kit.inventory.answer import Ignored, Package, State, Statement
from kit.inventory.gaps import Gap
from kit.model.decisions import GapKind
from kit.model.record import CLEARING, Finding
from kit.text import counted, titled

if TYPE_CHECKING:
    from kit.inventory.deliveries import Novelty
    from kit.inventory.diff import Change

GAP_TITLES: dict[GapKind, str] = {
    "rejected": "Rejected and never replaced",
    "unread": "Not read, and may list components",
    "empty": "SBOMs that list no components",
    "partial": "Scans that failed in part, and lists read in part",
    "unfinished": "Ingests that did not finish",
    "unchecked": "SBOMs that the feeds do not cover",
}
NOVELTIES: dict["Novelty", tuple[str, str]] = {
    "new_product": ("new product", "new products"),
    "new_release": ("new release", "new releases"),
    "correction": ("correction", "corrections"),
    "further_document": ("further document", "further documents"),
    "withdrawn": ("document no longer accepted", "documents no longer accepted"),
}
_IGNORED: dict[Ignored, str] = {
    "unsigned": "An unsigned statement does not overrule a finding without --trust-unsigned-vex.",
    "not_authorized": "Its signer did not sign this file, which is outside its signer's scope and --vex-for.",
    "outdated": "Its signer has made a later statement.",
    "contradicted": "Another statement keeps the finding open.",
    "other_cves": "It clears only some of the finding's CVEs.",
    "no_alias": "It is about another vulnerability that shares an advisory, or about an advisory of several.",
    "future": "It is dated in the future, so it does not count.",
    "unreadable": "A part of it is malformed or ambiguous, so it does not count.",
    "superseded": "A correction has superseded its document, so it does not count.",
    "triaged": "The site's own decision outranks it.",
}


def gap_cause(gap: Gap) -> str:
    if gap.kind == "unfinished":
        return (
            f"an ingest did not finish: {counted(gap.files, 'file')} left" if gap.files else "an ingest did not finish"
        )
    causes = {
        "unread": "not read, and may list components",
        "empty": "lists no components",
        "partial": "scanned or read only in part",
    }
    return (
        f"rejected, {gap.code} {gap.code.category}" if gap.code else causes.get(gap.kind, "the feeds do not cover it")
    )


def why_ignored(statement: Statement, state: State | None) -> str | None:
    """That a statement is unsigned needs no saying where it would have cleared nothing."""
    is_plain = statement.ignored == "unsigned" and (state == "statement" or statement.status not in CLEARING)
    return _IGNORED[statement.ignored] if statement.ignored and not is_plain else None


def own_words(statement: Statement) -> list[tuple[str, str]]:
    stated = ("reason", statement.detail), ("action", statement.action)
    return [(title, text) for title, text in stated if text and text != statement.justification]


def described_change(change: "Change") -> str:
    if finding := change.finding_after or change.finding_before:
        both = (change.finding_before, change.state_before), (change.finding_after, change.state_after)
        states = " -> ".join(_state(side, state) for side, state in both if side)
        package = titled(change.name, finding.component.version if finding.component else None)
        was, now = change.decision_before, change.decision_after
        notes = [was and was != now and f"[triage before: {was}]", now and f"[triage: {now}]"]
        return "  ".join(text for text in (finding.id, package, states, *notes) if text)
    sides = [side for side in (change.before, change.after) if side]
    if change.kind == "license_changed":
        stated = " -> ".join("; ".join(side.licenses) or "(none stated)" for side in sides)
        return f"{titled(_name(sides[-1]), sides[-1].version)}  {stated}"
    return f"{_name(sides[-1])}  {' -> '.join(side.version or '(no version)' for side in sides)}"


def _name(package: Package) -> str:
    return "/".join(filter(None, [package.group, package.name]))


def _state(finding: Finding, state: State | None) -> str:
    said = finding.status if state == "statement" else finding.status and f"says {finding.status}"
    standing = {"open": "open", "overruled": "OVERRULED"}.get(state or "")
    return ", ".join(filter(None, [finding.severity, said, "suppressed" if finding.suppressed else None, standing]))
