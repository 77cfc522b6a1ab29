"""`list` and `show`: what the store holds."""

from pathlib import Path

import click

from kit.cli.console import Console
from kit.cli.options import command, store_option, store_path
from kit.store import reader
from kit.store.database import Store


@command("list")
@store_option
def list_documents(console: Console, store: Path | None) -> None:
    """List the stored documents."""
    with Store(store_path(store)) as opened:
        for arrival in opened.read(lambda db: reader.arrivals(db, "error_code IS NULL")):
            console.line(arrival.verdict)


@command("show")
@click.argument("identifier", metavar="ID")
@store_option
def show(console: Console, identifier: str, store: Path | None) -> None:
    """Show a document's normalized record."""
    with Store(store_path(store)) as opened:
        console.write(opened.read(lambda db: reader.record_bytes(db, reader.resolve(db, identifier))) + b"\n")
