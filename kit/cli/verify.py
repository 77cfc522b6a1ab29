"""`verify`: the identity of this kit or of another, and of its trust root."""

from pathlib import Path
from typing import Any

import click

from kit.api.base import require_pinned
from kit.api.site import Site
from kit.cli.console import Console, Styled
from kit.cli.options import PATH, command, root_options
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.hashing import Hash
from kit.model.verdict import Output
from kit.parsing.dates import Instant
from kit.portable.integrity import verify_kit, verify_other
from kit.portable.media import Media
from kit.trust.root import TrustRoot


class Identity(Output):
    kit_version: str
    kit_hash: Hash
    sealed: bool
    trust_root_hash: Hash
    trust_root_version: int
    trust_root_date: Instant
    platform: str | None = None
    """Of a self-contained kit."""
    signed: bool | None = None
    """Whether a self-contained kit's manifest has a signature, which then was verified."""


SCHEMAS = {"verify-output": Identity}


@command("verify")
@click.argument("other", type=PATH, required=False, metavar="[KIT]")
@root_options
def verify(console: Console, other: Path | None, **options: Any) -> None:
    """Check the kit and the trust root, and show their hashes.

    With KIT, check the kit in that folder without running it. It must be signed with the keys of the trust root in
    use here, or have the hash that --expect-kit-hash gives.
    """
    if other:
        identity = _vouched_for(other, options)
    elif (kit := verify_kit()).media:
        identity = identity_of(kit.media, console.open(**options).rules().authority.root)
    else:
        root = console.open(**options).rules().authority.root
        identity = Identity(
            console.site.basis.kit_version, kit.hash, kit.sealed, root.hash, len(root.lineage), root.date
        )
    if console.json:
        console.line(identity)
    else:
        show_identity(console, identity)


def identity_of(kit: Media, root: TrustRoot) -> Identity:
    signed = kit.signature is not None
    return Identity(kit.version, kit.hash, True, root.hash, len(root.lineage), root.date, kit.platform, signed)


def _vouched_for(folder: Path, options: dict[str, Any]) -> Identity:
    from kit.portable.anchor import anchored_root, require_signed_by

    kit = verify_other(folder)
    its_root, pin = anchored_root(kit), options["expect_kit_hash"]
    require_pinned(kit.hash, pin, Stage.KIT)
    require_pinned(its_root.hash, options["expect_trust_root_hash"], Stage.TRUST_ROOT)
    if not pin and kit.signature is None:
        # Anybody can write a manifest, so agreeing with one shows nothing about where a kit came from.
        message = "The kit matches its manifest, but that is not signed."
        remedy = "Give the kit hash that its builder sent you as `--expect-kit-hash`, or build with `--root-key`."
        raise KitError(Code.NO_EVIDENCE, message, remedy=remedy, stage=Stage.KIT, fallbackOptions=["--expect-kit-hash"])
    if not pin:
        require_signed_by(kit, Site(trust_root=options["trust_root"]).trust_root())
    return identity_of(kit, its_root)


def show_identity(console: Console, kit: Identity) -> None:
    matches = "matches its signed manifest" if kit.signed else "matches its manifest"
    seal = Styled(matches, "green") if kit.sealed else Styled("unsealed: a source checkout", "yellow")
    console.say(f"Kit         {kit.kit_version}{f' for {kit.platform}' if kit.platform else ''}, ", seal)
    console.say(f"            {kit.kit_hash}")
    verified = Styled("signature verified", "green")
    console.say(f"Trust root  version {kit.trust_root_version} of {kit.trust_root_date}, ", verified)
    console.say(f"            {kit.trust_root_hash}")
