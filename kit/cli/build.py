"""`build`: writes a self-contained kit."""

import hashlib
from pathlib import Path

import click

from kit.cli.console import Console
from kit.cli.options import PATH, command, policy_option, trust_root_option
from kit.cli.verify import identity_of, show_identity
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.hashing import Hash
from kit.model.verdict import Output
from kit.portable import media
from kit.portable.integrity import verify_kit, verify_other
from kit.portable.platforms import PLATFORMS


class Built(Output):
    kit_version: str
    kit_hash: Hash
    trust_root_hash: Hash
    platform: str
    signed: bool
    size: int
    """In bytes, on the media."""
    checksums_sha256: str
    """The SHA-256 of the file SHA256SUMS."""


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
    if verify_kit().media:
        remedy = "Run `build` from the installed package or from a checkout."
        raise KitError(Code.USAGE_INVALID, "A kit does not hold the tools that build one.", remedy=remedy)
    from kit.portable.anchor import anchored_root
    from kit.portable.builder import build_kit
    from kit.portable.payload import host_platform

    target = PLATFORMS[platform] if platform else host_platform()
    if not console.json:
        console.say(f"Building for {target.name}. The first build downloads CPython and the libraries.", err=True)
    build_kit(out, target, trust_root or verify_kit().trust_root, policy, root_key)

    kit = verify_other(out)  # What is reported is what was read back.
    root = anchored_root(kit)
    with file_errors(shown_path(out)):
        size = sum(Path(path).stat().st_size for path in media.files_in(out).values())
        checksums = hashlib.sha256((out / media.CHECKSUMS).read_bytes()).hexdigest()
    if console.json:
        console.line(Built(kit.version, kit.hash, root.hash, kit.platform, bool(root_key), size, checksums))
        return
    show_identity(console, identity_of(kit, root))
    console.say(f"SHA256SUMS  {checksums}")
    console.say()
    console.say(f"Wrote {size / 1e6:.0f} MB to {shown_path(out)}. Copy that folder to the media, and send these values")
    console.say(f"another way. In the folder, `{target.invocation} verify` starts it, and README.txt is the guide.")
    if not root.content.entries:
        console.say("Its trust root trusts no signer. `--trust-root DIR` builds the site's own into the kit.")
