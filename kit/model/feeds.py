"""A feed as the store holds it, and the lines of the `feed` commands."""

from typing import Literal

from kit.hashing import Hash
from kit.model.verdict import Basis, ErrorLine, Failure, Notice, Output, Provenance, Signer, Skipped
from kit.parsing.dates import Instant

FeedKind = Literal["osv", "kev", "epss", "nvd", "cve"]


class Feed(Output, kw_only=True):
    name: str
    kind: FeedKind
    date: Instant | None
    """The newest in its records that did not lie in the future."""
    records: int
    withdrawn: int
    """Those of its records that their publisher took back."""
    unreadable: int
    """Records that could not be read. Those that still name a package are among `records` too."""
    covers: list[str]
    """The ecosystems and releases for which finding nothing means something, such as `Debian:12`."""
    ecosystems: list[str]
    """All that its records name packages in."""
    provenance: Provenance
    revoked: tuple[Signer, ...] = ()
    """Its signers, once a trust root may have revoked one. It then still matches, but covers nothing."""
    entry: int
    """The entry of the history that added this snapshot."""
    snapshot_hash: Hash
    """Of its records as they came, however they were packed."""
    rows_hash: Hash
    reader_version: int
    basis: Basis


class FeedChange(Output):
    """What an entry of the history records."""

    action: Literal["added", "replaced", "removed", "revoked"]
    feed: Feed
    contested: tuple[str, ...] = ()
    """The records that it changed or dropped, and on which the snapshot before disagreed with another feed."""


class BadRecord(Output):
    input: str
    reason: str


class AddedFeed(Output, kw_only=True):
    status: Literal["added", "replaced", "unchanged"]
    feed: Feed
    warnings: list[Notice]
    bad_records: list[BadRecord]
    """The first few."""


class FeedVerdict(Output):
    """One snapshot's line, or that of a file which is in none. It has one of `result`, `error` and `skipped`."""

    input: str
    """Its first file."""
    result: AddedFeed | None = None
    error: Failure | None = None
    skipped: Skipped | None = None


class FeedSummary(Output):
    added: int
    replaced: int
    unchanged: int
    rejected: int
    skipped: int


class FeedSummaryLine(Output):
    summary: FeedSummary


class FeedLine(Output):
    feed: Feed


SCHEMAS = {"feed-add-output": (FeedVerdict, FeedSummaryLine, ErrorLine), "feed-list-output": FeedLine}
