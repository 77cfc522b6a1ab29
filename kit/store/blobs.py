"""Originals, side files and signed archives, by their hash."""

from collections.abc import Callable, Iterable

from kit.model.arrival import Arrival, SideFile
from kit.store.pending import ArrivalHashes, Blob
from kit.store.table import Table, damaged, unpacked


class Blobs(Table):
    def packed(self, blob_hash: str) -> bytes:
        """Empty if it is missing. Nothing is checked."""
        row = self._row("SELECT packed FROM blobs WHERE hash = ?", blob_hash)
        return bytes(row[0]) if row else b""

    def data(self, blob_hash: str) -> bytes:
        if not (packed := self.packed(blob_hash)):
            raise damaged()
        return unpacked(packed, blob_hash)

    def holds(self, blob_hash: str) -> bool:
        return bool(self._row("SELECT 1 FROM blobs WHERE hash = ?", blob_hash))

    def size(self, blob_hash: str) -> int:
        row = self._row("SELECT size FROM blobs WHERE hash = ?", blob_hash)
        return abs(row[0]) if row else 0

    def arrival(self, hashes: ArrivalHashes) -> Arrival:
        return restored(hashes, self.data, self.data)

    def save(self, blobs: Iterable[Blob]) -> None:
        # Many verdicts may share one large archive, which is bound to the statement only once.
        distinct = {blob.hash: blob for blob in blobs if blob.packed is not None}
        self._db.executemany(
            """INSERT INTO blobs VALUES (?, ?, ?) ON CONFLICT (hash)
            DO UPDATE SET size = excluded.size, packed = excluded.packed WHERE size < 0""",
            ((blob.hash, blob.size, blob.packed) for blob in distinct.values()),
        )


def restored(hashes: ArrivalHashes, own: Callable[[str], bytes], shared: Callable[[str], bytes]) -> Arrival:
    """The bytes and side files as they arrived. `shared` reads what other arrivals may need too."""
    side_files = tuple(SideFile(name, shared(side_hash)) for name, side_hash in hashes.side_files)
    carrier = restored(hashes.carrier, shared, shared) if hashes.carrier else None
    return Arrival(hashes.input, own(hashes.hash), side_files, carrier)
