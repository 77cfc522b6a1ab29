"""`store`: checks a store, and merges another into it."""

from pathlib import Path
from typing import Any

import click

from kit.cli.console import Console, Styled
from kit.cli.options import PATH, command, jobs_option, rules_options, store_label, store_option
from kit.cli.summary import conclude, report_run
from kit.errors.catalogue import exit_status
from kit.ingest.check import CheckedLine, Damage, DamagedStore, DamageLine
from kit.text import counted


@click.group()
def store() -> None:
    """Check a store, or merge another into it."""


@command("check", store)
@store_option
@click.option("--dry-run", is_flag=True, help="Report damage, and rebuild nothing.")
def check(console: Console, store: Path | None, dry_run: bool) -> None:
    """Find damage anywhere in the store, and rebuild what can be derived."""
    try:
        checked = console.open(store).store_check(dry_run=dry_run)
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
        f" {counted(checked.verdicts, 'verdict')} and the index.",
    )


def _report(console: Console, damage: Damage) -> None:
    if console.json:
        console.line(DamageLine(damage))
    else:
        state = Styled("repaired", "yellow") if damage.repaired else Styled("damaged ", "red")
        console.say(state, f"  {damage.part:<8}  {', '.join(damage.inputs)}")


@command("merge", store)
@click.argument("other", type=PATH)
@store_option
@rules_options
@jobs_option
def merge(console: Console, other: Path, store: Path | None, **options: Any) -> int:
    """Take in what the store OTHER holds, judged by this trust root and policy. OTHER is only read."""
    tally = report_run(console, console.open(store, **options).iter_store_merge(other))
    conclude(console, tally, f"Merged into {store_label(store)}.")
    return exit_status(tally.codes())
