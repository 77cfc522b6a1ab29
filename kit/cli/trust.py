"""`trust`: makes, shows and changes a trust root."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from kit.api import trust as api
from kit.api.trust import RootState, TrustEntry
from kit.cli.console import Console, Styled
from kit.cli.options import DATE, PATH, command, store_label, store_option, together
from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.text import counted

SCHEMAS = {"trust-output": RootState}


@click.group()
def trust() -> None:
    """Make, show and change a trust root."""


_folder = click.argument("folder", type=PATH, metavar="DIR")
_signing = together(
    _folder,
    click.option(
        "--root-key",
        "root_keys",
        type=PATH,
        required=True,
        multiple=True,
        metavar="FILE",
        help="A key that signs the trust root. Its passphrase is asked for, or read from INGEST_KIT_PASSPHRASE.",
    ),
    click.option("--date", type=DATE, help="The new version's date. Default: today."),
    click.option("--expires", type=DATE, help="When the trust root expires. Default: as before, or never."),
)
_officers = together(
    click.option("--threshold", type=click.IntRange(1), help="How many root keys must sign each version."),
    click.option("--ask-passphrase", is_flag=True, help="Protect a key that is made with a passphrase."),
)


@command("init", trust)
@_signing
@_officers
def init(console: Console, folder: Path, **options: Any) -> None:
    """Make a trust root that trusts nobody yet. A root key file that is absent is made."""
    _report(console, api.trust_init(folder, **options))


@command("add", trust)
@_signing
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--not-after", type=DATE, help="When these keys stop being trusted.")
@click.option(
    "--scope", "scopes", multiple=True, metavar="GLOB", help="Trust these keys only for input paths that match."
)
@click.option("--vex-for", multiple=True, metavar="GLOB", help="Let these keys overrule findings in paths that match.")
@click.option("--no-vex-for", is_flag=True, help="Take back what `--vex-for` gave these keys.")
@click.option("--identity", metavar="ID", help="With a Sigstore root: whom the certificate must name. It may end in *.")
@click.option("--issuer", metavar="URL", help="With a Sigstore root: who must have vouched for that identity.")
def add(
    console: Console, folder: Path, files: Sequence[Path], vex_for: Sequence[str], no_vex_for: bool, **options: Any
) -> None:
    """Trust suppliers' keys.

    A FILE holds public keys, CA certificates, CRLs or OpenPGP keys, or is a Sigstore trusted_root.json or .jsonl.
    """
    if vex_for and no_vex_for:
        raise KitError(Code.USAGE_INVALID, "`--vex-for` and `--no-vex-for` contradict.", remedy="Give one of them.")
    speaks_for, notify = vex_for if vex_for or no_vex_for else None, partial(console.say, err=True)
    _report(console, api.trust_add(folder, *files, vex_for=speaks_for, notify=notify, **options))
    if options["scopes"] and not console.json:
        console.say("With a scoped key in the root, every document needs a signature.")
    if speaks_for is not None and not console.json:
        console.say("A store follows this from its next `ingest` or `recheck` with this root.")


@command("revoke", trust)
@_signing
@click.argument("key", metavar="KEY")
def revoke(console: Console, folder: Path, key: str, **options: Any) -> None:
    """Revoke a key for all dates. KEY is an id, a name, or a public key or certificate file."""
    _report(console, api.trust_revoke(folder, key, **options))
    if not console.json:
        console.say("Run `ingest-kit recheck` with this root to judge what is stored again.")


@command("rotate", trust)
@_signing
@click.option(
    "--new-root-key",
    "new_root_keys",
    type=PATH,
    required=True,
    multiple=True,
    metavar="FILE",
    help="A new root key. Made if absent.",
)
@_officers
def rotate(console: Console, folder: Path, **options: Any) -> None:
    """Replace the root keys. The old and the new ones both sign the new version."""
    _report(console, api.trust_rotate(folder, **options))


@command("renew", trust)
@_signing
def renew(console: Console, folder: Path, **options: Any) -> None:
    """Sign the same entries again with a new date or expiry."""
    _report(console, api.trust_renew(folder, **options))


@command("list", trust)
@click.argument("folder", type=PATH, metavar="[DIR]", required=False)
@click.option(
    "--trust-root", type=PATH, metavar="DIR", help="The same as DIR. Default: the one that came with the kit."
)
def list_entries(console: Console, folder: Path | None, trust_root: Path | None) -> None:
    """Show whom a trust root trusts."""
    root = api.trust_list(folder or trust_root)
    _report(console, root, "Trust root, version")
    if not console.json and not root.entries:
        console.say("It trusts nobody.")


@command("reset", trust)
@_folder
@store_option
def reset(console: Console, folder: Path, store: Path | None) -> None:
    """Start a store anew with this trust root. It forgets the root that it has seen, and keeps its documents."""
    console.open(store, trust_root=folder).trust_reset()
    _report(
        console, replace(api.trust_list(folder), entries=[]), f"The store {store_label(store)} now holds to version"
    )
    if not console.json:
        console.say("Run `ingest-kit recheck` with this root to judge what is stored again.")


def _report(console: Console, root: RootState, opening: str = "Wrote version") -> None:
    if console.json:
        console.line(root)
        return
    expiry = f"expires {root.expires[:10]}" if root.expires else "never expires"
    console.say(Styled(f"{opening} {root.version}", bold=True), f" of {root.date[:10]}, which {expiry}.")
    console.say(f"  Hash       {root.trust_root_hash}")
    short_ids = ", ".join(key_id[:16] for key_id in root.root_keys)
    console.say(f"  Signed by  {root.threshold} of {counted(len(root.root_keys), 'root key')}: {short_ids}")
    if root.entries:
        console.say()
        console.table(("ID", "KIND", "ALGORITHM", "STATUS", "UNTIL", "SCOPE", "NAME"), map(_row, root.entries))


def _row(entry: TrustEntry) -> tuple[str | None, ...]:
    whom = f"{entry.identity} by {entry.issuer}" if entry.kind == "sigstore" else entry.identity or entry.issuer
    until, name = entry.not_after and entry.not_after[:10], f"{entry.name}: {whom}" if whom else entry.name
    globs = [*entry.scopes, *([f"(VEX for {' '.join(entry.vex_for)})"] if entry.vex_for else [])]
    return entry.id[:16], entry.kind, entry.algorithm, entry.status, until, " ".join(globs), name
