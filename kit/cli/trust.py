"""`trust`: makes and changes a trust root."""

from datetime import UTC, datetime
from pathlib import Path

import click

from kit.cli.console import Console
from kit.cli.options import DATE, PATH, command, together
from kit.dates import rfc3339
from kit.trust import edit
from kit.trust.root import TrustRoot


@click.group()
def trust() -> None:
    """Make and change a trust root."""


_signing = together(
    click.option("--root-key", type=PATH, required=True, metavar="FILE", help="The key that signs the trust root."),
    click.option("--date", type=DATE, help="The new version's date. Default: today."),
)


@command("init", trust)
@click.argument("folder", type=PATH, metavar="DIR")
@_signing
def init(console: Console, folder: Path, root_key: Path, date: datetime | None) -> None:
    """Make a trust root that trusts nobody yet."""
    _report(console, edit.init(folder, root_key, _dated(date)))


@command("add", trust)
@click.argument("folder", type=PATH, metavar="DIR")
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE...")
@_signing
@click.option("--not-after", type=DATE, help="When the keys stop being trusted.")
def add(
    console: Console, folder: Path, files: list[Path], root_key: Path, date: datetime | None, not_after: datetime | None
) -> None:
    """Trust vendors' public keys."""
    _report(console, edit.add(folder, files, root_key, _dated(date), rfc3339(not_after) if not_after else None))


def _dated(date: datetime | None) -> str:
    return rfc3339(date or datetime.now(UTC).replace(hour=0, minute=0, second=0))


def _report(console: Console, root: TrustRoot) -> None:
    if console.json:
        console.line({"trustRootHash": root.hash, "version": len(root.lineage)})
    else:
        console.say(f"Wrote version {len(root.lineage)} of the trust root: {root.hash}")
