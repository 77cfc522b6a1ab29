"""`build`: writes a self-contained kit."""

from functools import partial
from pathlib import Path

import click

from kit.api import functions
from kit.api.site import Site
from kit.cli.console import Console
from kit.cli.options import PATH, command, policy_option, trust_root_option
from kit.cli.verify import show_identity
from kit.errors.exception import shown_path
from kit.portable import media
from kit.portable.identity import Built, Identity
from kit.portable.platforms import PLATFORMS

SCHEMAS = {"build-output": Built}


@command("build")
@click.argument("out", type=PATH)
@trust_root_option
@policy_option
@click.option("--platform", type=click.Choice(list(PLATFORMS)), help="The host that it is for. Default: one like this.")
@click.option("--root-key", type=PATH, multiple=True, metavar="FILE", help="Sign the manifest. May be repeated.")
def build(
    console: Console,
    out: Path,
    trust_root: Path | None,
    policy: Path | None,
    platform: str | None,
    root_key: tuple[Path, ...],
) -> None:
    """Write a kit into the folder OUT. It runs with nothing installed; building it needs the network."""
    notify = (lambda notice: None) if console.json else partial(console.say, err=True)
    built = functions.build(
        out, trust_root=trust_root, policy=policy, platform=platform, root_keys=root_key, notify=notify
    )
    if console.json:
        console.line(built)
        return
    root = Site(trust_root=out / media.TRUST_ROOT).trust_root()
    hashes = built.kit_hash, True, root.hash
    show_identity(
        console, Identity(built.kit_version, *hashes, len(root.lineage), root.date, built.platform, built.signed)
    )
    console.say(f"SHA256SUMS  {built.checksums_sha256}")
    console.say()
    size, start = f"{built.size / 1e6:.0f} MB", PLATFORMS[built.platform].invocation
    console.say(f"Wrote {size} to {shown_path(out)}. Copy that folder to the media, and send these values")
    console.say(f"another way. In the folder, `{start} verify` starts it, and README.txt is the guide.")
    if not root.content.entries:
        console.say("Its trust root trusts no signer. `--trust-root DIR` builds the site's own into the kit.")
