"""Keeps removed bytes out of the store, and with them every signed archive that would carry them back in."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.hashing import b3
from kit.model import skipping
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.model.verdict import Skipped, Verdict
from kit.store.pending import ArrivalHashes, PendingVerdict
from kit.store.table import unpacked
from kit.store.tables import Tables


def carriers_of(hashes: ArrivalHashes) -> Iterator[ArrivalHashes]:
    while hashes.carrier:
        yield (hashes := hashes.carrier)


class Held(NamedTuple):
    documents: set[str]
    side_files: set[str]


class Carriers:
    """What archives hold. Their stored members do not tell, since some may have been left out of the run."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._held: dict[str, Held] = {}

    def held_by(self, carrier: ArrivalHashes, read: Callable[[str], bytes]) -> Held:
        if carrier.hash not in self._held:
            from kit.sources.memory import found_in

            found = found_in({carrier.input.rpartition("/")[2]: read(carrier.hash)}, self._policy)
            members = [one for one in found if isinstance(one, Arrival)]
            side_files = {side.data for member in members for side in member.side_files}
            self._held[carrier.hash] = Held({b3(member.data) for member in members}, set(map(b3, side_files)))
        return self._held[carrier.hash]


def withhold(db: Tables, verdicts: list[PendingVerdict], carriers: Carriers) -> list[PendingVerdict]:
    """Run inside the transaction that saves the result, so that no removal comes between."""
    if not (removals := db.history.removals()):
        return verdicts
    removed = removals.in_force()
    copies = removed | removals.copies_in_force()

    def screened(pending: PendingVerdict) -> PendingVerdict:
        name, hashes, skipped = pending.verdict.input, pending.hashes, pending.verdict.skipped
        if entry := copies.get(hashes.hash if hashes else (skipped and skipped.input_hash) or ""):
            return PendingVerdict(Verdict(name, skipped=Skipped(skipping.removed(entry))))
        if not hashes:
            return pending
        barred = removed.keys() & hashes.shared()
        for carrier in carriers_of(hashes) if removed else ():
            held = carriers.held_by(carrier, partial(_data, pending))
            barred |= (copies.keys() & held.documents) | (removed.keys() & held.side_files)
        if entries := [copies[one] for one in barred]:
            return PendingVerdict(Verdict(name, skipped=Skipped(skipping.beside_removed(min(entries)), hashes.hash)))
        if any(blob.packed is None and not db.blobs.holds(blob.hash) for blob in pending.blobs):
            message = "Another run erased a document while this one was reading it."
            raise KitError(Code.LOCK_CONTENTION, message, stage=Stage.STORE)
        return replace(pending, first_run=removals.first_runs.get(hashes.hash))

    return list(map(screened, verdicts))


def _data(pending: PendingVerdict, blob_hash: str) -> bytes:
    return unpacked(next(blob.packed or b"" for blob in pending.blobs if blob.hash == blob_hash), blob_hash)
