"""`recheck`: everything stored, under today's trust root."""

from pathlib import Path
from typing import Any

from msgspec.structs import replace

from kit.cli.console import Console, Styled
from kit.cli.options import command, jobs_option, rules_options, store_label, store_option
from kit.cli.summary import Tally
from kit.errors.catalogue import Code, exit_status
from kit.ingest.changes import Change, VerdictSummary
from kit.ingest.recheck import Totals, TotalsLine
from kit.text import counted


@command("recheck")
@store_option
@rules_options
@jobs_option
def recheck(console: Console, store: Path | None, **options: Any) -> int:
    """Judge everything stored again under this trust root, and list what changed.

    Each document keeps the policy that it was last judged under, unless an option here sets one.
    """
    changes, totals = console.open(store, **options).recheck()
    if console.json:
        for line in *changes, TotalsLine(totals):
            console.line(line)
    else:
        _show(console, changes, totals)
        console.say(f"Updated {store_label(store)}. Judged as of {console.site.basis.as_of}.")
    return exit_status(change.error.code for change in changes if change.error)


def _show(console: Console, changes: list[Change], totals: Totals) -> None:
    if changes:
        console.table(["FILE", "WAS", "IS"], map(_row, changes))
        console.say()
    tally = Tally()
    for change in changes:
        tally.add(_without_old_warnings(change))
    tally.show_causes(console)
    accepted = totals.accepted + totals.accepted_with_warnings
    console.say(
        Styled(f"{totals.changed:,} changed", bold=True),
        f" of {counted(accepted + totals.rejected, 'file')}: {accepted:,} accepted, {totals.rejected:,} rejected",
    )


def _row(change: Change) -> list[str]:
    was, now = change.previous, VerdictSummary.of(change)
    is_otherwise_unmet = was.unmet and now.unmet and was.unmet != now.unmet
    return [change.input, _words(was), _words(now) + (" for other reasons" if is_otherwise_unmet else "")]


def _words(verdict: VerdictSummary) -> str:
    if verdict.code:
        return f"rejected, {verdict.code} {verdict.code.category}"
    trust = f"verified by {counted(len(verdict.signers), 'key')}" if verdict.signers else "accepted, unverified"
    return ", ".join([trust, *verdict.warnings])


def _without_old_warnings(change: Change) -> Change:
    if not (result := change.result):
        return change
    was = change.previous
    new = [
        one
        for one in result.warnings
        if one.code not in was.warnings or (one.code is Code.REQUIREMENT_UNMET and one.details != was.unmet)
    ]
    return replace(change, result=replace(result, warnings=new))
