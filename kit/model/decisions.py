"""What a site decides about its inventory. Each decision is one entry of the history."""

from collections.abc import Mapping
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.hashing import Hash, TraceId, trace_id
from kit.model.record import VexStatus
from kit.model.verdict import Party
from kit.parsing.limits import past_fixed_limit

_LONGEST_TEXT = 4000
GapKind = Literal["rejected", "unread", "empty", "partial", "unfinished", "unchecked"]
Justification = Literal[
    "component_not_present",
    "vulnerable_code_not_present",
    "vulnerable_code_not_in_execute_path",
    "vulnerable_code_cannot_be_controlled_by_adversary",
    "inline_mitigations_already_exist",
]


class _Decision(Struct, frozen=True, rename="camel", omit_defaults=True, tag_field="action", tag=str.lower):
    def counts(self) -> dict[str, int]:
        """How many things of each kind it names."""
        return {name: len(value) for name, value in asdict(self).items() if isinstance(value, tuple) and value}

    def carried(self, entries: Mapping[int, int], runs: Mapping[int, int]) -> Self | None:
        """As another store must record it, given that store's numbers. None if it cannot go there.

        A field that is a whole number is taken for an entry's. A kind with other numbers says what becomes of them.
        """
        numbers = {name: entries.get(value) for name, value in asdict(self).items() if type(value) is int}
        return None if None in numbers.values() else replace(self, **numbers)


class Release(Struct, frozen=True, omit_defaults=True):
    product: str
    version: str | None = None

    def __str__(self) -> str:
        return f"{self.product}@{self.version}" if self.version else self.product


class NamedDocument(Struct, frozen=True, rename="camel"):
    """A document under one of its names."""

    input: str
    input_hash: Hash


class RetiredRelease(Struct, frozen=True, omit_defaults=True):
    release: Release
    signers: tuple[Party, ...]
    """Those known at the time. An empty one stands for unsigned documents."""
    documents: tuple[Hash, ...] = ()
    """Where no version tells this release from a later one: the documents that were meant."""


class Retire(_Decision, frozen=True):
    releases: tuple[RetiredRelease, ...]


class Restore(_Decision, frozen=True):
    releases: tuple[Release, ...]


class Rename(_Decision, frozen=True):
    """Of a whole `product`, its later releases included, or else of some `documents`."""

    to: Release
    product: str | None = None
    documents: tuple[NamedDocument, ...] = ()


class DismissedGap(Struct, frozen=True, rename="camel", omit_defaults=True):
    kind: GapKind
    input: str
    trace_id: TraceId
    run: int | None = None
    """Where no hash tells the file from the next one of its name: the run that it came in."""
    code: Code | None = None
    """A file that is later rejected for another cause, such as a revoked key, is a new gap."""


class Dismiss(_Decision, frozen=True):
    gaps: tuple[DismissedGap, ...]
    reason: str

    def carried(self, entries: Mapping[int, int], runs: Mapping[int, int]) -> Self | None:
        """A gap that is known only by its run is left out, unless that is an unfinished one which was carried."""
        moved = {run_trace_id(old): run_trace_id(new) for old, new in runs.items()}
        gaps = tuple(
            replace(gap, trace_id=moved.get(gap.trace_id, gap.trace_id))
            for gap in self.gaps
            if gap.run is None and (gap.kind != "unfinished" or gap.trace_id in moved)
        )
        return replace(self, gaps=gaps) if gaps else None


def run_trace_id(run: int) -> TraceId:
    """Names the gap of an ingest that did not finish."""
    return trace_id(None, f"run {run}")


class RemovedDocument(Struct, frozen=True, rename="camel", omit_defaults=True):
    input_hash: Hash
    first_run: int
    """Where it stands in the order if it is restored: bytes that arrive again must not supersede their correction."""
    side_files: tuple[Hash, ...] = ()
    """Those that were erased with it."""


class Remove(_Decision, frozen=True):
    documents: tuple[RemovedDocument, ...]
    reason: str
    verdicts: tuple[int, ...]
    """The ids of those that it erased, which earlier entries recorded."""
    taken_along: tuple[Hash, ...] = ()

    def carried(self, entries: Mapping[int, int], runs: Mapping[int, int]) -> None:
        """A merge erases nothing."""


class Readmit(_Decision, frozen=True):
    """`store restore`."""

    input_hash: Hash

    def carried(self, entries: Mapping[int, int], runs: Mapping[int, int]) -> None:
        """Nor does it undo the receiving store's removal."""


class PackageKey(Struct, frozen=True):
    """A package at a version, spelled alike whatever tool or format states it. What is not known is empty."""

    ecosystem: str
    name: str
    version: str
    artifact: str
    """What selects one of the package's files, such as a Maven classifier."""

    def __str__(self) -> str:
        return "@".join(filter(None, [self.name, self.version])) or "(no package named)"


class TriagedFinding(Struct, frozen=True):
    """A finding as it stood when it was decided."""

    document: NamedDocument
    version: str | None
    """Of the release."""
    signers: tuple[Party, ...]
    """An empty one stands for an unsigned document."""
    package: PackageKey
    aliases: tuple[str, ...]
    """The vulnerability's true aliases or, of an advisory about several CVEs, those."""


class Triage(_Decision, frozen=True):
    vulnerability: str
    product: str
    carries_over: bool
    """It was made on the product as a whole, and so holds for later releases."""
    status: VexStatus
    reason: str
    findings: tuple[TriagedFinding, ...]
    justification: Justification | None = None
    by: str | None = None

    @property
    def version(self) -> str | None:
        """Of the one release that it is about."""
        versions = {finding.version for finding in self.findings}
        return None if self.carries_over or len(versions) > 1 else versions.pop()


class Undo(_Decision, frozen=True):
    entry: int
    """Of a triage decision."""

    def carried(self, entries: Mapping[int, int], runs: Mapping[int, int]) -> Self | None:
        return replace(self, entry=entries[self.entry]) if self.entry in entries else None


Decision = Retire | Restore | Rename | Dismiss | Remove | Readmit | Triage | Undo
DecisionKind = Literal["retire", "restore", "rename", "dismiss", "remove", "triage", "undo"]
KINDS: dict[type[Decision], DecisionKind] = {
    Retire: "retire",
    Restore: "restore",
    Rename: "rename",
    Dismiss: "dismiss",
    Remove: "remove",
    Readmit: "restore",
    Triage: "triage",
    Undo: "undo",
}


def stated_text(text: str, option: str) -> str:
    """A reason, a label or a name."""
    remedy = "Say it in a sentence or two."
    if not text.strip():
        raise KitError(Code.USAGE_INVALID, "The text is empty.", remedy=remedy, option=option)
    if len(text) > _LONGEST_TEXT:
        error = past_fixed_limit("The text is longer than 4,000 characters.", remedy, "textCharacters", _LONGEST_TEXT)
        error.details["option"] = option
        raise error
    return text.strip().encode(errors="backslashreplace").decode()
