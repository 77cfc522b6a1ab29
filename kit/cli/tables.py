"""What the commands that print rows share."""

import sys
from collections.abc import Iterable, Sequence

import click

from kit.cli.console import Console
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.export.csv_text import Cell, csv_bytes
from kit.hashing import PREFIX
from kit.model.verdict import Provenance
from kit.text import visible

csv_option = click.option("--csv", is_flag=True, help="Print CSV.")


def wants_csv(console: Console, csv: bool) -> bool:
    if csv and console.json:
        raise KitError(Code.USAGE_INVALID, "`--csv` and `--json` exclude each other.", remedy="Give one of them.")
    return csv


def print_csv(console: Console, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    if sys.stdout is not None and sys.stdout.isatty():
        rows = ([visible(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    console.write(csv_bytes(header, rows))


def signers(provenance: Provenance) -> str:
    return ", ".join(signer.name for signer in provenance.signers)


def signed_by(provenance: Provenance) -> str:
    return f"signed by {signers(provenance)}" if provenance.verified else "unverified"


def short_id(hash_or_trace_id: str) -> str:
    return hash_or_trace_id.removeprefix(PREFIX)[:12]
