"""An entry of the history: a run that changed something, a feed, or a decision."""

from typing import Literal

from kit.hashing import Hash
from kit.model.decisions import Decision, DecisionKind
from kit.model.feeds import FeedChange
from kit.model.verdict import Basis, Output
from kit.parsing.dates import Instant

RunKind = Literal["ingest", "merge", "upload", "recheck", "revocation", "removal"]


class Link(Output, kw_only=True):
    """What an entry's hash covers."""

    number: int
    kind: RunKind | DecisionKind | Literal["feed"]
    as_of: Instant | None
    label: str | None
    counts: dict[str, int]
    basis: Basis | None = None
    """Of a run: its kit, trust root and policy."""
    finished: bool = True
    previous: Hash | None
    recorded: Hash
    """The hash of the decision, of the feed, or of the list of the run's verdicts."""
    origin: Hash | None = None
    """Of a decision that a merge brought: the hash of its entry in the store where it was made."""


class HistoryEntry(Link, kw_only=True):
    hash: Hash
    decision: Decision | None = None
    feed_change: FeedChange | None = None
