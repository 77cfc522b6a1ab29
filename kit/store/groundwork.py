"""What questions about vulnerabilities need to know of every package and document, worked out ahead by a writer.

It is one value, and optional: a question works out whatever it lacks. Packages and documents never change under their
ids, so it stays true for as long as its stamp does.
"""

from collections.abc import Iterable
from typing import TypeVar

from msgspec import Raw, Struct

from kit.hashing import b3
from kit.model.feeds import Feed
from kit.parsing import jsonio
from kit.store.table import damaged, decoded

T = TypeVar("T", bound=Struct)
RATING_KINDS = "kev", "epss"
"""These feeds name no package."""


class Tally(Struct, frozen=True, array_like=True, gc=False):
    """What the feeds can check in one document."""

    packages: int
    unchecked: tuple[tuple[str, int], ...]
    """Each cause, with its number of packages."""
    is_gap: bool


class Groundwork(Struct, frozen=True):
    last_package: int = 0
    named: dict[str, list[int]] = {}
    """By each name that an advisory has for some, the packages up to `last_package` that are looked up under it."""
    tallied: list[tuple[Tally, list[int]]] = []
    """Each tally, with the documents that have it."""

    def tallies(self) -> dict[int, Tally]:
        return {document: tally for tally, documents in self.tallied for document in documents}


class _Sealed(Struct, frozen=True):
    stamp: str
    hash: str
    body: Raw


def stamp_of(kit_hash: str, generation: int, feeds: Iterable[Feed]) -> str:
    """Of all that groundwork rests on: the rules, the meaning of ids, and the feeds."""
    return b3(jsonio.encode((kit_hash, generation, [feed for feed in feeds if feed.kind not in RATING_KINDS])))


def sealed(worked_out: Struct, stamp: str) -> bytes:
    body = jsonio.encode(worked_out)
    return jsonio.encode(_Sealed(stamp, b3(stamp.encode() + body), Raw(body)))


def unsealed(value: bytes | None, stamp: str, kind: type[T]) -> T:
    """Empty if there is none, or it has another stamp."""
    if not value:
        return kind()
    stored = decoded(value, _Sealed)
    if stored.hash != b3(stored.stamp.encode() + (body := bytes(stored.body))):
        raise damaged()
    return decoded(body, kind) if stored.stamp == stamp else kind()
