"""`store`: checks a store, and merges another into it."""

from pathlib import Path
from typing import Any

import click

from kit.cli.console import Console, Styled
from kit.cli.options import PATH, command, jobs_option, store_label, store_option, store_path
from kit.cli.rules import load_rules, rules_options
from kit.cli.running import conclude, judge_all
from kit.errors.catalogue import Code, exit_status
from kit.errors.exception import KitError, Stage
from kit.ingest.admission import forgotten_root, holds_verified, trusts_nobody
from kit.ingest.checkup import Checkup, Damage
from kit.ingest.recheck import sources_of
from kit.model.verdict import Output
from kit.store.database import Store
from kit.text import counted


class Checked(Output):
    documents: int
    originals: int
    verdicts: int


class DamageLine(Output):
    damage: Damage


class CheckedLine(Output):
    summary: Checked


SCHEMAS = {"store-check-output": (DamageLine, CheckedLine)}
_REMEDIES = {
    "original": "Ingest the named files again from their media.",
    "verdict": "Run `ingest-kit recheck`, then check again.",
    "arrival": "Ingest the named files again from their media.",
    "database": "Save what can be read into a new store, with `ingest-kit store merge THIS --store NEW`.",
}


@click.group()
def store() -> None:
    """Check a store, or merge another into it."""


@command("check", store)
@store_option
@click.option("--dry-run", is_flag=True, help="Report damage, and rebuild nothing.")
def check(console: Console, store: Path | None, dry_run: bool) -> None:
    """Find damage anywhere in the store, and rebuild what can be derived."""
    counts = "SELECT (SELECT count(*) FROM documents), (SELECT count(*) FROM blobs), (SELECT count(*) FROM verdicts)"
    with Store(store_path(store)) as opened:
        found = Checkup(opened, load_rules(console), repair=not dry_run).run()
        for damage in found:
            _report(console, damage)
        if found:
            raise _damaged(found, dry_run)
        checked = Checked(*opened.read(lambda db: db.execute(counts).fetchone()))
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


def _damaged(found: list[Damage], dry_run: bool) -> KitError:
    left = [damage.part for damage in found if not damage.repaired]
    if not left:
        message = "The store was damaged. It has been repaired."
        remedy = "Move it to a sound disk, and check it there."
    else:
        message = "The store is damaged."
        steps = dict.fromkeys(_REMEDIES[part] for part in left if part in _REMEDIES)
        remedy = " ".join(steps) or f"Check it again on writable media{', without --dry-run' if dry_run else ''}."
    counts = {"repaired": len(found) - len(left), "notRepaired": len(left)}
    return KitError(Code.STORAGE_FAILED, message, remedy=remedy, stage=Stage.STORE, faults=(), **counts)


@command("merge", store)
@click.argument("other", type=PATH)
@store_option
@rules_options
@jobs_option
def merge(console: Console, other: Path, store: Path | None, jobs: int, **options: Any) -> int:
    """Take in what the store OTHER holds, judged by this trust root and policy. OTHER is only read."""
    rules, database = load_rules(console, **options), store_path(store)
    with Store(other, retries=console.retries) as source:
        if database.exists() and database.samefile(other):
            raise KitError(
                Code.USAGE_INVALID, "A store cannot be merged into itself.", remedy="Use `ingest-kit recheck`."
            )
        if trusts_nobody(rules.authority.root) and source.read(holds_verified):
            raise forgotten_root()
        sources = sources_of(source)
    with Store(database, create=True, retries=console.retries) as receiving:
        tally = judge_all(console, sources, rules, receiving, jobs)
    conclude(console, tally, rules, f"Merged into {store_label(store)}.")
    return exit_status(tally.codes())
