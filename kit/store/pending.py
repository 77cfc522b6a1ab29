"""What the pipeline hands to the store."""

from collections.abc import Callable
from functools import lru_cache

from blake3 import blake3
from msgspec import Struct

from kit.hashing import PREFIX, b3
from kit.model.arrival import Arrival
from kit.model.decisions import Release
from kit.model.record import Record
from kit.model.summary import RecordSummary
from kit.model.verdict import Verdict
from kit.parsing import compress, jsonio
from kit.parsing.limits import MIB
from kit.store.rows import Rows


class Blob(Struct, frozen=True):
    hash: str
    size: int
    packed: bytes | None
    """None if the store is known to hold these bytes."""

    @classmethod
    def of(cls, data: bytes) -> "Blob":
        return cls(b3(data), len(data), compress.pack(data))


class ArrivalHashes(Struct, frozen=True, omit_defaults=True):
    """An arrival with hashes in the place of bytes."""

    input: str
    hash: str
    side_files: tuple[tuple[str, str], ...] = ()
    carrier: "ArrivalHashes | None" = None

    def shared(self) -> list[str]:
        """The hashes of its side files and of the archives around it, which other arrivals may have too."""
        carried = [self.carrier.hash, *self.carrier.shared()] if self.carrier else []
        return [*carried, *(side_hash for _, side_hash in self.side_files)]


class PendingRecord(Struct, frozen=True):
    packed: bytes
    summary: RecordSummary
    rows: Rows
    reader: str = ""
    """Names the kit and policy that made it. Empty if its summary must not stand in for reading the document again."""


class Known(Struct, frozen=True):
    """What the store holds of a document, so that it need not be compressed or mapped again."""

    input_hash: str
    reader: str
    summary: bytes


class PendingVerdict(Struct, frozen=True):
    """A verdict, with what the store keeps beside it."""

    verdict: Verdict
    hashes: ArrivalHashes | None = None
    """None if the bytes were not read."""
    blobs: tuple[Blob, ...] = ()
    record: PendingRecord | None = None
    """None for a rejection, and if the store is known to hold the record."""
    rejected_release: Release | None = None
    """What a rejected document says that it describes."""
    is_postdated: bool = False
    """The document's own date lies in the future."""
    first_run: int | None = None
    """Of bytes that were erased: the run that first saw them."""


def pack_record(record: Record) -> tuple[bytes, str]:
    """Its canonical bytes compressed, and their hash. A large one becomes several frames, so it is never held whole."""
    hasher, frames, pending, size = blake3(), [], list[bytes](), 0
    for piece in jsonio.encode_in_pieces(record):
        if size > 4 * MIB:
            frames.append(compress.pack(b"".join(pending)))
            pending, size = [], 0
        hasher.update(piece)
        pending.append(piece)
        size += len(piece)
    return b"".join([*frames, compress.pack(b"".join(pending))]), PREFIX + hasher.hexdigest()


Pack = Callable[[bytes], Blob]


def packing_once() -> Pack:
    """For one run. Many arrivals share one carrier or checksum list, which must not be hashed and packed for each."""
    return lru_cache(maxsize=8)(Blob.of)


def hashes_of(arrival: Arrival, document: Blob, pack: Pack) -> tuple[ArrivalHashes, tuple[Blob, ...]]:
    """Describe an arrival whose own bytes are `document`, and give every blob that it takes to judge it again."""
    sides = [(pack if len(side.data) > 1 << 14 else Blob.of)(side.data) for side in arrival.side_files]
    carrier, carried = hashes_of(arrival.carrier, pack(arrival.carrier.data), pack) if arrival.carrier else (None, ())
    named = tuple((side.name, blob.hash) for side, blob in zip(arrival.side_files, sides, strict=True))
    return ArrivalHashes(arrival.input, document.hash, named, carrier), (document, *sides, *carried)
