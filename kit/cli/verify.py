"""`verify`: the identity of this kit or of another, and of its trust root."""

from pathlib import Path
from typing import Any

import click

from kit.cli.console import Console, Styled
from kit.cli.options import PATH, command, root_options
from kit.portable.identity import Identity

SCHEMAS = {"verify-output": Identity}


@command("verify")
@click.argument("other", type=PATH, required=False, metavar="[KIT]")
@root_options
def verify(console: Console, other: Path | None, **options: Any) -> None:
    """Check the kit and the trust root, and show their hashes.

    With KIT, check the kit in that folder without running it. It must be signed with the keys of the trust root in
    use here, or have the hash that --expect-kit-hash gives.
    """
    identity = console.open(**options).verify(other)
    if console.json:
        console.line(identity)
    else:
        show_identity(console, identity)


def show_identity(console: Console, kit: Identity) -> None:
    matches = "matches its signed manifest" if kit.signed else "matches its manifest"
    seal = Styled(matches, "green") if kit.sealed else Styled("unsealed: a source checkout", "yellow")
    console.say(f"Kit         {kit.kit_version}{f' for {kit.platform}' if kit.platform else ''}, ", seal)
    console.say(f"            {kit.kit_hash}")
    verified = Styled("signature verified", "green")
    console.say(f"Trust root  version {kit.trust_root_version} of {kit.trust_root_date}, ", verified)
    console.say(f"            {kit.trust_root_hash}")
