"""`recheck`: everything stored, under today's trust root."""

from pathlib import Path
from typing import Any

from kit.cli.console import Console, Styled
from kit.cli.options import command, jobs_option, store_label, store_option, store_path
from kit.cli.progress import progress
from kit.cli.rules import POLICY_FLAGS, load_rules, rules_options
from kit.cli.summary import Tally
from kit.errors.catalogue import exit_status
from kit.ingest.admission import admit_root
from kit.ingest.recheck import Change, Recheck, Standing
from kit.model.verdict import Output, Summary
from kit.store.database import Store
from kit.text import counted


class Totals(Summary, kw_only=True):
    changed: int


class TotalsLine(Output):
    summary: Totals


SCHEMAS = {"recheck-output": (Change, TotalsLine)}


@command("recheck")
@store_option
@rules_options
@jobs_option
def recheck(console: Console, store: Path | None, jobs: int, **options: Any) -> int:
    """Judge everything stored again under this trust root, and list what changed.

    Each document keeps the policy that it was last judged under, unless an option here sets one.
    """
    rules, totals, changes = load_rules(console, **options), Totals(changed=0), []
    with Store(store_path(store), retries=console.retries) as opened:
        opened.write(lambda db: admit_root(db, rules.authority.root))
        work = Recheck(opened, rules, keep_policies=not any(options[name] for name in ("policy", *POLICY_FLAGS)))
        with progress(console, "Rechecking", work.total) as advance:
            for verdict in work.run(jobs, advance):
                totals.count(verdict)
                if isinstance(verdict, Change):
                    changes.append(verdict)
    changes.sort(key=lambda change: change.input)
    totals.changed = len(changes)
    if console.json:
        for line in *changes, TotalsLine(totals):
            console.line(line)
    else:
        _show(console, changes, totals)
        console.say(f"Updated {store_label(store)}. Judged as of {rules.basis.as_of}.")
    return exit_status(change.error.code for change in changes if change.error)


def _show(console: Console, changes: list[Change], totals: Totals) -> None:
    if changes:
        rows = ([change.input, _words(change.previous), _words(Standing.after(change))] for change in changes)
        console.table(["FILE", "WAS", "IS"], rows)
        console.say()
    tally = Tally()
    for change in changes:
        tally.add(change)
    tally.show_failures(console)
    accepted = totals.accepted + totals.accepted_with_warnings
    console.say(
        Styled(f"{totals.changed:,} changed", bold=True),
        f" of {counted(accepted + totals.rejected, 'file')}: {accepted:,} accepted, {totals.rejected:,} rejected",
    )


def _words(standing: Standing) -> str:
    if standing.code:
        return f"rejected, {standing.code} {standing.code.category}"
    return f"verified by {counted(len(standing.signers), 'key')}" if standing.signers else "accepted, unverified"
