"""VEX statements, for people."""

from collections.abc import Iterator

from kit.cli.tables import signed_by
from kit.inventory.answer import Match, Statement
from kit.inventory.wording import own_words, why_ignored
from kit.model.record import CLEARING

_LONGEST_REASON = 400


def statement_lines(match: Match) -> Iterator[str]:
    if decision := match.decision:
        yield "    triage: " + " ".join(str(decision).split())
        if decision.status in CLEARING and match.state == "open":
            yield f"      It is about {decision.vulnerability}, and the finding's other CVEs keep it open."
    # Statements may differ only in what is not printed.
    for lines in dict.fromkeys(tuple(_lines(statement, match)) for statement in match.vex):
        yield from lines


def _lines(statement: Statement, match: Match) -> Iterator[str]:
    yield "    VEX: " + _said(statement)
    for title, text in own_words(statement):
        text = " ".join(text.split())
        yield f"      {title}: {text[:_LONGEST_REASON]}{'...' if len(text) > _LONGEST_REASON else ''}"
    if reason := why_ignored(statement, match.state):
        yield f"      {reason}"


def described(statement: Statement) -> str:
    """On one line."""
    notes = [f"{title}: {text}" for title, text in own_words(statement)]
    notes += [f"not counted: {statement.ignored}"] if statement.ignored else []
    return _said(statement) + (f" [{', '.join(notes)}]" if notes else "")


def _said(statement: Statement) -> str:
    why = f" ({statement.justification})" if statement.justification else ""
    when = f" on {statement.timestamp[:10]}" if statement.timestamp else ""
    origin = f"{statement.input}, {signed_by(statement.provenance)}"
    return f"{statement.status}{why}, says {statement.author or 'an unnamed author'}{when} in {origin}"
