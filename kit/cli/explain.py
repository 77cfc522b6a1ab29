"""`explain`: the catalogue, offline."""

import click

from kit.cli.console import Console, Styled
from kit.cli.options import command
from kit.errors.catalogue import ERRORS, WARNINGS, Backoff, Code, Kind, exit_status
from kit.errors.exception import KitError, printable_name
from kit.model.verdict import Output


class Explanation(Output):
    code: Code
    category: str
    kind: Kind | None
    exit_status: int
    http_status: int | None
    retryable: bool
    max_attempts: int
    backoff: Backoff | None
    message: str
    remedy: str


SCHEMAS = {"explain-output": Explanation}


def explanation(code: Code) -> Explanation:
    if warning := WARNINGS.get(code):
        return Explanation(code, code.category, None, 0, None, False, 0, None, warning.message, warning.remedy)
    kind, http_status, message, remedy, retries, backoff = ERRORS[code]
    status = exit_status([code])
    return Explanation(code, code.category, kind, status, http_status, retries > 0, retries, backoff, message, remedy)


@command("explain")
@click.argument(
    "code", required=False, shell_complete=lambda _ctx, _param, start: [c for c in Code if c.startswith(start.upper())]
)
def explain(console: Console, code: str | None) -> None:
    """Give a code's cause, remedy, kind and exit status, or list all codes."""
    entries = [explanation(known) for known in Code if not code or code.strip().upper() in (known, known.name)]
    if not entries:
        remedy = "`ingest-kit explain` lists the codes."
        raise KitError(Code.NOT_FOUND, "There is no such code.", remedy=remedy, given=printable_name(code or ""))
    if console.json:
        for entry in entries:
            console.line(entry)
    elif not code:
        rows = ([e.code, e.category, e.kind or "warning", str(e.exit_status), e.message] for e in entries)
        console.table(["CODE", "CATEGORY", "KIND", "EXIT", "CAUSE"], rows)
    else:
        [entry] = entries
        console.say(Styled(f"{entry.code} {entry.category}", bold=True))
        console.say(f"Cause        {entry.message}")
        console.say(f"Remedy       {entry.remedy}")
        console.say(f"Kind         {entry.kind or 'warning'}")
        console.say(f"Exit status  {entry.exit_status}")
        if entry.retryable:
            console.say(f"Retries      {entry.max_attempts}, with {entry.backoff} back-off")
