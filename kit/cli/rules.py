"""From options to the rules of a run: the pins, the policy, the trust root and the date."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import click
from msgspec.structs import replace

from kit.cli.console import Console
from kit.cli.options import DATE_OR_TODAY, HASH, PATH, check_kit, together
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during, file_errors, shown_path
from kit.ingest.pipeline import Rules
from kit.model.policy import Policy
from kit.parsing.dates import rfc3339, start_of_day
from kit.portable.integrity import verify_kit
from kit.trust.evidence import Authority
from kit.trust.root import TrustRoot, load_root
from kit.trust.verify import check_authority

trust_root_option = click.option(
    "--trust-root", type=PATH, metavar="DIR", help="The trust root. Default: the one that came with the kit."
)
root_options = together(
    trust_root_option,
    click.option("--as-of", type=DATE_OR_TODAY, help="Judge at this date, or `today`. Default: the trust root's."),
    click.option("--expect-kit-hash", type=HASH, help="Stop unless the kit has this hash."),
    click.option("--expect-trust-root-hash", type=HASH, help="Stop unless the trust root has this hash."),
)
policy_option = click.option("--policy", type=PATH, metavar="FILE", help="A YAML policy file.")
rules_options = together(
    root_options,
    policy_option,
    click.option("--require-signature", is_flag=True, help="Reject what no trusted key signed."),
    click.option("--allow-untrusted", is_flag=True, help="Treat an unknown signer's document as unsigned."),
    click.option("--strict", is_flag=True, help="Also hold each document to its official schema."),
)
"""Their values are the keyword arguments of `load_rules`."""
POLICY_FLAGS = ("require_signature", "allow_untrusted", "strict")


def load_policy(path: Path | None) -> Policy:
    path = path or verify_kit().policy
    if path is None:
        return Policy()
    from kit.model.policy_file import parse_policy

    with file_errors(shown_path(path)):
        return parse_policy(path.read_bytes())


def load_trust_root(folder: Path | None) -> TrustRoot:
    """The root that was named, or else the kit's own."""
    kit = verify_kit()
    if folder or not kit.media:
        return load_root(folder or kit.trust_root)
    from kit.portable.anchor import anchored_root

    return anchored_root(kit.media)


def load_rules(
    console: Console,
    *,
    trust_root: Path | None = None,
    as_of: datetime | Literal["today"] | None = None,
    expect_kit_hash: str | None = None,
    expect_trust_root_hash: str | None = None,
    policy: Path | None = None,
    require_signature: bool = False,
    allow_untrusted: bool = False,
    strict: bool = False,
) -> Rules:
    kit = check_kit(console)
    require_pinned(kit.hash, expect_kit_hash, Stage.KIT)

    in_force = load_policy(policy).with_flags(
        require_signature=require_signature, allow_untrusted=allow_untrusted, strict=strict
    )
    console.basis, console.retries = replace(console.basis, policy_hash=in_force.hash()), in_force.retries

    root = load_trust_root(trust_root)
    now = datetime.now(UTC)
    stated = start_of_day(now) if as_of == "today" else as_of
    authority = Authority(root, in_force, stated or datetime.fromisoformat(root.date), None if stated else now)
    console.basis = replace(console.basis, trust_root_hash=root.hash, as_of=rfc3339(authority.as_of))
    require_pinned(root.hash, expect_trust_root_hash, Stage.TRUST_ROOT)
    with during(Stage.TRUST_ROOT):
        check_authority(authority)
    return Rules(console.basis, authority, as_of == "today")


def require_pinned(actual: str, expected: str | None, stage: Stage) -> None:
    if expected and actual != expected:
        message = f"The {'kit' if stage is Stage.KIT else 'trust root'} is not the one that was expected."
        raise KitError(Code.HASH_MISMATCH, message, stage=stage, expected=expected, actual=actual)
