"""What `verify` and `build` say about a kit."""

from kit.hashing import Hash
from kit.model.verdict import Output
from kit.parsing.dates import Instant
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


def identity_of(kit: Media, root: TrustRoot) -> Identity:
    signed = kit.signature is not None
    return Identity(kit.version, kit.hash, True, root.hash, len(root.lineage), root.date, kit.platform, signed)
