"""`verify`: the kit's and the trust root's identity."""

from typing import Any

from kit.cli.console import Console, Styled
from kit.cli.options import command
from kit.cli.rules import load_rules, root_options
from kit.dates import Instant
from kit.hashing import Hash
from kit.integrity import verify_kit
from kit.verdict import Output


class Identity(Output):
    kit_version: str
    kit_hash: Hash
    sealed: bool
    trust_root_hash: Hash
    trust_root_version: int
    trust_root_date: Instant


SCHEMAS = {"verify-output": Identity}


@command("verify")
@root_options
def verify(console: Console, **options: Any) -> None:
    """Check the kit and the trust root, and show their hashes."""
    rules, kit = load_rules(console, **options), verify_kit()
    root = rules.authority.root
    if console.json:
        console.line(Identity(rules.basis.kit_version, kit.hash, kit.sealed, root.hash, len(root.lineage), root.date))
        return
    seal = Styled("matches its manifest", "green") if kit.sealed else Styled("unsealed: a source checkout", "yellow")
    console.say(f"Kit         {rules.basis.kit_version}, ", seal)
    console.say(f"            {kit.hash}")
    console.say(f"Trust root  version {len(root.lineage)} of {root.date}, ", Styled("signature verified", "green"))
    console.say(f"            {root.hash}")
