"""`product`: what the site runs."""

from pathlib import Path
from typing import Any

import click

from kit.cli.console import Console
from kit.cli.history import report_decision
from kit.cli.options import command, decision_options, store_option
from kit.cli.tables import short_id
from kit.inventory.product_list import ListedRelease, ProductLine, ProductTotalsLine
from kit.text import counted

_refs = click.argument("refs", metavar="REF...", nargs=-1, required=True)
_IDS_SHOWN = 3


@click.group()
def product() -> None:
    """List, retire, restore and rename products.

    A REF is a product as NAME or NAME@VERSION, a file's name, or an ID.
    """


@command("list", product)
@click.option("--all", "everything", is_flag=True, help="Retired releases and superseded documents too.")
@store_option
def list_products(console: Console, everything: bool, store: Path | None) -> None:
    """List the products, with their releases, signers, documents and open findings."""
    products, totals = console.open(store).product_list(all=everything)
    if console.json:
        for line in *map(ProductLine, products), ProductTotalsLine(totals):
            console.line(line)
        return
    if products:
        rows = ([listed.name, *_cells(release)] for listed in products for release in listed.releases)
        console.table(["PRODUCT", "RELEASE", "STATE", "SIGNED BY", "OPEN FINDINGS", "DOCUMENTS"], rows)
        console.say()
    hidden = [
        counted(n, what)
        for n, what in ((totals.retired, "retired release"), (totals.superseded, "superseded document"))
        if n
    ]
    more = f" `--all` also shows {' and '.join(hidden)}." if hidden and not everything else ""
    console.say(f"{counted(totals.products, 'product')}, {counted(totals.releases, 'release')}.{more}")


def _cells(release: ListedRelease) -> list[str | None]:
    ids = [short_id(one.input_hash) + (" (superseded)" if one.superseded_by else "") for one in release.documents]
    documents = ", ".join(ids[:_IDS_SHOWN]) + (f" and {len(ids) - _IDS_SHOWN:,} more" if ids[_IDS_SHOWN:] else "")
    signers = ", ".join(release.signers) or "unverified"
    return [release.version, release.state, signers, f"{release.open_findings:,}", documents]


@command("retire", product)
@_refs
@click.option("--older", is_flag=True, help="Only the releases that have a newer one.")
@decision_options
def retire(console: Console, refs: tuple[str, ...], older: bool, **options: Any) -> None:
    """Take releases that the site no longer runs out of the answers. Nothing is erased."""
    report_decision(console, console.open(**options).product_retire(*refs, older=older))


@command("restore", product)
@_refs
@decision_options
def restore(console: Console, refs: tuple[str, ...], **options: Any) -> None:
    """Bring retired releases back into the answers."""
    report_decision(console, console.open(**options).product_restore(*refs))


@command("rename", product)
@click.argument("ref")
@click.argument("name", metavar="NAME[@VERSION]")
@decision_options
def rename(console: Console, ref: str, name: str, **options: Any) -> None:
    """Give a product or a document the name that the site knows it by.

    A product's new name also holds for its later releases.
    """
    report_decision(console, console.open(**options).product_rename(ref, name))
