"""`explain`: the catalogue, offline."""

import click

from kit.api import functions
from kit.api.functions import Explanation
from kit.cli.console import Console, Styled
from kit.cli.options import command
from kit.errors.catalogue import Code

SCHEMAS = {"explain-output": Explanation}


@command("explain")
@click.argument(
    "code", required=False, shell_complete=lambda _ctx, _param, start: [c for c in Code if c.startswith(start.upper())]
)
def explain(console: Console, code: str | None) -> None:
    """Give a code's cause, remedy, kind and exit status, or list all codes."""
    entries = functions.explain(code)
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
