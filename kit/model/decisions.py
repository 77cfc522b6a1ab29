"""What a site decides about its inventory. Each decision is one entry of the history."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.hashing import Hash, TraceId
from kit.model.verdict import Party

_LONGEST_TEXT = 4000
GapKind = Literal["rejected", "unread", "empty", "partial", "unfinished", "unchecked"]


class _Decision(Struct, frozen=True, rename="camel", omit_defaults=True, tag_field="action", tag=str.lower):
    def counts(self) -> dict[str, int]:
        """How many things of each kind it names."""
        return {name: len(value) for name, value in asdict(self).items() if isinstance(value, tuple) and value}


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


class Dismiss(_Decision, frozen=True):
    gaps: tuple[DismissedGap, ...]
    reason: str


Decision = Retire | Restore | Rename | Dismiss
DecisionKind = Literal["retire", "restore", "rename", "dismiss"]
KINDS: dict[type[Decision], DecisionKind] = {Retire: "retire", Restore: "restore", Rename: "rename", Dismiss: "dismiss"}


def stated_text(text: str, option: str) -> str:
    """A reason, a label or a name."""
    if not text.strip() or len(text) > _LONGEST_TEXT:
        message = "The text is empty, or longer than 4,000 characters."
        raise KitError(Code.USAGE_INVALID, message, remedy="Say it in a sentence or two.", option=option)
    return text.strip().encode(errors="backslashreplace").decode()
