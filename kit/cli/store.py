"""`store`: checks a store, merges another into it, and closes its gaps."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import asdict

from kit.cli import removal
from kit.cli.console import Console, Styled
from kit.cli.history import report_decision
from kit.cli.options import (
    HASH,
    PATH,
    command,
    decision_options,
    jobs_option,
    label_option,
    rules_options,
    store_label,
    store_option,
)
from kit.cli.summary import conclude, report_run
from kit.errors.catalogue import exit_status
from kit.ingest.check import CheckedLine, Damage, DamagedStore, DamageLine
from kit.text import counted


@click.group()
def store() -> None:
    """Check a store, merge another into it, dismiss a gap, or remove a document."""


store.add_command(removal.remove)
store.add_command(removal.restore)


@command("check", store)
@store_option
@click.option("--dry-run", is_flag=True, help="Report damage, and rebuild nothing.")
@click.option("--expect-history-hash", type=HASH, help="Fail unless an entry of the history has this hash.")
def check(console: Console, store: Path | None, dry_run: bool, expect_history_hash: str | None) -> None:
    """Find damage anywhere in the store, and rebuild what can be derived."""
    try:
        checked = console.open(store).store_check(dry_run=dry_run, expect_history_hash=expect_history_hash)
    except DamagedStore as error:
        for damage in error.damage:
            _report(console, damage)
        raise
    if console.json:
        console.line(CheckedLine(checked))
        return
    console.say(
        Styled(f"{store_label(store)} is intact", "green", True),
        f": {counted(checked.documents, 'record')}, {counted(checked.originals, 'stored file')},",
        f" {counted(checked.verdicts, 'verdict')},",
        f" {counted(checked.entries, 'history entry', 'history entries')} and the index.",
    )
    if expect_history_hash:
        console.say("The history has the expected hash, so nothing up to that entry was rewritten.")
    elif checked.history_hash:
        console.say(f"The history's latest hash is {checked.history_hash}")
        console.say(
            "Without --expect-history-hash, this catches damage and careless edits, but not a rewritten history."
        )


def _report(console: Console, damage: Damage) -> None:
    if console.json:
        console.line(DamageLine(damage))
    else:
        state = Styled("repaired", "yellow") if damage.repaired else Styled("damaged ", "red")
        console.say(
            state,
            f"  {damage.part:<8}  {', '.join([*([f'entry {damage.entry}'] if damage.entry else []), *damage.inputs])}",
        )


@command("merge", store)
@click.argument("other", type=PATH)
@store_option
@rules_options
@label_option
@click.option("--decisions", is_flag=True, help="Also take over its decisions, which can hide products and findings.")
@jobs_option
def merge(console: Console, other: Path, store: Path | None, label: str | None, decisions: bool, **options: Any) -> int:
    """Take in what the store OTHER holds, judged by this trust root and policy. OTHER is only read."""
    from kit.ingest.merge import Carried, MergeSummary, MergeSummaryLine

    site, entries, heard = console.open(store, **options), list[int](), list[Carried]()
    run = site.iter_store_merge(
        other, label=label, decisions=decisions, on_entry=entries.append, on_carried=heard.append
    )
    tally, [carried] = report_run(console, run), heard
    if console.json:
        console.line(MergeSummaryLine(MergeSummary(**asdict(tally.summary), **carried.stated())))
    else:
        conclude(console, tally, f"Merged into {store_label(store)}.", entries)
        for notice in carried.notices():
            console.say(notice)
    return exit_status(tally.codes())


@command("dismiss", store)
@click.argument("refs", metavar="REF...", nargs=-1, required=True)
@click.option("--reason", required=True, metavar="TEXT", help="Why the site accepts the gap.")
@decision_options
def dismiss(console: Console, refs: tuple[str, ...], reason: str, **options: Any) -> None:
    """Close gaps that the site accepts, as `ingest-kit list --gaps` shows them. Nothing is erased."""
    report_decision(console, console.open(**options).store_dismiss(*refs, reason=reason))
