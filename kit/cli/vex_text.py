"""VEX statements, for people."""

from collections.abc import Iterator

from kit.cli.tables import signed_by
from kit.inventory.answer import Ignored, Match, Statement
from kit.model.record import CLEARING

_LONGEST_REASON = 400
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


def statement_lines(match: Match) -> Iterator[str]:
    if decision := match.decision:
        yield "    triage: " + " ".join(str(decision).split())
        if decision.status in CLEARING and match.state == "open":
            yield f"      It is about {decision.vulnerability}, and the finding's other CVEs keep it open."
    for statement in match.vex:
        yield "    VEX: " + _said(statement)
        for title, text in _words(statement):
            text = " ".join(text.split())
            yield f"      {title}: {text[:_LONGEST_REASON]}{'...' if len(text) > _LONGEST_REASON else ''}"
        is_plain = statement.ignored == "unsigned" and (match.state == "statement" or statement.status not in CLEARING)
        if statement.ignored and not is_plain:
            yield f"      {_IGNORED[statement.ignored]}"


def described(statement: Statement) -> str:
    """On one line."""
    notes = [f"{title}: {text}" for title, text in _words(statement)]
    notes += [f"not counted: {statement.ignored}"] if statement.ignored else []
    return _said(statement) + (f" [{', '.join(notes)}]" if notes else "")


def _said(statement: Statement) -> str:
    why = f" ({statement.justification})" if statement.justification else ""
    when = f" on {statement.timestamp[:10]}" if statement.timestamp else ""
    origin = f"{statement.input}, {signed_by(statement.provenance)}"
    return f"{statement.status}{why}, says {statement.author or 'an unnamed author'}{when} in {origin}"


def _words(statement: Statement) -> list[tuple[str, str]]:
    stated = ("reason", statement.detail), ("action", statement.action)
    return [(title, text) for title, text in stated if text and text != statement.justification]
