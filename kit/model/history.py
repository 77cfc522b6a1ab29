"""An entry of the history: a run that changed something, a feed, or a decision."""

from typing import Literal

from kit.hashing import Hash
from kit.model.decisions import Decision, DecisionKind
from kit.model.verdict import Basis, Output
from kit.parsing.dates import Instant

RunKind = Literal["ingest", "merge", "upload", "recheck", "revocation"]


class Link(Output, kw_only=True):
    """What an entry's hash covers."""

    number: int
    kind: RunKind | DecisionKind
    as_of: Instant | None
    label: str | None
    counts: dict[str, int]
    basis: Basis | None = None
    """Of a run: its kit, trust root and policy."""
    finished: bool = True
    previous: Hash | None
    recorded: Hash
    """The hash of the decision, or of the list of the run's verdicts."""


class HistoryEntry(Link, kw_only=True):
    hash: Hash
    decision: Decision | None = None
