"""The unit of reading: a source gives documents, and a line for whatever else it holds."""

from collections.abc import Iterator
from typing import Protocol

from msgspec import Struct

from kit.errors.exception import KitError
from kit.model.arrival import Arrival
from kit.sources.reader import Reader


class SkippedFile(Struct, frozen=True):
    """A file that plainly is no document."""

    input: str
    reason: str
    input_hash: str | None = None


class Unread(Struct, frozen=True):
    """A file whose bytes could not be had."""

    input: str
    error: KitError


Found = Arrival | SkippedFile | Unread


class Source(Protocol):
    """Small and picklable, since a worker reads it."""

    @property
    def input(self) -> str:
        """No name that it gives sorts before this one."""

    @property
    def size(self) -> int:
        """About how many bytes reading it takes."""

    def read(self, reader: Reader) -> Iterator[Found]: ...


class KnownOutcome(Struct, frozen=True):
    """A source whose outcome was clear without reading it."""

    found: SkippedFile | Unread
    size: int = 0

    @property
    def input(self) -> str:
        return self.found.input

    def read(self, reader: Reader) -> Iterator[Found]:
        yield self.found
