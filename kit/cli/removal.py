"""`store remove` and `store restore`."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from kit.cli.console import Console, Styled
from kit.cli.history import report_decision
from kit.cli.options import command, decision_options
from kit.cli.tables import short_id

if TYPE_CHECKING:
    from kit.inventory.removal import Erased


@command("remove")
@click.argument("refs", metavar="REF...", nargs=-1, required=True)
@click.option("--reason", required=True, metavar="TEXT", help="Why. It stays in the history for good.")
@click.option("--yes", is_flag=True, help="Do not ask first on a terminal.")
@decision_options
def remove(console: Console, refs: tuple[str, ...], reason: str, yes: bool, **options: Any) -> None:
    """Erase documents from the store's file, under all their names. This cannot be undone."""
    asks = not yes and sys.stdin is not None and sys.stdin.isatty()
    removed = console.open(**options).store_remove(*refs, reason=reason, confirm=partial(_confirm, console, asks))
    if console.json:
        console.line(removed)
        return
    if not removed.erased.documents:
        console.say("It was removed already.")
    report_decision(console, removed.entry)


def _confirm(console: Console, asks: bool, erased: "Erased") -> bool:
    if asks or not console.json:
        say = partial(console.say, err=asks)
        parts = {
            "To be erased:": erased.documents,
            "Taken along with their signed archive or side file, and gaps until they arrive again:": erased.taken_along,
            "Kept, but with the same record or release, and perhaps the same text:": erased.similar,
        }
        for title, documents in parts.items():
            if documents:
                say(Styled(title, bold=True))
            for document in documents:
                say(f"  {short_id(document.input_hash)}  {document.input}")
        for name in erased.shared_side_files:
            say(f"Kept, since other documents need it: {name}")
    if asks:
        console.write(b"Erase these for good? [y/N] ", err=True)
    return not asks or sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")


@command("restore")
@click.argument("identifier", metavar="ID")
@decision_options
def restore(console: Console, identifier: str, **options: Any) -> None:
    """Let a removed document be stored when it next arrives."""
    report_decision(console, console.open(**options).store_restore(identifier))
