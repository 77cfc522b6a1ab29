"""What the pipeline hands to the store."""

from functools import lru_cache
from typing import NamedTuple

from blake3 import blake3
from msgspec import Struct

from kit.hashing import PREFIX, b3
from kit.model.arrival import Arrival
from kit.model.record import Record
from kit.model.verdict import Verdict
from kit.parsing import compress, jsonio
from kit.parsing.limits import MIB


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


class Headline(NamedTuple):
    """What a document's row repeats of its record, so that a listing need not decode it."""

    output_hash: str
    format: str
    subject_name: str | None
    subject_version: str | None
    component_count: int
    vulnerability_count: int
    inventory: bool

    @classmethod
    def of(cls, record: Record, output_hash: str) -> "Headline":
        name, version = (record.subject.name, record.subject.version) if record.subject else (None, None)
        vulnerabilities = {finding.id for finding in record.findings if not finding.suppressed}
        return cls(
            output_hash, record.format, name, version, len(record.components), len(vulnerabilities), record.inventory
        )


class Normalized(Struct, frozen=True):
    """A record, ready to be written."""

    packed: bytes
    terms: str
    headline: Headline
    digest: bytes
    reader: str
    """Names the kit and policy that made `digest`. Empty if it must not stand in for reading the document again."""


class Known(Struct, frozen=True):
    """What the store holds of a document, so that it need not be compressed or mapped again."""

    input_hash: str
    reader: str
    digest: bytes


class PendingVerdict(Struct, frozen=True):
    verdict: Verdict
    evidence: ArrivalHashes | None = None
    """None if the bytes could not be read."""
    blobs: tuple[Blob, ...] = ()
    normalized: Normalized | None = None
    """None for a rejection, and if the store is known to hold the record."""


def pack_record(record: Record) -> tuple[bytes, str]:
    """Its canonical bytes compressed, and their hash. A large one becomes several frames, so it is never held whole."""
    hasher, frames, pending = blake3(), [], bytearray()
    for piece in jsonio.encode_in_pieces(record):
        if len(pending) > 4 * MIB:
            frames.append(compress.pack(pending))
            pending.clear()
        hasher.update(piece)
        pending += piece
    return b"".join([*frames, compress.pack(pending)]), PREFIX + hasher.hexdigest()


_shared_blob = lru_cache(maxsize=8)(Blob.of)
"""Many arrivals share one carrier or checksum list, which must not be hashed and packed for each."""


def evidence_of(arrival: Arrival, document: Blob) -> tuple[ArrivalHashes, tuple[Blob, ...]]:
    """Describe an arrival whose own bytes are `document`, and give every blob that it takes to judge it again."""
    sides = [(_shared_blob if len(side.data) > 1 << 14 else Blob.of)(side.data) for side in arrival.side_files]
    carrier, carried = (
        evidence_of(arrival.carrier, _shared_blob(arrival.carrier.data)) if arrival.carrier else (None, ())
    )
    named = tuple((side.name, blob.hash) for side, blob in zip(arrival.side_files, sides, strict=True))
    return ArrivalHashes(arrival.input, document.hash, named, carrier), (document, *sides, *carried)
