"""`trust`: makes, shows and changes a trust root."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from kit.cli.console import Console, Styled
from kit.cli.options import DATE, PATH, command, store_label, store_option, together
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, shown_path
from kit.hashing import Hash
from kit.model.verdict import Output
from kit.parsing.dates import Instant, rfc3339, start_of_day
from kit.portable import media
from kit.text import counted
from kit.trust import edit, entries, materials, scopes
from kit.trust.identities import Keyless
from kit.trust.root import Entry, Kind, TrustRoot, end_of, load_root


class Listed(Output):
    kind: Kind
    id: str
    name: str
    algorithm: str
    status: str
    """At the root's date: trusted, revoked, weak, unsupported, expired or not yet valid. A CRL is `in force`."""
    identity: str | None
    issuer: str | None
    not_after: Instant | None
    scopes: list[str]
    vex_for: tuple[str, ...] = ()


class RootState(Output):
    """A trust root, with all its entries for `list` and the changed ones for other commands."""

    trust_root_hash: Hash
    version: int
    date: Instant
    expires: Instant | None
    threshold: int
    root_keys: list[str]
    entries: list[Listed]


SCHEMAS = {"trust-output": RootState}


@click.group()
def trust() -> None:
    """Make, show and change a trust root."""


_folder = click.argument("folder", type=PATH, metavar="DIR")
_signing = together(
    _folder,
    click.option(
        "--root-key",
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
def init(console: Console, folder: Path, threshold: int | None, ask_passphrase: bool, **options: Any) -> None:
    """Make a trust root that trusts nobody yet. A root key file that is absent is made."""
    signing = _signed_with(**options)
    _report(console, edit.init(folder, edit.Officers(signing.key_files, threshold, ask_passphrase), signing), [])


@command("add", trust)
@_signing
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE...")
@click.option("--not-after", type=DATE, help="When these keys stop being trusted.")
@click.option("--scope", multiple=True, metavar="GLOB", help="Trust these keys only for input paths that match.")
@click.option("--vex-for", multiple=True, metavar="GLOB", help="Let these keys overrule findings in paths that match.")
@click.option("--no-vex-for", is_flag=True, help="Take back what `--vex-for` gave these keys.")
@click.option("--identity", metavar="ID", help="With a Sigstore root: whom the certificate must name. It may end in *.")
@click.option("--issuer", metavar="URL", help="With a Sigstore root: who must have vouched for that identity.")
def add(
    console: Console,
    folder: Path,
    files: Sequence[Path],
    not_after: datetime | None,
    scope: Sequence[str],
    vex_for: Sequence[str],
    no_vex_for: bool,
    identity: str | None,
    issuer: str | None,
    **options: Any,
) -> None:
    """Trust vendors' keys.

    A FILE holds public keys, CA certificates, CRLs or OpenPGP keys, or is a Sigstore trusted_root.json or .jsonl.
    """
    if vex_for and no_vex_for:
        raise KitError(Code.USAGE_INVALID, "`--vex-for` and `--no-vex-for` contradict.", remedy="Give one of them.")
    keyless = Keyless(identity, issuer) if identity and issuer else None
    # `keys/*` may take in a folder, whose content nobody chose to trust.
    chosen = [file for file in files if not file.is_dir()] or files
    new = [entry for file in chosen for entry in materials.read(file, keyless)]
    if (identity or issuer) and not any(entry.kind == "sigstore" for entry in new):
        message = "`--identity` and `--issuer` apply only to a Sigstore trusted_root.json."
        raise KitError(Code.USAGE_INVALID, message, remedy="Leave them out. `--scope` limits any kind of key.")
    ends, globs = rfc3339(not_after) if not_after else None, list(dict.fromkeys(map(scopes.normalized, scope)))
    speaks_for = [*dict.fromkeys(scopes.normalized(g, "--vex-for") for g in vex_for)] if vex_for or no_vex_for else None
    signing = _signed_with(**options)
    root = edit.amend(folder, signing, lambda present: entries.added(present, new, ends, globs, speaks_for))
    for file in files:
        if file not in chosen:
            console.say(f"Left out the folder {shown_path(file)}: name its files to trust them.", err=True)
    ids = {entry.id for entry in new}
    _report(console, root, [entry for entry in root.content.entries if entry.id in ids])
    if globs and not console.json:
        console.say("With a scoped key in the root, every document needs a signature.")
    if speaks_for is not None and not console.json:
        console.say("A store follows this from its next `ingest` or `recheck` with this root.")


@command("revoke", trust)
@_signing
@click.argument("key", metavar="KEY")
def revoke(console: Console, folder: Path, key: str, **options: Any) -> None:
    """Revoke a key for all dates. KEY is an id, a name, or a public key or certificate file."""
    before = load_root(folder).content.entries
    root = edit.amend(folder, _signed_with(**options), lambda present: entries.revoked(present, key))
    _report(console, root, [entry for entry in root.content.entries if entry.revoked and entry not in before])
    if not console.json:
        console.say("Run `ingest-kit recheck` with this root to judge what is stored again.")


@command("rotate", trust)
@_signing
@click.option(
    "--new-root-key", type=PATH, required=True, multiple=True, metavar="FILE", help="A new root key. Made if absent."
)
@_officers
def rotate(
    console: Console,
    folder: Path,
    new_root_key: Sequence[Path],
    threshold: int | None,
    ask_passphrase: bool,
    **options: Any,
) -> None:
    """Replace the root keys. The old and the new ones both sign the new version."""
    _require_outside_kits(new_root_key)
    officers = edit.Officers(new_root_key, threshold, ask_passphrase)
    _report(console, edit.rotate(folder, officers, _signed_with(**options)), [])


@command("renew", trust)
@_signing
def renew(console: Console, folder: Path, **options: Any) -> None:
    """Sign the same entries again with a new date or expiry."""
    _report(console, edit.amend(folder, _signed_with(**options), lambda present: present), [])


@command("list", trust)
@click.argument("folder", type=PATH, metavar="[DIR]", required=False)
@click.option(
    "--trust-root", type=PATH, metavar="DIR", help="The same as DIR. Default: the one that came with the kit."
)
def list_entries(console: Console, folder: Path | None, trust_root: Path | None) -> None:
    """Show whom a trust root trusts."""
    root = console.open(trust_root=folder or trust_root).trust_root()
    _report(console, root, root.content.entries, "Trust root, version")
    if not console.json and not root.content.entries:
        console.say("It trusts nobody.")


@command("reset", trust)
@_folder
@store_option
def reset(console: Console, folder: Path, store: Path | None) -> None:
    """Start a store anew with this trust root. It forgets the root that it has seen, and keeps its documents."""
    site = console.open(store, trust_root=folder)
    site.trust_reset()
    _report(console, site.trust_root(), [], f"The store {store_label(store)} now holds to version")
    if not console.json:
        console.say("Run `ingest-kit recheck` with this root to judge what is stored again.")


def _signed_with(root_key: Sequence[Path], date: datetime | None, expires: datetime | None) -> edit.Signing:
    _require_outside_kits(root_key)
    dated = rfc3339(date or start_of_day(datetime.now(UTC)))
    return edit.Signing(root_key, dated, rfc3339(expires) if expires else None)


def _require_outside_kits(key_files: Sequence[Path]) -> None:
    package = Path(os.path.realpath(media.__file__)).parent
    for file in key_files:
        for above in Path(os.path.realpath(file)).parents:
            if above == package or all(os.path.exists(above / name) for name in (media.MANIFEST, media.PAYLOAD)):
                message, remedy = (
                    "A root key must not lie inside a kit, which is handed out.",
                    "Keep it somewhere else.",
                )
                raise KitError(Code.USAGE_INVALID, message, remedy=remedy, file=shown_path(file))


def _status(entry: Entry, date: str) -> str:
    if entry.kind == "crl":
        return "in force"
    if entry.revoked or entry.weak:
        return "revoked" if entry.revoked else "weak"
    if entry.kind == "openpgp":
        from kit.trust import pgp_keys

        if not pgp_keys.can_be_checked(entry):
            return "unsupported"
    if (ends := end_of(entry)) and ends <= date:
        return "expired"
    return "not yet valid" if (entry.valid_from or "")[:10] > date[:10] else "trusted"


def _listed(e: Entry, date: str) -> Listed:
    status = _status(e, date)
    return Listed(e.kind, e.id, e.name, e.algorithm, status, e.identity, e.issuer, end_of(e), [*e.scopes], e.vex_for)


def _report(console: Console, root: TrustRoot, shown: Sequence[Entry], opening: str = "Wrote version") -> None:
    content, key_ids = root.content, [key.id for key in root.content.root_keys]
    listed = [_listed(entry, root.date) for entry in shown]
    if console.json:
        console.line(
            RootState(root.hash, content.version, root.date, content.expires, content.threshold, key_ids, listed)
        )
        return
    expiry = f"expires {content.expires[:10]}" if content.expires else "never expires"
    console.say(Styled(f"{opening} {content.version}", bold=True), f" of {root.date[:10]}, which {expiry}.")
    console.say(f"  Hash       {root.hash}")
    short_ids = ", ".join(key_id[:16] for key_id in key_ids)
    console.say(f"  Signed by  {content.threshold} of {counted(len(key_ids), 'root key')}: {short_ids}")
    if listed:
        console.say()
        console.table(("ID", "KIND", "ALGORITHM", "STATUS", "UNTIL", "SCOPE", "NAME"), map(_row, listed))


def _row(entry: Listed) -> tuple[str | None, ...]:
    whom = f"{entry.identity} by {entry.issuer}" if entry.kind == "sigstore" else entry.identity or entry.issuer
    until, name = entry.not_after and entry.not_after[:10], f"{entry.name}: {whom}" if whom else entry.name
    globs = [*entry.scopes, *([f"(VEX for {' '.join(entry.vex_for)})"] if entry.vex_for else [])]
    return entry.id[:16], entry.kind, entry.algorithm, entry.status, until, " ".join(globs), name
