"""VEX statements, for people."""

from collections.abc import Iterator

from kit.cli.tables import signed_by
from kit.inventory.answer import Match, Statement
from kit.inventory.state import may_speak_for
from kit.model.record import CLEARING


def statement_lines(match: Match) -> Iterator[str]:
    for statement in match.vex:
        yield "    VEX: " + described(statement)
    ignored = [s for s in match.vex if s.status in CLEARING and not may_speak_for(s, match.input)]
    if match.state == "open" and ignored:
        which = "A statement outside its signer's scope" if ignored[0].provenance.verified else "An unsigned statement"
        yield f"    {which} does not overrule a finding without --trust-unsigned-vex."


def described(statement: Statement) -> str:
    why = f" ({statement.justification})" if statement.justification else ""
    when = f" on {statement.timestamp[:10]}" if statement.timestamp else ""
    origin = f"{statement.input}, {signed_by(statement.provenance)}"
    return f"{statement.status}{why}, says {statement.author or 'an unnamed author'}{when} in {origin}"
